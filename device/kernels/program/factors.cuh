// The factorisations, solves and Fourier transforms of tiles that are values. Each copies its
// operands to shared memory, and calls the tile library. `Upper` is the triangle that is read.
#pragma once

#ifndef __CUDACC__
#include "host_cuda.hpp"
#endif

#include "../tile/arguments.hpp"
#include "../tile/cholesky.cuh"
#include "../tile/fft.cuh"
#include "../tile/ldlt.cuh"
#include "../tile/lu.cuh"
#include "tile.cuh"

namespace adjudge::kernels::program {

/// Hands out matrices in the block's scratch memory, or on the CPU in its own.
template <int Bytes>
class Workspace {
 public:
  template <class T>
  ADJUDGE_TASK tile::Tile<T> blank(int rows, int columns) {
    T* const data = reinterpret_cast<T*>(memory() + used_);
    used_ += matrix_bytes(rows, columns, sizeof(T));
    return {data, rows, columns, columns | 1, 1};
  }

  /// It has no barrier.
  template <class T, class Held>
  ADJUDGE_TASK tile::Tile<T> copy(const Held& from, int rows) {
    const int columns = Held::kCount / rows;
    const tile::Tile<T> to = blank<T>(rows, columns);
    Held::for_each_held([&](int slot, int element) {
      to(element / columns, element % columns) = same_bits<T>(from.held[slot]);
    });
    return to;
  }

  /// As a lower triangle, with zeros above it.
  template <bool Upper, class T, int Block, int N>
  ADJUDGE_TASK tile::Tile<T> triangle(Tile<T, Block, N, N> from) {
    from.for_each_held([&](int slot, int element) {
      if (is_opposite<Upper>(element, N)) from.held[slot] = 0;
    });
    return oriented<Upper>(copy<T>(from, N));
  }

  template <bool Upper>
  ADJUDGE_TASK static bool is_opposite(int element, int n) {
    return Upper ? element % n < element / n : element % n > element / n;
  }
  template <bool Upper, class T>
  ADJUDGE_TASK static tile::Tile<T> oriented(const tile::Tile<T>& matrix) {
    return Upper ? matrix.transposed() : matrix;
  }

  /// The scratch memory is free after the last of these.
  template <class Held, class T>
  ADJUDGE_TASK static Held collect(const tile::Tile<T>& from) {
    Held to{};
    Held::for_each_held([&](int slot, int element) {
      to.held[slot] =
          same_bits<typename Held::Item>(from(element / from.columns, element % from.columns));
    });
    barrier();
    return to;
  }

