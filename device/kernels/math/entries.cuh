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

/// An overloaded function cannot be a template's argument, so each builtin gets a type here.
namespace calls {

// clang-format off
#define ADJUDGE_FORWARD(name) \
  template <class... X> __device__ static auto forward(X&&... all) { return math::name(all...); }
#define ADJUDGE_QUERY(name) struct name { ADJUDGE_FORWARD(name) };
#define ADJUDGE_BUILTIN(name) struct name { ADJUDGE_FORWARD(name) \
  template <class... X> __device__ static void adjoint(X&&... all) { math::adj_##name(all...); } };

ADJUDGE_BUILTIN(add) ADJUDGE_BUILTIN(sub) ADJUDGE_BUILTIN(pos) ADJUDGE_BUILTIN(neg)
ADJUDGE_BUILTIN(mul) ADJUDGE_BUILTIN(div) ADJUDGE_BUILTIN(div_approx) ADJUDGE_BUILTIN(mod)
ADJUDGE_BUILTIN(floordiv) ADJUDGE_BUILTIN(cw_mul) ADJUDGE_BUILTIN(cw_div) ADJUDGE_BUILTIN(min)
ADJUDGE_BUILTIN(max) ADJUDGE_QUERY(argmin) ADJUDGE_QUERY(argmax) ADJUDGE_BUILTIN(clamp)
ADJUDGE_BUILTIN(abs) ADJUDGE_BUILTIN(sign) ADJUDGE_BUILTIN(copysign) ADJUDGE_BUILTIN(step)
ADJUDGE_BUILTIN(nonzero) ADJUDGE_BUILTIN(round) ADJUDGE_BUILTIN(rint) ADJUDGE_BUILTIN(trunc)
ADJUDGE_BUILTIN(floor) ADJUDGE_BUILTIN(ceil) ADJUDGE_BUILTIN(frac) ADJUDGE_QUERY(isfinite)
ADJUDGE_QUERY(isnan) ADJUDGE_QUERY(isinf) ADJUDGE_BUILTIN(where) ADJUDGE_BUILTIN(lerp)
ADJUDGE_BUILTIN(smoothstep) ADJUDGE_BUILTIN(float16) ADJUDGE_BUILTIN(float32)
ADJUDGE_BUILTIN(float64) ADJUDGE_BUILTIN(sqrt) ADJUDGE_BUILTIN(cbrt) ADJUDGE_BUILTIN(exp)
ADJUDGE_BUILTIN(log) ADJUDGE_BUILTIN(log2) ADJUDGE_BUILTIN(log10) ADJUDGE_BUILTIN(sin)
ADJUDGE_BUILTIN(cos) ADJUDGE_BUILTIN(tan) ADJUDGE_BUILTIN(atan) ADJUDGE_BUILTIN(sinh)
ADJUDGE_BUILTIN(cosh) ADJUDGE_BUILTIN(tanh) ADJUDGE_BUILTIN(erf) ADJUDGE_BUILTIN(erfc)
ADJUDGE_BUILTIN(erfinv) ADJUDGE_BUILTIN(erfcinv) ADJUDGE_BUILTIN(asin) ADJUDGE_BUILTIN(acos)
ADJUDGE_BUILTIN(atan2) ADJUDGE_BUILTIN(pow) ADJUDGE_BUILTIN(degrees) ADJUDGE_BUILTIN(radians)
ADJUDGE_BUILTIN(vector) ADJUDGE_BUILTIN(dot) ADJUDGE_BUILTIN(cross) ADJUDGE_BUILTIN(length)
ADJUDGE_BUILTIN(length_sq) ADJUDGE_BUILTIN(normalize) ADJUDGE_BUILTIN(norm_l1)
ADJUDGE_BUILTIN(norm_l2) ADJUDGE_BUILTIN(norm_huber) ADJUDGE_BUILTIN(norm_pseudo_huber)
ADJUDGE_BUILTIN(smooth_normalize) ADJUDGE_BUILTIN(matrix_from_rows)
ADJUDGE_BUILTIN(matrix_from_cols) ADJUDGE_BUILTIN(ddot) ADJUDGE_BUILTIN(outer) ADJUDGE_BUILTIN(skew)
ADJUDGE_BUILTIN(transpose) ADJUDGE_BUILTIN(trace) ADJUDGE_BUILTIN(diag) ADJUDGE_BUILTIN(get_diag)
ADJUDGE_BUILTIN(determinant) ADJUDGE_BUILTIN(inverse) ADJUDGE_BUILTIN(inverse_approx)
ADJUDGE_BUILTIN(svd2) ADJUDGE_BUILTIN(svd3) ADJUDGE_BUILTIN(qr3) ADJUDGE_BUILTIN(eig3)
ADJUDGE_BUILTIN(quaternion) ADJUDGE_BUILTIN(quat_inverse) ADJUDGE_BUILTIN(quat_rotate)
ADJUDGE_BUILTIN(quat_rotate_inv) ADJUDGE_BUILTIN(quat_from_axis_angle)
ADJUDGE_BUILTIN(quat_to_axis_angle) ADJUDGE_BUILTIN(quat_from_matrix)
ADJUDGE_BUILTIN(quat_to_matrix) ADJUDGE_BUILTIN(quat_rpy) ADJUDGE_BUILTIN(quat_to_rpy)
ADJUDGE_BUILTIN(quat_from_euler) ADJUDGE_BUILTIN(quat_to_euler) ADJUDGE_BUILTIN(quat_slerp)
ADJUDGE_BUILTIN(quat_twist) ADJUDGE_BUILTIN(quat_twist_angle)
ADJUDGE_BUILTIN(quat_twist_angle_signed) ADJUDGE_BUILTIN(transformation)
ADJUDGE_BUILTIN(transform_get_translation) ADJUDGE_BUILTIN(transform_get_rotation)
ADJUDGE_BUILTIN(transform_set_translation) ADJUDGE_BUILTIN(transform_set_rotation)
ADJUDGE_BUILTIN(transform_multiply) ADJUDGE_BUILTIN(transform_inverse)
ADJUDGE_BUILTIN(transform_point) ADJUDGE_BUILTIN(transform_vector)
ADJUDGE_BUILTIN(transform_from_matrix) ADJUDGE_BUILTIN(transform_to_matrix)
ADJUDGE_BUILTIN(transform_compose) ADJUDGE_BUILTIN(transform_decompose)
ADJUDGE_BUILTIN(spatial_vector) ADJUDGE_BUILTIN(spatial_top) ADJUDGE_BUILTIN(spatial_bottom)
ADJUDGE_BUILTIN(spatial_dot) ADJUDGE_BUILTIN(spatial_cross) ADJUDGE_BUILTIN(spatial_cross_dual)
ADJUDGE_BUILTIN(spatial_adjoint) ADJUDGE_BUILTIN(velocity_at_point) ADJUDGE_BUILTIN(transform_twist)
ADJUDGE_BUILTIN(transform_wrench)

#undef ADJUDGE_BUILTIN
#undef ADJUDGE_QUERY
#undef ADJUDGE_FORWARD
// clang-format on

}  // namespace calls
}  // namespace adjudge::kernels::math
