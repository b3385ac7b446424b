// Finds barriers that the threads of a block do not reach together.
//
// A thread that returns early no longer counts, as on a GPU. One that goes round a barrier is told
// from it by what it does next: it stores something in code that the barrier leads to.
#pragma once

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

class BarrierChecker {
 public:
  void begin_block(const Block& block);
  void on_store(const Warp& warp, const Access& access);
  void on_arrive(Warp& warp, int id);
  void on_release(Block& block, int id);

 private:
  bool leads_to(const Grid& grid, uint32_t from, uint32_t to);

  /// Each thread's latest store since its last barrier, as a step of the kernel itself; or 0.
  std::vector<std::array<uint32_t, kLanes>> last_stores_;
  std::map<uint32_t, std::vector<bool>> reachable_;
};

}  // namespace adjudge::emulator
