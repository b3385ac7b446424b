// Times work on a stream with the GPU's own events.
#pragma once

#include <functional>

#include "device/runtime/gpu/context.hpp"

namespace adjudge::device::gpu {

/// The time of one call of `enqueue`: the median of several rounds of launches back to back.
double median_seconds(const Context& context, CUstream stream,
                      const std::function<void()>& enqueue);

}  // namespace adjudge::device::gpu
