// The gradients of a field's values and background, to which every sample adds.
#include <algorithm>
#include <unordered_map>

#include "reference/interpolation/field.hpp"

namespace adjudge::reference::interpolation {
namespace {

/// Gradients larger than this list only the scalars that samples touch.
constexpr int64_t kLargestListed = int64_t{1} << 22;

template <class Number>
Share<Number> total_of(const Shares<Number>& shares) {
  Share<Number> total{.pieces = 0};
  for (const Share<Number>& share : shares) {
    total.value += share.value;
    total.error += share.error;
    total.lowest_bit = std::min(total.lowest_bit, share.lowest_bit);
    total.extent += share.extent;
    ++total.pieces;
  }
  return total;
}

/// Widens `leeway`, which is added to the `stated` share, so that `other` may take its place.
template <class Number>
void allow(Share<Number>& leeway, const Share<Number>& stated, const Share<Number>& other,
           bool convention) {
  const double change = to_double(other.value - stated.value);
  const double more_error = std::max(other.error - stated.error, 0.0);
  if (convention) {
    leeway.convention_low = std::min(leeway.convention_low, change - more_error);
    leeway.convention_high = std::max(leeway.convention_high, change + more_error);
    return;
  }
  leeway.low = std::min(leeway.low, change);
  leeway.high = std::max(leeway.high, change);
  leeway.error = std::max(leeway.error, more_error);
  leeway.lowest_bit = std::min(leeway.lowest_bit, other.lowest_bit);
  leeway.extent = std::max(leeway.extent, other.extent - stated.extent);
  leeway.pieces = std::max(leeway.pieces, other.pieces - stated.pieces);
}

bool surely_reads(const Field& field, const Sample& sample, int64_t place) {
  return std::ranges::all_of(sample.stencils, [&](const Stencil& stencil) {
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (stencil.places[corner] == place && field.surely_counts(stencil, corner)) return true;
    }
    return false;
  });
}

template <class Number>
class Gradients {
 public:
  Gradients(const Samples& samples, const Samples::Visit& also)
      : samples_(samples), lost_(field_.channels) {
    samples.for_each([&](int64_t row, const Sample& sample) {
      if (also) also(row, sample);
      add(sample, samples.seeds_of(row));
    });
  }

  /// Whether double-doubles were precise enough.
  bool is_settled() const {
    return is_moderate_ &&
           std::ranges::all_of(sums_, [](const auto& entry) { return entry.second.is_settled(); });
  }

  void finish(const TensorTypes& types, Expected& expected) const {
    const int channels = field_.channels;
    // A sample that could be anywhere may give any place all of its seed, or take that back.
    const auto widened = [&](Sum<Number> sum, double lost) {
      if (lost > 0) sum.add_unknown(-lost, lost, lost_pieces_);
      return sum;
    };
    const auto untouched = [&](double lost) {
      return is_open_ ? Expectation::open(0) : widened({}, lost).expectation(field_.sums);
    };
    for (const auto& [name, type] : types) {
      if (name == samples_.coordinates) continue;
      ExpectedTensor gradient =
          count_of(type.shape) > kLargestListed
              ? ExpectedTensor::sparse(type, untouched(std::ranges::max(lost_)))
              : ExpectedTensor(type);
      if (is_open_ || lost_pieces_ > 0)
        gradient.for_each([&](int64_t i, Expectation& e) { e = untouched(lost_[i % channels]); });
      expected.grads.emplace(name, std::move(gradient));
    }
    for (const auto& [key, sum] : sums_) {
      const Element element = key < 0 ? Element{true, "background", key - kBackground * channels}
                                      : Element{true, samples_.values, key};
      if (is_open_) {
        (*expected.tensor_of(element))[element.scalar] =
            Expectation::open(sum.expectation(field_.sums).value);
      } else {
        widened(sum, lost_[element.scalar % channels]).finish(field_.sums, expected, element);
      }
    }
  }

