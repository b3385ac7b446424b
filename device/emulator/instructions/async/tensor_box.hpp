// Where the elements of a tensor copy lie in global and in shared memory.
#pragma once

#include "device/emulator/instructions/async/transfer.hpp"
#include "device/emulator/tensor_map.hpp"

namespace adjudge::emulator {

struct TensorBox {
  std::array<int64_t, kMaxTensorRank> start{};
  std::array<int64_t, kMaxTensorRank> offsets{};  ///< With im2col, what is added to each pixel.
  uint32_t rank = 0;
  bool is_im2col = false;
  bool is_store = false;
};

/// Reads a map. Faults if it is not valid, or does not suit the copy.
TensorMap read_tensor_map(Warp& warp, const Instruction& in, int lane, uint64_t address,
                          const TensorBox& box);
/// Gives the layouts in global and in shared memory, and the transfer its size and its fill.
std::pair<Layout, Layout> lay_out_box(Transfer& transfer, const TensorMap& map,
                                      const TensorBox& box, uint32_t shared);
/// What a load does to the elements.
void convert_loaded(const TensorMap& map, std::span<std::byte> data);
/// As a reduction sees it.
Type type_of(TensorMap::Element element);

}  // namespace adjudge::emulator
