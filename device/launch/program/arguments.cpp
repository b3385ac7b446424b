#include "device/launch/program/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/texture/options.hpp"
#include "device/kernels/program/tasks.hpp"
#include "device/kernels/program/texture.hpp"
#include "device/launch/texture/levels.hpp"

namespace adjudge::device::program {
namespace {

using adjudge::program::Options;
using codegen::Parameter;
using codegen::Scalar;
using codegen::Type;
using kernels::program::Layout;

/// By TexelFormat.
constexpr std::array kTexelTypes{DType::u8,  DType::i8,  DType::u16,
                                 DType::i16, DType::f16, DType::f32};

/// Kernels take the components of an element as one piece.
bool has_whole_elements(const Tensor& tensor, int rank) {
  const Shape dense = row_major_strides(tensor.shape());
  return std::equal(dense.begin() + rank, dense.end(), tensor.strides().begin() + rank);
}

Tensor with_whole_elements(const Tensor& tensor, int rank) {
  return tensor.is_contiguous() || has_whole_elements(tensor, rank) ? tensor : tensor.contiguous();
}

class Stager {
 public:
  Stager(const Options& options, Staging& staging)
      : case_(staging.the_case()), options_(options), staging_(staging) {
    objects_ = {options.objects, staging, [&](const std::string& name, const Type& element) {
                  return array({.name = name, .type = Type::array(element, 1)});
                }};
  }

  const StagedObjects& objects() const { return objects_; }

  Bytes bytes_of(const Parameter& parameter) {
    const std::string& name = parameter.name;
    if (parameter.type.is(Type::Kind::array)) return argument(array(parameter));
    if (options_.is_output(name) || is_differentiable(name))
      throw InputError(
          fmt::format("'{}' is not an array, so it is no output and has no gradient", name));
    if (parameter.type.is(Type::Kind::texture)) return argument(texture(parameter));
    if (parameter.type == Type::of(Scalar::u64) && !case_.has_input(name) &&
        options_.objects.id_of(name) != 0)
      return argument(objects_.address_of(options_.objects.id_of(name)));
    const Tensor& given = fitting_input(parameter);
    const Tensor value = objects_.on_device(name, given).value_or(given.contiguous());
    if (parameter.type.scalar != Scalar::boolean) return value.storage();
    Bytes flags = value.storage();
    for (std::byte& flag : flags) flag = std::min(flag, std::byte{1});
    return flags;
  }

  void refuse_unused_inputs() const {
    for (const auto& input : case_.inputs) {
      if (!used_.contains(input.first) && !options_.objects.owns(input.first)) {
        throw InputError(fmt::format("input '{}' is no argument of the kernel '{}'", input.first,
                                     options_.kernel));
      }
    }
  }

 private:
  bool is_differentiable(const std::string& name) const {
    return std::ranges::count(options_.differentiable, name) > 0;
  }

  const Tensor& input(const Parameter& parameter) {
    if (!case_.has_input(parameter.name)) {
      throw InputError(fmt::format("the case needs the input '{}', which is {}", parameter.name,
                                   parameter.type.name()));
    }
    used_.insert(parameter.name);
    return case_.input(parameter.name);
  }

  /// The array's own axes come first, and then those of an element.
  const Tensor& fitting_input(const Parameter& parameter) {
    const Tensor& tensor = input(parameter);
    const std::string mismatch = mismatch_of(parameter.name, parameter.type, tensor);
    if (!mismatch.empty()) throw InputError(mismatch);
    return tensor;
  }

  Buffer values(const std::string& name, const Tensor& given, int rank) {
    const std::optional<Tensor> renumbered = objects_.on_device(name, given);
    const Tensor tensor = renumbered ? *renumbered : with_whole_elements(given, rank);
    if (!options_.is_output(name))
      return !renumbered && tensor.strides() == given.strides() ? staging_.input(name)
                                                                : staging_.upload(tensor, name);
    return case_.seeds ? staging_.upload(tensor, name) : staging_.output(name, tensor);
  }

  /// An output's gradient starts as its seed, so the adjoint needs it even if it is not wanted.
  Buffer gradient(const std::string& name, int rank) {
    const bool wanted = case_.wants_gradient(name);
    if (const Tensor* seed = case_.seed(name)) {
      const Tensor start = seed->is_contiguous() ? *seed : seed->contiguous();
      return wanted ? staging_.gradient(name, start) : staging_.upload(start, "d " + name);
    }
    if (!wanted && options_.is_output(name)) return staging_.seed(name);
    const auto prior = case_.initial_grads.find(name);
    return wanted && prior != case_.initial_grads.end()
               ? staging_.gradient(name, with_whole_elements(prior->second, rank))
               : staging_.gradient(name);
  }

