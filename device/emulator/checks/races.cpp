#include "device/emulator/checks/races.hpp"

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/visit.hpp"

namespace adjudge::emulator {
namespace {

constexpr size_t kMaxWholeLoads = 1024;

}  // namespace

void RaceChecker::begin_block(const Block& block, Timeline& timeline) {
  timeline_ = &timeline;
  const std::vector<uint64_t>& followed = block.grid->launch.followed_blocks;
  follows_ = followed.empty() || block.grid->cluster_blocks > 1 ||
             std::ranges::binary_search(followed, block.linear_index);
  order.begin_block(timeline, block.linear_index, std::popcount(block.live_warps),
                    block.grid->entry.has_strong_read, block.rank, block.grid->cluster_blocks);
  const size_t pages = (block.shared.size() + kInPage) / HistoryPage::kBytes;
  while (shared_.size() < pages) shared_.push_back(std::make_unique<HistoryPage>());
  for (size_t i = 0; i < pages; ++i) {
    shared_[i]->latest = shared_[i]->in_flight = 0;
    shared_[i]->owners.clear();
  }
}

template <class Action>
void RaceChecker::for_each_page(Visit& visit, Mask lanes, Action action) {
  const Access& access = visit.access;
  const Block& block = *visit.warp.block;
  while (lanes != 0) {
    const uint64_t start = visit.position(first_of(lanes)) & ~uint64_t{kInPage};
    const auto first = uint32_t(start - visit.origin);
    const auto is_in_page = [&](int lane) { return access.offsets[lane] - first <= kInPage; };
    const Mask in_page = std::has_single_bit(lanes) ? lanes : lanes & lanes_where(is_in_page);
    lanes &= ~in_page;
    const uint64_t number = start >> HistoryPage::kBits;
    HistoryPage& page =
        visit.in_shared ? *visit.holder.checkers->races.shared_[number] : (*access.history)[number];
    std::unique_lock lock(page.mutex, std::defer_lock);
    if (visit.in_shared) {
      // Nothing from before a barrier of the whole block can race again, unless another block can
      // reach it, or it is a write that a proxy fence has yet to cover.
      const bool lasts =
          !visit.context.shared || (page.written && block.grid->entry.uses_async_proxy);
      if (page.latest < (lasts ? 1 : order.block_barrier()) && page.in_flight == 0) {
        page.clear(block.shared.size() - start);
      }
    } else {
      if (block.grid->parallel) lock.lock();
      if (page.is_new()) page.clear(std::min<uint64_t>(access.object_bytes - start, kInPage + 1));
    }
    visit.page = &page;
    action(in_page);
    page.latest = timeline_->now();
  }
}

Mask RaceChecker::on_access(Warp& warp, const Access& access) {
  if (!follows_) return 0;
  Visit visit(*this, warp, access);
  if (access.operation) {
    visit.time = timeline_->stamp();
    for_each_page(visit, access.lanes, [&](Mask in_page) { visit_async(visit, in_page); });
    return 0;
  }
  const auto run = [&](Mask lanes) {
    // What a read observes is told by time, so it gets one after all earlier writes.
    if (visit.kind.observes()) timeline_->tick();
    visit.time = timeline_->stamp();
    if (access.use == Use::copy_from || access.use == Use::copy_to) visit.time = Stamp::kInFlight;
    for_each_page(visit, lanes, [&](Mask in_page) { visit_page(visit, in_page); });
  };
  if (visit.kind.observes() && visit.kind.writes()) {
    access.for_each_lane([&](int lane) { run(kLaneBit[lane]); });
  } else {
    run(access.lanes);
  }
  if (!warp.block->grid->follows_racing_loads || !may_be_dropped(visit.kind)) return 0;
  return visit.racing | overwritten_later(visit);
}

void RaceChecker::visit_page(Visit& visit, Mask lanes) {
  HistoryPage& page = *visit.page;
  const Access& access = visit.access;
  if (!page.owners.empty()) check_owners(visit, lanes);
  if (visit.context.shared && visit.kind.role == AccessKind::load && !page.written &&
      page.loads.size() < kMaxWholeLoads) {
    HistoryPage::Load& load = page.loads.emplace_back();
    load.stamp = {visit.time, visit.source};
    load.lanes = lanes;
    load.bytes = access.size;
    const auto origin = uint32_t(visit.origin);
    for (int lane = 0; lane < kLanes; ++lane) {
      load.offsets[lane] = (origin + access.offsets[lane]) & kInPage;
    }
    return;
  }
  if (!page.loads.empty()) page.file_loads(visit.context);
  page.fit(access.size, visit.context);
  if (visit.time == Stamp::kInFlight) page.in_flight += std::popcount(lanes);

  for (const HistoryPage::Layer& layer : page.layers()) {
    const bool left_to_store =
        visit.kind.is_store() && (layer.kind == visit.kind || layer.cells.data() == visit.loads());
    if (!left_to_store && clash_of(visit.kind, layer.kind) != Clash::never) {
      check_layer(visit, layer, lanes);
    }
  }
  if (visit.kind.is_store()) {
    store(visit, lanes);
  } else {
    Stamp* const cells = page.cells(visit.kind);
    for_each_bit(lanes, [&](int lane) {
      for (Stamp& cell : std::span(cells + visit.first_cell(lane), visit.cells())) {
        page.add(cell, {visit.time, visit.source + lane}, visit.kind, visit.context);
      }
    });
  }
  const bool strong = visit.kind.is_strong();
  if ((!page.releases.empty() && (strong || visit.kind.writes())) ||
      (strong && order.is_involved(access.instruction.mode))) {
    synchronise(visit, lanes);
  }
  page.tidy(visit.context);
}

void RaceChecker::check_layer(Visit& visit, const HistoryPage::Layer& layer, Mask lanes) {
  const bool always = clash_of(visit.kind, layer.kind) == Clash::even_if_ordered;
  for_each_bit(lanes, [&](int lane) {
    visit.lane = lane;
    for (uint32_t cell = visit.first_cell(lane), end = cell + visit.cells(); cell < end; ++cell) {
      const Stamp earlier = layer.cells[cell];
      if (earlier.time == 0 || (!always && visit.is_plainly_after(earlier))) continue;
      check_cell(visit, layer.kind, cell);
    }
  });
}

const Viewpoint& RaceChecker::viewpoint(Visit& visit) const {
  if (!visit.view || visit.view->thread != visit.thread()) {
    visit.view = order.viewpoint(visit.thread(), visit.kind.is_strong());
  }
  return *visit.view;
}

uint32_t RaceChecker::block_of(const Visit& visit, Stamp stamp) const {
  return visit.context.shared ? order.block() : timeline_->block_at(stamp.time);
}

/// The time of the last strong read of a cell that the visiting thread is ordered after.
uint32_t RaceChecker::observed_until(Visit& visit, uint32_t cell) {
  uint32_t until = 0;
  for (const HistoryPage::Layer& layer : visit.page->layers()) {
    if (!layer.kind.observes()) continue;
    visit.page->any_of(layer.cells[cell], [&](Stamp read, Mask lanes) {
      if (read.time > until &&
          viewpoint(visit).unordered(block_of(visit, read), read, lanes, false) != lanes) {
        until = read.time;
      }
      return false;
    });
  }
  return until;
}

Mask RaceChecker::unordered(Visit& visit, AccessKind kind, uint32_t cell, Stamp earlier,
                            Mask lanes) {
  lanes = viewpoint(visit).unordered(block_of(visit, earlier), earlier, lanes, !kind.writes());
  if (lanes == 0 || !kind.is_strong() || !kind.writes()) return lanes;
  // A strong write comes before all that follows a read which saw it, or saw a later one.
  const std::pair place(visit.lane, cell);
  if (visit.observed_at != place) visit.observed = observed_until(visit, cell);
  visit.observed_at = place;
  return earlier.time < visit.observed ? 0 : lanes;
}

void RaceChecker::check_cell(Visit& visit, AccessKind kind, uint32_t cell) {
  HistoryPage& page = *visit.page;
  const Clash clash = clash_of(visit.kind, kind);
  const Stamp earlier = page.find(kind)[cell];
  if (clash == Clash::always && kind.is_store() && !visit.kind.writes() &&
      earlier.time == HistoryPage::kList) {
    // These stores are all of one value, so it is enough to follow any of them.
    const auto follows = [&](Stamp stamp, Mask lanes) {
      return unordered(visit, kind, cell, stamp, lanes) != lanes;
    };
    if (page.any_of(earlier, follows)) return;
  }
  page.any_of(earlier, [&](Stamp stamp, Mask lanes) {
    if (lanes == 0) return false;
    if (clash == Clash::across_blocks) {
      const uint32_t other = visit.warp.block->grid->program.code[stamp.site()].mode;
      const Reach reach =
          std::min(order.reach_of(visit.access.instruction.mode), order.reach_of(other));
      const uint32_t of = block_of(visit, stamp);
      if (of == order.block() || (reach >= Reach::cluster && order.is_in_cluster(of))) return false;
    }
    const Mask racing = unordered(visit, kind, cell, stamp, lanes);
    if (racing != 0) {
      race(visit, kind, cell, stamp, racing);
    } else if (clash == Clash::even_if_ordered) {
      using enum Conflict::Verdict;
      report(visit, kind.writes() ? stale_cache : cached_first, kind, stamp, lanes);
    }
    return racing != 0;
  });
}

/// Passes releases from threads to the locations that they write, and on to those that read them.
void RaceChecker::synchronise(Visit& visit, Mask lanes) {
  const Access& access = visit.access;
  const uint32_t mode = access.instruction.mode;
  std::map<uint32_t, Released>& releases = visit.page->releases;
  while (lanes != 0) {
    const int lane = visit.lane = first_of(lanes);
    const Mask together = visit.kind.writes()
                              ? kLaneBit[lane]
                              : lanes & lanes_where([&](int other) {
                                  return access.offsets[other] == access.offsets[lane];
                                });
    lanes &= ~together;
    const uint32_t offset = visit.position(lane) & kInPage;
    auto first = releases.lower_bound(offset);
    if (first != releases.begin() &&
        std::prev(first)->first + std::prev(first)->second.bytes > offset)
      --first;
    const auto last = releases.lower_bound(offset + access.size);

    Scoped<VectorClock> found;
    if (visit.kind.observes()) {
      for (auto it = first; it != last; ++it) order.observe(it->second, mode, found);
      // Which thread gets a lock or a ticket first is the schedule's choice.
      if (visit.kind.writes() && found != Scoped<VectorClock>{})
        visit.warp.block->outcome->contended = true;
    }
    if (visit.kind.observes() || (mode & kAcquire) != 0) {
      order.on_strong_read(visit.warp.index, together, visit.address(lane), mode, found);
    }
    if (!visit.kind.writes()) continue;

    // An atomic carries on the releases before it, if it is atomic to the last write.
    Released next;
    if (access.use == Use::atomic && first != last &&
        order.is_morally_strong(first->second, mode)) {
      next = std::move(first->second);
    }
    releases.erase(first, last);
    if (visit.kind.is_strong() && order.is_involved(mode)) {
      const Scoped<VectorClock> own =
          order.on_strong_write(visit.thread(), visit.address(lane), mode);
      next.to_device |= own.device;
      if (own.block) next.to_block[order.block()] |= own.block;
      if (own.cluster) next.to_cluster[order.cluster()] |= own.cluster;
      if (own.block && !visit.in_shared) timeline_->publish();
    }
    next.bytes = access.size;
    next.writer = order.block();
    next.scope = order.reach_of(mode);
    if (!next.to_block.empty()) releases.emplace(offset, std::move(next));
  }
}

void RaceChecker::race(Visit& visit, AccessKind kind, uint32_t cell, Stamp earlier, Mask lanes) {
  Grid& grid = *visit.warp.block->grid;
  if (grid.parallel) throw OrderMatters{};
  visit.racing |= kLaneBit[visit.lane];
  if (grid.follows_racing_loads) return;
  if (Overwrites& all = *grid.overwrites; may_be_dropped(kind) && !all.is_full()) {
    const uint32_t bits = visit.page->cell_bits;
    const uint64_t begin =
        visit.address(visit.lane) + ((cell - visit.first_cell(visit.lane)) << bits);
    all.writes[{visit.context.shared ? order.block() : 0, begin / 16}].push_back(
        {{begin, begin + (1 << bits)}, timeline_->now(), viewpoint(visit)});
    ++all.count;
  }
  report(visit, Conflict::Verdict::race, kind, earlier, lanes);
}

void RaceChecker::report(Visit& visit, Conflict::Verdict verdict, AccessKind kind, Stamp earlier,
                         Mask lanes) {
  if (visit.warp.block->grid->parallel && !visit.in_shared) throw OrderMatters{};
  const uint32_t of = earlier.time == Stamp::kInFlight ? order.block() : block_of(visit, earlier);
  earlier.source = earlier.source / kLanes * kLanes + first_of(lanes);
  const auto lacks_acquire = [&] {
    return has(order.awaiting_fence(visit.thread()).knows(of, earlier.warp(), earlier.time),
               earlier.lane());
  };
  report_conflict(visit.warp, visit.access,
                  {verdict, visit.lane, visit.kind, kind, earlier, timeline_->life(of).linear_index,
                   lacks_acquire});
}

Mask RaceChecker::overwritten_later(const Visit& visit) const {
  const Overwrites& all = *visit.warp.block->grid->overwrites;
  Mask lanes = 0;
  for_each_bit(visit.access.lanes, [&](int lane) {
    const uint64_t begin = visit.address(lane);
    const auto found = all.writes.find({visit.context.shared ? order.block() : 0, begin / 16});
    if (found == all.writes.end()) return;
    for (const auto& [bytes, time, view] : found->second) {
      if (time < visit.time || bytes.end <= begin || begin + visit.access.size <= bytes.begin)
        continue;
      lanes |= view.unordered(order.block(), {visit.time, visit.source}, kLaneBit[lane], true);
    }
  });
  return lanes;
}

void RaceChecker::on_landing(Warp& warp, const Access& access, Mask lanes, const Event* done) {
  if (!follows_) return;
  Visit visit(*this, warp, access);
  visit.time = timeline_->stamp();
  for_each_page(visit, lanes, [&](Mask in_page) {
    visit.page->in_flight -= std::popcount(in_page);
    Stamp* const cells = visit.page->cells(visit.kind);
    for_each_bit(in_page, [&](int lane) {
      for (Stamp& cell : std::span(cells + visit.first_cell(lane), visit.cells())) {
        visit.page->land(cell, {done ? 0 : visit.time, visit.source + lane});
      }
    });
    if (done) take(visit, in_page, *done, {visit.time, visit.source + first_of(in_page)});
  });
}

}  // namespace adjudge::emulator
