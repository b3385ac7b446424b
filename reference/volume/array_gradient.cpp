#include "reference/volume/array_gradient.hpp"

#include <algorithm>
#include <set>

namespace adjudge::reference::volume {
namespace {

/// Gradients larger than this list only the rows that samples touch.
constexpr int64_t kLargestListed = int64_t{1} << 22;

}  // namespace

std::vector<Share<Real>> ArrayGradient::shares_in(const Stencil& stencil, const Place& place,
                                                  const std::array<double, 4>& seeds) const {
  double extent = 0;
  int finest = kNoBit;
  for (const double seed : seeds) {
    extent += std::abs(seed);
    finest = std::min(finest, lowest_bit(seed) + stencil.weight_lowest_bit);
  }
  const bool is_exact = samples_.rounding.holds(extent, finest);
  std::vector<Share<Real>> shares;
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (seeds[i] == 0) continue;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      if (stencil.places[corner] != place) continue;
      const double size = std::abs(seeds[i]);
      const double error =
          samples_.options.linear
              ? samples_.rounding.gamma(kSeededRoundings) * size + 3 * samples_.rounding.underflow()
              : copied(Expectation::exactly(size), samples_.dtype, samples_.profile).bound;
      shares.push_back({.value = stencil.weights(kAxesOfSeed[i])[corner] * seeds[i],
                        .error = is_exact ? 0 : error,
                        .lowest_bit = finest,
                        .extent = size});
    }
  }
  return shares;
}

Share<Real> ArrayGradient::leeway(std::span<const Stencil> others,
                                  const std::vector<Share<Real>>& stated, const Place& place,
                                  const std::array<double, 4>& seeds) const {
  Share<Real> leeway{.pieces = 0};
  for (const Stencil& stencil : others) {
    Real change = 0;
    double more_error = 0;
    for (const Share<Real>& share : shares_in(stencil, place, seeds)) {
      change += share.value;
      more_error += share.error;
    }
    for (const Share<Real>& share : stated) {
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

void ArrayGradient::add(int64_t row, const std::vector<Stencil>& stencils) {
  open_ = open_ || samples_.is_open(row);
  if (samples_.is_open(row)) return;
  std::set<Place> places;
  for (const Stencil& stencil : stencils)
    places.insert(stencil.places.begin(), stencil.places.begin() + stencil.corners());
  const Seeds seeds = samples_.seeds_of(row);
  for (const Place& place : places) {
    for (int channel = 0; channel < samples_.channels; ++channel) {
      Sum<Real>& sum = sums_[{place, channel}];
      const std::vector<Share<Real>> shares = shares_in(stencils.front(), place, seeds[channel]);
      if (!std::ranges::all_of(seeds[channel], [](double seed) { return std::isfinite(seed); })) {
        // A small weight may have become 0, and a kernel may skip such a corner.
        double value = 0;
        for (const Share<Real>& share : shares) value += to_double(share.value);
        sum.add_non_finite(std::isfinite(value) ? NAN : value,
                           !samples_.options.linear && stencils.size() == 1);
        continue;
      }
      for (const Share<Real>& share : shares) sum.add(share);
      if (stencils.size() > 1)
        sum.add(leeway(std::span(stencils).subspan(1), shares, place, seeds[channel]));
    }
  }
}

void ArrayGradient::finish(const Signature& signature, Expected& expected) {
  const Expectation untouched = open_ ? Expectation::open(0) : Expectation();
  for (const char* name : {"values", "background"}) {
    const TensorType& type = signature.grads.at(name);
    ExpectedTensor gradient = count_of(type.shape) > kLargestListed
                                  ? ExpectedTensor::sparse(type, untouched)
                                  : ExpectedTensor(type);
    gradient.for_each([&](int64_t, Expectation& e) { e = untouched; });
    expected.grads.emplace(name, std::move(gradient));
  }
  const Rounding rounding(samples_.profile, samples_.dtype, samples_.dtype);
  for (auto& [key, sum] : sums_) {
    const auto& [place, channel] = key;
    const Element element{true, place.in == Place::In::values ? "values" : "background",
                          place.row * samples_.channels + channel};
    if (open_) {
      (*expected.tensor_of(element))[element.scalar] =
          Expectation::open(sum.expectation(rounding).value);
    } else {
      sum.finish(rounding, expected, element);
    }
  }
}

}  // namespace adjudge::reference::volume