 private:
  void add(const Sample& sample, const ChannelSeeds& seeds) {
    is_open_ = is_open_ || sample.position == Position::open;
    if (sample.position == Position::open) return;
    const Stencil& stated = sample.stencils.front();
    // The roundings of its weights count as further additions.
    if (sample.position == Position::anywhere) lost_pieces_ += stated.corners() + 3 * stated.dims;
    boost::container::small_vector<SeedWeights<Number>, 1> weights;
    for (const Stencil& stencil : sample.stencils)
      weights.push_back(seed_weights<Number>(field_, stencil));

    const auto places = sample.places();
    for (int channel = 0; channel < field_.channels; ++channel) {
      const Seeds& own = seeds[channel];
      for (const Operand& seed : own) is_moderate_ = is_moderate_ && is_moderate(seed.size());
      if (sample.position == Position::anywhere) {
        lost_[channel] += own[0].size();
        is_open_ = is_open_ || !are_finite(own);
      }
      for (const int64_t place : places) {
        Sum<Number>& sum = sums_[place * field_.channels + channel];
        if (!are_finite(own)) {
          const bool is_sure = !std::isfinite(own[0].value);
          sum.add_non_finite(is_sure ? own[0].value : NAN,
                             is_sure && surely_reads(field_, sample, place));
          continue;
        }
        const auto shares = shares_in(field_, stated, weights[0], place, own);
        for (const Share<Number>& share : shares) sum.add(share);
        if (weights.size() == 1) continue;
        Share<Number> leeway{.pieces = 0};
        const Share<Number> total = total_of(shares);
        for (size_t i = 1; i < weights.size(); ++i) {
          const Stencil& other = sample.stencils[i];
          allow(leeway, total, total_of(shares_in(field_, other, weights[i], place, own)),
                other.convention);
        }
        sum.add(leeway);
      }
    }
  }

  const Samples& samples_;
  const Field& field_ = samples_.field;
  std::unordered_map<int64_t, Sum<Number>> sums_;
  std::vector<double> lost_;  ///< By channel: the seeds of the samples that could be anywhere.
  int lost_pieces_ = 0;
  bool is_open_ = false;
  bool is_moderate_ = true;
};

}  // namespace

template <class Number>
SeedWeights<Number> seed_weights(const Field& field, const Stencil& stencil) {
  SeedWeights<Number> weights;
  for (int i = 0; i <= (field.has_jacobian ? stencil.dims : 0); ++i)
    weights.push_back(stencil.weights<Number>(kAxesOfSeed[i]));
  return weights;
}

template <class Number>
Shares<Number> shares_in(const Field& field, const Stencil& stencil,
                         const SeedWeights<Number>& weights, int64_t place, const Seeds& seeds) {
  const Rounding& rounding = field.blends;
  double extent = 0;
  int finest = kNoBit;
  for (const Operand& seed : seeds) {
    extent += seed.size();
    finest = std::min(finest, seed.error > 0 ? -kNoBit : lowest_bit(seed.value));
  }
  finest += stencil.weight_lowest_bit;
  const bool rounds = field.linear && !rounding.holds(extent, finest);
  // An axis rounds its fraction, a difference and a product, and adds in the Jacobian's seed.
  const int per_axis =
      (rounding.holds(1, stencil.weight_lowest_bit) ? 2 : 3) + (seeds.size() > 1 ? 1 : 0);

  Shares<Number> shares;
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Operand& seed = seeds[i];
    // The corners split a seed, and so its rounding errors: their weights' sizes add up to 1, or
    // to 2 for a derivative. Only so many of them are charged with the whole seed's.
    int charges = i == 0 ? 1 : 2;
    for (int corner = 0; seed.size() != 0 && corner < stencil.corners(); ++corner) {
      if (stencil.places[corner] != place) continue;
      const auto [least, greatest] = stencil.weight_range(corner, kAxesOfSeed[i]);
      double error = seed.error * greatest +
                     seed.size() * (greatest - least + field.fixed_point_error(stencil));
      if (rounds) error += stencil.dims * rounding.underflow();
      if (rounds && charges-- > 0) error += rounding.gamma(per_axis * stencil.dims) * seed.size();
      shares.push_back({.value = weights[i][corner] * seed.value,
                        .error = error,
                        .lowest_bit = finest,
                        .extent = seed.size()});
    }
  }
  return shares;
}

template SeedWeights<Real> seed_weights(const Field&, const Stencil&);
template Shares<Real> shares_in(const Field&, const Stencil&, const SeedWeights<Real>&, int64_t,
                                const Seeds&);

void expect_value_gradients(const Samples& samples, const TensorTypes& types, Expected& expected,
                            const Samples::Visit& also) {
  if (const Gradients<DoubleDouble> quick(samples, also); quick.is_settled())
    return quick.finish(types, expected);
  Gradients<Real>(samples, {}).finish(types, expected);
}

}  // namespace adjudge::reference::interpolation
