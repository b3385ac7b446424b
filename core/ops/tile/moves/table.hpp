// The tile ops that move elements, map them, or put them in order. A move is one row: an index map
// from the elements of a part to those of the whole `a`, and what is done at each pair.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "core/ops/op.hpp"

namespace adjudge::tile {

enum class Map : uint8_t {
  window,   ///< A box at `offsets`. What lies beyond the whole is left out.
  indexed,  ///< The same, but `indices` give the positions along one axis.
  points,   ///< `indices` give every coordinate of each element.
  broadcast,
  reshape,
  squeeze,
  transpose,
  to_tile,    ///< The axis of the threads goes last.
  from_tile,  ///< It comes first.
  convert,
};

enum class Action : uint8_t { read, write, add, subtract, least, greatest };

struct Move {
  const char* op;
  Map map;
  Action action;
  bool on_array;  ///< All blocks share `a`. Otherwise it is a batch of tiles, one for each.
  const char* summary;

  bool reads() const { return action == Action::read; }
  bool selects() const { return action == Action::least || action == Action::greatest; }
  bool has_offsets() const { return map == Map::window || (map == Map::indexed && on_array); }
  bool has_indices() const { return map == Map::indexed || map == Map::points; }
  bool has_mask() const { return map == Map::points && !on_array && !reads(); }
  bool has_shape() const {
    return reads() && (on_array || map == Map::broadcast || map == Map::reshape);
  }
  /// Whether a negative index counts from the end.
  bool wraps() const { return has_indices() && (map == Map::points) == on_array; }
  bool is_atomic() const { return on_array && action >= Action::add; }
};

// clang-format off
inline constexpr std::array<Move, 22> kMoves{{
  {"tile.load",               Map::window,    Action::read,     true,  "Reads a box of an array, with zeros beyond it"},
  {"tile.load_indexed",       Map::indexed,   Action::read,     true,  "Reads indexed slices of an array"},
  {"tile.store",              Map::window,    Action::write,    true,  "Writes a tile to a box of an array"},
  {"tile.store_indexed",      Map::indexed,   Action::write,    true,  "Writes a tile to indexed slices of an array"},
  {"tile.atomic_add",         Map::window,    Action::add,      true,  "Adds a tile to a box of an array"},
  {"tile.atomic_add_indexed", Map::indexed,   Action::add,      true,  "Adds a tile to indexed slices of an array"},
  {"atomic.add",              Map::points,    Action::add,      true,  "Adds values to elements of an array"},
  {"atomic.sub",              Map::points,    Action::subtract, true,  "Subtracts values from elements of an array"},
  {"atomic.min",              Map::points,    Action::least,    true,  "Lowers elements of an array to values"},
  {"atomic.max",              Map::points,    Action::greatest, true,  "Raises elements of an array to values"},
  {"tile.assign",             Map::window,    Action::write,    false, "Writes a tile to a box of another"},
  {"tile.slice_indexed",      Map::indexed,   Action::read,     false, "Reads indexed slices of a tile"},
  {"tile.extract",            Map::points,    Action::read,     false, "Reads elements of a tile"},
  {"tile.scatter_add",        Map::points,    Action::add,      false, "Adds values to elements of a tile"},
  {"tile.scatter_masked",     Map::points,    Action::write,    false, "Writes values to elements of a tile"},
  {"tile.broadcast",          Map::broadcast, Action::read,     false, "Repeats a tile along axes"},
  {"tile.reshape",            Map::reshape,   Action::read,     false, "Gives a tile another shape"},
  {"tile.squeeze",            Map::squeeze,   Action::read,     false, "Drops axes of extent 1"},
  {"tile.transpose",          Map::transpose, Action::read,     false, "Swaps the two axes of a tile"},
  {"tile.tile",               Map::to_tile,   Action::read,     false, "Makes a tile of a value from each thread"},
  {"tile.untile",             Map::from_tile, Action::read,     false, "Gives each thread its value of a tile"},
  {"tile.astype",             Map::convert,   Action::read,     false, "Converts each element"},
}};
// clang-format on

const Move& move_of(std::string_view op);

inline constexpr const char* kAxpy = "tile.axpy";
inline constexpr const char* kDot = "tile.dot";
inline constexpr const char* kMap = "tile.map";
inline constexpr std::array kElementwise{kAxpy, kDot, kMap};
/// What an elementwise op computes of each element: "square", "mul" or "madd".
std::string function_of(const Case& c);

inline constexpr const char* kScanInclusive = "tile.scan_inclusive";
inline constexpr const char* kScanExclusive = "tile.scan_exclusive";
inline constexpr const char* kScanMin = "tile.scan_min_inclusive";
inline constexpr const char* kScanMax = "tile.scan_max_inclusive";
inline constexpr const char* kSort = "tile.sort";
inline constexpr const char* kArgmin = "tile.argmin";
inline constexpr const char* kArgmax = "tile.argmax";
inline constexpr std::array kOrderings{kScanInclusive, kScanExclusive, kScanMin, kScanMax,
                                       kSort,          kArgmin,        kArgmax};
inline constexpr std::array kOrderingTypes{DType::f32, DType::f64, DType::i32, DType::u32,
                                           DType::i64};

/// The shapes of a move, without the batch axis and the components of a vector.
struct Geometry {
  int64_t batches = 0;
  Shape whole;
  Shape part;
  Shape element;  ///< Empty for a scalar.
  int axis = 0;   ///< That which `indices` run along, in an indexed map.

  /// With the components.
  Shape scalars_of(Shape shape) const;
  /// With the batch axis too.
  Shape batch_of(const Shape& shape) const;
};

/// Throws InputError if the shapes do not fit together.
Geometry geometry_of(const Case& c);

/// Calls visit(scalar of the batch of parts, scalar of `a`), in order. The second is -1 where the
/// map leaves the first out. Throws InputError for an index that the op does not allow.
void for_each_pair(const Case& c, const std::function<void(int64_t, int64_t)>& visit);

void add_moves(std::vector<Op>& ops);

}  // namespace adjudge::tile
