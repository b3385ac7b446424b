// Perlin noise and its curl. Their adjoints come from the tape.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reference/bounds/formulas.hpp"
#include "reference/random/definitions.hpp"

namespace adjudge::reference::random {
namespace {

/// Where a point lies along one axis of the lattice.
struct Axis {
  std::array<int64_t, 2> planes;
  std::array<Number, 2> offsets;  ///< From each of them.
  Number weight;                  ///< Of the upper one.
  Number weight_slope;
};

/// An offset is exact where its coordinate is, so it is no part of a longer sum.
Number alone(Number x) { return traced::convert(x, DType::f32); }

/// Empty if a coordinate may be beyond i32, or in any of many cells.
std::vector<Axis> axes_of(const Numbers& point, std::span<const Operand> periods) {
  std::vector<Axis> axes;
  for (const Number x : point) {
    if (!(std::abs(x.value()) + x.error() < 0x1p31 && x.error() < 0.5)) return {};
    const int64_t below =
        x.error() == 0 ? static_cast<int64_t>(std::floor(x.value())) : traced::floor_by_branches(x);
    const Number t = alone(alone(x) - static_cast<double>(below));
    Axis axis{.planes = {below, below + 1},
              .offsets = {t, alone(t - 1)},
              .weight = t * t * t * (t * (t * 6 - 15) + 10),
              .weight_slope = 30 * t * t * (t * (t - 2) + 1)};
    if (!periods.empty()) {
      const int64_t period = periods[axes.size()].integer;
      axis.planes = {below % period, (below % period + 1) % period};
    }
    axes.push_back(axis);
  }
  return axes;
}

/// Anything, and any gradient.
Number open_in(const Numbers& operands) {
  return traced::unspecified(std::accumulate(operands.begin(), operands.end(), Number()));
}

/// Bit k of `corner` chooses the plane of axis k.
Numbers gradient_of_corner(uint32_t state, const std::vector<Axis>& axes, size_t corner) {
  constexpr std::array<int64_t, 4> kPrimes{73'856'093, 19'349'663, 53'471'161, 10'000'019};
  const size_t dimensions = axes.size();
  int64_t hash = 0;
  for (size_t k = 0; k < dimensions; ++k)
    hash ^= axes[k].planes.at(corner >> k & 1) * kPrimes.at(k) + (k + 1 == dimensions ? state : 0);
  Stream stream(hash);
  if (dimensions == 1) return {traced::constant(2 * stream.uniform() - 1, DType::f32)};
  std::vector<double> drawn(dimensions);
  for (double& x : drawn) x = stream.uniform() - 0.5;
  const double length =
      std::sqrt(std::inner_product(drawn.begin(), drawn.end(), drawn.begin(), 0.0));
  // The root halves the N roundings of the sum of squares. A reciprocal root may err by 2 ULP,
  // which is at most 4 roundings, and the conversion stands for the product with it.
  const double error =
      (static_cast<double>(dimensions) / 2 + 4) * axes[0].offsets[0].unit_roundoff();
  Numbers unit;
  for (const double x : drawn)
    unit.push_back(alone(traced::about(x / length, error * std::abs(x / length))));
  return unit;
}

/// The noise, and then its gradient if that is asked for.
Numbers field(uint32_t state, const std::vector<Axis>& axes, bool with_gradient) {
  std::vector<Numbers> corners(size_t{1} << axes.size());
  for (size_t corner = 0; corner < corners.size(); ++corner) {
    const Numbers gradient = gradient_of_corner(state, axes, corner);
    Number value;
    for (size_t k = 0; k < axes.size(); ++k)
      value += axes[k].offsets.at(corner >> k & 1) * gradient[k];
    corners[corner] = {value};
    if (with_gradient)
      corners[corner].insert(corners[corner].end(), gradient.begin(), gradient.end());
  }
  for (size_t k = 0; k < axes.size(); ++k) {
    std::vector<Numbers> blended(corners.size() / 2);
    for (size_t pair = 0; pair < blended.size(); ++pair) {
      const Numbers& low = corners[2 * pair];
      const Numbers& high = corners[2 * pair + 1];
      for (size_t i = 0; i < low.size(); ++i)
        blended[pair].push_back((high[i] - low[i]) * axes[k].weight + low[i]);
      if (with_gradient) blended[pair][k + 1] += (high[0] - low[0]) * axes[k].weight_slope;
    }
    corners = std::move(blended);
  }
  return corners[0];
}

}  // namespace

Number noise(uint32_t state, const Numbers& point, std::span<const Operand> periods) {
  const std::vector<Axis> axes = axes_of(point, periods);
  return axes.empty() ? open_in(point) : field(state, axes, false)[0];
}

Numbers curl_noise(uint32_t state, const Numbers& point, int64_t octaves, Number lacunarity,
                   Number gain) {
  Numbers curl(point.size() == 2 ? 2 : 3, traced::constant(0, DType::f32));
  Number frequency = 1;
  Number amplitude = 1;
  for (int64_t octave = 0; octave < octaves; ++octave) {
    Numbers scaled = point;
    for (Number& x : scaled) x *= frequency;
    const std::vector<Axis> axes = axes_of(scaled, {});
    if (axes.empty()) {
      scaled.push_back(gain);
      std::ranges::fill(curl, open_in(scaled));
      break;
    }
    // Potential k is the component along axis k. The next octave starts with the last one's state.
    const Numbers first = field(state, axes, true);
    if (point.size() == 2) {
      curl = {curl[0] - amplitude * first[2], curl[1] + amplitude * first[1]};
    } else {
      const uint32_t second = Stream::from(state, 10'019'689).state();
      state = Stream::from(second, 13'112'221).state();
      const std::array potentials{first, field(second, axes, true), field(state, axes, true)};
      for (size_t i = 0; i < 3; ++i) {
        const size_t j = (i + 1) % 3;
        const size_t k = (i + 2) % 3;
        curl[i] += amplitude * potentials.at(k)[j + 1] - amplitude * potentials.at(j)[k + 1];
      }
    }
    frequency *= lacunarity;
    amplitude *= gain;
  }
  return curl;
}

}  // namespace adjudge::reference::random
