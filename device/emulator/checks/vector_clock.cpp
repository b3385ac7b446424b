#include "device/emulator/checks/vector_clock.hpp"

namespace adjudge::emulator {
namespace {

/// The leaf after a block's last warp stands for all its threads.
constexpr uint32_t kEveryWarp = 32;
/// Added to a warp, for the leaf that holds only for its loads.
constexpr uint32_t kLoadsOnly = 64;

uint64_t key_of(uint32_t block, uint32_t warp) { return uint64_t{block} << 7 | warp; }
/// The highest bit of a key, so that events are one side of the root.
constexpr uint64_t kEventBit = uint64_t{1} << 62;
uint64_t key_of(const Event& event) {
  return kEventBit | uint64_t{event.block} << 24 | uint64_t{event.kind} << 20 | event.source;
}
uint64_t bits_above(uint64_t key, uint64_t bit) { return key & ~(2 * bit - 1); }

}  // namespace

struct VectorClock::Fork : Node {
  std::array<VectorClock, 2> sides;
  uint64_t id = 0;
  /// Forks that it is known to cover. Blocks that meet at a barrier all ask about the same ones.
  std::array<uint64_t, 2> covers{};

  bool is_known_to_cover(const Fork& other) const {
    return covers[0] == other.id || covers[1] == other.id;
  }
};

struct VectorClock::Leaf : Node {
  std::array<uint32_t, kLanes> times{};
};

VectorClock::Fork& VectorClock::fork() const { return static_cast<Fork&>(*root_); }
VectorClock::Leaf& VectorClock::leaf() const { return static_cast<Leaf&>(*root_); }

void VectorClock::destroy() {
  if (root_->bit == 0) {
    delete &leaf();
  } else {
    delete &fork();
  }
}

VectorClock VectorClock::make_fork(uint64_t prefix, uint64_t bit,
                                   std::array<VectorClock, 2> sides) {
  thread_local uint64_t forks = 0;
  return VectorClock(new Fork{{prefix, bit}, std::move(sides), ++forks});
}

VectorClock VectorClock::join_alike(const VectorClock& a, const VectorClock& b) {
  if (a.root_->bit == 0) {
    std::array<uint32_t, kLanes> times{};
    for (int i = 0; i < kLanes; ++i) times[i] = std::max(a.leaf().times[i], b.leaf().times[i]);
    if (times == b.leaf().times) return b;
    return times == a.leaf().times ? a : VectorClock(new Leaf{{a.root_->prefix}, times});
  }
  Fork& ours = a.fork();
  Fork& theirs = b.fork();
  if (theirs.is_known_to_cover(ours)) return b;
  if (ours.is_known_to_cover(theirs)) return a;
  std::array sides{join(ours.sides[0], theirs.sides[0]), join(ours.sides[1], theirs.sides[1])};
  if (sides == theirs.sides) {
    theirs.covers = {ours.id, theirs.covers[0]};
    return b;
  }
  if (sides != ours.sides) return make_fork(ours.prefix, ours.bit, std::move(sides));
  ours.covers = {theirs.id, ours.covers[0]};
  return a;
}

/// Gives back one of its arguments wherever it can, so that tries go on sharing their parts.
VectorClock VectorClock::join(const VectorClock& a, const VectorClock& b) {
  if (!a || !b || a == b) return a ? a : b;
  const Node& high = *a.root_;
  const Node& low = *b.root_;
  if (high.bit < low.bit) return join(b, a);
  if (high.bit == low.bit && high.prefix == low.prefix) return join_alike(a, b);
  if (high.bit > low.bit && bits_above(low.prefix, high.bit) == high.prefix) {
    std::array sides = a.fork().sides;
    sides[(low.prefix & high.bit) != 0 ? 1 : 0] |= b;
    return sides == a.fork().sides ? a : make_fork(high.prefix, high.bit, std::move(sides));
  }
  const uint64_t bit = std::bit_floor(high.prefix ^ low.prefix);
  return make_fork(bits_above(high.prefix, bit), bit,
                   (high.prefix & bit) == 0 ? std::array{a, b} : std::array{b, a});
}

Mask VectorClock::lanes_after(uint64_t key, uint32_t time) const {
  const VectorClock* at = this;
  while (at->root_->bit != 0) at = &at->fork().sides[(key & at->root_->bit) != 0 ? 1 : 0];
  if (at->root_->prefix != key) return 0;
  const std::array<uint32_t, kLanes>& times = at->leaf().times;
  return lanes_where([&](int lane) { return time < times[lane]; });
}

VectorClock VectorClock::of_block(uint32_t block, uint32_t time) {
  return of_lanes(block, kEveryWarp, kAllLanes, time);
}

VectorClock VectorClock::of_lanes(uint32_t block, uint32_t warp, Mask lanes, uint32_t time) {
  return make_leaf(key_of(block, warp), lanes, time);
}

VectorClock VectorClock::of(const Event& event) {
  return make_leaf(key_of(event), event.lanes, event.count);
}

Mask VectorClock::lanes_of(const Event& event) const {
  return root_ ? event.lanes & lanes_after(key_of(event), event.count - 1) : 0;
}

VectorClock VectorClock::events() const {
  if (root_ && root_->bit == kEventBit) return fork().sides[1];
  return root_ && (root_->prefix & kEventBit) != 0 ? *this : VectorClock();
}

VectorClock VectorClock::make_leaf(uint64_t key, Mask lanes, uint32_t time) {
  VectorClock clock(new Leaf{{key}});
  std::array<uint32_t, kLanes>& times = clock.leaf().times;
  for (int lane = 0; lane < kLanes; ++lane) times[lane] = has(lanes, lane) ? time : 0;
  return clock;
}

VectorClock VectorClock::of_loads(uint32_t block, uint32_t warp, Mask lanes, uint32_t time) {
  return of_lanes(block, kLoadsOnly + warp, lanes, time);
}

Mask VectorClock::knows(uint32_t block, uint32_t warp, uint32_t time, bool loads) const {
  if (!root_) return 0;
  if (lanes_after(key_of(block, kEveryWarp), time) != 0) return kAllLanes;
  return lanes_after(key_of(block, warp), time) |
         (loads ? lanes_after(key_of(block, kLoadsOnly + warp), time) : 0);
}

}  // namespace adjudge::emulator
