// What the pivoted factorisations share. A thread works on whole rows or columns, so tiles whose
// rows lie an odd number of elements apart have no bank conflicts. Nothing here has a barrier.
#pragma once

#include "tile.cuh"

namespace adjudge::kernels::tile::detail {

template <class T>
__device__ __forceinline__ void exchange(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

template <class T>
struct Largest {
  T size;
  int index;
};

/// The first element(index) of the largest size, on every thread. Each warp searches by itself.
/// Without `Locates`, only the size counts.
template <class T, bool Locates = true, class Element>
__device__ __forceinline__ Largest<T> find_largest(int first, int end, Element element) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  const int lanes = min(static_cast<int>(blockDim.x - threadIdx.x) + lane, 32);
  Largest<T> best{0, first};
#pragma unroll 1
  for (int index = first + lane; index < end; index += lanes) {
    const T size = fabs(element(index));
    if (size > best.size) best = {size, index};
  }
#ifdef __CUDACC__
  // Sizes order as their bits do.
  const unsigned mask = 0xffffffffU >> (32 - lanes);
  T size;
  if constexpr (kSame<T, float>) {
    size = __int_as_float(__reduce_max_sync(mask, __float_as_int(best.size)));
  } else {
    const int high = __reduce_max_sync(mask, __double2hiint(best.size));
    const unsigned low = __double2hiint(best.size) == high ? __double2loint(best.size) : 0;
    size = __hiloint2double(high, __reduce_max_sync(mask, low));
  }
  best = {size, Locates ? __reduce_min_sync(mask, best.size == size ? best.index : end) : 0};
#endif
  return best;
}

/// Takes `factor` times row `from` out of row `to`, in the columns from `first` up to `end`, of
/// which there is at least one.
template <class T>
__device__ __forceinline__ void subtract_row(const Tile<T>& a, int to, int from, T factor,
                                             int first, int end) {
  T* __restrict__ target = &a(to, first);
  const T* __restrict__ source = &a(from, first);
  int left = end - first;
#pragma unroll 2
  do {
    *target = fma(-factor, *source, *target);
    target += a.column_stride;
    source += a.column_stride;
  } while (--left != 0);
}

/// Row `row` of t times column `column` of x, right of t's diagonal.
template <class T>
__device__ __forceinline__ T dot_past_diagonal(const Tile<T>& t, const Tile<T>& x, int row,
                                               int column) {
  const T* factor = &t(row, row);
  const T* term = &x(row, column);
  T sum = 0;
#pragma unroll 1
  for (int left = t.rows - row - 1; left != 0; --left)
    sum = fma(*(factor += t.column_stride), *(term += x.row_stride), sum);
  return sum;
}

/// One column of x becomes that of t x, from row `first` on. The triangle t is upper, and with
/// `Unit` its diagonal counts as ones.
template <bool Unit, class T>
__device__ __forceinline__ void multiply_column(const Tile<T>& t, const Tile<T>& x, int column,
                                                int first) {
#pragma unroll 1
  for (int row = first; row != t.rows; ++row) {
    const T own = Unit ? x(row, column) : t(row, row) * x(row, column);
    x(row, column) = own + dot_past_diagonal(t, x, row, column);
  }
}

/// The same for t^-1 x, in all rows.
template <bool Unit, class T>
__device__ __forceinline__ void solve_column(const Tile<T>& t, const Tile<T>& x, int column) {
  int row = t.rows - 1;
#pragma unroll 1
  do {
    const T rest = x(row, column) - dot_past_diagonal(t, x, row, column);
    x(row, column) = Unit ? rest : rest / t(row, row);
  } while (row-- != 0);
}

/// Undoes the swaps of rows in one column of x. With `Pairs`, a negative pivot is a block's.
template <bool Pairs, class T>
__device__ __forceinline__ void unswap_column(const int* pivots, const Tile<T>& x, int column) {
  int k = x.rows;
#pragma unroll 1
  do {
    const int code = pivots[--k];
    exchange(x(k, column), x(Pairs && code < 0 ? ~code : code, column));
    if (Pairs && code < 0) --k;
  } while (k != 0);
}

}  // namespace adjudge::kernels::tile::detail
