// Tensor maps. Their rules and their layout are the emulator's.
#include <cstring>

#include "device/emulator/tensor_map.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/modules/modules.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::TensorMap;

void refuse_map_unless(bool holds, const std::string& rule) {
  if (!holds) refuse(CUDA_ERROR_INVALID_VALUE, rule);
}

/// `make` gives the map, which may break a rule.
void store_map(CUtensorMap* to, const std::function<TensorMap()>& make) {
  if (architecture() < 90) refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need --arch sm_90");
  require(to != nullptr);
  refuse_map_unless(reinterpret_cast<uintptr_t>(to) % emulator::kTensorMapAlignment == 0,
                    "a CUtensorMap must be aligned to 64 bytes");
  try {
    std::memcpy(to, encode(make()).data(), sizeof *to);
  } catch (const emulator::Error& error) {
    refuse(CUDA_ERROR_INVALID_VALUE, error.what());
  }
}

/// All but the box.
TensorMap tensor_of(CUtensorMapDataType type, uint32_t rank, void* address, const cuuint64_t* sizes,
                    const cuuint64_t* strides, const cuuint32_t* element_strides,
                    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  using enum TensorMap::Element;
  // The driver has them in another order than PTX.
  constexpr TensorMap::Element kElements[] = {u8,  u16, u32,  s32,     u64,  s64,     f16,
                                              f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  refuse_map_unless(
      unsigned(type) < std::size(kElements) && unsigned(swizzle) <= CU_TENSOR_MAP_SWIZZLE_128B,
      "sm_90 has no such element type or swizzle");
  refuse_map_unless(rank >= 1 && rank <= emulator::kMaxTensorRank, "the rank must be from 1 to 5");
  require(sizes != nullptr && element_strides != nullptr && (strides != nullptr || rank == 1));
  require(unsigned(interleave) <= CU_TENSOR_MAP_INTERLEAVE_32B &&
          unsigned(promotion) <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
          unsigned(fill) <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
  TensorMap map{.element = kElements[type],
                .rank = rank,
                .address = reinterpret_cast<uintptr_t>(address),
                .interleave = TensorMap::Interleave(interleave),
                .swizzle = TensorMap::Swizzle(swizzle),
                .fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  std::copy_n(sizes, rank, map.sizes.begin());
  std::copy_n(strides, rank - 1, map.strides.begin());
  std::copy_n(element_strides, rank, map.element_strides.begin());
  return map;
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuTensorMapEncodeTiled(CUtensorMap* to, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return driver_call(__func__, Needs::device, [&] {
    store_map(to, [&] {
      TensorMap map = tensor_of(type, rank, address, sizes, strides, element_strides, interleave,
                                swizzle, promotion, fill);
      require(box != nullptr);
      std::copy_n(box, rank, map.box.begin());
      return map;
    });
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* to, CUtensorMapDataType type, cuuint32_t rank,
                                 void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                 const int* lower, const int* upper, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* element_strides,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return driver_call(__func__, Needs::device, [&] {
    store_map(to, [&] {
      TensorMap map = tensor_of(type, rank, address, sizes, strides, element_strides, interleave,
                                swizzle, promotion, fill);
      require(lower != nullptr && upper != nullptr);
      TensorMap::Im2col& window = map.im2col.emplace();
      std::copy_n(lower, int(rank) - 2, window.lower.begin());
      std::copy_n(upper, int(rank) - 2, window.upper.begin());
      window.pixels = pixels;
      map.box[0] = channels;
      return map;
    });
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* stored, void* address) {
  return driver_call(__func__, Needs::device, [&] {
    store_map(stored, [&] {
      TensorMap map = adjudge::emulator::decode_tensor_map(
          std::bit_cast<adjudge::emulator::TensorMapBytes>(*stored));
      map.address = reinterpret_cast<uintptr_t>(address);
      return map;
    });
  });
}
