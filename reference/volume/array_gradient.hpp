// The gradients of an index grid's array and background, to which every sample adds.
#pragma once

#include <map>
#include <span>

#include "reference/bounds/sum.hpp"
#include "reference/volume/samples.hpp"

namespace adjudge::reference::volume {

class ArrayGradient {
 public:
  explicit ArrayGradient(const Samples& samples) : samples_(samples) {}

  void add(int64_t row, const std::vector<Stencil>& stencils);
  /// Adds `values` and `background` to the expected gradients.
  void finish(const Signature& signature, Expected& expected);

 private:
  /// What one stencil adds to one channel of a row: a share for each seed, since those may cancel
  /// and yet be added one by one. The background may be at several corners.
  std::vector<Share<Real>> shares_in(const Stencil& stencil, const Place& place,
                                     const std::array<double, 4>& seeds) const;
  /// How far the other stencils may move the sum of the stated one's shares.
  Share<Real> leeway(std::span<const Stencil> others, const std::vector<Share<Real>>& stated,
                     const Place& place, const std::array<double, 4>& seeds) const;

  const Samples& samples_;
  std::map<std::pair<Place, int>, Sum<Real>> sums_;
  bool open_ = false;  ///< Some sample could be anywhere.
};

}  // namespace adjudge::reference::volume
