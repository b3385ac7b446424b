// What an implementation's results show of how it broke ties.
#pragma once

#include <map>
#include <vector>

#include "core/ops/graph/graph.hpp"
#include "reference/expected.hpp"

namespace adjudge::reference::graph {

/// By the number of an argsort's node: the positions that an implementation chose, row-major. With
/// none, ties keep their order.
using Chosen = std::map<int, std::vector<int64_t>>;

/// Where only the sorted values are used, the order of ties is a convention, even if it is stable.
void free_unused_orders(adjudge::graph::Graph& graph);

bool may_show_choices(const adjudge::graph::Graph& graph);
/// Those that are outputs, through casts and views.
Chosen chosen_in(const adjudge::graph::Graph& graph, const TensorMap& outputs);

/// The stated order for each argsort. Empty unless all sort the inputs' own elements, where no
/// tie-break changes the sum of a gradient.
Chosen stated_ties(const adjudge::graph::Graph& graph);
/// Holds that sum, over the elements whose bound under `any` tie-break exceeds the `stated` one.
std::vector<Residual> shares_of_ties(const ExpectedTensors& any, const ExpectedTensors& stated,
                                     const TensorMap& got);

}  // namespace adjudge::reference::graph
