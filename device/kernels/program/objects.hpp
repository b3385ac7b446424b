// What the id of a BVH, a mesh or a hash grid is the address of. Plain data, shared by host and
// device.
#pragma once

#include "../mesh/arguments.hpp"
#include "arguments.hpp"

namespace adjudge::kernels::program {

struct GroupRoot {
  int group;
  int node;
};

struct BvhObject {
  mesh::Bvh bvh;
  const GroupRoot* roots;  ///< By rising group.
  int groups;
};

struct MeshObject {
  BvhObject tree;  ///< It comes first, so the mesh's id is also that of its BVH.
  mesh::Mesh mesh;
  Layout points;
  Layout velocities;
  Layout indices;
};

/// Cells repeat in space, and are numbered along x first.
struct GridObject {
  const int* points;  ///< Sorted by cell, and then by group.
  const int* groups;  ///< Of those, or null.
  const int* starts;  ///< Where each cell's points start, and where the last one's end.
  int dims[3];
  double cells_in_unit;  ///< A number of the points' type.
};

}  // namespace adjudge::kernels::program
