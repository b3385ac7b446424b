// One energy on its way to one pixel: reading the inputs, and the transmission.
#pragma once

#include "../common/numbers.cuh"
#include "arithmetic.cuh"
#include "exponential.cuh"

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
struct alignas(16) Energy {
  Array<double, Model::kMaterials> coefficients;
  double gain;  ///< The weight times the response, as far as they are shared. It is exact.

  __device__ static Energy read(const Beam<typename Model::Path>& beam, int k) {
    Energy energy;
#pragma unroll
    for (int m = 0; m < Model::kMaterials; ++m)
      energy.coefficients[m] = load(beam.coefficients, m, k);
    energy.gain = (Model::kPixelWeights ? 1 : load(beam.weights, k, 0)) *
                  (Model::kPixelResponse ? 1 : load(beam.response, k, 0));
    return energy;
  }
};

/// The factors of one term, beside the energy's gain. Those that are shared count as 1 here.
struct Ray {
  double weight;
  double response;
  double transmission;
};

/// Calls visit(i, ray) for each of N energies on their way to one pixel. Energy i is number at(i).
/// `far` is that of `Decay`.
template <class Model, int N, class At, class Visit>
__device__ __forceinline__ void trace(const Beam<typename Model::Path>& beam, const Decay& decay,
                                      const Vector<Energy<Model>, N>& energies, At at,
                                      const Paths<Model>& paths, long long pixel, bool& far,
                                      Visit visit) {
  Vector<double, N> depths{};
#pragma unroll
  for (int i = 0; i < N; ++i) {
#pragma unroll
    for (int m = 0; m < Model::kMaterials; ++m) {
      const double coefficient = energies[i].coefficients[m];
      depths[i] = m == 0 ? paths[m] * coefficient : fma(paths[m], coefficient, depths[i]);
    }
  }
  const Vector<double, N> transmissions = Model::kMaterials == 0 ? depths : decay(depths, far);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    visit(i, Ray{Model::kPixelWeights ? load(beam.weights, at(i), pixel) : 1,
                 Model::kPixelResponse ? load(beam.response, at(i), pixel) : 1,
                 Model::kMaterials == 0 ? 1 : transmissions[i]});
  }
}

/// The weight times the response, exactly.
template <class Model>
__device__ inline double strength_of(const Ray& ray, const Energy<Model>& energy) {
  return ray.weight * ray.response * energy.gain;
}

/// Every energy, staged in shared memory if they fit. All threads of the block must construct it,
/// and pass a barrier before they read it.
template <class Model, int Energies>
class Spectrum {
 public:
  __device__ explicit Spectrum(const Beam<typename Model::Path>& beam) : beam_(beam) {
    if constexpr (kStaged) {
#pragma unroll 1
      for (int k = static_cast<int>(threadIdx.x); k < Energies; k += static_cast<int>(blockDim.x))
        table()[k] = Energy<Model>::read(beam, k);
    }
  }

  /// Calls add(k, energy, ray) for each energy on its way to one pixel.
  template <class Add>
  __device__ __forceinline__ void cross(const Decay& decay, const Paths<Model>& paths,
                                        long long pixel, bool& far, Add add) const {
    const auto take = [&](int first, auto run) {
      const auto at = [&](int i) { return first + i; };
#pragma unroll
      for (int i = 0; i < sizeof run / sizeof run[0]; ++i)
        run[i] = kStaged ? table()[at(i)] : Energy<Model>::read(beam_, at(i));
      trace(beam_, decay, run, at, paths, pixel, far,
            [&](int i, const Ray& ray) { add(at(i), run[i], ray); });
    };
#pragma unroll 1
    for (int k = 0; k != kInRuns; k += kRun) take(k, Vector<Energy<Model>, kRun>{});
    if constexpr (kInRuns < Energies) take(kInRuns, Vector<Energy<Model>, Energies - kInRuns>{});
  }

 private:
  static constexpr int kRun = 4;  ///< Energies in flight at once.
  static constexpr int kInRuns = Energies - Energies % kRun;
  static constexpr bool kStaged = Energies > 0 && sizeof(Energy<Model>) * Energies <= 32 * 1024;

  __device__ static Energy<Model>* table() {
    __shared__ Energy<Model> energies[kStaged ? Energies : 1];
    return energies;
  }

  const Beam<typename Model::Path>& beam_;
};

}  // namespace adjudge::kernels::spectral
