// The cp.async copies that a warp has started and not yet waited for.
#pragma once

#include <list>

#include "device/emulator/checks/vector_clock.hpp"
#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

struct AsyncCopy {
  Access target;
  Mask lanes = 0;                        ///< Those still in flight.
  std::array<uint32_t, kLanes> group{};  ///< Each thread numbers its own groups.
  std::byte bytes[kLanes][16] = {};
  uint8_t unwritten[kLanes][16] = {};
  std::vector<Access> sources;  ///< Those that the race checker has seen.
};

/// The copies that one cp.async.mbarrier.arrive has handed to its barrier.
struct TrackedCopies {
  uint32_t number = 0;
  Mask lanes = 0;
  std::array<uint32_t, kLanes> group{};  ///< Of each thread's last.
};

struct AsyncCopies {
  std::list<AsyncCopy> in_flight;
  std::list<TrackedCopies> tracked;
  std::array<uint32_t, kLanes> committed{};
  std::array<uint32_t, kLanes> bulk_committed{};  ///< Bulk copies have groups of their own.
};

/// Lands the copies of `lanes`, but for their latest committed groups. -1 lands the open one too.
void land_copies(Warp& warp, Mask lanes, int64_t pending_groups);
/// Lands all copies of `lanes`. Their bytes stay theirs until the event that it gives is known.
Event track_copies(Warp& warp, Mask lanes);

}  // namespace adjudge::emulator
