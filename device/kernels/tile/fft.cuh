// The fast Fourier transform of each row of a tile, of any length, in Stockham's order.
#pragma once

#include "tile.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// Of x^Power, in the series of sin(pi x) or cos(pi x).
template <int Power>
inline constexpr double kSeries =
    kSeries<Power - 1> * (Power % 2 == 0 ? -3.141592653589793 : 3.141592653589793) / Power;
template <>
inline constexpr double kSeries<0> = 1;

/// Its terms from that power on, over that power. Up to x = 1/4, the rest is below half an ULP.
template <int Power, class T>
__device__ __forceinline__ T series_from(T squared) {
  constexpr T kFirst = kSeries<Power>;
  if constexpr (Power >= (kSame<T, float> ? 8 : 15)) {
    return kFirst;
  } else {
    return fma(series_from<Power + 2>(squared), squared, kFirst);
  }
}

/// exp(i pi x), for x within 2 of 0. Angles in half turns reduce exactly, and this needs none of
/// the special cases of `sincospi`.
template <class T>
__device__ __forceinline__ Complex<T> turned_by(T x) {
  const int quarters = static_cast<int>(rint(2 * x));
  const T rest = x - static_cast<T>(quarters) * T{0.5};
  Complex<T> z{series_from<0>(rest * rest), rest * series_from<1>(rest * rest)};
  if ((quarters & 1) != 0) z = {-z.im, z.re};
  if ((quarters & 2) != 0) z = {-z.re, -z.im};
  return z;
}

/// (a, b) becomes (a + b, a - b).
template <class T>
__device__ __forceinline__ void butterfly(Complex<T>& a, Complex<T>& b) {
  const Complex<T> sum = a + b;
  b = {a.re - b.re, a.im - b.im};
  a = sum;
}

/// The whole block works on one row at a time.
template <class Body>
__device__ __forceinline__ void for_each_point(int rows, int count, Body body) {
#pragma unroll 1
  for (int row = 0; row < rows; ++row) for_each_line(0, count, [&](int j) { body(row, j); });
}

// Each stage joins transforms of length `span`, which lie side by side in `from`.

template <class T>
__device__ __forceinline__ void first_stage_of_2(const Tile<Complex<T>>& from,
                                                 const Tile<Complex<T>>& to) {
  const int half = from.columns >> 1;
  for_each_point(from.rows, half, [&](int row, int j) {
    Complex<T> a = from(row, j);
    Complex<T> b = from(row, j + half);
    butterfly(a, b);
    to(row, 2 * j) = a;
    to(row, 2 * j + 1) = b;
  });
}

/// `span` is a power of two.
template <class T>
__device__ __forceinline__ void stage_of_4(const Tile<Complex<T>>& from, const Tile<Complex<T>>& to,
                                           int span, T sign) {
  const int quarter = from.columns >> 2;
  const T step = sign / static_cast<T>(2 * span);
  for_each_point(from.rows, quarter, [&](int row, int j) {
    const int k = j & (span - 1);
    Complex<T> v[4];
#pragma unroll
    for (int q = 0; q < 4; ++q) v[q] = from(row, j + q * quarter);
    const Complex<T> once = turned_by(step * static_cast<T>(k));
    const Complex<T> twice = once * once;
    v[1] = v[1] * once;
    v[2] = v[2] * twice;
    v[3] = v[3] * (twice * once);
    butterfly(v[0], v[2]);
    butterfly(v[1], v[3]);
    v[3] = {-sign * v[3].im, sign * v[3].re};
    butterfly(v[0], v[1]);
    butterfly(v[2], v[3]);
    const int first = 4 * (j - k) + k;
    to(row, first) = v[0];
    to(row, first + span) = v[2];
    to(row, first + 2 * span) = v[1];
    to(row, first + 3 * span) = v[3];
  });
}

/// A thread sums one result directly.
template <class T>
__device__ __forceinline__ void stage_of_any(const Tile<Complex<T>>& from,
                                             const Tile<Complex<T>>& to, int span, int radix,
                                             T sign) {
  const int length = span * radix;
  const int apart = from.columns / radix;
  for_each_point(from.rows, from.columns, [&](int row, int column) {
    const int j = column / length * span + column % span;
    Complex<T> sum = from(row, j);
    int q = 1;
    int turns = 0;
#pragma unroll 1
    do {
      turns = (turns + column) % length;
      const T angle = sign * static_cast<T>(2 * turns) / static_cast<T>(length);
      sum = multiply_add(from(row, j + q * apart), turned_by(angle), sum);
    } while (++q != radix);
    to(row, column) = sum;
  });
}

}  // namespace detail

/// `sign` is that of the exponent: -1 for the transform, and 1 for its adjoint, which is also the
/// inverse times the length. It overwrites `x` and `work`, a tile of the same size, and returns the
/// one that holds the result. A prime factor p of the length costs p steps.
template <class T>
__device__ __forceinline__ Tile<Complex<T>> fft(Tile<Complex<T>> x, Tile<Complex<T>> work, T sign) {
  const int n = x.columns;
  const int power_of_two = n & -n;
  int span = 1;
  const auto finish_stage = [&](int radix) {
    __syncthreads();
    const Tile<Complex<T>> result = work;
    work = x;
    x = result;
    span *= radix;
  };
  // It is an odd power.
  if ((power_of_two & 0x2aaaaaaa) != 0) {
    detail::first_stage_of_2(x, work);
    finish_stage(2);
  }
#pragma unroll 1
  while (span < power_of_two) {
    detail::stage_of_4(x, work, span, sign);
    finish_stage(4);
  }
#pragma unroll 1
  for (int radix = 3; span < n;) {
    if (n / span % radix != 0) {
      radix += 2;
      continue;
    }
    detail::stage_of_any(x, work, span, radix, sign);
    finish_stage(radix);
  }
  return x;
}

}  // namespace adjudge::kernels::tile
