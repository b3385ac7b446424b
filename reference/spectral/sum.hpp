// One element of a result: a sum of products, with its bound and its flags.
// docs/spectral.md derives them.
#pragma once

#include <optional>

#include "reference/bounds/double_double.hpp"
#include "reference/bounds/real.hpp"
#include "reference/spectral/flags.hpp"
#include "reference/spectral/product.hpp"

namespace adjudge::reference::spectral {

/// How an implementation forms and stores the elements of one result.
struct Rules {
  Rounding rounding;
  bool over_pixels;  ///< A split sum, with its tree and its last pass.

  Rules(const Profile& profile, DType result, bool over_pixels);
  /// Whether the result is f64, so that lost range is flagged and not part of the bound.
  bool reports_range() const;
};

/// Whether some way to multiply these out meets a subnormal number.
bool may_underflow(const Factors& factors, const Rounding& rounding);
/// Whether `value` is computed as 0 even if each of `roundings` doubles it, as one can below the
/// normal range.
bool vanishes(const Real& value, int roundings, const Rounding& rounding);

struct Outcome {
  Expectation expectation;
  Flags flags;
  bool at_risk = false;  ///< It is open if the flag for lost range is set.
};

class ProductSum {
 public:
  /// `common` is the least product of the factors that all terms have, which an implementation may
  /// apply after the sum.
  void add(const Product<Real>& product, double common, const Rules& rules);
  /// The product and all its parts must lie well inside the working range.
  void add(const Product<DoubleDouble>& product, double common, const Rules& rules);
  void merge(const ProductSum& other);

  /// Whether every allowed evaluation gives 0.
  bool is_zero(const Rules& rules) const;
  /// `prior` is what a gradient's buffer held. It counts for the flags, but is not added.
  Outcome finish(const Rules& rules, double prior) const;

 private:
  void count(const Factors& factors, double value, bool negative);
  bool has_one_sign() const { return negative_terms_ == 0 || negative_terms_ == terms_; }
  Real total() const;
  double bound(const Rules& rules) const;
  Expectation expectation(const Rules& rules) const;

  DoubleDouble fast_;
  std::optional<Real> slow_;
  double magnitude_ = 0;
  double transmission_error_ = 0;
  double underflow_error_ = 0;  ///< Grown by the factors that may come later.
  double flush_error_ = 0;      ///< The terms that a flushed input takes away.
  double greatest_ = 0;         ///< Bounds every intermediate.
  int64_t terms_ = 0;           ///< Those with no zero factor.
  int64_t negative_terms_ = 0;
  int lowest_bit_ = kNoBit;
  int roundings_ = 0;
  int normal_roundings_ = 0;
  bool inexact_ = false;
  bool non_finite_ = false;
  bool open_ = false;
  bool underflows_ = false;  ///< In one of the `terms_`.
  Flags range_;              ///< Whatever the type of the result.
};

}  // namespace adjudge::reference::spectral
