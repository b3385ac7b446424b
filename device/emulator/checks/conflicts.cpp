#include "device/emulator/checks/conflicts.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {
namespace {

using enum AccessKind::Role;

AccessKind::Role role_of(Use use, const Instruction& in, Space space) {
  const auto is = [&](uint32_t bits) { return (in.mode & bits) != 0; };
  switch (use) {
    case Use::read:
      if (is(kVolatile)) {
        // Within a block, a single look is far more often at data that lacks its barrier.
        const bool looks_at_flag = is(kOnlyDecides) && space == Space::global && !is_float(in.type);
        if (looks_at_flag || is(kPoll | kSeedsSwap)) return volatile_poll;
        return is(kOnlyDecides) ? volatile_peek : volatile_load;
      }
      if (is(kStrong)) return atomic_load;
      return is(kSeedsSwap) ? swap_seed : is(kNonCoherent) ? cached_load : load;
    case Use::write:
      return is(kVolatile) ? volatile_store : is(kStrong) ? atomic_store : store;
    case Use::atomic:
      return in.dests == 0 ? reduction : is(kPoll | kCompareSwap) ? polling_update : update;
    case Use::copy_from:
    case Use::async_read:
      return copy_source;
    case Use::async_update:
      return reduction;
    default:
      return store;
  }
}

bool is_volatile_data(AccessKind kind) {
  return kind.role == volatile_load || kind.role == volatile_peek || kind.role == volatile_store;
}

bool may_poll(AccessKind kind) {
  return kind.role == volatile_poll || kind.role == atomic_load || kind.role == polling_update;
}

std::array<std::byte, 16> stored_by(const Warp& warp, const Instruction& in, int lane) {
  std::array<std::byte, 16> bytes{};
  const size_t size = size_of(in.type);
  for (int s = 1; s < in.sources; ++s) {
    std::memcpy(&bytes[(s - 1) * size],
                warp.data(in.source(s)) + lane * bytes_of(in.source(s).width) / kLanes, size);
  }
  return bytes;
}

std::string_view name_of(AccessKind kind, Stamp stamp) {
  if (stamp.time == Stamp::kInFlight) return "asynchronous copy";
  if (kind.is_strong() && !is_volatile_data(kind)) return "atomic access";
  return kind.writes() ? "write" : "read";
}

std::string remedy(const Warp& warp, const Conflict& conflict) {
  if (conflict.earlier.time == Stamp::kInFlight) {
    return "cp.async.wait_group would order them, followed by a barrier if the threads differ";
  }
  if (clash_of(conflict.kind, conflict.earlier_kind) == Clash::across_blocks) {
    return "an atomic of block scope is not atomic to other blocks, so both need device scope";
  }
  const Block& block = *warp.block;
  const bool same_block = conflict.earlier_block == block.linear_index;
  const auto is_earlier = [&](const auto& it) {
    return it->linear_index == conflict.earlier_block;
  };
  if (!same_block && std::ranges::any_of(block.cluster->blocks, is_earlier)) {
    return "a cluster.sync() between them would order them, or an mbarrier or a flag that releases "
           "and acquires at cluster scope";
  }
  if (same_block && !block.mbarriers.empty()) {
    return conflict.lacks_acquire()
               ? "a .relaxed wait needs a fence after it"
               : "a __syncthreads() between them would order them. An mbarrier orders only the "
                 "threads that arrive with those that wait for that phase, so each must arrive, or "
                 "sync with one that then does";
  }
  const bool is_volatile =
      is_volatile_data(conflict.kind) || is_volatile_data(conflict.earlier_kind);
  const std::string_view means =
      conflict.lacks_acquire()
          ? (same_block ? "a __threadfence_block() after the flag or lock is read"
                        : "a __threadfence() after the flag or lock is read")
      : !same_block ? "a grid-wide sync, or a flag with a __threadfence() before it is set and "
                      "another after it is read,"
      : conflict.earlier.warp() == warp.index
          ? "a __syncwarp() between them, or a __syncthreads() if other warps share the data,"
          : "a __syncthreads() between them";
  return fmt::format("{}{} would order them", is_volatile ? "volatile orders nothing, but " : "",
                     means);
}

}  // namespace

