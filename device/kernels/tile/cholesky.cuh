// The Cholesky factor of a tile, in place, and its adjoint.
#pragma once

#include "solve.cuh"

namespace adjudge::kernels::tile {

/// Reads only the lower triangle, and zeroes the upper one. From the first pivot that is not
/// positive on, the factor is NaN.
template <class T>
__device__ __forceinline__ void cholesky(const Tile<T>& a) {
#pragma unroll 1
  for (int j = 0; j < a.rows; ++j) {
    const T pivot = a(j, j);
    const T root = pivot > 0 ? sqrt(pivot) : convert<T>(__uint_as_float(0x7fffffffU));
    const int rest = a.rows - j - 1;
    for_each_element(rest, 1, [&](int below, int /*column*/) {
      a(j + 1 + below, j) /= root;
      a(j, j + 1 + below) = 0;
    });
    __syncthreads();
    // Every warp has read the pivot: only now may it change.
    if (threadIdx.x == 0) a(j, j) = root;
    for_each_element(rest, rest, [&](int below, int right) {
      const int row = j + 1 + below;
      const int column = j + 1 + right;
      if (column <= row) a(row, column) = fma(-a(row, j), a(column, j), a(row, column));
    });
    __syncthreads();
  }
}

/// `l` is the factor and `g` its gradient, both with zeros above the diagonal. Adds to the lower
/// triangle of `da`, a Tile or a Global, where an entry off the diagonal carries both symmetric
/// halves. `work` is a tile of the same size.
template <bool Warps = true, class T, class Gradient>
__device__ __forceinline__ void cholesky_adjoint(const Tile<T>& l, const Tile<T>& g,
                                                 const Tile<T>& work, const Gradient& da) {
  // The gradient is the lower triangle of l^-T s l^-1 with half its diagonal, where s is the
  // symmetric matrix with the lower triangle of l^T g.
  detail::for_each_dot<Warps>(l.transposed(), g, [&](int row, int column, T product) {
    if (column <= row) work(row, column) = work(column, row) = product;
  });
  __syncthreads();
  upper_solve(l.transposed(), work);
  upper_solve(l.transposed(), work.transposed());
  for_each_element(l.rows, l.rows, [&](int row, int column) {
    if (column <= row) da.add(row, column, column == row ? work(row, row) / 2 : work(row, column));
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
