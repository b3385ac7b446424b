// A 256-bit number, straight over MPFR. Unlike Real, it costs next to nothing to compile.
#pragma once

#include <mpfr.h>

#include <array>
#include <compare>

namespace adjudge::reference::traced {

/// The type of sizes and errors. Its range holds a product of many f64 numbers.
using Size = long double;

class Precise {
 public:
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

  Precise(double value = 0);
  Precise(const Precise& other) { *this = other; }
  Precise& operator=(const Precise& other);

  static Precise pi();
  /// MPFR's `function`. A result too large or small for a Size stays near 2^12000 or 2^-12000.
  static Precise of(Unary function, const Precise& x);
  static Precise of(Binary function, const Precise& a, const Precise& b);

  bool is_finite() const { return mpfr_number_p(&number_) != 0; }
  bool is_nan() const { return mpfr_nan_p(&number_) != 0; }
  bool is_zero() const { return mpfr_zero_p(&number_) != 0; }
  bool has_sign_bit() const { return mpfr_signbit(&number_) != 0; }
  bool is_power_of_two() const;
  /// The g for which this is an odd multiple of 2^g; kNoGrain for 0.
  int grain() const;
  /// The absolute value, cut to 53 bits.
  Size size() const;
  double to_double() const { return mpfr_get_d(&number_, MPFR_RNDN); }
  Size to_long_double() const { return mpfr_get_ld(&number_, MPFR_RNDN); }

  std::partial_ordering operator<=>(const Precise& other) const;
  bool operator==(const Precise& other) const { return std::is_eq(*this <=> other); }

 private:
  static constexpr int kBits = 256;

  void saturate(int inexact);

  __mpfr_struct number_;
  std::array<mp_limb_t, kBits / GMP_NUMB_BITS> limbs_;
};

inline Precise operator-(const Precise& x) { return Precise::of(mpfr_neg, x); }
inline Precise operator+(const Precise& a, const Precise& b) { return Precise::of(mpfr_add, a, b); }
inline Precise operator-(const Precise& a, const Precise& b) { return Precise::of(mpfr_sub, a, b); }
inline Precise operator*(const Precise& a, const Precise& b) { return Precise::of(mpfr_mul, a, b); }
inline Precise operator/(const Precise& a, const Precise& b) { return Precise::of(mpfr_div, a, b); }

Precise inverse_erf(const Precise& y);
Precise inverse_erfc(const Precise& y);

}  // namespace adjudge::reference::traced
