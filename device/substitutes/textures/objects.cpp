// Texture and surface objects, in the driver's terms.
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/textures/array.hpp"
#include "device/substitutes/textures/formats.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::TextureFormat;
using emulator::TextureMemory;

struct TextureObject;
/// By the emulator's handle, which is the one that the program gets.
using TextureObjects = std::map<uint64_t, TextureObject*>;

/// Without a sampler it is a surface.
struct TextureObject : Object {
  ~TextureObject() override {
    the<TextureObjects>().erase(bound);
    machine().destroy_texture(bound);
  }
  std::string leak() const override { return sampler ? "a texture object" : "a surface object"; }

  uint64_t bound = 0;
  CUDA_RESOURCE_DESC resource{};
  std::optional<CUDA_TEXTURE_DESC> sampler;
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
};

TextureObject& texture_object(uint64_t handle, bool surface) {
  const auto found = the<TextureObjects>().find(handle);
  require(found != the<TextureObjects>().end() && found->second->sampler.has_value() != surface);
  return *found->second;
}

/// What the emulator needs, as it is pieced together.
struct Binding {
  TextureObject& bind(const CUDA_RESOURCE_DESC& resource) {
    format.texel = texel.texel;
    format.channels = int(texel.channels);
    auto& made = create<TextureObject>();
    made.bound = machine().bind_texture(format, std::move(memory));
    made.resource = resource;
    return *(the<TextureObjects>()[made.bound] = &made);
  }

  TexelFormat texel;
  TextureFormat format;
  TextureMemory memory;
};

