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

/// A load. As an `add` from the seeds into the array's gradient, `update_array` is its adjoint.
template <class T, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_array(const Move move, T* array, const Operand parts) {
  for_each_matrix(move.batches, [&](long long index) {
    gather(move.part, Strided<T>::of(parts, index), whole_of<M, long long>(array, move, index));
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_array(const Move move, T* array, const Operand parts, const Operand old) {
  for_each_matrix(move.batches, [&](long long index) {
    scatter<A>(move.part, whole_of<M, long long>(array, move, index), Strided<T>::of(parts, index),
               Strided<T>::of(old, index));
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

template <class T>
__global__ void __launch_bounds__(kMaxBlock)
    add_tiles(long long batches, const Extents extents, const Operand to, const Operand from) {
  for_each_matrix(batches, [&](long long index) {
    add_to(extents, Strided<T>::of(to, index), Strided<T>::of(from, index));
  });
}

template <class T>
__device__ inline Strided<T, int> tile_in(const Staged& staged) {
  Strided<T, int> tile{tile_in<T>(Slot{staged.offset}).data};
#pragma unroll
  for (int axis = 0; axis < kAxes; ++axis) tile.strides[axis] = staged.strides[axis];
  return tile;
}

template <class T, class Part, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_tile(const Move move, const Staged staged, const Operand wholes, const Operand parts) {
  const auto tile = tile_in<T>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(wholes, index));
    gather(move.part, Strided<Part>::of(parts, index), whole_of<M, int>(tile.data, move, index));
  });
}

template <class T, class Part, Map M>
__global__ void __launch_bounds__(kMaxBlock)
    read_tile_backward(const Move move, const Staged staged, const Operand gradients,
                       const Operand seeds) {
  const auto tile = tile_in<Accumulator<T>>(staged);
  if (gradients.data == nullptr) return;
  for_each_matrix(move.batches, [&](long long index) {
    if constexpr (M != Map::permutation)
      for_each_pair(staged.extents, tile, tile, [](auto& x, auto&) { x = 0; });
    scatter<M == Map::permutation ? Action::write : Action::add>(
        move.part, whole_of<M, int>(tile.data, move, index), Strided<Part>::of(seeds, index));
    add_to(staged.extents, Strided<T>::of(gradients, index), tile);
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_tile(const Move move, const Staged staged, const Operand wholes, const Operand parts,
                const Operand results) {
  const auto tile = tile_in<Accumulator<T>>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(wholes, index));
    scatter<A>(move.part, whole_of<M, int>(tile.data, move, index), Strided<T>::of(parts, index));
    copy(staged.extents, Strided<T>::of(results, index), tile);
  });
}

template <class T, Map M, Action A>
__global__ void __launch_bounds__(kMaxBlock)
    update_tile_backward(const Move move, const Staged staged, const Operand gradients,
                         const Operand part_gradients, const Operand seeds) {
  const auto tile = tile_in<T>(staged);
  for_each_matrix(move.batches, [&](long long index) {
    copy(staged.extents, tile, Strided<T>::of(seeds, index));
    scatter_adjoint<A>(move.part, whole_of<M, int>(tile.data, move, index),
                       Strided<T>::of(part_gradients, index));
    if (gradients.data != nullptr) add_to(staged.extents, Strided<T>::of(gradients, index), tile);
  });
}

}  // namespace adjudge::kernels::tile
