// The gradients of shared inputs. Groups of lanes stride over the pixels and write one partial sum
// each, and a last pass adds the partials in order. No float atomics: every run gives the same
// bits.
#pragma once

#include "../common/warp.cuh"
#include "beam.cuh"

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
      sum += __shfl_xor_sync(kAllLanes, sum, distance);
    if (lane_id() == 0) by_warp[threadIdx.x / 32][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= N) return 0;
  const auto pair = [](int warp) {
    return by_warp[warp][threadIdx.x] + by_warp[warp + 1][threadIdx.x];
  };
  return (pair(0) + pair(2)) + (pair(4) + pair(6));
}

/// Launch it with a grid of (groups, energies) and kLanes threads a block. It reads `wanted` only
/// to see which gradients are null.
template <class Model, class Shared>
__global__ void __launch_bounds__(kLanes)
    partial_sums(const Beam<typename Model::Path> beam,
                 const Rows<const typename Model::Path> seeds, const SharedGradients<Shared> wanted,
                 const Partials partials, int* status) {
  // One sum for each shared input, in the order of an Energy.
  constexpr int kWeight = Energy<Model>::kWeight;
  constexpr int kResponse = Energy<Model>::kResponse;
  constexpr int kRows = Energy<Model>::kCount > 0 ? Energy<Model>::kCount : 1;
  const int k = static_cast<int>(blockIdx.y);
  const auto energy = Energy<Model>::read(beam, k);
  RangeWatch<sizeof(Shared) == sizeof(double)> range;
  Vector<CompensatedSum, kRows> sums;
  for_each_item(beam.pixels, [&](long long pixel) {
    const Paths<Model> paths = load_paths<Model>(beam, pixel);
    const Ray ray = trace(beam, energy, paths, k, pixel, range);
    const double seeded =
        range.multiply(load(seeds, Model::kBins ? k : 0, pixel), ray.transmission);
    if (wanted.coefficients.data != nullptr) {
      const double term = range.multiply(-seeded, ray.weight * ray.response);
#pragma unroll
      for (int m = 0; m < Model::kMaterials; ++m) sums[m].add(range.multiply(term, paths[m]));
    }
    if constexpr (!Model::kPixelWeights) {
      if (wanted.weights.data != nullptr) sums[kWeight].add(range.multiply(seeded, ray.response));
    }
    if constexpr (!Model::kPixelResponse) {
      if (wanted.response.data != nullptr) sums[kResponse].add(range.multiply(seeded, ray.weight));
    }
  });
  raise_flags(status, range.flags());

  Vector<double, kRows> totals;
#pragma unroll
  for (int row = 0; row < kRows; ++row) totals[row] = sums[row].total();
  const double total = sum_over_lanes(totals);
  // The partials keep a row for the weights, even where those are not shared.
  const int row =
      static_cast<int>(threadIdx.x) + (Model::kPixelWeights && threadIdx.x == kResponse ? 1 : 0);
  if (threadIdx.x < kRows) partial(partials, static_cast<int>(blockIdx.x), row, k) = total;
}

/// The last pass, with one thread for each row and energy. Any one-dimensional launch shape works.
template <class Shared>
__global__ void __launch_bounds__(kLanes)
    add_partials(const Partials partials, const SharedGradients<Shared> gradients, int* status) {
  for_each_item((partials.materials + 2) * partials.energies, [&](long long item) {
    const int row = static_cast<int>(item) / partials.energies;
    const int k = static_cast<int>(item) % partials.energies;
    const bool is_material = row < partials.materials;
    const Rows<Shared> gradient = is_material                 ? gradients.coefficients
                                  : row == partials.materials ? gradients.weights
                                                              : gradients.response;
    if (gradient.data == nullptr) return;
    CompensatedSum sum;
    __builtin_assume(partials.groups > 0);
#pragma unroll 1
    for (int group = 0; group < partials.groups; ++group) sum.add(partial(partials, group, row, k));
    Shared& to = is_material ? element(gradient, row, k) : element(gradient, k, 0);
    raise_flags(status, accumulate(to, sum.total()));
  });
}

}  // namespace adjudge::kernels::spectral
