// How an implementation rounds: every field of its profile, as rules for bounds. docs/bounds.md
// derives them.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/model/profile.hpp"
#include "reference/expected.hpp"

namespace adjudge::reference {

/// The type of magnitudes and errors. Its range holds a product of many f64 numbers. It rounds to
/// nearest, and Rounding::store rounds each bound up by more than that can lose.
using Size = long double;

/// (1 + u)^n - 1: the relative error after n roundings.
double gamma(double roundings, double unit_roundoff);

/// The lowest bit of zero, which is a multiple of everything. A sum of a few cannot overflow.
inline constexpr int kNoBit = 1 << 20;

/// The g for which a finite `value` is an odd multiple of 2^g. That of a product is the sum of its
/// factors', and that of a sum is at least the least of its terms'.
int lowest_bit(double value);

/// Nothing computes in such a format: its numbers are only stored.
inline bool is_8_bits(const FloatFormat& format) { return format.precision < 8; }

/// What the bound of a sum needs to know of its terms.
struct Terms {
  Size magnitude = 0;        ///< The sum of their absolute values.
  Size error = 0;            ///< The sum of the errors that they bring with them.
  Size largest = 0;          ///< Bounds the intermediates, where those may exceed `magnitude`.
  Size largest_operand = 0;  ///< Of the matrix products whose operands a profile may cut.
  Size underflows = 0;       ///< How many they may suffer, each weighed by its later factors.
  double count = 0;          ///< Those that are not zero. Adding a zero never rounds.
  double products = 0;       ///< Those that a tensor core may add.
  int roundings = 0;         ///< In forming one, beyond what `error` counts.
  int lowest_bit = kNoBit;   ///< Every exact intermediate is a multiple of 2^lowest_bit.
  bool one_pass = false;     ///< One thread adds them all, so compensation is never broken off.
  /// An addition errs by at most its smaller operand, so any terms may be left out of `count` and
  /// cost their own size instead. These are the sum of their computed sizes, and their number.
  /// `magnitude` and `error` still include them. It pays for a term below u times `magnitude`.
  Size negligible = 0;
  double negligible_count = 0;
  /// Bounds each computed term, and so the partial sums of a few. Then every one of the `count`
  /// terms must be added apart: no partial sum may be used twice.
  Size largest_term = INFINITY;

  void operator+=(const Terms& other);
};

/// Whose formula is bounded. Baselines hold errors as shares of the built-in ops' bounds, and their
/// generators overflow on purpose, so three rules hold only for a user's: the sizes of a long sum's
/// terms count, an adjoint may take any factor out of a sum, and a narrow accumulator is no excuse
/// for an overflow.
enum class Author : uint8_t { adjudge, user };

struct Ball;
class Real;

class Rounding {
 public:
  /// `accumulator` and `result` are the op's own types, which the profile may override.
  Rounding(const Profile& profile, DType accumulator, DType result,
           Author author = Author::adjudge);
  /// The same, but computing in another format.
  Rounding in(const FloatFormat& working) const { return {profile_, working, stored_}; }
  /// For sums that threads make with atomic additions.
  Rounding atomic() const;
  /// For a reverse pass, where products may also be multiplied out over sums, as adjoints written
  /// by hand often are.
  Rounding reverse() const;

  const Profile& profile() const { return profile_; }
  const FloatFormat& working() const { return working_; }
  const FloatFormat& stored() const { return stored_; }
  bool flushes() const { return profile_.flush_to_zero; }

  // Single operations.

  double gamma(double roundings) const { return reference::gamma(roundings, unit_roundoff_); }
  /// What one operation may lose to underflow.
  double underflow() const { return underflow_; }
  /// What one atomic addition may flush, of its operand and again of its result.
  double atomic_flush() const { return atomic_flush_; }
  /// Whether every multiple of 2^lowest_bit up to `magnitude` is a working number, so that a
  /// computation that stays among them never rounds.
  bool holds(Size magnitude, int lowest_bit) const;
  /// Whether an intermediate bounded by `magnitude` before rounding can overflow.
  bool may_overflow(Size magnitude) const;
  /// Whether a result of at least this size rounds to an infinity.
  bool must_overflow(Size least) const { return least > max_ * (1 + 2 * Size{unit_roundoff_}); }
  /// The size of an operand from a format whose least normal number is `min_normal`, as a tensor
  /// core sees it: a subnormal is cut and aligned as if it were that large.
  Size aligned(Size operand, Size min_normal) const;

  // Sums, in any order and grouping that the profile allows, fused or not.

  bool is_exact(const Terms& terms) const;
  /// The error from rounding, as a share of the magnitude, if every addition may round in full.
  double relative_error(const Terms& terms) const;
  /// The whole error, if nothing overflows.
  Size error_of(const Terms& terms) const;
  /// The same, but infinite if an intermediate may overflow.
  double bound(const Terms& terms) const;

  /// The expectation of `exact`, computed to within `bound` and then stored. It is infinite or open
  /// where the store must or may overflow.
  Expectation store(Expectation exact, double bound) const;

  // Operations on balls, in ball.cpp.

  /// `x`, after a conversion to the working format.
  Ball convert(const Ball& x) const;
  /// No sum has more than `most_terms`, however often a partial sum is used again.
  Ball add(const Ball& a, const Ball& b, uint32_t most_terms = UINT32_MAX) const;
  Ball subtract(const Ball& a, const Ball& b) const;
  Ball multiply(const Ball& a, const Ball& b) const;
  Ball divide(const Ball& a, const Ball& b) const;
  /// `mean`, which is `total` over the number of its terms. In a user's formula, it may also be a
  /// running mean, which rounds even where the sum is exact.
  Ball running_mean(Ball mean, const Ball& total, uint32_t terms) const;
  Ball square_root(const Ball& x) const;
  /// The result of a library function that is documented to within `ulp` of the nearest number.
  /// `moved` is how far its operands' errors can move it.
  Ball library(const Real& exact, Size moved, int ulp) const;
  /// What `fast_math` lets one approximate step add, as a share of its size; 0 without it.
  double approximation() const { return profile_.fast_math ? 8 * unit_roundoff_ : 0; }

 private:
  Rounding(const Profile& profile, const FloatFormat& working, const FloatFormat& stored);

  /// The relative error of cutting one operand of a product.
  double operand_error() const;
  double additions(const Terms& terms) const;
  Size error_of(const Terms& terms, double relative) const;
  Size error_by_sizes(const Terms& terms, Size mass) const;

  Ball product(const Real& exact, const Ball& a, const Ball& b) const;
  Ball cut(const Ball& operand, const Real& product) const;
  Ball round(Ball result, bool is_product = false) const;
  Size rounded_underflow() const;
  Ball confine(Ball result) const;
  Ball confine_above(Ball result, Size reach, bool one_order) const;
  Ball handed_on(Ball result, bool may_be_infinite) const;
  Size error_of_long_sum(Ball& result, const Ball& a, const Ball& b) const;
  Size skipped_roundings(const Ball& x) const;
  Ball regrouped(Ball result, Size skipped, const Ball& a, const Ball& b, bool divides) const;

  Profile profile_;
  FloatFormat working_;
  FloatFormat stored_;
  double unit_roundoff_;
  double min_normal_;
  double max_;
  /// Up to here, an overflow is the implementation's fault. It is `max_` unless it chose to compute
  /// in a narrow type.
  double ceiling_;
  double underflow_;
  double atomic_flush_;
  /// The lowest bit that a result can keep.
  int finest_bit_;
  bool reverse_ = false;
  Author author_ = Author::adjudge;
};

}  // namespace adjudge::reference
