#include "core/io/nanovdb/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/model/error.hpp"

namespace adjudge::nanovdb {
namespace {

static_assert(std::endian::native == std::endian::little);

using enum DType;
constexpr std::array<Layout, 13> kLayouts{{
    {1, Kind::value, {f32, 1}, 28, 64, 20, 32, {96, 1088, 8256}},
    {2, Kind::value, {f64, 1}, 32, 96, 24, 32, {128, 1088, 8256}},
    {4, Kind::value, {i32, 1}, 28, 64, 20, 32, {96, 1088, 8256}},
    {5, Kind::value, {i64, 1}, 32, 96, 24, 32, {128, 1088, 8256}},
    {6, Kind::value, {f32, 3}, 28, 96, 20, 32, {128, 1088, 8256}},
    {7, Kind::value, {f64, 3}, 32, 128, 24, 64, {160, 1120, 8288}},
    {10, Kind::value, {u32, 1}, 28, 64, 20, 32, {96, 1088, 8256}},
    {17, Kind::value, {f32, 4}, 28, 96, 20, 64, {128, 1120, 8288}},
    {18, Kind::value, {f64, 4}, 32, 160, 24, 64, {160, 1152, 8320}},
    {19, Kind::index, {i64, 1}, 32, 96, 24, 32, {96, 1088, 8256}},
    {20, Kind::on_index, {i64, 1}, 32, 96, 24, 32, {96, 1088, 8256}},
    {21, Kind::index_mask, {i64, 1}, 32, 96, 24, 32, {160, 1088, 8256}},
    {22, Kind::on_index_mask, {i64, 1}, 32, 96, 24, 32, {160, 1088, 8256}},
}};

/// By code, for the message about one that is not supported.
constexpr std::array<std::string_view, 27> kTypeNames{
    "Unknown",   "Float",       "Double",     "Int16",  "Int32",   "Int64", "Vec3f",
    "Vec3d",     "Mask",        "Half",       "UInt32", "Boolean", "RGBA8", "Fp4",
    "Fp8",       "Fp16",        "FpN",        "Vec4f",  "Vec4d",   "Index", "OnIndex",
    "IndexMask", "OnIndexMask", "PointIndex", "Vec3u8", "Vec3u16", "UInt8"};

int32_t slot_edge(int level) { return level == 0 ? 1 : kEdges.at(level - 1); }

}  // namespace

std::string coord_text(const Coord& coord) {
  return fmt::format("({},{},{})", coord[0], coord[1], coord[2]);
}

std::string ValueType::name() const { return fmt::format("{}x{}", name_of(dtype), channels); }

void check_version(uint32_t version) {
  if (major_of(version) == kMajorVersion) return;
  throw InputError(fmt::format("it has NanoVDB version {}.{}; only major version {} is supported",
                               major_of(version), version >> 10 & 2047, kMajorVersion));
}

size_t Layout::node_size(int level) const {
  return level == 0 && kind != Kind::value ? tables[0] : slot(level, kSlots.at(level));
}

const Layout& layout_of(Kind kind, ValueType type) {
  for (const Layout& layout : kLayouts) {
    if (layout.kind == kind && (kind != Kind::value || layout.type == type)) return layout;
  }
  throw InputError(fmt::format("NanoVDB has no grid of {}", type.name()));
}

const Layout& layout_of(uint32_t code) {
  const auto* found = std::ranges::find(kLayouts, code, &Layout::code);
  if (found != kLayouts.end()) return *found;
  throw InputError(fmt::format(
      "its type is {}; the supported ones are Float, Double, Int32, UInt32, Int64, Vec3f, Vec3d, "
      "Vec4f, Vec4d, Index, OnIndex, IndexMask and OnIndexMask",
      code < kTypeNames.size() ? std::string(kTypeNames[code]) : fmt::format("number {}", code)));
}

int slot_of(const Coord& voxel, int level) {
  const int32_t side = kEdges.at(level) / slot_edge(level);
  int slot = 0;
  for (const int32_t position : voxel)
    slot = slot * side + (position & (kEdges[level] - 1)) / slot_edge(level);
  return slot;
}

Coord slot_origin(const Coord& node, int level, int slot) {
  const int32_t edge = slot_edge(level);
  const int32_t side = kEdges.at(level) / edge;
  return {node[0] + slot / side / side * edge, node[1] + slot / side % side * edge,
          node[2] + slot % side * edge};
}

Coord node_origin(const Coord& voxel, int level) {
  const int32_t mask = -kEdges.at(level);
  return {voxel[0] & mask, voxel[1] & mask, voxel[2] & mask};
}

uint64_t key_of(const Coord& voxel) {
  uint64_t key = 0;
  for (const int32_t position : voxel) key = key << 21 | static_cast<uint32_t>(position) >> 12;
  return key;
}

uint64_t ranks_of(std::span<const std::byte> buffer, size_t leaf) {
  uint64_t ranks = 0;
  uint64_t before = 0;
  for (int word = 0; word < 7; ++word) {
    before += std::popcount(get<uint64_t>(buffer, leaf + at::kLeafActive + 8 * word));
    ranks |= before << (9 * word);
  }
  return ranks;
}

std::string name_in_header(std::span<const std::byte> buffer) {
  const auto name = get<std::array<char, 256>>(buffer, at::kName);
  return {name.begin(), std::ranges::find(name, '\0')};
}

}  // namespace adjudge::nanovdb
