// One access of a warp, on its way through the race checker.
#pragma once

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/races.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

constexpr uint32_t kInPage = HistoryPage::kBytes - 1;

struct RaceChecker::Visit {
  Visit(RaceChecker& checker, Warp& of, const Access& made)
      : warp(of),
        access(made),
        kind(kind_of(made)),
        in_shared(made.space == Space::shared),
        holder(made.neighbour ? *made.neighbour : *of.block),
        context{*checker.timeline_, checker.order, in_shared && holder.grid->cluster_blocks == 1,
                of.block->grid->entry.uses_block_scope},
        origin(in_shared ? made.region.data - holder.shared.data() : made.region.origin),
        source(
            Stamp::of(0, &made.instruction - of.block->grid->program.code.data(), of.index * kLanes)
                .source) {}

  /// From the start of the block's shared memory, or of the buffer.
  uint64_t position(int of) const { return origin + access.offsets[of]; }
  /// The same for no two locations.
  uint64_t address(int of) const {
    if (!in_shared) return window_base(access.object) + position(of);
    return (context.shared ? 0 : uint64_t{1} << 63 | slot_base(holder.linear_index)) + position(of);
  }
  uint32_t first_cell(int of) const { return (position(of) & kInPage) >> page->cell_bits; }
  /// The bytes of the page that some lanes touch.
  HistoryPage::Bytes bytes_of(Mask lanes) const {
    HistoryPage::Bytes all;
    for_each_bit(lanes, [&](int of) { all.add(position(of) & kInPage, access.size); });
    return all;
  }
  uint32_t cells() const { return access.size >> page->cell_bits; }
  uint32_t thread() const { return warp.index * kLanes + lane; }
  Stamp stamp() const { return {time, source + lane}; }
  /// Those that a store supersedes. A volatile one may follow loads that its successors do not.
  Stamp* loads() const {
    return kind.role == AccessKind::store ? page->find({AccessKind::load}) : nullptr;
  }
  /// The common ways to be ordered, which need no vector clock.
  bool is_plainly_after(Stamp earlier) const {
    return context.is_own(earlier.time) &&
           (earlier.thread() == thread() || earlier.time < context.order.block_barrier() ||
            (earlier.warp() == warp.index &&
             context.order.has_synced_with(warp.index, lane, earlier)));
  }

  Warp& warp;
  const Access& access;
  const AccessKind kind;
  const bool in_shared;
  Block& holder;  ///< Of the shared memory.
  const HistoryPage::Context context;
  const uint64_t origin;
  const uint32_t source;  ///< Of lane 0's stamp.
  uint32_t time = 0;
  HistoryPage* page = nullptr;
  int lane = 0;
  Mask racing = 0;

  // Kept for as long as the lane, and the cell, stay the same.
  std::optional<Viewpoint> view;
  std::pair<int, uint32_t> observed_at{-1, 0};
  uint32_t observed = 0;
};

}  // namespace adjudge::emulator
