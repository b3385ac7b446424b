// tile_matmul and its adjoint, on tiles that are values.
#pragma once

#include "tile.cuh"

#ifdef __CUDACC__
#include "../tile/matmul.cuh"
#endif

namespace adjudge::kernels::program {

/// Multiplies two of a [M,K], b [K,N] and c [M,N] into the third, in the type Sum.
template <class Sum, int Block, int M, int K, int N>
class Products {
 public:
  template <class A, class B>
  ADJUDGE_TASK static Tile<Sum, Block, M, N> a_times_b(const A& a, const B& b) {
    return multiply<M, K, N, false, false>(a, b, 0, kB, kC);
  }
  template <class C, class B>
  ADJUDGE_TASK static Tile<Sum, Block, M, K> c_times_transposed_b(const C& c, const B& b) {
    return multiply<M, N, K, false, true>(c, b, kC, kB, 0);
  }
  template <class A, class C>
  ADJUDGE_TASK static Tile<Sum, Block, K, N> transposed_a_times_c(const A& a, const C& c) {
    return multiply<K, M, N, true, false>(a, c, 0, kC, kB);
  }

 private:
  // Where b and c lie in shared memory.
  static constexpr int kB = M * pitch_bytes(K, sizeof(Sum));
  static constexpr int kC = kB + K * pitch_bytes(N, sizeof(Sum));

#ifdef __CUDACC__
  ADJUDGE_TASK static tile::Tile<Sum> shared(int offset, int rows, int columns) {
    const int pitch = pitch_bytes(columns, sizeof(Sum)) / sizeof(Sum);
    return {reinterpret_cast<Sum*>(scratch() + offset), rows, columns, pitch, 1};
  }

  template <bool Transposed, class T, int Rows, int Columns>
  ADJUDGE_TASK static tile::Tile<Sum> view(const Tile<T, Block, Rows, Columns>& from, int offset) {
    const tile::Tile<Sum> to = shared(offset, Rows, Columns);
    from.for_each_held([&](int slot, int element) {
      to(element / Columns, element % Columns) = static_cast<Sum>(from.held[slot]);
    });
    return Transposed ? to.transposed() : to;
  }
#else
  template <bool Transposed, class T, int Rows, int Columns>
  static auto view(const Tile<T, Block, Rows, Columns>& from, int) {
    return [&from](int row, int column) {
      return static_cast<Sum>(
          from.held[Transposed ? column * Columns + row : row * Columns + column]);
    };
  }
#endif

  template <int Rows, int Depth, int Columns, bool FlipLeft, bool FlipRight, class Left,
            class Right>
  ADJUDGE_TASK static Tile<Sum, Block, Rows, Columns> multiply(const Left& left, const Right& right,
                                                               int left_at, int right_at,
                                                               [[maybe_unused]] int result_at) {
    const auto l = view<FlipLeft>(left, left_at);
    const auto r = view<FlipRight>(right, right_at);
    barrier();
    Tile<Sum, Block, Rows, Columns> result{};
    if constexpr (Block < 32) {  // Too few threads for the tile library.
      result.for_each_held([&](int slot, int element) {
        for (int k = 0; k < Depth; ++k)
          result.held[slot] += l(element / Columns, k) * r(k, element % Columns);
      });
    } else {
#ifdef __CUDACC__
      const tile::Tile<Sum> out = shared(result_at, Rows, Columns);
      tile::matmul_disjoint(out, l, r, Sum{1}, Sum{0});
      result.for_each_held([&](int slot, int element) {
        result.held[slot] = out(element / Columns, element % Columns);
      });
#endif
    }
    barrier();
    return result;
  }
};

/// alpha a b + beta c. With beta 0, c is not read.
template <class Sum, class C, class A, class B, int Block, int M, int K, int N>
ADJUDGE_TASK Tile<C, Block, M, N> tile_matmul(const Tile<A, Block, M, K>& a,
                                              const Tile<B, Block, K, N>& b, Tile<C, Block, M, N> c,
                                              Sum alpha, Sum beta) {
  const auto product = Products<Sum, Block, M, K, N>::a_times_b(a, b);
  c.for_each_held([&](int slot, int) {
    const Sum scaled = alpha * product.held[slot];
    c.held[slot] =
        static_cast<C>(beta == 0 ? scaled : scaled + beta * static_cast<Sum>(c.held[slot]));
  });
  return c;
}

template <class Sum, class T, int Block, int Rows, int Columns, class From>
ADJUDGE_TASK void add_scaled(Tile<T, Block, Rows, Columns>& to, Sum factor, const From& from) {
  to.for_each_held([&](int slot, int) {
    if (factor != 0) to.held[slot] += static_cast<T>(factor * static_cast<Sum>(from.held[slot]));
  });
}

template <class Sum, class A, class B, class Seed, int Block, int M, int K, int N>
ADJUDGE_TASK void adj_tile_matmul_a(Tile<A, Block, M, K>& adj_a, const Tile<B, Block, K, N>& b,
                                    Sum alpha, const Seed& seed) {
  add_scaled(adj_a, alpha, Products<Sum, Block, M, K, N>::c_times_transposed_b(seed, b));
}

template <class Sum, class A, class B, class Seed, int Block, int M, int K, int N>
ADJUDGE_TASK void adj_tile_matmul_b(const Tile<A, Block, M, K>& a, Tile<B, Block, K, N>& adj_b,
                                    Sum alpha, const Seed& seed) {
  add_scaled(adj_b, alpha, Products<Sum, Block, M, K, N>::transposed_a_times_c(a, seed));
}

/// This thread's part of the sum of a tile against its seed: the adjoint of a factor.
template <class Sum, class T, class Seed>
ADJUDGE_TASK Sum held_dot(const T& tile, const Seed& seed) {
  Sum sum{};
  T::for_each_held([&](int slot, int) {
    if (any_nonzero(seed.held[slot]))
      sum += static_cast<Sum>(tile.held[slot]) * static_cast<Sum>(seed.held[slot]);
  });
  return sum;
}

template <class Sum, class A, class B, class Seed, int Block, int M, int K, int N>
ADJUDGE_TASK void adj_tile_matmul_alpha(const Tile<A, Block, M, K>& a,
                                        const Tile<B, Block, K, N>& b, Sum& adj_alpha,
                                        const Seed& seed) {
  adj_alpha += held_dot<Sum>(Products<Sum, Block, M, K, N>::a_times_b(a, b), seed);
}

}  // namespace adjudge::kernels::program
