// d coords[axis] = scale * sum over channels of seed * (the cell's slope along the axis)
#include "reference/texture/sample.hpp"

namespace adjudge::reference::texture {
namespace {

/// A stencil's texels summed over channels against the seed: one scalar field, whose slope is
/// wanted.
struct Projection {
  /// Channel by channel. Each product of a texel and a seed, both f32, is exact in f64.
  std::array<Corners<double>, 4> products{};
  Corners<double> rough{};
  double magnitude = 0;       ///< The sum of |seed| * |texel| over channels and corners.
  double largest_factor = 1;  ///< What a product that has underflowed may still be multiplied by.
  double flushed = 0;
  std::optional<int> lowest_bit = kNoBit;
  bool factors_exact = true;  ///< Weights times texels, and weights times seeds, never round.
};

Projection project(const Texture& texture, const Stencil& stencil, const std::vector<double>& seed,
                   double scale) {
  Projection field;
  for (int channel = 0; channel < texture.options.channels; ++channel) {
    const Values values = texture.values(stencil, channel);
    const double weight = std::abs(seed[channel]);
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      field.products[channel][corner] = values.raw[corner] * seed[channel];
      field.rough[corner] += values.raw[corner] * seed[channel] / texture.divisor;
    }
    field.magnitude += values.tainted ? INFINITY : weight * values.magnitude;
    field.flushed += weight * values.flushed;
    field.largest_factor = std::max({field.largest_factor, weight, values.magnitude});
    if (weight == 0 || values.magnitude == 0) continue;
    if (!values.lowest_bit || !stencil.weight_lowest_bit) field.lowest_bit.reset();
    if (!field.lowest_bit) continue;
    field.lowest_bit = std::min(*field.lowest_bit, *values.lowest_bit + lowest_bit(weight));
    field.factors_exact =
        field.factors_exact &&
        texture.rounding.holds(values.magnitude * stencil.corners() * scale,
                               *values.lowest_bit + *stencil.weight_lowest_bit) &&
        texture.rounding.holds(weight * scale, lowest_bit(weight) + *stencil.weight_lowest_bit);
  }
  return field;
}

/// The longest chain: weights, one sum over every corner and channel, the seed and the scale.
double slope_rounding_error(const Texture& texture, double magnitude, double largest_factor,
                            double scale) {
  if (magnitude == 0) return 0;
  const int dims = texture.options.dims();
  const int terms = texture.options.channels << dims;
  const int roundings = 3 * dims + terms + 3 + texture.decode_roundings();
  return scale * (texture.rounding.gamma(roundings) * magnitude +
                  3 * terms * texture.rounding.underflow() * largest_factor);
}

Expectation slope_in(const Texture& texture, const Stencil& stencil, const Projection& field,
                     int axis, double largest_scale) {
  const Rounding& rounding = texture.rounding;
  const int dims = stencil.dims;
  const double scale = texture.scale(axis);
  const Expectation slope = settle(field.magnitude * scale, [&]<class Number>(Number sum) {
    const Corners<Number> weights = stencil.weights<Number>(1 << axis);
    for (int channel = 0; channel < texture.options.channels; ++channel)
      sum += blend(dims, weights, field.products[channel]);
    return sum * scale / texture.divisor;
  });
  if (rounding.may_overflow(field.magnitude * largest_scale) ||
      rounding.may_overflow(field.largest_factor * largest_scale)) {
    return Expectation::open(slope.value);
  }
  const bool is_exact = field.lowest_bit && stencil.weight_lowest_bit && field.factors_exact &&
                        rounding.holds(field.magnitude * stencil.corners() * largest_scale,
                                       *field.lowest_bit + *stencil.weight_lowest_bit);
  double bound = is_exact
                     ? 0
                     : slope_rounding_error(texture, field.magnitude, field.largest_factor, scale) +
                           2 * scale * field.flushed;
  // The slope is constant along its own axis, and changes along the others.
  for (int other = 0; other < dims; ++other) {
    if (other != axis)
      bound += scale * stencil.errors[other] * steepest(dims, field.rough, 1 << axis | 1 << other);
  }
  return rounding.store(slope, bound);
}

/// The sample could be in any cell, but no slope exceeds the range of the texels.
Expectation slope_anywhere(const Texture& texture, const std::vector<double>& seed, int axis,
                           double value) {
  const int corners = 1 << texture.options.dims();
  const double scale = texture.scale(axis);
  double limit = 0;
  double magnitude = 0;
  double largest_factor = 1;
  for (int channel = 0; channel < texture.options.channels; ++channel) {
    const auto [least, greatest] = texture.hull(channel);
    const double stencil = corners * std::max(std::abs(least), std::abs(greatest));
    limit += scale * std::abs(seed[channel]) * (greatest - least);
    magnitude += std::abs(seed[channel]) * stencil;
    largest_factor = std::max({largest_factor, std::abs(seed[channel]), stencil});
  }
  if (texture.rounding.may_overflow(magnitude * scale) ||
      texture.rounding.may_overflow(largest_factor * scale)) {
    return Expectation::open(value);
  }
  // Flushing may add a 0 to the range.
  if (texture.profile.flush_to_zero) limit = std::max(limit, magnitude * scale);
  return texture.rounding.store(
      {.value = value,
       .low = std::min(-limit - value, 0.0),
       .high = std::max(limit - value, 0.0),
       .kind = limit == 0 ? Expectation::Kind::bounded : Expectation::Kind::loose},
      slope_rounding_error(texture, magnitude, largest_factor, scale));
}

}  // namespace

void expect_coordinate_gradient(const Case& c, const Texture& texture, Expected& expected) {
  const int dims = texture.options.dims();
  const int channels = texture.options.channels;
  const Tensor* seeds = c.seed("out");
  ExpectedTensor& gradient =
      expected.grads.emplace("coords", signature_of(c).grads.at("coords")).first->second;
  double largest_scale = 1;
  for (int axis = 0; axis < dims; ++axis)
    largest_scale = std::max(largest_scale, texture.scale(axis));

  std::vector<double> seed(channels);
  const int64_t rows = c.input("coords").extent(0);
  for (int64_t row = 0; row < rows; ++row) {
    const Sample sample = texture.sample(row);
    if (!texture.options.linear) {
      // A structural zero, whatever the texels and the seed are.
      for (int axis = 0; sample.kind == AxisReach::Kind::open && axis < dims; ++axis)
        gradient[row * dims + axis] = Expectation::open(0);
      continue;
    }
    for (int channel = 0; seeds != nullptr && channel < channels; ++channel)
      seed[channel] = seeds->at(row * channels + channel);
    record_answers(expected, {true, "coords", row * dims}, sample, true,
                   [&](const Stencil& stencil) {
                     const Projection field = project(texture, stencil, seed, largest_scale);
                     Answer answer;
                     for (int axis = 0; axis < dims; ++axis) {
                       Expectation slope = slope_in(texture, stencil, field, axis, largest_scale);
                       if (sample.kind == AxisReach::Kind::anywhere)
                         slope = slope_anywhere(texture, seed, axis, slope.value);
                       if (sample.kind == AxisReach::Kind::open)
                         slope = Expectation::open(slope.value);
                       answer.push_back(slope);
                     }
                     return answer;
                   });
  }
}

}  // namespace adjudge::reference::texture
