// The cp.async copies that a warp has started and not yet waited for.
#pragma once

#include <list>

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

struct AsyncCopies {
  std::list<AsyncCopy> in_flight;
  std::array<uint32_t, kLanes> committed{};
};

/// Lands the copies of `lanes`, but for their latest committed groups. -1 lands the open one too.
void land_copies(Warp& warp, Mask lanes, int64_t pending_groups);

}  // namespace adjudge::emulator
