// The one GPU that a program sees.
#pragma once

#include <cuda.h>

#include "device/emulator/emulator.hpp"

namespace adjudge::substitutes {

/// 80 or 90.
int architecture();
emulator::Machine& machine();
/// Refuses an attribute that does not exist.
int attribute_of(CUdevice_attribute attribute);
size_t total_memory();
/// The value of cudaDeviceSetLimit, or its default.
size_t limit_of(CUlimit limit);
/// Refuses any other device than 0.
void require_device(int device);

}  // namespace adjudge::substitutes
