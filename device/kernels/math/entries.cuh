// Kernels that apply a builtin, or its adjoint, to each item of arrays.
#pragma once

#include "arguments.hpp"
#include "math.cuh"

namespace adjudge::kernels::math {

/// Place `kPlace` of the inputs or the results holds values of type X.
template <int kPlace, class X>
struct Slot {
  using Type = X;

  __device__ static ScalarOf<X>& at(const Operand& operand, long long item, int i) {
    constexpr int kColumns = Layout<X>::kColumns;
    return static_cast<ScalarOf<X>*>(
        operand.data)[item * operand.stride + i / kColumns * operand.row_stride +
                      i % kColumns * operand.column_stride];
  }
  __device__ static X read(const Operand& operand, long long item) {
    return build<X>([&](int i) { return at(operand, item, i); });
  }
  __device__ static X load(const Operand* operands, long long item) {
    return read(operands[kPlace], item);
  }
  __device__ static void store(void* const* outputs, long long item, const X& value) {
    static_cast<X*>(outputs[kPlace])[item] = value;
  }

  /// An unwanted gradient is neither read nor written, so its input will do for a start.
  __device__ static X load_gradient(const Arguments& all, long long item) {
    Operand start = all.gradients[kPlace];
    if (start.data == nullptr) start = all.inputs[kPlace];
    return read(start, item);
  }
  __device__ static void store_gradient(const Operand* operands, long long item, const X& value) {
    if (operands[kPlace].data == nullptr) return;
    for_each<X>([&](int i) { at(operands[kPlace], item, i) = component(value, i); });
  }
};

template <class... Slots>
struct List {};

/// Calls `visit` with the one of `Calls` that is at place `chosen`.
template <class... Calls, class Visit>
__device__ void with_call(int chosen, Visit visit) {
  int place = 0;
  // The last needs no test.
  (void)(((place + 1 == sizeof...(Calls) || place++ == chosen) && (visit(Calls{}), true)) || ...);
}

template <class... Calls, class... In, class... Out>
__device__ void forward_item(const Arguments& all, long long item, List<Calls...>, List<In...>,
                             List<Out...>) {
  [&](const typename In::Type&... inputs, typename Out::Type... results) {
    with_call<Calls...>(all.builtin, [&](auto call) {
      if constexpr (sizeof...(Out) == 1) {
        ((results = call.forward(inputs...)), ...);
      } else {
        call.forward(inputs..., results...);
      }
    });
    (Out::store(all.outputs, item, results), ...);
  }(In::load(all.inputs, item)..., typename Out::Type{}...);
}

template <class... Calls, class... In, class... Varying, class... Out>
__device__ void adjoint_item(const Arguments& all, long long item, List<Calls...>, List<In...>,
                             List<Varying...>, List<Out...>) {
  if constexpr (sizeof...(Varying) > 0) {
    [&](const typename In::Type&... inputs, typename Varying::Type... gradients,
        const typename Out::Type&... seeds) {
      with_call<Calls...>(all.builtin,
                          [&](auto call) { call.adjoint(inputs..., gradients..., seeds...); });
      (Varying::store_gradient(all.gradients, item, gradients), ...);
    }(In::load(all.inputs, item)..., Varying::load_gradient(all, item)...,
      Out::load(all.seeds, item)...);
  }
}

/// One kernel serves all the builtins that have the same types, in both directions: the choice is
/// the same for every thread, so it costs a few instructions. `Varying` lists the inputs that have
/// gradients.
template <class Inputs, class Varying, class Results, class Calls>
__global__ void apply(Arguments all) {
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long item = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
       item < all.count; item += threads) {
    if (all.adjoint) {
      adjoint_item(all, item, Calls{}, Inputs{}, Varying{}, Results{});
    } else {
      forward_item(all, item, Calls{}, Inputs{}, Results{});
    }
  }
}

/// An overloaded function cannot be a template's argument, so each builtin gets a type here. Define
/// ADJUDGE_CALLS as those that are wanted: ADJUDGE_BUILTIN(add) ADJUDGE_QUERY(isnan).
namespace calls {

// clang-format off
#define ADJUDGE_FORWARD(name) \
  template <class... X> __device__ static auto forward(X&&... all) { return math::name(all...); }
#define ADJUDGE_QUERY(name) struct name { ADJUDGE_FORWARD(name) };
#define ADJUDGE_BUILTIN(name) struct name { ADJUDGE_FORWARD(name) \
  template <class... X> __device__ static void adjoint(X&&... all) { math::adj_##name(all...); } };

ADJUDGE_CALLS

#undef ADJUDGE_BUILTIN
#undef ADJUDGE_QUERY
#undef ADJUDGE_FORWARD
// clang-format on

}  // namespace calls
}  // namespace adjudge::kernels::math
