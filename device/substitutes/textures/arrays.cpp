// Arrays and mipmapped arrays.
#include <fmt/format.h>

#include <bit>
#include <deque>
#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/work.hpp"
#include "device/substitutes/textures/array.hpp"
#include "device/substitutes/textures/formats.hpp"

namespace adjudge::substitutes {
namespace {

/// The latest, by handle, and where they were freed.
struct FreedArrays {
  static constexpr size_t kKept = 4096;

  void add(const Object& array) {
    if (sites.size() == kKept) sites.pop_front();
    sites.emplace_back(array.handle<const void*>(), call_site());
  }
  std::deque<std::pair<const void*, Site>> sites;
};

template <class Kind>
Kind& living(const void* handle, bool to_free) {
  if (find_object(handle) != nullptr) return object<Kind>(handle);
  for (const auto& [freed, site] : the<FreedArrays>().sites) {
    if (freed != handle) continue;
    const std::string place = call_site().text();
    report({.kind = to_free ? "double-free" : "use-after-free",
            .place = place,
            .text =
                fmt::format("{}: {}: {} is given an array that was freed at {}", place,
                            to_free ? "double free" : "use after free", call_name(), site.text())});
  }
  throw Refusal{CUDA_ERROR_INVALID_HANDLE};
}

/// Refuses a shape that is none of CUDA's, or is too large.
void check_shape(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  const auto has = [&](unsigned flags) { return (shape.Flags & flags) != 0; };
  if (has(CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING | CUDA_ARRAY3D_DEPTH_TEXTURE)) {
    not_implemented("arrays that are sparse, mapped later, or hold depths");
  }
  require(shape.Flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
  // The limits of these axes are attributes in a row, and the other axes must be 0.
  const auto fits = [&](int limit, std::initializer_list<size_t> axes) {
    std::array<size_t, 3> rest{shape.Width, has(CUDA_ARRAY3D_CUBEMAP) ? 0 : shape.Height,
                               shape.Depth};
    for (const size_t axis : axes) {
      const size_t size = std::exchange(rest[axis], 0);
      if (size == 0 || std::cmp_greater(size, attribute_of(CUdevice_attribute(limit++))))
        return false;
    }
    return rest == std::array<size_t, 3>{};
  };
  if (has(CUDA_ARRAY3D_TEXTURE_GATHER)) {
    require(!has(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) &&
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH, {0, 1}));
  } else if (has(CUDA_ARRAY3D_CUBEMAP)) {
    require(shape.Width == shape.Height && shape.Depth % 6 == 0 &&
            (shape.Depth == 6 || has(CUDA_ARRAY3D_LAYERED)) &&
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, {0, 2}));
  } else if (has(CUDA_ARRAY3D_LAYERED)) {
    require(fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH, {0, 2}) ||
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH, {0, 1, 2}));
  } else {
    require(fits(has(CUDA_ARRAY3D_SURFACE_LDST) ? CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH
                                                : CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
                 {0}) ||
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, {0, 1}) ||
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, {0, 1, 2}) ||
            fits(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, {0, 1, 2}));
  }
}

/// It has no handle yet.
std::shared_ptr<Array> make_array(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  const auto array = std::make_shared<Array>();
  array->shape = shape;
  array->element_bytes = texel_format(shape.Format, shape.NumChannels).bytes();
  array->address = allocate(MemoryKind::array, array->bytes()).base;
  return array;
}

CUDA_ARRAY3D_DESCRIPTOR shape_of(const cudaChannelFormatDesc* texel, cudaExtent extent,
                                 unsigned flags) {
  require(texel != nullptr);
  const TexelFormat format = texel_format(*texel);
  return {extent.width, extent.height, extent.depth, format.name, format.channels, flags};
}

}  // namespace

Array::~Array() {
  if (address != 0) free_allocation(*allocation_at(address));
}

MipmappedArray::~MipmappedArray() {
  for (const std::shared_ptr<Array>& level : levels) destroy(*level);
}

Array& array_of(const void* handle) { return living<Array>(handle, false); }

MipmappedArray& mipmapped_array_of(const void* handle) {
  return living<MipmappedArray>(handle, false);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuArray3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return driver_call(__func__, [&] {
    require(handle != nullptr && shape != nullptr);
    refuse_during_capture();
    check_shape(*shape);
    const std::shared_ptr<Array> array = make_array(*shape);
    enrol(array);
    *handle = array->handle<CUarray>();
  });
}

