// With w the trilinear weights, v the corners' values, g the seed of `out` and G that of `grad`:
//
//   out[c]      = sum of w v[c]
//   grad[c][a]  = sum of dw/da v[c]
//   d uvw[a]    = sum over c of (g[c] dw/da + sum over b != a of G[c][b] d2w/dadb) v[c]
//   d v[c]      = g[c] w + sum over a of G[c][a] dw/da
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reference/volume/array_gradient.hpp"

namespace adjudge::reference::volume {
namespace {

/// A weight above this is not 0 in any allowed evaluation.
constexpr double kSurelyPositive = 0x1p-20;

/// One channel of a stencil's corners.
struct Channel {
  Corners<double> values{};
  double magnitude = 0;  ///< The sum of the absolute values.
  int lowest_bit = kNoBit;
  int nonzero = 0;
};

/// A sum of terms seed * weight * value, with what its bound needs.
struct Blend {
  Real value;
  double magnitude = 0;
  int lowest_bit = kNoBit;
  int count = 0;          ///< Of those that are not 0. Adding the others never rounds.
  double non_finite = 0;  ///< The sum of the NaNs and infinities that no evaluation can drop.

  void add(double seed, const Stencil& stencil, int axes, const Channel& channel) {
    if (seed == 0 || channel.nonzero == 0) return;
    const Corners<Real>& weights = stencil.weights(axes);
    value += blend(stencil.dims, weights, channel.values) * seed;
    // A product that underflows in f64 must not pass for an exact 0.
    magnitude +=
        std::max(std::abs(seed) * channel.magnitude, std::numeric_limits<double>::denorm_min());
    lowest_bit = std::min(
        lowest_bit, reference::lowest_bit(seed) + channel.lowest_bit + stencil.weight_lowest_bit);
    count += channel.nonzero;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (!std::isfinite(channel.values[corner]) && abs(weights[corner]) > kSurelyPositive)
        non_finite += channel.values[corner];
    }
  }
};

class Sampler {
 public:
  Sampler(const Case& c, const Profile& profile) : samples_(c, profile) {}

