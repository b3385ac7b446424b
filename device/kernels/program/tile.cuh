// Tiles as values. Element e, in row-major order, is held by thread e % Block, so a tile is
// copied, saved and differentiated like any other local. Functions that move elements between
// threads do so through the block's dynamic shared memory; all threads must call those together.
// On the CPU a block is one thread.
#pragma once

#include "array.cuh"
#include "scratch.hpp"

#ifdef __CUDACC__
#include "../tile/reduce.cuh"
#endif

namespace adjudge::kernels::program {

/// A tile's origin in an array, where `indices` give each element's position along one axis.
template <int Axis, class Origin, class Indices>
struct Picked {
  const Origin& origin;
  const Indices& indices;
};

template <int Axis, class Origin, class Indices>
ADJUDGE_TASK Picked<Axis, Origin, Indices> picked(const Origin& origin, const Indices& indices) {
  return {origin, indices};
}

template <int Rank>
ADJUDGE_TASK long long index_along(const Vec<int, Rank>& origin, int axis, int, int position) {
  return static_cast<long long>(origin[axis]) + position;
}

template <int Axis, class Origin, class Indices>
ADJUDGE_TASK long long index_along(const Picked<Axis, Origin, Indices>& from, int axis, int slot,
                                   int position) {
  return index_along(from.origin, axis, slot, axis == Axis ? from.indices.held[slot] : position);
}

template <class T, int Block, int... Extents>
struct Tile {
  using Item = T;
  static constexpr int kBlock = Block;
  static constexpr int kRank = sizeof...(Extents);
  static constexpr int kCount = (Extents * ...);
  static constexpr int kHeld = (kCount + Block - 1) / Block;
  T held[kHeld];

  /// Calls body(slot, element) for each element that this thread holds.
  template <class Body>
  ADJUDGE_TASK static void for_each_held(Body body) {
#ifdef __CUDACC__
#pragma unroll(kHeld <= 16 ? kHeld : 1)
    for (int slot = 0; slot < kHeld; ++slot) {
      const int element = slot * Block + static_cast<int>(threadIdx.x);
      if (kCount % Block == 0 || element < kCount) body(slot, element);
    }
#else
    static_assert(Block == 1, "compile for the CPU with blocks of one thread");
    for (int slot = 0; slot < kHeld; ++slot) body(slot, slot);
#endif
  }

  /// Calls body(slot, element of the array) for those that lie within the array.
  template <class Origin, class Body>
  ADJUDGE_TASK static void for_each_in(const Array<T, kRank>& array, const Origin& origin,
                                       Body body) {
    for_each_held([&](int slot, int element) {
      constexpr int kExtents[] = {Extents...};
      Array<T, kRank> moved = array;
      bool inside = true;
      ADJUDGE_UNROLL
      for (int axis = kRank - 1; axis >= 0; --axis) {
        const long long index = index_along(origin, axis, slot, element % kExtents[axis]);
        element /= kExtents[axis];
        inside &= index >= 0 && index < array.shape[axis];
        advance(moved, axis, index);
      }
      if (inside)
        body(slot,
             Element<T>{reinterpret_cast<T*>(moved.data), reinterpret_cast<T*>(moved.gradient)});
    });
  }

