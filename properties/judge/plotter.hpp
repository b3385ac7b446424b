// Bins one result's errors by where the reference places its elements.
#pragma once

#include "core/model/accuracy.hpp"
#include "reference/expected.hpp"

namespace adjudge::properties {

class Plotter {
 public:
  explicit Plotter(const reference::Placing& placing) : placing_(placing) {}

  void add(const reference::Element& element, const PlotCell& cell);
  /// Gives the accuracy its plot, if any element had a place.
  void finish(Accuracy& accuracy);

 private:
  const reference::Placing& placing_;
  Plot plot_;
};

}  // namespace adjudge::properties
