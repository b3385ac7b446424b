// The types of Warp's geometry builtins. These are their primitives:
//
//   mesh_get(id), mesh_get_bvh(id), bvh_get_group_root(id, group), hash_grid_point_id(id, index)
//   mesh_get_*, mesh_eval_*, mesh_query_ray*, closest_point_edge_edge, intersect_tri_tri
//                          With each of Warp's parameters.
//   mesh_query_point*, mesh_query_furthest_point_no_sign, mesh_query_ray
//                          The same, in the form that gives a struct.
//   bvh_query_aabb, _ray, _capsule and _sphere, mesh_query_aabb and _sphere, hash_grid_query
//                          Each gives the state of an iterator. Only a grid's group may be absent.
//   query_next(state, index, max_dist), hash_grid_query_next(state, index, max_dist)
//                          Whether it has an item, that item or else `index`, and its new state.
//   query_next_lane(state) The same for a block, whose threads each get an item or -1.
#pragma once

#include <map>

#include "core/language/builtins.hpp"

namespace adjudge::language {

/// An iterator's state is a vector of so many int32, which only its implementation reads.
inline constexpr int kQueryWords = 16;

/// wp.Mesh, wp.MeshQueryRay and the like, by their names.
const std::map<std::string, Type>& geometry_types();
/// Whether a `for` loop can run over it.
bool is_iterator(const Type& type);
/// Gives `index` the iterator's next item, and tells whether there was one.
Object next_of(const Object& query, const Object& index);
/// Whether a builtin of this name may assign to the variables that it is passed.
bool assigns_arguments(std::string_view name);

}  // namespace adjudge::language
