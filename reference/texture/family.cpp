#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/reference.hpp"
#include "reference/texture/mipmap.hpp"

namespace adjudge::reference::texture {
namespace {

interpolation::Sample sample_in(const Texture& texture, const Tensor& coords, int64_t row) {
  std::array<interpolation::Operand, 3> point;
  const int dims = texture.field.coordinates;
  for (int axis = 0; axis < dims; ++axis) point[axis] = {coords.at(row * dims + axis)};
  return texture.sample(point);
}

/// Where a sample lands, and what it reads.
std::string describe(const Case& c, const Texture& texture, int64_t row) {
  const interpolation::Field& field = texture.field;
  const Tensor& coords = c.input("coords");
  std::vector<std::string> point(field.coordinates);
  for (int axis = 0; axis < field.coordinates; ++axis) {
    point[axis] = fmt::format("{} = {}", "uvw"[axis],
                              static_cast<float>(coords.at(row * field.coordinates + axis)));
  }
  const Shape& shape = c.input("texels").shape();
  const interpolation::Stencil stencil = sample_in(texture, coords, row).stencils.front();
  std::vector<std::string> corners(stencil.corners(), "the border (0)");
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    const int64_t texel = stencil.places[corner];
    if (texel == interpolation::kNowhere) continue;
    std::vector<float> decoded(field.channels);
    for (int channel = 0; channel < field.channels; ++channel)
      decoded[channel] = static_cast<float>(field.decode(field.read(texel, channel).value));
    corners[corner] =
        fmt::format("texel {} ({})", to_string(unravel(texel, {shape.begin(), shape.end() - 1})),
                    fmt::join(decoded, " "));
  }
  return fmt::format("texels {}, {}: {} {}", to_string(shape), fmt::join(point, ", "),
                     field.linear ? "blends" : "reads",
                     fmt::join(corners, corners.size() == 2 ? " with " : ", "));
}

Expected expect_texture(const Case& c, const Profile& profile) {
  const Texture texture(adjudge::texture::options_of(c), c.input("texels"), profile);
  const Tensor& coords = c.input("coords");
  const int64_t rows = coords.extent(0);
  Expected expected = interpolation::expect_samples(
      {c, texture.field, "coords", "texels", {{0, rows}}, [&](int64_t row) {
         return sample_in(texture, coords, row);
       }});
  expected.explain = [c, texture, rows](const Element& element) {
    if (element.tensor == "texels")
      return rows == 1 ? describe(c, texture, 0) : fmt::format("a sum over {} samples", rows);
    const int width = element.gradient ? texture.field.coordinates : texture.field.channels;
    return describe(c, texture, element.scalar / width);
  };
  expected.placing = placing_of(c);
  return expected;
}

}  // namespace

void add_references(References& references) {
  references.emplace(adjudge::texture::kSample, expect_texture);
  references.emplace(adjudge::texture::kSampleLod, expect_mipmap);
}

}  // namespace adjudge::reference::texture
