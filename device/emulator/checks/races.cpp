// Finds data races in shared and global memory.
#include "device/emulator/checks/races.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/speculation.hpp"

namespace adjudge::emulator {
namespace {

template <class Cell>
void split_cells(std::vector<Cell>& cells, int bits) {
  std::vector<Cell> smaller(cells.size() << bits);
  for (size_t i = 0; i < smaller.size(); ++i) smaller[i] = cells[i >> bits];
  cells = std::move(smaller);
}

/// Makes the page's cells no larger than the access needs, and gives it a list for the access.
void prepare(HistoryPage& page, int cell_bits, Use use) {
  if (cell_bits < page.cell_bits) {
    split_cells(page.writes, page.cell_bits - cell_bits);
    split_cells(page.reads, page.cell_bits - cell_bits);
    split_cells(page.atomics, page.cell_bits - cell_bits);
    page.cell_bits = cell_bits;
  }
  const size_t cells = size_t{1} << (HistoryPage::kBits - page.cell_bits);
  if (use == Use::write) page.writes.resize(cells);
  if (use == Use::read) page.reads.resize(cells);
  if (use == Use::atomic) page.atomics.resize(cells);
}

uint64_t address_of(const Access& access, int lane) {
  return (access.object << kWindowBits) + access.offset_of(lane);
}

/// Whether a plain read may run beside this atomic or volatile access. A compare-and-swap loop
/// starts with such a read, and is right whichever value that gets.
bool tolerates_reads(const Instruction& in) {
  return in.sources == 1 || (in.mode & kCompareSwap) != 0;
}

bool stores_same_values(const Warp& warp, const Access& access, int lane, int other) {
  const Instruction& in = access.instruction;
  for (int s = 1; s < in.sources && access.use == Use::write; ++s) {
    const std::byte* values = warp.data(in.source(s));
    const uint32_t stride = bytes_of(in.source(s).width) / kLanes;
    if (std::memcmp(values + lane * stride, values + other * stride, size_of(in.type)) != 0)
      return false;
  }
  return true;
}

}  // namespace

struct RaceChecker::Visit {
  Warp& warp;
  const Access& access;
  const Use use;  ///< A read, a write, or any atomic or volatile access.
  const Knowledge& known;
  Stamp stamp;
  int lane = 0;
};

uint32_t RaceChecker::tick() {
  if (std::exchange(stamped_, false) && ++now_ >= end_of_time_) {
    if (end_of_time_ != Stamp::kInFlight) throw OrderMatters{};
    throw BeyondLimits("the launch synchronises too often for the race checker");
  }
  return now_;
}

void RaceChecker::begin_block(const Block& block) {
  stamped_ = true;
  block_start_ = last_barrier_ = tick();
  last_acquire_ = 0;
  blocks_.emplace_back(block_start_, block.linear_index);
  warps_.resize(std::popcount(block.live_warps));
}

void RaceChecker::on_collective(const Warp& warp, Mask lanes) {
  // It promises no order of memory, but no lane passes it before the others have read their values.
  if (lanes == warp.live) warps_[warp.index].own_reads = tick();
}

void RaceChecker::on_lane_barrier(const Warp& warp, const Mask* members, Mask lanes) {
  Knowledge& known = warps_[warp.index];
  const uint32_t clock = tick();
  if (lanes == warp.live && (members[first_of(lanes)] & lanes) == lanes) {
    known.own_lanes = clock;
    return;
  }
  known.lane_pairs.resize(kLanes);
  while (lanes != 0) {
    const Mask group = (members[first_of(lanes)] & lanes) | kLaneBit[first_of(lanes)];
    Clocks joined{};
    for_each_bit(group, [&](int lane) {
      for (int i = 0; i < kLanes; ++i) joined[i] = std::max(joined[i], known.lane_pairs[lane][i]);
      joined[lane] = clock;
    });
    for_each_bit(group, [&](int lane) { known.lane_pairs[lane] = joined; });
    lanes &= ~group;
  }
}

void RaceChecker::on_arrive(const Warp& warp, int id) {
  barriers_.resize(kBarriers);
  Clocks& joined = barriers_[id];
  for (int i = 0; i < kLanes; ++i) joined[i] = std::max(joined[i], warps_[warp.index].warps[i]);
  joined[warp.index] = tick();
}

void RaceChecker::on_release(const Block& block, int id) {
  const Barrier& barrier = block.barriers[id];
  if (barrier.expected == 0) last_barrier_ = tick();
  for_each_bit(barrier.waiting, [&](int warp) {
    warps_[warp].warps = barriers_[id];
    warps_[warp].own_lanes = barriers_[id][warp];
  });
  barriers_[id] = {};
}

bool RaceChecker::synchronised(const Visit& visit, Stamp earlier) const {
  if (earlier.clock < block_start_)
    return earlier.clock == 0 || visit.access.space == Space::shared;
  if (earlier.clock < last_barrier_) return true;
  if (earlier.clock > now_) return false;
  const Knowledge& known = visit.known;
  if (earlier.warp != visit.warp.index) return earlier.clock < known.warps[earlier.warp];
  return earlier.lane == visit.lane || earlier.lane == Stamp::kWholeWarp ||
         earlier.clock < known.own_lanes ||
         (!known.lane_pairs.empty() && earlier.clock < known.lane_pairs[visit.lane][earlier.lane]);
}

/// Whether its block fenced after the access, and this block read an atomic or volatile value
/// later. Which threads did so, and where, is not asked: that can miss a race, but not invent one.
bool RaceChecker::published(Stamp earlier) const {
  const auto clock = uint32_t(earlier.clock);
  const auto fence = std::ranges::upper_bound(fences_, clock);
  if (fence == fences_.end() || *fence > last_acquire_ || clock < blocks_[0].first) return false;
  const auto next_block = std::ranges::upper_bound(blocks_, std::pair(clock, UINT64_MAX));
  return next_block == blocks_.end() || *fence < next_block->first;
}

void RaceChecker::report_race(const Visit& visit, Stamp earlier, Use use) {
  const bool has_read = use == Use::read && in_block(earlier) && earlier.warp == visit.warp.index &&
                        earlier.clock < visit.known.own_reads;
  if (has_read || published(earlier)) return;
  Grid& grid = *visit.warp.block->grid;
  const Access& access = visit.access;
  const Instruction& other = grid.program.code[earlier.site];
  const bool tolerated =
      (use == Use::atomic && visit.use == Use::read && tolerates_reads(other)) ||
      (use == Use::read && visit.use == Use::atomic && tolerates_reads(access.instruction));
  if (tolerated) return;
  report(grid, Defect::race, access.instruction, other, [&] {
    const uint64_t block =
        std::ranges::upper_bound(blocks_, std::pair(uint32_t(earlier.clock), UINT64_MAX))[-1]
            .second;
    const bool in_flight = earlier.clock == Stamp::kInFlight;
    const char* kind = in_flight           ? "asynchronous copy"
                       : use == Use::read  ? "read"
                       : use == Use::write ? "write"
                                           : "atomic access";
    return diagnostic(
        visit.warp, access.instruction, visit.lane,
        fmt::format("data race: {} at offset {} of {}", action_name(access),
                    access.offset_of(visit.lane), object_name(grid, access)),
        fmt::format("; {} the {} at {}, by {}",
                    in_flight ? "it comes before the wait for" : "nothing orders it with", kind,
                    place_of(grid.program, other),
                    thread_name(grid, block, earlier.warp * kLanes + earlier.lane % kLanes)));
  });
}

inline void RaceChecker::check(const Visit& visit, Stamp earlier, Use use) {
  if (!synchronised(visit, earlier)) report_race(visit, earlier, use);
}

inline void RaceChecker::remember(const Visit& visit, StampPair& pair) const {
  if (synchronised(visit, pair[0])) {
    pair[0] = visit.stamp;
    return;
  }
  const auto distance = [&](Stamp stamp) {
    return !in_block(pair[0]) || !in_block(stamp) ? 2 : stamp.warp != pair[0].warp ? 1 : 0;
  };
  if (synchronised(visit, pair[1]) || distance(visit.stamp) > distance(pair[1]))
    pair[1] = visit.stamp;
}

inline void RaceChecker::visit_cell(Visit& visit, HistoryPage& page, size_t cell) {
  if (visit.use == Use::write) {
    // Lanes that store one value to one place with one instruction are doing nothing wrong.
    Stamp& last = page.writes[cell];
    if (last.site == visit.stamp.site && last.clock == visit.stamp.clock &&
        last.warp == visit.stamp.warp) {
      const Access& access = visit.access;
      const int twin = first_of(access.lanes & lanes_where([&](int lane) {
                                  return access.offsets[lane] == access.offsets[visit.lane];
                                }));
      if (twin != visit.lane) {
        if (!stores_same_values(visit.warp, access, visit.lane, twin)) {
          last.lane = twin;
          report_race(visit, last, Use::write);
        }
        last.lane = Stamp::kWholeWarp;
        return;
      }
    }
  }
  if (!page.writes.empty()) check(visit, page.writes[cell], Use::write);
  if (visit.use != Use::read && !page.reads.empty()) {
    for (const Stamp earlier : page.reads[cell]) check(visit, earlier, Use::read);
  }
  if (visit.use != Use::atomic && !page.atomics.empty()) {
    for (const Stamp earlier : page.atomics[cell]) check(visit, earlier, Use::atomic);
  }
  if (visit.use == Use::write) {
    page.writes[cell] = visit.stamp;
  } else {
    remember(visit, (visit.use == Use::read ? page.reads : page.atomics)[cell]);
  }
}

void RaceChecker::on_access(Warp& warp, const Access& access) {
  const Instruction& in = access.instruction;
  Grid& grid = *warp.block->grid;
  const bool strong = (in.mode & kStrong) != 0;
  if ((in.mode & kRelease) != 0) on_fence();
  if (strong && in.dests > 0) last_acquire_ = now_;
  stamped_ = true;
  Visit visit{warp, access,
              strong            ? Use::atomic
              : access.writes() ? Use::write
                                : Use::read,
              warps_[warp.index]};
  visit.stamp.clock = access.use == Use::copy_to ? Stamp::kInFlight : now_;
  visit.stamp.warp = warp.index;
  visit.stamp.site = std::min<uint64_t>(&in - grid.program.code.data(), Stamp::kLastSite);

  for (Mask left = access.lanes; left != 0;) {
    const uint64_t number = address_of(access, first_of(left)) >> HistoryPage::kBits;
    const uint32_t page_offset = access.offsets[first_of(left)] >> HistoryPage::kBits;
    const Mask in_page = left & lanes_where([&](int lane) {
                           return access.offsets[lane] >> HistoryPage::kBits == page_offset;
                         });
    left &= ~in_page;
    GlobalHistory::Part& part = grid.history.parts[number % grid.history.parts.size()];
    const bool global = access.space == Space::global;
    std::unique_lock lock(part.mutex, std::defer_lock);
    if (global && grid.speculation) lock.lock();
    HistoryPage& page = (global ? part.pages : shared_)[number];
    prepare(page, std::countr_zero(access.size), visit.use);
    const size_t cells = access.size >> page.cell_bits;
    for_each_bit(in_page, [&](int lane) {
      visit.lane = lane;
      visit.stamp.lane = lane;
      const size_t first = access.offsets[lane] % (1 << HistoryPage::kBits) >> page.cell_bits;
      for (size_t cell = first; cell < first + cells; ++cell) visit_cell(visit, page, cell);
    });
  }
}

void RaceChecker::on_landing(const Access& target, Mask lanes) {
  stamped_ = true;
  for_each_bit(lanes, [&](int lane) {
    HistoryPage& page = shared_.at(address_of(target, lane) >> HistoryPage::kBits);
    const size_t first = target.offsets[lane] % (1 << HistoryPage::kBits) >> page.cell_bits;
    for (size_t cell = first; cell < first + (target.size >> page.cell_bits); ++cell) {
      if (page.writes[cell].clock == Stamp::kInFlight) page.writes[cell].clock = now_;
    }
  });
}

}  // namespace adjudge::emulator
