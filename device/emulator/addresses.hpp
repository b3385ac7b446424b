// The map of the 64-bit address space.
//
// Every object has a window of its own, far larger than itself. So the high bits of an address
// name the object, and an index that runs off its end or wraps at 32 bits lands on nothing.
#pragma once

#include <cstdint>

namespace adjudge::emulator {

constexpr int kWindowBits = 40;
constexpr uint64_t kMaxBufferBytes = uint64_t{1} << (kWindowBits - 2);

constexpr uint64_t kSharedWindow = 1;
constexpr uint64_t kLocalWindow = 2;
constexpr uint64_t kParameterWindow = 3;
constexpr uint64_t kFunctionWindow = 4;
constexpr uint64_t kTextureWindow = 5;
/// Global memory starts here, with the windows in which a host has its own.
constexpr uint64_t kFirstGlobalWindow = 16;
/// Beyond the 48 bits of a host's addresses.
constexpr uint64_t kFirstBufferWindow = 256;
/// Where the host sees the variables of all modules. A kernel sees its own from the next one on.
constexpr uint64_t kFirstExportWindow = uint64_t{3} << 20;
constexpr uint64_t kFirstVariableWindow = uint64_t{1} << 22;

/// An object starts in the middle of its window, so negative offsets still name it.
constexpr uint64_t window_base(uint64_t window) {
  return (window << kWindowBits) + (uint64_t{1} << (kWindowBits - 1));
}
constexpr uint64_t window_of(uint64_t address) { return address >> kWindowBits; }

/// Shared and local addresses have 32 bits, which are divided in the same way into slots. Shared
/// slot 1 is the dynamic memory, 2 what the toolkit reserves, and the variables follow. Each call
/// has two local slots.
///
/// From sm_90 on, each block of a cluster has a run of shared slots of its own. And the low 18 bits
/// are the offset in the block's memory, since descriptors and swizzles look at those.
constexpr int kSlotBits = 20;
constexpr uint32_t kSlots = 1 << (32 - kSlotBits);
constexpr uint32_t kDynamicSharedSlot = 1;
constexpr uint32_t kReservedSharedSlot = 2;
constexpr uint64_t slot_base(uint64_t slot) { return slot << kSlotBits; }
constexpr uint64_t slot_of(uint64_t address) { return (address + (1 << 18)) >> kSlotBits; }
/// Holds the .local variables at a call depth. The next slot holds the .param ones.
constexpr uint64_t local_slot(uint32_t depth) { return 2 * (uint64_t{depth} + 1); }

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

constexpr uint32_t kMaxAccessBytes = 16;
constexpr uint32_t kReservedSharedBytes = 1024;
/// What the driver gives a cooperative launch: a size, and the counter of grid.sync().
constexpr uint32_t kGridWorkspaceBytes = 8;
constexpr uint32_t kMaxFrameBytes = 512 * 1024;
constexpr uint32_t kMaxCallDepth = 1024;
/// What a thread has taken with alloca lies in the slots from this one on.
constexpr uint64_t kFirstStackSlot = local_slot(kMaxCallDepth);

/// What memory and registers hold until they are written: a NaN in every float format.
constexpr uint8_t kUnwritten = 0xFF;

}  // namespace adjudge::emulator
