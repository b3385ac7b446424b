// The suites of the tile ops that move, map and order elements.
#pragma once

#include "core/ops/tile/moves/table.hpp"
#include "properties/suites/tile/suites.hpp"

namespace adjudge::properties::tile {

/// All that Warp must know at compile time, so the quick tier has few.
struct Form {
  Shape shape;
  int64_t components = 0;  ///< Of a vector; 0 for scalars.
  int64_t variation = 0;   ///< Chooses axes: the indexed one, or those that are broadcast.
};

/// A case of a move or an elementwise op, on tiles of about this form, with a seed if it takes
/// one. `to` is the type that tile.astype gives.
struct Mover {
  std::string op;
  DType dtype = DType::f32;
  DType to = dtype;

  Case with(Random& random, const Form& form, int64_t batches, Style style) const;
};

/// One warp, so that threads go round their loops; then several, in one block that takes the whole
/// batch; then any.
inline LaunchOptions launch_in_turn(int64_t turn, Draw& draw) {
  if (turn % 3 == 2) return {.block = draw_block(draw)};
  return turn % 3 == 0 ? LaunchOptions{.block = 32}
                       : LaunchOptions{.block = draw.pick({100, 128}), .grid = 1};
}

void add_moves(Catalogue& catalogue);
void add_orderings(Catalogue& catalogue);

}  // namespace adjudge::properties::tile
