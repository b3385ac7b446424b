// d texels[texel, channel] = sum over samples of the texel's weight * seed[channel]
#include <unordered_map>

#include "reference/bounds/sum.hpp"
#include "reference/texture/sample.hpp"

namespace adjudge::reference::texture {
namespace {

constexpr int64_t kLargestListed = int64_t{1} << 22;

/// One texel's weight in one sample: its share of a seed of 1.
template <class Number>
struct Weight {
  int64_t texel;
  Share<Number> share{.pieces = 0};
  double least = 1;  ///< Over every allowed evaluation and convention.
};

/// A texel's weight in one stencil. It may sit at several corners.
template <class Number>
Weight<Number> weight_in(const Texture& texture, const Stencil& stencil,
                         const Corners<Number>& weights, int64_t texel) {
  Weight<Number> weight{.texel = texel, .least = 0};
  Share<Number>& share = weight.share;
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    if (stencil.texels[corner] != texel) continue;
    const auto [least, greatest] = stencil.weight_range(corner);
    share.value += weights[corner];
    share.error += greatest - least;
    if (!stencil.weight_lowest_bit) share.error += texture.rounding.gamma(3 * stencil.dims);
    if (const int bits = texture.profile.weight_bits;
        bits > 0 && stencil.weight_lowest_bit.value_or(-kNoBit) < -bits) {
      share.error += std::ldexp(stencil.dims - 1.0, -bits);
    }
    weight.least += least;
    share.lowest_bit = stencil.weight_lowest_bit.value_or(0);
    ++share.pieces;
  }
  return weight;
}

/// Every texel that the sample may touch, with the range of its weight over the sample's stencils.
template <class Number>
void find_weights(const Texture& texture, const Sample& sample,
                  std::vector<Weight<Number>>& weights) {
  weights.clear();
  for (const Stencil& stencil : sample.stencils) {
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      const int64_t texel = stencil.texels[corner];
      if (texel != kBorder && std::ranges::count(weights, texel, &Weight<Number>::texel) == 0)
        weights.push_back({texel});
    }
  }
  for (const Stencil& stencil : sample.stencils) {
    const Corners<Number> corners = stencil.weights<Number>();
    for (Weight<Number>& weight : weights) {
      const Weight<Number> here = weight_in(texture, stencil, corners, weight.texel);
      Share<Number>& share = weight.share;
      if (&stencil == &sample.stencils.front()) share.value = here.share.value;
      const double change = to_double(here.share.value - share.value);
      const bool convention = stencil.convention && !texture.options.linear;
      double& low = convention ? share.convention_low : share.low;
      double& high = convention ? share.convention_high : share.high;
      low = std::min(low, change);
      high = std::max(high, change);
      share.error = std::max(share.error, here.share.error);
      share.lowest_bit = std::min(share.lowest_bit, here.share.lowest_bit);
      share.pieces = std::max(share.pieces, here.share.pieces);
      weight.least = std::min(weight.least, here.least);
    }
  }
}

template <class Number>
Share<Number> times(const Share<Number>& weight, double seed, const Texture& texture) {
  const double size = std::abs(seed);
  const int dims = texture.options.linear ? texture.options.dims() : 0;
  Share<Number> share = weight;
  share.value *= seed;
  share.low = seed * (seed < 0 ? weight.high : weight.low);
  share.high = seed * (seed < 0 ? weight.low : weight.high);
  share.convention_low = seed * (seed < 0 ? weight.convention_high : weight.convention_low);
  share.convention_high = seed * (seed < 0 ? weight.convention_low : weight.convention_high);
  share.lowest_bit = weight.lowest_bit + lowest_bit(seed);
  share.extent = size * weight.pieces;
  share.error *= size;
  if (size > 0 && dims > 0 &&
      (share.error > 0 || !texture.rounding.holds(share.extent, share.lowest_bit))) {
    // Exact weights still round when the seed multiplies them, one factor at a time.
    if (weight.error == 0) share.error += texture.rounding.gamma(2 * dims) * share.extent;
    share.error += dims * weight.pieces * texture.rounding.underflow();
  }
  return share;
}

