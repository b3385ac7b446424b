// A number that knows its exact value, how far rounding can move it, and how it came about.
// Write a forward computation in it, and a Tape gives the values and gradients with their bounds.
#pragma once

#include <compare>
#include <cstdint>

#include "core/model/dtype.hpp"

namespace adjudge::reference::traced {

/// A handle into this thread's current Tape, and valid as long as that is.
///
/// An operation rounds in the wider of its operands' types. Its bound holds fused or not, and with
/// chained sums taken in any order.
class Number {
 public:
  /// An exact zero.
  Number() = default;
  /// A literal. It has no type until it meets a number that has one, and is then rounded to it.
  Number(double literal);

  /// The exact value, to the nearest double.
  double value() const;
  /// How far a computed value may be from it: 0 if exact, infinite if it could be anything.
  double error() const;
  /// The type that it was rounded in; f64 for a literal.
  DType dtype() const;
  bool is_literal() const;
  /// The largest relative error of one rounding in that type, under the tape's profile.
  double unit_roundoff() const;
  /// Whether the exact value is neither NaN nor infinite, though it may be too large for a double.
  bool is_finite() const;

 private:
  friend struct Recording;
  uint32_t node_ = 0;
};

/// `value` rounded to `dtype`, and exact from then on.
Number constant(double value, DType dtype);
/// A literal.
Number pi();
/// A literal that stands for anything within `error` of `value`, such as an approximation's factor.
Number about(double value, double error);
/// The divisor that an approximate division by `x` stands for, such as `__fdividef`'s.
Number approximated(Number x);
/// `first`, with a bound that also holds for `second`, another formula for the same value.
Number either(Number first, Number second);
/// `x` rounded to another type. Gradients pass through. An 8-bit float goes on as an f32.
Number convert(Number x, DType dtype);
/// `x`, where any result is allowed, and any gradient for what it depends on.
Number unspecified(Number x);
/// A zero to add at a kink. Its slope along `x` is `stated`; any from `least` to `greatest` is
/// right under another convention.
Number kink(Number x, double stated, double least, double greatest);

Number operator-(Number x);
Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
/// A correctly rounded division. Write `a * (1 / b)` to allow a reciprocal too.
Number operator/(Number a, Number b);
inline Number& operator+=(Number& a, Number b) { return a = a + b; }
inline Number& operator-=(Number& a, Number b) { return a = a - b; }
inline Number& operator*=(Number& a, Number b) { return a = a * b; }
inline Number& operator/=(Number& a, Number b) { return a = a / b; }

struct Comparison {
  std::partial_ordering order;  ///< Of the exact values.
  bool certain;                 ///< No rounding can change it.
};
Comparison compare(Number a, Number b);

/// Where rounding could flip one of these, the branch is uncertain, and the formula runs both ways.
bool operator<(Number a, Number b);
bool operator<=(Number a, Number b);
bool operator==(Number a, Number b);
inline bool operator>(Number a, Number b) { return b < a; }
inline bool operator>=(Number a, Number b) { return b <= a; }

// These never branch. Where rounding could cross a kink or a step, the bound covers both
// sides.

/// Its slope at 0 is 1.
Number abs(Number x);
/// These ignore a NaN operand. At a tie, `b` gets the gradient.
Number min(Number a, Number b);
Number max(Number a, Number b);
Number copysign(Number x, Number sign);
Number floor(Number x);
Number ceil(Number x);
Number trunc(Number x);
/// Halves go away from zero.
Number round(Number x);
/// Halves go to even.
Number rint(Number x);
Number fmod(Number a, Number b);

// Each is allowed the error that CUDA documents for it, or the profile's `library_ulp` if more.

Number sqrt(Number x);
Number cbrt(Number x);
Number exp(Number x);
Number log(Number x);
Number log2(Number x);
Number log10(Number x);
Number pow(Number x, Number y);
Number sin(Number x);
Number cos(Number x);
Number tan(Number x);
Number asin(Number x);
Number acos(Number x);
Number atan(Number x);
Number atan2(Number y, Number x);
Number sinh(Number x);
Number cosh(Number x);
Number tanh(Number x);
Number erf(Number x);
Number erfc(Number x);
Number erfinv(Number x);
Number erfcinv(Number x);

}  // namespace adjudge::reference::traced
