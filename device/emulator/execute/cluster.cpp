#include "device/emulator/execute/cluster.hpp"

#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

/// A thread sleeps after a failed test of an mbarrier, but may not be waiting for ever: it may give
/// up after some tries or some time. So when nothing else can run it is woken, with its clock far
/// advanced. After this many tries that change no barrier, it is taken to be waiting for ever.
constexpr uint32_t kTriesBeforeDeadlock = 1 << 14;
/// Fewer will do where another cluster may yet end the wait.
constexpr uint32_t kTriesBeforeYielding = 64;

bool can_run(const Block& block) {
  return block.live_warps != 0 && !block.idle && (!block.stuck || block.waits.memory_changed());
}

void time_out(Cluster& cluster, uint32_t tries) {
  for (const std::unique_ptr<Block>& block : cluster.blocks) {
    if (!block->idle || block->failed_waits.empty()) continue;
    block->slept += uint64_t{1} << std::min(tries, 30U);
    wake(*block);
  }
}

std::span<Warp> warps_of(Block& block) { return {block.warps.data(), block.grid->warps()}; }

/// A thread that has exited counts as having arrived.
void release_cluster_if_complete(Cluster& cluster) {
  if (!cluster.has_arrivals) return;
  for (const std::unique_ptr<Block>& block : cluster.blocks) {
    for (const Warp& warp : warps_of(*block)) {
      if ((warp.live & ~warp.in_cluster_round) != 0) return;
    }
  }
  for (const std::unique_ptr<Block>& block : cluster.blocks) {
    for (Warp& warp : warps_of(*block)) {
      const Mask gone = ~std::exchange(warp.in_cluster_round, 0);
      if (!block->checkers || gone == 0) continue;
      cluster.arrived |= block->checkers->races.order.arrive(warp.index, gone, kRelease, true);
    }
    wake(*block);
  }
  if (const Checkers* checkers = cluster.blocks[0]->checkers) {
    cluster.arrived.ordered |= VectorClock::of({Event::start, checkers->races.order.cluster()});
    cluster.completed = std::exchange(cluster.arrived, {});
  }
  cluster.has_arrivals = false;
  ++cluster.signals;
}

}  // namespace

bool Cluster::can_run() const {
  return std::ranges::any_of(blocks, [](const auto& block) { return emulator::can_run(*block); });
}

uint64_t Cluster::work() const {
  uint64_t sum = 0;
  for (const std::unique_ptr<Block>& block : blocks) sum += block->work;
  return sum;
}

Block& Cluster::first_live() const {
  return **std::ranges::min_element(
      blocks, {}, [](const auto& block) { return std::pair(block->live_warps == 0, block->idle); });
}

void start_cluster(Cluster& cluster, uint64_t linear_index, Timeline& timeline) {
  cluster.linear_index = linear_index;
  cluster.has_arrivals = false;
  cluster.arrived = cluster.completed = {};
  const Grid& grid = *cluster.blocks[0]->grid;
  const Extent& blocks = grid.launch.grid;
  const Extent& shape = grid.cluster;
  for (uint32_t rank = 0; rank < grid.cluster_blocks; ++rank) {
    Block& block = *cluster.blocks[rank];
    block.cluster = &cluster;
    block.rank = rank;
    block.first_slot = rank * grid.shared_fields.size();
    uint64_t index = linear_index;
    if (grid.cluster_blocks > 1) {
      const Extent corner = coordinates(
          linear_index, {blocks[0] / shape[0], blocks[1] / shape[1], blocks[2] / shape[2]});
      const Extent within = coordinates(rank, shape);
      index = 0;
      for (int axis = 2; axis >= 0; --axis)
        index = index * blocks[axis] + corner[axis] * shape[axis] + within[axis];
    }
    start_block(block, index, timeline);
  }
}

bool run_cluster(Cluster& cluster, Timeline& timeline) {
  const Schedule schedule = cluster.blocks[0]->grid->schedule;
  const size_t size = cluster.blocks.size();
  const size_t shift =
      schedule.seed != 0 ? Random{schedule.seed + cluster.linear_index}() % size : 0;
  for (uint32_t tries = 0;;) {
    const uint64_t signals = cluster.signals;
    bool live = false;
    bool polls = false;
    bool stuck = false;
    bool sleeps = false;
    for (size_t turn = 0; turn < size; ++turn) {
      Block& block = *cluster.blocks[schedule.reversed ? size - 1 - turn : (turn + shift) % size];
      if (can_run(block)) {
        if (block.checkers && timeline.running_block() != block.checkers->races.order.block())
          timeline.resume_block(block.checkers->races.order.block());
        if (run_block(block)) continue;
        polls |= block.idle ? block.polls_global && !block.failed_waits.empty() : !block.stuck;
      }
      live |= block.live_warps != 0;
      stuck |= block.stuck;
      sleeps |= block.idle && !block.failed_waits.empty();
    }
    if (!live) return true;
    release_cluster_if_complete(cluster);
    if (cluster.signals != signals) tries = 0;
    if (polls) {
      time_out(cluster, 0);
      return false;
    }
    if (cluster.can_run()) continue;
    if (sleeps && tries < (stuck ? kTriesBeforeYielding : kTriesBeforeDeadlock)) {
      time_out(cluster, ++tries);
    } else if (stuck) {
      return false;
    } else {
      fault_deadlock(cluster.first_live());
    }
  }
}

void arrive_in_cluster(Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  Cluster& cluster = *block.cluster;
  if (const Mask again = lanes & warp.owe_cluster_wait) {
    fault(warp, in, first_of(again), "a second arrival at the cluster's barrier", Defect::barrier,
          "; a barrier.cluster.wait must come between the two");
  }
  warp.in_cluster_round |= lanes;
  warp.owe_cluster_wait |= lanes;
  cluster.has_arrivals = true;
  if (block.checkers)
    cluster.arrived |= block.checkers->races.order.arrive(warp.index, lanes, in.mode, true);
  release_cluster_if_complete(cluster);
}

void wait_in_cluster(Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  if ((lanes & (warp.in_cluster_round | ~warp.owe_cluster_wait)) != 0)
    return fall_asleep(warp, in, lanes, in);
  warp.owe_cluster_wait &= ~lanes;
  if (block.checkers)
    block.checkers->races.order.wait(warp.index, lanes, kAcquire, block.cluster->completed);
}

}  // namespace adjudge::emulator