  ADJUDGE_TASK void operator+=(const Tile& other) {
    for_each_held([&](int slot, int) { held[slot] += other.held[slot]; });
  }
  ADJUDGE_TASK void operator-=(const Tile& other) {
    for_each_held([&](int slot, int) { held[slot] -= other.held[slot]; });
  }
};

/// A thread's share of a tile, or a plain value that stands for every element.
template <class T, int Block, int... Extents>
ADJUDGE_TASK T& share(Tile<T, Block, Extents...>& tile, int slot) {
  return tile.held[slot];
}
template <class T, int Block, int... Extents>
ADJUDGE_TASK const T& share(const Tile<T, Block, Extents...>& tile, int slot) {
  return tile.held[slot];
}
template <class T>
ADJUDGE_TASK T& share(T& value, int) {
  return value;
}

template <class Result, class Function, class... Operands>
ADJUDGE_TASK Result tile_map(Function function, const Operands&... operands) {
  Result result{};
  Result::for_each_held(
      [&](int slot, int) { result.held[slot] = function(share(operands, slot)...); });
  return result;
}

/// The tile whose element e is function(e).
template <class Result, class Function>
ADJUDGE_TASK Result tile_generate(Function function) {
  Result result{};
  Result::for_each_held([&](int slot, int element) { result.held[slot] = function(element); });
  return result;
}

/// Calls adjoint(seed, operands and their adjoints...) on each element with a seed.
template <class Seed, class Adjoint, class... Operands>
ADJUDGE_TASK void adj_tile_map(Adjoint adjoint, const Seed& seed, Operands&&... operands) {
  Seed::for_each_held([&](int slot, int) {
    if (any_nonzero(seed.held[slot])) adjoint(seed.held[slot], share(operands, slot)...);
  });
}

/// Elements beyond the array are zero.
template <class T, class Source, class Origin>
ADJUDGE_TASK T tile_load(const Source& array, const Origin& origin) {
  T tile{};
  T::for_each_in(array, origin, [&](int slot, auto element) { tile.held[slot] = load(element); });
  return tile;
}

/// Orders one thread's accesses to an array with those that others make to it next.
ADJUDGE_TASK void barrier() {
#ifdef __CUDACC__
  __syncthreads();
#endif
}

/// Whether it holds for any thread of the block.
ADJUDGE_TASK bool any_thread(bool condition) {
#ifdef __CUDACC__
  return __syncthreads_or(condition) != 0;
#else
  return condition;
#endif
}

template <class T, class Source, class Origin>
ADJUDGE_TASK void adj_tile_load(const Source& array, const Origin& origin, const T& seed) {
  T::for_each_in(array, origin,
                 [&](int slot, auto element) { adj_load(element, seed.held[slot]); });
}

/// Elements beyond the array are dropped.
template <class T, class Target, class Origin>
ADJUDGE_TASK void tile_store(const Target& array, const Origin& origin, const T& tile) {
  barrier();
  T::for_each_in(array, origin, [&](int slot, auto element) { store(element, tile.held[slot]); });
  barrier();
}

/// Several blocks may have stored the same values.
template <class T, class Target, class Origin>
ADJUDGE_TASK void adj_tile_store(const Target& array, const Origin& origin, T& adj_tile) {
  barrier();
  T::for_each_in(array, origin,
                 [&](int slot, auto element) { adj_atomic_exch(element, adj_tile.held[slot]); });
  barrier();
}

template <class T, class Target, class Origin>
ADJUDGE_TASK T tile_atomic_add(const Target& array, const Origin& origin, const T& tile) {
  T old{};
  T::for_each_in(array, origin, [&](int slot, auto element) {
    old.held[slot] = atomic_add(element, tile.held[slot]);
  });
  return old;
}

template <class T, class Target, class Origin>
ADJUDGE_TASK void adj_tile_atomic_add(const Target& array, const Origin& origin, T& adj_tile) {
  T::for_each_in(array, origin,
                 [&](int slot, auto element) { adj_atomic_add(element, adj_tile.held[slot]); });
}

#ifdef __CUDACC__
ADJUDGE_TASK char* scratch() {
  alignas(16) extern __shared__ char adjudge_scratch[];
  return adjudge_scratch;
}
#endif

/// Calls read(elements) on each thread, with all of the tile's, in row-major order.
template <class T, class Read>
ADJUDGE_TASK void with_all_elements(const T& tile, Read read) {
#ifdef __CUDACC__
  auto* elements = reinterpret_cast<typename T::Item*>(scratch());
  T::for_each_held([&](int slot, int element) { elements[element] = tile.held[slot]; });
  __syncthreads();
  read(elements);
  __syncthreads();
#else
  read(tile.held);
#endif
}

/// Likewise change(elements), after which the tile has what the threads made of them.
template <class T, class Change>
ADJUDGE_TASK void change_all_elements(T& tile, Change change) {
#ifdef __CUDACC__
  with_all_elements(tile, [&](typename T::Item* elements) {
    change(elements);
    __syncthreads();
    T::for_each_held([&](int slot, int element) { tile.held[slot] = elements[element]; });
  });
#else
  change(tile.held);
#endif
}

// clang-format off
template <class S> struct SumOf { using Type = S; };
template <> struct SumOf<Float16> { using Type = float; };
template <> struct SumOf<short> { using Type = int; };
template <> struct SumOf<unsigned short> { using Type = int; };
template <> struct SumOf<signed char> { using Type = int; };
template <> struct SumOf<unsigned char> { using Type = int; };
// clang-format on

/// The sum of every thread's share, on every thread.
template <class S>
ADJUDGE_TASK S sum_over_block(S share) {
#ifdef __CUDACC__
  return tile::sum_block(share);
#else
  return share;
#endif
}

template <class T, int Block, int... Extents>
ADJUDGE_TASK Tile<T, Block, 1> tile_sum(const Tile<T, Block, Extents...>& tile) {
  using Sum = typename SumOf<ScalarOf<T>>::Type;
  Tile<T, Block, 1> result;
  for (int i = 0; i < kComponents<T>; ++i) {
    Sum sum{};
    tile.for_each_held(
        [&](int slot, int) { sum += static_cast<Sum>(component(tile.held[slot], i)); });
    component(result.held[0], i) = static_cast<ScalarOf<T>>(sum_over_block(sum));
  }
  return result;
}

template <class T, class Seed>
ADJUDGE_TASK void adj_tile_sum(T& adj_tile, const Seed& seed) {
  with_all_elements(seed, [&](const typename T::Item* only) {
    T::for_each_held([&](int slot, int) { adj_tile.held[slot] += *only; });
  });
}

/// A copy of all elements for each thread, which can then index it without the others.
template <class T>
ADJUDGE_TASK Vec<ScalarOf<typename T::Item>, T::kCount * kComponents<typename T::Item>> tile_spread(
    const T& tile) {
  using Item = typename T::Item;
  Vec<ScalarOf<Item>, T::kCount * kComponents<Item>> all;
  with_all_elements(tile, [&](const Item* elements) {
    for (int i = 0; i < T::kCount * kComponents<Item>; ++i)
      all[i] = component(elements[i / kComponents<Item>], i % kComponents<Item>);
  });
  return all;
}

template <class T, class All>
ADJUDGE_TASK void adj_tile_spread(T& adj_tile, const All& seed) {
  using Item = typename T::Item;
  change_all_elements(adj_tile, [&](Item* elements) {
    for (int i = 0; i < T::kCount; ++i)
      adj_load<Item>({nullptr, elements + i}, extract<Item>(seed, i * kComponents<Item>));
  });
}

}  // namespace adjudge::kernels::program