  Expected expect() {
    const Signature signature = signature_of(samples_.the_case);
    const bool forward = samples_.the_case.direction() == Direction::forward;
    const bool scatters =
        signature.grads.contains("values") && (samples_.the_case.wants_gradient("values") ||
                                               samples_.the_case.wants_gradient("background"));
    if (forward) {
      for (const auto& [name, type] : signature.outputs)
        expected_.outputs.emplace(name, per_item(samples_.the_case, type));
    } else {
      expected_.grads.emplace("uvw", per_item(samples_.the_case, signature.grads.at("uvw")));
    }
    ArrayGradient array(samples_);
    for (const Range& rows : adjudge::volume::judged_items(samples_.the_case)) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const std::vector<Stencil> stencils = samples_.stencils_of(row);
        if (forward || samples_.the_case.wants_gradient("uvw")) expect_row(row, stencils);
        if (scatters) array.add(row, stencils);
      }
    }
    if (scatters) array.finish(signature, expected_);
    return std::move(expected_);
  }

  std::string explain(const Element& element) const {
    const int64_t samples = samples_.the_case.input("uvw").extent(0);
    const bool is_sum = element.gradient && element.tensor != "uvw";
    if (is_sum && samples != 1) return fmt::format("a sum over {} samples", samples);
    const int64_t component = element.tensor == "grad" ? element.scalar / 3 : element.scalar;
    const int64_t row = is_sum ? 0 : component / (element.gradient ? 3 : samples_.channels);
    const int channel =
        element.tensor == "uvw" ? 0 : static_cast<int>(component % samples_.channels);
    const Stencil stencil = samples_.stencils_of(row).front();
    std::vector<std::string> corners;
    corners.reserve(stencil.corners());
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (stencil.dims == 0 || stencil.places[corner] != Place())
        corners.push_back(samples_.map.describe(stencil.voxel(corner), channel));
    }
    if (std::ssize(corners) < stencil.corners())
      corners.push_back(fmt::format("the background, {:.7g}", samples_.map.at({}, channel)));
    return fmt::format("uvw ({:.9g}) reads{} {}", fmt::join(samples_.position(row), ", "),
                       samples_.channels > 1 ? fmt::format(", in component {},", channel) : "",
                       fmt::join(corners, ", "));
  }

 private:
  Channel channel_of(const Stencil& stencil, int number) const {
    Channel channel;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      const double value = channel.values[corner] = samples_.map.at(stencil.places[corner], number);
      channel.magnitude += std::abs(value);
      channel.lowest_bit = std::min(channel.lowest_bit, lowest_bit(value));
      channel.nonzero += value != 0 ? 1 : 0;
    }
    return channel;
  }

  /// Whether numbers of this size and lowest bit stay exact through any blend.
  bool stays_exact(double magnitude, int lowest_bit) const {
    return samples_.rounding.holds(8 * magnitude, lowest_bit);
  }

  /// `out`, or with `axes`, an entry of `grad`.
  Expectation blended(const Stencil& stencil, const Channel& channel, int axes) const {
    Blend terms;
    terms.add(1, stencil, axes, channel);
    const Expectation value = exact(terms.value);
    // Lerps turn an infinity into NaN where weights keep it.
    if (!std::isfinite(terms.non_finite)) return Expectation::non_finite(value.value);
    if (samples_.rounding.may_overflow(channel.magnitude)) return Expectation::open(value.value);
    if (stays_exact(terms.magnitude, terms.lowest_bit)) return samples_.rounding.store(value, 0);
    return samples_.rounding.store(value,
                                   samples_.rounding.gamma(blend_roundings(3)) * terms.magnitude +
                                       3 * stencil.corners() * samples_.rounding.underflow());
  }

  /// A row of `out`, and then that of `grad`.
  std::vector<Expectation> results_in(const Stencil& stencil) const {
    std::vector<Expectation> results(samples_.options.has_jacobian() ? 4 * samples_.channels
                                                                     : samples_.channels);
    for (int number = 0; number < samples_.channels; ++number) {
      if (!samples_.options.linear) {
        results[number] = copied(samples_.map.exactly(stencil.places[0], number),
                                 samples_.options.type.dtype, samples_.profile);
        continue;
      }
      const Channel channel = channel_of(stencil, number);
      results[number] = blended(stencil, channel, 0);
      for (int axis = 0; samples_.options.has_jacobian() && axis < 3; ++axis)
        results[samples_.channels + 3 * number + axis] = blended(stencil, channel, 1 << axis);
    }
    return results;
  }

  std::vector<Expectation> position_gradient_in(const Stencil& stencil, const Seeds& seeds) const {
    std::vector<Expectation> gradient(3);
    if (!samples_.options.linear) return gradient;
    std::array<Blend, 3> sums;
    double reach = 0;           // Of every product, even one that a 0 of the Hessian then removes.
    double largest_factor = 1;  // What a product that has underflowed may still be multiplied by.
    bool factors_exact = true;
    for (int number = 0; number < samples_.channels; ++number) {
      const Channel channel = channel_of(stencil, number);
      largest_factor = std::max(largest_factor, channel.magnitude);
      for (size_t i = 0; i < kAxesOfSeed.size(); ++i) {
        const double seed = seeds[number][i];
        reach += std::abs(seed) * channel.magnitude;
        largest_factor = std::max(largest_factor, std::abs(seed));
        if (seed == 0 || channel.nonzero == 0) continue;
        factors_exact =
            factors_exact &&
            stays_exact(std::abs(seed), lowest_bit(seed) + stencil.weight_lowest_bit) &&
            stays_exact(channel.magnitude, channel.lowest_bit + stencil.weight_lowest_bit);
        for (int axis = 0; axis < 3; ++axis) {
          if (kAxesOfSeed[i] != 1 << axis)
            sums[axis].add(seed, stencil, kAxesOfSeed[i] | 1 << axis, channel);
        }
      }
    }
    // With narrower weights, the sum itself may be kept in their type.
    Rounding rounding = blending(samples_.profile, samples_.dtype, DType::f32);
    const FloatFormat weights = format_of(samples_.profile.weights.value_or(samples_.dtype));
    if (weights.max_exponent < rounding.working().max_exponent) rounding = rounding.in(weights);
    for (int axis = 0; axis < 3; ++axis) {
      const Blend& sum = sums[axis];
      const Expectation value = exact(sum.value);
      if (!std::isfinite(sum.non_finite)) {
        gradient[axis] = Expectation::non_finite(value.value);
      } else if (rounding.may_overflow(reach) || rounding.may_overflow(4 * largest_factor)) {
        gradient[axis] = Expectation::open(value.value);
      } else if (factors_exact && rounding.holds(8 * sum.magnitude, sum.lowest_bit)) {
        gradient[axis] = rounding.store(value, 0);
      } else {
        gradient[axis] =
            rounding.store(value, rounding.gamma(kSeededRoundings + sum.count) * sum.magnitude +
                                      24.0 * sum.count * rounding.underflow() * largest_factor);
      }
    }
    return gradient;
  }

  /// The results that belong to one sample alone. They must all come from one stencil.
  void expect_row(int64_t row, const std::vector<Stencil>& stencils) {
    Choice choice;
    const bool forward = samples_.the_case.direction() == Direction::forward;
    const auto add = [&](const char* tensor, int64_t width) {
      for (int64_t i = 0; i < width; ++i)
        choice.elements.push_back({!forward, tensor, row * width + i});
    };
    forward ? add("out", samples_.channels) : add("uvw", 3);
    if (forward && samples_.options.has_jacobian()) add("grad", 3 * samples_.channels);

    // A linear blend is continuous, so only its derivatives depend on the convention.
    const bool continuous = forward && samples_.options.linear && !samples_.options.has_jacobian();
    for (const Stencil& stencil : stencils) {
      choice.answers.push_back(
          {stencil.convention && !continuous,
           forward ? results_in(stencil) : position_gradient_in(stencil, samples_.seeds_of(row))});
    }
    for (size_t i = 0; i < choice.elements.size(); ++i) {
      const Expectation& stated = choice.answers.front().values[i];
      (*expected_.tensor_of(choice.elements[i]))[choice.elements[i].scalar] =
          samples_.is_open(row) ? Expectation::open(samples_.options.linear ? NAN : 0) : stated;
    }
    choice.answers.erase(choice.answers.begin());
    if (!choice.answers.empty()) expected_.choices.push_back(std::move(choice));
  }

  Samples samples_;
  Expected expected_;
};

/// Plots a sample's own results against how far it is from the origin.
Placing placing_of(const Case& c) {
  const int64_t channels = adjudge::volume::options_of(c).type.channels;
  const auto place =
      [channels, uvw = c.input("uvw")](const Element& element) -> std::optional<Placing::Place> {
    if (element.gradient && element.tensor != "uvw") return std::nullopt;
    const int64_t width = element.gradient ? 3 : element.tensor == "grad" ? 3 * channels : channels;
    double distance = 1;
    for (int axis = 0; axis < 3; ++axis)
      distance = std::fmax(distance, std::abs(uvw.at(element.scalar / width * 3 + axis)));
    return Placing::Place{static_cast<int64_t>(std::min(distance, 0x1p32)), 0};
  };
  return {{{.name = "voxels from the origin"}}, place};
}

}  // namespace

Expected expect_samples(const Case& c, const Profile& profile) {
  Expected expected = Sampler(c, profile).expect();
  expected.placing = placing_of(c);
  expected.explain = [c, profile](const Element& element) {
    return Sampler(c, profile).explain(element);
  };
  return expected;
}

}  // namespace adjudge::reference::volume
