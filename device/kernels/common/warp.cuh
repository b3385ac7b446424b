// Spreading items over a grid, and summing across the lanes of a warp. Blocks are one-dimensional.
#pragma once

namespace adjudge::kernels {

inline constexpr unsigned kAllLanes = 0xffffffffU;

__device__ inline int lane_id() { return static_cast<int>(threadIdx.x % 32); }

/// Calls body(item) for each item below `count`, in a grid-stride loop.
template <class Body>
__device__ inline void for_each_item(long long count, Body body) {
  const long long stride = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long item = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; item < count;
       item += stride) {
    body(item);
  }
}

/// The same, but calls body(item, lanes), where `lanes` are those of this warp that make the call.
template <class Body>
__device__ inline void for_each_item_in_step(long long count, Body body) {
  const long long stride = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long first = static_cast<long long>(blockIdx.x) * blockDim.x; first < count;
       first += stride) {
    const long long item = first + threadIdx.x;
    const unsigned lanes = __ballot_sync(kAllLanes, item < count);
    if (item < count) body(item, lanes);
  }
}

__device__ inline bool is_first_of(unsigned peers) {
  return __ffs(static_cast<int>(peers)) - 1 == lane_id();
}

/// Gathers the `values` of lanes that are about to add to the same addresses, so that one lane
/// issues the atomics. `peers` are the lanes of `lanes` with this lane's addresses. Returns whether
/// this lane still has to add its values.
template <class T, int N>
__device__ inline bool gather_among_peers(unsigned lanes, unsigned peers, T (&values)[N]) {
  const int lane = lane_id();
  // Peers form a list in lane order. Each round adds in the next entry and then skips it.
  int next = __ffs(static_cast<int>(peers & (0xfffffffeU << lane))) - 1;
#pragma unroll 1
  while (__any_sync(lanes, next >= 0)) {
    const int source = next >= 0 ? next : lane;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const T theirs = __shfl_sync(lanes, values[i], source);
      if (next >= 0) values[i] += theirs;
    }
    next = __shfl_sync(lanes, next, source);
  }
  return is_first_of(peers);
}

/// The same, but only if at least half of the atomics go away: the shuffles cost about as much as
/// the atomics they save.
template <class T, int N>
__device__ inline bool gather_if_crowded(unsigned lanes, unsigned peers, T (&values)[N]) {
  return 2 * __popc(__ballot_sync(lanes, is_first_of(peers))) > __popc(lanes) ||
         gather_among_peers(lanes, peers, values);
}

}  // namespace adjudge::kernels