AccessKind kind_of(const Access& access) {
  const Instruction& in = access.instruction;
  return {role_of(access.use, in, access.space),
          (in.mode & kBlockScope) != 0 && access.space == Space::global};
}

AccessKind kind_of_superseded(const Instruction& in) {
  return {role_of(in.dests > 0 ? Use::read : Use::write, in, Space::global)};
}

Clash clash_of(AccessKind a, AccessKind b) {
  if (a.role > b.role) std::swap(a, b);
  if (!b.writes() || b.role == superseded) return Clash::never;
  if (a.role == cached_load) return Clash::even_if_ordered;
  // A compare-and-swap loop is right whichever value its first read gets.
  if (a.role == swap_seed && b.is_strong()) return Clash::never;
  if (!a.is_strong() || !b.is_strong()) return Clash::always;
  // PTX takes volatile for atomic. Here it is so only as a flag that is polled.
  if (a.role == volatile_load || (b.role == volatile_store && !may_poll(a))) return Clash::always;
  return a.narrow || b.narrow ? Clash::across_blocks : Clash::never;
}

int first_alias_of(const Access& access, int lane) {
  return first_of(access.lanes & lanes_where([&](int other) {
                    return access.offsets[other] == access.offsets[lane];
                  }));
}

bool stores_same(const Warp& warp, const Access& access, int lane, int alias, uint32_t at,
                 uint32_t bytes) {
  const Instruction& in = access.instruction;
  if (access.use == Use::copy_to) {
    const auto* from = warp.as<const uint64_t>(in.source(1));
    const auto* sizes = warp.as<const uint32_t>(in.source(2));
    return sizes[lane] == sizes[alias] && (sizes[lane] == 0 || from[lane] == from[alias]);
  }
  const std::array<std::byte, 16> own = stored_by(warp, in, lane);
  if (alias != lane) return std::memcmp(&own[at], &stored_by(warp, in, alias)[at], bytes) == 0;
  return std::memcmp(&own[at], access.at(lane) + at, bytes) == 0;
}

void report_conflict(const Warp& warp, const Access& access, const Conflict& conflict) {
  using enum Conflict::Verdict;
  const Grid& grid = *warp.block->grid;
  const Instruction& in = access.instruction;
  const Instruction& other = grid.program.code[conflict.earlier.site()];
  const bool of_texture = ((in.mode | other.mode) & kTextureCache) != 0;
  // To read a texel and then replace it is the usual way to work in place.
  if (of_texture && conflict.verdict == cached_first) return;
  const bool of_load = may_be_dropped(conflict.earlier_kind) ||
                       (may_be_dropped(conflict.kind) && (in.flow == Flow::memory || of_texture));
  const Weight weight = conflict.verdict == race
                            ? (of_load ? Weight::unless_dropped : Weight::failure)
                        : conflict.verdict == stale_cache ? Weight::failure
                                                          : Weight::note;
  report(*warp.block, Defect::race, weight, in, other, [&] {
    const std::string what = access_name(grid, access, conflict.lane);
    const std::string earlier =
        fmt::format("{} at {}, by {}{}", name_of(conflict.earlier_kind, conflict.earlier),
                    place_of(grid.program, other),
                    thread_name(grid, conflict.earlier_block, conflict.earlier.thread()),
                    inlined_from(grid.program, other));
    const auto say = [&](std::string_view title, const std::string& more) {
      return diagnostic(warp, in, conflict.lane, fmt::format("{}: {}", title, what), more);
    };
    if (of_texture && !conflict.kind.writes()) {
      return say("data race", "; it goes through the texture cache, which may miss the " + earlier +
                                  "; only a later kernel is sure to see that write");
    }
    switch (conflict.verdict) {
      case same_value:
        return say("harmless race", "; the " + earlier + ", stores the same value");
      case cached_first:
        return say("write to read-only data",
                   "; it follows the __ldg or const __restrict__ " + earlier);
      case stale_cache:
        return say("data race", "; it goes through the read-only cache, which may miss the " +
                                    earlier + "; drop __ldg or const __restrict__ for this data");
      default:
        return say("data race", fmt::format("; {} the {}; {}",
                                            conflict.earlier.time == Stamp::kInFlight
                                                ? "it comes before the wait for"
                                                : "nothing orders it with",
                                            earlier, remedy(warp, conflict)));
    }
  });
}

}  // namespace adjudge::emulator
