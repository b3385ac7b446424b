// texture.sample through grid_sample with align_corners = false.
#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/grid_sampler.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <bit>

#include "core/model/error.hpp"
#include "core/ops/texture/options.hpp"
#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::texture {
namespace {

using adjudge::texture::Address;
using adjudge::texture::Options;

// grid_sample's own names mislead: its `border` is our clamp, and its `zeros` is our border.
enum Padding : uint8_t { kZeros = 0, kTorchBorder = 1, kReflection = 2 };
enum Interpolation : uint8_t { kBilinear = 0, kNearest = 1 };

/// The mode that grid_sample can apply to every axis, if there is one. It has no wrap.
std::optional<Padding> native_padding(const Options& options) {
  const Address mode = options.address.front();
  if (mode == Address::wrap || std::ranges::count(options.address, mode) != options.dims())
    return std::nullopt;
  if (mode == Address::border) return kZeros;
  return mode == Address::clamp ? kTorchBorder : kReflection;
}

/// Brings a position within a period, or to just beyond the edge, which changes neither the
/// sample nor its slope. grid_sample casts positions to integers, and far ones overflow.
at::Tensor bring_near(const at::Tensor& x, int64_t size, Address mode) {
  if (mode == Address::wrap) return x.remainder(size);
  if (mode == Address::mirror) return x.remainder(2 * size);
  return x.clamp(-1, size + 1);
}

/// Writes an address mode out along one axis, from two texels before the start. The length is a
/// power of two, so that grid_sample's rescaling stays exact.
at::Tensor unroll(at::Tensor image, int64_t axis, Address mode) {
  if (mode == Address::mirror) image = at::cat({image, image.flip(axis)}, axis);
  const int64_t size = image.size(axis);
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size + 4)));
  const at::Tensor index = at::arange(-2, length - 2, at::kLong);
  if (mode == Address::clamp) return image.index_select(axis, index.clamp(0, size - 1));
  if (mode != Address::border) return image.index_select(axis, index.remainder(size));
  const at::Tensor with_zero = at::cat({image, at::zeros_like(image.narrow(axis, 0, 1))}, axis);
  return with_zero.index_select(axis, index.masked_fill(index.lt(0), size).clamp_max(size));
}

at::Tensor decode(const Tensor& texels) {
  const at::Tensor stored = to_torch(texels);
  return is_integer(texels.dtype())
             ? (stored.to(at::kDouble) / range_of(texels.dtype()).max).clamp_min(-1)
             : stored;
}

Tensors sample(const Case& c, Graph& graph) {
  const Options options = adjudge::texture::options_of(c);
  if (options.hardware) throw Unsupported("LibTorch has no texture unit");
  graph.profile.rescales_coordinates = true;
  // To [-1,1] and back takes six operations, on numbers up to four times the size.
  graph.profile.coordinate_roundings = 24;

  const int dims = options.dims();
  at::Tensor image = graph.leaf("texels", decode(c.input("texels"))).movedim(-1, 0).unsqueeze(0);
  const at::Tensor coords = graph.input("coords").nan_to_num(0, 0, 0);
  const int64_t samples = coords.size(0);
  if (samples == 0) return {{"out", coords.new_zeros({0, options.channels})}};

  const std::optional<Padding> padding = native_padding(options);
  std::vector<at::Tensor> grid;
  for (int axis = 0; axis < dims; ++axis) {
    const int64_t image_axis = dims + 1 - axis;
    const int64_t size = image.size(image_axis);
    at::Tensor x = bring_near(coords.select(1, axis) * (options.normalized ? size : 1), size,
                              options.address[axis]);
    if (!padding) {
      image = unroll(image, image_axis, options.address[axis]);
      x = x + 2;
    }
    grid.push_back(2 * x / image.size(image_axis) - 1);
  }
  if (dims == 1) {
    image = image.unsqueeze(2);
    grid.push_back(at::zeros_like(grid.front()));
  }
  const at::Tensor points =
      at::stack(grid, -1).view(dims == 3 ? Shape{1, 1, 1, samples, 3} : Shape{1, 1, samples, 2});
  const at::Tensor out = at::grid_sampler(image, points, options.linear ? kBilinear : kNearest,
                                          padding.value_or(kZeros), false);
  return {{"out", out.reshape({options.channels, samples}).t()}};
}

}  // namespace

void add_forwards(Forwards& forwards) { forwards.emplace(adjudge::texture::kSample, sample); }

}  // namespace adjudge::oracles::torch::texture
