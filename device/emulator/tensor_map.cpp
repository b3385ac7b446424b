#include "device/emulator/tensor_map.hpp"

#include <fmt/format.h>

#include <bit>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {
namespace {

void require_within(std::string_view what, uint32_t axis, int64_t value, int64_t least,
                    int64_t most) {
  if (value >= least && value <= most) return;
  throw Error(fmt::format("the {} of axis {} is {}, and must be from {} to {}", what, axis, value,
                          least, most));
}

void require_multiple(const std::string& what, uint64_t value, uint32_t step) {
  if (value % step != 0) throw Error(fmt::format("{} must be a multiple of {} bytes", what, step));
}

void check_window(const TensorMap& map, const TensorMap::Im2col& window) {
  if (window.pixels == 0 || window.pixels > 1024) throw Error("a column has 1 to 1024 pixels");
  const int64_t limit = map.rank == 3 ? 32768 : map.rank == 4 ? 128 : 16;
  for (uint32_t axis = 1; axis + 1 < map.rank; ++axis) {
    const int64_t lower = window.lower[axis - 1];
    const int64_t upper = window.upper[axis - 1];
    require_within("lower corner", axis, lower, -limit, limit - 1);
    require_within("upper corner", axis, upper, -limit, limit - 1);
    if (int64_t(map.sizes[axis]) + upper <= lower) throw Error("the corners enclose no pixel");
  }
}

void check_tensor_map(const TensorMap& map) {
  using enum TensorMap::Interleave;
  if (map.element > TensorMap::Element::tf32_ftz || map.interleave > bytes32 ||
      map.swizzle > TensorMap::Swizzle::bytes128) {
    throw Error("sm_90 has no such element type, interleave or swizzle");
  }
  const uint32_t least = map.interleave != none || map.im2col ? 3 : 1;
  if (map.rank < least || map.rank > kMaxTensorRank) {
    throw Error(fmt::format("the rank is {}, and must be from {} to 5", map.rank, least));
  }
  const uint32_t alignment = map.interleave == bytes32 ? 32 : 16;
  require_multiple("the tensor's address", map.address, alignment);
  for (uint32_t axis = 0; axis < map.rank; ++axis) {
    require_within("size", axis, int64_t(map.sizes[axis]), 1, int64_t{1} << 32);
    if (axis == 0 || !map.im2col) require_within("box", axis, map.box[axis], 1, 256);
    require_within("element stride", axis, map.element_strides[axis], 1, 8);
    if (axis == 0) continue;
    const uint64_t stride = map.strides[axis - 1];
    require_within("stride", axis, int64_t(stride), 0, (int64_t{1} << 40) - 1);
    if (stride % alignment != 0)
      require_multiple(fmt::format("the stride of axis {}, {},", axis, stride), stride, alignment);
  }
  if (map.im2col) check_window(map, *map.im2col);
  if (map.fills_with_nan && map.element < TensorMap::Element::f16) {
    throw Error("only a tensor of floats can be filled with NaN");
  }
  if (map.interleave == bytes32 && map.swizzle != TensorMap::Swizzle::bytes32) {
    throw Error("an interleave of 32 bytes needs a swizzle of 32");
  }
  if (map.interleave != none) return;
  const uint32_t row = map.box[0] * map.element_bytes();
  require_multiple("a row of the box", row, 16);
  if (map.swizzle != TensorMap::Swizzle::none && row > map.swizzle_bytes()) {
    throw Error(fmt::format("a row of the box has {} bytes, which is more than its swizzle's {}",
                            row, map.swizzle_bytes()));
  }
}

}  // namespace

uint32_t TensorMap::element_bytes() const {
  constexpr uint8_t kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return kBytes[size_t(element)];
}

TensorMapBytes encode(const TensorMap& map) {
  check_tensor_map(map);
  StoredTensorMap stored{.address = map.address,
                         .strides = map.strides,
                         .last_axis = uint8_t(map.rank - 1),
                         .element = uint8_t(map.element),
                         .interleave = uint8_t(map.interleave),
                         .swizzle = uint8_t(map.swizzle),
                         .fill = map.fills_with_nan,
                         .is_im2col = map.im2col.has_value()};
  std::ranges::copy(map.sizes, stored.sizes.begin());
  std::ranges::copy(map.box, stored.box.begin());
  std::ranges::copy(map.element_strides, stored.element_strides.begin());
  if (map.im2col) {
    std::ranges::copy(map.im2col->lower, stored.lower.begin());
    std::ranges::copy(map.im2col->upper, stored.upper.begin());
    stored.pixels = map.im2col->pixels;
  }
  return std::bit_cast<TensorMapBytes>(stored);
}

TensorMap decode_tensor_map(const TensorMapBytes& bytes) {
  const auto stored = std::bit_cast<StoredTensorMap>(bytes);
  TensorMap map{.element = TensorMap::Element(stored.element),
                .rank = stored.last_axis + 1U,
                .address = stored.address,
                .strides = stored.strides,
                .interleave = TensorMap::Interleave(stored.interleave),
                .swizzle = TensorMap::Swizzle(stored.swizzle),
                .fills_with_nan = stored.fill != 0};
  std::ranges::transform(stored.sizes, map.sizes.begin(),
                         [](uint32_t size) { return uint64_t{size - 1} + 1; });
  std::ranges::copy(stored.box, map.box.begin());
  std::ranges::copy(stored.element_strides, map.element_strides.begin());
  if (stored.is_im2col != 0) {
    TensorMap::Im2col& window = map.im2col.emplace();
    std::ranges::copy(stored.lower, window.lower.begin());
    std::ranges::copy(stored.upper, window.upper.begin());
    window.pixels = stored.pixels;
  }
  check_tensor_map(map);
  return map;
}

}  // namespace adjudge::emulator
