// Runs the warps of one block in turn, and holds them at its barriers.
#include "device/emulator/execute/block.hpp"

#include <algorithm>
#include <numeric>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

/// A block that polls global memory in vain for this many rounds lets others run, stuck or not.
constexpr int kRoundsOfPolling = 256;

BarrierKind kind_of(const Instruction& in) { return BarrierKind(in.mode & 0xFF); }

/// Moves a warp past its barrier, with the result of the vote if it asked for one.
void pass(Warp& warp, const Barrier& barrier) {
  warp.arrived = false;
  warp.block->moved_warps |= kLaneBit[warp.index];
  for (Path& path : warp.paths) {
    const Instruction& in = *path.next++;
    path.state = Path::State::ready;
    if (in.dests == 0) continue;
    const bool holds =
        kind_of(in) == BarrierKind::all ? barrier.votes == barrier.voters : barrier.votes != 0;
    std::array<uint32_t, kLanes> result{};
    result.fill(kind_of(in) == BarrierKind::count ? barrier.votes : holds ? kAllLanes : 0);
    blend(path.frame->data(in.dest(0)), reinterpret_cast<std::byte*>(result.data()),
          in.dest(0).width, path.lanes);
    if (path.frame->tainted) mark_written(*path.frame, in.dest(0), path.lanes);
  }
}

void release_if_complete(Block& block, int id) {
  Barrier& barrier = block.barriers[id];
  const bool complete = barrier.expected != 0
                            ? barrier.arrivals * kLanes >= barrier.expected
                            : barrier.waiting != 0 && barrier.waiting == block.live_warps;
  if (!complete) return;
  if (block.checkers) {
    const bool all_wait = barrier.arrivals == uint32_t(std::popcount(barrier.waiting));
    block.checkers->on_release(
        block, id, all_wait && (barrier.expected == 0 || barrier.expected >= block.grid->threads));
  }
  for_each_bit(barrier.waiting, [&](int warp) { pass(block.warps[warp], barrier); });
  barrier = {};
}

/// A barrier counts warps, each once all of its live threads have come.
void arrive_if_gathered(Warp& warp) {
  Block& block = *warp.block;
  const auto operand = [&](const Path& path, int i) {
    return warp.source_of(path, i)[i == 2 ? 0 : first_of(path.lanes)];
  };
  const Path first = warp.paths[0];
  for (const Path& path : warp.paths) {
    if (path.state != Path::State::at_barrier || operand(path, 0) != operand(first, 0)) return;
  }
  const uint32_t id = operand(first, 0);
  const uint32_t expected = operand(first, 1);
  if (id >= kBarriers || expected % kLanes != 0) {
    fault(warp, *first.next, first_of(first.lanes),
          "a barrier needs a number below 16, and a thread count that is a multiple of 32",
          Defect::barrier);
  }
  Barrier& barrier = block.barriers[id];
  const bool only_arrives = kind_of(*first.next) == BarrierKind::arrive;
  if (block.checkers) {
    block.checkers->on_arrive(warp, int(id),
                              only_arrives || (expected != 0 && expected < block.grid->threads));
  }
  if (expected != 0) barrier.expected = expected;
  ++barrier.arrivals;
  for (const Path& path : warp.paths) {
    barrier.voters += std::popcount(path.lanes);
    barrier.votes += std::popcount(path.lanes & operand(path, 2));
  }
  if (only_arrives) {
    pass(warp, barrier);
  } else {
    warp.arrived = true;
    barrier.waiting |= kLaneBit[warp.index];
  }
  release_if_complete(block, int(id));
}

/// Gives a warp its turn, and says whether it could use it.
bool advance(Warp& warp) {
  Block& block = *warp.block;
  if (!std::exchange(warp.started, true)) {
    const Grid& grid = *block.grid;
    warp.paths.push_back({&grid.program.code[grid.entry.first],
                          open_frame(block, grid.entry, warp.live), warp.live});
  }
  const auto can_run = [](const Path& path) { return path.state <= Path::State::yielded; };
  if (std::ranges::none_of(warp.paths, can_run)) return false;
  block.moved_warps |= kLaneBit[warp.index];
  run_warp(warp);
  if (warp.live != 0) {
    arrive_if_gathered(warp);
    return true;
  }
  land_copies(warp, kAllLanes, -1);
  block.live_warps &= ~kLaneBit[warp.index];
  for (int id = 0; id < kBarriers; ++id) {
    if (block.barriers[id].waiting != 0) release_if_complete(block, id);
  }
  return true;
}

