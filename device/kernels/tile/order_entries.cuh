// Batched scans and sorts of rows, and the places of their extremes.
#pragma once

#include "batch.cuh"
#include "move_arguments.hpp"
#include "order.cuh"

namespace adjudge::kernels::tile {

/// CUDA's `min` and `max` of floats ignore a NaN.
template <class T, Scan Kind>
__global__ void __launch_bounds__(kMaxBlock) scan_rows(const Reduction rows, const Batch to) {
  const Tile<T> row = tile_in<T>(rows.slot);
  for_each_matrix(rows.batches, [&](long long index) {
    const auto out = Global<T>::of(to, index);
    load(row, Global<T>::of(rows.a, index));
    scan(row.data, row.columns, [](T a, T b) {
      return Kind == Scan::min_inclusive   ? min(a, b)
             : Kind == Scan::max_inclusive ? max(a, b)
                                           : a + b;
    });
    if constexpr (Kind == Scan::exclusive) {
      for_each_element(1, row.columns, [&](int /*row*/, int at) {
        out.set(0, at, at > 0 ? row.data[at - 1] : T{});
      });
      __syncthreads();
    } else {
      store(out, row);
    }
  });
}

template <class Key, class Value>
__global__ void __launch_bounds__(kMaxBlock)
    sort_rows(const Reduction keys, const Reduction values, const Batch sorted, const Batch moved) {
  const Tile<Key> key = tile_in<Key>(keys.slot);
  const Tile<Value> value = tile_in<Value>(values.slot);
  for_each_matrix(keys.batches, [&](long long index) {
    begin_load(key, Global<Key>::of(keys.a, index));
    load(value, Global<Value>::of(values.a, index));
    sort(key.columns, [&](unsigned i, unsigned j) {
      const Key low = key.data[i];
      const Key high = key.data[j];
      if (!(high < low)) return;
      const Value carried = value.data[i];
      key.data[i] = high;
      key.data[j] = low;
      value.data[i] = value.data[j];
      value.data[j] = carried;
    });
    store(Global<Key>::of(sorted, index), key);
    store(Global<Value>::of(moved, index), value);
  });
}

template <class T, bool Greatest>
__global__ void __launch_bounds__(kMaxBlock) locate_extremes(const Reduction rows, const Batch to) {
  const Tile<T> row = tile_in<T>(rows.slot);
  for_each_matrix(rows.batches, [&](long long index) {
    load(row, Global<T>::of(rows.a, index));
    const int winner = locate_extreme<Greatest>(row.data, row.columns);
    if (threadIdx.x == 0) Global<int>::of(to, index).set(0, 0, winner);
  });
}

}  // namespace adjudge::kernels::tile
