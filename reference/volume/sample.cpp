// With w the trilinear weights, v the corners' values, g the seed of `out` and G that of `grad`:
//
//   out[c]      = sum of w v[c]
//   grad[c][a]  = sum of dw/da v[c]
//   d uvw[a]    = sum over c of (g[c] dw/da + sum over b != a of G[c][b] d2w/dadb) v[c]
//   d v[c]      = g[c] w + sum over a of G[c][a] dw/da
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reference/multilinear.hpp"
#include "reference/scatter.hpp"
#include "reference/volume/ops.hpp"

namespace adjudge::reference::volume {
namespace {

/// A weight above this is not 0 in any allowed evaluation.
constexpr double kSurelyPositive = 0x1p-20;
/// Roundings in a weight, or in three nested lerps, and then in a product with a seed.
constexpr int kSeededRoundings = 13;
/// Gradients larger than this list only the rows that samples touch.
constexpr int64_t kLargestListed = int64_t{1} << 22;

/// The cell that a sample reads, or one that it may read instead. `closest` has one corner.
struct Stencil {
  int dims = 0;
  Voxel lowest{};
  Fractions<Real> fractions;
  bool convention = false;  ///< Right only under another tie-break.
  int weight_grain = 0;
  Corners<Place> places;

  int corners() const { return 1 << dims; }
  Voxel voxel(int corner) const {
    return {lowest[0] + (corner & 1), lowest[1] + (corner >> 1 & 1), lowest[2] + (corner >> 2)};
  }
  /// Differentiated along the bit set `axes`.
  const Corners<Real>& weights(int axes) const {
    if (!weights_[axes]) weights_[axes] = corner_weights(dims, fractions, axes);
    return *weights_[axes];
  }

 private:
  mutable std::array<std::optional<Corners<Real>>, 7> weights_;
};

/// One channel of a stencil's corners.
struct Channel {
  Corners<double> values{};
  double magnitude = 0;  ///< The sum of the absolute values.
  int grain = kNoGrain;
  int nonzero = 0;
};

/// A sum of terms seed * weight * value, with what its bound needs.
struct Terms {
  Real value;
  double magnitude = 0;
  int grain = kNoGrain;
  int count = 0;          ///< Of those that are not 0. Adding the others never rounds.
  double non_finite = 0;  ///< The sum of the NaNs and infinities that no evaluation can drop.

  void add(double seed, const Stencil& stencil, int axes, const Channel& channel) {
    if (seed == 0 || channel.nonzero == 0) return;
    const Corners<Real>& weights = stencil.weights(axes);
    value += blend(stencil.dims, weights, channel.values) * seed;
    // A product that underflows in f64 must not pass for an exact 0.
    magnitude +=
        std::max(std::abs(seed) * channel.magnitude, std::numeric_limits<double>::denorm_min());
    grain = std::min(grain, reference::grain(seed) + channel.grain + stencil.weight_grain);
    count += channel.nonzero;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (!std::isfinite(channel.values[corner]) && abs(weights[corner]) > kSurelyPositive)
        non_finite += channel.values[corner];
    }
  }
};

/// By channel: the seed of `out`, and then those of `grad` along each axis.
using Seeds = std::array<std::array<double, 4>, 4>;
/// The derivative of the weights that goes with each of those.
constexpr std::array kAxesOfSeed{0, 1, 2, 4};

/// Rounds as coarsely as the weights or the sums do, over the range of the sums.
Arithmetic blending(const Profile& profile, DType values, DType result) {
  Arithmetic arithmetic(profile, values, result);
  arithmetic.working.precision =
      std::min(arithmetic.working.precision, format_of(profile.weights.value_or(values)).precision);
  return arithmetic;
}

class Sampler {
 public:
  Sampler(const Case& c, const Profile& profile)
      : case_(c),
        profile_(profile),
        options_(adjudge::volume::options_of(c)),
        channels_(options_.type.channels),
        dtype_(is_integer(options_.type.dtype) ? DType::f32 : options_.type.dtype),
        arithmetic_(blending(profile, dtype_, dtype_)),
        map_(c) {}

