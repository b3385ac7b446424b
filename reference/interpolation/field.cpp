#include "reference/interpolation/field.hpp"

#include <algorithm>

namespace adjudge::reference::interpolation {
namespace {

FloatFormat weights_of(const Profile& profile, DType dtype) {
  return format_of(profile.weights.value_or(dtype));
}

Rounding with_precision_of(const FloatFormat& weights, const Rounding& sums) {
  FloatFormat working = sums.working();
  working.precision = std::min(working.precision, weights.precision);
  return sums.in(working);
}

}  // namespace

Operand Operand::of(const Ball& ball) {
  const double value = ball.value.to_double();
  if (ball.is_open() || std::isfinite(value) != ball.value.is_finite())
    return {std::isfinite(value) ? value : 0, INFINITY};
  if (!std::isfinite(value)) return {value};
  const Size error = ball.error + (ball.value - value).size();
  return {value, error == 0 ? 0 : std::nextafter(static_cast<double>(error), INFINITY)};
}

Field::Field(const Profile& profile, DType type, int channels, int coordinates, bool linear)
    : stored(type),
      dtype(type == DType::f64 ? type : DType::f32),
      channels(channels),
      coordinates(coordinates),
      linear(linear),
      divisor(is_integer(type) ? static_cast<double>(range_of(type).max) : 1),
      sums(profile, dtype, dtype),
      blends(with_precision_of(weights_of(profile, dtype), sums)),
      slopes(with_precision_of(weights_of(profile, dtype), {profile, dtype, DType::f32})) {
  if (const FloatFormat weights = weights_of(profile, dtype);
      weights.max_exponent < slopes.working().max_exponent)
    slopes = slopes.in(weights);
}

double Field::fixed_point_error(const Stencil& stencil) const {
  // Each product of two fractions is cut to a step.
  const int bits = sums.profile().weight_bits;
  return bits > 0 && stencil.weight_lowest_bit < -bits ? std::ldexp(stencil.dims - 1.0, -bits) : 0;
}

bool Field::surely_counts(const Stencil& stencil, int corner, int axes) const {
  // A kernel may know that the slope between an index and itself is 0.
  return (axes & stencil.flat_axes) == 0 &&
         stencil.weight_range(corner, axes).first >
             blends.gamma(3 * stencil.dims) + fixed_point_error(stencil);
}

bool are_finite(const Seeds& seeds) {
  return std::ranges::all_of(seeds, [](const Operand& seed) { return std::isfinite(seed.size()); });
}

Expectation copied(double value, const Rounding& rounding) {
  if (!std::isfinite(value)) return Expectation::exactly(value);
  const double size = std::abs(value);
  const bool flushed = rounding.flushes() && size < rounding.working().min_normal();
  return {.value = value,
          .bound = flushed ? size : std::abs(rounding.working().round(size) - size)};
}

Expectation stored(const Expectation& computed, const Rounding& rounding) {
  const bool has_bound =
      computed.kind == Expectation::Kind::bounded || computed.kind == Expectation::Kind::loose;
  return has_bound && (std::isfinite(computed.value) || computed.bound != 0)
             ? rounding.store(computed, computed.bound)
             : computed;
}

Ball ball_around(const Expectation& computed) {
  if (computed.kind == Expectation::Kind::open || computed.kind == Expectation::Kind::non_finite)
    return Ball::open(computed.value);
  return {Real(computed.value) + computed.residual,
          computed.bound + std::max(computed.high, -computed.low)};
}

}  // namespace adjudge::reference::interpolation
