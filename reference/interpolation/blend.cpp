// The results that belong to one sample alone: its values, and their slopes.
#include <algorithm>
#include <bit>
#include <numeric>

#include "reference/interpolation/field.hpp"

namespace adjudge::reference::interpolation {
namespace {

/// One channel of a stencil's corners.
struct Values {
  Corners<double> raw{};  ///< Not yet divided by the field's divisor. The rest are.
  double magnitude = 0;   ///< The sum of their sizes; infinite if a blend may give anything.
  double largest = 0;
  double error = 0;         ///< The largest that one of them has.
  int lowest_bit = kNoBit;  ///< -kNoBit unless they are exact.
  int nonzero = 0;

  /// The error that they give the derivative along `axes`, whose weights add up to 2 an axis.
  double error_along(int axes) const {
    return error * (1 << std::popcount(static_cast<unsigned>(axes)));
  }
};
using Channels = boost::container::small_vector<Values, 4>;

/// A value below this may be read as 0.
double flushed_below(const Field& field) {
  return field.sums.flushes() && field.divisor == 1 ? format_of(field.stored).min_normal() : 0;
}

/// Decoding multiplies by a rounded reciprocal.
int decode_roundings(const Field& field) { return field.divisor == 1 ? 0 : 2; }

Values values_in(const Field& field, const Stencil& stencil, int channel) {
  Values values;
  const double least = flushed_below(field);
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    if (stencil.places[corner] == kNowhere) continue;
    Operand value = field.read(stencil.places[corner], channel);
    value.value = values.raw[corner] = field.clamped(value.value);
    if (std::abs(value.value) - value.error < least)
      value.error = std::max(value.error, std::abs(value.value));
    values.magnitude += value.size() / field.divisor;
    values.largest = std::max(values.largest, value.size() / field.divisor);
    values.error = std::max(values.error, value.error / field.divisor);
    values.lowest_bit = std::min(values.lowest_bit, lowest_bit(value.value));
    values.nonzero += value.size() != 0 ? 1 : 0;
    // A weight of 0 does not hide a NaN, nor a difference that overflows.
    if (const int64_t other = stencil.bystanders[corner];
        other != stencil.places[corner] &&
        field.blends.may_overflow(2 * field.read(other, channel).size() + value.size()))
      values.magnitude = INFINITY;
  }
  if (values.error > 0 || (field.divisor != 1 && values.nonzero > 0)) values.lowest_bit = -kNoBit;
  return values;
}

/// Of the decoded values.
std::pair<double, double> range_in(const Field& field, int channel) {
  if (!field.range) return {NAN, NAN};
  const auto [least, greatest] = field.range(channel);
  return {field.decode(least), field.decode(greatest)};
}

/// Values that round no less than those of any cell.
Values values_anywhere(const Field& field, const Stencil& stencil, int channel) {
  const auto [least, greatest] = range_in(field, channel);
  const double largest = std::max(std::abs(least), std::abs(greatest));
  return {.magnitude = largest * stencil.corners(),
          .largest = largest,
          .error = flushed_below(field),
          .lowest_bit = -kNoBit,
          .nonzero = largest != 0 ? stencil.corners() : 0};
}

/// A result that could be any from `least` to `greatest`, before it errs by `bound`.
Expectation within(double value, double least, double greatest, double bound) {
  if (!std::isfinite(bound)) return Expectation::open(value);
  // The interval's ends are f64 quotients and differences, which round.
  const bool is_point = least == greatest;
  return {.value = value,
          .bound = bound + (is_point && bound == 0 ? 0 : 0x1p-51 * std::max(-least, greatest)),
          .low = std::min(least - value, 0.0),
          .high = std::max(greatest - value, 0.0),
          .kind = is_point ? Expectation::Kind::bounded : Expectation::Kind::loose};
}

/// Makes `result` non-finite if a corner that surely counts is. Lerps turn an infinity into NaN
/// where weights keep it.
void note_non_finite(Expectation& result, const Field& field, const Stencil& stencil,
                     const Values& values, int axes) {
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    if (std::isfinite(values.raw[corner]) || !field.surely_counts(stencil, corner, axes)) continue;
    if (std::isnan(values.raw[corner])) result = Expectation::exactly(NAN);
    if (result.kind == Expectation::Kind::open) result = Expectation::non_finite(result.value);
  }
}

Expectation bounded_by(Expectation exact, double bound) {
  if (!std::isfinite(bound)) return Expectation::open(exact.value);
  exact.bound = bound;
  return exact;
}

/// What a texture unit loses, beyond what floating point would.
double filter_error(const Field& field, const Stencil& stencil, const Values& values) {
  double error = 0;
  if (const double step = field.fixed_point_error(stencil); step > 0) {
    // The weights still sum to 1.
    const std::span raw = std::span(values.raw).first(stencil.corners());
    const double mean = std::accumulate(raw.begin(), raw.end(), 0.0) / stencil.corners();
    for (const double value : raw) error += step * std::abs(value - mean) / field.divisor;
  }
  if (field.stored == DType::f16 &&
      Rounding({.flush_to_zero = true}, field.stored, field.stored)
          .holds(values.largest, values.lowest_bit + stencil.weight_lowest_bit))
    return error;
  return error + narrow_filter_error(field, values.largest);
}

