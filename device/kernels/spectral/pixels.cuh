// Kernels with one thread a pixel: the output, and the gradients that have a pixel axis.
// Any one-dimensional launch shape with at most kLanes threads a block works.
#pragma once

#include "../common/warp.cuh"
#include "range.cuh"

namespace adjudge::kernels::spectral {

/// Without the 1, ptxas would spill a few registers to fit one more block.
template <class Model, int Energies>
__global__ void __launch_bounds__(kLanes, 1)
    forward(const Beam<typename Model::Path> beam, const Rows<typename Model::Path> out,
            int* status) {
  const Spectrum<Model, Energies> spectrum(beam);
  const Decay decay;
  __syncthreads();
  int flags = 0;
  for_each_item(beam.pixels, [&](long long pixel) {
    const Paths<Model> paths = load_paths<Model>(beam, pixel);
    bool suspect = has_faint<Model>(paths);
    CompensatedSum signal;
    spectrum.cross(decay, paths, pixel, suspect, [&](int k, const auto& energy, const Ray& ray) {
      if constexpr (Model::kBins) {
        flags |= store(element(out, k, pixel), strength_of(ray, energy) * ray.transmission);
      } else {
        signal.add(strength_of(ray, energy), ray.transmission);
      }
    });
    if constexpr (!Model::kBins) flags |= store(element(out, 0, pixel), signal.total());
    if constexpr (Model::kWide) {
      if (!suspect) return;
#pragma unroll 1
      for (int k = 0; k < Energies; ++k) {
        if (loses_range<Model>(beam, k, pixel, 1, LastFactor::none)) flags |= kRangeLost;
      }
    }
  });
  raise_flags(status, flags);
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
  int flags = 0;
  for_each_item(beam.pixels, [&](long long pixel) {
    const Paths<Model> paths = load_paths<Model>(beam, pixel);
    bool suspect = has_faint<Model>(paths);
    const double pixel_seed = Model::kBins ? 0 : load(seeds, 0, pixel);
    Array<CompensatedSum, Model::kMaterials> slopes;
    spectrum.cross(decay, paths, pixel, suspect, [&](int k, const auto& energy, const Ray& ray) {
      const double seed = Model::kBins ? load(seeds, k, pixel) : pixel_seed;
      suspect |= is_faint<Model>(seed);
      const double seeded = seed * ray.transmission;
      if (Model::kPixelWeights && gradients.weights.data != nullptr) {
        flags |=
            accumulate(element(gradients.weights, k, pixel), seeded * (ray.response * energy.gain));
      }
      if (Model::kPixelResponse && gradients.response.data != nullptr) {
        flags |=
            accumulate(element(gradients.response, k, pixel), seeded * (ray.weight * energy.gain));
      }
      const double term = seeded * strength_of(ray, energy);
#pragma unroll
      for (int m = 0; m < Model::kMaterials; ++m) slopes[m].add(term, energy.coefficients[m]);
    });
    if (!wants_paths) return;
#pragma unroll
    for (int m = 0; m < Model::kMaterials; ++m)
      flags |= accumulate(element(gradients.paths, m, pixel), -slopes[m].total());
    // Lost range is reported only with an f64 result, and the other gradients here are f32.
    if constexpr (Model::kWide) {
      if (!suspect) return;
#pragma unroll 1
      for (int k = 0; k < Energies; ++k) {
        const double seed = Model::kBins ? load(seeds, k, pixel) : pixel_seed;
        if (loses_range<Model>(beam, k, pixel, seed, LastFactor::coefficient)) flags |= kRangeLost;
      }
    }
  });
  raise_flags(status, flags);
}

}  // namespace adjudge::kernels::spectral
