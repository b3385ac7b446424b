#include "device/emulator/execute/mbarrier.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/checks/async/deadlocks.hpp"
#include "device/emulator/checks/async/phases.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {
namespace {

[[noreturn]] void misuse(const MbarrierUse& use, const std::string& what, const std::string& more) {
  fault(use.warp, use.in, first_of(use.lanes),
        fmt::format("{} {}", what, mbarrier_name(use.holder, use.barrier, *use.warp.block)),
        Defect::barrier, "; " + more);
}

/// It takes the place of the same lanes' last.
void remember(std::vector<Deed>& deeds, const Deed& deed) {
  const auto same = std::ranges::find_if(deeds, [&](const Deed& other) {
    return other.block == deed.block && other.warp == deed.warp && other.lanes == deed.lanes;
  });
  (same == deeds.end() ? deeds.emplace_back() : *same) = deed;
}

uint64_t word_at(const Access& access, int lane) {
  uint64_t word = 0;
  std::memcpy(&word, access.at(lane), sizeof word);
  return word;
}

/// For the lanes that have just changed the current phase.
void complete_phase_if_due(const MbarrierUse& use) {
  Mbarrier& barrier = use.barrier;
  ++use.holder.cluster->signals;
  const int64_t bytes = barrier.current.expected_bytes - barrier.current.completed_bytes;
  if (std::abs(bytes) > Mbarrier::kMaxCount) {
    misuse(use, fmt::format("a transaction count of {} at", bytes), "it must stay below 2^20");
  }
  if (barrier.pending != 0 || bytes != 0) return;
  if (use.holder.checkers) {
    barrier.arrived.ordered |= VectorClock::of(use.event(barrier.phase));
    barrier.completed = barrier.arrived;
  }
  ++barrier.phase;
  barrier.pending = barrier.expected;
  barrier.is_late = barrier.current.copy.has_value();
  barrier.before_last = std::exchange(barrier.last, std::exchange(barrier.current, {}));
  wake(use.holder);
}

/// Asynchronous work that the lanes have started will signal the current phase.
void join_as_copy(const MbarrierUse& use, const Event* copies) {
  use.barrier.current.copy = deed_of(use.warp, use.in, use.lanes);
  Checkers* checkers = use.warp.block->checkers;
  if (!checkers) return;
  check_phase_is_certain(use, "copy");
  use.barrier.arrived |= checkers->races.order.finish(use.warp.index, use.lanes);
  if (copies) use.barrier.arrived.ordered |= VectorClock::of(*copies);
}

void join_as_threads(const MbarrierUse& use, std::string_view what) {
  Checkers* checkers = use.warp.block->checkers;
  if (!checkers) return;
  check_phase_is_certain(use, what);
  const bool remote = &use.holder != use.warp.block;
  if (remote) use.holder.checkers->neighbours.on_signal(use);
  use.barrier.arrived |=
      checkers->races.order.arrive(use.warp.index, use.lanes, use.in.mode, remote);
}

}  // namespace

Deed deed_of(const Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  return {&block, warp.index, lanes, &in,
          block.checkers ? block.checkers->races.timeline().stamp() : 0};
}

Event MbarrierUse::event(uint32_t phase) const {
  const uint32_t number = barrier.offset / sizeof barrier.mark;
  return {Event::phase, holder.checkers ? holder.checkers->races.order.block() : 0, number / kLanes,
          kLaneBit[number % kLanes], barrier.earlier_phases + phase + 1};
}

std::array<uint64_t, kLanes> MbarrierUse::arrive(const Arrival& how) const {
  std::array<uint64_t, kLanes> states{};
  MbarrierUse part{warp, in, 0, holder, barrier};  // The lanes that one phase counts.
  for (Mask left = lanes; left != 0;) {
    const int lane = first_of(left);
    left &= left - 1;
    part.lanes |= kLaneBit[lane];
    const uint32_t count = how.counts ? how.counts[lane] : 1;
    if (count == 0 || count > barrier.pending) {
      misuse(
          {warp, in, kLaneBit[lane], holder, barrier},
          count == 0 ? "an arrival of 0 at" : "too many arrivals at",
          fmt::format("phase {} has {} of its {}, and this adds {}; the count is wrong, or a wait "
                      "for that phase is missing",
                      barrier.phase, barrier.expected - barrier.pending, barrier.expected, count));
    }
    states[lane] = uint64_t{barrier.phase} << 32 | barrier.pending;
    if (how.bytes) barrier.current.expected_bytes += how.bytes[lane];
    if (how.drops) barrier.expected -= count;
    barrier.pending -= count;
    if (barrier.pending != 0 && left != 0) continue;
    if (barrier.pending == 0 && !how.may_complete) {
      misuse(part, "a .noComplete arrival that completes the phase of", "leave that modifier out");
    }
    remember(barrier.current.arrivals, deed_of(warp, in, part.lanes));
    if (how.copies) {
      Event copies = *how.copies;
      copies.lanes = part.lanes;
      join_as_copy(part, &copies);
    } else {
      join_as_threads(part, "arrival");
    }
    complete_phase_if_due(part);
    part.lanes = 0;
  }
  return states;
}

