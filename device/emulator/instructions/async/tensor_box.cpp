#include "device/emulator/instructions/async/tensor_box.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

using Element = TensorMap::Element;
using Position = std::array<int64_t, kMaxTensorRank>;

constexpr uint32_t kBoxAlignment = 128;
/// A NaN in every float format.
constexpr uint16_t kOutOfBoundsNan = 0x7FF7;

uint64_t rows_of(const TensorMap& map) {
  if (map.im2col) return map.im2col->pixels;
  uint64_t rows = 1;
  for (uint32_t axis = 1; axis < map.rank; ++axis)
    rows *= round_up(map.box[axis], map.element_strides[axis]) / map.element_strides[axis];
  return rows;
}

void step_to_next_row(const TensorMap& map, const TensorBox& box, Position& at) {
  for (uint32_t axis = 1; axis < map.rank; ++axis) {
    at[axis] += map.element_strides[axis];
    if (axis + 1 == map.rank) return;
    const int64_t end = map.im2col ? int64_t(map.sizes[axis]) + map.im2col->upper[axis - 1]
                                   : box.start[axis] + map.box[axis];
    if (at[axis] < end) return;
    at[axis] = map.im2col ? map.im2col->lower[axis - 1] : box.start[axis];
  }
}

/// Nothing, if the row lies outside the tensor.
std::optional<uint64_t> row_address(const TensorMap& map, const TensorBox& box,
                                    const Position& at) {
  uint64_t address = map.address;
  for (uint32_t axis = 1; axis < map.rank; ++axis) {
    const auto index = uint64_t(at[axis] + box.offsets[axis]);
    if (index >= map.sizes[axis]) return std::nullopt;
    address += index * map.strides[axis - 1];
  }
  return address;
}

}  // namespace

TensorMap read_tensor_map(Warp& warp, const Instruction& in, int lane, uint64_t address,
                          const TensorBox& box) {
  Transfer reader(warp, in, lane, AsyncOperation::Kind::tensor_map);
  if (window_of(address) == kSharedWindow || window_of(address) == kLocalWindow) {
    reader.fail("a tensor map in shared or local memory", Defect::fault,
                "it must be in global or constant memory, or a const __grid_constant__ parameter");
  }
  if (address % kTensorMapAlignment != 0)
    reader.fail("misaligned tensor map", Defect::alignment, "it needs 64 bytes");
  reader.operation.map_address = address;
  reader.resize(kTensorMapBytes);
  reader.read(Layout::run(Space::generic, address, kTensorMapBytes), {});
  TensorMapBytes bytes;
  std::ranges::copy(reader.data, bytes.begin());
  TensorMap map;
  try {
    map = decode_tensor_map(bytes);
  } catch (const Error& error) {
    reader.fail("a tensor map that is not valid", Defect::fault,
                reader.unwritten[0] != 0 ? "nothing has written it" : error.what());
  }
  if (map.rank != box.rank || map.im2col.has_value() != box.is_im2col) {
    reader.fail(fmt::format("a {}D {} copy with a {}D {} tensor map", box.rank,
                            box.is_im2col ? "im2col" : "tiled", map.rank,
                            map.im2col ? "im2col" : "tiled"));
  }
  const bool has_short_rows = map.swizzle != TensorMap::Swizzle::none &&
                              map.box[0] * map.element_bytes() < map.swizzle_bytes();
  if (map.interleave != TensorMap::Interleave::none || has_short_rows) {
    throw Unfinished{diagnostic(warp, in, lane,
                                fmt::format("the emulator does not model a tensor copy {}",
                                            map.interleave != TensorMap::Interleave::none
                                                ? "that is interleaved"
                                                : "whose rows are shorter than their swizzle"))};
  }
  return map;
}

std::pair<Layout, Layout> lay_out_box(Transfer& transfer, const TensorMap& map,
                                      const TensorBox& box, uint32_t shared) {
  const uint32_t element = map.element_bytes();
  if (shared % kBoxAlignment != 0) {
    transfer.fail("misaligned tensor copy", Defect::alignment,
                  "its shared memory must be aligned to 128 bytes, so declare that __align__(128)");
  }
  if (box.start[0] * element % kBulkPiece != 0) {
    transfer.fail(fmt::format("misaligned tensor copy from coordinate {}", box.start[0]),
                  Defect::alignment, "a box must start at a multiple of 16 bytes");
  }
  if (box.is_store && !box.is_im2col && std::ranges::min(box.start) < 0)
    transfer.fail("a tensor store with a negative coordinate", Defect::bounds);
  const uint32_t row_bytes = map.box[0] * element;
  transfer.resize(rows_of(map) * row_bytes);
  for (size_t at = 0; map.fills_with_nan && at < transfer.data.size(); at += sizeof kOutOfBoundsNan)
    std::memcpy(&transfer.data[at], &kOutOfBoundsNan, sizeof kOutOfBoundsNan);

  Layout global{.space = Space::global, .rest_bytes = element};
  Layout tile = Layout::run(Space::shared, shared, transfer.data.size());
  for (Layout::Piece& piece : tile.pieces)
    piece.address ^= piece.address >> 3 & (map.swizzle_bytes() - kBulkPiece);
  const auto row_end = int64_t(map.sizes[0] * element);
  Position position = box.start;
  for (uint32_t row = 0; row < transfer.data.size(); row += row_bytes) {
    const std::optional<uint64_t> address = row_address(map, box, position);
    for (uint32_t at = 0; address && at < row_bytes;) {
      const int64_t offset = box.start[0] * element + at;
      if (offset >= row_end) break;
      const bool whole = at % kBulkPiece == 0 && offset + kBulkPiece <= row_end;
      if (offset >= 0)
        (whole ? global.pieces : global.rest).push_back({*address + offset, row + at});
      at += whole ? kBulkPiece : element;
    }
    step_to_next_row(map, box, position);
  }
  return {std::move(global), std::move(tile)};
}

void convert_loaded(const TensorMap& map, std::span<std::byte> data) {
  if (map.element != Element::tf32 && map.element != Element::tf32_ftz) return;
  for (size_t at = 0; at < data.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &data[at], sizeof value);
    if (std::isnan(value)) continue;
    auto bits = std::bit_cast<uint32_t>(map.element == Element::tf32 ? value : flushed(value));
    bits = (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
    std::memcpy(&data[at], &bits, sizeof bits);
  }
}

Type type_of(Element element) {
  constexpr Type kTypes[] = {Type::u8,   Type::u16, Type::u32, Type::s32, Type::u64,
                             Type::s64,  Type::f16, Type::f32, Type::f32, Type::f64,
                             Type::bf16, Type::f32, Type::f32};
  return kTypes[size_t(element)];
}

}  // namespace adjudge::emulator
