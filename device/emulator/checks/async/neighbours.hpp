// A block's shared memory lasts from its start until its last thread exits. Finds other blocks of
// the cluster, and asynchronous copies, that may use it outside that time.
#pragma once

#include "device/emulator/execute/mbarrier.hpp"

namespace adjudge::emulator {

/// Each block has one, for its own memory.
class NeighbourChecker {
 public:
  void begin_block(uint32_t time) {
    started_ = time;
    visits_.clear();
  }
  /// Of another block's warp.
  void on_access(Warp& warp, const Access& access);
  void on_signal(const MbarrierUse& use);
  void end_block(Block& block);

 private:
  struct Visit {
    Deed deed;
    std::optional<Event> done;  ///< Whoever knows it follows the visit too.
  };

  void check_is_running(Warp& warp, const Instruction& in, Mask lanes, Block& holder,
                        const std::function<std::string(int)>& what) const;
  void remember(const Warp& warp, const Instruction& in, Mask lanes, std::optional<Event> done);

  uint32_t started_ = 0;
  std::vector<Visit> visits_;  ///< The last of each thread of the cluster, or none.
};

/// For a shared address that names nothing: faults if that is because of the block it is in.
void fault_if_in_another_block(const Warp& warp, const Access& access, int lane, uint64_t address);

}  // namespace adjudge::emulator
