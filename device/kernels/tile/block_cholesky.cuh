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
    // Read from its far corner, l^T is a lower triangle too.
    l = {l.data, l.offset(n - 1, n - 1), -l.column_stride, -l.row_stride};
    x = b = {x.data, x.offset(n - 1, 0), -x.row_stride, x.column_stride};
  }
}

}  // namespace adjudge::kernels::tile
