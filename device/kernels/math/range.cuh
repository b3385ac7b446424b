// Keeps a formula right across the whole exponent range. Ordinary operands take it as it stands.
// Others take it in a type whose range is wider: f64 for f32, and `Unbounded` for f64.
#pragma once

#include "types.cuh"

namespace adjudge::kernels::math {

/// fraction * 2^exponent, with the precision of f64. Only sums bring the fraction back near 1: no
/// formula has factors enough to need more.
struct Unbounded {
  double fraction;
  int exponent;

  Unbounded() = default;
  ADJUDGE_MATH Unbounded(double scaled, int power) : fraction(scaled), exponent(power) {}
  ADJUDGE_MATH Unbounded(double value) : Unbounded(split(value)) {}
  ADJUDGE_MATH explicit operator double() const { return rounded(*this); }

  ADJUDGE_MATH friend Unbounded operator-(Unbounded a) { return {-a.fraction, a.exponent}; }
  ADJUDGE_MATH friend Unbounded operator+(Unbounded a, Unbounded b) { return sum(a, b); }
  ADJUDGE_MATH friend Unbounded operator-(Unbounded a, Unbounded b) { return sum(a, -b); }
  ADJUDGE_MATH friend Unbounded operator*(Unbounded a, Unbounded b) {
    return {a.fraction * b.fraction, a.exponent + b.exponent};
  }
  ADJUDGE_MATH friend Unbounded operator/(Unbounded a, Unbounded b) {
    return {a.fraction / b.fraction, a.exponent - b.exponent};
  }
  ADJUDGE_MATH friend bool operator==(Unbounded a, Unbounded b) { return (a - b).fraction == 0; }
  ADJUDGE_MATH friend bool operator<(Unbounded a, Unbounded b) { return (a - b).fraction < 0; }
  ADJUDGE_MATH friend bool operator<=(Unbounded a, Unbounded b) { return (a - b).fraction <= 0; }

 private:
  /// The exponent of an infinity, and minus that of zero, so that sums weigh them rightly.
  static constexpr int kFar = 1 << 20;

