// The race checker's part for stores, which take the place of what came before them.
#include "device/emulator/checks/visit.hpp"

namespace adjudge::emulator {

void RaceChecker::store(Visit& visit, Mask lanes) {
  HistoryPage& page = *visit.page;
  Stamp* const stores = page.cells(visit.kind);
  Stamp* const loads = visit.loads();
  Stamp* const flag_loads = visit.kind.role == AccessKind::volatile_store
                                ? page.find({AccessKind::volatile_load})
                                : nullptr;
  Stamp* const superseded = loads ? page.cells({AccessKind::superseded}) : nullptr;
  for_each_bit(lanes, [&](int lane) {
    visit.lane = lane;
    for (uint32_t cell = visit.first_cell(lane), end = cell + visit.cells(); cell < end; ++cell) {
      // Whoever sees a thread pass a flag on, as in `turn = turn + 1`, comes after its load too.
      if (flag_loads && flag_loads[cell].time != 0 && visit.context.is_own(flag_loads[cell].time) &&
          flag_loads[cell].thread() == visit.thread()) {
        page.add(page.cells({AccessKind::volatile_poll})[cell], std::exchange(flag_loads[cell], {}),
                 {AccessKind::volatile_poll}, visit.context);
      }
      const bool loaded = loads && loads[cell].time != 0;
      if (loaded && visit.is_plainly_after(loads[cell]) &&
          (stores[cell].time == 0 || visit.is_plainly_after(stores[cell]))) {
        superseded[cell] = std::exchange(loads[cell], {});
      } else if (loaded || stores[cell].time != 0) {
        store_again(visit, stores, cell);
        continue;
      }
      stores[cell] = visit.stamp();
    }
  });
}

/// Whether other data could make two stores differ that are equal in this run.
bool RaceChecker::may_differ(const Visit& visit, Stamp rival) const {
  const uint32_t modes =
      visit.access.instruction.mode | visit.warp.block->grid->program.code[rival.site()].mode;
  return (modes & kVariesByThread) != 0 ||
         ((modes & kVariesByBlock) != 0 && block_of(visit, rival) != order.block());
}

/// Stores of one value may be unordered. A cell then keeps them all, and also what they superseded,
/// which each of them must follow.
void RaceChecker::store_again(Visit& visit, Stamp* stores, uint32_t cell) {
  HistoryPage& page = *visit.page;
  Stamp rival;
  Mask rivals = 0;
  page.any_of(stores[cell], [&](Stamp stamp, Mask lanes) {
    rival = stamp;
    return (rivals = unordered(visit, visit.kind, cell, stamp, lanes)) != 0;
  });
  const uint32_t at = (cell - visit.first_cell(visit.lane)) << page.cell_bits;
  const int alias = rivals != 0 ? first_alias_of(visit.access, visit.lane) : visit.lane;
  const bool comparable =
      alias != visit.lane || (visit.time != Stamp::kInFlight && rival.time != Stamp::kInFlight &&
                              (rivals == 0 || !may_differ(visit, rival)));
  const bool replicas = rivals != 0 && (visit.access.instruction.mode & kReplicated) != 0 &&
                        rival.site() == visit.stamp().site();
  const bool same = replicas || (stores[cell].time != 0 && comparable &&
                                 stores_same(visit.warp, visit.access, visit.lane, alias, at,
                                             1 << page.cell_bits));
  if (rivals != 0 && same) {
    if (alias == visit.lane && !replicas)
      report(visit, Conflict::Verdict::same_value, visit.kind, rival, rivals);
    if (const Stamp* superseded = page.find({AccessKind::superseded})) {
      const std::vector<Instruction>& code = visit.warp.block->grid->program.code;
      page.any_of(superseded[cell], [&](Stamp stamp, Mask lanes) {
        const AccessKind kind = kind_of_superseded(code[stamp.site()]);
        lanes = unordered(visit, kind, cell, stamp, lanes);
        if (lanes != 0) race(visit, kind, cell, stamp, lanes);
        return lanes != 0;
      });
    }
    return page.add(stores[cell], visit.stamp(), visit.kind, visit.context);
  }
  if (rivals != 0) race(visit, visit.kind, cell, rival, rivals);
  Stamp* const loads = visit.loads();
  if (loads && loads[cell].time != 0) {
    check_cell(visit, {AccessKind::load}, cell);
    page.cells({AccessKind::superseded})[cell] = std::exchange(loads[cell], {});
  } else if (!same) {
    page.cells({AccessKind::superseded})[cell] = rivals == 0 ? stores[cell] : Stamp{};
  }
  stores[cell] = visit.stamp();
}

}  // namespace adjudge::emulator
