// The batched moves. An array is used where it lies, and a tile is brought into shared memory.
#pragma once

#include "batch.cuh"
#include "moves.cuh"

namespace adjudge::kernels::tile {

template <Map M, class Offset, class T>
__device__ __forceinline__ Whole<M, T, Offset> whole_of(T* data, const Move& move,
                                                        long long index) {
  return {data, move.placement, index, tile_in<unsigned>(Slot{}).data};
}

template <class T, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_array(const Move move, T* array, const Operand parts) {
  for_each_matrix(move.batches, [&](long long index) {
    gather(move.part, Strided<T>::of(parts, index), whole_of<M, long long>(array, move, index));
  });
}

template <class T, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_array_backward(const Move move, T* gradient, const Operand seeds) {
  for_each_matrix(move.batches, [&](long long index) {
    scatter<Action::add>(move.part, whole_of<M, long long>(gradient, move, index),
                         Strided<T>::of(seeds, index));
  });
}

/// Every action but `write` needs `old`.
template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_array(const Move move, T* array, const Operand parts, const Operand old) {
  for_each_matrix(move.batches, [&](long long index) {
    scatter<A, A != Action::write>(move.part, whole_of<M, long long>(array, move, index),
                                   Strided<T>::of(parts, index), Strided<T>::of(old, index));
  });
}

/// The forward pass again, where the adjoint needs its result.
template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    replay_update(const Move move, T* array, const Operand parts) {
  for_each_matrix(move.batches, [&](long long index) {
    scatter<A>(move.part, whole_of<M, long long>(array, move, index), Strided<T>::of(parts, index));
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_array_backward(const Move move, T* gradient, const Operand part_gradients,
                          const Operand parts, const T* result) {
  for_each_matrix(move.batches, [&](long long index) {
    scatter_adjoint<A>(move.part, whole_of<M, long long>(gradient, move, index),
                       Strided<T>::of(part_gradients, index), Strided<T>::of(parts, index),
                       result - gradient);
  });
}

/// Of tiles of scalars, which have one axis fewer.
template <class To, class From>
__global__ void __launch_bounds__(kMaxBlock)
    copy_tiles(long long batches, const Extents extents, const Operand to, const Operand from) {
  for_each_matrix(batches, [&](long long index) {
    copy<kAxes - 1>(extents, Strided<To>::of(to, index), Strided<From>::of(from, index));
  });
}

/// Its adjoint. The slices of an array have as many axes.
template <class To, class From>
__global__ void __launch_bounds__(kMaxBlock)
    add_tiles(long long batches, const Extents extents, const Operand to, const Operand from) {
  for_each_matrix(batches, [&](long long index) {
    add_to<kAxes - 1>(extents, Strided<To>::of(to, index), Strided<From>::of(from, index));
  });
}

template <class T, Map M>
__device__ inline Strided<T, int> tile_in(const Staged& staged) {
  Strided<T, int> tile{tile_in<T>(Slot{M == Map::indexed ? staged.offset : 0}).data};
#pragma unroll
  for (int axis = 0; axis < kAxes; ++axis) tile.strides[axis] = staged.strides[axis];
  return tile;
}

template <class T, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_tile(const Move move, const Staged staged, const Operand wholes, const Operand parts) {
  const auto tile = tile_in<T, M>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(wholes, index));
    if constexpr (M != Map::indexed) __syncthreads();  // An indexed whole brings its own.
    gather(move.part, Strided<T>::of(parts, index), whole_of<M, int>(tile.data, move, index));
  });
}

template <class T, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_tile_backward(const Move move, const Staged staged, const Operand gradients,
                       const Operand seeds) {
  const auto tile = tile_in<Accumulator<T>, M>(staged);
  if (gradients.data == nullptr) return;
  for_each_matrix(move.batches, [&](long long index) {
    if constexpr (M != Map::permutation) {
      const unsigned count = staged.extents.of[0] * staged.strides[0];
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < count; i += blockDim.x) tile.data[i] = 0;
      if constexpr (M != Map::indexed) __syncthreads();
    }
    scatter<M == Map::permutation ? Action::write : Action::add>(
        move.part, whole_of<M, int>(tile.data, move, index), Strided<T>::of(seeds, index));
    add_to(staged.extents, Strided<T>::of(gradients, index), tile);
    __syncthreads();
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_tile(const Move move, const Staged staged, const Operand wholes, const Operand parts,
                const Operand results) {
  const auto tile = tile_in<Accumulator<T>, M>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(wholes, index));
    __syncthreads();
    scatter<A>(move.part, whole_of<M, int>(tile.data, move, index), Strided<T>::of(parts, index));
    copy(staged.extents, Strided<T>::of(results, index), tile);
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_tile_backward(const Move move, const Staged staged, const Operand gradients,
                         const Operand part_gradients, const Operand seeds) {
  const auto tile = tile_in<T, M>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(seeds, index));
    __syncthreads();
    scatter_adjoint<A>(move.part, whole_of<M, int>(tile.data, move, index),
                       Strided<T>::of(part_gradients, index));
    if (gradients.data != nullptr) add_to(staged.extents, Strided<T>::of(gradients, index), tile);
  });
}

}  // namespace adjudge::kernels::tile
