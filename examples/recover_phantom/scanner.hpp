// A differentiable X-ray scanner: two parallel beams at right angles cross a phantom.
#pragma once

#include <array>
#include <vector>

#include "core/model/implementation.hpp"

namespace adjudge::example {

inline constexpr int kViews = 2;
inline constexpr int kMaterials = 2;

/// Turns about x, y and z in radians; shifts along them, where the field of view is 2 wide; and
/// the factor on the thickness of each material.
using Parameters = std::array<double, 6 + kMaterials>;
inline constexpr int kFirstShift = 3;
inline constexpr int kFirstThickness = 6;

/// For each view, `side` by `side` values of -log(signal), where the open beam's signal is 1.
using Images = std::vector<double>;

struct Comparison {
  Images images;
  double loss;  ///< The mean squared difference from the measured images.
  Parameters gradient;
};

class Scanner {
 public:
  Scanner(Implementation& kernels, int side);

  Images scan(const Parameters& parameters) const;
  Comparison compare(const Parameters& parameters, const Images& measured) const;

 private:
  /// A forward pass, with what the backward pass needs of it.
  struct Pass {
    Case sampling;
    Case attenuation;
    std::vector<double> lengths;  ///< [M,P], in cm, before the thickness factors.
    std::vector<double> signal;
  };

  Pass forward(const Parameters& parameters) const;
  Outputs run(Case c) const;

  Implementation& kernels_;
  int64_t pixels_;
  int64_t samples_per_ray_;
  std::vector<std::array<double, 3>> points_;  ///< Of every sample, ray by ray.
  Tensor phantom_;
};

}  // namespace adjudge::example
