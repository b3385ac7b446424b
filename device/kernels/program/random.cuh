// Tiles of random numbers. Each thread draws the elements that it holds, from a stream of its own.
#pragma once

#include "../random/draws.cuh"
#include "tile.cuh"

namespace adjudge::kernels::program {

/// Calls visit(slot, state) for each element that this thread holds. Its first is its own number.
template <class Drawn, class Visit>
ADJUDGE_TASK void for_each_draw(unsigned state, Visit visit) {
  Drawn::for_each_held([&](int slot, int element) {
    if (slot == 0) state = random::pcg(state + element);
    visit(slot, state);
  });
}

template <class Drawn, class Draw>
ADJUDGE_TASK Drawn tile_random(unsigned rng, Draw draw) {
  Drawn tile{};
  for_each_draw<Drawn>(rng, [&](int slot, unsigned& state) { tile.held[slot] = draw(state); });
  return tile;
}

template <class Drawn>
ADJUDGE_TASK void adj_tile_randf(unsigned rng, float& adj_low, float& adj_high, const Drawn& g) {
  for_each_draw<Drawn>(rng, [&](int slot, unsigned& state) {
    random::adj_randf(state, 0, 0, adj_low, adj_high, g.held[slot]);
    random::randu(state);
  });
}

}  // namespace adjudge::kernels::program
