// What the ids and roots in a kernel stand for. There is no tree here: an object is a list of
// items.
#pragma once

#include "reference/mesh/geometry.hpp"
#include "reference/program/call.hpp"

namespace adjudge::reference::program {

using Triple = std::array<double, 3>;

/// The faces of a mesh, the boxes of a BVH or the points of a grid.
struct Items {
  const Object& object;
  std::vector<Triple> lowers;
  std::vector<Triple> uppers;  ///< Empty for a grid.
  std::vector<int> groups;     ///< Empty if it has none.
  std::optional<mesh::Mesh> mesh;

  // Of a grid.
  FloatFormat format;
  double cells_in_unit = 1;
  std::array<int64_t, 3> dims{};
  std::vector<std::array<int64_t, 3>> cells;  ///< By point, within `dims`.
  std::vector<int> by_cell;                   ///< The points, as hash_grid_point_id counts them.

  int count() const { return static_cast<int>(lowers.size()); }
  /// Without groups, all are in group 0.
  int group_of(int item) const { return groups.empty() ? 0 : groups[item]; }
};

/// Of the id that is the call's first argument. A mesh's BVH has that mesh's items.
const Items& items_of(const Call& call, Object::Kind kind);
/// The group whose root this is. Nothing for -1, which is the whole tree's.
std::optional<int> group_at(const Call& call, const Items& items, int64_t root);
/// The cell of a coordinate that is given in cells, before it wraps around the grid.
int64_t cell_at(double coordinate);

/// Each of these is empty if the primitive is not one of its own.
std::optional<Value> call_on_mesh(const Call& call);
std::optional<Value> call_iterator(const Call& call);

}  // namespace adjudge::reference::program
