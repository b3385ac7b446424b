// What the entry points share: a block takes one matrix of a batch at a time, and the host has laid
// its tiles out in dynamic shared memory. Blocks have 32 to kMaxBlock threads.
#pragma once

#include "transfer.cuh"

namespace adjudge::kernels::tile {

inline constexpr int kMaxBlock = 256;

/// Of a slot whose rows lie whole chunks apart. Saying so drops the paths for other layouts.
template <class T>
__device__ inline Tile<T> tile_in(const Slot& slot) {
  extern __shared__ __align__(kChunkBytes) unsigned char tile_memory[];
  void* first = __builtin_assume_aligned(tile_memory + slot.offset, kChunkBytes);
  return {static_cast<T*>(first), slot.rows, slot.columns, slot.pitch & -kChunk<T>, 1};
}

/// Of a slot whose rows lie an odd number of elements apart.
template <class T>
__device__ inline Tile<T> odd_tile_in(const Slot& slot) {
  Tile<T> tile = tile_in<T>(slot);
  tile.row_stride = slot.pitch | 1;
  return tile;
}

/// Calls body(index) for this block's share of a batch.
template <class Body>
__device__ __forceinline__ void for_each_matrix(long long batches, Body body) {
#pragma unroll 1
  for (long long index = blockIdx.x; index < batches; index += gridDim.x) body(index);
}

}  // namespace adjudge::kernels::tile
