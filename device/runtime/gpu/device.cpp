// A GPU as a Device.
#include "device/runtime/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/model/error.hpp"
#include "device/runtime/gpu/module.hpp"
#include "device/runtime/gpu/timing.hpp"

namespace adjudge::device {
namespace gpu {
namespace {

CUarray_format array_format(DType dtype) {
  switch (dtype) {
    case DType::u8:
      return CU_AD_FORMAT_UNSIGNED_INT8;
    case DType::i8:
      return CU_AD_FORMAT_SIGNED_INT8;
    case DType::u16:
      return CU_AD_FORMAT_UNSIGNED_INT16;
    case DType::i16:
      return CU_AD_FORMAT_SIGNED_INT16;
    case DType::f16:
      return CU_AD_FORMAT_HALF;
    case DType::f32:
      return CU_AD_FORMAT_FLOAT;
    default:
      throw InputError(fmt::format("a texture cannot hold {}", name_of(dtype)));
  }
}

/// Without CU_TRSF_READ_AS_INTEGER, integers are read as normalized floats. The border is zero.
CUDA_TEXTURE_DESC sampler_of(const TextureDescription& description) {
  constexpr std::array kModes{CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_CLAMP,
                              CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_BORDER};
  CUDA_TEXTURE_DESC sampler{};
  for (size_t axis = 0; axis < 3; ++axis) {
    sampler.addressMode[axis] = kModes.at(static_cast<size_t>(description.address[axis]));
  }
  sampler.filterMode = description.linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  sampler.flags = description.normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0;
  sampler.mipmapFilterMode =
      description.blends_levels ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  sampler.maxMipmapLevelClamp = static_cast<float>(description.levels - 1);
  return sampler;
}

/// Width, height and depth, with 0 for an axis that the texture lacks.
std::array<size_t, 3> checked_extents(const Context& context,
                                      const TextureDescription& description) {
  static const std::vector<std::vector<CUdevice_attribute>> limits_by_dims{
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH},
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT},
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
       CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH}};
  const auto& limits = limits_by_dims.at(description.dims - 1);
  std::array<size_t, 3> extents{};
  for (int axis = 0; axis < description.dims; ++axis) {
    const int limit = context.attribute(limits[axis]);
    if (description.size[axis] < 1 || description.size[axis] > limit) {
      throw CannotJudge(
          fmt::format("this GPU's {}D textures have 1 to {} texels along axis {}, not {}",
                      description.dims, limit, axis, description.size[axis]));
    }
    extents[axis] = description.size[axis];
  }
  return extents;
}

/// Everything goes through the session's own stream, and every call waits for what it started.
class GpuSession : public Session {
 public:
  explicit GpuSession(std::shared_ptr<const Context> context) : context_(std::move(context)) {
    check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
  }
  GpuSession(const GpuSession&) = delete;
  GpuSession& operator=(const GpuSession&) = delete;

  ~GpuSession() override {
    // These fail only once the context is lost, and then nothing is left to free.
    driver().cuStreamSynchronize(stream_);
    for (const CUtexObject texture : textures_) driver().cuTexObjectDestroy(texture);
    for (CUarray array : arrays_) driver().cuArrayDestroy(array);
    for (CUmipmappedArray mipmap : mipmaps_) driver().cuMipmappedArrayDestroy(mipmap);
    for (const auto& buffer : sizes_) driver().cuMemFree(buffer.first);
    driver().cuStreamDestroy(stream_);
  }

  Address allocate(size_t bytes, const std::string& label) override {
    CUdeviceptr address = 0;
    // The driver refuses a size of 0.
    check(driver().cuMemAlloc(&address, std::max<size_t>(bytes, 1)),
          fmt::format("allocating {} bytes for {}", bytes, label));
    sizes_[address] = bytes;
    return address;
  }

