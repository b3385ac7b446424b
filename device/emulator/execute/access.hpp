// Turns the addresses of a warp into host memory. Every load, store and atomic goes through here.
#pragma once

#include "device/emulator/execute/memory.hpp"
#include "device/emulator/execute/warp.hpp"

namespace adjudge::emulator {

// Bits of Instruction::mode, for instructions that touch memory. The low byte is the handler's.
constexpr uint32_t kStrong = 1 << 8;   ///< Volatile, relaxed or atomic: meant to be shared.
constexpr uint32_t kRelease = 1 << 9;  ///< Also acts as a fence before it.
constexpr uint32_t kCompareSwap = 1 << 10;
constexpr uint32_t kExchange = 1 << 11;

enum class Use : uint8_t { read, write, atomic, copy_from, copy_to };

/// Visits the lanes of one instruction in groups that touch the same object, which is nearly always
/// one group: `for (Access access(...); access.next();)`. It faults before an address that is out
/// of bounds or misaligned is used, and shows each group to the checkers and counters.
class Access {
 public:
  /// The address is the first source plus the immediate, in the instruction's state space.
  Access(Warp& warp, const Instruction& in, Use purpose, uint32_t bytes, Mask active)
      : Access(warp, in, purpose, bytes, active, in.source(0), in.immediate, in.space) {}
  Access(Warp& warp, const Instruction& in, Use purpose, uint32_t bytes, Mask active,
         const Operand& base, int64_t offset, Space named);

  bool next() {
    if (pending_ == 0) return false;
    find_group();
    return true;
  }
  std::byte* at(int lane) const { return region.data + offsets[lane]; }
  /// From the start of the object.
  uint64_t offset_of(int lane) const { return region.origin + offsets[lane] - lane * stride_; }
  bool writes() const { return use != Use::read && use != Use::copy_from; }

  const Instruction& instruction;
  const Use use;
  const uint32_t size;
  uint32_t alignment = size;

  // The group.
  Mask lanes = 0;
  Space space = Space::generic;  ///< Where it turned out to be. Generic means nowhere.
  uint64_t object = 0;           ///< The window, or for shared and local memory the slot.
  uint64_t object_bytes = 0;
  Buffer* buffer = nullptr;
  Region region;
  alignas(64) uint32_t offsets[kLanes];  ///< Into the region. They are valid in other lanes too.

 private:
  void find_group();
  uint64_t find_object(uint64_t address, int lane);
  void find_local(int lane);

  Warp& warp_;
  const Space named_;
  Mask pending_;
  uint32_t stride_ = 0;  ///< Between the lanes' own copies of local memory.
  alignas(64) uint64_t addresses_[kLanes];
};

}  // namespace adjudge::emulator
