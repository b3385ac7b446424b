// Factoring and solving a system that lies in global memory, a few tiles at a time. Every update is
// a matmul in place with alpha = -1.
#pragma once

#include "cholesky.cuh"
#include "transfer.cuh"

namespace adjudge::kernels::tile {

/// Four square tiles of one size.
template <class T>
struct BlockWork {
  Tile<T> diagonal, target, left, right;

  __device__ int size() const { return diagonal.rows; }
};

namespace detail {

/// target -= p q, where p and q are `depth` deep.
template <class T>
__device__ __forceinline__ void subtract_product(const Tile<T>& target, const Global<T>& p,
                                                 const Global<T>& q, int depth,
                                                 const BlockWork<T>& work) {
#pragma unroll 1
  for (int k = 0; k < depth; k += work.size()) {
    const int slice = min(work.size(), depth - k);
    const Tile<T> left = work.left.view(0, 0, target.rows, slice);
    const Tile<T> right = work.right.view(0, 0, slice, target.columns);
    begin_load(left, p.from(0, k));
    load(right, q.from(k, 0));
    matmul_disjoint(target, left, right, T{-1}, T{1});
  }
}

/// x = l^-1 b for an n x n lower triangle. `x` may be `b`.
template <class T>
__device__ __forceinline__ void block_lower_solve(const Global<T>& l, const Global<T>& b,
                                                  const Global<T>& x, int n, int columns,
                                                  const BlockWork<T>& work) {
#pragma unroll 1
  for (int row = 0; row < n; row += work.size()) {
    const int height = min(work.size(), n - row);
    const Tile<T> diagonal = work.diagonal.view(0, 0, height, height);
    begin_load_lower(diagonal, l.from(row, row));
#pragma unroll 1
    for (int column = 0; column < columns; column += work.size()) {
      const Tile<T> target = work.target.view(0, 0, height, min(work.size(), columns - column));
      load(target, b.from(row, column));
      subtract_product(target, l.from(row, 0), x.from(0, column), row, work);
      lower_solve(diagonal, target);
      store(x.from(row, column), target);
    }
  }
}

/// out = -p q on and below the diagonal of an n x n matrix, and its mirror image above.
template <class T>
__device__ __forceinline__ void block_symmetric_product(const Global<T>& out, const Global<T>& p,
                                                        const Global<T>& q, int n, int depth,
                                                        const BlockWork<T>& work) {
#pragma unroll 1
  for (int row = 0; row < n; row += work.size()) {
#pragma unroll 1
    for (int column = 0; column <= row; column += work.size()) {
      const Tile<T> target =
          work.target.view(0, 0, min(work.size(), n - row), min(work.size(), n - column));
      for_each_element(target.rows, target.columns, [&](int i, int j) { target(i, j) = 0; });
      subtract_product(target, p.from(row, 0), q.from(0, column), depth, work);
      for_each_element(target.rows, target.columns, [&](int i, int j) {
        if (column + j > row + i) return;
        out.set(row + i, column + j, target(i, j));
        out.set(column + j, row + i, target(i, j));
      });
      __syncthreads();
    }
  }
}

/// Read from its far corner, l^T is a lower triangle too.
template <class T>
__device__ inline Global<T> from_far_corner(const Global<T>& l, int n) {
  return {l.data, l.offset(n - 1, n - 1), -l.column_stride, -l.row_stride};
}

template <class T>
__device__ inline Global<T> upside_down(const Global<T>& x, int rows) {
  return {x.data, x.offset(rows - 1, 0), -x.row_stride, x.column_stride};
}

}  // namespace detail

/// Writes the factor of the n x n matrix `a` to `l`, as `cholesky` would.
template <class T>
__device__ __forceinline__ void block_cholesky(const Global<T>& a, const Global<T>& l, int n,
                                               const BlockWork<T>& work) {
#pragma unroll 1
  for (int column = 0; column < n; column += work.size()) {
    const int width = min(work.size(), n - column);
    const Tile<T> diagonal = work.diagonal.view(0, 0, width, width);
#pragma unroll 1
    for (int row = column; row < n; row += work.size()) {
      const bool on_diagonal = row == column;
      const Tile<T> target =
          on_diagonal ? diagonal : work.target.view(0, 0, min(work.size(), n - row), width);
      if (on_diagonal) {
        begin_load_lower(target, a.from(row, column));
      } else {
        begin_load(target, a.from(row, column));
        for_each_element(width, target.rows,
                         [&](int i, int j) { l.set(column + i, row + j, T{}); });
      }
      finish_loads();
      detail::subtract_product(target, l.from(row, 0), l.from(column, 0).transposed(), column,
                               work);
      if (on_diagonal) {
        cholesky(target);
      } else {
        lower_solve(diagonal, target.transposed());
      }
      store(l.from(row, column), target);
    }
  }
}

/// x = (l l^T)^-1 b, for `columns` right-hand sides.
template <class T>
__device__ __forceinline__ void block_cholesky_solve(Global<T> l, Global<T> b, Global<T> x, int n,
                                                     int columns, const BlockWork<T>& work) {
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    detail::block_lower_solve(l, b, x, n, columns, work);
    l = detail::from_far_corner(l, n);
    x = b = detail::upside_down(x, n);
  }
}

/// The adjoint of both. `g` is the gradient of `l`, with zeros above the diagonal. `z` has the
/// solution's columns, and then those of the right-hand side's gradient, last to first. It adds to
/// `da` as `cholesky_adjoint` does, and overwrites `g` and the n x n matrix `s`.
template <class T>
__device__ __forceinline__ void block_cholesky_adjoint(const Global<T>& l, const Global<T>& g,
                                                       const Global<T>& z, const Global<T>& s,
                                                       const Global<T>& da, int n, int columns,
                                                       const BlockWork<T>& work) {
  // The factor's share is l^-T (l^T g) l^-1, and the solution's is -(x db^T + db x^T).
#pragma unroll 1
  for (int share = 0; share < 2; ++share) {
    detail::block_symmetric_product(
        share == 0 ? s : g, share == 0 ? l.transposed() : z,
        share == 0 ? g : detail::upside_down(z.transposed(), 2 * columns), n,
        share == 0 ? n : 2 * columns, work);
  }
#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    const Global<T> x = detail::upside_down(side == 0 ? s : s.transposed(), n);
    detail::block_lower_solve(detail::from_far_corner(l, n), x, x, n, n, work);
  }
  for_each_element(n, n, [&](int row, int column) {
    if (column > row) return;
    const T both = g.template get<T>(row, column) - s.template get<T>(row, column);
    da.add(row, column, column == row ? both / 2 : both);
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
