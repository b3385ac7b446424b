// The runtime's texture and surface objects, which are the driver's with other descriptions.
#include <algorithm>
#include <bit>

#include "device/substitutes/textures/formats.hpp"

namespace adjudge::substitutes {
namespace {

CUDA_RESOURCE_DESC for_driver(const cudaResourceDesc* resource) {
  require(resource != nullptr);
  CUDA_RESOURCE_DESC made{CUresourcetype(resource->resType)};
  const auto& from = resource->res;
  if (resource->resType == cudaResourceTypeLinear) {
    const TexelFormat texel = texel_format(from.linear.desc);
    made.res.linear = {std::bit_cast<CUdeviceptr>(from.linear.devPtr), texel.name, texel.channels,
                       from.linear.sizeInBytes};
  } else if (resource->resType == cudaResourceTypePitch2D) {
    const auto& [start, description, width, height, pitch] = from.pitch2D;
    const TexelFormat texel = texel_format(description);
    made.res.pitch2D = {
        std::bit_cast<CUdeviceptr>(start), texel.name, texel.channels, width, height, pitch};
  } else if (resource->resType == cudaResourceTypeArray) {
    made.res.array.hArray = reinterpret_cast<CUarray>(from.array.array);
  } else {
    made.res.mipmap.hMipmappedArray = reinterpret_cast<CUmipmappedArray>(from.mipmap.mipmap);
  }
  return made;
}

cudaResourceDesc for_runtime(const CUDA_RESOURCE_DESC& resource) {
  cudaResourceDesc made{cudaResourceType(resource.resType)};
  const auto& from = resource.res;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& [start, name, channels, bytes] = from.linear;
    made.res.linear = {std::bit_cast<void*>(start), texel_format(name, channels).description(),
                       bytes};
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& [start, name, channels, width, height, pitch] = from.pitch2D;
    made.res.pitch2D = {std::bit_cast<void*>(start), texel_format(name, channels).description(),
                        width, height, pitch};
  } else if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    made.res.array.array = reinterpret_cast<cudaArray_t>(from.array.hArray);
  } else {
    made.res.mipmap.mipmap = reinterpret_cast<cudaMipmappedArray_t>(from.mipmap.hMipmappedArray);
  }
  return made;
}

constexpr std::pair<int cudaTextureDesc::*, unsigned> kSamplerFlags[] = {
    {&cudaTextureDesc::normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES},
    {&cudaTextureDesc::sRGB, CU_TRSF_SRGB},
    {&cudaTextureDesc::disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION},
    {&cudaTextureDesc::seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP}};

/// With the members that both APIs name and number alike.
template <class To, class From>
To sampler_like(const From& from) {
  To to{};
  const auto copy = []<class T>(T& member, auto value) { member = static_cast<T>(value); };
  for (int axis = 0; axis < 3; ++axis) copy(to.addressMode[axis], from.addressMode[axis]);
  copy(to.filterMode, from.filterMode);
  copy(to.mipmapFilterMode, from.mipmapFilterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  std::ranges::copy(from.borderColor, to.borderColor);
  return to;
}

template <class To, class From>
To view_like(const From& from) {
  return {decltype(To::format)(from.format),
          from.width,
          from.height,
          from.depth,
          from.firstMipmapLevel,
          from.lastMipmapLevel,
          from.firstLayer,
          from.lastLayer};
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampler,
                                    const cudaResourceViewDesc* view) {
  return runtime_call(__func__, [&] {
    require(sampler != nullptr);
    const CUDA_RESOURCE_DESC its_resource = for_driver(resource);
    auto its_sampler = sampler_like<CUDA_TEXTURE_DESC>(*sampler);
    if (sampler->readMode == cudaReadModeElementType) its_sampler.flags = CU_TRSF_READ_AS_INTEGER;
    for (const auto& [member, flag] : kSamplerFlags) {
      if (sampler->*member != 0) its_sampler.flags |= flag;
    }
    const auto its_view =
        view ? view_like<CUDA_RESOURCE_VIEW_DESC>(*view) : CUDA_RESOURCE_VIEW_DESC{};
    cuTexObjectCreate(texture, &its_resource, &its_sampler, view ? &its_view : nullptr);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
  return runtime_call(__func__, [&] { cuTexObjectDestroy(texture); });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaTextureObject_t texture) {
  return runtime_call(__func__, [&] {
    CUDA_RESOURCE_DESC given;
    cuTexObjectGetResourceDesc(&given, texture);
    give(resource, for_runtime(given));
  });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampler, cudaTextureObject_t texture) {
  return runtime_call(__func__, [&] {
    CUDA_TEXTURE_DESC given;
    cuTexObjectGetTextureDesc(&given, texture);
    give(sampler, sampler_like<cudaTextureDesc>(given));
    if ((given.flags & CU_TRSF_READ_AS_INTEGER) == 0)
      sampler->readMode = cudaReadModeNormalizedFloat;
    for (const auto& [member, flag] : kSamplerFlags) sampler->*member = (given.flags & flag) != 0;
  });
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view,
                                                 cudaTextureObject_t texture) {
  return runtime_call(__func__, [&] {
    CUDA_RESOURCE_VIEW_DESC given;
    cuTexObjectGetResourceViewDesc(&given, texture);
    give(view, view_like<cudaResourceViewDesc>(given));
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* surface,
                                    const cudaResourceDesc* resource) {
  return runtime_call(__func__, [&] {
    const CUDA_RESOURCE_DESC its_resource = for_driver(resource);
    cuSurfObjectCreate(surface, &its_resource);
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
  return runtime_call(__func__, [&] { cuSurfObjectDestroy(surface); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaSurfaceObject_t surface) {
  return runtime_call(__func__, [&] {
    CUDA_RESOURCE_DESC given;
    cuSurfObjectGetResourceDesc(&given, surface);
    give(resource, for_runtime(given));
  });
}
