// The references of the pivoted factorisations and the Fourier transforms.
#pragma once

#include "reference/reference.hpp"

namespace adjudge::reference::tile {

void add_factor_references(References& references);

}  // namespace adjudge::reference::tile