/// An array, or some levels of a mipmapped one.
Binding binding_of(std::span<const std::shared_ptr<Array>> levels, TextureMemory::Kind kind) {
  const Array& first = *levels[0];
  Binding binding{.texel = texel_format(first.shape.Format, first.shape.NumChannels),
                  .memory = {kind}};
  TextureFormat& format = binding.format;
  const bool layered = (first.shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  format.cube = (first.shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  format.layers = layered ? first.slices() / (format.cube ? 6 : 1) : 0;
  format.dims = first.shape.Height == 0                            ? 1
                : first.shape.Depth == 0 || layered || format.cube ? 2
                                                                   : 3;
  format.size = {int64_t(first.shape.Width), int64_t(first.rows()), int64_t(first.slices())};
  for (const std::shared_ptr<Array>& level : levels)
    binding.memory.levels.push_back(level->address);
  return binding;
}

Binding viewed(std::span<const std::shared_ptr<Array>> levels, TextureMemory::Kind kind,
               const CUDA_RESOURCE_VIEW_DESC* view) {
  if (view == nullptr) return binding_of(levels, kind);
  const CUDA_ARRAY3D_DESCRIPTOR& shape = levels[0]->shape;
  require(view->firstMipmapLevel <= view->lastMipmapLevel && view->lastMipmapLevel < levels.size());
  levels = levels.first(view->lastMipmapLevel + 1).subspan(view->firstMipmapLevel);
  Binding binding = binding_of(levels, kind);
  if (view->format != CU_RES_VIEW_FORMAT_NONE) binding.texel = texel_format(view->format);
  require(binding.texel.bytes() == levels[0]->element_bytes && view->width == shape.Width &&
          view->height == shape.Height && view->depth == shape.Depth);
  uint32_t& layers = binding.format.layers;
  require(view->firstLayer <= view->lastLayer && view->lastLayer < std::max(layers, 1U));
  if (layers == 0) return binding;
  for (size_t i = 0; i < levels.size(); ++i) {
    binding.memory.levels[i] += levels[i]->bytes() / layers * view->firstLayer;
  }
  layers = view->lastLayer - view->firstLayer + 1;
  return binding;
}

bool is_within(size_t size, CUdevice_attribute limit) {
  return size > 0 && std::cmp_less_equal(size, attribute_of(limit));
}

void check_start(CUdeviceptr start) {
  require(allocation_at(start) != nullptr &&
          start % attribute_of(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) == 0);
}

Binding binding_of(const CUDA_RESOURCE_DESC& resource, const CUDA_RESOURCE_VIEW_DESC* view) {
  using enum TextureMemory::Kind;
  require(resource.flags == 0);
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    return viewed(std::array{share(array_of(resource.res.array.hArray))}, array, view);
  }
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    return viewed(mipmapped_array_of(resource.res.mipmap.hMipmappedArray).levels, mipmap, view);
  }
  require(view == nullptr);
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& [start, name, channels, bytes] = resource.res.linear;
    const TexelFormat texel = texel_format(name, channels);
    const size_t width = bytes / texel.bytes();
    check_start(start);
    require(is_within(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
    return {texel,
            {.dims = 1, .size = {int64_t(width), 1, 1}, .address = {TextureFormat::Mode::border}},
            {linear, {start}}};
  }
  require(resource.resType == CU_RESOURCE_TYPE_PITCH2D);
  const auto& [start, name, channels, width, height, pitch] = resource.res.pitch2D;
  const TexelFormat texel = texel_format(name, channels);
  check_start(start);
  require(is_within(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH) &&
          is_within(height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) &&
          is_within(pitch, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH) &&
          pitch % attribute_of(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT) == 0 &&
          width * texel.bytes() <= pitch);
  return {texel, {.size = {int64_t(width), int64_t(height), 1}}, {pitched, {start}, pitch}};
}

void apply_sampler(const CUDA_TEXTURE_DESC& sampler, Binding& binding) {
  const auto has = [&](unsigned flag) { return (sampler.flags & flag) != 0; };
  require(!has(~(CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                 CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP)));
  const TexelFormat& texel = binding.texel;
  TextureFormat& format = binding.format;
  format.integers = !texel.is_float() && !texel.always_normalized &&
                    (has(CU_TRSF_READ_AS_INTEGER) || texel.channel_bits == 32);
  format.srgb = has(CU_TRSF_SRGB) && !format.integers;
  if (binding.memory.kind == TextureMemory::Kind::linear) return;

  for (int axis = 0; axis < 3; ++axis) {
    require(sampler.addressMode[axis] <= CU_TR_ADDRESS_MODE_BORDER);
    format.address[axis] = TextureFormat::Mode(sampler.addressMode[axis]);
  }
  std::ranges::copy(sampler.borderColor, format.border.begin());
  require(sampler.filterMode <= CU_TR_FILTER_MODE_LINEAR);
  format.linear = sampler.filterMode == CU_TR_FILTER_MODE_LINEAR;
  format.normalized = has(CU_TRSF_NORMALIZED_COORDINATES);
  format.seamless = has(CU_TRSF_SEAMLESS_CUBEMAP);
  require(format.cube || !format.seamless);
  if (binding.memory.kind == TextureMemory::Kind::mipmap) {
    format.normalized = true;
    format.blends_levels = sampler.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
    format.anisotropic = sampler.maxAnisotropy > 1;
    format.level_bias = sampler.mipmapLevelBias;
    format.min_level = sampler.minMipmapLevelClamp;
    format.max_level = sampler.maxMipmapLevelClamp;
  }
  require(!format.integers || (!format.linear && !format.blends_levels),
          cudaErrorInvalidFilterSetting);
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  return driver_call(__func__, [&] {
    require(texture != nullptr && resource != nullptr && sampler != nullptr);
    Binding binding = binding_of(*resource, view);
    apply_sampler(*sampler, binding);
    TextureObject& made = binding.bind(*resource);
    made.sampler = *sampler;
    if (view != nullptr) made.view = *view;
    *texture = made.bound;
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return driver_call(__func__, [&] {
    if (texture != 0) destroy(texture_object(texture, false));
  });
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject texture) {
  return driver_call(__func__, [&] { give(resource, texture_object(texture, false).resource); });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampler, CUtexObject texture) {
  return driver_call(__func__, [&] { give(sampler, *texture_object(texture, false).sampler); });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject texture) {
  return driver_call(__func__, [&] {
    const auto& given = texture_object(texture, false).view;
    if (!given) throw Refusal{};
    give(view, *given);
  });
}

// The manual asks for CUDA_ARRAY3D_SURFACE_LDST, but NVIDIA's bindlessTexture does without it.
CUresult cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* resource) {
  return driver_call(__func__, [&] {
    require(surface != nullptr && resource != nullptr &&
            resource->resType == CU_RESOURCE_TYPE_ARRAY);
    Binding binding = binding_of(*resource, nullptr);
    binding.memory.kind = TextureMemory::Kind::surface;
    // A surface has the faces of cubes as its layers.
    if (std::exchange(binding.format.cube, false)) binding.format.layers = binding.format.size[2];
    *surface = binding.bind(*resource).bound;
  });
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
  return driver_call(__func__, [&] {
    if (surface != 0) destroy(texture_object(surface, true));
  });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject surface) {
  return driver_call(__func__, [&] { give(resource, texture_object(surface, true).resource); });
}
