// The LU factorisation of a tile with partial pivoting, in place, and its adjoint.
#pragma once

#include "pivoting.cuh"

namespace adjudge::kernels::tile {

/// Leaves u on and above the diagonal, and l below it. Row k was swapped with row pivots[k], which
/// is in shared memory. Returns the first zero pivot, counted from 1, or 0.
template <class T>
__device__ __forceinline__ int lu(const Tile<T>& a, int* pivots) {
  const int n = a.rows;
  int info = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    const auto pivot = detail::find_largest<T>(k, n, [&](int row) { return a(row, k); });
    if (threadIdx.x == 0) pivots[k] = pivot.index;
    __syncthreads();  // Every warp has searched the column: only now may it change.
    if (pivot.size == 0) {
      if (info == 0) info = k + 1;
      continue;
    }
    for_each_line(0, n, [&](int j) { detail::exchange(a(k, j), a(pivot.index, j)); });
    __syncthreads();
    for_each_line(k + 1, n, [&](int row) {
      detail::subtract_row(a, row, k, a(row, k) /= a(k, k), k + 1, n);
    });
    __syncthreads();
  }
  return info;
}

/// `g` comes as the gradient of `factors`, and leaves as that of the matrix.
template <class T>
__device__ __forceinline__ void lu_adjoint(const Tile<T>& factors, const int* pivots,
                                           const Tile<T>& g) {
  // It is p^T l^-T w u^-T, where w is l^T g below the diagonal, and g u^T elsewhere.
  const int n = factors.rows;
  for_each_line(0, n, [&](int line) {
    detail::multiply_column<true>(factors.transposed(), g, line, line + 1);
    detail::multiply_column<false>(factors, g.transposed(), line, line);
  });
  __syncthreads();
  for_each_line(0, n, [&](int row) { detail::solve_column<false>(factors, g.transposed(), row); });
  __syncthreads();
  for_each_line(0, n, [&](int column) {
    detail::solve_column<true>(factors.transposed(), g, column);
    detail::unswap_column<false>(pivots, g, column);
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
