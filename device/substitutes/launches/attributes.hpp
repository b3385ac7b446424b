// What a kernel needs of the GPU, and how much of it fits there at once.
#pragma once

#include "device/substitutes/modules/modules.hpp"

namespace adjudge::substitutes {

/// Refuses an attribute that does not exist.
int attribute_of(Function& function, CUfunction_attribute attribute);
cudaFuncAttributes attributes_of(Function& function);
int blocks_per_processor(Function& function, int threads, size_t dynamic_shared_bytes);

}  // namespace adjudge::substitutes