  Layout array(const Parameter& parameter) {
    const std::string& name = parameter.name;
    const int rank = parameter.type.rank;
    const Buffer data = values(name, fitting_input(parameter), rank);
    const Buffer grad = case_.seeds && is_differentiable(name) ? gradient(name, rank) : Buffer{};
    const auto width = static_cast<int64_t>(size_of(data.dtype));
    // As in Warp, an empty array has no memory, and is false as a condition.
    Layout layout{count_of(data.shape) == 0 ? nullptr : data.pointer<char>(), grad.pointer<char>()};
    for (int axis = 0; axis < rank; ++axis) {
      if (data.shape[axis] > INT32_MAX) {
        throw InputError(fmt::format("input '{}' has shape {}, but an array's extents are int32",
                                     name, to_string(data.shape)));
      }
      layout.shape[axis] = static_cast<int>(data.shape[axis]);
      layout.strides[axis] = data.strides[axis] * width;
      if (grad.address != 0) layout.gradient_strides[axis] = grad.strides[axis] * width;
    }
    return layout;
  }

  kernels::program::Texture texture(const Parameter& parameter) {
    const std::string& name = parameter.name;
    const int dims = parameter.type.rank;
    const Tensor& texels = input(parameter);
    const auto* format = std::ranges::find(kTexelTypes, texels.dtype());
    if (texels.rank() != dims + 1 || texels.count() == 0 || format == kTexelTypes.end()) {
      throw InputError(fmt::format(
          "input '{}' is {} {}, but a {} has {} axes, with the channels last, and a texel of u8, "
          "i8, u16, i16, f16 or f32",
          name, name_of(texels.dtype()), to_string(texels.shape()), parameter.type.name(),
          dims + 1));
    }
    const auto sampler = options_.samplers.find(name);
    if (sampler == options_.samplers.end() || std::ssize(sampler->second.address) != dims) {
      throw InputError(fmt::format(
          "'samplers' must give the texture '{}' a filter and {} address modes", name, dims));
    }
    const adjudge::texture::Mipmap& mipmap = sampler->second.mipmap;
    const int levels = adjudge::texture::count_levels(texels, mipmap.levels);
    const Buffer buffer =
        levels == 1 ? staging_.input(name) : upload_levels(staging_, name, levels);
    kernels::program::Texture texture{
        .image = {.data = buffer.pointer<const void>(), .channel_stride = buffer.strides.back()},
        .channels = static_cast<int>(texels.shape().back()),
        .format = static_cast<kernels::program::TexelFormat>(format - kTexelTypes.begin()),
        .linear = sampler->second.filter == "linear",
        .mipmap = {levels - 1, mipmap.blends}};
    const auto& modes = adjudge::texture::kAddressNames;
    for (int axis = 0; axis < dims; ++axis) {
      const auto size = static_cast<int>(adjudge::texture::axis_size(texels, axis));
      const auto mode = std::ranges::find(modes, sampler->second.address[axis]) - modes.begin();
      texture.image.strides[axis] = buffer.strides[dims - 1 - axis];
      texture.sampler.axes[axis] = {size, sampler->second.normalized ? static_cast<float>(size) : 1,
                                    static_cast<kernels::texture::Address>(mode)};
    }
    return texture;
  }

  const Case& case_;
  const Options& options_;
  Staging& staging_;
  std::set<std::string> used_;
  StagedObjects objects_;
};

}  // namespace

StagedArguments stage_arguments(const codegen::Kernel& kernel, const Options& options,
                                Staging& staging) {
  Bytes bytes = argument(
      kernels::program::tasks_of(options.dim, options.is_plain_launch ? 0 : options.tile_block));
  bytes.resize(kernel.argument_bytes);
  Stager stager(options, staging);
  for (const Parameter& parameter : kernel.parameters)
    std::ranges::copy(stager.bytes_of(parameter), &bytes[parameter.offset]);
  stager.refuse_unused_inputs();
  return {bytes, stager.objects()};
}

}  // namespace adjudge::device::program
