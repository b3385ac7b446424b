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
        context{*checker.timeline_, checker.order, made.space == Space::shared,
                of.block->grid->entry.uses_block_scope},
        origin(context.shared ? made.region.data - of.block->shared.data() : made.region.origin),
        source(
            Stamp::of(0, &made.instruction - of.block->grid->program.code.data(), of.index * kLanes)
                .source) {}

  /// From the start of the block's shared memory, or of the buffer.
  uint64_t position(int of) const { return origin + access.offsets[of]; }
  /// The same for no two locations.
  uint64_t address(int of) const {
    return (context.shared ? 0 : window_base(access.object)) + position(of);
  }
  uint32_t first_cell(int of) const { return (position(of) & kInPage) >> page->cell_bits; }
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
