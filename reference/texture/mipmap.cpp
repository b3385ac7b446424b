#include "reference/texture/mipmap.hpp"

#include "reference/bounds/derive.hpp"

namespace adjudge::reference::texture {

using traced::Number;

Mipmap::Mipmap(const Options& options, const adjudge::texture::Mipmap& mipmap, const Tensor& texels,
               const Profile& profile)
    : blends_(mipmap.blends), weight_bits_(profile.weight_bits) {
  for (const Tensor& level : adjudge::texture::mip_chain(texels, mipmap.levels))
    levels_.emplace_back(options, level, profile);
}

std::vector<Number> Mipmap::at_level(size_t level, const std::vector<Number>& coordinates) const {
  const Texture& texture = levels_[level];
  return trace(texture.field, texture.sample(interpolation::operands_of(coordinates)), coordinates);
}

/// A texture unit rounds it to fixed point.
Number Mipmap::as_held(Number lod) const {
  const bool fits = lod.error() == 0 && lowest_bit(lod.value()) >= -weight_bits_;
  return weight_bits_ == 0 || fits ? lod : lod + traced::about(0, std::ldexp(1.0, -weight_bits_));
}

/// What a texture unit adds to a blend of two levels.
double Mipmap::unit_error(size_t level, int channel) const {
  const interpolation::Field& field = levels_[level].field;
  if (weight_bits_ == 0) return 0;
  const auto [least, greatest] = field.range(channel);
  // It rounds each corner's weight again, times its level's. The weights still sum to 1, so each
  // step is paid in a texel's distance from the middle of their range.
  const double spread = field.linear ? field.decode(greatest) - field.decode(least) : 0;
  return std::ldexp(spread, field.coordinates - weight_bits_) +
         interpolation::narrow_filter_error(field, std::max(-least, greatest));
}

std::vector<Number> Mipmap::sample(const std::vector<Number>& coordinates, Number lod) const {
  const size_t last = levels_.size() - 1;
  if (last == 0) return at_level(0, coordinates);
  if (std::isnan(lod.value())) {
    std::vector<Number> values = at_level(0, coordinates);
    for (Number& value : values) {
      for (const Number coordinate : coordinates) value += coordinate;
      value = unspecified(value + lod);
    }
    return values;
  }
  if (lod < 0) return at_level(0, coordinates);
  if (lod >= static_cast<double>(last)) return at_level(last, coordinates);
  const Number rounded = blends_ ? lod : as_held(lod) + 0.5;
  size_t level = 0;
  while (level + (blends_ ? 1 : 0) < last && rounded >= static_cast<double>(level + 1)) ++level;
  std::vector<Number> values = at_level(level, coordinates);
  if (!blends_) return values;

  const Number fraction = as_held(lod - static_cast<double>(level));
  const bool is_whole = fraction.value() == 0 && fraction.error() == 0;
  const std::vector<Number> coarse = at_level(level + 1, coordinates);
  for (int channel = 0; Number& value : values) {
    const Number other = coarse[channel];
    const bool is_finite = value.is_finite() && other.is_finite();
    value = either(value + fraction * (other - value), (1 - fraction) * value + fraction * other);
    if (const double error = unit_error(level, channel++); error != 0 && !is_whole)
      value += traced::about(0, error);
    if (!is_finite) value = unspecified(value);
  }
  return values;
}

Expected expect_mipmap(const Case& c, const Profile& profile) {
  const Options options = adjudge::texture::options_of(c);
  const Mipmap mipmap(options, adjudge::texture::mipmap_of(c), c.input("texels"), profile);
  Expected expected = traced::blank(c);
  for (int64_t row = 0; row < c.input("lod").count(); ++row) {
    traced::derive(expected, c, profile, [&](traced::Part& part) {
      std::vector<Number> coordinates(options.dims());
      for (int64_t at = row * options.dims(); Number& x : coordinates)
        x = part.read("coords", at++);
      int64_t at = row * options.channels;
      for (const Number value : mipmap.sample(coordinates, part.read("lod", row)))
        part.write("out", at++, value);
    });
  }
  return expected;
}

}  // namespace adjudge::reference::texture
