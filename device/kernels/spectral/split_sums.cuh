// The gradients of shared inputs. Groups of lanes stride over the pixels and write one partial sum
// each, and a last pass adds the partials in order. No float atomics: every run gives the same
// bits.
#pragma once

#include "../common/warp.cuh"
#include "range.cuh"

namespace adjudge::kernels::spectral {

__device__ inline double& partial(const Partials& partials, int group, int row, int k) {
  const long long rows = partials.materials + 2;
  return partials.data[(group * rows + row) * partials.energies + k];
}

/// Adds each of N values over the kLanes lanes of the block, in a fixed binary tree.
/// Thread i gets the sum of value i.
template <int N>
__device__ inline double sum_over_lanes(const Vector<double, N>& values) {
  static_assert(N <= kLanes && kLanes == 8 * 32);
  __shared__ double by_warp[8][N];
#pragma unroll
  for (int i = 0; i < N; ++i) {
    double sum = values[i];
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
      sum += __shfl_down_sync(kAllLanes, sum, distance);
    if (lane_id() == 0) by_warp[threadIdx.x / 32][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= N) return 0;
  const auto pair = [](int warp) {
    return by_warp[warp][threadIdx.x] + by_warp[warp + 1][threadIdx.x];
  };
  return (pair(0) + pair(2)) + (pair(4) + pair(6));
}

/// Launch it with kLanes threads a block, and a grid of the groups by as many blocks as cover the
/// energies, at kBlockEnergies each. It reads `wanted` only to see which gradients are null.
///
/// The shared factors are the same in every term of a sum, so they come in after it. The weights
/// and the response then need only one sum between them.
template <class Model, class Shared>
__global__ void __launch_bounds__(kLanes, 1)
    partial_sums(const Beam<typename Model::Path> beam,
                 const Rows<const typename Model::Path> seeds, const SharedGradients<Shared> wanted,
                 const Partials partials, int* status) {
  constexpr int kMaterials = Model::kMaterials;
  // The last row serves the weights and the response, unless neither is shared.
  constexpr bool kLastRow = kMaterials == 0 || !(Model::kPixelWeights && Model::kPixelResponse);
  constexpr int kRows = kMaterials + (kLastRow ? 1 : 0);
  const Decay decay(kLanes);
  __syncthreads();
  const int first = static_cast<int>(blockIdx.y) * kBlockEnergies;
  // Past the last energy, a block repeats it and writes nothing.
  const auto energy_at = [&](int i) { return min(first + i, partials.energies - 1); };
  Vector<Energy<Model>, kBlockEnergies> energies;
#pragma unroll
  for (int i = 0; i < kBlockEnergies; ++i) energies[i] = Energy<Model>::read(beam, energy_at(i));

  Vector<CompensatedSum, kBlockEnergies * kRows> sums;
  for_each_item(beam.pixels, [&](long long pixel) {
    const auto seed_at = [&](int k) { return load(seeds, Model::kBins ? k : 0, pixel); };
    const Paths<Model> paths = load_paths<Model>(beam, pixel);
    bool suspect = has_faint<Model>(paths);
    trace(beam, decay, energies, energy_at, paths, pixel, suspect, [&](int i, const Ray& ray) {
      const double seed = seed_at(energy_at(i));
      suspect |= is_faint<Model>(seed);
      const double strength = seed * (ray.weight * ray.response);
#pragma unroll
      for (int m = 0; m < kMaterials; ++m)
        sums[i * kRows + m].add(strength * paths[m], ray.transmission);
      if (kLastRow) sums[i * kRows + kMaterials].add(strength, ray.transmission);
    });
    if constexpr (sizeof(Shared) == sizeof(double)) {
      if (!suspect) return;
      const auto last = wanted.coefficients.data == nullptr ? LastFactor::none : LastFactor::path;
#pragma unroll 1
      for (int k = first; k <= energy_at(kBlockEnergies - 1); ++k) {
        if (loses_range<Model>(beam, k, pixel, seed_at(k), last)) raise_flags(status, kRangeLost);
      }
    }
  });

  Vector<double, kBlockEnergies * kRows> totals;
#pragma unroll
  for (int i = 0; i < kBlockEnergies * kRows; ++i) totals[i] = sums[i].total();
  const double total = sum_over_lanes(totals);
  const int k = first + static_cast<int>(threadIdx.x / kRows);
  const int row = static_cast<int>(threadIdx.x % kRows);
  if (threadIdx.x >= kBlockEnergies * kRows || k >= partials.energies) return;
  const double weight = Model::kPixelWeights ? 1 : load(beam.weights, k, 0);
  const double response = Model::kPixelResponse ? 1 : load(beam.response, k, 0);
  const auto group = static_cast<int>(blockIdx.x);
  partial(partials, group, row, k) = total * (row < kMaterials ? -weight * response : response);
  if (!Model::kPixelResponse && row == kMaterials)
    partial(partials, group, row + 1, k) = total * weight;
}

/// The last pass. Launch it with one warp a block, and any number of blocks. A warp takes one row
/// and energy at a time: it reads 32 partials at once, and adds them in order.
template <class Shared>
__global__ void __launch_bounds__(32)
    add_partials(const Partials partials, const SharedGradients<Shared> gradients, int* status) {
  const int items = (partials.materials + 2) * partials.energies;
#pragma unroll 1
  for (int item = static_cast<int>(blockIdx.x); item < items; item += static_cast<int>(gridDim.x)) {
    const int row = item / partials.energies;
    const int k = item % partials.energies;
    const bool is_material = row < partials.materials;
    const Rows<Shared> gradient = is_material                 ? gradients.coefficients
                                  : row == partials.materials ? gradients.weights
                                                              : gradients.response;
    if (gradient.data == nullptr) continue;
    // Knuth's two-sum, which unlike Kahan's adds only one rounding to those of the partials.
    double sum = 0;
    double lost = 0;
    double own = 0;
    __builtin_assume(partials.groups > 0);
#pragma unroll 1
    for (int group = 0; group < partials.groups; ++group) {
      const int ahead = group + static_cast<int>(threadIdx.x);
      if (group % 32 == 0 && ahead < partials.groups)
        own = __ldg(&partial(partials, ahead, row, k));
      const double term = __shfl_sync(kAllLanes, own, group);
      const double before = sum;
      sum += term;
      const double added = sum - before;
      lost += (before - (sum - added)) + (term - added);
    }
    Shared& to = is_material ? element(gradient, row, k) : element(gradient, k, 0);
    if (threadIdx.x == 0) raise_flags(status, accumulate(to, sum + lost));
  }
}

}  // namespace adjudge::kernels::spectral