 private:
#ifdef __CUDACC__
  ADJUDGE_TASK static char* memory() { return scratch(); }
#else
  char* memory() { return memory_; }
  alignas(16) char memory_[Bytes];
#endif
  int used_ = 0;
};

template <class T, int N, int Columns = 0>
using SystemSpace = Workspace<system_bytes(N, Columns, sizeof(T))>;

template <bool Upper, bool KeepsOpposite, class T, int Block, int N>
ADJUDGE_TASK Tile<T, Block, N, N> tile_cholesky(const Tile<T, Block, N, N>& a) {
  SystemSpace<T, N> space;
  const tile::Tile<T> l = space.template triangle<Upper>(a);
  barrier();
  tile::cholesky(l);
  auto factor = space.template collect<Tile<T, Block, N, N>>(space.template oriented<Upper>(l));
  a.for_each_held([&](int slot, int element) {
    if (KeepsOpposite && space.template is_opposite<Upper>(element, N))
      factor.held[slot] = a.held[slot];
  });
  return factor;
}

template <bool Upper, bool KeepsOpposite, class T, int Block, int N>
ADJUDGE_TASK void adj_tile_cholesky(Tile<T, Block, N, N>& adj_a, const Tile<T, Block, N, N>& factor,
                                    const Tile<T, Block, N, N>& seed) {
  using Square = Tile<T, Block, N, N>;
  SystemSpace<T, N> space;
  const tile::Tile<T> l = space.template triangle<Upper>(factor);
  const tile::Tile<T> g = space.template triangle<Upper>(seed);
  const tile::Tile<T> da = space.template triangle<Upper>(Square{});
  barrier();
  tile::cholesky_adjoint<(Block >= 32)>(l, g, space.template blank<T>(N, N), da);
  adj_a += space.template collect<Square>(space.template oriented<Upper>(da));
  seed.for_each_held([&](int slot, int element) {
    if (KeepsOpposite && space.template is_opposite<Upper>(element, N))
      adj_a.held[slot] += seed.held[slot];
  });
}

template <tile::Solve Kind, bool Upper, class T, int Block, int N, class Right>
ADJUDGE_TASK Right tile_solve(const Tile<T, Block, N, N>& triangle, const Right& b) {
  SystemSpace<T, N, Right::kCount / N> space;
  const tile::Tile<T> l = space.template triangle<Upper>(triangle);
  const tile::Tile<T> x = space.template copy<T>(b, N);
  barrier();
  if constexpr (Kind != tile::Solve::upper) tile::lower_solve(l, x);
  if constexpr (Kind != tile::Solve::lower) tile::upper_solve(l.transposed(), x);
  return space.template collect<Right>(x);
}

template <tile::Solve Kind, bool Upper, class T, int Block, int N, class Right>
ADJUDGE_TASK void adj_tile_solve(const Tile<T, Block, N, N>& triangle, const Right& b,
                                 const Right& solution, Tile<T, Block, N, N>& adj_triangle,
                                 Right& adj_b, const Right& seed) {
  using Square = Tile<T, Block, N, N>;
  constexpr bool kWarps = Block >= 32;
  SystemSpace<T, N, Right::kCount / N> space;
  const tile::Tile<T> l = space.template triangle<Upper>(triangle);
  const tile::Tile<T> dl = space.template triangle<Upper>(Square{});
  const tile::Tile<T> x = space.template copy<T>(solution, N);
  const tile::Tile<T> y = space.template copy<T>(b, N);
  const tile::Tile<T> g = space.template copy<T>(seed, N);
  barrier();
  if constexpr (Kind == tile::Solve::lower) tile::lower_solve_adjoint<kWarps>(l, x, g, dl);
  if constexpr (Kind == tile::Solve::upper)
    tile::upper_solve_adjoint<kWarps>(l.transposed(), x, g, dl.transposed());
  if constexpr (Kind == tile::Solve::cholesky) tile::cholesky_solve_adjoint<kWarps>(l, x, y, g, dl);
  adj_triangle += space.template collect<Square>(space.template oriented<Upper>(dl));
  adj_b += space.template collect<Right>(g);
}

/// tile_ldlt if `Symmetric`, and otherwise tile_lu.
template <bool Symmetric, bool Upper, class T, int Block, int N>
ADJUDGE_TASK void tile_pivoted(const Tile<T, Block, N, N>& a, Tile<T, Block, N, N>& factors,
                               Tile<int, Block, N>& pivots, Tile<int, Block, 1>& info) {
  SystemSpace<T, N> space;
  const tile::Tile<T> matrix = space.template copy<T>(a, N);
  const tile::Tile<int> swaps = space.template blank<int>(1, N);
  barrier();
  info.held[0] = Symmetric ? tile::ldlt(space.template oriented<Upper>(matrix), swaps.data)
                           : tile::lu(matrix, swaps.data);
  factors = space.template collect<Tile<T, Block, N, N>>(matrix);
  pivots = space.template collect<Tile<int, Block, N>>(swaps);
}

template <bool Symmetric, bool Upper, class T, int Block, int N>
ADJUDGE_TASK void adj_tile_pivoted(Tile<T, Block, N, N>& adj_a, const Tile<T, Block, N, N>& factors,
                                   const Tile<int, Block, N>& pivots,
                                   const Tile<T, Block, N, N>& seed) {
  using Square = Tile<T, Block, N, N>;
  SystemSpace<T, N> space;
  const tile::Tile<T> packed = space.template oriented<Upper>(space.template copy<T>(factors, N));
  const tile::Tile<T> g = space.template oriented<Upper>(space.template copy<T>(seed, N));
  const tile::Tile<T> da = Symmetric ? space.template triangle<Upper>(Square{}) : g;
  const int* const swaps = space.template copy<int>(pivots, 1).data;
  barrier();
  if constexpr (Symmetric) {
    tile::ldlt_adjoint(packed, swaps, g, da);
  } else {
    tile::lu_adjoint(packed, swaps, g);
  }
  adj_a += space.template collect<Square>(space.template oriented<Upper>(da));
}

/// Along the last axis, which has N points. Its adjoint is that of the other sign.
template <int N, class Held>
ADJUDGE_TASK Held tile_fft(const Held& points, int sign) {
  using T = ScalarOf<typename Held::Item>;
  constexpr int kRows = Held::kCount / N;
  Workspace<fourier_bytes(kRows, N, sizeof(Complex<T>))> space;
  const auto x = space.template copy<Complex<T>>(points, kRows);
  barrier();
  return space.template collect<Held>(
      tile::fft(x, space.template blank<Complex<T>>(kRows, N), static_cast<T>(sign)));
}

}  // namespace adjudge::kernels::program
