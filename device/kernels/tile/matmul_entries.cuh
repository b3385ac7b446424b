// Batched products. `T` is the type of the operands' tiles. `In` and `Out` are the types in memory
// of the operands and of the output, and both may be Any. Sizes and strides are uniform arguments.
#pragma once

#include "batch.cuh"
#include "matmul.cuh"
#include "reduce.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// Alpha or beta.
template <class Sum, class Out>
__device__ inline Sum scalar_or_one(const Batch& scalar) {
  if (scalar.data == nullptr) return {1};
  return Global<Accumulator<Out>>::of(scalar, 0).template get<Sum>(0, 0);
}

template <class Sum, class Out>
__device__ inline Sum beta_of(const Product& product) {
  return product.c.data == nullptr ? Sum{} : scalar_or_one<Sum, Out>(product.beta);
}

template <class Out, class Part>
__device__ inline void add_part(const Batch& gradient, int part, Part value) {
  // Mixed types may accumulate in f64 for an output, and so a scalar, that is narrower.
  if (kSame<Out, Any> && kSame<Part, double> && gradient.format == Format::f32) {
    atomicAdd(static_cast<float*>(gradient.data) + part, static_cast<float>(value));
  } else {
    atomicAdd(static_cast<Part*>(gradient.data) + part, value);
  }
}

/// Adds every thread's `share` to the gradient of alpha or beta, which all blocks add to.
template <class Out, class Sum>
__device__ __forceinline__ void add_shares(const Batch& gradient, Sum share) {
  if (gradient.data == nullptr) return;
  const Sum total = sum_block(share);
  if (threadIdx.x != 0) return;
  if constexpr (kIsComplex<Sum>) {
    add_part<Out>(gradient, 0, total.re);
    add_part<Out>(gradient, 1, total.im);
  } else {
    add_part<Out>(gradient, 0, total);
  }
}

}  // namespace detail

/// `out_slot` holds accumulators.
template <class T, class In, class Out, Precision P>
__global__ void __launch_bounds__(kMaxBlock) matmul_forward(const Product product, const Batch to) {
  using Sum = Accumulator<T>;
  const Tile<T> a = tile_in<T>(product.a_slot);
  const Tile<T> b = tile_in<T>(product.b_slot);
  const Tile<Sum> out = tile_in<Sum>(product.out_slot);
  const Sum alpha = detail::scalar_or_one<Sum, Out>(product.alpha);
  const Sum beta = detail::beta_of<Sum, Out>(product);
  for_each_matrix(product.batches, [&](long long index) {
    begin_load(a, Global<In>::of(product.a, index));
    begin_load(b, Global<In>::of(product.b, index));
    if (!is_zero(beta)) begin_load(out, Global<Out>::of(product.c, index));
    finish_loads();
    int k = 0;
#pragma unroll 1
    do {
      const int depth = min(product.slice, a.columns - k);
      matmul_disjoint<P>(out, a.view(0, k, a.rows, depth), b.view(k, 0, depth, b.columns), alpha,
                         k == 0 ? beta : Sum{1});
      k += product.slice;
    } while (k < a.columns);
    store(Global<Out>::of(to, index), out);
  });
}

/// `out_slot` holds the seed, as T. Asking for one block an SM keeps ptxas from spilling.
template <class T, class In, class Out, Precision P>
__global__ void __launch_bounds__(kMaxBlock, 1)
    matmul_backward(const Product product, const ProductGradients gradients) {
  using Sum = Accumulator<T>;
  const Tile<T> a = tile_in<T>(product.a_slot);
  const Tile<T> b = tile_in<T>(product.b_slot);
  const Tile<T> g = tile_in<T>(product.out_slot);
  const Sum alpha = detail::scalar_or_one<Sum, Out>(product.alpha);
  const Sum beta = detail::beta_of<Sum, Out>(product);
  Sum dalpha{};
  Sum dbeta{};
  for_each_matrix(product.batches, [&](long long index) {
    begin_load(a, Global<In>::of(product.a, index));
    begin_load(b, Global<In>::of(product.b, index));
    load(g, Global<Out>::of(gradients.seed, index));
    if (gradients.beta.data != nullptr) {
      const auto c = Global<Out>::of(product.c, index);
      for_each_element(g.rows, g.columns, [&](int row, int column) {
        dbeta = multiply_add(conjugate(c.template get<Sum>(row, column)),
                             convert<Sum>(g(row, column)), dbeta);
      });
    }
    // The slices in reverse: only the first one has the caller's beta.
#pragma unroll 1
    for (int k = max(a.columns - 1, 0) / product.slice * product.slice; k >= 0;
         k -= product.slice) {
      const int depth = min(product.slice, a.columns - k);
      dalpha = dalpha + matmul_adjoint<P>(
                            g, a.view(0, k, a.rows, depth), b.view(k, 0, depth, b.columns), alpha,
                            k == 0 ? beta : Sum{1}, Global<In>::of(gradients.a, index).from(0, k),
                            Global<In>::of(gradients.b, index).from(k, 0),
                            gradients.alpha.data != nullptr);
    }
    add_to(Global<Out>::of(gradients.c, index), g);
  });
  detail::add_shares<Out>(gradients.alpha, dalpha);
  detail::add_shares<Out>(gradients.beta, dbeta);
}

}  // namespace adjudge::kernels::tile
