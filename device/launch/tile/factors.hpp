// Launches the pivoted factorisations and the Fourier transforms.
#pragma once

#include "device/launch/cuda_implementation.hpp"

namespace adjudge::device::tile {

void add_factor_launchers(Launchers& launchers);

}  // namespace adjudge::device::tile
