// A texture sample in a user's formula.
#include "reference/texture/texture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/op.hpp"
#include "reference/bounds/formulas.hpp"
#include "reference/bounds/primitive.hpp"

namespace adjudge {
namespace {

/// Literals, such as the zeros that an output starts with, have no type of their own.
DType texel_type(const Numbers& texels) {
  for (int i = 0; i < texels.count(); ++i) {
    if (!texels[i].is_literal()) return texels[i].dtype();
  }
  return DType::f32;
}

}  // namespace

std::vector<Number> sample_texture(const Numbers& texels, std::vector<Number> coordinates,
                                   const Sampler& sampler) {
  namespace interpolation = reference::interpolation;
  const Shape& shape = texels.shape();
  const size_t dims = coordinates.size();
  if (dims < 1 || dims > 3 || sampler.address.size() != dims || texels.count() == 0 ||
      (shape.size() != dims && shape.size() != dims + 1)) {
    throw InputError(fmt::format(
        "sample_texture got texels {}, {} coordinates and {} address modes; it needs [W,C], "
        "[H,W,C] "
        "or [D,H,W,C] with at least one texel, and a coordinate and a mode for each axis but C",
        to_string(shape), dims, sampler.address.size()));
  }
  if (sampler.decodes && !is_integer(*sampler.decodes))
    throw InputError(fmt::format("a sampler decodes integers, not {}", name_of(*sampler.decodes)));

  const bool is_wide = std::ranges::all_of(
      coordinates, [](Number x) { return !x.is_literal() && x.dtype() == DType::f64; });
  const DType positions = is_wide ? DType::f64 : DType::f32;
  for (Number& x : coordinates) x = convert(x, positions);
  Profile profile = reference::traced::declared_profile();
  profile.weights = profile.weights.value_or(positions);
  const int channels = shape.size() > dims ? static_cast<int>(shape.back()) : 1;
  const reference::texture::Texture texture(
      {sampler.decodes ? *sampler.decodes : texel_type(texels), channels, sampler.linear,
       sampler.address, sampler.normalized},
      shape, profile);

  const interpolation::Sample sample = texture.sample(interpolation::operands_of(coordinates));
  std::vector<Number> results =
      trace(texture.field, sample, coordinates,
            [&](int64_t texel, int channel) { return texels[texel * channels + channel]; });
  // A sample that could be anywhere may give a gradient to any texel.
  for (int i = 0; sample.position != interpolation::Position::near && i < texels.count(); ++i)
    results[i % channels] += unspecified(texels[i]) - frozen(texels[i]);
  return results;
}

}  // namespace adjudge
