// The stand-in's buffers, arrays and textures.
#include <algorithm>
#include <utility>

#include "device/runtime/stand_in/state.hpp"

namespace adjudge::device::stand_in {
namespace {

constexpr size_t kMemoryBytes = size_t{1} << 30;

struct Array : Object {
  TextureDescription layout;
  Bytes texels;

  size_t row_bytes() const { return layout.size[0] * layout.channels * size_of(layout.dtype); }
};

void require_inside(const State& state, CUdeviceptr address, size_t bytes) {
  auto buffer = state.buffers.upper_bound(address);
  require(buffer != state.buffers.begin());
  --buffer;
  require(bytes > 0 && address + bytes <= buffer->first + buffer->second);
}

TextureDescription layout_of(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  static const std::map<CUarray_format, DType> formats{
      {CU_AD_FORMAT_UNSIGNED_INT8, DType::u8},   {CU_AD_FORMAT_SIGNED_INT8, DType::i8},
      {CU_AD_FORMAT_UNSIGNED_INT16, DType::u16}, {CU_AD_FORMAT_SIGNED_INT16, DType::i16},
      {CU_AD_FORMAT_HALF, DType::f16},           {CU_AD_FORMAT_FLOAT, DType::f32}};
  require(formats.contains(shape.Format) && shape.Flags == 0);
  require(shape.NumChannels == 1 || shape.NumChannels == 2 || shape.NumChannels == 4);
  require(shape.Width > 0 && (shape.Height > 0 || shape.Depth == 0));
  const auto extent = [](size_t size) { return static_cast<int64_t>(std::max<size_t>(size, 1)); };
  return {.dtype = formats.at(shape.Format),
          .channels = static_cast<int>(shape.NumChannels),
          .dims = shape.Depth > 0    ? 3
                  : shape.Height > 0 ? 2
                                     : 1,
          .size = {extent(shape.Width), extent(shape.Height), extent(shape.Depth)}};
}

TextureDescription::Mode mode_of(CUaddress_mode mode) {
  using Mode = TextureDescription::Mode;
  static const std::map<CUaddress_mode, Mode> modes{{CU_TR_ADDRESS_MODE_WRAP, Mode::wrap},
                                                    {CU_TR_ADDRESS_MODE_CLAMP, Mode::clamp},
                                                    {CU_TR_ADDRESS_MODE_MIRROR, Mode::mirror},
                                                    {CU_TR_ADDRESS_MODE_BORDER, Mode::border}};
  return modes.at(mode);
}

}  // namespace
}  // namespace adjudge::device::stand_in

using namespace adjudge;
using namespace adjudge::device::stand_in;

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return call_in_context([&](State& state) {
    require(bytes > 0);
    size_t used = 0;
    for (const auto& buffer : state.buffers) used += buffer.second;
    require(bytes <= kMemoryBytes - used, CUDA_ERROR_OUT_OF_MEMORY);
    *address = state.memory->allocate(bytes, "a buffer");
    state.buffers[*address] = bytes;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call_in_context([&](State& state) { require(state.buffers.erase(address) == 1); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return call_in_context([&](State& state) {
    require_inside(state, to, bytes);
    state.get<Stream>(stream).pending.emplace_back(
        [=, &state] { state.memory->write(to, {static_cast<const std::byte*>(from), bytes}); });
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call_in_context([&](State& state) {
    require_inside(state, from, bytes);
    state.get<Stream>(stream).pending.emplace_back(
        [=, &state] { state.memory->read(from, {static_cast<std::byte*>(to), bytes}); });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call_in_context([&](State& state) {
    require_inside(state, to, bytes);
    require_inside(state, from, bytes);
    require(to >= from + bytes || from >= to + bytes);
    state.get<Stream>(stream).pending.emplace_back([=, &state] {
      Bytes passing(bytes);
      state.memory->read(from, passing);
      state.memory->write(to, passing);
    });
  });
}

CUresult cuArray3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return call_in_context([&](State& state) {
    const auto array = std::make_shared<Array>();
    array->layout = layout_of(*shape);
    array->texels.resize(array->row_bytes() * array->layout.size[1] * array->layout.size[2]);
    *handle = state.add<CUarray>(array);
  });
}

CUresult cuArrayDestroy(CUarray array) {
  return call_in_context([&](State& state) {
    state.get<Array>(array);
    for (const auto& texture : state.textures) require(texture.second != array);
    state.objects.erase(array);
  });
}

/// Only from the host to a whole array.
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return call_in_context([&](State& state) {
    auto& array = state.get<Array>(copy->dstArray);
    require(copy->srcMemoryType == CU_MEMORYTYPE_HOST &&
            copy->dstMemoryType == CU_MEMORYTYPE_ARRAY);
    require((copy->srcXInBytes | copy->srcY | copy->srcZ | copy->srcLOD | copy->dstXInBytes |
             copy->dstY | copy->dstZ | copy->dstLOD) == 0);
    require(copy->reserved0 == nullptr && copy->reserved1 == nullptr);
    require(copy->WidthInBytes == array.row_bytes() &&
            std::cmp_equal(copy->Height, array.layout.size[1]) &&
            std::cmp_equal(copy->Depth, array.layout.size[2]));
    require(copy->srcPitch >= copy->WidthInBytes && copy->srcHeight >= copy->Height);
    state.get<Stream>(stream).pending.emplace_back([&array, from = *copy] {
      for (size_t row = 0; row < from.Height * from.Depth; ++row) {
        const size_t source_row = row / from.Height * from.srcHeight + row % from.Height;
        std::copy_n(static_cast<const std::byte*>(from.srcHost) + source_row * from.srcPitch,
                    from.WidthInBytes, &array.texels[row * from.WidthInBytes]);
      }
    });
  });
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  return call_in_context([&](State& state) {
    require(resource->resType == CU_RESOURCE_TYPE_ARRAY && resource->flags == 0 && view == nullptr);
    require((sampler->flags & ~CU_TRSF_NORMALIZED_COORDINATES) == 0);
    require(std::ranges::count(sampler->borderColor, 0.0F) == 4);
    const auto& array = state.get<Array>(resource->res.array.hArray);
    device::TextureDescription description = array.layout;
    std::ranges::transform(sampler->addressMode, description.address.begin(), mode_of);
    description.linear = sampler->filterMode == CU_TR_FILTER_MODE_LINEAR;
    description.normalized = sampler->flags != 0;
    *texture = state.memory->create_texture(description, array.texels);
    state.textures[*texture] = resource->res.array.hArray;
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return call_in_context([&](State& state) { require(state.textures.erase(texture) == 1); });
}
