// A kernel's launch, in one form for every function and graph node that asks for one.
#pragma once

#include <span>

#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

/// The driver's handle for the host function by which the runtime names a kernel.
CUfunction function_of(const void* host_function);
/// The way back. A kernel with no such function goes by its handle.
const void* host_function_of(CUfunction function);

CUlaunchConfig driver_form(const cudaLaunchConfig_t& config);

/// It copies the arguments, and refuses a shape that the GPU would.
std::shared_ptr<const Work> make_launch(const CUDA_KERNEL_NODE_PARAMS& launch,
                                        std::span<const CUlaunchAttribute> attributes = {});

}  // namespace adjudge::substitutes
