// The graph of a graph's gradients.
#pragma once

#include <set>
#include <string>

#include "core/ops/graph/graph.hpp"
#include "reference/graph/precision.hpp"

namespace adjudge::reference::graph {

/// The nodes of `forward`, and then those of its reverse pass from the seeds of these outputs. Its
/// outputs are the gradients, by input. Where the precision has a type for it, any one tensor on
/// each way from an input may have been rounded when it was saved.
adjudge::graph::Graph differentiate(const adjudge::graph::Graph& forward,
                                    const std::set<std::string>& seeded,
                                    const Precision& precision);

}  // namespace adjudge::reference::graph
