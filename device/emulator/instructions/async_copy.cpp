// cp.async. A copy reads its source at once, but lands as late as it may: at the wait that covers
// it.
#include <cstring>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// Far more than shared memory holds. Beyond it the oldest lands unasked, as it may on a GPU.
constexpr size_t kMaxCopiesInFlight = 4096;
/// A wait for a later batch covers the earlier ones too, so few are kept.
constexpr size_t kMaxTracked = 64;

/// With `done`, the copy keeps its bytes until that event is known.
void land(Warp& warp, AsyncCopy& copy, Mask lanes, const Event* done = nullptr) {
  const Access& target = copy.target;
  for_each_bit(lanes, [&](int lane) {
    std::memcpy(target.at(lane), copy.bytes[lane], target.size);
    if (!target.region.unwritten) return;
    std::memcpy(target.region.unwritten + target.offsets[lane], copy.unwritten[lane], target.size);
  });
  copy.lanes &= ~lanes;
  if (!warp.block->checkers) return;
  RaceChecker& races = warp.block->checkers->races;
  races.on_landing(warp, target, lanes, done);
  for (const Access& source : copy.sources)
    races.on_landing(warp, source, lanes & source.lanes, done);
}

/// The sources are the two addresses, and how many bytes to read; the rest become zero.
void start_copy(Warp& warp, const Instruction& in, Mask lanes) {
  const uint32_t size = in.mode & 0xFF;
  const Lanes<uint32_t> wanted(warp, in, 2);
  const Mask too_long = lanes & lanes_where([&](int lane) { return wanted[lane] > size; });
  if (too_long != 0)
    fault(warp, in, first_of(too_long), "cp.async reads more bytes than it copies");
  AsyncCopies& copies = warp.block->copies[warp.index];
  for (Access target(warp, in, Use::copy_to, size, lanes); target.next();) {
    AsyncCopy& copy = copies.in_flight.emplace_back(target, target.lanes, copies.committed);
    for_each_group(target.lanes, wanted, [&](Mask alike, uint32_t count) {
      Access source(warp, in, Use::copy_from, count, count == 0 ? 0 : alike, in.source(1), 0,
                    Space::global);
      for (source.alignment = size; source.next();) {
        if (source.history) copy.sources.push_back(source);
        for_each_bit(source.lanes, [&](int lane) {
          std::memcpy(copy.bytes[lane], source.at(lane), count);
          if (!source.region.unwritten) return;
          std::memcpy(copy.unwritten[lane], source.region.unwritten + source.offsets[lane], count);
        });
      }
    });
  }
  if (copies.in_flight.size() <= kMaxCopiesInFlight) return;
  land(warp, copies.in_flight.front(), copies.in_flight.front().lanes);
  copies.in_flight.pop_front();
}

void commit_group(Warp& warp, const Instruction& /*in*/, Mask lanes) {
  for_each_bit(lanes, [&](int lane) { ++warp.block->copies[warp.index].committed[lane]; });
}

/// The immediate is how many of the latest groups may stay in flight, or -1 for not even the open
/// one.
void wait_for_groups(Warp& warp, const Instruction& in, Mask lanes) {
  land_copies(warp, lanes, in.immediate);
  Checkers* checkers = warp.block->checkers;
  const AsyncCopies& copies = warp.block->copies[warp.index];
  if (!checkers || copies.tracked.empty()) return;
  // It also covers those that an mbarrier tracks, if their groups are old enough.
  for (const TrackedCopies& tracked : copies.tracked) {
    const Mask due = lanes & tracked.lanes & lanes_where([&](int lane) {
                       return copies.committed[lane] - tracked.group[lane] > in.immediate;
                     });
    if (due == 0) continue;
    HappensBefore& order = checkers->races.order;
    order.learn(warp.index, due, {Event::copies, order.block(), warp.index, due, tracked.number});
  }
}

void decode_cp(Decoder& d) {
  d.require("async");
  if (d.accept("bulk")) return decode_bulk_copy(d);
  if (d.accept("mbarrier")) return decode_copy_arrival(d);
  if (d.accept("commit_group")) {
    d.emit(commit_group, {}, {});
    return;
  }
  if (const int wait = d.choose({"wait_group", "wait_all"}); wait >= 0) {
    const int64_t pending = wait == 0 ? int64_t{uint32_t(d.integer(0))} : -1;
    d.emit(wait_for_groups, {}, {}).immediate = pending;
    return;
  }
  const bool caches_all = d.require({"cg", "ca"}) == 1;
  if (d.space() != Space::shared || d.space() != Space::global)
    d.fail("it copies to .shared from .global");
  const uint64_t size = d.integer(2);
  if (size != 16 && !(caches_all && (size == 4 || size == 8)))
    d.fail("it copies 16 bytes, or with .ca 4 or 8");
  const size_t operands = d.operand_count() - d.accept("L2::cache_hint");
  d.term(d.operand_count() - 1);
  skip_cache_hints(d, 0);
  if (operands > 4) d.fail("too many operands");
  Operand wanted = d.constant(size);
  if (operands == 4) {
    const auto symbol = d.find(d.term(3).name);
    wanted = symbol && symbol->type == Type::pred
                 ? d.compute(select_handler(Width::word), Width::word,
                             {d.constant(0), wanted, d.source(3, Type::pred)})
                 : d.source(3, Type::u32);
  }
  const AddressOperand to = d.address(0, Space::shared);
  const Operand from = emit_address(d, d.address(1, Space::global));
  Instruction& in = d.emit(access_step(start_copy, to, Type::b32), {}, {to.base, from, wanted});
  in.work *= 4;
  in.mode = size | kNeedsNoProxyFence;
  in.flow = Flow::decides;
}

}  // namespace

void land_copies(Warp& warp, Mask lanes, int64_t pending_groups) {
  AsyncCopies& copies = warp.block->copies[warp.index];
  for (AsyncCopy& copy : copies.in_flight) {
    const Mask due = lanes_where(
        [&](int lane) { return copies.committed[lane] - copy.group[lane] > pending_groups; });
    if ((due & lanes & copy.lanes) != 0) land(warp, copy, due & lanes & copy.lanes);
  }
  copies.in_flight.remove_if([](const AsyncCopy& copy) { return copy.lanes == 0; });
}

Event track_copies(Warp& warp, Mask lanes) {
  AsyncCopies& copies = warp.block->copies[warp.index];
  const Checkers* checkers = warp.block->checkers;
  const Event done{Event::copies, checkers ? checkers->races.order.block() : 0, warp.index, lanes,
                   copies.tracked.empty() ? 1 : copies.tracked.back().number + 1};
  TrackedCopies& tracked = copies.tracked.emplace_back(done.count, lanes);
  for (AsyncCopy& copy : copies.in_flight) {
    Event own = done;
    own.lanes &= copy.lanes;
    for_each_bit(own.lanes, [&](int lane) { tracked.group[lane] = copy.group[lane]; });
    if (own.lanes != 0) land(warp, copy, own.lanes, &own);
  }
  copies.in_flight.remove_if([](const AsyncCopy& copy) { return copy.lanes == 0; });
  if (copies.tracked.size() > kMaxTracked) copies.tracked.pop_front();
  return done;
}

Opcodes async_copy_opcodes() { return {{"cp", decode_cp}}; }

}  // namespace adjudge::emulator
