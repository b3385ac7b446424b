// Batched scans and sorts of rows, and the places of their extremes.
#pragma once

#include "batch.cuh"
#include "moves.cuh"
#include "order.cuh"
#include "reduce.cuh"

namespace adjudge::kernels::tile {

/// A row in dynamic shared memory, from this byte on.
template <class T>
__device__ inline Strided<T, int> row_at(int offset) {
  return {tile_in<T>(Slot{offset}).data, {1}};
}

/// It needs room for one more element. CUDA's `min` and `max` of floats ignore a NaN.
template <class T, Scan Kind>
__global__ void __launch_bounds__(kMaxBlock)
    scan_rows(long long batches, const Extents extents, const Operand from, const Operand to) {
  constexpr int kShift = Kind == Scan::exclusive ? 1 : 0;
  const auto row = row_at<T>(0);
  for_each_matrix(batches, [&](long long index) {
    if (kShift > 0 && threadIdx.x == 0) *row.data = 0;
    copy<1>(extents, Strided<T, int>{row.data + kShift, {1}}, Strided<T>::of(from, index));
    __syncthreads();
    scan(row.data, extents.of[0], [](T a, T b) {
      return Kind == Scan::min_inclusive   ? min(a, b)
             : Kind == Scan::max_inclusive ? max(a, b)
                                           : a + b;
    });
    copy<1>(extents, Strided<T>::of(to, index), row);
    if constexpr (kShift > 0) __syncthreads();  // The next row goes into other threads' elements.
  });
}

/// The values lie in shared memory from `values_offset` on.
template <class Key, class Value>
__global__ void __launch_bounds__(kMaxBlock)
    sort_rows(long long batches, const Extents extents, const Operand keys, const Operand sorted,
              const Operand values, const Operand moved, int values_offset) {
  const auto key = row_at<Key>(0);
  const auto value = row_at<Value>(values_offset);
  for_each_matrix(batches, [&](long long index) {
    copy<1>(extents, key, Strided<Key>::of(keys, index));
    copy<1>(extents, value, Strided<Value>::of(values, index));
    __syncthreads();
    sort(extents.of[0], [&](unsigned i, unsigned j) {
      const Key low = key.data[i];
      const Key high = key.data[j];
      if (!(high < low)) return;
      const Value carried = value.data[i];
      key.data[i] = high;
      key.data[j] = low;
      value.data[i] = value.data[j];
      value.data[j] = carried;
    });
    copy<1>(extents, Strided<Key>::of(sorted, index), key);
    copy<1>(extents, Strided<Value>::of(moved, index), value);
  });
}

/// Where the first least or greatest element of a row is.
template <bool Greatest, class Row>
__device__ __forceinline__ int locate_extreme(const Extents& extents, const Row& row) {
  using T = typename Row::Element;
  // An index as wide as the value leaves no padding, which would be shuffled byte by byte.
  using Candidate = Extreme<T, program::atomic::Bits<T>>;
  const auto better = [](Candidate a, Candidate b) { return better_of<Greatest>(a, b); };
  Candidate best{};
  for_each_line<1>(extents, [&](const Line<1>& line) {
    auto element = row.along(line);
    unsigned at = line.at[0];
    const auto compete = [&] {
      best = at == line.at[0] ? Candidate{*element, at} : better(best, {*element, at});
      at += line.step;
    };
    line.walk(compete, element);
  });
  return static_cast<int>(reduce_block(best, min(extents.of[0], blockDim.x), better).index);
}

template <class T, bool Greatest>
__global__ void __launch_bounds__(kMaxBlock)
    locate_extremes(long long batches, const Extents extents, const Operand from,
                    const Operand to) {
  for_each_matrix(batches, [&](long long index) {
    const int winner = locate_extreme<Greatest>(extents, Strided<T>::of(from, index));
    if (threadIdx.x == 0) *Strided<int>::of(to, index).data = winner;
  });
}

}  // namespace adjudge::kernels::tile
