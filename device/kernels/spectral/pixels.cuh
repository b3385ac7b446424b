// Kernels with one thread a pixel: the output, and the gradients that have a pixel axis.
// Any one-dimensional launch shape with at most kLanes threads a block works.
#pragma once

#include "../common/warp.cuh"
#include "beam.cuh"

namespace adjudge::kernels::spectral {

/// Without the 1, ptxas would spill a few registers to fit one more block.
template <class Model, int Energies>
__global__ void __launch_bounds__(kLanes, 1)
    forward(const Beam<typename Model::Path> beam, const Rows<typename Model::Path> out,
            int* status) {
  const Spectrum<Model, Energies> spectrum(beam);
  const Decay decay;
  __syncthreads();
  RangeWatch<Model::kWide> range;
  int flags = 0;
  for_each_item(beam.pixels, [&](long long pixel) {
    CompensatedSum signal;
    spectrum.cross(decay, pixel, range, [&](int k, const Energy<Model>& energy, const Ray& ray) {
      const double term = range.multiply(strength_of(ray, energy), ray.transmission);
      if constexpr (Model::kBins) {
        flags |= store(element(out, k, pixel), term);
      } else {
        signal.add(strength_of(ray, energy), ray.transmission);
      }
    });
    if constexpr (!Model::kBins) flags |= store(element(out, 0, pixel), signal.total());
  });
  raise_flags(status, flags | range.flags());
}

/// It recomputes each transmission, so nothing is kept from the forward pass.
template <class Model, int Energies>
__global__ void __launch_bounds__(kLanes)
    pixel_adjoint(const Beam<typename Model::Path> beam,
                  const Rows<const typename Model::Path> seeds,
                  const PixelGradients<typename Model::Path> gradients, int* status) {
  const bool wants_paths = gradients.paths.data != nullptr;
  if (!wants_paths && !Model::kPixelWeights && !Model::kPixelResponse) return;
  const Spectrum<Model, Energies> spectrum(beam);
  const Decay decay;
  __syncthreads();
  RangeWatch<Model::kWide> range;
  int flags = 0;
  for_each_item(beam.pixels, [&](long long pixel) {
    const double pixel_seed = Model::kBins ? 0 : load(seeds, 0, pixel);
    Array<CompensatedSum, Model::kMaterials> slopes;
    spectrum.cross(decay, pixel, range, [&](int k, const Energy<Model>& energy, const Ray& ray) {
      const double seeded =
          range.multiply(Model::kBins ? load(seeds, k, pixel) : pixel_seed, ray.transmission);
      if (Model::kPixelWeights && gradients.weights.data != nullptr) {
        flags |=
            accumulate(element(gradients.weights, k, pixel), seeded * (ray.response * energy.gain));
      }
      if (Model::kPixelResponse && gradients.response.data != nullptr) {
        flags |=
            accumulate(element(gradients.response, k, pixel), seeded * (ray.weight * energy.gain));
      }
      const double term = range.multiply(seeded, strength_of(ray, energy));
#pragma unroll
      for (int m = 0; m < Model::kMaterials; ++m) {
        range.note(term, energy.coefficients[m]);
        slopes[m].add(term, energy.coefficients[m]);
      }
    });
    if (!wants_paths) return;
#pragma unroll
    for (int m = 0; m < Model::kMaterials; ++m)
      flags |= accumulate(element(gradients.paths, m, pixel), -slopes[m].total());
  });
  // Lost range is reported only with an f64 result, and the other gradients here are f32.
  raise_flags(status, flags | (wants_paths ? range.flags() : 0));
}

}  // namespace adjudge::kernels::spectral
