// Launches the texture kernels.
#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/texture/mipmap.hpp"
#include "device/kernels/texture/arguments.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/output_layout.hpp"
#include "device/launch/texture/levels.hpp"

namespace adjudge::device::texture {
namespace {

namespace arguments = kernels::texture;
using adjudge::texture::axis_size;
using adjudge::texture::Options;

constexpr int kBlock = 256;
/// Enough to fill any GPU. Beyond that a thread takes several samples, and reads ahead.
constexpr uint32_t kMostBlocks = 4096;
constexpr const char* kHeader = "texture/entries.cuh";

/// See docs/texture.md for what each field of these profiles rests on.
constexpr Profile kUnitFilter{.flush_to_zero = true,
                              .coordinate_roundings = 3,
                              .rescales_coordinates = true,
                              .weight_bits = 8,
                              .filters_in_16_bits = true};
constexpr Profile kUnitFetch{.flush_to_zero = true};

arguments::Samples samples_of(const Options& options, Staging& staging) {
  const Tensor& texels = staging.the_case().input("texels");
  const Buffer coords = staging.input("coords");
  arguments::Samples samples{.coords = coords.rows<const float>(), .count = coords.shape[0]};
  for (int axis = 0; axis < options.dims(); ++axis) {
    const auto size = static_cast<int>(axis_size(texels, axis));
    samples.sampler.axes[axis] = {size, options.normalized ? static_cast<float>(size) : 1.0F,
                                  static_cast<arguments::Address>(options.address[axis])};
  }
  return samples;
}

template <class T>
arguments::Image<T> image_of(const Buffer& buffer) {
  arguments::Image<T> image{.data = buffer.pointer<T>(),
                            .channel_stride = buffer.strides.back(),
                            .packed = buffer.is_packed()};
  std::reverse_copy(buffer.strides.begin(), buffer.strides.end() - 1, image.strides);
  return image;
}

/// The unit blends the least signed integer as a number below -1, and only then clamps. The next
/// integer decodes to the same -1, and blends as it should.
Tensor for_the_unit(const Tensor& texels) {
  Tensor packed = texels.contiguous();
  if (texels.dtype() != DType::i8 && texels.dtype() != DType::i16) return packed;
  const int64_t least = texels.dtype() == DType::i8 ? INT8_MIN : INT16_MIN;
  for (int64_t i = 0; i < packed.count(); ++i) {
    if (packed.integer_at(i) == least) packed.set_integer(i, least + 1);
  }
  return packed;
}

/// With `filtering`, the unit does the whole sample. Without, it only fetches and decodes texels.
arguments::TextureObject bind_texture(const Options& options, bool filtering, Staging& staging,
                                      const adjudge::texture::Mipmap& mipmap = {}) {
  const Tensor& texels = staging.the_case().input("texels");
  TextureDescription description{.dtype = options.dtype,
                                 .channels = options.channels,
                                 .dims = std::max(options.dims(), 2),
                                 .linear = filtering && options.linear,
                                 .normalized = filtering && options.normalized,
                                 .levels = mipmap.levels,
                                 .blends_levels = mipmap.blends};
  for (int axis = 0; axis < options.dims(); ++axis) {
    description.size[axis] = axis_size(texels, axis);
    if (filtering)
      description.address[axis] = static_cast<TextureDescription::Mode>(options.address[axis]);
  }
  // CUDA has no empty texture, and without texels there are no samples either.
  if (texels.count() == 0) return {};
  const Tensor chain = adjudge::texture::joined(adjudge::texture::mip_chain(texels, mipmap.levels));
  return {staging.session().create_texture(description, for_the_unit(chain).storage())};
}

void require_unit_support(const Case& c, const Options& options) {
  if (!options.normalized && std::ranges::any_of(options.address, adjudge::texture::repeats)) {
    throw Unsupported("the texture unit wraps and mirrors only normalized coordinates");
  }
  if (c.input("texels").is_lazy()) throw Unsupported("a texture object cannot hold a lazy tensor");
}

/// Whether the case may have the kernels that take no strides. A block size asks for the general
/// ones.
bool is_dense(const Case& c, const Options& options) {
  const auto plain = [](const TensorMap& tensors) {
    return std::ranges::all_of(tensors, [](const auto& named) {
      return named.second.is_contiguous() && named.second.offset() == 0 &&
             named.second.count() <= INT32_MAX;
    });
  };
  return options.linear && c.launch.block == 0 && plain(c.inputs) && plain(c.initial_grads) &&
         (!c.seeds || plain(*c.seeds));
}

template <class Source>
void launch(const Case& c, const Options& options, const Source& source, Staging& staging) {
  const arguments::Samples samples = samples_of(options, staging);
  LaunchShape shape = staging.shape_for(samples.count, kBlock);
  if (shape.blocks.empty()) shape.grid.x = std::min(shape.grid.x, kMostBlocks);
  // The adjoint of `closest` reads no texel, so one specialisation serves every dtype.
  const bool reads_texels = options.linear || c.direction() == Direction::forward;
  const std::string source_type =
      options.hardware ? "texture::TextureObject"
                       : fmt::format("texture::Image<const {}>",
                                     cuda_type_name(reads_texels ? options.dtype : DType::f32));
  const std::string specialisation =
      fmt::format("<{}, {}, {}, {}, {}>", options.dims(), options.channels, options.linear,
                  source_type, is_dense(c, options));
  if (c.direction() == Direction::adjoint) {
    const arguments::Gradients gradients{staging.seed("out").rows<const float>(),
                                         staging.gradient("coords").rows<float>(),
                                         image_of<float>(staging.gradient("texels"))};
    staging.launch({kHeader, "texture::adjoint" + specialisation}, shape, source, samples,
                   gradients);
    return;
  }
  const std::string entry =
      options.hardware ? fmt::format("texture::forward_filtered<{}, {}, {}>", options.dims(),
                                     options.channels, is_dense(c, options))
                       : "texture::forward" + specialisation;
  staging.launch({kHeader, entry}, shape, source, samples,
                 output_like(staging, "out", "coords").rows<float>());
}

Outputs sample(const Case& c, Staging& staging) {
  const Options options = adjudge::texture::options_of(c);
  const bool forward = c.direction() == Direction::forward;
  if (options.hardware) {
    require_unit_support(c, options);
    launch(c, options, bind_texture(options, forward, staging), staging);
  } else {
    launch(c, options, image_of<const void>(staging.input("texels")), staging);
  }
  Outputs outputs = staging.finish();
  if (options.hardware) outputs.profile = forward ? kUnitFilter : kUnitFetch;
  outputs.deterministic = forward;
  return outputs;
}

/// The adjoint of `hardware` is that of `precise`.
Outputs sample_lod(const Case& c, Staging& staging) {
  constexpr const char* kLodHeader = "texture/mipmap_entries.cuh";
  const Options options = adjudge::texture::options_of(c);
  const adjudge::texture::Mipmap mipmap = adjudge::texture::mipmap_of(c);
  const bool forward = c.direction() == Direction::forward;
  const auto column = [](Buffer buffer) {
    buffer.shape.push_back(1);
    buffer.strides.push_back(1);
    return buffer;
  };
  const arguments::Samples samples = samples_of(options, staging);
  const arguments::Details details{{mipmap.levels - 1, mipmap.blends},
                                   column(staging.input("lod")).rows<const float>()};
  const LaunchShape shape = staging.shape_for(samples.count, kBlock);
  const auto image = [&] {
    return image_of<const void>(upload_levels(staging, "texels", mipmap.levels));
  };
  const auto out = [&] { return output_like(staging, "out", "coords").rows<float>(); };
  const std::string specialisation =
      fmt::format("<{}, {}, {}, {}>", options.dims(), options.channels, options.linear,
                  cuda_type_name(options.dtype));
  if (!forward) {
    staging.launch({kLodHeader, "texture::lod_adjoint" + specialisation}, shape, image(), samples,
                   details, staging.seed("out").rows<const float>(),
                   staging.gradient("coords").rows<float>(),
                   column(staging.gradient("lod")).rows<float>());
  } else if (options.hardware) {
    staging.launch(
        {kLodHeader, fmt::format("texture::lod_forward_filtered<{}, {}, {}>", options.dims(),
                                 options.channels, is_dense(c, options))},
        shape, bind_texture(options, true, staging, mipmap), samples, details, out());
  } else {
    staging.launch({kLodHeader, "texture::lod_forward" + specialisation}, shape, image(), samples,
                   details, out());
  }
  Outputs outputs = staging.finish();
  if (options.hardware && forward) outputs.profile = kUnitFilter;
  outputs.deterministic = true;
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) {
  launchers.emplace(adjudge::texture::kSample, sample);
  launchers.emplace(adjudge::texture::kSampleLod, sample_lod);
}

}  // namespace adjudge::device::texture
