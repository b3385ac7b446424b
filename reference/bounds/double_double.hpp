// A number of about 106 bits as the sum of two doubles, some thirty times faster than Real.
// The error bounds hold only while every non-zero number lies between 2^-900 and 2^900.
#pragma once

#include <cmath>

namespace adjudge::reference {

struct DoubleDouble {
  double high = 0;
  double low = 0;  ///< At most half an ULP of `high`.

  /// a + b, exactly.
  static DoubleDouble sum(double a, double b) {
    const double high = a + b;
    const double from_b = high - a;
    return {high, (a - (high - from_b)) + (b - from_b)};
  }
  /// The same, where |a| is at least |b|.
  static DoubleDouble ordered_sum(double a, double b) {
    const double high = a + b;
    return {high, b - (high - a)};
  }
  /// a * b, exactly.
  static DoubleDouble product(double a, double b) {
    const double high = a * b;
    return {high, std::fma(a, b, -high)};
  }
};

inline double to_double(const DoubleDouble& value) { return value.high; }
inline DoubleDouble operator-(const DoubleDouble& a) { return {-a.high, -a.low}; }

/// Within 2^-104 (|a| + |b|).
inline DoubleDouble operator+(const DoubleDouble& a, const DoubleDouble& b) {
  const DoubleDouble leading = DoubleDouble::sum(a.high, b.high);
  return DoubleDouble::sum(leading.high, leading.low + (a.low + b.low));
}

/// Within 2^-104 of the product.
inline DoubleDouble operator*(const DoubleDouble& a, double b) {
  const DoubleDouble leading = DoubleDouble::product(a.high, b);
  return DoubleDouble::ordered_sum(leading.high, leading.low + a.low * b);
}

/// Within 2^-102 of the product.
inline DoubleDouble operator*(const DoubleDouble& a, const DoubleDouble& b) {
  const DoubleDouble leading = DoubleDouble::product(a.high, b.high);
  return DoubleDouble::ordered_sum(leading.high, leading.low + (a.high * b.low + a.low * b.high));
}

/// Within 2^-104 of the quotient.
inline DoubleDouble operator/(const DoubleDouble& a, double b) {
  if (b == 1) return a;
  const double leading = a.high / b;
  return DoubleDouble::ordered_sum(leading, (std::fma(-leading, b, a.high) + a.low) / b);
}

inline DoubleDouble operator-(const DoubleDouble& a, const DoubleDouble& b) { return a + -b; }
inline DoubleDouble operator-(double a, const DoubleDouble& b) { return DoubleDouble{a} - b; }
inline DoubleDouble& operator+=(DoubleDouble& a, const DoubleDouble& b) { return a = a + b; }
template <class Factor>
DoubleDouble& operator*=(DoubleDouble& a, const Factor& b) {
  return a = a * b;
}

/// Within 2^-93 of the result for |x| up to 600, and exactly 1 at 0.
DoubleDouble exp(const DoubleDouble& x);

}  // namespace adjudge::reference