  /// The driver's own fills take patterns of at most 4 bytes, so this doubles a first stretch.
  Address allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                          const std::string& label) override {
    constexpr size_t kFirstStretch = 1 << 16;
    if (pattern.empty() || 16 % pattern.size() != 0)
      throw InputError("a fill has 1, 2, 4, 8 or 16 bytes");
    const Address address = allocate(bytes, label);
    Bytes first(std::min(bytes, kFirstStretch));
    for (size_t i = 0; i < first.size(); ++i) first[i] = pattern[i % pattern.size()];
    write(address, first);
    for (size_t filled = first.size(); filled < bytes; filled *= 2) {
      finish(driver().cuMemcpyDtoDAsync(address + filled, address, std::min(filled, bytes - filled),
                                        stream_),
             "filling " + label);
    }
    return address;
  }

  void free_buffers() override {
    for (const auto& buffer : std::exchange(sizes_, {}))
      check(driver().cuMemFree(buffer.first), "freeing its memory");
  }

  void write(Address to, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    check_range(to, bytes.size());
    finish(driver().cuMemcpyHtoDAsync(to, bytes.data(), bytes.size(), stream_), "copying to it");
  }

  void read(Address from, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    check_range(from, bytes.size());
    finish(driver().cuMemcpyDtoHAsync(bytes.data(), from, bytes.size(), stream_),
           "copying from it");
  }

  std::vector<Range> touched(Address buffer) override {
    const auto bytes = static_cast<int64_t>(sizes_.at(buffer));
    return bytes == 0 ? std::vector<Range>() : std::vector<Range>{{0, bytes}};
  }

  TextureHandle create_texture(const TextureDescription& description,
                               std::span<const std::byte> texels) override {
    const CUDA_RESOURCE_DESC resource = create_resource(description, texels);
    const CUDA_TEXTURE_DESC sampler = sampler_of(description);
    CUtexObject texture = 0;
    check(driver().cuTexObjectCreate(&texture, &resource, &sampler, nullptr), "creating a texture");
    textures_.push_back(texture);
    return texture;
  }

  LaunchResult launch(const Module& module, const Launch& launch) override {
    const auto enqueue = [&] { dynamic_cast<const GpuModule&>(module).enqueue(launch, stream_); };
    enqueue();
    if (const CUresult result = driver().cuStreamSynchronize(stream_); result != CUDA_SUCCESS) {
      throw Crash(
          fmt::format("{} faulted on the GPU: {}; --device emulator may name the source line",
                      launch.entry, context_->describe(result)));
    }
    return {.seconds = launch.timed ? median_seconds(*context_, stream_, enqueue) : 0};
  }

 private:
  const Driver& driver() const noexcept { return context_->enter(); }
  void check(CUresult result, std::string_view doing) const { context_->check(result, doing); }

  void finish(CUresult started, std::string_view doing) const {
    check(started, doing);
    check(driver().cuStreamSynchronize(stream_), doing);
  }

  void check_range(Address address, size_t bytes) const {
    if (auto buffer = sizes_.upper_bound(address); buffer != sizes_.begin()) {
      --buffer;
      if (bytes <= buffer->second && address - buffer->first <= buffer->second - bytes) return;
    }
    throw InputError(fmt::format("{} bytes at {:#x} are not inside one buffer", bytes, address));
  }

  CUDA_RESOURCE_DESC create_resource(const TextureDescription& description,
                                     std::span<const std::byte> texels) {
    const auto [width, height, depth] = checked_extents(*context_, description);
    size_t needed = 0;
    for (int level = 0; level < description.levels; ++level)
      needed += description.bytes_of_level(level);
    if (texels.size() != needed) {
      throw InputError(
          fmt::format("the texture needs {} bytes, but got {}", needed, texels.size()));
    }
    const CUDA_ARRAY3D_DESCRIPTOR shape{.Width = width,
                                        .Height = height,
                                        .Depth = depth,
                                        .Format = array_format(description.dtype),
                                        .NumChannels = static_cast<unsigned>(description.channels)};
    CUDA_RESOURCE_DESC resource{};
    if (description.levels == 1) {
      resource.resType = CU_RESOURCE_TYPE_ARRAY;
      check(driver().cuArray3DCreate(&resource.res.array.hArray, &shape), "allocating a texture");
      fill(arrays_.emplace_back(resource.res.array.hArray), description, 0, texels);
      return resource;
    }
    resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    CUmipmappedArray& mipmap = resource.res.mipmap.hMipmappedArray;
    check(driver().cuMipmappedArrayCreate(&mipmap, &shape, description.levels),
          "allocating a mipmap");
    mipmaps_.push_back(mipmap);
    for (int level = 0; level < description.levels; ++level) {
      CUarray array = nullptr;
      check(driver().cuMipmappedArrayGetLevel(&array, mipmap, level), "finding a mipmap's level");
      fill(array, description, level, texels);
      texels = texels.subspan(description.bytes_of_level(level));
    }
    return resource;
  }

  void fill(CUarray array, const TextureDescription& description, int level,
            std::span<const std::byte> texels) {
    CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                       .srcHost = texels.data(),
                       .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                       .dstArray = array};
    copy.WidthInBytes = copy.srcPitch =
        description.extent(0, level) * description.channels * size_of(description.dtype);
    copy.Height = copy.srcHeight = description.extent(1, level);
    copy.Depth = description.extent(2, level);
    finish(driver().cuMemcpy3DAsync(&copy, stream_), "filling a texture");
  }

  std::shared_ptr<const Context> context_;
  CUstream stream_ = nullptr;
  std::map<Address, size_t> sizes_;
  std::vector<CUarray> arrays_;
  std::vector<CUmipmappedArray> mipmaps_;
  std::vector<CUtexObject> textures_;
};

/// The driver compiles PTX for any later GPU, so a GPU that NVRTC has not heard of works too.
int architecture_for(int capability) {
  constexpr std::array kKnownToNvrtc{120, 100, 90, 89, 86, 80};
  return *std::ranges::find_if(kKnownToNvrtc, [&](int known) { return known <= capability; });
}

class GpuDevice : public Device {
 public:
  DeviceInfo info() const override { return info_; }
  std::shared_ptr<const Module> load(const std::string& ptx) override {
    return std::make_shared<GpuModule>(context_, ptx);
  }
  std::unique_ptr<Session> open_session() override {
    return std::make_unique<GpuSession>(context_);
  }

 private:
  std::shared_ptr<const Context> context_ = std::make_shared<Context>();
  DeviceInfo info_{.kind = "gpu",
                   .detail = context_->detail(),
                   .architecture = architecture_for(context_->compute_capability()),
                   .max_shared_bytes = static_cast<size_t>(
                       context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))};
};

}  // namespace
}  // namespace gpu

std::shared_ptr<Device> open_gpu() { return std::make_shared<gpu::GpuDevice>(); }

}  // namespace adjudge::device
