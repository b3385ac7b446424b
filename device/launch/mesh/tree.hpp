// Builds on the host what the queries of device/kernels/mesh need.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "device/kernels/mesh/arguments.hpp"

namespace adjudge::device::mesh {

struct Box {
  std::array<float, 3> lower;
  std::array<float, 3> upper;
};

struct Tree {
  std::vector<kernels::mesh::Node> nodes;
  std::map<int, int> group_roots;  ///< The node whose subtree is exactly that group.
};
/// By the surface area heuristic. `groups` is empty, or has one number for each item.
Tree build_tree(std::span<const Box> items, std::span<const int> groups = {});

/// Copies bytes to where kernels run, aligned to 16, and gives their address. It gets no empty
/// ones.
using Upload = std::function<const void*(std::span<const std::byte>, const std::string& label)>;

/// Sets what queries need in `mesh`, and gives the roots of the groups. The points must be finite,
/// and the indices in range.
std::map<int, int> prepare_queries(kernels::mesh::Mesh& mesh, std::span<const double> points,
                                   std::span<const double> indices, const Upload& upload,
                                   std::span<const int> groups = {});

}  // namespace adjudge::device::mesh
