#include "reference/spectral/sum.hpp"

#include <cfloat>

#include "core/ops/spectral/options.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::kNotFinite;
using adjudge::spectral::kRangeLost;

/// The op's own sums are compensated. A profile that names an accumulator speaks for itself.
Profile with_own_sums(Profile profile) {
  profile.compensated_sums = profile.compensated_sums || !profile.accumulator;
  return profile;
}

}  // namespace

Rules::Rules(const Profile& profile, DType result, bool over_pixels)
    : rounding(with_own_sums(profile), DType::f64, result), over_pixels(over_pixels) {}

bool Rules::reports_range() const { return rounding.stored().precision == DBL_MANT_DIG; }

bool may_underflow(const Factors& factors, const Rounding& rounding) {
  return factors.least <= rounding.working().min_normal() * (1 + rounding.gamma(8));
}

bool vanishes(const Real& value, int roundings, const Rounding& rounding) {
  return rounding.working().round(to_double(value * std::ldexp(1.0, roundings))) == 0;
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
  lowest_bit_ = std::min(lowest_bit_, factors.lowest_bit);
  inexact_ = inexact_ || factors.error > 0;
}

void ProductSum::add(const Product<DoubleDouble>& product, double /*common*/,
                     const Rules& /*rules*/) {
  fast_ = fast_ + product.value;
  count(product.factors, product.value.high, product.value.high < 0);
}

void ProductSum::add(const Product<Real>& product, double common, const Rules& rules) {
  const Factors& factors = product.factors;
  const Rounding& rounding = rules.rounding;
  const double value = to_double(product.value);
  slow_ = slow_ ? *slow_ + product.value : product.value;
  count(factors, value, product.value < 0);

  const bool underflows = may_underflow(factors, rounding);
  if (underflows) range_.allow(kRangeLost);
  const bool may_flush = rounding.flushes() && factors.least_input < FLT_MIN;
  // Zero times infinity is NaN, unless the implementation skips the term.
  open_ = open_ || factors.unknown ||
          (factors.has_non_finite && (factors.has_zero || underflows || may_flush));
  non_finite_ = non_finite_ || factors.has_non_finite;
  if (factors.has_zero || factors.has_non_finite || factors.unknown) return;
  if (may_flush) flush_error_ += std::abs(value);
  if (!underflows) return;
  underflows_ = true;
  underflow_error_ += (factors.roundings + rounding.profile().library_ulp) *
                      (rounding.underflow() * factors.greatest);
  // An overflow on the way would keep it from 0.
  if (!may_flush && common > 0 && !rounding.may_overflow(factors.greatest) &&
      vanishes(product.value * (1 + factors.error) / common, factors.roundings + 1, rounding))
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
  lowest_bit_ = std::min(lowest_bit_, other.lowest_bit_);
  roundings_ = std::max(roundings_, other.roundings_);
  normal_roundings_ = std::max(normal_roundings_, other.normal_roundings_);
  inexact_ = inexact_ || other.inexact_;
  non_finite_ = non_finite_ || other.non_finite_;
  open_ = open_ || other.open_;
  underflows_ = underflows_ || other.underflows_;
  range_.merge(other.range_);
}

bool ProductSum::is_zero(const Rules& rules) const {
  return terms_ == 0 && !open_ && !rules.rounding.may_overflow(greatest_);
}

Real ProductSum::total() const { return slow_.value_or(0) + fast_.high + fast_.low; }

double ProductSum::bound(const Rules& rules) const {
  const auto count = static_cast<double>(terms_);
  // Even an implementation that never loses range rounds each term to the subnormals' spacing.
  const Terms terms{.magnitude = magnitude_,
                    .error = transmission_error_ + (rules.reports_range() ? 0 : underflow_error_),
                    .underflows = 2 * count,
                    .count = count,
                    .roundings = underflows_ ? roundings_ : normal_roundings_,
                    .lowest_bit = inexact_ || underflows_ ? -kNoBit : lowest_bit_,
                    .one_pass = !rules.over_pixels};
  return static_cast<double>(rules.rounding.error_of(terms)) + flush_error_;
}

Expectation ProductSum::expectation(const Rules& rules) const {
  const Rounding& rounding = rules.rounding;
  Expectation sum = slow_ ? exact(total()) : Expectation{fast_.high, fast_.low};
  if (open_) return Expectation::open(sum.value);
  // Compensation may turn an infinity into NaN.
  if (non_finite_) return Expectation::non_finite(sum.value);
  if (rounding.may_overflow(greatest_)) {
    const bool far_beyond = std::isinf(rounding.stored().round(to_double(total() / 4)));
    return has_one_sign() && far_beyond && !underflows_ && flush_error_ == 0
               ? Expectation::non_finite(sum.value)
               : Expectation::open(sum.value);
  }
  sum.magnitude = magnitude_;
  return rounding.store(sum, bound(rules));
}

Outcome ProductSum::finish(const Rules& rules, double prior) const {
  Outcome outcome{expectation(rules)};
  Expectation& e = outcome.expectation;
  const FloatFormat& stored = rules.rounding.stored();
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
      vanishes(total(), roundings_ + 3, rules.rounding))
    outcome.flags.require(kRangeLost);
  return outcome;
}

}  // namespace adjudge::reference::spectral
