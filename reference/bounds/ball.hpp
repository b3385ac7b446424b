// An exact value, and how far from it any allowed evaluation may land. docs/math.md has the rules.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/model/profile.hpp"
#include "reference/bounds/arithmetic.hpp"
#include "reference/bounds/precise.hpp"

namespace adjudge::reference::traced {

struct Ball {
  Precise value;
  Size size = 0;   ///< The absolute value.
  Size error = 0;  ///< Infinite where evaluations may give anything.
  /// As a sum that may be taken in any order: the sum of its absolute terms, the error that they
  /// brought with them, and their number. If `error` is 0, each is a multiple of 2^grain.
  Size magnitude = 0;
  Size carried = 0;
  /// In a reverse pass: the size of each product on the way that happened not to round. With a
  /// factor taken out of a sum, it would have.
  Size spared = 0;
  /// As a product: its size, for each partial product that happened not to round. Once a further
  /// factor makes it round, another order of the factors may round at those steps too.
  Size lucky = 0;
  uint32_t terms = 1;
  int grain = kNoGrain;
  /// It rounds to an infinity. A fused operation may skip that rounding, so what follows is open.
  bool overflows = false;

  /// A single term.
  Ball(const Precise& exact = 0, Size off_by = 0);
  static Ball open(const Precise& exact) { return {exact, INFINITY}; }

  bool is_open() const { return overflows || std::isinf(error); }
  bool is_exact() const { return error == 0 && !overflows; }
  /// Zero in any evaluation, and not by cancellation.
  bool is_nothing() const { return magnitude == 0 && error == 0; }
};

/// How an implementation rounds in one type.
class Rounding {
 public:
  /// In a `reverse` pass, products may also be multiplied out over sums, as adjoints written by
  /// hand often are.
  Rounding(const Profile& profile, DType dtype, bool reverse);

  const FloatFormat& format() const { return format_; }
  bool whole_range() const { return whole_range_; }

  /// `x`, after a conversion to this type.
  Ball convert(const Ball& x) const;
  /// No sum has more than `most_terms`, however often a partial sum is used again.
  Ball add(const Ball& a, const Ball& b, uint32_t most_terms = UINT32_MAX) const;
  Ball subtract(const Ball& a, const Ball& b) const;
  Ball multiply(const Ball& a, const Ball& b) const;
  Ball divide(const Ball& a, const Ball& b) const;
  Ball square_root(const Ball& x) const;
  /// The result of a library function that is documented to within `ulp` of the nearest number.
  /// `moved` is how far its operands' errors can move it.
  Ball library(const Precise& exact, Size moved, int ulp) const;

 private:
  bool holds(Size magnitude, int grain) const;
  /// Adds one rounding, unless `result` is exact.
  Ball round(Ball result) const;
  /// The roundings that `x` was spared, which a factor may bring back.
  Size luck_of(const Ball& x) const;
  /// Keeps `lucky` in an exact product or quotient, and charges it to any other.
  Ball in_any_order(Ball result, Size lucky) const;
  /// Adds what underflow and overflow can do to `result`.
  Ball confine(Ball result) const;

  FloatFormat format_;
  Size unit_roundoff_;
  Size min_normal_;
  Size underflow_;
  Size max_;
  double library_ulp_;
  bool flushes_;
  bool whole_range_;
  bool reverse_;
};

Ball operator-(Ball x);
/// The value of `first`, with an error that also holds for `second`, another way to compute it.
Ball either(const Ball& first, const Ball& second);

}  // namespace adjudge::reference::traced
