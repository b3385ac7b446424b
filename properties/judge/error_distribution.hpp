// The errors of many elements, in little memory.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "core/model/sweep.hpp"
#include "properties/judge/judge.hpp"

namespace adjudge::properties {

class ErrorDistribution {
 public:
  /// Returns whether this element is the first to be measured, or has the largest error so far.
  /// `source` tells its case from others.
  bool add(const Observation& seen, uint64_t source);
  void merge(const ErrorDistribution& other);
  /// Sets the row's counts and figures. A percentile is an error that occurred, and at most 1/64
  /// above the exact percentile.
  void summarise(SweepRow& row) const;
  /// -1 if no element was measured.
  double largest() const { return bins_.empty() ? -1 : bins_.rbegin()->second.largest; }

 private:
  /// The elements of one case share inputs, and so errors. How far a bias may be chance therefore
  /// comes from the spread between groups of whole cases.
  struct Group {
    int64_t count = 0;
    double outward_sum = 0;
  };
  struct Bin {
    int64_t count = 0;
    double largest = 0;
    double sum = 0;
    double upward_sum = 0;
    std::array<Group, 16> groups{};

    void merge(const Bin& other);
  };
  /// All that is at or below the error that `share` of the measured elements do not exceed.
  Bin up_to(double share, int64_t measured) const;

  int64_t elements_ = 0;
  int64_t vacuous_ = 0;
  int64_t trivial_ = 0;
  double max_ratio_ = 0;
  std::map<uint64_t, Bin> bins_;  ///< By the leading bits of the error.
};

}  // namespace adjudge::properties
