// A tensor map: what a tensor copy is told of global memory, and of the box that it moves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace adjudge::emulator {

constexpr uint32_t kMaxTensorRank = 5;
constexpr uint32_t kTensorMapBytes = 128;
constexpr uint32_t kTensorMapAlignment = 64;

/// Axis 0 is the one whose elements lie together. The enums are numbered as in PTX.
struct TensorMap {
  // clang-format off
  enum class Element : uint8_t {
    u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz
  };
  // clang-format on
  enum class Interleave : uint8_t { none, bytes16, bytes32 };
  enum class Swizzle : uint8_t { none, bytes32, bytes64, bytes128 };
  /// The box is then `pixels` rows of box[0] channels. They are taken in turn from a window over
  /// the axes between the first and the last, which reaches so far past each end of the tensor.
  struct Im2col {
    std::array<int32_t, kMaxTensorRank - 2> lower, upper;
    uint32_t pixels;
  };

  Element element = Element::u8;
  uint32_t rank = 1;
  uint64_t address = 0;
  std::array<uint64_t, kMaxTensorRank> sizes{};
  std::array<uint64_t, kMaxTensorRank - 1> strides{};  ///< In bytes, from axis 1 on.
  std::array<uint32_t, kMaxTensorRank> box{};
  std::array<uint32_t, kMaxTensorRank> element_strides{1, 1, 1, 1, 1};
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  bool fills_with_nan = false;
  std::optional<Im2col> im2col;

  uint32_t element_bytes() const;
  /// The bytes within which the swizzle moves pieces of 16.
  uint32_t swizzle_bytes() const { return 16 << int(swizzle); }
};

/// The 128 bytes of a CUtensorMap. CUDA keeps its layout to itself, so this one is the emulator's.
/// A map of zeros can be filled in field by field.
struct StoredTensorMap {
  uint64_t address;
  uint64_t unused;  ///< CUTLASS clears a bit here, to mend a fault of the driver's.
  std::array<uint64_t, kMaxTensorRank - 1> strides;
  std::array<uint32_t, kMaxTensorRank> sizes;  ///< 0 stands for 2^32.
  std::array<uint16_t, kMaxTensorRank> box;
  std::array<uint8_t, kMaxTensorRank> element_strides;
  uint8_t last_axis, element, interleave, swizzle, fill, is_im2col, spare;
  std::array<int16_t, kMaxTensorRank - 2> lower, upper;
  uint16_t pixels;
  std::array<uint64_t, 3> rest;
};

using TensorMapBytes = std::array<std::byte, kTensorMapBytes>;

// Both throw Error, naming the rule of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col that the
// map breaks.

TensorMapBytes encode(const TensorMap& map);
TensorMap decode_tensor_map(const TensorMapBytes& bytes);

}  // namespace adjudge::emulator
