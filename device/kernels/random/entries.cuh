// The kernel that applies a builtin, or its adjoint, to each item of arrays. Define ADJUDGE_CALL as
// the builtin's NAME, and the kernel is apply_NAME.
#pragma once

#include "../common/warp.cuh"
#include "arguments.hpp"
#include "noise.cuh"

#define ADJUDGE_PASTE(a, b) a##b
#define ADJUDGE_NAMED(prefix, name) ADJUDGE_PASTE(prefix, name)

namespace adjudge::kernels::random {

template <class X>
__device__ math::ScalarOf<X>& scalar_at(const Rows<void>& rows, long long item, int i) {
  return static_cast<math::ScalarOf<X>*>(
      rows.data)[item * rows.row_stride + i * rows.column_stride];
}

template <class X>
__device__ X read(const Rows<void>& rows, long long item) {
  if constexpr (math::kCount<X> == 4) {
    if (rows.packed) {
      const float4 whole = *reinterpret_cast<const float4*>(&scalar_at<X>(rows, item, 0));
      return {whole.x, whole.y, whole.z, whole.w};
    }
  }
  return math::build<X>([&](int i) { return scalar_at<X>(rows, item, i); });
}

/// Input `kPlace` has an X for each item.
template <int kPlace, class X>
struct Input {
  using Type = X;

  __device__ static X load(const Arguments& all, long long item) {
    return read<X>(all.inputs[kPlace], item);
  }
  __device__ static void add_gradient(const Arguments& all, long long item, const X& share) {
    const Rows<void>& rows = all.gradients[kPlace];
    if (rows.data == nullptr) return;
    // No other thread adds here, but an atomic makes one trip to memory where a sum makes two.
    math::for_each<X>(
        [&](int i) { atomicAdd(&scalar_at<X>(rows, item, i), math::component(share, i)); });
  }
};

/// Input `kPlace` is an array of floats that all items share.
template <int kPlace>
struct Table {
  using Type = Table;
  const Arguments& all;

  __device__ static Table load(const Arguments& all, long long) { return {all}; }
  __device__ int size() const { return all.bins; }
  __device__ float operator[](int bin) const { return read<float>(all.inputs[kPlace], bin); }
};

template <class... Inputs>
struct List {};

template <class Result, bool kAdvances, class First, class... Rest>
__device__ void forward_item(const Arguments& all, long long item, List<First, Rest...>) {
  auto state = First::load(all, item);
  static_cast<Result*>(all.out)[item] = ADJUDGE_CALL(state, Rest::load(all, item)...);
  if constexpr (kAdvances) all.next[item] = state;
}

template <class Result, class... Inputs, class... Varying>
__device__ void adjoint_item(const Arguments& all, long long item, List<Inputs...>,
                             List<Varying...>) {
  if constexpr (sizeof...(Varying) > 0) {
    [&](typename Varying::Type... shares) {
      ADJUDGE_NAMED(adj_, ADJUDGE_CALL)
      (Inputs::load(all, item)..., shares..., read<Result>(all.seed, item));
      (Varying::add_gradient(all, item, shares), ...);
    }(typename Varying::Type{}...);
  }
}

/// `Varying` lists the inputs that have gradients.
template <class Result, bool kAdvances, class Inputs, class Varying>
__global__ void ADJUDGE_NAMED(apply_, ADJUDGE_CALL)(Arguments all) {
  if (!math::kSameType<Varying, List<>> && all.adjoint) {
    for_each_item(all.count,
                  [&](long long item) { adjoint_item<Result>(all, item, Inputs{}, Varying{}); });
  } else {
    for_each_item(all.count,
                  [&](long long item) { forward_item<Result, kAdvances>(all, item, Inputs{}); });
  }
}

}  // namespace adjudge::kernels::random

#undef ADJUDGE_NAMED
#undef ADJUDGE_PASTE
