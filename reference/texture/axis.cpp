#include "reference/texture/axis.hpp"

#include <algorithm>
#include <bit>

#include "reference/bounds/rounding.hpp"

namespace adjudge::reference::texture {
namespace {

int64_t modulo(int64_t index, int64_t period) {
  return index >= 0 && index < period ? index : (index % period + period) % period;
}

bool repeats(Address mode) { return mode == Address::wrap || mode == Address::mirror; }

bool representable(const DoubleDouble& value, const FloatFormat& format) {
  return value.low == 0 && format.round(value.high) == value.high;
}

DoubleDouble floor(const DoubleDouble& value) {
  const double whole = std::floor(value.high);
  return whole == value.high ? DoubleDouble::sum(whole, std::floor(value.low))
                             : DoubleDouble{whole};
}

/// The sign of a - b.
double compare(const DoubleDouble& a, double b) { return a.high == b ? a.low : a.high - b; }

/// How far an allowed evaluation of `position`, which is x or x - 0.5, may be from it.
double position_error(double coordinate, double x, const DoubleDouble& position, int64_t size,
                      const Options& options, const Profile& profile) {
  const FloatFormat format = format_of(profile.weights.value_or(DType::f32));
  const double u = format.unit_roundoff();
  const double distance = std::abs(x);
  const bool size_rounds =
      options.normalized && !representable({static_cast<double>(size)}, format);
  const int roundings = profile.coordinate_roundings + (size_rounds ? 1 : 0);

  double error = 0;
  if (profile.rescales_coordinates) {
    // On the way there are numbers like 2x + 1 - size, over a size that must divide exactly.
    const double extent = 2 * (distance + static_cast<double>(size));
    const bool is_exact =
        std::has_single_bit(static_cast<uint64_t>(size)) &&
        std::ilogb(extent) < std::min(lowest_bit(distance), -1) + format.precision;
    if (!is_exact) error = gamma(roundings, u) * (distance + static_cast<double>(size));
  } else if (size_rounds || !representable({x}, format)) {
    error = gamma(roundings, u) * (distance + (options.linear ? 0.5 : 0));
  } else if (!representable(position, format)) {
    error = u * std::abs(to_double(position));
  }
  if (profile.flush_to_zero && std::abs(coordinate) < format.min_normal()) error += distance;
  if (profile.weight_bits > 0 &&
      (error > 0 || lowest_bit(to_double(position)) < -profile.weight_bits)) {
    error +=
        std::ldexp(1.0, -profile.weight_bits);  // A whole step: no rounding rule is documented.
  }
  return error;
}

/// A small index with the same neighbourhood of texels as `index`, which may be huge.
int64_t reduce(const DoubleDouble& index, int64_t size, Address mode) {
  const double rough = to_double(index);
  if (std::abs(rough) < 0x1p40) return static_cast<int64_t>(rough);
  if (repeats(mode)) {
    const auto period = static_cast<double>(2 * size);
    return static_cast<int64_t>(std::fmod(index.high, period) + std::fmod(index.low, period));
  }
  return rough < 0 ? -size - 8 : size + 8;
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
      return index >= 0 && index < size ? index : kBorder;
  }
}

AxisReach locate(double coordinate, int64_t size, Address mode, const Options& options,
                 const Profile& profile) {
  AxisReach reach;
  if (!std::isfinite(coordinate)) {
    reach.kind = AxisReach::Kind::open;
    reach.cells.push_back({{kBorder, kBorder}, {NAN}});
    return reach;
  }
  // All of these are exact: an f32 times a size of at most 2^29 has 53 bits.
  const double x = options.normalized ? coordinate * static_cast<double>(size) : coordinate;
  const DoubleDouble position = DoubleDouble::sum(x, options.linear ? -0.5 : 0);
  const DoubleDouble whole = floor(position);
  const DoubleDouble fraction = position - whole;
  const int64_t index = reduce(whole, size, mode);
  const auto add_cell = [&](int64_t first, const DoubleDouble& weight, bool convention) {
    const int64_t second = options.linear ? first + 1 : first;
    reach.cells.push_back({{resolve(mode, first, size), resolve(mode, second, size)},
                           options.linear ? weight : DoubleDouble{},
                           convention});
    Cell& cell = reach.cells.back();
    const bool flat =
        options.linear && size > 1 && cell.texels[0] == cell.texels[1] && cell.texels[0] != kBorder;
    cell.bystander = cell.texels[1];
    if (flat) cell.bystander += cell.bystander == 0 ? 1 : -1;
  };
  add_cell(index, fraction, false);
  reach.error = position_error(coordinate, x, position, size, options, profile);
  reach.exact = !options.linear || (reach.error == 0 && fraction.low == 0);

  const double rough = to_double(position);
  const bool scaled = options.normalized || profile.rescales_coordinates;
  const bool beyond = !repeats(mode) && (rough + reach.error < -2 ||
                                         rough - reach.error > static_cast<double>(size + 1));
  if (repeats(mode) && scaled &&
      4 * std::abs(rough) > format_of(profile.weights.value_or(DType::f32)).max()) {
    reach.kind = AxisReach::Kind::open;
  } else if (beyond || (size == 1 && mode != Address::border && reach.error >= 1)) {
    // Every cell in reach holds the same texel twice, so the position no longer matters.
    reach.error = 0;
    reach.outside = mode == Address::border;
  } else if (reach.error >= 1) {
    reach.kind = AxisReach::Kind::anywhere;
  } else {
    if (compare(fraction, reach.error) < 0 || fraction.high == 0)
      add_cell(index - 1, {1}, reach.error == 0);
    if (compare(1 - fraction, reach.error) <= 0) add_cell(index + 1, {0}, false);
  }
  return reach;
}

}  // namespace adjudge::reference::texture