  Expected expect() {
    const Signature signature = signature_of(case_);
    const bool forward = case_.direction() == Direction::forward;
    const bool scatters = signature.grads.contains("values") &&
                          (case_.wants_gradient("values") || case_.wants_gradient("background"));
    if (forward) {
      for (const auto& [name, type] : signature.outputs)
        expected_.outputs.emplace(name, per_item(case_, type));
    } else {
      expected_.grads.emplace("uvw", per_item(case_, signature.grads.at("uvw")));
    }
    for (const Range& rows : adjudge::volume::judged_items(case_)) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const std::vector<Stencil> stencils = stencils_of(row);
        if (forward || case_.wants_gradient("uvw")) expect_row(row, stencils);
        if (scatters) scatter(row, stencils);
      }
    }
    if (scatters) finish_scatter(signature);
    return std::move(expected_);
  }

  std::string explain(const Element& element) const {
    const int64_t samples = case_.input("uvw").extent(0);
    const bool is_sum = element.gradient && element.tensor != "uvw";
    if (is_sum && samples != 1) return fmt::format("a sum over {} samples", samples);
    const int64_t component = element.tensor == "grad" ? element.scalar / 3 : element.scalar;
    const int64_t row = is_sum ? 0 : component / (element.gradient ? 3 : channels_);
    const int channel = element.tensor == "uvw" ? 0 : static_cast<int>(component % channels_);
    const Stencil stencil = stencils_of(row).front();
    std::vector<std::string> corners;
    corners.reserve(stencil.corners());
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (stencil.dims == 0 || stencil.places[corner] != Place())
        corners.push_back(map_.describe(stencil.voxel(corner), channel));
    }
    if (std::ssize(corners) < stencil.corners())
      corners.push_back(fmt::format("the background, {:.7g}", map_.at({}, channel)));
    return fmt::format("uvw ({:.9g}) reads{} {}", fmt::join(position(row), ", "),
                       channels_ > 1 ? fmt::format(", in component {},", channel) : "",
                       fmt::join(corners, ", "));
  }

 private:
  std::array<double, 3> position(int64_t row) const {
    const Tensor& uvw = case_.input("uvw");
    return {uvw.at(3 * row), uvw.at(3 * row + 1), uvw.at(3 * row + 2)};
  }

  bool is_open(int64_t row) const {
    return !std::ranges::all_of(position(row), [](double x) { return std::isfinite(x); });
  }

  /// The stated stencil comes first. Taking the floor never rounds, so there are others only on a
  /// kink or a tie, or where a coordinate may be flushed to 0.
  std::vector<Stencil> stencils_of(int64_t row) const {
    std::vector<Stencil> stencils(1);
    stencils[0].dims = options_.linear ? 3 : 0;
    for (int axis = 0; axis < 3; ++axis) {
      // Every float beyond 2^40 is an integer in the background.
      const double x = is_open(row) ? 0 : std::clamp(position(row)[axis], -0x1p40, 0x1p40);
      const double stated = options_.linear ? std::floor(x) : std::round(x);
      const auto place = [&](Stencil& stencil, double lowest, double at) {
        stencil.lowest[axis] = static_cast<int64_t>(lowest);
        stencil.fractions[axis] = Real(at) - lowest;
        if (options_.linear) stencil.weight_grain += std::min(grain(x), 0);
      };
      const bool tie = options_.linear ? x == stated : std::abs(x - stated) == 0.5;
      const bool flushed = options_.linear && profile_.flush_to_zero && x < 0 &&
                           -x < format_of(DType::f32).min_normal();
      for (size_t i = 0, count = stencils.size(); i < count; ++i) {
        if ((tie || flushed) && !is_open(row)) {
          Stencil other = stencils[i];
          const double neighbour = options_.linear ? stated - 1 : 2 * x - stated;
          place(other, flushed ? 0 : neighbour, flushed ? 0 : x);
          other.convention = other.convention || tie;
          stencils.push_back(std::move(other));
        }
        place(stencils[i], stated, x);
      }
    }
    for (Stencil& stencil : stencils) {
      for (int corner = 0; corner < stencil.corners(); ++corner)
        stencil.places[corner] = map_.place_of(stencil.voxel(corner));
    }
    return stencils;
  }

  Channel channel_of(const Stencil& stencil, int number) const {
    Channel channel;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      const double value = channel.values[corner] = map_.at(stencil.places[corner], number);
      channel.magnitude += std::abs(value);
      channel.grain = std::min(channel.grain, grain(value));
      channel.nonzero += value != 0 ? 1 : 0;
    }
    return channel;
  }

  Seeds seeds_of(int64_t row) const {
    Seeds seeds{};
    for (int channel = 0; channel < channels_; ++channel) {
      const int64_t component = row * channels_ + channel;
      if (const Tensor* out = case_.seed("out")) seeds[channel][0] = out->at(component);
      // The Jacobian of `closest` is a constant, so its seed reaches nothing.
      const Tensor* grad = options_.linear ? case_.seed("grad") : nullptr;
      for (int axis = 0; grad != nullptr && axis < 3; ++axis)
        seeds[channel][1 + axis] = grad->at(3 * component + axis);
    }
    return seeds;
  }

  /// Whether numbers of this size and grain stay exact through any blend.
  bool stays_exact(double magnitude, int grain) const {
    return arithmetic_.holds(8 * magnitude, grain);
  }

  /// `out`, or with `axes`, an entry of `grad`.
  Expectation blended(const Stencil& stencil, const Channel& channel, int axes) const {
    Terms terms;
    terms.add(1, stencil, axes, channel);
    const Expectation value = exact(terms.value);
    // Lerps turn an infinity into NaN where weights keep it.
    if (!std::isfinite(terms.non_finite)) return Expectation::non_finite(value.value);
    if (arithmetic_.may_overflow(channel.magnitude)) return Expectation::open(value.value);
    if (stays_exact(terms.magnitude, terms.grain)) return arithmetic_.store(value, 0);
    return arithmetic_.store(value, arithmetic_.gamma(blend_roundings(3)) * terms.magnitude +
                                        3 * stencil.corners() * arithmetic_.underflow());
  }

  /// A row of `out`, and then that of `grad`.
  std::vector<Expectation> results_in(const Stencil& stencil) const {
    std::vector<Expectation> results(options_.has_jacobian() ? 4 * channels_ : channels_);
    for (int number = 0; number < channels_; ++number) {
      if (!options_.linear) {
        results[number] =
            copied(map_.exactly(stencil.places[0], number), options_.type.dtype, profile_);
        continue;
      }
      const Channel channel = channel_of(stencil, number);
      results[number] = blended(stencil, channel, 0);
      for (int axis = 0; options_.has_jacobian() && axis < 3; ++axis)
        results[channels_ + 3 * number + axis] = blended(stencil, channel, 1 << axis);
    }
    return results;
  }

  std::vector<Expectation> position_gradient_in(const Stencil& stencil, const Seeds& seeds) const {
    std::vector<Expectation> gradient(3);
    if (!options_.linear) return gradient;
    std::array<Terms, 3> sums;
    double reach = 0;           // Of every product, even one that a 0 of the Hessian then removes.
    double largest_factor = 1;  // What a product that has underflowed may still be multiplied by.
    bool factors_exact = true;
    for (int number = 0; number < channels_; ++number) {
      const Channel channel = channel_of(stencil, number);
      largest_factor = std::max(largest_factor, channel.magnitude);
      for (size_t i = 0; i < kAxesOfSeed.size(); ++i) {
        const double seed = seeds[number][i];
        reach += std::abs(seed) * channel.magnitude;
        largest_factor = std::max(largest_factor, std::abs(seed));
        if (seed == 0 || channel.nonzero == 0) continue;
        factors_exact = factors_exact &&
                        stays_exact(std::abs(seed), grain(seed) + stencil.weight_grain) &&
                        stays_exact(channel.magnitude, channel.grain + stencil.weight_grain);
        for (int axis = 0; axis < 3; ++axis) {
          if (kAxesOfSeed[i] != 1 << axis)
            sums[axis].add(seed, stencil, kAxesOfSeed[i] | 1 << axis, channel);
        }
      }
    }
    // With narrower weights, the sum itself may be kept in their type.
    Arithmetic arithmetic = blending(profile_, dtype_, DType::f32);
    const FloatFormat weights = format_of(profile_.weights.value_or(dtype_));
    if (weights.max_exponent < arithmetic.working.max_exponent) arithmetic.working = weights;
    for (int axis = 0; axis < 3; ++axis) {
      const Terms& sum = sums[axis];
      const Expectation value = exact(sum.value);
      if (!std::isfinite(sum.non_finite)) {
        gradient[axis] = Expectation::non_finite(value.value);
      } else if (arithmetic.may_overflow(reach) || arithmetic.may_overflow(4 * largest_factor)) {
        gradient[axis] = Expectation::open(value.value);
      } else if (factors_exact && arithmetic.holds(8 * sum.magnitude, sum.grain)) {
        gradient[axis] = arithmetic.store(value, 0);
      } else {
        gradient[axis] =
            arithmetic.store(value, arithmetic.gamma(kSeededRoundings + sum.count) * sum.magnitude +
                                        24.0 * sum.count * arithmetic.underflow() * largest_factor);
      }
    }
    return gradient;
  }

  /// The results that belong to one sample alone. They must all come from one stencil.
  void expect_row(int64_t row, const std::vector<Stencil>& stencils) {
    Choice choice;
    const bool forward = case_.direction() == Direction::forward;
    const auto add = [&](const char* tensor, int64_t width) {
      for (int64_t i = 0; i < width; ++i)
        choice.elements.push_back({!forward, tensor, row * width + i});
    };
    forward ? add("out", channels_) : add("uvw", 3);
    if (forward && options_.has_jacobian()) add("grad", 3 * channels_);

    // A linear blend is continuous, so only its derivatives depend on the convention.
    const bool continuous = forward && options_.linear && !options_.has_jacobian();
    for (const Stencil& stencil : stencils) {
      choice.answers.push_back(
          {stencil.convention && !continuous,
           forward ? results_in(stencil) : position_gradient_in(stencil, seeds_of(row))});
    }
    for (size_t i = 0; i < choice.elements.size(); ++i) {
      const Expectation& stated = choice.answers.front().values[i];
      (*expected_.tensor_of(choice.elements[i]))[choice.elements[i].scalar] =
          is_open(row) ? Expectation::open(options_.linear ? NAN : 0) : stated;
    }
    choice.answers.erase(choice.answers.begin());
    if (!choice.answers.empty()) expected_.choices.push_back(std::move(choice));
  }

  /// What one stencil adds to one channel of a row: a share for each seed, since those may cancel
  /// and yet be added one by one. The background may be at several corners.
  std::vector<Share> shares_in(const Stencil& stencil, const Place& place,
                               const std::array<double, 4>& seeds) const {
    double extent = 0;
    int finest = kNoGrain;
    for (const double seed : seeds) {
      extent += std::abs(seed);
      finest = std::min(finest, grain(seed) + stencil.weight_grain);
    }
    const bool is_exact = arithmetic_.holds(extent, finest);
    std::vector<Share> shares;
    for (size_t i = 0; i < seeds.size(); ++i) {
      if (seeds[i] == 0) continue;
      for (int corner = 0; corner < stencil.corners(); ++corner) {
        if (stencil.places[corner] != place) continue;
        const double size = std::abs(seeds[i]);
        const double error =
            options_.linear
                ? arithmetic_.gamma(kSeededRoundings) * size + 3 * arithmetic_.underflow()
                : copied(Expectation::exactly(size), dtype_, profile_).bound;
        shares.push_back({.value = stencil.weights(kAxesOfSeed[i])[corner] * seeds[i],
                          .error = is_exact ? 0 : error,
                          .grain = finest,
                          .extent = size});
      }
    }
    return shares;
  }

  /// How far the other stencils may move the sum of the stated one's shares.
  Share leeway(std::span<const Stencil> others, const std::vector<Share>& stated,
               const Place& place, const std::array<double, 4>& seeds) const {
    Share leeway{.pieces = 0};
    for (const Stencil& stencil : others) {
      Real change = 0;
      double more_error = 0;
      for (const Share& share : shares_in(stencil, place, seeds)) {
        change += share.value;
        more_error += share.error;
      }
      for (const Share& share : stated) {
        change -= share.value;
        more_error -= share.error;
      }
      double& low = stencil.convention ? leeway.convention_low : leeway.low;
      double& high = stencil.convention ? leeway.convention_high : leeway.high;
      low = std::min(low, to_double(change) - std::max(more_error, 0.0));
      high = std::max(high, to_double(change) + std::max(more_error, 0.0));
    }
    return leeway;
  }

  void scatter(int64_t row, const std::vector<Stencil>& stencils) {
    open_ = open_ || is_open(row);
    if (is_open(row)) return;
    std::set<Place> places;
    for (const Stencil& stencil : stencils)
      places.insert(stencil.places.begin(), stencil.places.begin() + stencil.corners());
    const Seeds seeds = seeds_of(row);
    for (const Place& place : places) {
      for (int channel = 0; channel < channels_; ++channel) {
        ScatterSum& sum = sums_[{place, channel}];
        const std::vector<Share> shares = shares_in(stencils.front(), place, seeds[channel]);
        if (!std::ranges::all_of(seeds[channel], [](double seed) { return std::isfinite(seed); })) {
          // A small weight may have become 0, and a kernel may skip such a corner.
          double value = 0;
          for (const Share& share : shares) value += to_double(share.value);
          sum.add_non_finite(std::isfinite(value) ? NAN : value,
                             !options_.linear && stencils.size() == 1);
          continue;
        }
        for (const Share& share : shares) sum.add(share);
        if (stencils.size() > 1)
          sum.add(leeway(std::span(stencils).subspan(1), shares, place, seeds[channel]));
      }
    }
  }

  void finish_scatter(const Signature& signature) {
    const Expectation untouched = open_ ? Expectation::open(0) : Expectation();
    for (const char* name : {"values", "background"}) {
      const TensorType& type = signature.grads.at(name);
      ExpectedTensor gradient = count_of(type.shape) > kLargestListed
                                    ? ExpectedTensor::sparse(type, untouched)
                                    : ExpectedTensor(type);
      gradient.for_each([&](int64_t, Expectation& e) { e = untouched; });
      expected_.grads.emplace(name, std::move(gradient));
    }
    const Arithmetic arithmetic(profile_, dtype_, dtype_);
    for (auto& [key, sum] : sums_) {
      const auto& [place, channel] = key;
      const Element element{true, place.in == Place::In::values ? "values" : "background",
                            place.row * channels_ + channel};
      if (open_) {
        (*expected_.tensor_of(element))[element.scalar] =
            Expectation::open(sum.expectation(arithmetic).value);
      } else {
        sum.finish(arithmetic, expected_, element);
      }
    }
  }

  Case case_;
  Profile profile_;
  Options options_;
  int channels_;
  DType dtype_;  ///< Of the blend.
  Arithmetic arithmetic_;
  VoxelMap map_;
  Expected expected_;
  std::map<std::pair<Place, int>, ScatterSum> sums_;
  bool open_ = false;  ///< Some sample could be anywhere.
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
