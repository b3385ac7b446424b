// Workers share one GPU, and a few cases with far indices can fill it between them. Whether a case
// fits must not depend on what happens to run beside it.
#pragma once

#include <functional>

#include "core/model/implementation.hpp"

namespace adjudge::device {

/// If `attempt` throws OutOfMemory, waits until no `large` one is running in any process that
/// shares the cache folder, and tries once more, alone.
Outputs with_turns(bool large, const std::function<Outputs()>& attempt);

}  // namespace adjudge::device
