// Triangular solves in place, and their adjoints. Only the named triangle is read. A zero on the
// diagonal gives an infinity or NaN. An adjoint needs a whole warp, unless `Warps` is false.
#pragma once

#include "tile.cuh"

#ifdef __CUDACC__
#include "matmul.cuh"
#endif

namespace adjudge::kernels::tile {

/// x = l^-1 x
template <class T>
__device__ __forceinline__ void lower_solve(const Tile<T>& l, const Tile<T>& x) {
  // Each step takes the last finished row out of those below it, and finishes the next.
#pragma unroll 1
  for (int next = 0; next < x.rows; ++next) {
    for_each_element(x.rows - next, x.columns, [&](int below, int column) {
      const int row = next + below;
      T value = x(row, column);
      if (next > 0) value = fma(-l(row, next - 1), x(next - 1, column), value);
      x(row, column) = below == 0 ? value / l(row, row) : value;
    });
    __syncthreads();
  }
}

/// x = u^-1 x
template <class T>
__device__ __forceinline__ void upper_solve(const Tile<T>& u, const Tile<T>& x) {
  lower_solve(u.reversed(), x.reversed());
}

/// x = (l l^T)^-1 x
template <class T>
__device__ __forceinline__ void cholesky_solve(const Tile<T>& l, const Tile<T>& x) {
  lower_solve(l, x);
  upper_solve(l.transposed(), x);
}

namespace detail {

template <bool Warps, class T, class Visit>
__device__ __forceinline__ void for_each_dot(const Tile<T>& a, const Tile<T>& b, Visit visit) {
  if constexpr (Warps) {
    for_each_product(a, b, visit);
  } else {
    for_each_element(a.rows, b.columns, [&](int row, int column) {
      T sum = 0;
      for (int k = 0; k < a.columns; ++k) sum = fma(a(row, k), b(k, column), sum);
      visit(row, column, sum);
    });
  }
}

/// Subtracts the lower triangle of p q^T from a gradient, if that exists.
template <bool Warps, class T, class Gradient>
__device__ __forceinline__ void subtract_lower(const Gradient& gradient, const Tile<T>& p,
                                               const Tile<T>& q) {
  if (!gradient.exists()) return;
  for_each_dot<Warps>(p, q.transposed(), [&](int row, int column, T product) {
    if (column <= row) gradient.add(row, column, -product);
  });
  __syncthreads();
}

}  // namespace detail

/// `x` is the solution. `g` comes as its gradient and leaves as the right-hand side's. Adds to the
/// lower triangle of `dl`, a Tile or a Global, if that exists.
template <bool Warps = true, class T, class Gradient>
__device__ __forceinline__ void lower_solve_adjoint(const Tile<T>& l, const Tile<T>& x,
                                                    const Tile<T>& g, const Gradient& dl) {
  upper_solve(l.transposed(), g);
  detail::subtract_lower<Warps>(dl, g, x);
}

template <bool Warps = true, class T, class Gradient>
__device__ __forceinline__ void upper_solve_adjoint(const Tile<T>& u, const Tile<T>& x,
                                                    const Tile<T>& g, const Gradient& du) {
  lower_solve(u.transposed(), g);
  detail::subtract_lower<Warps>(du.transposed(), x, g);
}

/// Like the others, and it overwrites `y`, which comes as a copy of the right-hand side.
template <bool Warps = true, class T, class Gradient>
__device__ __forceinline__ void cholesky_solve_adjoint(const Tile<T>& l, const Tile<T>& x,
                                                       const Tile<T>& y, const Tile<T>& g,
                                                       const Gradient& dl) {
  lower_solve(l, y);
  upper_solve_adjoint<Warps>(l.transposed(), x, g, dl.transposed());
  lower_solve_adjoint<Warps>(l, y, g, dl);
}

}  // namespace adjudge::kernels::tile
