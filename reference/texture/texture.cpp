#include "reference/texture/texture.hpp"

#include <algorithm>
#include <bit>
#include <memory>

namespace adjudge::reference::texture {
namespace {

using namespace interpolation;

int64_t modulo(int64_t index, int64_t period) {
  return index >= 0 && index < period ? index : (index % period + period) % period;
}

bool representable(const DoubleDouble& value, const FloatFormat& format) {
  return value.low == 0 && format.round(value.high) == value.high;
}

DoubleDouble floor(const DoubleDouble& value) {
  const double whole = std::floor(value.high);
  return whole == value.high ? DoubleDouble::sum(whole, std::floor(value.low))
                             : DoubleDouble{whole};
}

/// A small index with the same neighbourhood of texels as `index`, which may be huge.
int64_t reduce(const DoubleDouble& index, int64_t size, Address mode) {
  if (std::abs(index.high) < 0x1p53) return static_cast<int64_t>(index.high);
  if (!repeats(mode)) return index.high < 0 ? -2 : size + 1;
  const auto period = static_cast<double>(2 * size);
  return static_cast<int64_t>(std::fmod(index.high, period) + std::fmod(index.low, period));
}

/// Bounds the numbers on the way through another scale, such as 2x + 1 - size.
double rescaled_extent(const DoubleDouble& x, int64_t size) {
  return 2 * (std::abs(x.high) + static_cast<double>(size));
}

std::pair<double, double> range_of(const Tensor& texels, int channel, bool has_border) {
  std::pair<double, double> range{INFINITY, -INFINITY};
  bool is_finite = true;
  const auto include = [&](double value) {
    is_finite = is_finite && std::isfinite(value);
    range = {std::min(range.first, value), std::max(range.second, value)};
  };
  if (has_border) include(0);
  if (texels.is_lazy()) {
    include(texels.fill());
    for (const auto& patch : texels.patches()) include(texels.at(patch.first));
  } else {
    for (int64_t i = channel; i < texels.count(); i += texels.shape().back()) include(texels.at(i));
  }
  return is_finite ? range : std::pair<double, double>(NAN, NAN);
}

}  // namespace

int64_t resolve(Address mode, int64_t index, int64_t size) {
  switch (mode) {
    case Address::wrap:
      return modulo(index, size);
    case Address::clamp:
      return std::clamp<int64_t>(index, 0, size - 1);
    case Address::mirror:
      return std::min(modulo(index, 2 * size), modulo(-1 - index, 2 * size));
    default:
      return index >= 0 && index < size ? index : kNowhere;
  }
}

Texture::Texture(Options options, const Shape& shape, const Profile& profile)
    : field(profile, options.dtype, options.channels, options.dims(), options.linear),
      options_(std::move(options)),
      format_(format_of(profile.weights.value_or(DType::f32))) {
  for (int axis = 0; axis < options_.dims(); ++axis) {
    sizes_[axis] = shape[options_.dims() - 1 - axis];
    if (options_.normalized) field.scales[axis] = static_cast<double>(sizes_[axis]);
  }
}

Texture::Texture(const Options& options, const Tensor& texels, const Profile& profile)
    : Texture(options, texels.shape(), profile) {
  const auto shared = std::make_shared<const Tensor>(texels);
  field.read = [shared, channels = options.channels](int64_t place, int channel) {
    return Operand{shared->at(place * channels + channel)};
  };
  field.range = [shared, has_border = std::ranges::count(options.address, Address::border) > 0,
                 known =
                     std::make_shared<std::map<int, std::pair<double, double>>>()](int channel) {
    const auto [range, is_new] = known->try_emplace(channel);
    if (is_new) range->second = range_of(*shared, channel, has_border);
    return range->second;
  };
}

/// How far an allowed evaluation of `position`, which is x or x - 0.5, may be from it.
double Texture::position_error(const Operand& coordinate, const DoubleDouble& x,
                               const DoubleDouble& position, int axis) const {
  const Profile& profile = field.sums.profile();
  const auto size = static_cast<double>(sizes_[axis]);
  const double u = format_.unit_roundoff();
  double error = coordinate.error * field.scales[axis];
  const double distance = std::abs(x.high) + error;
  const bool size_rounds = options_.normalized && !representable({size}, format_);
  const double relative = gamma(profile.coordinate_roundings + (size_rounds ? 1 : 0), u);

  if (profile.rescales_coordinates) {
    const bool is_exact = error == 0 && std::has_single_bit(static_cast<uint64_t>(sizes_[axis])) &&
                          std::ilogb(rescaled_extent(x, sizes_[axis])) <
                              std::min(lowest_bit(distance), -1) + format_.precision;
    if (!is_exact) error += relative * (distance + size);
  } else if (error > 0 || size_rounds || !representable(x, format_)) {
    error += relative * (distance + (options_.linear ? 0.5 : 0));
  } else if (!representable(position, format_)) {
    error = u * std::abs(position.high);
  }
  if (profile.flush_to_zero && std::abs(coordinate.value) < format_.min_normal()) error += distance;
  // A whole step: no rule is documented for rounding to fixed point.
  if (profile.weight_bits > 0 && (error > 0 || lowest_bit(position.high) < -profile.weight_bits))
    error += std::ldexp(1.0, -profile.weight_bits);
  return error;
}

Axis Texture::locate(const Operand& coordinate, int axis) const {
  if (axis >= options_.dims()) return {};
  const int64_t size = sizes_[axis];
  const Address mode = options_.address[axis];
  const DoubleDouble x = DoubleDouble::product(coordinate.value, field.scales[axis]);
  const bool is_scaled = options_.normalized || field.sums.profile().rescales_coordinates;
  if (!std::isfinite(x.high + coordinate.error) ||
      (repeats(mode) && is_scaled && rescaled_extent(x, size) > format_.max()))
    return {.position = Position::open};
  const DoubleDouble position = x + DoubleDouble{options_.linear ? -0.5 : 0};
  const DoubleDouble whole = floor(position);
  const double error = position_error(coordinate, x, position, axis);
  Axis along = Axis::around(reduce(whole, size, mode), position - whole, error);

  const bool is_beyond = !repeats(mode) && (position.high + error < -1 ||
                                            position.high - error > static_cast<double>(size));
  if (is_beyond || (size == 1 && mode != Address::border && error >= 1)) {
    // Every cell in reach holds the same texel twice, so the position no longer matters.
    along = {.cells = {along.cells.front()}, .is_exact = along.is_exact};
  }
  for (Axis::Cell& cell : along.cells) {
    for (int64_t& index : cell.indices) index = resolve(mode, index, size);
    // Clamping the coordinate, and not the index, gives the same blend. It reads the edge's inner
    // neighbour with weight 0.
    cell.bystander = cell.indices[1];
    if (size > 1 && cell.indices[0] == cell.indices[1] && cell.bystander != kNowhere)
      cell.bystander += cell.bystander == 0 ? 1 : -1;
  }
  return along;
}

Sample Texture::sample(const Fractions<Operand>& coordinates) const {
  const std::array axes{locate(coordinates[0], 0), locate(coordinates[1], 1),
                        locate(coordinates[2], 2)};
  Sample sample(axes, options_.linear ? options_.dims() : 0, [&](const Index& index) {
    if (std::min({index[0], index[1], index[2]}) == kNowhere) return kNowhere;
    return (index[2] * sizes_[1] + index[1]) * sizes_[0] + index[0];
  });
  // Beyond a border on one axis, the other axes no longer matter.
  const auto is_outside = [&](const Axis& axis) {
    return axis.position == Position::near && std::ranges::all_of(axis.cells, [&](auto& cell) {
             return cell.indices[0] == kNowhere && cell.indices[1] == kNowhere;
           });
  };
  if (sample.position == Position::anywhere && std::ranges::any_of(axes, is_outside))
    sample.position = Position::near;
  return sample;
}

}  // namespace adjudge::reference::texture
