// Long chains of sums and products, such as a recurrence, which a kernel may regroup as a whole.
#pragma once

#include <array>
#include <vector>

#include "core/ops/graph/graph.hpp"

namespace adjudge::reference::graph {

/// For each `add`, and each of its operands: the roundings that this operand may meet in another
/// order of the chain, or 0 if it holds a sum whose terms have been charged those.
std::vector<std::array<int, 2>> roundings_in_chains(const adjudge::graph::Graph& graph);

}  // namespace adjudge::reference::graph