void MbarrierUse::track(const Event& copies) const { join_as_copy(*this, &copies); }

void MbarrierUse::expect_bytes(uint32_t bytes) const {
  barrier.current.expected_bytes += bytes;
  join_as_threads(*this, "transaction count");
  complete_phase_if_due(*this);
}

void MbarrierUse::complete_bytes(uint32_t bytes, bool of_copy) const {
  barrier.current.completed_bytes += bytes;
  of_copy ? join_as_copy(*this, nullptr) : join_as_threads(*this, "transaction count");
  complete_phase_if_due(*this);
}

bool MbarrierUse::test(uint32_t parity) const {
  if (barrier.phase % 2 == parity) {
    holder.failed_waits.push_back({{&holder, warp.index, lanes, &in}, &barrier});
    fall_asleep(warp, in, lanes, (&in)[1]);
    return false;
  }
  if (std::exchange(barrier.is_late, false)) return false;
  if (holder.checkers) {
    check_wait_is_certain(*this);
    remember(barrier.waits, deed_of(warp, in, lanes));
    holder.checkers->races.order.wait(warp.index, lanes, in.mode, barrier.completed);
  }
  return true;
}

void MbarrierUse::invalidate() const {
  if (holder.checkers) check_is_unused(*this, "invalidation");
  barrier.mark = 0;
}

void init_mbarrier(Warp& warp, const Instruction& in, Mask lanes, const Access& access) {
  Block& block = *warp.block;
  const int lane = first_of(lanes);
  const uint64_t mark = word_at(access, lane);
  const auto count = uint32_t(mark);
  if (count == 0 || count > Mbarrier::kMaxCount) {
    fault(warp, in, lane, fmt::format("an mbarrier for {} arrivals", count), Defect::barrier,
          "; it counts from 1 to 2^20 - 1");
  }
  const auto offset = uint32_t(access.at(lane) - block.shared.data());
  Mbarrier& barrier = block.mbarriers[offset];
  if (barrier.mark != 0 && block.checkers)
    check_is_unused({warp, in, lanes, block, barrier}, "initialisation");
  barrier = {.offset = offset,
             .mark = mark,
             .expected = count,
             .pending = count,
             .earlier_phases = barrier.earlier_phases + barrier.phase,
             .init = deed_of(warp, in, lanes)};
  ++block.cluster->signals;
  wake(block);
}

MbarrierUse find_mbarrier(Warp& warp, const Access& access, Mask lanes) {
  const Instruction& in = access.instruction;
  const int lane = first_of(lanes);
  if (access.space != Space::shared)
    fault(warp, in, lane, "an mbarrier outside shared memory", Defect::barrier);
  Block& holder = access.neighbour ? *access.neighbour : *warp.block;
  const auto found = holder.mbarriers.find(access.at(lane) - holder.shared.data());
  if (found == holder.mbarriers.end() || found->second.mark == 0 ||
      found->second.mark != word_at(access, lane)) {
    const std::string_view why =
        found != holder.mbarriers.end()
            ? found->second.mark == 0 ? "it has been invalidated" : "it has been overwritten"
        : access.neighbour ? "mbarrier.init must come first, and then a barrier of the cluster"
                           : "mbarrier.init must come first, and then a __syncthreads()";
    fault(warp, in, lane,
          "use of an mbarrier that is not initialised, at " +
              location_name(*holder.grid, access, int64_t(access.offset_of(lane))),
          Defect::barrier, fmt::format("; {}", why));
  }
  const MbarrierUse use{warp, in, lanes, holder, found->second};
  if (holder.checkers) check_init_is_visible(use);
  return use;
}

}  // namespace adjudge::emulator