/// Returns false, and sets nothing, if `Number` is not precise enough.
template <class Number>
bool expect_in(const Case& c, const Texture& texture, Expected& expected) {
  using Sum = reference::Sum<Number>;
  const int channels = texture.options.channels;
  const int corners = texture.options.linear ? 1 << texture.options.dims() : 1;
  const Tensor* seeds = c.seed("out");
  std::unordered_map<int64_t, Sum> sums;
  std::vector<Weight<Number>> weights;
  std::vector<double> lost_seeds;  // Of samples that could be anywhere, one for each channel.
  bool open = false;

  const int64_t rows = c.input("coords").extent(0);
  for (int64_t row = 0; row < rows; ++row) {
    const Sample sample = texture.sample(row);
    find_weights(texture, sample, weights);
    open = open || sample.kind == AxisReach::Kind::open;
    for (int channel = 0; channel < channels && sample.kind != AxisReach::Kind::open; ++channel) {
      const double seed = seeds == nullptr ? 0 : seeds->at(row * channels + channel);
      if (sample.kind == AxisReach::Kind::anywhere) {
        lost_seeds.push_back(seed);
        open = open || !std::isfinite(seed);
      }
      for (const Stencil& stencil : sample.stencils) {
        for (int corner = 0; !std::isfinite(seed) && corner < corners; ++corner) {
          if (stencil.bystanders[corner] != kBorder)
            sums[stencil.bystanders[corner] * channels + channel].add_non_finite(seed, false);
        }
      }
      for (const Weight<Number>& weight : weights) {
        Sum& sum = sums[weight.texel * channels + channel];
        if (std::isfinite(seed)) {
          sum.add(times(weight.share, seed, texture));
        } else {
          sum.add_non_finite(seed, weight.least > surely_positive_weight(texture.profile));
        }
      }
    }
  }

  if (!std::ranges::all_of(sums, [](const auto& sum) { return sum.second.is_settled(); }))
    return false;

  // A lost sample may give any texel all of its seed, or take back what was counted above.
  std::vector<double> slack(channels);
  for (size_t i = 0; i < lost_seeds.size(); ++i) slack[i % channels] += std::abs(lost_seeds[i]);
  const auto lost_pieces = static_cast<int>(lost_seeds.size()) / channels * corners;
  const auto widened = [&](Sum sum, double room) {
    if (room > 0) sum.add_unknown(-room, room, lost_pieces + 3 * texture.options.dims());
    return sum;
  };
  const auto untouched = [&](double room) {
    return open ? Expectation::open(0) : widened({}, room).expectation(texture.rounding);
  };

  const TensorType type = signature_of(c).grads.at("texels");
  // Samples touch little of a large texture, and one expectation then stands for all the rest.
  const bool mostly_untouched = count_of(type.shape) > kLargestListed;
  expected.grads.emplace(
      "texels", mostly_untouched ? ExpectedTensor::sparse(type, untouched(std::ranges::max(slack)))
                                 : ExpectedTensor(type));
  ExpectedTensor& gradient = expected.grads.at("texels");
  if (open || !lost_seeds.empty()) {
    gradient.for_each(
        [&](int64_t scalar, Expectation& e) { e = untouched(slack[scalar % channels]); });
  }
  for (const auto& [scalar, sum] : sums) {
    if (open) {
      gradient[scalar] = Expectation::open(sum.expectation(texture.rounding).value);
    } else {
      widened(sum, slack[scalar % channels])
          .finish(texture.rounding, expected, {true, "texels", scalar});
    }
  }
  return true;
}

}  // namespace

void expect_texel_gradient(const Case& c, const Texture& texture, Expected& expected) {
  if (!expect_in<DoubleDouble>(c, texture, expected)) expect_in<Real>(c, texture, expected);
}

}  // namespace adjudge::reference::texture
