#include "reference/spectral/sum.hpp"

#include <cfloat>

#include "core/ops/spectral/options.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::kNotFinite;
using adjudge::spectral::kRangeLost;

/// The roundings that a sum of this many terms may cost, each relative to its magnitude.
double sum_roundings(int64_t terms, const Rules& rules) {
  const auto plain = static_cast<double>(terms - 1);
  if (!rules.compensated) return plain;
  // Covers Kahan's 2u + O(n u^2) and the two-sum's u + (n u)^2.
  const double n = plain + 5;
  const double compensated = 2 + n * n * rules.arithmetic.working.unit_roundoff();
  constexpr double kTreeLevels = 8;
  return std::min(plain, rules.over_pixels ? 2 * compensated + kTreeLevels : compensated);
}

}  // namespace

Rules::Rules(const Profile& profile, DType result, bool over_pixels)
    : arithmetic(profile, DType::f64, result),
      library_ulp(profile.library_ulp),
      // The op's own sums are compensated. A profile that names an accumulator speaks for itself.
      compensated(profile.compensated_sums || !profile.accumulator),
      over_pixels(over_pixels) {}

bool Rules::reports_range() const { return arithmetic.stored.precision == DBL_MANT_DIG; }

bool may_underflow(const Factors& factors, const Arithmetic& arithmetic) {
  return factors.least <= arithmetic.working.min_normal() * (1 + arithmetic.gamma(8));
}

bool vanishes(const Real& value, int roundings, const Arithmetic& arithmetic) {
  return arithmetic.working.round(to_double(ldexp(value, roundings))) == 0;
}

void ProductSum::count(const Factors& factors, double value, bool negative) {
  greatest_ += factors.greatest;
  if (factors.has_zero) return;
  ++terms_;
  negative_terms_ += negative ? 1 : 0;
  magnitude_ += std::abs(value);
  transmission_error_ += std::abs(value) * factors.error;
  roundings_ = std::max(roundings_, factors.roundings);
  normal_roundings_ = std::max(normal_roundings_, factors.normal_roundings);
  grain_ = std::min(grain_, factors.grain);
  inexact_ = inexact_ || factors.error > 0;
}

void ProductSum::add(const Product<DoubleDouble>& product, double /*common*/,
                     const Rules& /*rules*/) {
  fast_ = fast_ + product.value;
  count(product.factors, product.value.high, product.value.high < 0);
}

void ProductSum::add(const Product<Real>& product, double common, const Rules& rules) {
  const Factors& factors = product.factors;
  const Arithmetic& arithmetic = rules.arithmetic;
  const double value = to_double(product.value);
  slow_ = slow_ ? *slow_ + product.value : product.value;
  count(factors, value, product.value < 0);

  const bool underflows = may_underflow(factors, arithmetic);
  if (underflows) range_.allow(kRangeLost);
  const bool may_flush = arithmetic.flushes && factors.least_input < FLT_MIN;
  // Zero times infinity is NaN, unless the implementation skips the term.
  open_ = open_ || factors.unknown ||
          (factors.has_non_finite && (factors.has_zero || underflows || may_flush));
  non_finite_ = non_finite_ || factors.has_non_finite;
  if (factors.has_zero || factors.has_non_finite || factors.unknown) return;
  if (may_flush) flush_error_ += std::abs(value);
  if (!underflows) return;
  underflows_ = true;
  underflow_error_ +=
      (factors.roundings + rules.library_ulp) * (arithmetic.underflow() * factors.greatest);
  // An overflow on the way would keep it from 0.
  if (!may_flush && common > 0 && !arithmetic.may_overflow(factors.greatest) &&
      vanishes(product.value * (1 + factors.error) / common, factors.roundings + 1, arithmetic))
    range_.require(kRangeLost);
}

