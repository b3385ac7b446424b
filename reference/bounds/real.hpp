// The type of exact values: 256 bits, straight over MPFR, with no allocation.
#pragma once

#include <mpfr.h>

#include <array>
#include <compare>
#include <concepts>

#include "reference/bounds/rounding.hpp"

namespace adjudge::reference {

class Real {
 public:
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

  Real() { mpfr_custom_init_set(&number_, MPFR_ZERO_KIND, 0, kBits, limbs_.data()); }
  Real(double value);
  Real(long double value) : Real() { mpfr_set_ld(&number_, value, MPFR_RNDN); }
  Real(std::integral auto value) : Real() { mpfr_set_si(&number_, value, MPFR_RNDN); }
  Real(const Real& other) { *this = other; }
  Real& operator=(const Real& other) {  // NOLINT(bugprone-unhandled-self-assignment): it is safe
    number_ = other.number_;
    limbs_ = other.limbs_;
    mpfr_custom_move(&number_, limbs_.data());
    return *this;
  }

  static Real pi();
  /// MPFR's `function`. A result too large or small for a Size stays near 2^12000 or 2^-12000.
  static Real of(Unary function, const Real& x);
  static Real of(Binary function, const Real& a, const Real& b);

  bool is_finite() const { return mpfr_number_p(&number_) != 0; }
  bool is_nan() const { return mpfr_nan_p(&number_) != 0; }
  bool is_zero() const { return mpfr_zero_p(&number_) != 0; }
  bool has_sign_bit() const { return mpfr_signbit(&number_) != 0; }
  bool is_power_of_two() const;
  /// The g for which this is an odd multiple of 2^g; kNoBit for 0.
  int lowest_bit() const;
  /// The absolute value, cut to 53 bits.
  Size size() const;
  double to_double() const { return mpfr_get_d(&number_, MPFR_RNDN); }
  /// Exact for every 64-bit integer.
  Size to_long_double() const { return mpfr_get_ld(&number_, MPFR_RNDN); }

  std::partial_ordering operator<=>(const Real& other) const;
  bool operator==(const Real& other) const { return std::is_eq(*this <=> other); }

  friend Real operator-(const Real& x) { return of(mpfr_neg, x); }
  friend Real operator+(const Real& a, const Real& b) { return of(mpfr_add, a, b); }
  friend Real operator-(const Real& a, const Real& b) { return of(mpfr_sub, a, b); }
  friend Real operator*(const Real& a, const Real& b) { return of(mpfr_mul, a, b); }
  friend Real operator/(const Real& a, const Real& b) { return of(mpfr_div, a, b); }
  Real& operator+=(const Real& b) { return apply(mpfr_add, b); }
  Real& operator-=(const Real& b) { return apply(mpfr_sub, b); }
  Real& operator*=(const Real& b) { return apply(mpfr_mul, b); }
  Real& operator/=(const Real& b) { return apply(mpfr_div, b); }

  friend Real abs(const Real& x) { return of(mpfr_abs, x); }
  friend Real sqrt(const Real& x) { return of(mpfr_sqrt, x); }
  friend Real exp(const Real& x) { return of(mpfr_exp, x); }

 private:
  static constexpr int kBits = 256;

  Real& apply(Binary function, const Real& b);
  void saturate(int inexact);

  __mpfr_struct number_;
  std::array<mp_limb_t, kBits / GMP_NUMB_BITS> limbs_{};
};

inline double to_double(const Real& value) { return value.to_double(); }

/// `value` to 106 bits, with a bound of 0. Rounding::store gives it its bound.
Expectation exact(const Real& value);

Real inverse_erf(const Real& y);
Real inverse_erfc(const Real& y);

}  // namespace adjudge::reference
