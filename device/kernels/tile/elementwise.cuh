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

  /// Calls body(arguments) along the line, and steps the cursors.
  template <class Body, class... Cursors>
  __device__ __forceinline__ void walk(const Line<kAxes>& line, Body body,
                                       Cursors&... cursors) const {
    auto first = x.along(line);
    auto second = y.along(line);
    const auto step = [&] {
      body(Three<Sum>{convert<Sum>(*first), Function::kArguments > 1 ? convert<Sum>(*second) : 0,
                      scale});
    };
    line.walk(step, first, second, cursors...);
  }
};

/// It has no barrier: each thread reads and writes only its own elements.
template <class Function, class T>
__device__ __forceinline__ void map(const Extents& extents, const Strided<T>& out,
                                    const Mapped<Function, T>& in) {
  for_each_line<kAxes>(extents, [&](const auto& line) {
    auto to = out.along(line);
    in.walk(line, [&](auto arguments) { *to = convert<T>(Function::value(arguments)); }, to);
  });
}

template <class Function, class T>
__device__ __forceinline__ Accumulator<T> map_and_sum(const Extents& extents,
                                                      const Mapped<Function, T>& in) {
  Accumulator<T> share = 0;
  for_each_line<kAxes>(extents, [&](const auto& line) {
    in.walk(line, [&](auto arguments) { share += Function::value(arguments); });
  });
  return sum_block(share);
}

/// Of `map`, or with `Sums` of `map_and_sum`. It returns this thread's share of the scale's
/// gradient, and has no barrier.
template <bool Sums, class Function, class T>
__device__ __forceinline__ Accumulator<T> map_adjoint(const Extents& extents,
                                                      const Strided<T>& seeds,
                                                      const Mapped<Function, T>& in,
                                                      const Strided<T>& dx, const Strided<T>& dy) {
  const T of_sum = Sums ? *seeds.data : T{};
  Accumulator<T> share = 0;
  for_each_line<kAxes>(extents, [&](const auto& line) {
    auto seed = seeds.along(line);
    auto first = dx.along(line);
    auto second = dy.along(line);
    const auto pass_on = [&](auto arguments) {
      const auto gradients =
          Function::adjoint(arguments, convert<Accumulator<T>>(Sums ? of_sum : *seed));
      if (dx.exists) add_to(*first, gradients.x);
      if (Function::kArguments > 1 && dy.exists) add_to(*second, gradients.y);
      share += gradients.scale;
    };
    in.walk(line, pass_on, seed, first, second);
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

template <class T, class Function, bool Sums>
__global__ void __launch_bounds__(kMaxBlock)
    map_backward(long long batches, const Extents extents, const Elementwise in,
                 const Operand seeds, const Elementwise gradients) {
  for_each_matrix(batches, [&](long long index) {
    const auto share =
        map_adjoint<Sums>(extents, Strided<T>::of(seeds, index), Mapped<Function, T>::of(in, index),
                          Strided<T>::of(gradients.x, index), Strided<T>::of(gradients.y, index));
    if (Function::kArguments < 3 || gradients.scale.data == nullptr) return;
    const auto sum = sum_block(share);
    if (threadIdx.x == 0) add_to(*Strided<T>::of(gradients.scale, index).data, sum);
  });
}

}  // namespace adjudge::kernels::tile
