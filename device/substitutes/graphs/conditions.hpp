// The values that conditional nodes test, and that kernels set.
#pragma once

#include <cstdint>

namespace adjudge::substitutes {

/// What cudaGraphSetConditional does. False if the handle names nothing.
bool set_conditional(uint64_t handle, uint32_t value);

}  // namespace adjudge::substitutes
