// The tile primitives, which core/language/tiles/tiles.hpp lists. A collective one runs once for
// its block, and all threads get the same Tile.
#pragma once

#include "reference/program/call.hpp"
#include "reference/tile/traced.hpp"

namespace adjudge::reference::program {

/// Each of these is empty if the primitive is not one of its own.
std::optional<Value> call_tile_storage(const Call& call);
std::optional<Value> call_tile_arithmetic(const Call& call);
std::optional<Value> call_tile_reduction(const Call& call);
std::optional<Value> call_tile_factors(const Call& call);

/// A primitive for which each thread brings operands of its own, and gets a result of its own.
struct Exchange {
  const language::Node& node;
  const std::vector<int>& lanes;                    ///< The threads that take part.
  const std::vector<std::vector<Value>>& operands;  ///< Of each of those.
  Thread& thread;

  /// Throws Undetermined unless all threads give the same.
  const Value& agreed(size_t operand) const;
};
std::optional<std::vector<Value>> call_exchange(const Exchange& exchange);
/// Each thread draws the elements that it holds, from a stream of its own.
Tile random_tile(const Exchange& exchange);

/// Runs a kernel once for each thread of a block, in step wherever they cooperate.
void run_lanes(Thread& block, const language::Function& kernel,
               const std::vector<Value>& arguments);

/// Copies the tiles of `value` to where those of `target` are stored.
void overwrite(const Value& target, const Value& value, const Thread& thread);
/// add, sub or neg of numbers, or of structs. A field that has no atomic addition stays as it is
/// in the first operand.
Value by_field(const std::string& name, const std::vector<Value>& operands);
/// Whether tile arithmetic changes this field of a struct.
bool accumulates(const Value& field);

/// Between a tile of floats and a matrix, whose rows are the tile's first axis.
tile::Numbers numbers_of(const Tile& tile);
Tile tile_of(const Type& type, const tile::Numbers& numbers);

}  // namespace adjudge::reference::program
