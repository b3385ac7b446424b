#include "device/emulator/checks/history.hpp"

#include <unordered_map>

namespace adjudge::emulator {
namespace {

constexpr size_t kFewLinks = 1024;

/// Walks one list, latest first, and drops each access that a later one stands for: whatever races
/// with the earlier then races with the later too.
class Pruner {
 public:
  Pruner(AccessKind kind, const HistoryPage::Context& context) : kind_(kind), context_(context) {}

  /// The lanes to keep.
  Mask pass(Stamp stamp, Mask lanes) {
    if (stamp.time == Stamp::kInFlight) return lanes;
    Timeline& timeline = context_.timeline;
    if (!context_.shared && timeline.is_sealed(stamp.time)) {
      return std::exchange(sealed_, true) ? 0 : lanes;
    }
    const uint32_t block = context_.shared ? context_.order.block() : timeline.block_at(stamp.time);
    if (block == Timeline::kElsewhere) return lanes;
    if (stamp.time < timeline.life(block).alike_until) {
      return std::exchange(alike_, block) == block ? 0 : lanes;
    }
    const bool own = block == context_.order.block();
    // A thread that knows only the earlier of two observers still learns something from it.
    if (kind_.observes() && (!own || stamp.time < context_.order.private_since(stamp.warp()))) {
      return lanes;
    }
    Mask& seen = own ? own_[stamp.warp()] : others_[uint64_t{block} * kLanes + stamp.warp()];
    return lanes & ~std::exchange(seen, seen | lanes);
  }

 private:
  const AccessKind kind_;
  const HistoryPage::Context& context_;
  bool sealed_ = false;
  uint32_t alike_ = Timeline::kElsewhere;
  std::array<Mask, kLanes> own_{};
  std::unordered_map<uint64_t, Mask> others_;
};

}  // namespace

void HistoryPage::clear(uint32_t bytes) {
  bytes_ = (std::min(bytes, kBytes) + 15) / 16 * 16;
  cell_bits = 4;
  written = false;
  in_flight = 0;
  used_ = 0;
  tidy_at_ = kFewLinks;
  links_.clear();
  loads.clear();
  releases.clear();
}

Stamp* HistoryPage::find(AccessKind kind) {
  for (Layer& layer : layers()) {
    if (layer.kind == kind) return layer.cells.data();
  }
  return nullptr;
}

Stamp* HistoryPage::cells(AccessKind kind) {
  if (Stamp* found = find(kind)) return found;
  if (used_ == layers_.size()) layers_.emplace_back();
  Layer& layer = layers_[used_++];
  layer.kind = kind;
  layer.cells.assign(bytes_ >> cell_bits, {});
  written |= kind.writes();
  return layer.cells.data();
}

void HistoryPage::split(int bits, const Context& context) {
  const int shift = std::exchange(cell_bits, bits) - bits;
  for (Layer& layer : layers()) {
    layer.cells.resize(layer.cells.size() << shift);
    for (size_t i = layer.cells.size(); i-- > 0;) layer.cells[i] = layer.cells[i >> shift];
  }
  if (!links_.empty()) compact(context);  // Each cell needs a list of its own.
}

void HistoryPage::add_another(Stamp& cell, Stamp stamp, AccessKind kind, const Context& context) {
  const auto replaces = [&](Stamp earlier, Mask lanes) {
    if (!context.is_own(earlier.time)) return false;
    const bool same_thread = earlier.warp() == stamp.warp() && lanes == kLaneBit[stamp.lane()];
    if (kind.observes()) {
      return same_thread && earlier.time >= context.order.private_since(stamp.warp());
    }
    return same_thread || earlier.time < context.order.block_barrier();
  };
  if (cell.time != kList) {
    if (replaces(cell, kLaneBit[cell.lane()])) {
      cell = stamp;
      return;
    }
    links_.push_back({cell, kLaneBit[cell.lane()]});
    cell = {kList, uint32_t(links_.size() - 1)};
  }
  Link& head = links_[cell.source];
  if (head.stamp.time == stamp.time && head.stamp.source / kLanes == stamp.source / kLanes) {
    head.lanes |= kLaneBit[stamp.lane()];
  } else if (replaces(head.stamp, head.lanes)) {
    head = {stamp, kLaneBit[stamp.lane()], head.next};
  } else if (context.shared || !context.timeline.is_sealed(head.stamp.time)) {
    links_.push_back({stamp, kLaneBit[stamp.lane()], cell.source});
    cell.source = links_.size() - 1;
  } else if (kind.role == AccessKind::reduction && head.next != kEnd) {
    links_[head.next] = {head.stamp, head.lanes};
    head = {stamp, kLaneBit[stamp.lane()], head.next};
  } else {
    cell = head.stamp;
    add_to_sealed(cell, stamp, kind, context);
  }
}

void HistoryPage::land(Stamp& cell, Stamp landed) {
  if (cell.time == Stamp::kInFlight && cell.source == landed.source) cell = landed;
  if (cell.time != kList) return;
  for (uint32_t at = cell.source; at != kEnd; at = links_[at].next) {
    const Link link = links_[at];
    if (link.stamp.time != Stamp::kInFlight || !has(link.lanes, landed.lane()) ||
        link.stamp.source / kLanes != landed.source / kLanes) {
      continue;
    }
    links_[at].lanes &= ~kLaneBit[landed.lane()];
    if (landed.time == 0) return;
    links_.push_back({landed, kLaneBit[landed.lane()], cell.source});
    cell.source = links_.size() - 1;
    return;
  }
}

void HistoryPage::file_loads(const Context& context) {
  for (const Load& load : loads) {
    fit(load.bytes, context);
    Stamp* const all = cells({AccessKind::load});
    for_each_bit(load.lanes, [&](int lane) {
      Stamp* const first = all + (load.offsets[lane] >> cell_bits);
      for (Stamp& cell : std::span(first, load.bytes >> cell_bits)) {
        add(cell, {load.stamp.time, load.stamp.source + lane}, {AccessKind::load}, context);
      }
    });
    tidy(context);
  }
  loads.clear();
}

void HistoryPage::compact(const Context& context) {
  std::vector<Link> kept;
  for (Layer& layer : layers()) {
    for (Stamp& cell : layer.cells) {
      if (cell.time != kList) continue;
      const auto first = uint32_t(kept.size());
      Pruner pruner(layer.kind, context);
      any_of(cell, [&](Stamp stamp, Mask lanes) {
        if (lanes != 0) lanes = pruner.pass(stamp, lanes);
        if (lanes != 0) kept.push_back({stamp, lanes, uint32_t(kept.size() + 1)});
        return false;
      });
      cell = kept.size() == first ? Stamp{} : Stamp{kList, first};
      if (kept.size() != first) kept.back().next = kEnd;
    }
  }
  links_.assign(kept.begin(), kept.end());
  tidy_at_ = 3 * links_.size() + kFewLinks;
}

}  // namespace adjudge::emulator
