// The pivoted factorisations and the Fourier transforms through linalg and fft.
#pragma once

#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::tile {

void add_factor_forwards(Forwards& forwards);

}  // namespace adjudge::oracles::torch::tile
