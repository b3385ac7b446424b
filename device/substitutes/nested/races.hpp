// Races of a kernel's children, with the kernel and with each other.
#pragma once

#include "device/substitutes/nested/calls.hpp"

namespace adjudge::substitutes {

/// `touches` has those of each child, with all that it started in turn.
void check_children(const KernelRun& parent, const std::vector<emulator::Touch>& parents_touches,
                    std::span<const Child> children,
                    std::span<const std::vector<emulator::Touch>> touches);

}  // namespace adjudge::substitutes
