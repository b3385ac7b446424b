// Reductions over a block, and over a tile. Every thread gets the result, in a fixed order.
#pragma once

#include "tile.cuh"

namespace adjudge::kernels::tile {
namespace detail {

template <class T>
__device__ inline T shuffle_down(unsigned lanes, T value, int distance) {
  unsigned words[sizeof(T) / 4];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned& word : words) word = __shfl_down_sync(lanes, word, distance);
  memcpy(&value, words, sizeof value);
  return value;
}

}  // namespace detail

/// Combines the values of the first `live` threads, which must be at least 1. Those of the others,
/// whole warps of them included, are never looked at.
template <class T, class Combine>
__device__ __forceinline__ T reduce_block(T value, int live, Combine combine) {
  __shared__ T partials[32];
  const int thread = static_cast<int>(threadIdx.x);
  const int lane = thread % 32;
  if (thread < live) {
    const int lanes = min(live - (thread - lane), 32);
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2) {
      const T other = detail::shuffle_down(0xffffffffU >> (32 - lanes), value, distance);
      if (lane + distance < lanes) value = combine(value, other);
    }
    if (lane == 0) partials[thread / 32] = value;
  }
  __syncthreads();
  T result = partials[0];
#pragma unroll 1
  for (int warp = 1; warp * 32 < live; ++warp) result = combine(result, partials[warp]);
  __syncthreads();  // Every thread has read the partials: only now may they change.
  return result;
}

/// The sum of every thread's `share`.
template <class T>
__device__ __forceinline__ T sum_block(T share) {
  return reduce_block(share, blockDim.x, [](T a, T b) { return a + b; });
}

template <class T>
__device__ __forceinline__ Accumulator<T> sum(const Tile<T>& tile) {
  Accumulator<T> share{};
  for_each_element(tile.rows, tile.columns, [&](int row, int column) {
    share = share + convert<Accumulator<T>>(tile(row, column));
  });
  return sum_block(share);
}

template <class T, class Index = int>
struct Extreme {
  T value;
  Index index;  ///< Row-major.
};

/// The least or greatest of two, or else the first. NaN loses to any number.
template <bool Greatest, class T, class Index>
__device__ inline Extreme<T, Index> better_of(Extreme<T, Index> a, Extreme<T, Index> b) {
  const bool beats = Greatest ? b.value > a.value : b.value < a.value;
  const bool ties = b.value == a.value && b.index < a.index;
  return beats || ties || a.value != a.value ? b : a;
}

/// The first least or greatest element of a tile that is not empty.
template <bool Greatest, class T>
__device__ __forceinline__ Extreme<Accumulator<T>> find_extreme(const Tile<T>& tile) {
  using Candidate = Extreme<Accumulator<T>>;
  const auto better = [](Candidate a, Candidate b) { return better_of<Greatest>(a, b); };
  Candidate best{};
  for_each_element(tile.rows, tile.columns, [&](int row, int column) {
    const Candidate next{convert<Accumulator<T>>(tile(row, column)), row * tile.columns + column};
    best = next.index == threadIdx.x ? next : better(best, next);
  });
  return reduce_block(best, min(tile.rows * tile.columns, static_cast<int>(blockDim.x)), better);
}

template <class T>
__device__ __forceinline__ Accumulator<T> minimum(const Tile<T>& tile) {
  return find_extreme<false>(tile).value;
}

template <class T>
__device__ __forceinline__ Accumulator<T> maximum(const Tile<T>& tile) {
  return find_extreme<true>(tile).value;
}

}  // namespace adjudge::kernels::tile
