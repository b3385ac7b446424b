// Where things lie in a buffer of NanoVDB's ABI 32. For the reader and the builder alone.
//
//     grid header | tree header | root and its table | upper nodes | lower nodes | leaves
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "core/io/nanovdb/grid.hpp"

namespace adjudge::nanovdb {

/// "NanoVDB0" marks both files and grids in older releases; newer ones use "NanoVDB1" and
/// "NanoVDB2".
inline constexpr uint64_t kOldMagic = 0x304244566f6e614e;
inline constexpr uint64_t kGridMagic = 0x314244566f6e614e;
inline constexpr uint64_t kFileMagic = 0x324244566f6e614e;
inline constexpr uint32_t kMajorVersion = 32;
inline constexpr uint32_t kWrittenVersion = kMajorVersion << 21 | 6 << 10;
inline constexpr size_t kAlignment = 32;
inline constexpr int kLeafVoxels = 512;

inline uint32_t major_of(uint32_t version) { return version >> 21; }
/// Throws InputError for another major version.
void check_version(uint32_t version);

/// Byte offsets. Those of the headers count from the start of the buffer.
namespace at {
inline constexpr size_t kChecksum = 8, kVersion = 16, kFlags = 20, kGridIndex = 24, kGridCount = 28,
                        kGridSize = 32, kName = 40, kMapF32 = 296, kMapF64 = 384, kWorldBox = 560,
                        kVoxelSize = 608, kClass = 632, kType = 636, kBlindData = 640,
                        kValueCount = 656;
/// Offsets from the tree to the leaves, lower nodes, upper nodes and root, and then their counts.
inline constexpr size_t kTree = 672, kNodeCounts = 704, kTileCounts = 716, kVoxelCount = 728,
                        kHeadersEnd = 736;
inline constexpr size_t kRootEntryCount = 24, kEntryChild = 8, kEntryActive = 16;
inline constexpr size_t kNodeActive = 32;
inline constexpr size_t kLeafSpan = 12, kLeafActive = 16, kLeafFirstIndex = 80, kLeafRanks = 88,
                        kLeafExtraMask = 96;
}  // namespace at

/// Levels count from the leaves, at 0, to the root, at 3.
inline constexpr int kRootLevel = 3;
inline constexpr std::array<int, 3> kSlots{kLeafVoxels, 16 * 16 * 16, 32 * 32 * 32};

/// What depends on the grid's type.
struct Layout {
  uint32_t code;
  Kind kind;
  ValueType type;  ///< Of the background and tiles, which are indices in an index grid.
  size_t background;
  size_t root_size;
  size_t entry_value;
  size_t entry_size;
  std::array<size_t, 3> tables;  ///< By level: where a node's slots start.

  size_t value_size() const { return size_of(type.dtype) * type.channels; }
  /// A slot above the leaves holds either a value or the offset to a child.
  size_t slot_size(int level) const {
    return level == 0 ? value_size() : (value_size() + 7) / 8 * 8;
  }
  size_t slot(int level, int number) const { return tables.at(level) + number * slot_size(level); }
  size_t child_mask(int level) const { return at::kNodeActive + kSlots.at(level) / 8; }
  size_t node_size(int level) const;
};

/// `type` counts only for a value grid. Both throw InputError for a type that is not supported.
const Layout& layout_of(Kind kind, ValueType type);
const Layout& layout_of(uint32_t code);

/// The slot that holds a voxel in a node of this level, and the lowest voxel of a node's slot.
int slot_of(const Coord& voxel, int level);
Coord slot_origin(const Coord& node, int level, int slot);
/// The lowest voxel of the node of this level that holds a voxel.
Coord node_origin(const Coord& voxel, int level);
/// What names an upper node's place in the root's table.
uint64_t key_of(const Coord& voxel);

/// For an on_index leaf: the count of active voxels before each 64 but the first, in 9 bits each.
uint64_t ranks_of(std::span<const std::byte> buffer, size_t leaf);

// The callers of these have checked the offsets.
template <class T>
T get(std::span<const std::byte> bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}
template <class T>
void put(std::span<std::byte> bytes, size_t offset, const T& value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}
inline bool get_bit(std::span<const std::byte> bytes, size_t mask, int bit) {
  return (get<uint8_t>(bytes, mask + bit / 8) >> (bit % 8) & 1) != 0;
}
/// Where the nodes of a level start.
inline uint64_t nodes_start(std::span<const std::byte> buffer, int level) {
  return at::kTree + get<uint64_t>(buffer, at::kTree + 8 * level);
}
template <class T>
Transform transform_at(std::span<const std::byte> buffer, size_t offset) {
  const auto numbers = get<std::array<T, 21>>(buffer, offset);
  Transform transform;
  std::copy_n(&numbers[0], 9, transform.matrix.begin());
  std::copy_n(&numbers[9], 9, transform.inverse.begin());
  std::copy_n(&numbers[18], 3, transform.translation.begin());
  return transform;
}
std::string name_in_header(std::span<const std::byte> buffer);
/// Throws InputError if the buffer has a checksum that does not fit its content.
void verify_checksums(std::span<const std::byte> buffer);

}  // namespace adjudge::nanovdb
