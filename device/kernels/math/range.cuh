// Keeps a formula right across the whole exponent range. Ordinary operands take it as it stands.
// Others take it in a type whose range is wider: f64 for f32, and `Unbounded` for f64.
#pragma once

#include "limits.hpp"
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
template <class W> ADJUDGE_MATH W asin(W x) { return ::asin(x); }

// A kernel has one copy of each of these. They are long, and slow beside a call.
ADJUDGE_MATH_RARE double sin(double x) { return ::sin(x); }
ADJUDGE_MATH_RARE double cos(double x) { return ::cos(x); }
template <class W> ADJUDGE_MATH_RARE W fmod(W a, W b) { return ::fmod(a, b); }
template <class W> ADJUDGE_MATH_RARE W slow_pow(W x, W y) { return ::pow(x, y); }
template <class W> ADJUDGE_MATH_RARE W atan2(W y, W x) { return ::atan2(y, x); }
ADJUDGE_MATH_RARE double atan(double x) { return ::atan(x); }

/// From here on CUDA reduces an angle in a loop. The same test in front drops the code of one side.
template <class W> inline constexpr W kFarAngle = kSameType<W, float> ? 105615 : 0x1p31;
ADJUDGE_MATH bool is_far_angle(float x) { return ::fabs(x) >= kFarAngle<float>; }
ADJUDGE_MATH_RARE float far_sin(float x) { return is_far_angle(x) ? ::sin(x) : x; }
ADJUDGE_MATH_RARE float far_cos(float x) { return is_far_angle(x) ? ::cos(x) : x; }
ADJUDGE_MATH float sin(float x) { return is_far_angle(x) ? far_sin(x) : ::sin(x); }
ADJUDGE_MATH float cos(float x) { return is_far_angle(x) ? far_cos(x) : ::cos(x); }
template <class W> ADJUDGE_MATH W tan(W x) { return ::tan(x); }
/// No finite f16 is that far, so its kernels need neither the loop nor its local memory.
ADJUDGE_MATH float sin(Float16 x) { const float w(x); return is_far_angle(w) ? w * 0 : ::sin(w); }
ADJUDGE_MATH float cos(Float16 x) { const float w(x); return is_far_angle(w) ? w * 0 : ::cos(w); }
ADJUDGE_MATH float tan(Float16 x) { const float w(x); return is_far_angle(w) ? w * 0 : ::tan(w); }
ADJUDGE_MATH float atan(float x) { return ::atan(x); }

/// Where a sine or an arctangent equals its argument.
ADJUDGE_MATH bool is_tiny(Unbounded x) { return x.exponent < -500; }

ADJUDGE_MATH Unbounded abs(Unbounded x) { return {::fabs(x.fraction), x.exponent}; }
ADJUDGE_MATH Unbounded sqrt(Unbounded x) {
  return {::sqrt(x.exponent & 1 ? 2 * x.fraction : x.fraction), x.exponent >> 1};
}
/// Beyond the range of f64, an angle's own rounding is many turns, so any angle will do.
ADJUDGE_MATH double as_angle(Unbounded x) { return x.exponent > 1000 ? x.fraction : double(x); }
ADJUDGE_MATH Unbounded asin(Unbounded x) { return ::asin(double(x)); }
ADJUDGE_MATH Unbounded atan(Unbounded x) { return is_tiny(x) ? x : plain::atan(double(x)); }
// clang-format on

/// The sine and cosine of an angle that was itself rounded, and so needs no exact reduction. Where
/// this one fails, that rounding is many turns.
template <class W>
ADJUDGE_MATH_RARE Vec<W, 2> sine_and_cosine(W x) {
  constexpr double kTurn = 6.28318530717958647693;
  constexpr W kRestOfTurn = W(kTurn - W(kTurn) + 2.4492935982947064e-16);
  const W turns = ::rint(x * W(1 / kTurn));
  const W rest = ::fma(-turns, kRestOfTurn, ::fma(-turns, W(kTurn), x));
  if (::fabs(rest) >= kFarAngle<W>) return {0, 1};
  return {::sin(rest), ::cos(rest)};
}
ADJUDGE_MATH Vec<Unbounded, 2> sine_and_cosine(Unbounded x) {
  const Vec<double, 2> both = sine_and_cosine(as_angle(x));
  return {is_tiny(x) ? x : both[0], both[1]};
}

