// Finds data races in shared and global memory.
//
// Two accesses to a byte race if one writes, one is not atomic, and nothing orders them: no
// barrier, no __syncwarp, and no fence that an atomic or volatile read followed. That depends on
// neither the values nor the order in which the warps happened to run.
#pragma once

#include "device/emulator/checks/history.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

class RaceChecker {
 public:
  /// A clock ticks at each synchronisation. Checkers that run side by side get clocks that differ.
  explicit RaceChecker(Interval clocks) : now_(clocks.begin), end_of_time_(clocks.end) {}

  void begin_block(const Block& block);
  void on_access(Warp& warp, const Access& access);
  void on_landing(const Access& target, Mask lanes);
  void on_fence() { fences_.push_back(tick()); }
  /// A *.sync instruction other than bar.warp.sync.
  void on_collective(const Warp& warp, Mask lanes);
  void on_lane_barrier(const Warp& warp, const Mask* members, Mask lanes);
  void on_arrive(const Warp& warp, int id);
  void on_release(const Block& block, int id);

 private:
  using Clocks = std::array<uint32_t, kLanes>;
  /// For each of these, what was stamped before it is ordered before the warp's next access.
  struct Knowledge {
    uint32_t own_lanes = 0;
    uint32_t own_reads = 0;
    Clocks warps{};
    std::vector<Clocks> lane_pairs;  ///< Empty until part of the warp synchronises.
  };
  struct Visit;

  uint32_t tick();
  bool in_block(Stamp stamp) const { return stamp.clock >= block_start_ && stamp.clock <= now_; }
  bool synchronised(const Visit& visit, Stamp earlier) const;
  bool published(Stamp earlier) const;
  void check(const Visit& visit, Stamp earlier, Use use);
  void remember(const Visit& visit, StampPair& pair) const;
  void visit_cell(Visit& visit, HistoryPage& page, size_t cell);
  void report_race(const Visit& visit, Stamp earlier, Use use);

  uint32_t now_;
  uint32_t end_of_time_;
  bool stamped_ = true;  ///< Since the last tick.
  uint32_t block_start_ = 0;
  uint32_t last_barrier_ = 0;  ///< Of the whole block.
  uint32_t last_acquire_ = 0;
  std::vector<Knowledge> warps_;
  std::vector<Clocks> barriers_;  ///< What the warps that have arrived know.
  std::vector<uint32_t> fences_;
  std::vector<std::pair<uint32_t, uint64_t>> blocks_;  ///< When each started, and its index.
  HistoryPages shared_;
};

}  // namespace adjudge::emulator
