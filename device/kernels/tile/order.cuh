// Scans and sorting, in place in shared memory, for any count of elements and of threads.
#pragma once

namespace adjudge::kernels::tile {

/// Element i becomes the combination of elements 0 to i. `combine` must be associative, and needs
/// no identity. There must be at least one element.
template <class T, class Combine>
__device__ __forceinline__ void scan(T* elements, int count, Combine combine) {
  // Each thread has a run. An odd length keeps those of a warp in different banks.
  const int length = static_cast<int>((count + blockDim.x - 1) / blockDim.x) | 1;
  const int first = static_cast<int>(threadIdx.x) * length;
  const int last = min(first + length, count) - 1;
  const bool has_run = first < count;
  T total{};
  if (has_run) total = elements[first];
#pragma unroll 1
  for (int i = first + 1; i <= last; ++i) elements[i] = total = combine(total, elements[i]);
  __syncthreads();
  // The ends of the runs are scanned among themselves, at distances that double.
#pragma unroll 1
  for (int distance = length; distance < count; distance *= 2) {
    const bool joins = has_run && first >= distance;
    if (joins) total = combine(elements[first - distance + length - 1], total);
    __syncthreads();
    if (joins) elements[last] = total;
    __syncthreads();
  }
  if (has_run && first > 0) {
    const T before = elements[first - 1];
#pragma unroll 1
    for (int i = first; i < last; ++i) elements[i] = combine(before, elements[i]);
  }
  __syncthreads();
}

/// A bitonic network: order(i, j), for i below j, must swap those two if they are out of order.
/// Every comparison points the same way, so a missing element acts as one greater than all.
template <class Order>
__device__ __forceinline__ void sort(unsigned count, Order order) {
#pragma unroll 1
  for (unsigned half = 1; half < count; half *= 2) {
    // The first step mirrors two sorted runs onto each other, and the rest halve the distance.
#pragma unroll 1
    for (unsigned bit = half, flip = 2 * half - 1; bit > 0; flip = bit /= 2) {
#pragma unroll 1
      for (unsigned pair = threadIdx.x;; pair += blockDim.x) {
        const unsigned low = pair + (pair & -bit);
        if (low >= count) break;
        if ((low ^ flip) < count) order(low, low ^ flip);
      }
      __syncthreads();
    }
  }
}

}  // namespace adjudge::kernels::tile
