#include "device/emulator/checks/async/deadlocks.hpp"

#include <fmt/format.h>

namespace adjudge::emulator {
namespace {

const FailedWait* failed_wait_of(const Warp& warp, Mask lanes) {
  const std::vector<FailedWait>& all = warp.block->failed_waits;
  const auto found = std::ranges::find_if(all, [&](const FailedWait& wait) {
    return wait.deed.warp == warp.index && (wait.deed.lanes & lanes) != 0;
  });
  return found == all.end() ? nullptr : &*found;
}

/// "thread (0,0,0) of block (0,0,0), which has exited"
std::string whereabouts(const Warp& warp, int lane) {
  const Grid& grid = *warp.block->grid;
  const std::string name = thread_name(grid, warp.block->linear_index, warp.index * kLanes + lane);
  const auto path =
      std::ranges::find_if(warp.paths, [&](const Path& it) { return has(it.lanes, lane); });
  if (path == warp.paths.end()) return name + ", which has exited";
  const FailedWait* wait = failed_wait_of(warp, kLaneBit[lane]);
  return fmt::format("{}, which waits at {}", name,
                     place_of(grid.program, wait ? *wait->deed.at : *path->next));
}

/// Those who arrived in the last phase and not in this. In the first phase, any of the block.
std::string absentees(Block& block, const Mbarrier& barrier) {
  std::vector<Deed> usual = barrier.last.arrivals;
  for (uint32_t warp = 0; barrier.phase == 0 && warp < block.grid->warps(); ++warp) {
    const uint32_t threads = std::min<uint32_t>(kLanes, block.grid->threads - warp * kLanes);
    usual.push_back({&block, warp, kAllLanes >> (kLanes - threads)});
  }
  uint32_t count = 0;
  std::optional<Deed> first;
  for (Deed deed : usual) {
    for (const Deed& came : barrier.current.arrivals) {
      if (came.block == deed.block && came.warp == deed.warp) deed.lanes &= ~came.lanes;
    }
    count += std::popcount(deed.lanes);
    // One that waits here itself says least.
    const auto waits_here = [&](const Deed& it) {
      const FailedWait* wait =
          failed_wait_of(it.block->warps[it.warp], kLaneBit[first_of(it.lanes)]);
      return wait && wait->barrier == &barrier;
    };
    if (deed.lanes != 0 && (!first || (waits_here(*first) && !waits_here(deed)))) first = deed;
  }
  if (!first) return "; every thread has arrived, so its count may be too large";
  return fmt::format("; {} thread{} {}, such as {}", count, count == 1 ? "" : "s",
                     barrier.phase == 0 ? "of its block did not arrive"
                                        : "arrived in the last phase and not in this one",
                     whereabouts(first->block->warps[first->warp], first_of(first->lanes)));
}

bool has_begun(const Mbarrier& barrier) {
  return barrier.pending != barrier.expected || barrier.current.expected_bytes != 0 ||
         barrier.current.completed_bytes != 0;
}

std::string what_it_lacks(Block& block, const Mbarrier& barrier) {
  const Mbarrier::Phase& phase = barrier.current;
  std::string text =
      fmt::format("it has {} of {} arrivals", barrier.expected - barrier.pending, barrier.expected);
  if (phase.expected_bytes != phase.completed_bytes) {
    text += fmt::format(", and its transaction count expects {} bytes, but copies bring {}",
                        phase.expected_bytes, phase.completed_bytes);
  }
  if (barrier.pending != 0) text += absentees(block, barrier);
  if (!has_begun(barrier)) {
    text += fmt::format("; {} would pass with parity {}",
                        barrier.phase == 0 ? "a first wait that is not meant to block"
                                           : fmt::format("a wait for phase {}", barrier.phase - 1),
                        1 - barrier.phase % 2);
  }
  return text;
}

}  // namespace

std::string mbarrier_name(const Block& holder, const Mbarrier& barrier, const Block& user) {
  const Grid& grid = *holder.grid;
  const uint32_t slot = shared_slot_at(grid, barrier.offset).value_or(kDynamicSharedSlot);
  return fmt::format("the mbarrier at offset {} of {}{}",
                     barrier.offset - grid.shared_fields[slot].offset, shared_name(grid, slot),
                     &holder == &user ? "" : " of " + block_name(grid, holder.linear_index));
}

std::string deed_name(const Deed& deed) {
  const Grid& grid = *deed.block->grid;
  return fmt::format("at {}, by {}{}", place_of(grid.program, *deed.at),
                     thread_name(grid, deed.block->linear_index, deed.thread()),
                     inlined_from(grid.program, *deed.at));
}

std::string sleep_name(const Warp& warp, const Path& path) {
  const Block& block = *warp.block;
  if (const FailedWait* wait = failed_wait_of(warp, path.lanes)) {
    return fmt::format("for phase {} of {}", wait->barrier->phase,
                       mbarrier_name(block, *wait->barrier, block));
  }
  if ((path.lanes & ~warp.owe_cluster_wait) != 0)
    return "at the cluster's barrier, where it has not arrived itself";
  for (const std::unique_ptr<Block>& other : block.cluster->blocks) {
    for (const Warp& late : std::span(other->warps).first(block.grid->warps())) {
      if (const Mask lanes = late.live & ~late.in_cluster_round)
        return "at the cluster's barrier for " + whereabouts(late, first_of(lanes));
    }
  }
  return "at the cluster's barrier";
}

void fault_if_at_mbarrier(const Cluster& cluster) {
  std::vector<FailedWait> waits;
  for (const std::unique_ptr<Block>& block : cluster.blocks)
    waits.insert(waits.end(), block->failed_waits.begin(), block->failed_waits.end());
  if (waits.empty()) return;
  // The cause is most likely where all have arrived, and else where some have.
  std::ranges::stable_sort(waits, {}, [](const FailedWait& wait) {
    return std::pair(wait.barrier->pending != 0, !has_begun(*wait.barrier));
  });
  const auto& [deed, barrier] = waits[0];
  std::string more = "; " + what_it_lacks(*deed.block, *barrier);
  const auto other =
      std::ranges::find_if(waits, [&](const FailedWait& it) { return it.barrier != barrier; });
  if (other != waits.end()) {
    more +=
        fmt::format("; another wait, {}, is for phase {} of {}, which has {} of {} arrivals",
                    deed_name(other->deed), other->barrier->phase,
                    mbarrier_name(*other->deed.block, *other->barrier, *other->deed.block),
                    other->barrier->expected - other->barrier->pending, other->barrier->expected);
  }
  Warp& warp = deed.block->warps[deed.warp];
  warp.enter(std::ranges::find_if(warp.paths, [&](const Path& path) {
               return (path.lanes & deed.lanes) != 0;
             })->frame);
  fault(warp, *deed.at, first_of(deed.lanes),
        fmt::format("deadlock: an endless wait for phase {} of {}", barrier->phase,
                    mbarrier_name(*deed.block, *barrier, *deed.block)),
        Defect::deadlock, more);
}

}  // namespace adjudge::emulator
