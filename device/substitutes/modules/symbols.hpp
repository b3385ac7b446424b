// The runtime names a kernel or a variable by the address of its stand-in on the host.
#pragma once

#include "device/substitutes/modules/modules.hpp"

namespace adjudge::substitutes {

/// Refuses any other address with cudaErrorInvalidSymbol.
Variable variable_of(const void* symbol);

}  // namespace adjudge::substitutes
