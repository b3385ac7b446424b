// out = alpha a b + beta out on tiles of any size and layout, and its adjoint.
#pragma once

#include "register_product.cuh"
#include "tensor_product.cuh"

namespace adjudge::kernels::tile {

/// `tf32` lets tensor cores multiply f32 tiles, with 11 bits of each operand.
enum class Precision : unsigned char { full, tf32 };
enum class Conjugate : unsigned char { neither, a, b };

namespace detail {

// clang-format off
template <class T, bool TensorCores> struct PatchOf { using Type = RegisterPatch<T>; };
template <class T> struct PatchOf<T, true> { using Type = TensorPatch<T>; };
// clang-format on

}  // namespace detail

/// Calls visit(row, column, value) on one thread for each element of a b. It has no barrier. The
/// block needs at least 32 threads; a last, partial warp sits out.
template <Precision P = Precision::full, Conjugate C = Conjugate::neither, class T, class Visit>
__device__ __forceinline__ void for_each_product(const Tile<T>& a, const Tile<T>& b, Visit visit) {
  static_assert(P == Precision::full || kSame<T, float>, "TF32 is for f32 tiles");
  static_assert(kIs16Bit<T> || kSame<T, Accumulator<T>>, "load cf16 into cf32 tiles");
  using Patch = typename detail::PatchOf<T, kIs16Bit<T> || P == Precision::tf32>::Type;
  const int warp = static_cast<int>(threadIdx.x / 32);
  const int warps = static_cast<int>(blockDim.x / 32);
  if (warp == warps || b.columns == 0) return;
  // The warps take turns along each row of patches, and then along the next.
  const int width = (b.columns + Patch::kColumns - 1) & -Patch::kColumns;
  int top = 0;
#pragma unroll 1
  for (int left = warp * Patch::kColumns;; left += warps * Patch::kColumns) {
#pragma unroll 1
    for (; left >= width; left -= width) top += Patch::kRows;
    if (top >= a.rows) return;
    Patch patch;
    patch.template multiply<C == Conjugate::a, C == Conjugate::b>(a, b.transposed(), top, left);
    patch.for_each([&](int row, int column, Accumulator<T> value) {
      if (top + row < a.rows && left + column < b.columns) visit(top + row, left + column, value);
    });
  }
}

/// `matmul` for tiles that are known not to overlap.
template <Precision P = Precision::full, class Out, class T>
__device__ __forceinline__ void matmul_disjoint(const Tile<Out>& out, const Tile<T>& a,
                                                const Tile<T>& b, Accumulator<T> alpha,
                                                Accumulator<T> beta) {
  const bool overwrites = is_zero(beta);
  for_each_product<P>(a, b, [&](int row, int column, Accumulator<T> product) {
    Accumulator<T> value = alpha * product;
    if (!overwrites) value = multiply_add(beta, convert<Accumulator<T>>(out(row, column)), value);
    out(row, column) = convert<Out>(value);
  });
  __syncthreads();
}

/// out = alpha a b + beta out. With beta 0, the default, the old output is never read. `a` may be
/// `b`, but an output that overlaps either stops the kernel.
template <Precision P = Precision::full, class Out, class T>
__device__ __forceinline__ void matmul(const Tile<Out>& out, const Tile<T>& a, const Tile<T>& b,
                                       Accumulator<T> alpha = {1}, Accumulator<T> beta = {}) {
  refuse_overlap(out, a);
  refuse_overlap(out, b);
  matmul_disjoint<P>(out, a, b, alpha, beta);
}

/// `g` comes as the gradient of the output and leaves as that of the old output. Adds to `da` and
/// `db` where they exist: each is a Tile or a Global, and they may be the same one. Returns this
/// thread's share of alpha's gradient, which is complete only if `da` exists or `wants_alpha`.
template <Precision P = Precision::full, class T, class Gradient>
__device__ __forceinline__ Accumulator<T> matmul_adjoint(const Tile<T>& g, const Tile<T>& a,
                                                         const Tile<T>& b, Accumulator<T> alpha,
                                                         Accumulator<T> beta, const Gradient& da,
                                                         const Gradient& db,
                                                         bool wants_alpha = false) {
  using Sum = Accumulator<T>;
  const Sum factor = conjugate(alpha);
  Sum dalpha{};
  if (da.exists() || wants_alpha) {
    // The sum of g against a b is also that of g b^H against a, which saves a third product.
    for_each_product<P, Conjugate::b>(g, b.transposed(), [&](int row, int k, Sum product) {
      if (da.exists()) da.add(row, k, factor * product);
      dalpha = multiply_add(conjugate(convert<Sum>(a(row, k))), product, dalpha);
    });
    __syncthreads();
  }
  if (db.exists()) {
    for_each_product<P, Conjugate::a>(a.transposed(), g, [&](int k, int column, Sum product) {
      db.add(k, column, factor * product);
    });
    __syncthreads();  // Both products have read g: only now may it change.
  }
  for_each_element(g.rows, g.columns, [&](int row, int column) {
    const Sum scaled = conjugate(beta) * convert<Sum>(g(row, column));
    g(row, column) = is_zero(beta) ? T{} : convert<T>(scaled);
  });
  __syncthreads();
  return dalpha;
}

}  // namespace adjudge::kernels::tile
