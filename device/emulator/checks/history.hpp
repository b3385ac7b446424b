// What the race checker remembers of each byte of memory.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace adjudge::emulator {

/// One thread's access. A clock of 0 means that there was none.
struct Stamp {
  static constexpr uint32_t kInFlight =
      (1U << 31) - 1;                         ///< The clock of a copy that has not landed.
  static constexpr uint32_t kWholeWarp = 32;  ///< Several lanes wrote the same value.
  static constexpr uint32_t kLastSite = (1U << 22) - 1;

  uint64_t clock : 31 = 0;
  uint64_t warp : 5 = 0;
  uint64_t lane : 6 = 0;
  uint64_t site : 22 = 0;  ///< The instruction.
};

/// Two are enough: if a write is ordered after the two that are furthest apart, in blocks, warps or
/// lanes, then the barriers that order it cover the rest too.
using StampPair = std::array<Stamp, 2>;

/// The history of 1 KiB, in cells as large as the smallest access. Each list is empty until used.
struct HistoryPage {
  static constexpr int kBits = 10;

  int cell_bits = 4;
  std::vector<Stamp> writes;
  std::vector<StampPair> reads;
  std::vector<StampPair> atomics;
};

using HistoryPages = std::unordered_map<uint64_t, HistoryPage>;

/// The history of global memory in one launch, in parts so that cores seldom wait for each other.
struct GlobalHistory {
  struct Part {
    std::mutex mutex;
    HistoryPages pages;
  };
  std::array<Part, 17> parts;
};

}  // namespace adjudge::emulator
