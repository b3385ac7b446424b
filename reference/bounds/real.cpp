#include "reference/bounds/real.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace adjudge::reference {
namespace {

/// Far enough out that no f64 factors bring such a number back into range.
constexpr mpfr_exp_t kFarthest = 12000;

// Conversions are most of the work of a bound, so they go by the bits. MPFR's significand lies in
// [1/2, 1), with its leading limb last.
static_assert(GMP_NUMB_BITS == 64);
constexpr int kFractionBits = 52;
constexpr int kSpareBits = 11;
constexpr int kExponentBias = 1022;
constexpr uint64_t kLeadingBit = uint64_t{1} << 63;

/// Solves erf(x) = y, or erfc(x) = y if `complement`, for y up to a half in size.
Real solve(const Real& y, bool complement) {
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
  Real x = Real(leading) + static_cast<double>(guess - leading);
  const Real half_root_pi = Real::of(mpfr_sqrt, Real::pi()) / 2;
  for (int step = 0; step < 2; ++step) {
    const Real miss = complement ? Real::of(mpfr_erfc, x) - y : y - Real::of(mpfr_erf, x);
    x = x + miss * half_root_pi * Real::of(mpfr_exp, x * x);
  }
  return x;
}

}  // namespace

Real::Real(double value) : Real() {
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  if (std::isnormal(value)) {
    limbs_.back() = bits << kSpareBits | kLeadingBit;
    mpfr_custom_init_set(&number_, value < 0 ? -MPFR_REGULAR_KIND : MPFR_REGULAR_KIND,
                         static_cast<int>(bits >> kFractionBits) - kExponentBias, kBits,
                         limbs_.data());
  } else if (bits != 0 || std::signbit(value)) {
    mpfr_set_d(&number_, value, MPFR_RNDN);
  }
}

Real Real::pi() {
  Real result;
  mpfr_const_pi(&result.number_, MPFR_RNDN);
  return result;
}

void Real::saturate(int inexact) {
  const bool regular = mpfr_regular_p(&number_) != 0;
  if (regular ? std::abs(mpfr_get_exp(&number_)) <= kFarthest : inexact == 0) return;
  const bool large = regular ? mpfr_get_exp(&number_) > 0 : !is_zero();
  // A third never ends in binary, so nothing takes the stand-in for an exact result.
  mpfr_set_d(&number_, has_sign_bit() ? -1 : 1, MPFR_RNDN);
  mpfr_div_ui(&number_, &number_, 3, MPFR_RNDN);
  mpfr_set_exp(&number_, large ? kFarthest : -kFarthest);
}

Real Real::of(Unary function, const Real& x) {
  Real result;
  result.saturate(function(&result.number_, &x.number_, MPFR_RNDN));
  return result;
}

Real Real::of(Binary function, const Real& a, const Real& b) {
  Real result;
  result.saturate(function(&result.number_, &a.number_, &b.number_, MPFR_RNDN));
  return result;
}

Real& Real::apply(Binary function, const Real& b) {
  saturate(function(&number_, &number_, &b.number_, MPFR_RNDN));
  return *this;
}

bool Real::is_power_of_two() const {
  return mpfr_regular_p(&number_) != 0 && lowest_bit() == mpfr_get_exp(&number_) - 1;
}

int Real::lowest_bit() const {
  if (mpfr_regular_p(&number_) == 0) return kNoBit;
  int bit = static_cast<int>(mpfr_get_exp(&number_)) - kBits;
  for (const mp_limb_t limb : limbs_) {
    bit += std::countr_zero(limb);
    if (limb != 0) break;
  }
  return bit;
}

Size Real::size() const {
  if (mpfr_regular_p(&number_) == 0) return is_zero() ? 0 : std::abs(to_double());
  const auto exponent = static_cast<int>(mpfr_get_exp(&number_));
  const int near = std::abs(exponent) < kExponentBias ? exponent : 0;
  const Size size =
      std::bit_cast<double>((limbs_.back() ^ kLeadingBit) >> kSpareBits |
                            static_cast<uint64_t>(near + kExponentBias) << kFractionBits);
  return near == exponent ? size : std::ldexp(size, exponent);
}

std::partial_ordering Real::operator<=>(const Real& other) const {
  if (is_nan() || other.is_nan()) return std::partial_ordering::unordered;
  return mpfr_cmp(&number_, &other.number_) <=> 0;
}

Expectation exact(const Real& value) {
  const double leading = to_double(value);
  return {.value = leading, .residual = std::isfinite(leading) ? to_double(value - leading) : 0};
}

Real inverse_erf(const Real& y) {
  if (y.is_zero() || y.is_nan()) return y;
  if (y.size() <= 0.5) return solve(y, false);
  return y.has_sign_bit() ? -inverse_erfc(1 + y) : inverse_erfc(1 - y);
}

Real inverse_erfc(const Real& y) {
  if (!(y >= 0 && y <= 2)) return NAN;
  if (y.is_zero()) return INFINITY;
  if (y > 1) return -inverse_erfc(2 - y);
  return y <= 0.5 ? solve(y, true) : inverse_erf(1 - y);
}

}  // namespace adjudge::reference
