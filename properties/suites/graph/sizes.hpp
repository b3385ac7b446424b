// Which sizes a case gets: those where kernels go wrong, at a cost that the emulator can bear.
#pragma once

#include <vector>

#include "core/ops/graph/graph.hpp"
#include "properties/suites/graph/function.hpp"

namespace adjudge::properties {

/// The allowed size that is nearest to `size` from below, or else the least.
int64_t allowed_size(const SizeChoice& choice, int64_t size);
/// Both ends, and the powers of two between them with their neighbours, in rising order.
std::vector<int64_t> edge_sizes(const SizeChoice& choice);
/// How many cases an axis gets: its edges, and then sizes spread over its range.
int sizes_to_try(const SizeChoice& choice);
int64_t size_to_try(const SizeChoice& choice, int64_t number, Random& random);
/// With the edges, they end in every pair of places of the first tile. A pipelined loop loads that
/// before it starts, under masks of its own. Empty if every size is tried anyway.
std::vector<int64_t> short_sizes(const SizeChoice& choice);
/// The nearest from below among a few sizes, ragged and round in turn. A kernel may be compiled
/// anew for each size, so only the axis under test in the suite of sizes takes any other.
int64_t common_size(const SizeChoice& choice, int64_t size);
/// Small sizes are as likely as large ones are, by their logarithm. It is seldom below 3.
int64_t any_size(const SizeChoice& choice, Random& random);

/// About the number of elements that a kernel for it handles.
double cost_of(const graph::Graph& graph);

/// "rows=3", as the param `sizes` has them.
Params::Words words_of(const Sizes& sizes);
Sizes sizes_of(const Case& c);

}  // namespace adjudge::properties
