// out = sum over corners of weight * texel
#include "reference/texture/sample.hpp"

namespace adjudge::reference::texture {
namespace {

/// Lerps turn an infinite texel into NaN where weights keep it, and a weight of 0 may hide it.
Expectation non_finite_value(const Texture& texture, const Stencil& stencil, const Values& values,
                             double value) {
  if (stencil.dims == 0) return Expectation::exactly(value);
  Expectation result = Expectation::open(value);
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    if (stencil.weight_range(corner).first < surely_positive_weight(texture.profile)) continue;
    if (std::isnan(values.raw[corner])) return Expectation::exactly(NAN);
    if (std::isinf(values.raw[corner])) result = Expectation::non_finite(value);
  }
  return result;
}

/// Fixed-point corner weights are each within dims - 1 steps, and still sum to 1.
double fixed_point_error(const Texture& texture, const Stencil& stencil, const Values& values) {
  const int bits = texture.profile.weight_bits;
  if (bits == 0 || stencil.dims < 2 ||
      (stencil.weight_lowest_bit && *stencil.weight_lowest_bit >= -bits))
    return 0;
  double mean = 0;
  double spread = 0;
  for (int corner = 0; corner < stencil.corners(); ++corner)
    mean += values.raw[corner] / stencil.corners();
  for (int corner = 0; corner < stencil.corners(); ++corner)
    spread += std::abs(values.raw[corner] - mean);
  return (stencil.dims - 1) * std::ldexp(spread / texture.divisor, -bits);
}

/// A 16-bit filter result may be truncated: to f16, or to the steps of a signed 16-bit integer.
double short_filter_error(const Texture& texture, double largest,
                          std::optional<int> exact_lowest_bit) {
  if (!texture.profile.filters_in_16_bits || !texture.options.linear ||
      texture.options.dtype == DType::f32 || largest == 0)
    return 0;
  if (texture.options.dtype != DType::f16) return 2 * 0x1p-15;
  const Rounding half({.flush_to_zero = true}, DType::f16, DType::f16);
  return exact_lowest_bit && half.holds(largest, *exact_lowest_bit)
             ? 0
             : half.working().ulp(largest) + half.underflow();
}

double rounding_error(const Texture& texture, int dims, double magnitude) {
  const int roundings = blend_roundings(dims) + texture.decode_roundings();
  // Underflow can strike each product, where the roundings count only the longest chain.
  const int operations = dims == 0 ? 0 : 3 << dims;
  return magnitude == 0 ? 0
                        : texture.rounding.gamma(roundings) * magnitude +
                              operations * texture.rounding.underflow();
}

Expectation value_in(const Texture& texture, const Stencil& stencil, int channel) {
  const Rounding& rounding = texture.rounding;
  const Values values = texture.values(stencil, channel);
  const Expectation value = settle(values.magnitude, [&]<class Number>(const Number&) {
    return blend(stencil.dims, stencil.weights<Number>(), values.raw) / texture.divisor;
  });
  if (!std::isfinite(values.magnitude))
    return non_finite_value(texture, stencil, values, value.value);
  if (values.tainted || (stencil.dims > 0 && rounding.may_overflow(values.magnitude)))
    return Expectation::open(value.value);

  std::optional<int> exact_lowest_bit;
  if (stencil.weight_lowest_bit && values.lowest_bit)
    exact_lowest_bit = *stencil.weight_lowest_bit + *values.lowest_bit;
  const bool is_exact =
      exact_lowest_bit && rounding.holds(values.magnitude * stencil.corners(), *exact_lowest_bit);

  double bound =
      is_exact ? 0 : rounding_error(texture, stencil.dims, values.magnitude) + values.flushed;
  for (int axis = 0; axis < stencil.dims; ++axis) {
    bound += stencil.errors[axis] * steepest(stencil.dims, values.raw, 1 << axis) / texture.divisor;
  }
  bound += fixed_point_error(texture, stencil, values);
  bound += short_filter_error(texture, steepest(stencil.dims, values.raw, 0), exact_lowest_bit);
  return rounding.store(value, bound);
}

/// The sample could be in any cell, but a blend never leaves the range of the texels.
Expectation value_anywhere(const Texture& texture, const Stencil& stencil, int channel,
                           double value) {
  const auto [least, greatest] = texture.hull(channel);
  const double largest = std::max(std::abs(least), std::abs(greatest));
  if (texture.rounding.may_overflow(largest * stencil.corners())) return Expectation::open(value);
  double bound = rounding_error(texture, stencil.dims, largest * stencil.corners()) +
                 short_filter_error(texture, largest, {});
  if (texture.profile.flush_to_zero && texture.divisor == 1)
    bound += format_of(texture.options.dtype).min_normal();
  // The interval's ends are f64 differences, which round.
  if (least < greatest || texture.divisor != 1) bound += 0x1p-51 * largest;
  return texture.rounding.store(
      {.value = value,
       .low = std::min(least - value, 0.0),
       .high = std::max(greatest - value, 0.0),
       .kind = least == greatest ? Expectation::Kind::bounded : Expectation::Kind::loose},
      bound);
}

}  // namespace

Expected expect_values(const Case& c, const Texture& texture) {
  const int channels = texture.options.channels;
  Expected expected;
  expected.outputs.emplace("out", signature_of(c).outputs.at("out"));
  const int64_t rows = c.input("coords").extent(0);
  for (int64_t row = 0; row < rows; ++row) {
    const Sample sample = texture.sample(row);
    // A linear blend is continuous, so on a kink neither side is a matter of convention.
    record_answers(expected, {false, "out", row * channels}, sample, !texture.options.linear,
                   [&](const Stencil& stencil) {
                     Answer answer;
                     for (int channel = 0; channel < channels; ++channel) {
                       Expectation value = value_in(texture, stencil, channel);
                       if (sample.kind == AxisReach::Kind::anywhere)
                         value = value_anywhere(texture, stencil, channel, value.value);
                       if (sample.kind == AxisReach::Kind::open)
                         value = Expectation::open(value.value);
                       answer.push_back(value);
                     }
                     return answer;
                   });
  }
  return expected;
}

}  // namespace adjudge::reference::texture
