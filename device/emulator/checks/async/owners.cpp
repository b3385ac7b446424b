// The race checker's part for asynchronous operations; see operation.hpp.
#include <fmt/format.h>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/visit.hpp"

namespace adjudge::emulator {
namespace {

using Kind = AsyncOperation::Kind;
using Owner = HistoryPage::Owner;

std::string_view wait_for(const Owner& owner) {
  switch (owner.done.kind) {
    case Event::warpgroup:
      return "a wgmma.wait_group that covers it must come first, and then an arrival or a barrier "
             "if the threads differ";
    case Event::bulk_read:
      return "its thread must first run cp.async.bulk.commit_group and wait_group.read, and then "
             "reach a barrier if the threads differ";
    case Event::bulk_write:
      return "its thread must first run cp.async.bulk.commit_group and wait_group, without .read, "
             "and then reach a barrier if the threads differ";
    default:
      return "a wait for the phase of its mbarrier that counts it must come first";
  }
}

/// "at k.cu:3, by thread (0,0,0) of block (0,0,0)"
std::string origin_name(const Grid& grid, uint64_t block, Stamp stamp) {
  const Instruction& in = grid.program.code[stamp.site()];
  return fmt::format("at {}, by {}{}", place_of(grid.program, in),
                     thread_name(grid, block, stamp.thread()), inlined_from(grid.program, in));
}

void report_clash(const Warp& warp, const Access& access, int lane, Stamp earlier, Weight weight,
                  std::string_view title, const std::function<std::string()>& more) {
  const Grid& grid = *warp.block->grid;
  const Instruction& in = access.instruction;
  report(*warp.block, Defect::race, weight, in, grid.program.code[earlier.site()], [&] {
    return diagnostic(warp, in, access.issuer(lane),
                      fmt::format("{}: {}", title, access_name(grid, access, lane)), "; " + more());
  });
}

std::string_view order_before(const AsyncOperation& operation, const Access& access,
                              AccessKind earlier, bool in_flight) {
  if (in_flight) return "that is a cp.async, so wait for it first";
  if (!access.writes()) {
    return operation.kind == Kind::product
               ? "a barrier must lie between the write and each warp of the warpgroup"
               : "a barrier must lie between the write and the thread that starts the copy";
  }
  if (earlier.writes()) return "a barrier or an mbarrier must lie between them";
  return "if the read is of the old data, the reader must release them first, at a barrier or an "
         "mbarrier that this thread waits for; if it is of the new, it must wait for the copy";
}

bool is_of_same_source(const Event& a, const Event& b) {
  return a.kind == b.kind && a.block == b.block && a.source == b.source && a.lanes == b.lanes;
}

}  // namespace

void RaceChecker::visit_async(Visit& visit, Mask lanes) {
  HistoryPage& page = *visit.page;
  AsyncOperation& operation = *visit.access.operation;
  if (operation.views.empty()) {
    const uint32_t warp = visit.warp.index;
    if (operation.kind != Kind::product)
      operation.views.push_back(order.viewpoint(warp * kLanes + operation.lane, false));
    for (uint32_t i = 0; operation.kind == Kind::product && i < kGroupWarps; ++i)
      operation.views.push_back(order.viewpoint_of_warp(warp + i));
  }
  if (!page.owners.empty()) check_owners(visit, lanes);
  if (visit.kind.writes()) page.file_loads(visit.context);
  page.fit(visit.access.size, visit.context);
  for (HistoryPage::Layer& layer : page.layers()) {
    const bool clashes = clash_of(visit.kind, layer.kind) != Clash::never;
    if (!clashes && !visit.kind.is_store()) continue;
    for_each_bit(lanes, [&](int lane) {
      visit.lane = lane;
      for (Stamp& cell : std::span(layer.cells).subspan(visit.first_cell(lane), visit.cells())) {
        page.any_of(clashes ? cell : Stamp{}, [&](Stamp earlier, Mask of) {
          check_before_async(visit, layer.kind, earlier, of);
          return false;
        });
        if (visit.kind.is_store()) cell = {};
      }
    });
  }
  if (operation.kind != Kind::tensor_map)
    take(visit, lanes, operation.done, {visit.time, visit.source + operation.lane});
}

void RaceChecker::check_before_async(Visit& visit, AccessKind kind, Stamp earlier, Mask lanes) {
  AsyncOperation& operation = *visit.access.operation;
  const Grid& grid = *visit.warp.block->grid;
  earlier.source -= earlier.lane();
  const bool in_flight = earlier.time == Stamp::kInFlight;
  const auto is_exempt = [&] {
    return (grid.program.code[earlier.site()].mode & kNeedsNoProxyFence) != 0;
  };
  AsyncOperation::Verdict& verdict =
      operation.verdicts[(earlier.site() * 5 + earlier.warp() + earlier.time) %
                         operation.verdicts.size()];
  if (verdict.stamp.time != earlier.time || verdict.stamp.source != earlier.source) {
    verdict = {.stamp = earlier, .unknown = kAllLanes};
    const uint32_t of = block_of(visit, earlier);
    for (const Viewpoint& view : operation.views) {
      const Mask unordered = view.unordered(of, earlier, kAllLanes, visit.kind.writes());
      verdict.unordered |= unordered;
      verdict.unknown &= unordered;
      if (in_flight || !kind.writes() || operation.kind == Kind::store || is_exempt()) continue;
      const auto fenced = [&](Event::Kind fence, uint64_t address = 0) {
        return timeline_->proxy_fences.fenced(view.known, fence, of, earlier.warp(), earlier.time,
                                              address);
      };
      verdict.unfenced |=
          ~(operation.kind == Kind::tensor_map
                ? fenced(Event::map_release) & fenced(Event::map_acquire, operation.map_address)
                : fenced(visit.in_shared ? Event::shared_proxy_fence : Event::global_proxy_fence));
    }
  }
  const Mask unordered = lanes & verdict.unordered;
  const Mask wrong = unordered != 0 ? unordered : lanes & verdict.unfenced;
  if (wrong == 0) return;
  earlier.source += first_of(wrong);
  const auto other = [&] {
    const uint32_t of = in_flight ? order.block() : block_of(visit, earlier);
    return fmt::format("the {} {}", kind.writes() ? "write" : "read",
                       origin_name(grid, timeline_->life(of).linear_index, earlier));
  };
  if (unordered != 0) {
    // CuTe's tutorial has each thread wait for its own cp.async, and no barrier before the wgmma.
    const bool tolerated =
        is_exempt() && operation.kind == Kind::product && (lanes & verdict.unknown) == 0;
    return report_clash(visit.warp, visit.access, visit.lane, earlier,
                        tolerated ? Weight::note : Weight::failure, "data race", [&] {
                          return fmt::format(
                              "nothing orders it with {}; {}", other(),
                              order_before(operation, visit.access, kind, in_flight));
                        });
  }
  report_clash(
      visit.warp, visit.access, visit.lane, earlier, Weight::failure, "missing proxy fence", [&] {
        return operation.kind == Kind::tensor_map
                   ? "this tensor map needs fence.proxy.tensormap::generic.release after " +
                         other() + ", and then .acquire"
                   : "it is in the async proxy, so a fence.proxy.async must follow " + other() +
                         ", and come before it";
      });
}

void RaceChecker::check_owners(Visit& visit, Mask lanes) {
  std::vector<Owner>& owners = visit.page->owners;
  const Grid& grid = *visit.warp.block->grid;
  const AsyncOperation* operation = visit.access.operation;
  const HistoryPage::Bytes bytes = visit.bytes_of(lanes);
  for (const Owner& owner : owners) {
    if (!owner.bytes.meets(bytes) || clash_of(visit.kind, owner.kind) == Clash::never) continue;
    const uint32_t of = block_of(visit, owner.stamp);
    if (of == Timeline::kElsewhere) throw OrderMatters{};
    const auto knows = [&](const Viewpoint& view) { return view.known.knows(owner.done); };
    if (operation && std::ranges::all_of(operation->views, knows)) continue;
    Mask early = operation ? lanes : lanes & ~order.lanes_that_know(visit.warp.index, owner.done);
    for (; early != 0; early &= early - 1) {
      visit.lane = first_of(early);
      if (!owner.bytes.has_any(visit.position(visit.lane) & kInPage, visit.access.size)) continue;
      if (operation || !knows(viewpoint(visit))) break;
    }
    if (early == 0) continue;
    report_clash(
        visit.warp, visit.access, visit.lane, owner.stamp, Weight::failure, "data race", [&] {
          return fmt::format("it comes before the wait for the {} {}, which {} there; {}",
                             owner.done.kind == Event::warpgroup ? "wgmma" : "asynchronous copy",
                             origin_name(grid, timeline_->life(of).linear_index, owner.stamp),
                             owner.kind.writes() ? "writes" : "reads", wait_for(owner));
        });
  }
  if (visit.kind.role != AccessKind::store) return;
  for (Owner& owner : owners) owner.bytes.remove(bytes);
  std::erase_if(owners, [](const Owner& owner) { return owner.bytes.empty(); });
}

void RaceChecker::take(Visit& visit, Mask lanes, const Event& done, Stamp stamp) {
  std::vector<Owner>& owners = visit.page->owners;
  const HistoryPage::Bytes bytes = visit.bytes_of(lanes);
  bool taken = false;
  Owner* sealed = nullptr;  // Nothing can follow those of ended blocks, so one stands for all.
  for (Owner& owner : owners) {
    if (owner.kind != visit.kind) continue;
    if (!visit.in_shared && timeline_->is_sealed(owner.stamp.time)) {
      if (sealed) sealed->bytes.add(std::exchange(owner.bytes, {}));
      if (!sealed) sealed = &owner;
    } else if (block_of(visit, owner.stamp) != order.block() ||
               !is_of_same_source(owner.done, done)) {
      continue;
    } else if (owner.done == done && owner.stamp.source == stamp.source) {
      owner.bytes.add(bytes);
      taken = true;
    } else {
      owner.bytes.remove(bytes);
    }
  }
  std::erase_if(owners, [](const Owner& owner) { return owner.bytes.empty(); });
  if (!taken) owners.push_back({visit.kind, stamp, done, bytes});
}

std::vector<const Owner*> RaceChecker::owners(const Block& block) const {
  std::vector<const Owner*> all;
  for (size_t page = 0; page * HistoryPage::kBytes < block.shared.size(); ++page) {
    for (const Owner& owner : shared_[page]->owners) all.push_back(&owner);
  }
  return all;
}

void RaceChecker::on_warpgroup_read(Warp& warp, const Instruction& in,
                                    std::span<const Interval> footprint, uint32_t group) {
  constexpr uint32_t kPiece = 16;
  const Block& block = *warp.block;
  AsyncOperation operation{.kind = Kind::product,
                           .done = {Event::warpgroup, order.block(), warp.index, 1, group + 1}};
  std::array<uint64_t, kLanes> addresses{};
  uint32_t count = 0;
  uint32_t slot = kDynamicSharedSlot;
  const auto flush = [&] {
    if (count == 0) return;
    Access access(warp, in, Use::async_read, kPiece, kAllLanes >> (kLanes - count), addresses,
                  Space::shared);
    for (access.operation = &operation; access.next();) continue;
    count = 0;
  };
  for (const Interval& range : footprint) {
    for (uint64_t offset = range.begin; offset < range.end; offset += kPiece) {
      const Field field = block.grid->shared_fields[slot];
      if (offset - field.offset >= field.bytes)
        slot = shared_slot_at(*block.grid, offset).value_or(0);
      addresses[count++] = slot_base(block.first_slot + slot) + offset;
      if (count == kLanes) flush();
    }
  }
  flush();
}

/// The four warps have all issued the products, so each knows that the others have got that far.
void RaceChecker::on_warpgroup_wait(Warp& warp, uint32_t groups) {
  Handover all;
  for (uint32_t i = 0; i < kGroupWarps; ++i) all |= order.finish(warp.index + i, kAllLanes);
  all.ordered |= VectorClock::of({Event::warpgroup, order.block(), warp.index, 1, groups});
  for (uint32_t i = 0; i < kGroupWarps; ++i) order.wait(warp.index + i, kAllLanes, kAcquire, all);
}

}  // namespace adjudge::emulator