/// Of the value, or with `axes`, of an entry of the Jacobian.
double blend_bound(const Field& field, const Stencil& stencil, const Values& values, int axes) {
  if (field.blends.may_overflow(values.magnitude)) return INFINITY;
  const double products = field.linear && values.nonzero > 0 ? stencil.corners() : 0;
  const Terms terms{
      .magnitude = values.magnitude,
      .error = values.error_along(axes) + stencil.drift(values.raw, axes) / field.divisor,
      .largest = Size{values.magnitude} * stencil.corners(),
      .largest_operand = field.linear ? values.magnitude : 0,
      .underflows = 2 * products,
      .count = std::max(products, 1.0),
      .products = products,
      .roundings = 3 * stencil.dims + decode_roundings(field),
      .lowest_bit = values.lowest_bit + stencil.weight_lowest_bit};
  return static_cast<double>(field.blends.error_of(terms)) +
         (field.linear ? filter_error(field, stencil, values) : 0);
}

Expectation blend_in(const Field& field, const Stencil& stencil, const Values& values, int axes) {
  if (!field.linear && field.divisor == 1) {
    Expectation copy = copied(values.raw[0], field.sums);
    copy.bound = std::max(copy.bound, values.error);
    return copy;
  }
  const Expectation exact = settle(
      is_moderate(values.magnitude) ? values.magnitude : INFINITY,
      [&]<class Number>(const Number&) {
        return blend(stencil.dims, stencil.weights<Number>(axes), values.raw) / field.divisor;
      });
  Expectation result = bounded_by(exact, blend_bound(field, stencil, values, axes));
  note_non_finite(result, field, stencil, values, axes);
  return result;
}

/// Calls visit(seed, axes, values) for each term of the position's gradient along `axis`.
template <class Visit>
void for_each_term(const Channels& channels, std::span<const Seeds> seeds, int axis,
                   const Visit& visit) {
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    for (size_t i = 0; i < seeds[channel].size(); ++i) {
      if (kAxesOfSeed[i] != 1 << axis && seeds[channel][i].size() != 0 &&
          channels[channel].nonzero > 0)
        visit(seeds[channel][i], kAxesOfSeed[i] | 1 << axis, channels[channel]);
    }
  }
}

double slope_bound(const Field& field, const Stencil& stencil, const Channels& channels,
                   std::span<const Seeds> seeds, int axis) {
  const Rounding& rounding = field.slopes;
  const double scale = field.scales[axis];
  const double largest_scale = std::ranges::max(field.scales);
  Size all_products = 0;    // Even those that a 0 of the Hessian then removes.
  Size largest_factor = 1;  // What a product that has underflowed may still be multiplied by.
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    Size seeded = 0;
    for (const Operand& seed : seeds[channel]) seeded += seed.size();
    all_products += seeded * channels[channel].magnitude;
    largest_factor = std::max<Size>({largest_factor, seeded, channels[channel].magnitude});
  }
  if (rounding.may_overflow(all_products * largest_scale) ||
      rounding.may_overflow(largest_factor * largest_scale))
    return INFINITY;

  // A term has a weight, and products with the seed and the scale. A lerp rounds once more than a
  // weight on each of the two other axes, with no addition to pay for it.
  Terms terms{.roundings = 3 * stencil.dims + 2 + 2 + decode_roundings(field)};
  const bool drifts = stencil.dims > 1 && std::ranges::max(stencil.errors) > 0;
  std::array<Corners<double>, 7> seeded{};  // Summed over channels, by the derivative's axes.
  for_each_term(channels, seeds, axis, [&](const Operand& seed, int axes, const Values& values) {
    const Size magnitude = Size{seed.size()} * values.magnitude;
    const int weights = stencil.weight_lowest_bit;
    // Weights may meet either factor first.
    const bool is_exact =
        terms.lowest_bit > -kNoBit &&
        rounding.holds(Size{seed.size()} * largest_scale, lowest_bit(seed.value) + weights) &&
        rounding.holds(Size{values.magnitude} * largest_scale, values.lowest_bit + weights);
    Size error = Size{seed.size()} * values.error_along(axes);
    if (seed.error > 0) error += seed.error * stencil.steepest(values.raw, axes) / field.divisor;
    terms +=
        {.magnitude = magnitude * scale,
         .error = error * scale,
         .largest = magnitude * largest_scale * stencil.corners(),
         .largest_operand = std::max(seed.size(), values.magnitude),
         .underflows = 3 * stencil.corners() * largest_factor * scale,
         .count = static_cast<double>(values.nonzero),
         .products = static_cast<double>(values.nonzero),
         .lowest_bit = is_exact ? lowest_bit(seed.value) + values.lowest_bit + weights : -kNoBit};
    for (int corner = 0; drifts && corner < stencil.corners(); ++corner)
      seeded[axes][corner] += seed.value * values.raw[corner];
  });
  for (int other = 0; drifts && other < stencil.dims; ++other) {
    const int axes = 1 << axis | 1 << other;
    terms.error += scale * stencil.drift(seeded[axes], axes) / field.divisor;
  }
  return static_cast<double>(rounding.error_of(terms));
}