  ADJUDGE_MATH_RARE static Unbounded split(double value) {
    int power;
    const double scaled = ::frexp(value, &power);
    return {scaled, value == 0 ? -kFar : ::fabs(scaled) < 1 ? power : kFar};
  }
  ADJUDGE_MATH_RARE static double rounded(Unbounded a) { return ::ldexp(a.fraction, a.exponent); }
  ADJUDGE_MATH_RARE static Unbounded sum(Unbounded a, Unbounded b) {
    const Unbounded large = a.exponent < b.exponent ? b : a;
    const Unbounded small = a.exponent < b.exponent ? a : b;
    const Unbounded total(large.fraction +
                          rounded({small.fraction, small.exponent - large.exponent}));
    return {total.fraction, total.exponent + large.exponent};
  }
};

/// The formulas of the builtins, for any number type, with no care for range.
namespace plain {

// clang-format off
template <class W> ADJUDGE_MATH W abs(W x) { return ::fabs(x); }
template <class W> ADJUDGE_MATH W sqrt(W x) { return ::sqrt(x); }
template <class W> ADJUDGE_MATH W trunc(W x) { return ::trunc(x); }
template <class W> ADJUDGE_MATH W sin(W x) { return ::sin(x); }
template <class W> ADJUDGE_MATH W cos(W x) { return ::cos(x); }
template <class W> ADJUDGE_MATH W asin(W x) { return ::asin(x); }
template <class W> ADJUDGE_MATH W atan2(W y, W x) { return ::atan2(y, x); }

/// Where a sine or an arctangent equals its argument.
ADJUDGE_MATH bool is_tiny(Unbounded x) { return x.exponent < -500; }

ADJUDGE_MATH Unbounded abs(Unbounded x) { return {::fabs(x.fraction), x.exponent}; }
ADJUDGE_MATH Unbounded sqrt(Unbounded x) {
  return {::sqrt(x.exponent & 1 ? 2 * x.fraction : x.fraction), x.exponent >> 1};
}
ADJUDGE_MATH Unbounded trunc(Unbounded x) { return x.exponent > 500 ? x : ::trunc(double(x)); }
/// Beyond the range of f64, an angle's own rounding is many turns, so any angle will do.
ADJUDGE_MATH double as_angle(Unbounded x) { return x.exponent > 1000 ? x.fraction : double(x); }
ADJUDGE_MATH Unbounded sin(Unbounded x) { return is_tiny(x) ? x : ::sin(as_angle(x)); }
ADJUDGE_MATH Unbounded cos(Unbounded x) { return ::cos(as_angle(x)); }
ADJUDGE_MATH Unbounded asin(Unbounded x) { return ::asin(double(x)); }
// clang-format on

ADJUDGE_MATH Unbounded atan2(Unbounded y, Unbounded x) {
  if (x.fraction > 0 && is_tiny(y / x)) return y / x;
  return ::atan2(double(Unbounded(y.fraction, y.exponent - x.exponent)), x.fraction);
}

}  // namespace plain

/// The degree of a sum of products of two operands.
inline constexpr int kBilinear = 2;

template <class T>
ADJUDGE_MATH constexpr T power_of_two(int exponent) {
  T power = 1;
  for (int i = 0; i < exponent; ++i) power *= 2;
  return power;
}

/// The bits of a number without its sign, which rise with its size.
template <class Bits, class W>
ADJUDGE_MATH Bits size_bits(W x) {
  Bits bits;
  ::memcpy(&bits, &x, sizeof bits);
  return bits << 1;
}
ADJUDGE_MATH unsigned size_rank(float x) { return size_bits<unsigned>(x); }
ADJUDGE_MATH unsigned long long size_rank(double x) { return size_bits<unsigned long long>(x); }

/// Whether a product of `kDegree` of these components, or of their reciprocals, stays well inside
/// the range: with room for sums, and for a difference that cancels all but one bit.
template <int kDegree, class X>
ADJUDGE_MATH bool is_ordinary(const X& x) {
  using W = ScalarOf<X>;
  constexpr W kLimit = power_of_two<W>((kSameType<W, float> ? 96 : 900) / kDegree);
  auto greatest = size_rank(W(0));
  auto least = greatest - 1;
  for_each<X>([&](int i) {
    const auto rank = size_rank(component(x, i));
    greatest = greatest < rank ? rank : greatest;
    // A zero wraps round, and so is never the least.
    least = rank - 1 < least ? rank - 1 : least;
  });
  return greatest < size_rank(kLimit) && least >= size_rank(1 / kLimit);
}

/// `formula(operands...)`, in the type of wider range.
template <class Formula, class First, class... Rest>
ADJUDGE_MATH auto evaluate_wide(Formula formula, const First& first, const Rest&... rest) {
  if constexpr (kSameType<ScalarOf<First>, double>) {
    return cast<double>(formula(cast<Unbounded>(first), cast<Unbounded>(rest)...));
  } else {
    return cast<float>(formula(cast<double>(first), cast<double>(rest)...));
  }
}

/// `formula(operands...)`, in the first operand's type, with no overflow or underflow on the way.
/// No product in it has more than `kDegree` factors that are operands or their reciprocals.
template <int kDegree, class Formula, class First, class... Rest>
ADJUDGE_MATH auto evaluate(Formula formula, const First& first, const Rest&... rest) {
  using T = ScalarOf<First>;
  // No f16 is further from 1 than 2^24.
  constexpr bool kAlwaysOrdinary = !kIsFloat<T> || ((kDegree <= 4 && kSameType<T, Float16>) &&
                                                    ... && kSameType<ScalarOf<Rest>, Float16>);
  if constexpr (!kAlwaysOrdinary) {
    if (!is_ordinary<kDegree>(join(widen(first), widen(rest)...)))
      return cast<T>(evaluate_wide(formula, widen(first), widen(rest)...));
  }
  return cast<T>(formula(widen(first), widen(rest)...));
}

}  // namespace adjudge::kernels::math
