// The values, gradients and bounds of a graph, a whole tensor at a time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ops/graph/graph.hpp"
#include "reference/bounds/rounding.hpp"

namespace adjudge::reference::graph {

using adjudge::graph::Graph;

/// A tensor's exact values in row-major order, and how far each computed one may be from its own.
/// An error is infinite where it may be anything.
struct Enclosure {
  std::vector<Size> values;
  std::vector<Size> errors;
};
using Enclosures = std::map<std::string, Enclosure>;

/// For a graph that is one step of a longer formula, so nothing is stored yet. Without `seeds`, it
/// gives the outputs. With them, by output, it gives the gradients, by input.
Enclosures enclose(const Graph& graph, const Profile& profile, const Enclosures& inputs,
                   const Enclosures* seeds = nullptr);

}  // namespace adjudge::reference::graph