CUresult cuArrayCreate(CUarray* handle, const CUDA_ARRAY_DESCRIPTOR* flat) {
  return driver_call(__func__, [&] {
    require(flat != nullptr);
    const CUDA_ARRAY3D_DESCRIPTOR shape{flat->Width,  flat->Height,      0,
                                        flat->Format, flat->NumChannels, 0};
    cuArray3DCreate(handle, &shape);
  });
}

CUresult cuArrayDestroy(CUarray handle) {
  return driver_call(__func__, [&] {
    refuse_during_capture();
    wait_for_device();
    auto& array = living<Array>(handle, true);
    require(!array.is_level);
    the<FreedArrays>().add(array);
    destroy(array);
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray array) {
  return driver_call(__func__, [&] { give(shape, array_of(array).shape); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* flat, CUarray array) {
  return driver_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array_of(array).shape;
    require(shape.Depth == 0);
    give(flat, CUDA_ARRAY_DESCRIPTOR{shape.Width, shape.Height, shape.Format, shape.NumChannels});
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* handle, const CUDA_ARRAY3D_DESCRIPTOR* first,
                                unsigned levels) {
  return driver_call(__func__, [&] {
    require(handle != nullptr && first != nullptr);
    refuse_during_capture();
    check_shape(*first);
    const bool is_volume = (first->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) == 0;
    const size_t longest = std::max({first->Width, first->Height, is_volume ? first->Depth : 0});
    levels = std::clamp<unsigned>(levels, 1, std::bit_width(longest));
    const auto mipmap = std::make_shared<MipmappedArray>();
    const auto halve = [](size_t& size) { size = size > 1 ? size / 2 : size; };
    for (CUDA_ARRAY3D_DESCRIPTOR shape = *first; mipmap->levels.size() < levels;) {
      const std::shared_ptr<Array>& level = mipmap->levels.emplace_back(make_array(shape));
      level->is_level = true;
      enrol(level);
      halve(shape.Width);
      halve(shape.Height);
      if (is_volume) halve(shape.Depth);
    }
    enrol(mipmap);
    *handle = mipmap->handle<CUmipmappedArray>();
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray handle, unsigned level) {
  return driver_call(__func__, [&] {
    const MipmappedArray& mipmap = mipmapped_array_of(handle);
    require(level < mipmap.levels.size());
    give(array, mipmap.levels[level]->handle<CUarray>());
  });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle) {
  return driver_call(__func__, [&] {
    refuse_during_capture();
    wait_for_device();
    auto& mipmap = living<MipmappedArray>(handle, true);
    for (const std::shared_ptr<Array>& level : mipmap.levels) the<FreedArrays>().add(*level);
    the<FreedArrays>().add(mipmap);
    destroy(mipmap);
  });
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* texel,
                              cudaExtent extent, unsigned flags) {
  return runtime_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(texel, extent, flags);
    cuArray3DCreate(reinterpret_cast<CUarray*>(array), &shape);
  });
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* texel, size_t width,
                            size_t height, unsigned flags) {
  return runtime_call(__func__,
                      [&] { cudaMalloc3DArray(array, texel, {width, height, 0}, flags); });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return runtime_call(__func__, [&] {
    if (array != nullptr) cuArrayDestroy(reinterpret_cast<CUarray>(array));
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* texel, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return runtime_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array_of(array).shape;
    if (texel != nullptr) *texel = texel_format(shape.Format, shape.NumChannels).description();
    if (extent != nullptr) *extent = {shape.Width, shape.Height, shape.Depth};
    if (flags != nullptr) *flags = shape.Flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* texel, cudaArray_const_t array) {
  return runtime_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array_of(array).shape;
    give(texel, texel_format(shape.Format, shape.NumChannels).description());
  });
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap,
                                     const cudaChannelFormatDesc* texel, cudaExtent extent,
                                     unsigned levels, unsigned flags) {
  return runtime_call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(texel, extent, flags);
    cuMipmappedArrayCreate(reinterpret_cast<CUmipmappedArray*>(mipmap), &shape, levels);
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
  return runtime_call(__func__, [&] {
    cuMipmappedArrayGetLevel(reinterpret_cast<CUarray*>(array),
                             mipmapped_array_of(mipmap).handle<CUmipmappedArray>(), level);
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  return runtime_call(__func__, [&] {
    if (mipmap != nullptr) cuMipmappedArrayDestroy(reinterpret_cast<CUmipmappedArray>(mipmap));
  });
}
