// Tiles of up to five axes with any strides, and the index maps from a part into a whole.
#pragma once

#include "../common/scalars.cuh"
#include "move_arguments.hpp"

namespace adjudge::kernels::tile {

struct Place {
  unsigned at[kAxes];
};

/// Calls body(place) once for each element, neighbours on neighbouring threads. A thread keeps to
/// one line along the first axis, so that all else about its addresses is worked out once. No
/// extent may be 0. It has no barrier.
template <class Body>
__device__ __forceinline__ void for_each_place(const Extents& extents, Body body) {
  const unsigned width = extents.of[1] * extents.of[2] * extents.of[3] * extents.of[4];
  const unsigned step = max(blockDim.x / width, 1U);
  const unsigned first = threadIdx.x / width;
  if (first >= min(step, extents.of[0])) return;
#pragma unroll 1
  for (unsigned line = threadIdx.x - first * width; line < width; line += blockDim.x) {
    Place place{{first, line}};
#pragma unroll
    for (int axis = kAxes - 1; axis > 1; --axis) {
      place.at[axis] = place.at[1] % extents.of[axis];
      place.at[1] /= extents.of[axis];
    }
#pragma unroll 1
    do {
      body(place);
      place.at[0] += step;
    } while (place.at[0] < extents.of[0]);
  }
}

/// `Offset` is int in shared memory, and long long in global.
template <class T, class Offset = long long>
struct Strided {
  using Element = T;
  T* data;  ///< Null if it does not exist.
  Offset strides[kAxes];

  /// One tile of a batch. The batch stride of a null operand must be 0.
  __device__ static Strided of(const Operand& operand, long long index) {
    Strided tile{static_cast<T*>(operand.data) + index * operand.batch_stride};
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis) tile.strides[axis] = operand.strides[axis];
    return tile;
  }

  __device__ bool exists() const { return data != nullptr; }

  __device__ T& operator[](const Place& place) const {
    T* line = data;
#pragma unroll
    for (int axis = 1; axis < kAxes; ++axis)
      line += static_cast<Offset>(place.at[axis]) * strides[axis];
    return line[static_cast<Offset>(place.at[0]) * strides[0]];
  }

  /// Not atomic: the element must belong to this thread.
  template <class Value>
  __device__ void add(const Place& place, Value value) const {
    using Sum = Accumulator<T>;
    (*this)[place] = convert<T>(convert<Sum>((*this)[place]) + convert<Sum>(value));
  }
};

/// The index map of one block's part. map(place, body) calls body(offset in the whole), unless the
/// place lies beyond the whole or is masked.
template <Map M, class Offset>
class IndexMap {
 public:
  __device__ IndexMap(const Placement& placement, long long index)
      : placement_(placement),
        table_(Strided<const int>::of(placement.table, index)),
        indices_(Strided<const int>::of(placement.indices, index)),
        mask_(Strided<const unsigned char>::of(placement.mask, index)) {
    if constexpr (M == Map::window || M == Map::indexed) {
#pragma unroll
      for (int axis = 0; axis < kAxes - 1; ++axis) origin_.at[axis] = offset(placement.axes[axis]);
    }
    if constexpr (M == Map::indexed) picked_origin_ = offset(placement.picked);
  }

  template <class Body>
  __device__ __forceinline__ void operator()(const Place& place, Body body) const {
    if constexpr (M == Map::points) {
      at_point(place, body);
    } else {
      Offset at = 0;
      bool inside = true;
      const auto go = [&](const Axis& axis, unsigned position) {
        at += static_cast<Offset>(position) * static_cast<Offset>(axis.stride);
        inside &= M < Map::window || position < axis.limit;
      };
#pragma unroll
      for (int axis = kAxes - 1; axis >= 0; --axis)
        go(placement_.axes[axis], origin_.at[axis] + place.at[axis]);
      if constexpr (M == Map::indexed) {
        const int index = __ldg(&indices_[place]);
        // What is still negative then lies past the limit, as an unsigned number.
        go(placement_.picked, picked_origin_ + index + (index < 0 ? placement_.wrap : 0));
      }
      if (inside) body(at);
    }
  }

 private:
  __device__ unsigned offset(const Axis& axis) const {
    return axis.column < 0 ? 0 : __ldg(table_.data + axis.column * table_.strides[0]);
  }

  /// A place is a point and a component. Points must lie inside, and may count from the end.
  template <class Body>
  __device__ __forceinline__ void at_point(const Place& place, Body body) const {
    if (mask_.exists() && __ldg(mask_.data + place.at[0] * mask_.strides[0]) == 0) return;
    const int* coordinate = table_.data + place.at[0] * table_.strides[0];
    Offset at = place.at[1] * static_cast<Offset>(placement_.axes[kAxes - 1].stride);
#pragma unroll
    for (int i = 0; i < kAxes - 1; ++i, coordinate += table_.strides[1]) {
      const Axis& axis = placement_.axes[i];
      if (i > 0 && axis.column < 0) break;
      const unsigned index = __ldg(coordinate);
      at += min(index, index + axis.limit) * static_cast<Offset>(axis.stride);
    }
    body(at);
  }

  const Placement& placement_;
  Strided<const int> table_;
  Strided<const int> indices_;
  Strided<const unsigned char> mask_;
  Place origin_{};
  unsigned picked_origin_ = 0;
};

}  // namespace adjudge::kernels::tile
