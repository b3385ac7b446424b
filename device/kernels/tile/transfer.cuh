// Loading tiles from global memory and storing them there.
#pragma once

#include "global.cuh"
#include "tile.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// How many leading columns can move as whole chunks.
template <class T>
__device__ inline int chunked_columns(const Tile<T>& tile, const Global<T>& global) {
  const bool aligned =
      tile.has_chunked_rows() && global.column_stride == 1 && global.row_stride % kChunk<T> == 0 &&
      reinterpret_cast<unsigned long long>(global.address(0, 0)) % kChunkBytes == 0;
  return aligned ? tile.columns & -kChunk<T> : 0;
}

__device__ inline void copy_chunk_async(void* shared, const void* global) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(shared))),
               "l"(__cvta_generic_to_global(global))
               : "memory");
}

}  // namespace detail

/// Starts to fill `tile`, with no barrier: `finish_loads` must come before any read. Aligned rows
/// of the tile's own type are copied asynchronously, so that several tiles are in flight at once.
template <class T, class Stored>
__device__ __forceinline__ void begin_load(const Tile<T>& tile, const Global<Stored>& from) {
  int copied = 0;
  if constexpr (kSame<T, Stored>) {
    copied = detail::chunked_columns(tile, from);
    for_each_element(tile.rows, static_cast<unsigned>(copied) / kChunk<T>, [&](int row, int chunk) {
      detail::copy_chunk_async(&tile(row, chunk * kChunk<T>), from.address(row, chunk * kChunk<T>));
    });
  }
  for_each_element(tile.rows, tile.columns - copied, [&](int row, int column) {
    tile(row, copied + column) = from.template get<T>(row, copied + column);
  });
}

/// Like `begin_load`, but reads only the lower triangle, and zeroes the rest of the tile.
template <class T, class Stored>
__device__ __forceinline__ void begin_load_lower(const Tile<T>& tile, const Global<Stored>& from) {
  for_each_element(tile.rows, tile.columns, [&](int row, int column) {
    tile(row, column) = column <= row ? from.template get<T>(row, column) : T{};
  });
}

__device__ inline void finish_loads() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

template <class T, class Stored>
__device__ __forceinline__ void load(const Tile<T>& tile, const Global<Stored>& from) {
  begin_load(tile, from);
  finish_loads();
}

template <class T, class Stored>
__device__ __forceinline__ void store(const Global<Stored>& to, const Tile<T>& tile) {
  int copied = 0;
  if constexpr (kSame<T, Stored>) {
    copied = detail::chunked_columns(tile, to);
    for_each_element(tile.rows, static_cast<unsigned>(copied) / kChunk<T>, [&](int row, int chunk) {
      *reinterpret_cast<uint4*>(to.address(row, chunk * kChunk<T>)) =
          *reinterpret_cast<const uint4*>(&tile(row, chunk * kChunk<T>));
    });
  }
  for_each_element(tile.rows, tile.columns - copied, [&](int row, int column) {
    to.set(row, copied + column, tile(row, copied + column));
  });
  __syncthreads();
}

/// Adds a tile to a matrix that no other block writes, if that exists: the adjoint of `load`.
template <class T, class Stored>
__device__ __forceinline__ void add_to(const Global<Stored>& to, const Tile<T>& tile) {
  for_each_element(to.exists() ? tile.rows : 0, tile.columns, [&](int row, int column) {
    to.add(row, column, convert<Accumulator<T>>(tile(row, column)));
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
