// The formats of texels, as the driver, the runtime and the emulator name them.
#pragma once

#include "device/emulator/texture_format.hpp"
#include "device/substitutes/base/call.hpp"

namespace adjudge::substitutes {

struct TexelFormat {
  uint64_t bytes() const { return channels * channel_bits / 8; }
  bool is_float() const { return kind == cudaChannelFormatKindFloat; }
  cudaChannelFormatDesc description() const;

  CUarray_format name = CU_AD_FORMAT_FLOAT;
  cudaChannelFormatKind kind{};
  emulator::TextureFormat::Texel texel{};
  unsigned channel_bits = 0;
  unsigned channels = 0;
  bool always_normalized = false;  ///< UNORM or SNORM.
};

/// Each refuses what is no format, and stops at one that is compressed or for video.
TexelFormat texel_format(CUarray_format name, unsigned channels);
TexelFormat texel_format(const cudaChannelFormatDesc& description);
TexelFormat texel_format(CUresourceViewFormat view);

}  // namespace adjudge::substitutes
