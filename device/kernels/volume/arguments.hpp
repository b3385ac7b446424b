// What the volume kernels take. Plain data, shared by host and device.
#pragma once

#include "../common/rows.hpp"

namespace adjudge::kernels::volume {

/// A NanoVDB buffer in global memory, aligned to 32 bytes.
struct Grid {
  unsigned* words;
};

/// Values that are kept outside a grid, which only says where each voxel's are.
template <class T>
struct IndexedArray {
  Grid grid;
  /// For each linear index, its row of `values`, or -1 for the background. Null if the rows are in
  /// the grid's order.
  const int* rows;
  Rows<const T> values;
  Rows<const T> background;  ///< One row.
};

/// An [n,C,3] array. Strides count elements.
template <class T>
struct Jacobians {
  T* data;  ///< Null for the ops that have no Jacobian.
  long long row_stride;
  long long component_stride;
  long long axis_stride;
};

struct Samples {
  Rows<const float> uvw;
  long long count;
};

template <class T>
struct Gradients {
  Rows<const T> seeds;
  Jacobians<const T> jacobian_seeds;
  Rows<float> uvw;
  Rows<T> values;
  Rows<T> background;  ///< One row.
};

}  // namespace adjudge::kernels::volume
