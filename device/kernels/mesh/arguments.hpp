// A mesh and its tree as kernels take them. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels::mesh {

/// No leaf is further from the root than this.
inline constexpr int kMostDepth = 40;

/// One sector of memory. A leaf holds one item, and has that item's own box.
struct alignas(16) Node {
  float lower[3];
  int link;  ///< The first of its two adjacent children, or ~item.
  float upper[3];
  int skip;  ///< The node that follows its subtree, depth first; -1 at the end.
};

/// The root is node 0.
struct Bvh {
  const Node* nodes;  ///< Null if there are no items.
};

/// A position that one instruction loads.
struct alignas(16) Corner {
  float at[3];
  /// Infinite in the first corner of a sliver, which point queries leave out, and otherwise 0.
  float handicap;
};

struct Mesh {
  const float* points;      ///< [vertices,3]
  const float* velocities;  ///< The same, or null.
  const int* indices;       ///< [faces,3]
  float* adj_points;        ///< Null if not wanted.
  float* adj_velocities;

  // What queries need. device/launch/mesh/tree.hpp makes it.
  Bvh bvh;
  const Corner* corners;  ///< Three for each face.
  const Corner* rim;      ///< Two for each edge that no other face's edge runs against.
  int rim_edges;
  float average_edge_length;
  float extent;  ///< The size of the largest coordinate.
};

/// A strided [n] or [n,3] array.
struct Column {
  void* data;  ///< Null for a gradient that is not wanted.
  long long row_bytes;
  long long column_bytes;
};

/// Of every entry point. The columns are in the order of the op's inputs and outputs.
struct Arguments {
  Mesh mesh;
  Column inputs[6];
  Column gradients[6];
  void* outputs[7];  ///< Contiguous.
  Column seeds[7];
  long long count;
  float params[2];
};

}  // namespace adjudge::kernels::mesh
