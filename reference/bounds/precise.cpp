#include "reference/bounds/precise.hpp"

#include <cmath>
#include <numbers>

#include "reference/bounds/arithmetic.hpp"

namespace adjudge::reference::traced {
namespace {

/// Far enough out that no f64 factors bring such a number back into range.
constexpr mpfr_exp_t kFarthest = 12000;

/// Solves erf(x) = y, or erfc(x) = y if `complement`, for y up to a half in size.
Precise solve(const Precise& y, bool complement) {
  // Newton's method doubles the digits: first in long double, then twice at full precision.
  const Size target = y.to_long_double();
  const auto slope = [](Size x) { return 2 * std::numbers::inv_sqrtpi_v<Size> * std::exp(-x * x); };
  Size guess = complement ? std::sqrt(-std::log(target)) : target;
  for (int step = 0; step < 8; ++step) {
    // The logarithm of erfc is nearly a parabola, where erfc itself is far too steep.
    guess += complement ? std::log(std::erfc(guess) / target) * std::erfc(guess) / slope(guess)
                        : (target - std::erf(guess)) / slope(guess);
  }
  const auto leading = static_cast<double>(guess);
  Precise x = Precise(leading) + static_cast<double>(guess - leading);
  const Precise half_root_pi = Precise::of(mpfr_sqrt, Precise::pi()) / 2;
  for (int step = 0; step < 2; ++step) {
    const Precise miss = complement ? Precise::of(mpfr_erfc, x) - y : y - Precise::of(mpfr_erf, x);
    x = x + miss * half_root_pi * Precise::of(mpfr_exp, x * x);
  }
  return x;
}

}  // namespace

Precise::Precise(double value) : limbs_{} {
  mpfr_custom_init_set(&number_, MPFR_ZERO_KIND, 0, kBits, limbs_.data());
  if (value != 0 || std::signbit(value)) mpfr_set_d(&number_, value, MPFR_RNDN);
}

Precise& Precise::operator=(const Precise& other) {
  if (this == &other) return *this;
  number_ = other.number_;
  limbs_ = other.limbs_;
  mpfr_custom_move(&number_, limbs_.data());
  return *this;
}

Precise Precise::pi() {
  Precise result;
  mpfr_const_pi(&result.number_, MPFR_RNDN);
  return result;
}

void Precise::saturate(int inexact) {
  const bool regular = mpfr_regular_p(&number_) != 0;
  if (regular ? std::abs(mpfr_get_exp(&number_)) <= kFarthest : inexact == 0) return;
  const bool large = regular ? mpfr_get_exp(&number_) > 0 : !is_zero();
  // A third never ends in binary, so nothing takes the stand-in for an exact result.
  mpfr_set_d(&number_, has_sign_bit() ? -1 : 1, MPFR_RNDN);
  mpfr_div_ui(&number_, &number_, 3, MPFR_RNDN);
  mpfr_set_exp(&number_, large ? kFarthest : -kFarthest);
}

Precise Precise::of(Unary function, const Precise& x) {
  Precise result;
  result.saturate(function(&result.number_, &x.number_, MPFR_RNDN));
  return result;
}

Precise Precise::of(Binary function, const Precise& a, const Precise& b) {
  Precise result;
  result.saturate(function(&result.number_, &a.number_, &b.number_, MPFR_RNDN));
  return result;
}

bool Precise::is_power_of_two() const { return mpfr_min_prec(&number_) == 1; }

int Precise::grain() const {
  if (mpfr_regular_p(&number_) == 0) return kNoGrain;
  return static_cast<int>(mpfr_get_exp(&number_) - mpfr_min_prec(&number_));
}

Size Precise::size() const {
  long exponent = 0;
  const double fraction = std::abs(mpfr_get_d_2exp(&exponent, &number_, MPFR_RNDZ));
  return mpfr_regular_p(&number_) != 0 ? std::ldexp(Size{fraction}, static_cast<int>(exponent))
                                       : fraction;
}

std::partial_ordering Precise::operator<=>(const Precise& other) const {
  if (is_nan() || other.is_nan()) return std::partial_ordering::unordered;
  return mpfr_cmp(&number_, &other.number_) <=> 0;
}

Precise inverse_erf(const Precise& y) {
  if (y.is_zero() || y.is_nan()) return y;
  if (y.size() <= 0.5) return solve(y, false);
  return y.has_sign_bit() ? -inverse_erfc(1 + y) : inverse_erfc(1 - y);
}

Precise inverse_erfc(const Precise& y) {
  if (!(y >= 0 && y <= 2)) return NAN;
  if (y.is_zero()) return INFINITY;
  if (y > 1) return -inverse_erfc(2 - y);
  return y <= 0.5 ? solve(y, true) : inverse_erf(1 - y);
}

}  // namespace adjudge::reference::traced
