// One energy on its way to one pixel: reading the inputs, and the transmission.
#pragma once

#include "../common/numbers.cuh"
#include "arithmetic.cuh"

namespace adjudge::kernels::spectral {

/// What the kernels are specialised on, beside the number of energies.
template <class PathType, int Materials, bool Bins, bool PixelWeights, bool PixelResponse>
struct Model {
  using Path = PathType;
  static constexpr int kMaterials = Materials;
  static constexpr bool kWide = sizeof(Path) == sizeof(double);
  static constexpr bool kBins = Bins;  ///< The output and its seed are [K,P], not [1,P].
  static constexpr bool kPixelWeights = PixelWeights;
  static constexpr bool kPixelResponse = PixelResponse;
};

/// C++ has no empty array, and there may be no materials.
template <class T, int N>
using Array = Vector<T, (N > 0 ? N : 1)>;

template <class T>
__device__ inline T& element(const Rows<T>& rows, int row, long long column) {
  return rows.data[row * rows.row_stride + column * rows.column_stride];
}

template <class T>
__device__ inline double load(const Rows<const T>& rows, int row, long long column) {
  return __ldg(&element(rows, row, column));
}

template <class Model>
using Paths = Array<double, Model::kMaterials>;

template <class Model>
__device__ inline Paths<Model> load_paths(const Beam<typename Model::Path>& beam, long long pixel) {
  Paths<Model> paths;
#pragma unroll
  for (int m = 0; m < Model::kMaterials; ++m) paths[m] = load(beam.paths, m, pixel);
  return paths;
}

/// The shared inputs of one energy, already widened: a conversion costs as much as four FMAs.
template <class Model>
struct Energy {
  static constexpr int kWeight = Model::kMaterials;
  static constexpr int kResponse = kWeight + (Model::kPixelWeights ? 0 : 1);
  static constexpr int kCount = kResponse + (Model::kPixelResponse ? 0 : 1);

  Array<double, kCount> values;  ///< The coefficients come first.

  __device__ static Energy read(const Beam<typename Model::Path>& beam, int k) {
    Energy energy;
#pragma unroll
    for (int m = 0; m < Model::kMaterials; ++m) energy.values[m] = load(beam.coefficients, m, k);
    if constexpr (!Model::kPixelWeights) energy.values[kWeight] = load(beam.weights, k, 0);
    if constexpr (!Model::kPixelResponse) energy.values[kResponse] = load(beam.response, k, 0);
    return energy;
  }
};

/// Every energy, staged in shared memory if they fit. All threads of the block must construct it.
template <class Model, int Energies>
class Spectrum {
 public:
  __device__ explicit Spectrum(const Beam<typename Model::Path>& beam) : beam_(beam) {
    if constexpr (kStaged) {
#pragma unroll 1
      for (int k = static_cast<int>(threadIdx.x); k < Energies; k += static_cast<int>(blockDim.x))
        table()[k] = Energy<Model>::read(beam, k);
      __syncthreads();
    }
  }

  __device__ Energy<Model> operator[](int k) const {
    if constexpr (kStaged) {
      return table()[k];
    } else {
      return Energy<Model>::read(beam_, k);
    }
  }

 private:
  static constexpr size_t kBytes = sizeof(double) * Energy<Model>::kCount * Energies;
  static constexpr bool kStaged = kBytes > 0 && kBytes <= 32 * 1024;

  __device__ static Energy<Model>* table() {
    __shared__ Energy<Model> energies[Energies];
    return energies;
  }

  const Beam<typename Model::Path>& beam_;
};

/// The three factors of one term. The product of the first two is exact.
struct Ray {
  double weight;
  double response;
  double transmission;
};

template <class Model, class Watch>
__device__ inline Ray trace(const Beam<typename Model::Path>& beam, const Energy<Model>& energy,
                            const Paths<Model>& paths, int k, long long pixel, Watch& range) {
  double depth = 0;
#pragma unroll
  for (int m = 0; m < Model::kMaterials; ++m) {
    // A product of two f32 numbers cannot leave the range of f64.
    const double layer =
        Model::kWide ? range.multiply(paths[m], energy.values[m]) : paths[m] * energy.values[m];
    depth = m == 0 ? layer : depth + layer;
  }
  Ray ray;
  if constexpr (Model::kPixelWeights) {
    ray.weight = load(beam.weights, k, pixel);
  } else {
    ray.weight = energy.values[Energy<Model>::kWeight];
  }
  if constexpr (Model::kPixelResponse) {
    ray.response = load(beam.response, k, pixel);
  } else {
    ray.response = energy.values[Energy<Model>::kResponse];
  }
  ray.transmission = Model::kMaterials == 0 ? 1 : range.transmission(depth);
  return ray;
}

}  // namespace adjudge::kernels::spectral
