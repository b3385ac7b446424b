// The factors that wgmma reads from shared memory, where a descriptor says how they lie.
#pragma once

#include "device/emulator/execute/warp.hpp"
#include "device/emulator/instructions/matrix/tensor_core.hpp"

namespace adjudge::emulator {

/// Up to 256 lines of 32 bytes: rows of A, or columns of B.
struct SharedTile {
  static constexpr int kMaxLines = 256;

  /// A `transposed` one has 16-bit elements, of which those of 8 lines lie side by side. Faults if
  /// it leaves the variable in which it starts.
  void read(const Warp& warp, const Instruction& in, uint64_t descriptor, int count,
            bool transposed);

  std::array<PackedLines, kMaxLines / kTileLines> lines;

  // With checks on.

  /// Where its pieces of 16 bytes lie in Block::shared: 16 of them for each 8 lines.
  std::vector<uint32_t> pieces;
  /// For each 8 lines, a bit for each of them that has an undefined byte.
  std::array<uint8_t, kMaxLines / kTileLines> undefined{};
  std::string undefined_place;  ///< Names the first such byte, or is empty.
};

struct SharedTiles {
  SharedTile a, b;
};

/// The bytes of some pieces, in order and in as few runs as can be.
std::vector<Interval> footprint_of(std::initializer_list<std::span<const uint32_t>> pieces);

}  // namespace adjudge::emulator
