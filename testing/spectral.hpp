// Small cases of the spectral ops, for the tests of each layer.
#pragma once

#include <vector>

#include "core/ops/op.hpp"

namespace adjudge::testing {

/// One material with a coefficient of 1, so that each pixel's path is its depth.
inline Case beam_at_depths(DType mode, const std::vector<double>& depths,
                           const std::vector<double>& weights = {1}, double response = 1) {
  const int64_t energies = std::ssize(weights);
  Case c{.op = "spectral.signal",
         .inputs = {{"paths", Tensor::of(mode, {1, std::ssize(depths)}, depths)},
                    {"coefficients", Tensor::lazy(DType::f32, {1, energies}, 1).contiguous()},
                    {"weights", Tensor::of(DType::f32, {energies}, weights)},
                    {"response", Tensor::lazy(DType::f32, {energies}, response).contiguous()}}};
  validate(c);
  return c;
}

/// The adjoint of `c`, for one gradient.
inline Case with_seeds(Case c, const std::vector<double>& seeds, const char* wanted) {
  c.seeds = {{"out", Tensor::of(DType::f64, {std::ssize(seeds)}, seeds)}};
  c.wants = {wanted};
  validate(c);
  return c;
}

}  // namespace adjudge::testing
