// A function of each element of two tiles and of one number, with its adjoint; and its batched
// kernels.
#pragma once

#include "batch.cuh"
#include "places.cuh"
#include "reduce.cuh"

namespace adjudge::kernels::tile {

/// The arguments of a function, or their gradients.
template <class T>
struct Three {
  T x, y, scale;
};

struct Square {
  static constexpr int kArguments = 1;
  template <class T>
  __device__ static T value(Three<T> in) {
    return in.x * in.x;
  }
  template <class T>
  __device__ static Three<T> adjoint(Three<T> in, T seed) {
    return {2 * (seed * in.x)};
  }
};

struct Mul {
  static constexpr int kArguments = 2;
  template <class T>
  __device__ static T value(Three<T> in) {
    return in.x * in.y;
  }
  template <class T>
  __device__ static Three<T> adjoint(Three<T> in, T seed) {
    return {seed * in.y, seed * in.x};
  }
};

struct Madd {
  static constexpr int kArguments = 3;
  template <class T>
  __device__ static T value(Three<T> in) {
    return fma(in.scale, in.x, in.y);
  }
  template <class T>
  __device__ static Three<T> adjoint(Three<T> in, T seed) {
    return {seed * in.scale, seed, seed * in.x};
  }
};

/// The operands of one block.
template <class Function, class T>
struct Mapped {
  using Sum = Accumulator<T>;
  Strided<T> x, y;
  Sum scale;

  __device__ static Mapped of(const Elementwise& in, long long index) {
    return {Strided<T>::of(in.x, index), Strided<T>::of(in.y, index),
            Function::kArguments > 2 ? convert<Sum>(*Strided<T>::of(in.scale, index).data) : 0};
  }
  __device__ Three<Sum> operator[](const Place& place) const {
    return {convert<Sum>(x[place]), Function::kArguments > 1 ? convert<Sum>(y[place]) : 0, scale};
  }
};

/// It has no barrier: each thread reads and writes only its own places.
template <class Function, class T>
__device__ __forceinline__ void map(const Extents& extents, const Strided<T>& out,
                                    const Mapped<Function, T>& in) {
  for_each_place(extents,
                 [&](const Place& place) { out[place] = convert<T>(Function::value(in[place])); });
}

template <class Function, class T>
__device__ __forceinline__ Accumulator<T> map_and_sum(const Extents& extents,
                                                      const Mapped<Function, T>& in) {
  Accumulator<T> share = 0;
  for_each_place(extents, [&](const Place& place) { share += Function::value(in[place]); });
  return sum_block(share);
}

/// Of both: the seed of a sum has strides of 0. It returns this thread's share of the scale's
/// gradient, and has no barrier.
template <class Function, class T>
__device__ __forceinline__ Accumulator<T> map_adjoint(const Extents& extents,
                                                      const Strided<T>& seed,
                                                      const Mapped<Function, T>& in,
                                                      const Strided<T>& dx, const Strided<T>& dy) {
  Accumulator<T> share = 0;
  for_each_place(extents, [&](const Place& place) {
    const auto gradients = Function::adjoint(in[place], convert<Accumulator<T>>(seed[place]));
    if (dx.exists()) dx.add(place, gradients.x);
    if (Function::kArguments > 1 && dy.exists()) dy.add(place, gradients.y);
    share += gradients.scale;
  });
  return share;
}

template <class T, class Function, bool Sums>
__global__ void __launch_bounds__(kMaxBlock)
    map_forward(long long batches, const Extents extents, const Elementwise in, const Operand to) {
  for_each_matrix(batches, [&](long long index) {
    const auto out = Strided<T>::of(to, index);
    if constexpr (Sums) {
      const auto sum = map_and_sum(extents, Mapped<Function, T>::of(in, index));
      if (threadIdx.x == 0) *out.data = convert<T>(sum);
    } else {
      map(extents, out, Mapped<Function, T>::of(in, index));
    }
  });
}

template <class T, class Function>
__global__ void __launch_bounds__(kMaxBlock)
    map_backward(long long batches, const Extents extents, const Elementwise in,
                 const Operand seeds, const Elementwise gradients) {
  for_each_matrix(batches, [&](long long index) {
    const auto share =
        map_adjoint(extents, Strided<T>::of(seeds, index), Mapped<Function, T>::of(in, index),
                    Strided<T>::of(gradients.x, index), Strided<T>::of(gradients.y, index));
    if (Function::kArguments < 3 || gradients.scale.data == nullptr) return;
    const auto sum = sum_block(share);
    if (threadIdx.x == 0) Strided<T>::of(gradients.scale, index).add({}, sum);
  });
}

}  // namespace adjudge::kernels::tile
