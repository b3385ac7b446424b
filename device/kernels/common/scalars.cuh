// bf16 and complex numbers, and conversions between all the floating types that round once.
#pragma once

#include "numbers.cuh"

namespace adjudge::kernels {

/// The bits of a bf16. `__nv_bfloat16` has the same layout.
struct BFloat16 {
  unsigned short bits;
};

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  using Part = T;
  T re;
  T im;
};

// clang-format off
template <class A, class B> inline constexpr bool kSame = false;
template <class A> inline constexpr bool kSame<A, A> = true;
template <class T> inline constexpr bool kIsComplex = false;
template <class T> inline constexpr bool kIsComplex<Complex<T>> = true;
template <class T> inline constexpr bool kIs16Bit = kSame<T, Half> || kSame<T, BFloat16>;

template <class T> struct Widened { using Type = T; };
template <> struct Widened<Half> { using Type = float; };
template <> struct Widened<BFloat16> { using Type = float; };
template <> struct Widened<Complex<Half>> { using Type = Complex<float>; };
// clang-format on

/// The type in which products and sums of T are taken.
template <class T>
using Accumulator = typename Widened<T>::Type;

/// An f32 from which a second rounding, to a narrower type, gives what a single one would.
__device__ inline float round_to_odd(double value) {
  const float cut = __double2float_rz(value);
  return cut == value ? cut : __uint_as_float(__float_as_uint(cut) | 1U);
}

/// Rounds to nearest even. A real number becomes complex with an imaginary part of 0.
template <class To, class From>
__device__ inline To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kIsComplex<From>) {
    return {convert<typename To::Part>(value.re), convert<typename To::Part>(value.im)};
  } else if constexpr (kIsComplex<To>) {
    return {convert<typename To::Part>(value), {}};
  } else if constexpr (kSame<From, Half>) {
    return convert<To>(to_float(value));
  } else if constexpr (kSame<From, BFloat16>) {
    return convert<To>(__uint_as_float(static_cast<unsigned>(value.bits) << 16));
  } else if constexpr (kIs16Bit<To> && kSame<From, double>) {
    return convert<To>(round_to_odd(value));
  } else if constexpr (kSame<To, Half>) {
    Half result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(static_cast<float>(value)));
    return result;
  } else if constexpr (kSame<To, BFloat16>) {
    BFloat16 result;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(static_cast<float>(value)));
    return result;
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
__device__ inline T conjugate(T value) {
  if constexpr (kIsComplex<T>) value.im = -value.im;
  return value;
}

template <class T>
__device__ inline bool is_zero(T value) {
  if constexpr (kIsComplex<T>) {
    return value.re == 0 && value.im == 0;
  } else {
    return value == 0;
  }
}

template <class T>
__device__ inline Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class T>
__device__ inline Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// a * b + sum, in as few fused instructions as the type allows.
template <class T>
__device__ inline T multiply_add(T a, T b, T sum) {
  if constexpr (kIsComplex<T>) {
    return {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
  } else {
    return fma(a, b, sum);
  }
}

}  // namespace adjudge::kernels
