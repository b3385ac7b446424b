// The functions for each type of node are all thin over those for any type.
#pragma once

#include <algorithm>
#include <cstring>

#include "device/substitutes/graphs/graph.hpp"

namespace adjudge::substitutes {

/// Gives the parameters back, since adding some nodes fills them in.
CUgraphNodeParams add_typed(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, CUgraphNodeParams params);
CUgraphNodeParams get_typed(CUgraphNode node, CUgraphNodeType type);
void set_typed(CUgraphNode node, CUgraphNodeParams params);
void set_typed(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams params);

CUgraphNodeParams any_node(const CUDA_KERNEL_NODE_PARAMS& kernel);
CUgraphNodeParams any_node(const CUDA_MEMCPY3D& copy);
CUgraphNodeParams any_node(const CUDA_MEMSET_NODE_PARAMS& fill);

/// Between two forms of a struct, of which one has more at its end.
template <class To, class From>
To resized(const From& from) {
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

}  // namespace adjudge::substitutes
