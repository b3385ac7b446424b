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

/// Of one row of a batch.
template <class T>
__device__ __forceinline__ Tile<Complex<T>> load_and_transform(const Transform& transform,
                                                               long long index, T sign) {
  Tile<Complex<T>> x = tile_in<Complex<T>>(transform.slots[0]);
  x.rows = 1;
  Tile<Complex<T>> work = x;
  work.data = tile_in<Complex<T>>(transform.slots[1]).data;
  load(x, Global<Complex<T>>::of(transform.from, index).transposed());
  return fft(x, work, sign);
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
    detail::for_each_line(0, a.rows,
                          [&](int k) { Global<int>::of(pivots, index).set(k, 0, swaps[k]); });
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
  for_each_matrix(transform.batches, [&](long long index) {
    store(Global<Complex<T>>::of(transform.to, index).transposed(),
          detail::load_and_transform<T>(transform, index, transform.sign));
  });
}

template <class T>
__global__ void __launch_bounds__(kMaxBlock) fft_backward(const Transform transform) {
  for_each_matrix(transform.batches, [&](long long index) {
    add_to(Global<Complex<T>>::of(transform.to, index).transposed(),
           detail::load_and_transform<T>(transform, index, -transform.sign));
  });
}

}  // namespace adjudge::kernels::tile
