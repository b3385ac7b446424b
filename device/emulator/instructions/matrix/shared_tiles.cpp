#include "device/emulator/instructions/matrix/shared_tiles.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

constexpr uint32_t kPieceBytes = 16;
constexpr int kPiecesOfTile = 2 * kTileLines;
/// A descriptor has 14 bits for a number of pieces.
constexpr uint32_t kAddressablePieces = 1 << 14;

/// A matrix descriptor. Its offsets count pieces.
class Descriptor {
 public:
  explicit Descriptor(uint64_t bits)
      : start_(bits % kAddressablePieces),
        leading_((bits >> 16) % kAddressablePieces),
        stride_((bits >> 32) % kAddressablePieces),
        pattern_row_(bits >> 49 & 7),
        width_(bits >> 62 == 0 ? 1 : 16 >> (bits >> 62)) {}

  uint32_t start() const { return start_ * kPieceBytes; }

  /// The address of the first or second half of a line.
  uint32_t along(uint32_t line, uint32_t half) const {
    return swizzled(line / 8 * stride_ + line % 8 * width_ + half * (width_ == 1 ? leading_ : 1));
  }
  /// That of element `k` of the lines from 8 * `tile` on.
  uint32_t across(uint32_t tile, uint32_t k) const {
    if (width_ == 1) return swizzled(tile * stride_ + k % 8 + k / 8 * leading_);
    return swizzled(tile % width_ + tile / width_ * leading_ + k % 8 * width_ + k / 8 * stride_);
  }

 private:
  /// Each row of 128 bytes permutes its pieces by its own number.
  uint32_t swizzled(uint32_t offset) const {
    const uint32_t piece = (start_ + offset) % kAddressablePieces;
    return (piece ^ ((piece / 8 - pattern_row_) & (width_ - 1))) * kPieceBytes;
  }

  uint32_t start_, leading_, stride_, pattern_row_;
  uint32_t width_;  ///< Of the swizzle.
};

std::string place_in_shared(const Grid& grid, uint32_t slot, int64_t address) {
  const Field field = grid.shared_fields[slot];
  const std::string& name = grid.program.shared[slot].name;
  return fmt::format("offset {} of {}shared {} ({} bytes)", address - field.offset,
                     slot == kDynamicSharedSlot ? "dynamic " : "",
                     name.empty() ? "memory" : "'" + name + "'", field.bytes);
}

}  // namespace

void SharedTile::read(const Warp& warp, const Instruction& in, uint64_t bits, int count,
                      bool transposed) {
  const Block& block = *warp.block;
  const Grid& grid = *block.grid;
  const Descriptor descriptor(bits);
  const std::optional<uint32_t> holder = shared_slot_at(grid, descriptor.start());
  if (!holder) {
    fault(warp, in, 0,
          fmt::format("out-of-bounds wgmma tile: its descriptor {:#018x} starts at {}, where "
                      "shared memory holds nothing",
                      bits, descriptor.start()),
          Defect::bounds);
  }
  const uint32_t slot = *holder;
  const Field field = grid.shared_fields[slot];
  pieces.clear();
  undefined = {};
  undefined_place.clear();
  for (int tile = 0; tile < count / kTileLines; ++tile) {
    auto& words = lines[tile].words;
    for (int piece = 0; piece < kPiecesOfTile; ++piece) {
      const int line = piece / 2, half = piece % 2;
      const uint32_t at = transposed ? descriptor.across(tile, piece)
                                     : descriptor.along(tile * kTileLines + line, half);
      if (at < field.offset || at + kPieceBytes > field.offset + field.bytes) {
        fault(warp, in, 0,
              "out-of-bounds read of a wgmma tile at " + place_in_shared(grid, slot, at),
              Defect::bounds, fmt::format("; its descriptor is {:#018x}", bits));
      }
      const std::byte* from = &block.shared[at];
      if (transposed) {
        auto* halves = reinterpret_cast<uint16_t*>(words[piece / 2]) + piece % 2;
        for (int i = 0; i < kTileLines; ++i) std::memcpy(halves + 2 * i, from + 2 * i, 2);
      } else {
        for (int i = 0; i < 4; ++i) std::memcpy(&words[4 * half + i][line], from + 4 * i, 4);
      }
      if (!block.checkers) continue;
      pieces.push_back(at);
      const uint8_t* marks = &block.shared_unwritten[at];
      __uint128_t any;
      std::memcpy(&any, marks, sizeof any);
      for (uint32_t i = 0; any != 0 && i < kPieceBytes; ++i) {
        if (marks[i] == 0) continue;
        undefined[tile] |= 1 << (transposed ? i / 2 : line);
        if (undefined_place.empty()) undefined_place = place_in_shared(grid, slot, at + i);
      }
    }
  }
}

std::vector<Interval> footprint_of(std::initializer_list<std::span<const uint32_t>> pieces) {
  std::array<Mask, kAddressablePieces / kLanes> present{};
  for (const auto& some : pieces) {
    for (const uint32_t at : some)
      present[at / kPieceBytes / kLanes] |= kLaneBit[at / kPieceBytes % kLanes];
  }
  std::vector<Interval> runs;
  for (uint32_t word = 0; word < present.size(); ++word) {
    for_each_bit(present[word], [&](int bit) {
      const uint64_t at = (uint64_t{word} * kLanes + bit) * kPieceBytes;
      if (runs.empty() || runs.back().end != at) runs.push_back({at, at});
      runs.back().end += kPieceBytes;
    });
  }
  return runs;
}

}  // namespace adjudge::emulator