ADJUDGE_MATH Unbounded atan2(Unbounded y, Unbounded x) {
  if (x.fraction > 0 && is_tiny(y / x)) return y / x;
  return plain::atan2(double(Unbounded(y.fraction, y.exponent - x.exponent)), x.fraction);
}

}  // namespace plain

template <class T>
ADJUDGE_MATH constexpr T power_of_two(int exponent) {
  T power = 1;
  for (int i = 0; i < exponent; ++i) power *= 2;
  return power;
}

template <class To, class From>
ADJUDGE_MATH To with_bits_of(From from) {
  To to;
  ::memcpy(&to, &from, sizeof to);
  return to;
}
ADJUDGE_MATH auto bits_of(float x) { return with_bits_of<unsigned>(x); }
ADJUDGE_MATH auto bits_of(double x) { return with_bits_of<unsigned long long>(x); }

template <class Bits>
ADJUDGE_MATH Bits greater(Bits a, Bits b) {
  return a < b ? b : a;
}

/// The size of the largest component. A NaN is ignored.
template <class X>
ADJUDGE_MATH ScalarOf<X> largest_size(const X& x) {
  ScalarOf<X> largest = ::fabs(component(x, 0));
  ADJUDGE_UNROLL
  for (int i = 1; i < kCount<X>; ++i) largest = ::fmax(largest, ::fabs(component(x, i)));
  return largest;
}

/// Whether a product of `kDegree` of these components, or of their reciprocals, stays well inside
/// the range: with room for sums, and for a difference that cancels all but one bit.
template <int kDegree, class X>
ADJUDGE_MATH bool is_ordinary(const X& x) {
  using W = ScalarOf<X>;
  constexpr W kLimit = power_of_two<W>((kSameType<W, float> ? kOrdinaryExponent : 900) / kDegree);
  // The negated bits of a size are those of about -4 / size, but of 0 for 0 and of NaN for a
  // subnormal number.
  decltype(bits_of(W())) faintest = 0;
  for_each<X>([&](int i) { faintest = greater(faintest, 0 - bits_of(::fabs(component(x, i)))); });
  const auto reach = greater(bits_of(largest_size(x)), bits_of(::fabs(with_bits_of<W>(faintest))));
  return with_bits_of<W>(reach) < 4 * kLimit;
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

/// For a formula whose reciprocals only undo its other factors, so that f32 holds every step that
/// f16 operands can lead to.
inline constexpr bool kHalvesFit = true;

/// `formula(operands...)`, in the first operand's type, with no overflow or underflow on the way.
/// No product in it has more than `kDegree` factors that are operands or their reciprocals. No f16
/// is further from 1 than 2^24, so f32 holds any four.
template <int kDegree, bool kFitsHalves = kDegree <= 4, class Formula, class First, class... Rest>
ADJUDGE_MATH auto evaluate(Formula formula, const First& first, const Rest&... rest) {
  using T = ScalarOf<First>;
  constexpr bool kAlwaysOrdinary = !kIsFloat<T> || ((kFitsHalves && kSameType<T, Float16>) && ... &&
                                                    kSameType<ScalarOf<Rest>, Float16>);
  if constexpr (!kAlwaysOrdinary) {
    if (!is_ordinary<kDegree>(join(widen(first), widen(rest)...)))
      return cast<T>(evaluate_wide(formula, widen(first), widen(rest)...));
  }
  return cast<T>(formula(widen(first), widen(rest)...));
}

}  // namespace adjudge::kernels::math
