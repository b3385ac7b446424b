// The tile ops that move, map and order elements, through LibTorch's views, indexing and scans.
#pragma once

#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::tile {

void add_moves(Forwards& forwards);

}  // namespace adjudge::oracles::torch::tile