Expectation slope_in(const Field& field, const Stencil& stencil, const Channels& channels,
                     std::span<const Seeds> seeds, int axis) {
  double magnitude = 0;
  for_each_term(channels, seeds, axis, [&](const Operand& seed, int, const Values& values) {
    const bool moderate = is_moderate(seed.size()) && is_moderate(values.magnitude);
    magnitude += moderate ? seed.size() * values.magnitude : INFINITY;
  });
  const Expectation exact = settle(magnitude * field.scales[axis], [&]<class Number>(Number sum) {
    const Corners<Number> first = stencil.weights<Number>(1 << axis);
    for_each_term(channels, seeds, axis, [&](const Operand& seed, int axes, const Values& values) {
      sum += (axes == 1 << axis ? blend(stencil.dims, first, values.raw)
                                : blend(stencil.dims, stencil.weights<Number>(axes), values.raw)) *
             seed.value;
    });
    return sum * field.scales[axis] / field.divisor;
  });
  Expectation result = bounded_by(exact, slope_bound(field, stencil, channels, seeds, axis));
  for_each_term(channels, seeds, axis, [&](const Operand& seed, int axes, const Values& values) {
    if (std::abs(seed.value) > seed.error) note_non_finite(result, field, stencil, values, axes);
  });
  return result;
}

}  // namespace

double narrow_filter_error(const Field& field, double largest) {
  if (!field.sums.profile().filters_in_16_bits || size_of(field.stored) > 2 || largest == 0)
    return 0;
  // Integers are cut to the steps of a signed 16-bit one, on the way in and on the way out.
  if (field.divisor != 1) return 2 * 0x1p-15;
  const Rounding half({.flush_to_zero = true}, field.stored, field.stored);
  return half.working().ulp(largest) + half.underflow();
}

Answer results_in(const Field& field, Position position, const Stencil& stencil) {
  Answer answer(field.channels * (field.has_jacobian ? 4 : 1));
  if (position == Position::open) {
    std::ranges::fill(answer, Expectation::open(field.linear ? NAN : 0));
    return answer;
  }
  for (int channel = 0; channel < field.channels; ++channel) {
    if (field.read_integer) {
      answer[channel] = field.read_integer(stencil.places[0], channel);
      continue;
    }
    const Values values = values_in(field, stencil, channel);
    answer[channel] = blend_in(field, stencil, values, 0);
    for (int axis = 0; field.has_jacobian && axis < stencil.dims; ++axis) {
      const Expectation slope = blend_in(field, stencil, values, 1 << axis);
      answer[field.channels + 3 * channel + axis] =
          position == Position::near ? slope : Expectation::open(slope.value);
    }
    if (position == Position::near) continue;
    // A blend never leaves the range of the values.
    const auto [least, greatest] = range_in(field, channel);
    answer[channel] =
        within(answer[channel].value, least, greatest,
               blend_bound(field, stencil, values_anywhere(field, stencil, channel), 0));
  }
  return answer;
}

Answer position_gradient_in(const Field& field, Position position, const Stencil& stencil,
                            std::span<const Seeds> seeds) {
  if (position == Position::open)
    return Answer(field.coordinates, Expectation::open(field.linear ? NAN : 0));
  // That of `closest` is a structural zero, whatever the values and the seeds are.
  Answer answer(field.coordinates);
  if (!field.linear) return answer;
  Channels channels;
  for (int channel = 0; channel < field.channels; ++channel)
    channels.push_back(values_in(field, stencil, channel));
  for (int axis = 0; axis < stencil.dims; ++axis)
    answer[axis] = slope_in(field, stencil, channels, seeds, axis);
  if (position == Position::near) return answer;

  // No slope exceeds the width of the values' range.
  double steepest = 0;
  for (int channel = 0; channel < field.channels; ++channel) {
    const auto [least, greatest] = range_in(field, channel);
    steepest += seeds[channel][0].size() * (greatest - least);
    channels[channel] = values_anywhere(field, stencil, channel);
  }
  for (int axis = 0; axis < stencil.dims; ++axis) {
    const double limit = steepest * field.scales[axis];
    answer[axis] = within(answer[axis].value, -limit, limit,
                          slope_bound(field, stencil, channels, seeds, axis));
  }
  return answer;
}

}  // namespace adjudge::reference::interpolation