/// The same, and then its warpgroup goes on for as long as all of it meets at wgmma instructions.
bool take_turn(Warp& warp) {
  if (!advance(warp)) return false;
  while (warp.block->at_warpgroup != 0 && meet_in_warpgroup(warp)) {
    for (Warp& member : warps_with(warp)) advance(member);
  }
  return true;
}

}  // namespace

Block::Block() = default;
Block::~Block() = default;

void start_block(Block& block, uint64_t linear_index, Timeline& timeline) {
  const Grid& grid = *block.grid;
  block.linear_index = linear_index;
  block.index = coordinates(linear_index, grid.launch.grid);
  block.work = block.slept = 0;
  block.stuck = block.idle = false;
  block.sleeping_warps = 0;
  block.mbarriers.clear();
  block.failed_waits.clear();
  block.counts = {};
  if (!block.own_checkers) block.own_checkers = std::make_unique<Checkers>();
  block.checkers = grid.launch.checks ? block.own_checkers.get() : nullptr;
  block.budget = grid.launch.budget;
  block.random = {Random{grid.schedule.seed}() ^ linear_index};
  block.barriers = {};
  block.at_warpgroup = 0;
  block.warpgroups.clear();
  block.shared.assign(grid.shared_bytes, std::byte{kUnwritten});
  if (block.checkers) block.shared_unwritten.assign(grid.shared_bytes, 0xFF);
  // The toolkit's code takes its reserved memory as it finds it.
  if (const Field reserved = grid.shared_fields[kReservedSharedSlot]; block.checkers) {
    std::fill_n(block.shared_unwritten.begin() + reserved.offset, reserved.bytes, 0);
  }
  block.free_frames.clear();
  for (const auto& frame : block.frames) block.free_frames.push_back(frame.get());

  const uint32_t warps = grid.warps();
  if (block.warps.size() < warps) block.warps.resize(warps);
  block.live_warps = kAllLanes >> (kLanes - warps);
  auto* constants = const_cast<CacheLine*>(grid.program.constants.data());
  for (uint32_t i = 0; i < warps; ++i) {
    Warp& warp = block.warps[i];
    warp.banks[1] = reinterpret_cast<std::byte*>(constants);
    warp.block = &block;
    warp.index = i;
    warp.live = kAllLanes >> (kLanes - std::min<uint32_t>(kLanes, grid.threads - i * kLanes));
    warp.turn_ends = kTurn;
    warp.last_polls = {};
    warp.started = warp.arrived = false;
    warp.paths.clear();
    warp.tired = {};
    warp.in_cluster_round = warp.owe_cluster_wait = 0;
    block.copies[i].in_flight.clear();
    block.copies[i].tracked.clear();
  }
  if (block.checkers) block.checkers->begin_block(block, timeline);
}

bool run_block(Block& block) {
  const Schedule schedule = block.grid->schedule;
  const int warps = int(block.grid->warps());
  std::array<uint8_t, kLanes> order{};
  std::iota(order.begin(), order.end(), 0);
  if (schedule.reversed) std::reverse(order.begin(), order.begin() + warps);
  block.waits.reset();
  block.stuck = block.yielded = block.polls_global = false;
  for (int polling = 0; block.live_warps != 0;) {
    if (schedule.seed != 0) {
      for (int i = warps - 1; i > 0; --i) std::swap(order[i], order[block.random() % (i + 1)]);
    }
    bool moved = false;
    for (int i = 0; i < warps; ++i) moved |= take_turn(block.warps[order[i]]);
    block.idle = !moved;
    if (block.idle) return false;
    if (!std::exchange(block.yielded, false) || block.live_warps == 0) continue;
    block.stuck = block.waits.sample(block);
    polling += std::exchange(block.polls_global, false);
    if (block.stuck || polling == kRoundsOfPolling) return false;
    wake(block);  // The loop may be waiting for a thread that gives up its wait.
  }
  if (block.checkers) block.checkers->end_block(block);
  return true;
}

void wake(Block& block) {
  if (block.sleeping_warps == 0) return;
  for_each_bit(std::exchange(block.sleeping_warps, 0), [&](int warp) {
    for (Path& path : block.warps[warp].paths) {
      if (path.state == Path::State::asleep) path.state = Path::State::ready;
    }
  });
  block.failed_waits.clear();
  block.idle = block.stuck = false;
}

std::optional<uint32_t> shared_slot_at(const Grid& grid, uint32_t offset) {
  const auto holds = [&](uint32_t slot) {
    return offset - grid.shared_fields[slot].offset < grid.shared_fields[slot].bytes;
  };
  if (holds(kDynamicSharedSlot)) return kDynamicSharedSlot;
  const auto found = std::ranges::find_if(grid.entry.shared_slots, holds);
  return found == grid.entry.shared_slots.end() ? std::nullopt : std::optional(*found);
}

}  // namespace adjudge::emulator
