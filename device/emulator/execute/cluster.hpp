// Blocks that run together, can reach each other's shared memory, and have a barrier. In a launch
// without clusters, each block is one.
#pragma once

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

/// Its storage is kept, and no block's is used again before all have ended.
struct Cluster {
  std::vector<std::unique_ptr<Block>> blocks;  ///< By rank.
  uint64_t linear_index = 0;
  uint64_t signals = 0;         ///< Counts the changes to its barrier and its blocks' mbarriers.
  bool has_arrivals = false;    ///< At its barrier, in this round.
  Handover arrived, completed;  ///< Of this round and the last, with checks on.

  bool can_run() const;
  uint64_t work() const;
  /// A block that has not ended: one that is in a loop, if there is any.
  Block& first_live() const;
};

void start_cluster(Cluster& cluster, uint64_t linear_index, Timeline& timeline);
/// True if it has ended, and false if it waits for other clusters. Throws Fault and Unfinished.
bool run_cluster(Cluster& cluster, Timeline& timeline);

void arrive_in_cluster(Warp& warp, const Instruction& in, Mask lanes);
void wait_in_cluster(Warp& warp, const Instruction& in, Mask lanes);

/// The same place in the shared memory of another block. With no such rank, it is nowhere.
inline uint32_t map_to_rank(const Grid& grid, uint32_t address, uint32_t rank) {
  const uint64_t slots = grid.shared_fields.size();
  return address +
         slot_base((std::min(rank, grid.cluster_blocks) - slot_of(address) / slots) * slots);
}

}  // namespace adjudge::emulator
