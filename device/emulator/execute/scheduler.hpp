// Which block runs when.
#pragma once

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

/// Thrown when blocks wait for one that only the schedule has kept from starting.
struct StartedOutOfOrder {};

/// The chosen blocks, or with clusters those, in the order in which they start.
class BlockOrder {
 public:
  BlockOrder(const Grid& grid, Schedule schedule);

  uint64_t size() const { return size_; }
  uint64_t operator[](uint64_t turn) const;
  bool is_natural() const { return stride_ == 1 && shift_ == 0; }
  bool is_whole_grid() const { return size_ == grid_size_; }

 private:
  using Run = std::pair<uint64_t, uint64_t>;  ///< The rank of a range's first block, and its index.
  std::vector<Run> runs_;
  uint64_t grid_size_;
  uint64_t size_ = 0;
  uint64_t stride_ = 1;
  uint64_t shift_ = 0;
};

/// Runs each block until it ends or waits. Those that wait stay resident, as many as a GPU holds.
/// Throws Fault and Unfinished.
void run_serially(Grid& grid, const BlockOrder& order, Outcome& outcome);
/// Gives what run_serially would, or throws OrderMatters.
void run_in_parallel(Grid& grid, const BlockOrder& order, uint64_t blocks_per_task,
                     Outcome& outcome);

}  // namespace adjudge::emulator
