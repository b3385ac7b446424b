#include "device/substitutes/textures/formats.hpp"

#include <algorithm>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/base/report.hpp"

namespace adjudge::substitutes {
namespace {

using enum emulator::TextureFormat::Texel;

/// In the order of the formats of resource views. Each may have 1, 2 or 4 channels.
constexpr TexelFormat kPlainFormats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, u8, 8},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, i8, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, u16, 16},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, i16, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, u32, 32},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, i32, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, f16, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, f32, 32}};

/// With one channel. The next two numbers of either API have 2 and 4.
constexpr TexelFormat kNormalizedFormats[] = {
    {CU_AD_FORMAT_UNORM_INT8X1, cudaChannelFormatKindUnsignedNormalized8X1, u8, 8},
    {CU_AD_FORMAT_SNORM_INT8X1, cudaChannelFormatKindSignedNormalized8X1, i8, 8},
    {CU_AD_FORMAT_UNORM_INT16X1, cudaChannelFormatKindUnsignedNormalized16X1, u16, 16},
    {CU_AD_FORMAT_SNORM_INT16X1, cudaChannelFormatKindSignedNormalized16X1, i16, 16}};

const std::vector<TexelFormat>& all_formats() {
  static const auto* const formats = [] {
    auto* const all = new std::vector<TexelFormat>;  // Calls may come while the program exits.
    for (TexelFormat format : kPlainFormats) {
      for (format.channels = 1; format.channels <= 4; format.channels *= 2) all->push_back(format);
    }
    for (const TexelFormat& first : kNormalizedFormats) {
      for (unsigned i = 0; i < 3; ++i) {
        all->push_back({CUarray_format(first.name + i), cudaChannelFormatKind(first.kind + i),
                        first.texel, first.channel_bits, 1U << i, true});
      }
    }
    return all;
  }();
  return *formats;
}

[[noreturn]] void stop_at_packed_format() {
  not_implemented("texel formats that are compressed, packed or for video");
}

}  // namespace

cudaChannelFormatDesc TexelFormat::description() const {
  const auto bits = [&](unsigned channel) { return channel < channels ? int(channel_bits) : 0; };
  return {bits(0), bits(1), bits(2), bits(3), kind};
}

TexelFormat texel_format(CUarray_format name, unsigned channels) {
  for (const TexelFormat& format : all_formats()) {
    if (format.name == name && format.channels == channels) return format;
  }
  const bool is_known = std::ranges::count(all_formats(), name, &TexelFormat::name) > 0;
  if (!is_known && name > CU_AD_FORMAT_FLOAT && name < CU_AD_FORMAT_UNORM_INT8X1) {
    stop_at_packed_format();
  }
  throw Refusal{};
}

TexelFormat texel_format(const cudaChannelFormatDesc& description) {
  for (const TexelFormat& format : all_formats()) {
    const auto [x, y, z, w, kind] = format.description();
    if (description.x == x && description.y == y && description.z == z && description.w == w &&
        description.f == kind) {
      return format;
    }
  }
  if (description.f == cudaChannelFormatKindNV12 ||
      description.f >= cudaChannelFormatKindUnsignedBlockCompressed1) {
    stop_at_packed_format();
  }
  throw Refusal{cudaErrorInvalidChannelDescriptor};
}

TexelFormat texel_format(CUresourceViewFormat view) {
  require(view >= CU_RES_VIEW_FORMAT_UINT_1X8 && view <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7);
  if (view > CU_RES_VIEW_FORMAT_FLOAT_4X32) stop_at_packed_format();
  return all_formats()[view - CU_RES_VIEW_FORMAT_UINT_1X8];
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                            CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    texel_format(format, channels);
    give(width, attribute_of(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
  });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* texel,
                                                 int device) {
  return runtime_call(__func__, Needs::device, [&] {
    require(texel != nullptr);
    const TexelFormat format = texel_format(*texel);
    cuDeviceGetTexture1DLinearMaxWidth(width, format.name, format.channels, device);
  });
}
