// Moving a tile's elements about. A view, a scatter, a sort or a search first makes a tile of
// positions, which count another tile's elements in row-major order. A negative one is none.
#pragma once

#include "tile.cuh"

#ifdef __CUDACC__
#include "../tile/order.cuh"
#else
#include <algorithm>
#include <numeric>
#endif

namespace adjudge::kernels::program {

/// Of element e of a view that has the shape of a tile.
template <class T, int Block, int... Extents, class... Strides>
ADJUDGE_TASK int position_in(const Tile<T, Block, Extents...>*, int element, int offset,
                             Strides... strides) {
  constexpr int kExtents[] = {Extents...};
  const int steps[] = {strides...};
  ADJUDGE_UNROLL
  for (int axis = sizeof...(Extents) - 1; axis >= 0; --axis) {
    offset += element % kExtents[axis] * steps[axis];
    element /= kExtents[axis];
  }
  return offset;
}

template <class Positions, class... Layout>
ADJUDGE_TASK Positions tile_positions(Layout... layout) {
  return tile_generate<Positions>([&](int element) {
    return position_in(static_cast<Positions*>(nullptr), element, layout...);
  });
}

template <class Result, class T, class Positions>
ADJUDGE_TASK Result tile_gather(const T& tile, const Positions& positions) {
  Result result{};
  with_all_elements(tile, [&](const typename T::Item* elements) {
    Result::for_each_held([&](int slot, int) {
      if (positions.held[slot] >= 0) result.held[slot] = elements[positions.held[slot]];
    });
  });
  return result;
}

/// Calls update(element, value) for each value that has a position. A value may be a part of an
/// element, from its component `first` on. Like an array's gradient, the tile may be an adjoint.
template <class T, class Positions, class Values, class Update>
ADJUDGE_TASK void tile_update(T& tile, const Positions& positions, int first, Values& values,
                              Update update) {
  change_all_elements(tile, [&](typename T::Item* elements) {
    Positions::for_each_held([&](int slot, int) {
      if (positions.held[slot] < 0) return;
      auto* element = elements + positions.held[slot];
      update(part<typename Values::Item, typename T::Item>({element, element}, first),
             values.held[slot]);
    });
  });
}

template <class T, class Positions, class Seed>
ADJUDGE_TASK void adj_tile_gather(T& adj_tile, const Positions& positions, const Seed& seed) {
  tile_update(adj_tile, positions, 0, seed, [](auto to, const auto& g) { adj_load(to, g); });
}

template <class T, class Positions, class Values, class Update>
ADJUDGE_TASK T tile_scatter(T tile, const Positions& positions, int first, const Values& values,
                            Update update) {
  tile_update(tile, positions, first, values, update);
  return tile;
}

template <class T, class Positions, class Values, class Adjoint>
ADJUDGE_TASK void adj_tile_scatter(T& adj_tile, const Positions& positions, int first,
                                   Values& adj_values, T seed, Adjoint adjoint) {
  tile_update(seed, positions, first, adj_values, adjoint);
  adj_tile += seed;
}

/// What `tile_spread` gives for a View of the tile that was spread as `all`. Each thread may have a
/// view of its own.
template <class Result, class View, class All, class... Layout>
ADJUDGE_TASK Result spread_view(const All& all, Layout... layout) {
  constexpr int kEach = kComponents<typename View::Item>;
  Result result;
  for (int i = 0; i < kComponents<Result>; ++i)
    result[i] =
        all[position_in(static_cast<View*>(nullptr), i / kEach, layout...) * kEach + i % kEach];
  return result;
}

template <class View, class All, class Seed, class... Layout>
ADJUDGE_TASK void adj_spread_view(All& adj_all, const Seed& seed, Layout... layout) {
  constexpr int kEach = kComponents<typename View::Item>;
  for (int i = 0; i < kComponents<Seed>; ++i)
    adj_all[position_in(static_cast<View*>(nullptr), i / kEach, layout...) * kEach + i % kEach] +=
        seed[i];
}

template <class T, class Combine>
ADJUDGE_TASK void scan_elements(T* elements, int count, Combine combine) {
#ifdef __CUDACC__
  tile::scan(elements, count, combine);
#else
  std::partial_sum(elements, elements + count, elements, combine);
#endif
}

/// The sum of each element and those before it. Between two reversals it is its own adjoint.
template <class T>
ADJUDGE_TASK T tile_running_sums(T tile) {
  using Item = typename T::Item;
  change_all_elements(tile, [](Item* elements) {
    scan_elements(elements, T::kCount, [](Item a, Item b) { return static_cast<Item>(a + b); });
  });
  return tile;
}

template <class T>
ADJUDGE_TASK T tile_reversed(const T& tile) {
  T result{};
  with_all_elements(tile, [&](const typename T::Item* elements) {
    T::for_each_held(
        [&](int slot, int element) { result.held[slot] = elements[T::kCount - 1 - element]; });
  });
  return result;
}

/// Calls arrange(positions, keys), with all of each, and gives what becomes of the positions.
template <class Positions, class Keys, class Arrange>
ADJUDGE_TASK Positions arranged(Positions positions, const Keys& keys, Arrange arrange) {
#ifdef __CUDACC__
  auto* all = reinterpret_cast<typename Keys::Item*>(scratch() + keys_offset(Keys::kCount));
  Keys::for_each_held([&](int slot, int element) { all[element] = keys.held[slot]; });
#else
  const auto* all = keys.held;
#endif
  change_all_elements(positions, [&](int* elements) { arrange(elements, all); });
  return positions;
}

/// A NaN comes after any number.
template <class T>
ADJUDGE_TASK bool comes_before(T a, T b, bool descending) {
  return b == b ? (descending ? b < a : a < b) : a == a;
}

/// For each of `positions`: the first so far whose key is least, or greatest. It starts anew with
/// each line of `Length` keys that lie `Stride` apart.
template <bool Greatest, int Length, int Stride, class Positions, class Keys>
ADJUDGE_TASK Positions tile_running_winners(const Positions& positions, const Keys& keys) {
  return arranged(positions, keys, [](int* order, const auto* key) {
    scan_elements(order, Keys::kCount, [key](int a, int b) {
      const bool one_line =
          a % Stride == b % Stride && a / (Length * Stride) == b / (Length * Stride);
      return one_line && !comes_before(key[b], key[a], Greatest) ? a : b;
    });
  });
}

/// The positions of the keys, from the least on. Equal keys keep their order.
template <class Positions, class Keys>
ADJUDGE_TASK Positions tile_sorted_order(const Keys& keys) {
  const auto in_turn = tile_generate<Positions>([](int element) { return element; });
  return arranged(in_turn, keys, [](int* order, const auto* key) {
    const auto precedes = [key](int a, int b) {
      return a < b ? !comes_before(key[b], key[a], false) : comes_before(key[a], key[b], false);
    };
#ifdef __CUDACC__
    tile::sort(Keys::kCount, [&](unsigned i, unsigned j) {
      const int low = order[i];
      if (precedes(low, order[j])) return;
      order[i] = order[j];
      order[j] = low;
    });
#else
    std::sort(order, order + Keys::kCount, precedes);
#endif
  });
}

}  // namespace adjudge::kernels::program
