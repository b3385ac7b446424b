// Batched pivoted factorisations and Fourier transforms, in f32 or f64.
#pragma once

#include "batch.cuh"
#include "fft.cuh"
#include "ldlt.cuh"
#include "lu.cuh"

namespace adjudge::kernels::tile {
namespace detail {

template <bool Symmetric, class T>
__device__ __forceinline__ int load_and_factor(const Tile<T>& a, int* pivots,
                                               const Global<T>& from) {
  if constexpr (Symmetric) {
    begin_load_lower(a, from);
    __syncthreads();
    return ldlt(a, pivots);
  } else {
    load(a, from);
    return lu(a, pivots);
  }
}

/// Calls put(to, index, value) for each point of each transformed row.
template <class T, class Put>
__device__ __forceinline__ void transform_rows(const Transform& transform, T sign, Put put) {
  using Point = Complex<T>;
  const int n = transform.slots[0].columns;
  const Tile<Point> x{tile_in<Point>(transform.slots[0]).data, 1, n, 0, 1};
  const Tile<Point> work{tile_in<Point>(transform.slots[1]).data, 1, n, 0, 1};
  for_each_matrix(transform.batches, [&](long long index) {
    const auto from = Global<Point>::of(transform.from, index);
    for_each_line(0, n, [&](int j) { x(0, j) = from.template get<Point>(j, 0); });
    __syncthreads();
    const Tile<Point> result = fft(x, work, sign);
    // A thread next overwrites only the points that it reads here.
    for_each_line(0, n,
                  [&](int j) { put(Global<Point>::of(transform.to, index), j, result(0, j)); });
  });
}

}  // namespace detail

/// The first working tile is a row for the pivots.
template <class T, bool Symmetric>
__global__ void __launch_bounds__(kMaxBlock)
    pivoted_forward(const System system, const Batch factors, const Batch pivots,
                    const Batch info) {
  const Tile<T> a = odd_tile_in<T>(system.matrix_slot);
  int* const swaps = tile_in<int>(system.slots[0]).data;
  for_each_matrix(system.batches, [&](long long index) {
    const int zero =
        detail::load_and_factor<Symmetric>(a, swaps, Global<T>::of(system.matrix, index));
    if (threadIdx.x == 0) Global<int>::of(info, index).set(0, 0, zero);
    for_each_line(0, a.rows, [&](int k) { Global<int>::of(pivots, index).set(k, 0, swaps[k]); });
    store(Global<T>::of(factors, index), a);
  });
}

/// Also takes a working tile of the matrix's size. It factors the matrix again.
template <class T, bool Symmetric>
__global__ void __launch_bounds__(kMaxBlock)
    pivoted_backward(const System system, const SystemGradients gradients) {
  if (gradients.matrix.data == nullptr) return;
  const Tile<T> a = odd_tile_in<T>(system.matrix_slot);
  int* const swaps = tile_in<int>(system.slots[0]).data;
  const Tile<T> g = odd_tile_in<T>(system.slots[1]);
  for_each_matrix(system.batches, [&](long long index) {
    const auto seed = Global<T>::of(gradients.seed, index);
    const auto gradient = Global<T>::of(gradients.matrix, index);
    Symmetric ? begin_load_lower(g, seed) : begin_load(g, seed);
    detail::load_and_factor<Symmetric>(a, swaps, Global<T>::of(system.matrix, index));
    if constexpr (Symmetric) {
      ldlt_adjoint(a, swaps, g, gradient);
    } else {
      lu_adjoint(a, swaps, g);
      add_to(gradient, g);
    }
  });
}

template <class T>
__global__ void __launch_bounds__(kMaxBlock) fft_forward(const Transform transform) {
  detail::transform_rows<T>(transform, transform.sign,
                            [](const auto& to, int j, Complex<T> z) { to.set(j, 0, z); });
}

template <class T>
__global__ void __launch_bounds__(kMaxBlock) fft_backward(const Transform transform) {
  if (transform.to.data == nullptr) return;
  detail::transform_rows<T>(transform, -transform.sign,
                            [](const auto& to, int j, Complex<T> z) { to.add(j, 0, z); });
}

}  // namespace adjudge::kernels::tile
