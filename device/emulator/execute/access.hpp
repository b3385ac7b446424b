// Turns the addresses of a warp into host memory. Every load, store and atomic goes through here.
#pragma once

#include "device/emulator/execute/memory.hpp"
#include "device/emulator/execute/page_table.hpp"
#include "device/emulator/execute/warp.hpp"
#include "device/emulator/memory_order.hpp"

namespace adjudge::emulator {

class HistoryPage;
struct AsyncOperation;

enum class Use : uint8_t {
  read,
  write,
  atomic,
  copy_from,  ///< The two sides of a cp.async.
  copy_to,
  async_read,  ///< Parts of Access::operation.
  async_write,
  async_update,
  mbarrier,  ///< It only finds one.
};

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
  /// With addresses that no register holds.
  Access(Warp& warp, const Instruction& in, Use purpose, uint32_t bytes, Mask active,
         std::span<const uint64_t, kLanes> addresses, Space named)
      : instruction(in), use(purpose), size(bytes), warp_(warp), named_(named), pending_(active) {
    std::ranges::copy(addresses, addresses_);
  }

  bool next() {
    if (pending_ == 0) return false;
    find_group();
    return true;
  }
  std::byte* at(int lane) const { return region.data + offsets[lane]; }
  /// From the start of the object.
  uint64_t offset_of(int lane) const { return region.origin + offsets[lane] - lane * stride_; }
  bool writes() const {
    return use != Use::read && use != Use::copy_from && use != Use::async_read &&
           use != Use::mbarrier;
  }
  /// The lane of the thread that a lane's access is made for.
  int issuer(int lane) const;

  /// Visits the group's lanes in the order in which their atomics take effect.
  template <class Visit>
  void for_each_lane(Visit visit) const {
    if (lane_order == 0) return for_each_bit(lanes, visit);
    // Multiplying by an odd number and adding permutes the lanes.
    for (uint64_t turn = 0; turn < kLanes; ++turn) {
      const int lane = int((turn * (lane_order | 1) + (lane_order >> 32)) % kLanes);
      if (has(lanes, lane)) visit(lane);
    }
  }

  const Instruction& instruction;
  const Use use;
  const uint32_t size;
  uint32_t alignment = size;
  uint64_t lane_order = 0;
  /// If there is one, the lanes stand for pieces of it, and not for threads.
  AsyncOperation* operation = nullptr;
  /// Of a texel: for each destination, a bit for each byte that it is made from.
  std::array<uint16_t, 4> feeds{};

  // The group.
  Mask lanes = 0;
  Space space = Space::generic;  ///< Where it turned out to be. Generic means nowhere.
  uint64_t object = 0;           ///< The window, or for shared and local memory the slot.
  uint64_t object_bytes = 0;
  Buffer* buffer = nullptr;
  Block* neighbour = nullptr;  ///< The other block of the cluster whose shared memory it is.
  PageTable<HistoryPage>* history = nullptr;  ///< Of the buffer, if the race checker needs it.
  Region region;
  alignas(64) uint32_t offsets[kLanes];  ///< Into the region. They are valid in other lanes too.

 private:
  void find_group();
  uint64_t find_object(uint64_t address, int lane);
  uint64_t find_shared();
  void find_local(int lane);
  void find_alloca(int lane);
  void prepare_pages();

  Warp& warp_;
  const Space named_;
  Mask pending_;
  uint32_t stride_ = 0;      ///< Between the lanes' own copies of local memory.
  Mask owners_ = kAllLanes;  ///< The lanes for which the address names this object.
  bool unprepared_ = false;
  alignas(64) uint64_t addresses_[kLanes];
};

}  // namespace adjudge::emulator
