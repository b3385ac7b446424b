// What the kernels that move and map tiles take. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels::tile {

/// The four axes of a tile, and the components of its elements.
inline constexpr int kAxes = 5;

/// Axes that a tile lacks come last, and have an extent of 1.
struct Extents {
  unsigned of[kAxes];
};

/// A batch of tiles in global memory. Strides count elements, and may be zero or negative.
struct Operand {
  void* data;  ///< Null for an input that is absent, or a result that is not wanted.
  long long batch_stride;
  long long strides[kAxes];
};

/// What a position along one axis of a part means in the whole.
struct Axis {
  long long stride;
  unsigned limit;  ///< The whole's extent.
};

/// Where the elements of a part lie in the whole.
struct Placement {
  Axis axes[kAxes];
  int rank;  ///< Of the whole, without the components.
  int picked_axis;
  Axis picked;      ///< The axis that `indices` run along. In `axes` it has no stride and no limit.
  unsigned slices;  ///< How many of those there are.
  Operand table;    ///< int: [R] offsets, or [P,R] points.
  Operand indices;  ///< int
  Operand mask;     ///< unsigned char: [P].
};

/// A permutation is a view that has each element of the whole just once.
enum class Map : unsigned char { permutation, view, window, indexed, points, masked_points };
enum class Action : unsigned char { read, write, add, subtract, least, greatest };

struct Move {
  long long batches;
  Extents part;
  Placement placement;
};

/// The whole of a move, where it is a tile in dynamic shared memory.
struct Staged {
  int offset;  ///< In bytes. The indices of an indexed map come first.
  Extents extents;
  int strides[kAxes];
};

/// The operands of a function of two elements, and of one number for the whole tile.
struct Elementwise {
  Operand x, y, scale;
};

enum class Scan : unsigned char { inclusive, exclusive, min_inclusive, max_inclusive };

}  // namespace adjudge::kernels::tile