void ProductSum::merge(const ProductSum& other) {
  fast_ = fast_ + other.fast_;
  if (other.slow_) slow_ = slow_ ? *slow_ + *other.slow_ : *other.slow_;
  magnitude_ += other.magnitude_;
  transmission_error_ += other.transmission_error_;
  underflow_error_ += other.underflow_error_;
  flush_error_ += other.flush_error_;
  greatest_ += other.greatest_;
  terms_ += other.terms_;
  negative_terms_ += other.negative_terms_;
  grain_ = std::min(grain_, other.grain_);
  roundings_ = std::max(roundings_, other.roundings_);
  normal_roundings_ = std::max(normal_roundings_, other.normal_roundings_);
  inexact_ = inexact_ || other.inexact_;
  non_finite_ = non_finite_ || other.non_finite_;
  open_ = open_ || other.open_;
  underflows_ = underflows_ || other.underflows_;
  range_.merge(other.range_);
}

bool ProductSum::is_zero(const Rules& rules) const {
  return terms_ == 0 && !open_ && !rules.arithmetic.may_overflow(greatest_);
}

Real ProductSum::total() const { return slow_.value_or(0) + fast_.high + fast_.low; }

double ProductSum::bound(const Rules& rules) const {
  const Arithmetic& arithmetic = rules.arithmetic;
  if (!inexact_ && !underflows_ && arithmetic.holds(magnitude_, grain_)) return flush_error_;
  const int products = underflows_ ? roundings_ : normal_roundings_;
  const double rounding = arithmetic.gamma(products + sum_roundings(terms_, rules));
  // Even an implementation that never loses range rounds each term to the subnormals' spacing.
  const double underflow = 2 * static_cast<double>(terms_) * arithmetic.underflow() +
                           (rules.reports_range() ? 0 : underflow_error_);
  return rounding * magnitude_ + (1 + rounding) * (transmission_error_ + underflow) + flush_error_;
}

Expectation ProductSum::expectation(const Rules& rules) const {
  const Arithmetic& arithmetic = rules.arithmetic;
  Expectation sum = slow_ ? exact(total()) : Expectation{fast_.high, fast_.low};
  if (open_) return Expectation::open(sum.value);
  // Compensation may turn an infinity into NaN.
  if (non_finite_) return Expectation::non_finite(sum.value);
  if (arithmetic.may_overflow(greatest_)) {
    const bool far_beyond = std::isinf(arithmetic.stored.round(to_double(total() / 4)));
    return has_one_sign() && far_beyond && !underflows_ && flush_error_ == 0
               ? Expectation::non_finite(sum.value)
               : Expectation::open(sum.value);
  }
  sum.magnitude = magnitude_;
  return arithmetic.store(sum, bound(rules));
}

Outcome ProductSum::finish(const Rules& rules, double prior) const {
  Outcome outcome{expectation(rules)};
  Expectation& e = outcome.expectation;
  const FloatFormat& stored = rules.arithmetic.stored;
  // What the buffer held may bring a sum that overflows back into range.
  if (prior != 0 && !non_finite_ && std::isinf(e.value)) e = Expectation::open(to_double(total()));

  if (e.kind == Expectation::Kind::non_finite ||
      (e.kind == Expectation::Kind::bounded && !std::isfinite(e.value))) {
    outcome.flags.require(kNotFinite);
  } else if (!std::isfinite(stored.round(e.value + prior))) {
    outcome.flags.state(kNotFinite);
  } else if (e.kind == Expectation::Kind::open ||
             (prior != 0 && 2 * (std::abs(prior) + e.magnitude + e.bound) > stored.max())) {
    outcome.flags.allow(kNotFinite);
  }

  outcome.flags.allow(range_.may);
  if (!rules.reports_range()) return outcome;
  outcome.flags.merge(range_);
  outcome.at_risk = underflows_;
  // Wherever the common factors are applied, a sum whose terms do not cancel ends as 0.
  if (underflows_ && has_one_sign() && e.kind == Expectation::Kind::bounded && flush_error_ == 0 &&
      vanishes(total(), roundings_ + 3, rules.arithmetic))
    outcome.flags.require(kRangeLost);
  return outcome;
}

}  // namespace adjudge::reference::spectral
