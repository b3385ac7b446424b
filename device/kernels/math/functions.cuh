// The functions of one or two scalars that the C and CUDA libraries have, with their adjoints.
#pragma once

#include "plain.cuh"

namespace adjudge::kernels::math {

namespace detail {

inline constexpr double kPi = 3.14159265358979323846;
inline constexpr double kTwoOverRootPi = 1.12837916709551257390;

/// Up to here, exp(x) and exp(-x) are well inside the range.
template <class W>
inline constexpr W kPlainExponent = kSameType<W, float> ? 80 : 700;

// A builtin and some adjoints need each of these. In f64 they are long, and slow beside a call.
// clang-format off
#define ADJUDGE_ONE_COPY(name) \
  ADJUDGE_MATH float name(float x) { return ::name(x); } \
  ADJUDGE_MATH_RARE double name(double x) { return ::name(x); }
ADJUDGE_ONE_COPY(exp) ADJUDGE_ONE_COPY(cbrt) ADJUDGE_ONE_COPY(sinh) ADJUDGE_ONE_COPY(cosh)
#undef ADJUDGE_ONE_COPY
    // clang-format on

    template <class W>
    ADJUDGE_MATH_RARE W times_far_exp(W g, W factor, W x) {
  // Beyond this, even the most extreme g leaves 0 or an infinity.
  constexpr W kLimit = 3 * kPlainExponent<W>;
  constexpr double kLn2 = 0.69314718055994530942;
  constexpr W kRestOfLn2 = W(kLn2 - W(kLn2) + 2.3190468138462996e-17);
  x = x < -kLimit ? -kLimit : kLimit < x ? kLimit : x;
  const W doublings = ::rint(::fmax(x, -kLimit) * W(1 / kLn2));
  const W rest = ::fma(-doublings, kRestOfLn2, ::fma(-doublings, W(kLn2), x));
  int exponent;
  const W fraction = ::frexp(g, &exponent);
  return ::ldexp(fraction * (factor * detail::exp(rest)), exponent + static_cast<int>(doublings));
}

/// No f16 brings such an exponential back into its range.
ADJUDGE_MATH float times_far_exp(Float16 g, float factor, float x) {
  return widen(g) * (factor * (x < 0 ? 0x1p-60F : x > 0 ? 0x1p60F : x));
}

/// g * factor * exp(x), which may be in range where exp(x) is not. `factor` is near 1.
template <class T, class W>
ADJUDGE_MATH W times_exp(T g, W factor, W x) {
  return ::fabs(x) < kPlainExponent<W> ? widen(g) * (factor * detail::exp(x))
                                       : times_far_exp(g, factor, x);
}

#ifdef __CUDA_ARCH__
// clang-format off
template <class W> ADJUDGE_MATH_RARE W inverse_erf(W y) { return ::erfinv(y); }
template <class W> ADJUDGE_MATH_RARE W inverse_erfc(W y) { return ::erfcinv(y); }
// clang-format on
#else
/// C has neither function. This bisects for the x at which `rising` first reaches `y`.
inline double bisect(long double (*rising)(long double), long double y, long double high) {
  long double low = 0;
  for (int halving = 0; halving < 72; ++halving)
    (rising((low + high) / 2) < y ? low : high) = (low + high) / 2;
  return static_cast<double>(high);
}

inline double inverse_erfc(double y);

inline double inverse_erf(double y) {
  const double size = ::fabs(y);
  return ::copysign(size <= 0.5 ? bisect(::erfl, size, size) : inverse_erfc(1 - size), y);
}

inline double inverse_erfc(double y) {
  if (!(y > 0)) return y == 0 ? INFINITY : NAN;
  if (y > 1) return -inverse_erfc(2 - y);
  return y < 0.5 ? bisect([](long double x) { return -::erfcl(x); }, -y, 28) : inverse_erf(1 - y);
}
#endif

/// g / (x * scale), where any two of the three may leave the range.
template <class T>
ADJUDGE_MATH T log_gradient(T x, T g, double scale) {
  return evaluate<3>([=](auto x, auto g) { return g / (x * decltype(x)(scale)); }, x, g);
}

/// The gradient of erfinv or, but for its sign, of erfcinv, where it gave `y`.
template <class W, class T>
ADJUDGE_MATH W inverse_erf_gradient(W y, T g) {
  return ::fabs(y) < 28 ? times_exp(g, W(1 / kTwoOverRootPi), y * y) : widen(g) * ::fabs(y);
}

}  // namespace detail

// clang-format off
template <class T> ADJUDGE_MATH T sqrt(T x) { return T(::sqrt(widen(x))); }
template <class T> ADJUDGE_MATH T cbrt(T x) { return T(detail::cbrt(widen(x))); }
template <class T> ADJUDGE_MATH T exp(T x) { return T(detail::exp(widen(x))); }
template <class T> ADJUDGE_MATH T log(T x) { return T(::log(widen(x))); }
template <class T> ADJUDGE_MATH T log2(T x) { return T(::log2(widen(x))); }
template <class T> ADJUDGE_MATH T log10(T x) { return T(::log10(widen(x))); }
template <class T> ADJUDGE_MATH T pow(T x, T y) { return T(plain::slow_pow(widen(x), widen(y))); }
template <class T> ADJUDGE_MATH T sin(T x) { return T(plain::sin(x)); }
template <class T> ADJUDGE_MATH T cos(T x) { return T(plain::cos(x)); }
template <class T> ADJUDGE_MATH T tan(T x) { return T(plain::tan(x)); }
template <class T> ADJUDGE_MATH T asin(T x) { return T(::asin(plain::within_one(widen(x)))); }
template <class T> ADJUDGE_MATH T acos(T x) { return T(::acos(plain::within_one(widen(x)))); }
template <class T> ADJUDGE_MATH T atan(T x) { return T(::atan(widen(x))); }
template <class T> ADJUDGE_MATH T atan2(T y, T x) { return T(plain::atan2(widen(y), widen(x))); }
template <class T> ADJUDGE_MATH T sinh(T x) { return T(detail::sinh(widen(x))); }
template <class T> ADJUDGE_MATH T cosh(T x) { return T(detail::cosh(widen(x))); }
template <class T> ADJUDGE_MATH T tanh(T x) { return T(::tanh(widen(x))); }
template <class T> ADJUDGE_MATH T erf(T x) { return T(::erf(widen(x))); }
template <class T> ADJUDGE_MATH T erfc(T x) { return T(::erfc(widen(x))); }
template <class T> ADJUDGE_MATH T erfinv(T x) { return T(detail::inverse_erf(widen(x))); }
template <class T> ADJUDGE_MATH T erfcinv(T x) { return T(detail::inverse_erfc(widen(x))); }
template <class T> ADJUDGE_MATH T degrees(T x) { return T(widen(x) * WorkingOf<T>(180 / detail::kPi)); }
template <class T> ADJUDGE_MATH T radians(T x) { return T(widen(x) * WorkingOf<T>(detail::kPi / 180)); }

template <class T> ADJUDGE_MATH void adj_sqrt(T x, T& adj_x, T g) { adj_x += T(widen(g) / (2 * ::sqrt(widen(x)))); }
template <class T> ADJUDGE_MATH void adj_log(T x, T& adj_x, T g) { adj_x += g / x; }
template <class T> ADJUDGE_MATH void adj_log2(T x, T& adj_x, T g) { adj_x += detail::log_gradient(x, g, 0.69314718055994530942); }
template <class T> ADJUDGE_MATH void adj_log10(T x, T& adj_x, T g) { adj_x += detail::log_gradient(x, g, 2.30258509299404568402); }
template <class T> ADJUDGE_MATH void adj_sin(T x, T& adj_x, T g) { adj_x += T(widen(g) * plain::cos(x)); }
template <class T> ADJUDGE_MATH void adj_cos(T x, T& adj_x, T g) { adj_x -= T(widen(g) * plain::sin(x)); }
template <class T> ADJUDGE_MATH void adj_asin(T x, T& adj_x, T g) { adj_x += T(plain::asin_gradient(widen(x), widen(g))); }
template <class T> ADJUDGE_MATH void adj_acos(T x, T& adj_x, T g) { adj_asin(x, adj_x, -g); }
template <class T> ADJUDGE_MATH void adj_degrees(T, T& adj_x, T g) { adj_x += degrees(g); }
template <class T> ADJUDGE_MATH void adj_radians(T, T& adj_x, T g) { adj_x += radians(g); }
// clang-format on

template <class T>
ADJUDGE_MATH void adj_cbrt(T x, T& adj_x, T g) {
  const auto root = detail::cbrt(widen(x));
  adj_x += T(widen(g) / (3 * root * root));
}

template <class T>
ADJUDGE_MATH void adj_exp(T x, T& adj_x, T g) {
  adj_x += T(detail::times_exp(g, WorkingOf<T>(1), widen(x)));
}

template <class T>
ADJUDGE_MATH void adj_pow(T x, T y, T& adj_x, T& adj_y, T g) {
  using W = WorkingOf<T>;
  const W base = widen(x);
  const W exponent = widen(y);
  if (base == 0) {
    // x^0 is constant, and so is 0^y for positive y.
    if (exponent != 0) adj_x += T(widen(g) * (exponent * plain::slow_pow(base, exponent - 1)));
    return;
  }
  const W power = plain::slow_pow(base, exponent);
  const W logarithm = ::log(base);
  const auto gradients = [](auto power, auto x, auto y, auto logarithm, auto g) {
    return join(g * y * (power / x), g * logarithm * power);
  };
  if constexpr (kSameType<T, Float16>) {
    // No f16 brings such a power back into its range, but a zero factor must still give 0.
    const W finite = ::fabs(power) > 0x1p100F ? ::copysign(0x1p100F, power) : power;
    add_to(cast<T>(gradients(finite, base, exponent, logarithm, widen(g))), adj_x, adj_y);
  } else {
    // From 2 / kHuge, the least normal number, to the last binade.
    constexpr W kHuge = power_of_two<W>(kSameType<W, float> ? 127 : 1023);
    if (!(::fabs(power) < 2 / kHuge || ::fabs(power) > kHuge))
      return add_to(evaluate<4>(gradients, power, x, y, logarithm, g), adj_x, adj_y);
    // The power may be out of range where the gradients are not, but then its fourth root is in.
    const W root = ::fmin(plain::slow_pow(::fabs(x), y / 4), kHuge);
    const auto from_root = [=](auto root, auto signed_root, auto... rest) {
      return gradients(signed_root * root * root * root, rest...);
    };
    add_to(evaluate_wide(from_root, root, ::copysign(root, power), x, y, logarithm, g), adj_x,
           adj_y);
  }
}

template <class T>
ADJUDGE_MATH void adj_tan(T x, T& adj_x, T g) {
  const auto cosine = plain::cos(x);
  adj_x += T(widen(g) / (cosine * cosine));
}

template <class T>
ADJUDGE_MATH void adj_atan(T x, T& adj_x, T g) {
  adj_x += evaluate<kBilinear>([](auto x, auto g) { return g / (1 + x * x); }, x, g);
}

template <class T>
ADJUDGE_MATH void adj_atan2(T y, T x, T& adj_y, T& adj_x, T g) {
  add_to(evaluate<4>([](auto... all) { return plain::angle_gradient(all...); }, y, x, g), adj_y,
         adj_x);
}

template <class T>
ADJUDGE_MATH void adj_sinh(T x, T& adj_x, T g) {
  using W = WorkingOf<T>;
  const W size = ::fabs(widen(x));
  adj_x += T(size < detail::kPlainExponent<W> ? widen(g) * detail::cosh(size)
                                              : detail::times_far_exp(g, W(0.5), size));
}

template <class T>
ADJUDGE_MATH void adj_cosh(T x, T& adj_x, T g) {
  using W = WorkingOf<T>;
  const W size = ::fabs(widen(x));
  adj_x += T(size < detail::kPlainExponent<W>
                 ? widen(g) * detail::sinh(widen(x))
                 : detail::times_far_exp(g, ::copysign(W(0.5), widen(x)), size));
}

/// Not 1 - tanh^2, which loses every digit once tanh rounds to 1.
template <class T>
ADJUDGE_MATH void adj_tanh(T x, T& adj_x, T g) {
  using W = WorkingOf<T>;
  const W twice = 2 * ::fabs(widen(x));
  const W cosine = detail::cosh(widen(x));
  adj_x += T(twice < detail::kPlainExponent<W> ? widen(g) / (cosine * cosine)
                                               : detail::times_far_exp(g, W(4), -twice));
}

template <class T>
ADJUDGE_MATH void adj_erf(T x, T& adj_x, T g) {
  adj_x += T(detail::times_exp(g, WorkingOf<T>(detail::kTwoOverRootPi), -widen(x) * widen(x)));
}

template <class T>
ADJUDGE_MATH void adj_erfc(T x, T& adj_x, T g) {
  adj_erf(x, adj_x, -g);
}

template <class T>
ADJUDGE_MATH void adj_erfinv(T x, T& adj_x, T g) {
  adj_x += T(detail::inverse_erf_gradient(math::erfinv(widen(x)), g));
}

template <class T>
ADJUDGE_MATH void adj_erfcinv(T x, T& adj_x, T g) {
  adj_x -= T(detail::inverse_erf_gradient(math::erfcinv(widen(x)), g));
}

}  // namespace adjudge::kernels::math
