// What the pivoted factorisations share. A thread works on whole rows or columns, so tiles whose
// rows lie an odd number of elements apart have no bank conflicts. Nothing here has a barrier.
#pragma once

#include "tile.cuh"

namespace adjudge::kernels::tile::detail {

/// Calls body(index) on one thread for each index from `first` up to `end`.
template <class Body>
__device__ __forceinline__ void for_each_line(int first, int end, Body body) {
#pragma unroll 1
  for (int index = first + static_cast<int>(threadIdx.x); index < end; index += blockDim.x)
    body(index);
}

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
template <class T, class Element>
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
  best = {size, __reduce_min_sync(mask, best.size == size ? best.index : end)};
#endif
  return best;
}

/// Takes `factor` times row `from` out of row `to`, in the columns from `first` up to `end`.
template <class T>
__device__ __forceinline__ void subtract_row(const Tile<T>& a, int to, int from, T factor,
                                             int first, int end) {
  T* __restrict__ target = &a(to, first);
  const T* __restrict__ source = &a(from, first);
#pragma unroll 2
  for (int left = end - first; left > 0; --left) {
    *target = fma(-factor, *source, *target);
    target += a.column_stride;
    source += a.column_stride;
  }
}

/// Row `row` of t times column `column` of x, right of t's diagonal.
template <class T>
__device__ __forceinline__ T dot_past_diagonal(const Tile<T>& t, const Tile<T>& x, int row,
                                               int column) {
  const T* factor = &t(row, row);
  const T* term = &x(row, column);
  T sum = 0;
#pragma unroll 2
  for (int left = t.rows - row - 1; left > 0; --left)
    sum = fma(*(factor += t.column_stride), *(term += x.row_stride), sum);
  return sum;
}

/// One column of x becomes that of t x, from row `first` on. The triangle t is upper, and with
/// `Unit` its diagonal counts as ones.
template <bool Unit, class T>
__device__ __forceinline__ void multiply_column(const Tile<T>& t, const Tile<T>& x, int column,
                                                int first) {
#pragma unroll 1
  for (int row = first; row < t.rows; ++row) {
    const T own = Unit ? x(row, column) : t(row, row) * x(row, column);
    x(row, column) = own + dot_past_diagonal(t, x, row, column);
  }
}

/// The same for t^-1 x, in all rows.
template <bool Unit, class T>
__device__ __forceinline__ void solve_column(const Tile<T>& t, const Tile<T>& x, int column) {
#pragma unroll 1
  for (int row = t.rows - 1; row >= 0; --row) {
    const T rest = x(row, column) - dot_past_diagonal(t, x, row, column);
    x(row, column) = Unit ? rest : rest / t(row, row);
  }
}

}  // namespace adjudge::kernels::tile::detail
