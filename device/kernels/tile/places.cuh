// Tiles of up to five axes with any strides, and the index maps from a part into a whole.
//
// A thread keeps to lines along the first axis. All else about an address is worked out once for
// each line, and then a cursor only steps.
#pragma once

#include "../common/scalars.cuh"
#include "move_arguments.hpp"

namespace adjudge::kernels::tile {

/// The `count` elements from `at` on, `step` apart along the first axis.
template <int Axes>
struct Line {
  unsigned at[Axes];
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

/// Calls body(line) for this thread's share of a tile of at most `Axes`, with neighbouring elements
/// on neighbouring threads. No extent may be 0. It has no barrier.
template <int Axes, class Body>
__device__ __forceinline__ void for_each_line(const Extents& extents, Body body) {
  unsigned width = 1;
#pragma unroll
  for (int axis = 1; axis < Axes; ++axis) width *= extents.of[axis];
  const unsigned step = Axes > 1 ? max(blockDim.x, width) / width : blockDim.x;
  const unsigned first = threadIdx.x / width;
  if (first >= (Axes > 1 ? min(step, extents.of[0]) : extents.of[0])) return;
  const unsigned count = (extents.of[0] - first - 1) / step + 1;
  unsigned across = threadIdx.x % width;
#pragma unroll 1
  do {
    Line<Axes> line{{first}, step, count};
    unsigned rest = across;
#pragma unroll
    for (int axis = Axes - 1; axis > 0; --axis) {
      line.at[axis] = axis > 1 ? rest % extents.of[axis] : rest;
      rest /= extents.of[axis];
    }
    body(line);
  } while (Axes > 1 && (across += blockDim.x) < width);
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
      asm("" : "+r"(bytes));
    } else {
      asm("" : "+l"(bytes));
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
  T* data;
  Offset strides[kAxes];
  bool exists;  ///< Whether an operand that may be absent is there.

  /// One tile of a batch.
  __device__ static Strided of(const Operand& operand, long long index) {
    Strided tile{
        static_cast<T*>(operand.data) + index * operand.batch_stride, {}, operand.data != nullptr};
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis) tile.strides[axis] = operand.strides[axis];
    return tile;
  }

  template <int Axes>
  __device__ Cursor<T, Offset> along(const Line<Axes>& line) const {
    Offset offset = 0;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      offset += static_cast<Offset>(line.at[axis]) * strides[axis];
    return {data + offset, static_cast<Offset>(line.step) * strides[0]};
  }
};

/// The whole that one block's part lies in: an array, whose offsets have 64 bits, or a tile. A
/// cursor of it calls body(element), unless that lies beyond an array or is masked. Points, and the
/// parts of a tile, must lie inside. A point of an array, or an index into a tile, may count from
/// the end.
template <Map M, class T, class Offset>
class Whole {
 public:
  /// Of the part. Those of points are the points and the components.
  static constexpr int kPartAxes = M >= Map::points ? 2 : kAxes;

  /// For an indexed map, `positions` must have room in shared memory for the indices. That ends
  /// with a barrier.
  __device__ Whole(T* data, const Placement& placement, long long index, unsigned* positions)
      : data_(data), placement_(placement), index_(index), positions_(positions) {
    const auto offsets = Strided<const int>::of(placement.table, index);
    const auto offset = [&](int axis) { return __ldg(offsets.data + axis * offsets.strides[0]); };
    if constexpr (M == Map::window || (M == Map::indexed && kIsArray)) {
#pragma unroll
      for (int axis = 0; axis < kAxes - 1; ++axis) {
        if (axis == 0 || axis < placement.rank) origin_[axis] = offset(axis);
      }
    }
    if constexpr (M == Map::indexed) {
      const auto indices = Strided<const int>::of(placement.indices, index);
      const unsigned origin = kIsArray ? offset(placement.picked_axis) : 0;
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < placement.slices; i += blockDim.x) {
        const unsigned given = __ldg(indices.data + i * indices.strides[0]);
        // What is negative lies past the limit, as an unsigned number.
        positions[i] = kIsArray ? origin + given : min(given, given + placement.picked.limit);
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
        if (!kIsArray || ((position < limit) & (*slice < picked.limit)))
          body(element.at[static_cast<Offset>(*slice) * static_cast<Offset>(picked.stride)]);
      } else if (!kIsArray || position < limit) {
        body(*element);
      }
    }
    __device__ void advance() {
      element.advance();
      slice.advance();
      position += step;
    }
  };

  struct AtPoints {
    const Placement& placement;
    T* component;
    Cursor<const int, long long> point;
    Cursor<const unsigned char, long long> mask;

    template <class Body>
    __device__ __forceinline__ void visit(Body body) const {
      if (M == Map::masked_points && placement.mask.data != nullptr && __ldg(mask.at) == 0) return;
      T* element = component;
      const int* coordinate = point.at;
#pragma unroll
      for (int i = 0; i < kAxes - 1; ++i, coordinate += placement.table.strides[1]) {
        if (i > 0 && i == placement.rank) break;
        const unsigned given = __ldg(coordinate);
        const unsigned position = kIsArray ? min(given, given + placement.axes[i].limit) : given;
        element += static_cast<Offset>(position) * static_cast<Offset>(placement.axes[i].stride);
      }
      body(*element);
    }
    __device__ void advance() {
      point.advance();
      mask.advance();
    }
  };

  __device__ __forceinline__ auto along(const Line<kPartAxes>& line) const {
    if constexpr (M >= Map::points) {
      const Line<1> points{{line.at[0]}, line.step};
      const auto stride = static_cast<Offset>(placement_.axes[kAxes - 1].stride);
      return AtPoints{placement_, data_ + static_cast<Offset>(line.at[1]) * stride,
                      Strided<const int>::of(placement_.table, index_).along(points),
                      Strided<const unsigned char>::of(placement_.mask, index_).along(points)};
    } else {
      Line<kAxes> moved = line;
      Strided<T, Offset> whole{data_};
      Strided<const unsigned, int> slices{positions_};
      unsigned limit = placement_.axes[0].limit;
#pragma unroll
      for (int axis = 0; axis < kAxes; ++axis) {
        moved.at[axis] += origin_[axis];
        whole.strides[axis] = static_cast<Offset>(placement_.axes[axis].stride);
        if (axis == kAxes - 1) break;  // It can only be that of the components.
        slices.strides[axis] = axis == placement_.picked_axis ? 1 : 0;
        if (axis > 0 && moved.at[axis] >= placement_.axes[axis].limit) limit = 0;
      }
      return InBox{placement_.picked, whole.along(moved), slices.along(line),
                   moved.at[0],       line.step,          limit};
    }
  }

  /// Ends a gather or a scatter. An array needs no barrier, but for the indices.
  __device__ static void finish() {
    if constexpr (!kIsArray || M == Map::indexed) __syncthreads();
  }

 private:
  static constexpr bool kIsArray = kSame<Offset, long long>;

  T* data_;
  const Placement& placement_;
  long long index_;
  const unsigned* positions_;
  unsigned origin_[kAxes] = {};
};

}  // namespace adjudge::kernels::tile
