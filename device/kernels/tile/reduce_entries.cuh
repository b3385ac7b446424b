// Batched reductions of rows.
#pragma once

#include "batch.cuh"
#include "reduce.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// The least of no elements is the type's greatest value, and the other way round.
template <class T, bool Greatest>
__device__ inline T extreme_of_none() {
  if constexpr (kSame<T, int> || kSame<T, long long>) {
    constexpr auto kMax = static_cast<T>(~0ULL >> (65 - 8 * sizeof(T)));
    return Greatest ? ~kMax : kMax;
  } else {
    return convert<T>(__uint_as_float(Greatest ? 0xff800000U : 0x7f800000U));
  }
}

}  // namespace detail

template <class T, Reduce Kind>
__global__ void __launch_bounds__(kMaxBlock)
    reduce_forward(const Reduction reduction, const Batch to) {
  const Tile<T> row = tile_in<T>(reduction.slot);
  for_each_matrix(reduction.batches, [&](long long index) {
    load(row, Global<T>::of(reduction.a, index));
    T result = detail::extreme_of_none<T, Kind == Reduce::max>();
    if constexpr (Kind == Reduce::sum) {
      result = convert<T>(sum(row));
    } else if (row.columns > 0) {
      result = convert<T>(Kind == Reduce::min ? minimum(row) : maximum(row));
    }
    if (threadIdx.x == 0) Global<T>::of(to, index).set(0, 0, result);
  });
}

/// Every element of a sum gets the seed. Of a least or greatest, the first that attains it does.
template <class T, Reduce Kind>
__global__ void __launch_bounds__(kMaxBlock)
    reduce_backward(const Reduction reduction, const Batch seeds, const Batch gradients) {
  const Tile<T> row = tile_in<T>(reduction.slot);
  if (gradients.data == nullptr || row.columns == 0) return;
  for_each_matrix(reduction.batches, [&](long long index) {
    const auto seed = Global<T>::of(seeds, index).template get<Accumulator<T>>(0, 0);
    const auto gradient = Global<T>::of(gradients, index);
    if constexpr (Kind == Reduce::sum) {
      for_each_element(1, row.columns, [&](int /*row*/, int at) { gradient.add(0, at, seed); });
    } else {
      load(row, Global<T>::of(reduction.a, index));
      const int winner = find_extreme<Kind == Reduce::max>(row).index;
      if (threadIdx.x == 0) gradient.add(0, winner, seed);
    }
  });
}

}  // namespace adjudge::kernels::tile
