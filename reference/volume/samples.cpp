#include "reference/volume/samples.hpp"

#include <algorithm>

namespace adjudge::reference::volume {

Rounding blending(const Profile& profile, DType values, DType result) {
  const Rounding rounding(profile, values, result);
  FloatFormat working = rounding.working();
  working.precision =
      std::min(working.precision, format_of(profile.weights.value_or(values)).precision);
  return rounding.in(working);
}

Samples::Samples(const Case& c, const Profile& declared)
    : the_case(c),
      profile(declared),
      options(adjudge::volume::options_of(c)),
      channels(options.type.channels),
      dtype(is_integer(options.type.dtype) ? DType::f32 : options.type.dtype),
      rounding(blending(declared, dtype, dtype)),
      map(c) {}

std::array<double, 3> Samples::position(int64_t row) const {
  const Tensor& uvw = the_case.input("uvw");
  return {uvw.at(3 * row), uvw.at(3 * row + 1), uvw.at(3 * row + 2)};
}

bool Samples::is_open(int64_t row) const {
  return !std::ranges::all_of(position(row), [](double x) { return std::isfinite(x); });
}

std::vector<Stencil> Samples::stencils_of(int64_t row) const {
  std::vector<Stencil> stencils(1);
  stencils[0].dims = options.linear ? 3 : 0;
  for (int axis = 0; axis < 3; ++axis) {
    // Every float beyond 2^40 is an integer in the background.
    const double x = is_open(row) ? 0 : std::clamp(position(row)[axis], -0x1p40, 0x1p40);
    const double stated = options.linear ? std::floor(x) : std::round(x);
    const auto place = [&](Stencil& stencil, double lowest, double at) {
      stencil.lowest[axis] = static_cast<int64_t>(lowest);
      stencil.fractions[axis] = Real(at) - lowest;
      if (options.linear) stencil.weight_lowest_bit += std::min(lowest_bit(x), 0);
    };
    const bool tie = options.linear ? x == stated : std::abs(x - stated) == 0.5;
    const bool flushed =
        options.linear && profile.flush_to_zero && x < 0 && -x < format_of(DType::f32).min_normal();
    for (size_t i = 0, count = stencils.size(); i < count; ++i) {
      if ((tie || flushed) && !is_open(row)) {
        Stencil other = stencils[i];
        const double neighbour = options.linear ? stated - 1 : 2 * x - stated;
        place(other, flushed ? 0 : neighbour, flushed ? 0 : x);
        other.convention = other.convention || tie;
        stencils.push_back(std::move(other));
      }
      place(stencils[i], stated, x);
    }
  }
  for (Stencil& stencil : stencils) {
    for (int corner = 0; corner < stencil.corners(); ++corner)
      stencil.places[corner] = map.place_of(stencil.voxel(corner));
  }
  return stencils;
}

Seeds Samples::seeds_of(int64_t row) const {
  Seeds seeds{};
  for (int channel = 0; channel < channels; ++channel) {
    const int64_t component = row * channels + channel;
    if (const Tensor* out = the_case.seed("out")) seeds[channel][0] = out->at(component);
    // The Jacobian of `closest` is a constant, so its seed reaches nothing.
    const Tensor* grad = options.linear ? the_case.seed("grad") : nullptr;
    for (int axis = 0; grad != nullptr && axis < 3; ++axis)
      seeds[channel][1 + axis] = grad->at(3 * component + axis);
  }
  return seeds;
}

}  // namespace adjudge::reference::volume
