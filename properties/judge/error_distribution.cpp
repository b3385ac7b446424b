#include "properties/judge/error_distribution.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace adjudge::properties {
namespace {

/// Keeps a double's exponent and 6 bits of its fraction.
constexpr int kDroppedBits = 46;
/// The spread of fewer groups says too little.
constexpr double kLeastGroups = 8;

}  // namespace

void ErrorDistribution::Bin::merge(const Bin& other) {
  count += other.count;
  largest = std::max(largest, other.largest);
  sum += other.sum;
  upward_sum += other.upward_sum;
  for (size_t i = 0; i < groups.size(); ++i) {
    groups[i].count += other.groups[i].count;
    groups[i].outward_sum += other.groups[i].outward_sum;
  }
}

bool ErrorDistribution::add(const Observation& seen, uint64_t source) {
  const reference::Expectation& expected = seen.expected;
  ++elements_;
  max_ratio_ = std::max(max_ratio_, seen.error.ratio);
  if (expected.is_vacuous()) {
    ++vacuous_;
    return false;
  }
  const double ulps = seen.error.ulps;
  // A scattered gradient is mostly untouched zeros, which would flatter every average.
  const bool rounded = std::isfinite(expected.value) && expected.value != 0 &&
                       expected.kind != reference::Expectation::Kind::non_finite;
  if (!rounded && ulps == 0) {
    ++trivial_;
    return false;
  }
  const double size = std::abs(ulps);
  const bool worst = size > largest();
  Bin one{.count = 1, .largest = size, .sum = size, .upward_sum = ulps};
  one.groups.at(source % one.groups.size()) = {1, expected.value < 0 ? -ulps : ulps};
  bins_[std::bit_cast<uint64_t>(size) >> kDroppedBits].merge(one);
  return worst;
}

void ErrorDistribution::merge(const ErrorDistribution& other) {
  elements_ += other.elements_;
  vacuous_ += other.vacuous_;
  trivial_ += other.trivial_;
  max_ratio_ = std::max(max_ratio_, other.max_ratio_);
  for (const auto& [key, bin] : other.bins_) bins_[key].merge(bin);
}

ErrorDistribution::Bin ErrorDistribution::up_to(double share, int64_t measured) const {
  Bin total;
  for (const auto& entry : bins_) {
    total.merge(entry.second);
    if (static_cast<double>(total.count) >= share * static_cast<double>(measured)) break;
  }
  return total;
}

void ErrorDistribution::summarise(SweepRow& row) const {
  row.elements = elements_;
  row.vacuous = vacuous_;
  row.trivial = trivial_;
  row.max_ratio = max_ratio_;
  if (bins_.empty()) return;
  const Bin all = up_to(1, row.measured());
  row.max_ulp = all.largest;
  row.mean_ulp = all.sum / static_cast<double>(all.count);
  row.median_ulp = up_to(0.5, row.measured()).largest;
  // One cancelled element can be a million ULP off, in a direction that is pure chance.
  const Bin most = up_to(0.99, row.measured());
  const auto count = static_cast<double>(most.count);
  row.p99_ulp = most.largest;
  row.upward_bias_ulp = most.upward_sum / count;
  double outward_sum = 0;
  for (const Group& group : most.groups) outward_sum += group.outward_sum;
  row.bias_ulp = outward_sum / count;
  double groups = 0;
  double squares = 0;
  for (const Group& group : most.groups) {
    groups += group.count > 0 ? 1 : 0;
    squares += std::pow(group.outward_sum - row.bias_ulp * static_cast<double>(group.count), 2);
  }
  row.bias_standard_error =
      groups < kLeastGroups ? INFINITY : std::sqrt(squares * groups / (groups - 1)) / count;
}

}  // namespace adjudge::properties
