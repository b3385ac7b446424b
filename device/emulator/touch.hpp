// What a launch does to global memory, for checks between launches.
#pragma once

#include <optional>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {

/// The bytes of one buffer that one line of source uses in one way.
struct Touch {
  std::string kernel;
  std::string place;
  bool writes = false;
  bool strong = false;  ///< Volatile, or atomic for the whole GPU at least.
  bool polls = false;   ///< It may be waiting for another's write.
  /// The host may take part: it is volatile or has system scope, or it is a write of a kernel that
  /// ran a fence of that scope.
  bool system = false;
  std::optional<uint64_t> constant;  ///< If it stores this alone, whatever the thread or block.
  std::vector<Interval> bytes;       ///< Addresses as the host sees them, sorted and apart.
};

}  // namespace adjudge::emulator
