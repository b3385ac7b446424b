// Batched factorisations and solves, in f32 or f64. The adjoints compute the forward result again.
#pragma once

#include "batch.cuh"
#include "block_cholesky.cuh"

namespace adjudge::kernels::tile {

template <class T>
__global__ void __launch_bounds__(kMaxBlock) cholesky_forward(const System system, const Batch to) {
  const Tile<T> l = odd_tile_in<T>(system.matrix_slot);
  for_each_matrix(system.batches, [&](long long index) {
    begin_load_lower(l, Global<T>::of(system.matrix, index));
    finish_loads();
    cholesky(l);
    store(Global<T>::of(to, index), l);
  });
}

/// Takes two working tiles of the matrix's size.
template <class T>
__global__ void __launch_bounds__(kMaxBlock)
    cholesky_backward(const System system, const SystemGradients gradients) {
  if (gradients.matrix.data == nullptr) return;
  const Tile<T> l = odd_tile_in<T>(system.matrix_slot);
  const Tile<T> g = odd_tile_in<T>(system.slots[0]);
  for_each_matrix(system.batches, [&](long long index) {
    begin_load_lower(l, Global<T>::of(system.matrix, index));
    begin_load_lower(g, Global<T>::of(gradients.seed, index));
    finish_loads();
    cholesky(l);
    cholesky_adjoint(l, g, odd_tile_in<T>(system.slots[1]), Global<T>::of(gradients.matrix, index));
  });
}

namespace detail {

template <Solve Kind, class T>
__device__ __forceinline__ void load_and_solve(const System& system, long long index,
                                               const Tile<T>& matrix, const Tile<T>& x) {
  const auto from = Global<T>::of(system.matrix, index);
  if constexpr (Kind == Solve::upper) {
    begin_load_lower(matrix.transposed(), from.transposed());
  } else {
    begin_load_lower(matrix, from);
  }
  load(x, Global<T>::of(system.b, index));
  if constexpr (Kind == Solve::lower) lower_solve(matrix, x);
  if constexpr (Kind == Solve::upper) upper_solve(matrix, x);
  if constexpr (Kind == Solve::cholesky) cholesky_solve(matrix, x);
}

}  // namespace detail

/// Takes one working tile of b's size.
template <class T, Solve Kind>
__global__ void __launch_bounds__(kMaxBlock) solve_forward(const System system, const Batch to) {
  const Tile<T> x = odd_tile_in<T>(system.slots[0]);
  for_each_matrix(system.batches, [&](long long index) {
    detail::load_and_solve<Kind>(system, index, odd_tile_in<T>(system.matrix_slot), x);
    store(Global<T>::of(to, index), x);
  });
}

/// Takes two working tiles of b's size, and a third for Solve::cholesky.
template <class T, Solve Kind>
__global__ void __launch_bounds__(kMaxBlock)
    solve_backward(const System system, const SystemGradients gradients) {
  const Tile<T> matrix = odd_tile_in<T>(system.matrix_slot);
  const Tile<T> x = odd_tile_in<T>(system.slots[0]);
  const Tile<T> g = odd_tile_in<T>(system.slots[1]);
  const Tile<T> y = odd_tile_in<T>(system.slots[2]);
  for_each_matrix(system.batches, [&](long long index) {
    begin_load(g, Global<T>::of(gradients.seed, index));
    if constexpr (Kind == Solve::cholesky) begin_load(y, Global<T>::of(system.b, index));
    detail::load_and_solve<Kind>(system, index, matrix, x);
    const auto gradient = Global<T>::of(gradients.matrix, index);
    if constexpr (Kind == Solve::lower) lower_solve_adjoint(matrix, x, g, gradient);
    if constexpr (Kind == Solve::upper) upper_solve_adjoint(matrix, x, g, gradient);
    if constexpr (Kind == Solve::cholesky) cholesky_solve_adjoint(matrix, x, y, g, gradient);
    add_to(Global<T>::of(gradients.b, index), g);
  });
}

/// The matrix is n x n, with `columns` right-hand sides. All four slots are square, of one size.
template <class T>
__global__ void __launch_bounds__(kMaxBlock)
    block_cholesky_forward(const System system, const int n, const int columns, const Batch factors,
                           const Batch solutions) {
  const BlockWork<T> work{tile_in<T>(system.matrix_slot), tile_in<T>(system.slots[0]),
                          tile_in<T>(system.slots[1]), tile_in<T>(system.slots[2])};
  for_each_matrix(system.batches, [&](long long index) {
    const auto l = Global<T>::of(factors, index);
    block_cholesky(Global<T>::of(system.matrix, index), l, n, work);
    block_cholesky_solve(l, Global<T>::of(system.b, index), Global<T>::of(solutions, index), n,
                         columns, work);
  });
}

template <class T>
__global__ void __launch_bounds__(kMaxBlock)
    block_cholesky_backward(const System system, const int n, const int columns,
                            const BlockGradients gradients) {
  const BlockWork<T> work{tile_in<T>(system.matrix_slot), tile_in<T>(system.slots[0]),
                          tile_in<T>(system.slots[1]), tile_in<T>(system.slots[2])};
  const int width = 3 * n + 2 * columns;
  const Global<T> l{gradients.scratch, static_cast<long long>(blockIdx.x) * n * width, width, 1};
  const Global<T> g = l.from(0, n);
  const Global<T> z = l.from(0, 3 * n);
  for_each_matrix(system.batches, [&](long long offset) {
    const auto of = [&](const Batch& batch) {
      return Global<T>::of(batch, gradients.first + offset);
    };
    for_each_element(n, n, [&](int i, int j) {
      g.set(i, j, j <= i ? of(gradients.factor_seed).template get<T>(i, j) : 0);
    });
    for_each_element(n, columns, [&](int i, int j) {
      z.set(i, j, of(system.b).template get<T>(i, j));
      z.set(i, 2 * columns - 1 - j, of(gradients.of_solution.seed).template get<T>(i, j));
    });
    block_cholesky(of(system.matrix), l, n, work);
    block_cholesky_solve(l, z, z, n, 2 * columns, work);
    const Global<T> db = of(gradients.of_solution.b);
    for_each_element(db.exists() ? n : 0, columns, [&](int i, int j) {
      db.add(i, j, z.template get<T>(i, 2 * columns - 1 - j));
    });
    const Global<T> da = of(gradients.of_solution.matrix);
    if (da.exists()) block_cholesky_adjoint(l, g, z, l.from(0, 2 * n), da, n, columns, work);
  });
}

}  // namespace adjudge::kernels::tile
