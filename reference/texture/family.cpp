#include <fmt/format.h>

#include "reference/reference.hpp"
#include "reference/texture/placing.hpp"
#include "reference/texture/sample.hpp"

namespace adjudge::reference::texture {
namespace {

std::string explain(const Case& c, const Profile& profile, const Element& element) {
  const Texture texture(c, profile);
  const int channels = texture.options.channels;
  if (element.tensor == "out") return texture.describe(element.scalar / channels);
  if (element.tensor == "coords") return texture.describe(element.scalar / texture.options.dims());
  const int64_t samples = c.input("coords").extent(0);
  return samples == 1 ? texture.describe(0) : fmt::format("a sum over {} samples", samples);
}

Expected sample(const Case& c, const Profile& profile) {
  const Texture texture(c, profile);
  Expected expected;
  if (c.direction() == Direction::forward) expected = expect_values(c, texture);
  if (c.wants_gradient("coords")) expect_coordinate_gradient(c, texture, expected);
  if (c.wants_gradient("texels")) expect_texel_gradient(c, texture, expected);
  expected.explain = [c, profile](const Element& element) { return explain(c, profile, element); };
  expected.placing = placing_of(c);
  return expected;
}

}  // namespace

void add_references(References& references) {
  references.emplace(adjudge::texture::kSample, sample);
}

}  // namespace adjudge::reference::texture
