// Runs a kernel and all that it starts, which is one piece of work to a stream of the host.
#pragma once

#include "device/substitutes/launches/kernel_run.hpp"

namespace adjudge::substitutes {

void run_family(const KernelRun& kernel, Footprint& footprint);

}  // namespace adjudge::substitutes
