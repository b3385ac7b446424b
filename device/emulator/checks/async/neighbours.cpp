#include "device/emulator/checks/async/neighbours.hpp"

#include <fmt/format.h>

#include "device/emulator/checks/async/deadlocks.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {
namespace {

constexpr std::string_view kKeepAlive = "a cluster.sync() before the blocks exit would keep it";

void report_exit(Block& block, const Deed& deed, Weight weight, std::string_view what,
                 std::string_view remedy) {
  report(block, Defect::race, weight, *deed.at, *deed.at, [&] {
    const Grid& grid = *block.grid;
    return fmt::format("{}: shared memory that may have gone: {} can exit before {}, by {}{}; {}",
                       place_of(grid.program, *deed.at), block_name(grid, block.linear_index), what,
                       thread_name(grid, deed.block->linear_index, deed.thread()),
                       inlined_from(grid.program, *deed.at), remedy);
  });
}

}  // namespace

void NeighbourChecker::check_is_running(Warp& warp, const Instruction& in, Mask lanes,
                                        Block& holder,
                                        const std::function<std::string(int)>& what) const {
  const HappensBefore& order = warp.block->checkers->races.order;
  const uint32_t of = holder.checkers->races.order.block();
  const int early = order.find_lane(warp.index, lanes, [&](const Viewpoint& view) {
    return view.known.knows({Event::start, order.cluster()}) ||
           view.unordered(of, {started_ - 1, 0}, kAllLanes, true) != kAllLanes;
  });
  if (early >= 0) {
    report(*warp.block, Defect::race, Weight::failure, in, in, [&] {
      return diagnostic(warp, in, early, "shared memory that may not exist yet: " + what(early),
                        "; that block need not have started, so a cluster.sync() must come first");
    });
  } else if (holder.live_warps == 0) {
    report_exit(holder, deed_of(warp, in, lanes), Weight::failure, "the " + what(first_of(lanes)),
                kKeepAlive);
  }
}

void NeighbourChecker::remember(const Warp& warp, const Instruction& in, Mask lanes,
                                std::optional<Event> done) {
  const Block& block = *warp.block;
  const uint32_t threads = block.grid->threads;
  visits_.resize(size_t{block.grid->cluster_blocks} * threads);
  for_each_bit(lanes, [&](int lane) {
    visits_[block.rank * threads + warp.index * kLanes + lane] = {deed_of(warp, in, kLaneBit[lane]),
                                                                  done};
  });
}

void NeighbourChecker::on_access(Warp& warp, const Access& access) {
  const Mask lanes = access.operation ? kLaneBit[access.operation->lane] : access.lanes;
  check_is_running(warp, access.instruction, lanes, *access.neighbour, [&](int lane) {
    return access_name(*warp.block->grid, access, access.operation ? first_of(access.lanes) : lane);
  });
  if (!access.operation) remember(warp, access.instruction, lanes, std::nullopt);
}

void NeighbourChecker::on_signal(const MbarrierUse& use) {
  check_is_running(use.warp, use.in, use.lanes, use.holder, [&](int /*lane*/) {
    return "signal to " + mbarrier_name(use.holder, use.barrier, *use.warp.block);
  });
  remember(use.warp, use.in, use.lanes, use.event(use.barrier.phase));
}

void NeighbourChecker::end_block(Block& block) {
  const Grid& grid = *block.grid;
  const RaceChecker& races = block.checkers->races;
  const std::vector<const HistoryPage::Owner*> owners = races.owners(block);
  if (owners.empty() && visits_.empty()) return;
  VectorClock known;
  for (uint32_t warp = 0; warp < grid.warps(); ++warp) {
    const Viewpoint view = races.order.viewpoint_of_warp(warp);
    known |= view.known;
    known |= view.finished;
  }
  for (const auto& [deed, done] : visits_) {
    if (deed.lanes == 0 || (done && known.knows(*done))) continue;
    const uint32_t of = deed.block->checkers->races.order.block();
    const bool only_reads = deed.at->dests > 0 && (deed.at->mode & kAtomic) == 0;
    if ((known.knows(of, deed.warp, deed.time, only_reads) & deed.lanes) != 0) continue;
    report_exit(block, deed, Weight::failure,
                done ? "this signal to its mbarrier" : "this access to it", kKeepAlive);
  }
  for (const HistoryPage::Owner* owner : owners) {
    const Event& done = owner->done;
    if (done.kind == Event::copies || done.kind == Event::warpgroup || known.knows(done)) continue;
    const Stamp stamp = owner->stamp;
    Block& issuer =
        *block.cluster->blocks[races.timeline().block_at(stamp.time) - races.order.cluster()];
    const Deed deed{&issuer, stamp.warp(), kLaneBit[stamp.lane()],
                    &grid.program.code[stamp.site()]};
    if (owner->kind.writes()) {
      // A pipeline may fetch beyond its last tile.
      report_exit(block, deed, &issuer == &block ? Weight::note : Weight::failure,
                  "this copy has written it",
                  "one of its threads must wait for the copy's mbarrier");
    } else {
      report_exit(block, deed, Weight::failure, "this copy has read it",
                  done.kind == Event::phase
                      ? "the receiver must wait for the copy, and then both at a cluster.sync()"
                      : "the thread must run cp.async.bulk.commit_group and wait_group.read first");
    }
  }
}

void fault_if_in_another_block(const Warp& warp, const Access& access, int lane, uint64_t address) {
  const Grid& grid = *warp.block->grid;
  const bool is_generic = window_of(address) == kSharedWindow;
  if (!grid.program.knows_clusters || (!is_generic && address > UINT32_MAX) ||
      access.instruction.space == Space::global || access.instruction.space == Space::local)
    return;
  const uint64_t slot = slot_of(is_generic ? address - window_base(kSharedWindow) : address);
  const uint64_t rank = slot / grid.shared_fields.size();
  if (slot % grid.shared_fields.size() == 0 || rank == warp.block->rank ||
      rank > grid.cluster_blocks)
    return;
  fault(warp, access.instruction, lane,
        fmt::format("out-of-bounds {} in the shared memory of another block", action_name(access)),
        Defect::bounds,
        rank < grid.cluster_blocks
            ? "; only .shared::cluster or a generic address reaches that"
            : fmt::format("; the cluster has only {} block{}", grid.cluster_blocks,
                          grid.cluster_blocks == 1 ? "" : "s"));
}

}  // namespace adjudge::emulator
