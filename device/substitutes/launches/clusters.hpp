// The clusters of a launch.
#pragma once

#include "device/substitutes/launches/attributes.hpp"

namespace adjudge::substitutes {

emulator::Extent cluster_in(const CUlaunchAttribute& attribute);
/// What the launch or else the kernel asks for, or zeros. Refuses one that the GPU would not run.
emulator::Extent checked_cluster(Function& function, emulator::Launch shape);

}  // namespace adjudge::substitutes
