// The Bunch-Kaufman factorisation of a symmetric tile, in place, and its adjoint.
#pragma once

#include "pivoting.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// Of the symmetric matrix with this lower triangle.
template <class T>
__device__ __forceinline__ T& symmetric(const Tile<T>& a, int i, int j) {
  return a(max(i, j), min(i, j));
}

/// (x, y) becomes its solution with [first, both; both, second]. The pivoting keeps `both` large.
template <class T>
__device__ __forceinline__ void solve_pair(T first, T both, T second, T& x, T& y) {
  first /= both;
  second /= both;
  const T determinant = fma(first, second, T{-1});
  const T p = x / both;
  const T q = y / both;
  x = fma(second, p, -q) / determinant;
  y = fma(first, q, -p) / determinant;
}

/// The row to pivot on at step k, or its complement if that row pairs with row k.
template <class T>
__device__ __forceinline__ int bunch_kaufman(const Tile<T>& a, int k) {
  constexpr T kThreshold = 0.6403882032022076;  // (1 + sqrt(17)) / 8
  const T diagonal = fabs(a(k, k));
  const auto below = find_largest<T>(k + 1, a.rows, [&](int row) { return a(row, k); });
  if (below.size == 0 || diagonal > kThreshold * below.size) return k;
  const int row = below.index;
  const T beside = find_largest<T, false>(k, a.rows, [&](int j) {
                     return j == row ? 0 : symmetric(a, row, j);
                   }).size;
  if (diagonal > kThreshold * below.size * (below.size / beside)) return k;
  return fabs(a(row, row)) > kThreshold * beside ? row : ~row;
}

}  // namespace detail

/// Reads only the lower triangle, where it leaves d and l, and zeroes the upper one. For a block of
/// one row, row and column k were swapped with pivots[k]. A block of two has ~p twice, and its
/// second was swapped with p. Returns the first zero pivot, counted from 1, or 0.
template <class T>
__device__ __forceinline__ int ldlt(const Tile<T>& a, int* pivots) {
  const int n = a.rows;
  int info = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    const int code = detail::bunch_kaufman(a, k);
    const int first = k;
    if (code < 0) ++k;
    const int other = code < 0 ? ~code : code;
    if (threadIdx.x == 0) pivots[first] = pivots[k] = code;
    __syncthreads();  // Every warp has chosen: only now may the matrix change.
    for_each_line(0, n, [&](int j) {
      if (j == other) return;
      detail::exchange(detail::symmetric(a, k, j), detail::symmetric(a, other, j == k ? other : j));
    });
    __syncthreads();
    if (code >= 0 && a(k, k) == 0) {
      if (info == 0) info = k + 1;
      continue;
    }
    // The upper triangle keeps the block's columns as they were before the division.
    for_each_line(k + 1, n, [&](int row) {
      a(k, row) = a(row, k);
      if (code >= 0) {
        a(row, k) /= a(k, k);
        return;
      }
      a(first, row) = a(row, first);
      detail::solve_pair(a(first, first), a(k, first), a(k, k), a(row, first), a(row, k));
    });
    __syncthreads();
    for_each_line(k + 1, n, [&](int row) {
#pragma unroll 1
      for (int c = first; c <= k; ++c) detail::subtract_row(a, row, c, a(row, c), k + 1, row + 1);
    });
    __syncthreads();
  }
  for_each_element(n, n, [&](int row, int column) {
    if (column > row) a(row, column) = 0;
  });
  __syncthreads();
  return info;
}

/// `g` comes as the gradient of `factors`, which this overwrites. Adds to the lower triangle of
/// `da`, a Tile or a Global, where an entry off the diagonal carries both symmetric halves.
template <class T, class Gradient>
__device__ __forceinline__ void ldlt_adjoint(const Tile<T>& factors, const int* pivots,
                                             const Tile<T>& g, const Gradient& da) {
  // The gradient is p^T l^-T w l^-1 p with half its diagonal. The symmetric w is l^T g d^-1 below
  // the blocks of d. Within them it is g, with the diagonal doubled.
  const int n = factors.rows;
  const Tile<T> upper = factors.transposed();
  // What d has off its diagonal moves to the upper triangle, which leaves l by itself.
#pragma unroll 1
  for (int k = n - 1; k > 0 && threadIdx.x == 0; --k) {
    if (pivots[k] >= 0) continue;
    detail::exchange(factors(k, k - 1), factors(k - 1, k));
    --k;
  }
  __syncthreads();
  for_each_line(0, n, [&](int k) {
    if (k > 0 && factors(k - 1, k) != 0) return;
    const int last = pivots[k] < 0 ? k + 1 : k;
#pragma unroll 1
    for (int column = k; column <= last; ++column) {
      detail::multiply_column<true>(upper, g, column, last + 1);
      g(column, column) *= 2;
    }
    g(k, last) = g(last, k);
#pragma unroll 1
    for (int row = last + 1; row < n; ++row) {
      if (last == k) {
        g(row, k) /= factors(k, k);
      } else {
        detail::solve_pair(factors(k, k), factors(k, last), factors(last, last), g(row, k),
                           g(row, last));
        g(last, row) = g(row, last);
      }
      g(k, row) = g(row, k);
    }
  });
  __syncthreads();
  Tile<T> w = g;
#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    for_each_line(0, n, [&](int column) {
      detail::solve_column<true>(upper, w, column);
      detail::unswap_column<true>(pivots, w, column);
    });
    __syncthreads();
    w = w.transposed();
  }
  for_each_element(n, n, [&](int row, int column) {
    if (column <= row) da.add(row, column, column == row ? g(row, row) / 2 : g(row, column));
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
