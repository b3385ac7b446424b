// Tiles of up to five axes with any strides, and the index maps from a part into a whole.
//
// A thread keeps to lines along the first axis. All else about an address is worked out once for
// each line, and then a cursor only steps.
#pragma once

#include "../common/scalars.cuh"
#include "move_arguments.hpp"

namespace adjudge::kernels::tile {

/// The `count` elements from `at` on, `step` apart along the first axis.
struct Line {
  unsigned at[kAxes];
  unsigned step;
  unsigned count;

  /// Calls body() for each, and steps the cursors in between.
  template <class Body, class... Cursors>
  __device__ __forceinline__ void walk(Body body, Cursors&... cursors) const {
    unsigned left = count;
#pragma unroll 1
    do {
      body();
      (cursors.advance(), ...);
    } while (--left != 0);
  }
};

/// Calls body(line) for this thread's share, with neighbouring elements on neighbouring threads. No
/// extent may be 0. It has no barrier.
template <class Body>
__device__ __forceinline__ void for_each_line(const Extents& extents, Body body) {
  const unsigned width = extents.of[1] * extents.of[2] * extents.of[3] * extents.of[4];
  const unsigned step = max(blockDim.x / width, 1U);
  const unsigned first = threadIdx.x / width;
  if (first >= min(step, extents.of[0])) return;
  const unsigned count = (extents.of[0] - first - 1) / step + 1;
#pragma unroll 1
  for (unsigned across = threadIdx.x - first * width; across < width; across += blockDim.x) {
    Line line{{first, across}, step, count};
#pragma unroll
    for (int axis = kAxes - 1; axis > 1; --axis) {
      line.at[axis] = line.at[1] % extents.of[axis];
      line.at[1] /= extents.of[axis];
    }
    body(line);
  }
}

/// `Offset` is int in shared memory, and long long in global.
template <class T, class Offset>
struct Cursor {
  T* at;
  Offset bytes;

  __device__ Cursor(T* first, Offset step)
      : at(first), bytes(step * static_cast<Offset>(sizeof(T))) {
    // Or the compiler would multiply again at every step, to save a register.
    if constexpr (kSame<Offset, int>) {
      asm volatile("" : "+r"(bytes));
    } else {
      asm volatile("" : "+l"(bytes));
    }
  }

  __device__ T& operator*() const { return *at; }
  __device__ void advance() { at = (T*)((const char*)at + bytes); }
};

/// Adds to an element that belongs to this thread. An atomic does that in one access.
template <class T, class Value>
__device__ inline void add_to(T& element, Value value) {
  if constexpr (kIs16Bit<T>) {
    element = convert<T>(convert<float>(element) + convert<float>(value));
  } else {
    atomicAdd(&element, convert<T>(value));
  }
}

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

  __device__ Cursor<T, Offset> along(const Line& line) const {
    Offset offset = 0;
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis)
      offset += static_cast<Offset>(line.at[axis]) * strides[axis];
    return {data + offset, static_cast<Offset>(line.step) * strides[0]};
  }
};

/// The whole that one block's part lies in. A cursor of it calls body(element), unless that lies
/// beyond the whole or is masked.
template <Map M, class T, class Offset>
class Whole {
 public:
  /// For an indexed map, `positions` must have room in shared memory for the indices. That ends
  /// with a barrier.
  __device__ Whole(T* data, const Placement& placement, long long index, unsigned* positions)
      : data_(data), placement_(placement), index_(index), positions_(positions) {
    if constexpr (M == Map::window || M == Map::indexed) {
#pragma unroll
      for (int axis = 0; axis < kAxes - 1; ++axis) origin_[axis] = offset(placement.axes[axis]);
    }
    if constexpr (M == Map::indexed) {
      const auto indices = Strided<const int>::of(placement.indices, index);
      const unsigned origin = offset(placement.picked);
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < placement.slices; i += blockDim.x) {
        const int given = __ldg(indices.data + i * indices.strides[0]);
        // What is still negative then lies past the limit, as an unsigned number.
        positions[i] = origin + given + (given < 0 ? placement.wrap : 0);
      }
      __syncthreads();
    }
  }

  struct InBox {
    const Axis& picked;
    Cursor<T, Offset> element;
    Cursor<const unsigned, int> slice;
    unsigned position, step, limit;  ///< Along the first axis.

    template <class Body>
    __device__ __forceinline__ void visit(Body body) const {
      if constexpr (M == Map::indexed) {
        if ((position < limit) & (*slice < picked.limit))
          body(element.at[static_cast<Offset>(*slice) * static_cast<Offset>(picked.stride)]);
      } else if (M != Map::window || position < limit) {
        body(*element);
      }
    }
    __device__ void advance() {
      element.advance();
      slice.advance();
      position += step;
    }
  };

  /// Points must lie inside, and may count from the end.
  struct AtPoints {
    const Placement& placement;
    T* component;
    Cursor<const int, long long> point;
    Cursor<const unsigned char, long long> mask;

    template <class Body>
    __device__ __forceinline__ void visit(Body body) const {
      if (placement.mask.data != nullptr && __ldg(mask.at) == 0) return;
      T* element = component;
      const int* coordinate = point.at;
#pragma unroll
      for (int i = 0; i < kAxes - 1; ++i, coordinate += placement.table.strides[1]) {
        const Axis& axis = placement.axes[i];
        if (i > 0 && axis.column < 0) break;
        const unsigned given = __ldg(coordinate);
        element +=
            static_cast<Offset>(min(given, given + axis.limit)) * static_cast<Offset>(axis.stride);
      }
      body(*element);
    }
    __device__ void advance() {
      point.advance();
      mask.advance();
    }
  };

  __device__ __forceinline__ auto along(const Line& line) const {
    if constexpr (M == Map::points) {
      // The axes of the part are the points and the components.
      const Line points{{line.at[0]}, line.step};
      return AtPoints{placement_,
                      data_ + static_cast<Offset>(line.at[1]) *
                                  static_cast<Offset>(placement_.axes[kAxes - 1].stride),
                      Strided<const int>::of(placement_.table, index_).along(points),
                      Strided<const unsigned char>::of(placement_.mask, index_).along(points)};
    } else {
      Line moved = line;
      Strided<T, Offset> whole{data_};
      Strided<const unsigned, int> slices{positions_};
      unsigned limit = placement_.axes[0].limit;
#pragma unroll
      for (int axis = 0; axis < kAxes; ++axis) {
        moved.at[axis] += origin_[axis];
        whole.strides[axis] = static_cast<Offset>(placement_.axes[axis].stride);
        slices.strides[axis] = axis == placement_.picked.column ? 1 : 0;
        if (axis > 0 && axis < kAxes - 1 && moved.at[axis] >= placement_.axes[axis].limit)
          limit = 0;
      }
      return InBox{placement_.picked, whole.along(moved), slices.along(line),
                   moved.at[0],       line.step,          limit};
    }
  }

 private:
  __device__ unsigned offset(const Axis& axis) const {
    const auto offsets = Strided<const int>::of(placement_.table, index_);
    return axis.column < 0 || !offsets.exists()
               ? 0
               : __ldg(offsets.data + axis.column * offsets.strides[0]);
  }

  T* data_;
  const Placement& placement_;
  long long index_;
  const unsigned* positions_;
  unsigned origin_[kAxes] = {};
};

}  // namespace adjudge::kernels::tile
