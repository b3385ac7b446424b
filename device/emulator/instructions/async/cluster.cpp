// The barrier of a cluster, and addresses in its blocks.
#include "device/emulator/execute/cluster.hpp"

#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// What a generic address has beyond a shared one; the mode says whether it is generic.
uint64_t window_for_mode(const Instruction& in) {
  return in.mode != 0 ? window_base(kSharedWindow) : 0;
}

uint64_t rank_at(const Warp& warp, uint32_t address) {
  return slot_of(address) / warp.block->grid->shared_fields.size();
}

template <class T>
void map_address(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> addresses(warp, in, 0);
  const Lanes<uint32_t> ranks(warp, in, 1);
  const uint64_t window = window_for_mode(in);
  alignas(64) T mapped[kLanes] = {};
  for_each_bit(lanes, [&](int lane) {
    if (window != 0 && window_of(addresses[lane]) != kSharedWindow) return;
    mapped[lane] = window + map_to_rank(*warp.block->grid, uint32_t(addresses[lane]), ranks[lane]);
  });
  warp.set(in.dest(0), mapped, lanes);
}

template <class T>
void read_rank(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> addresses(warp, in, 0);
  alignas(64) uint32_t ranks[kLanes] = {};
  for_each_bit(lanes, [&](int lane) { ranks[lane] = rank_at(warp, uint32_t(addresses[lane])); });
  warp.set(in.dest(0), ranks, lanes);
}

void decode_mapa(Decoder& d) {
  d.require_architecture(90);
  const bool generic = !d.accept("shared::cluster");
  const Type type = generic ? d.type({Type::u64}) : d.type({Type::u32, Type::u64});
  d.emit(type == Type::u32 ? map_address<uint32_t> : map_address<uint64_t>, {d.dest(0, type)},
         {d.source(1, type), d.source(2, Type::u32)})
      .mode = generic;
}

void decode_getctarank(Decoder& d) {
  d.require_architecture(90);
  d.accept("shared::cluster");
  const Type type = d.type({Type::u32, Type::u64});
  d.emit(type == Type::u32 ? read_rank<uint32_t> : read_rank<uint64_t>, {d.dest(0, Type::u32)},
         {d.source(1, type)});
}

/// It differs from other collectives that do nothing, so that lanes at those do not meet it.
void gather_for_cluster(Warp& /*warp*/, const Instruction& /*in*/, Mask /*lanes*/) {}

}  // namespace

void is_own_shared(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint64_t> addresses(warp, in, 0);
  Mask own = lanes_where([&](int lane) { return window_of(addresses[lane]) == kSharedWindow; });
  for_each_bit(warp.block->grid->cluster_blocks > 1 ? own : 0, [&](int lane) {
    if (rank_at(warp, uint32_t(addresses[lane])) != warp.block->rank) own &= ~kLaneBit[lane];
  });
  set_predicate(warp, in.dest(0), own, lanes);
}

void decode_cluster_barrier(Decoder& d) {
  d.require_architecture(90);
  d.function.has_strong_read = true;
  d.accept("aligned");
  const bool waits = d.require({"arrive", "wait"}) == 1;
  const bool relaxed =
      d.choose({waits ? "acquire" : "release", waits ? "acquire" : "relaxed"}) == 1;
  d.emit({.run = gather_for_cluster, .control = Control::collective, .mode = waits}, {},
         {d.constant(kAllLanes)});
  d.emit({.run = waits ? wait_in_cluster : arrive_in_cluster,
          .work = kMemoryWork,
          .mode = (relaxed ? 0 : kRelease) | kBlockScope | kClusterScope,
          .flow = Flow::decides},
         {}, {});
}

Opcodes cluster_opcodes() { return {{"mapa", decode_mapa}, {"getctarank", decode_getctarank}}; }

}  // namespace adjudge::emulator
