// Counts the memory traffic of a kernel.
#pragma once

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Adds the 32-byte sectors of a global access, or the bank conflicts of a shared one.
void count_access(const Access& access, Counts& counts);

}  // namespace adjudge::emulator
