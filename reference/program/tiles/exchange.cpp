// The primitives by which the threads of a block pass values to each other.
#include <algorithm>

#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

using PerLane = std::vector<Value>;

/// The last axis runs over the threads.
PerLane tile_of_threads(const Exchange& exchange) {
  const Type& type = exchange.node.type;
  const int64_t block = type.axes().back();
  std::vector<Value> elements(type.count());
  for (size_t i = 0; i < exchange.lanes.size(); ++i) {
    const Value& own = exchange.operands[i][0];
    for (int64_t part = 0; part < type.count() / block; ++part) {
      elements[part * block + exchange.lanes[i]] =
          type.rank == 1 ? own : Data{*type.element, {own.data().words[part]}};
    }
  }
  return {exchange.lanes.size(), Tile::of(type, std::move(elements))};
}

PerLane untile(const Exchange& exchange) {
  const Tile& tile = *exchange.agreed(0).as<Tile>();
  const int64_t block = tile.type.axes().back();
  PerLane results;
  for (const int lane : exchange.lanes) {
    Data parts{exchange.node.type};
    for (int64_t i = lane; tile.type.rank > 1 && i < tile.type.count(); i += block)
      parts.words.push_back(tile.read(i).data().words[0]);
    results.push_back(tile.type.rank == 1 ? tile.read(lane) : parts);
  }
  return results;
}

PerLane from_thread(const Exchange& exchange) {
  const int64_t lane = exchange.agreed(1).integer();
  const int block = exchange.thread.launch().options.tile_block;
  if (lane < 0 || lane >= block) fault("a block of {} threads has no thread {}", block, lane);
  const auto giver = std::ranges::find(exchange.lanes, lane);
  const Value value = giver == exchange.lanes.end()
                          ? Value()
                          : exchange.operands[giver - exchange.lanes.begin()][0];
  const Type& type = exchange.node.type;
  return {exchange.lanes.size(), Tile::of(type, std::vector(type.count(), value))};
}

PerLane scatter(const Exchange& exchange) {
  const Tile tile = exchange.agreed(0).as<Tile>()->copy();
  const bool adds = exchange.node.text == "tile_scatter_add";
  std::set<int64_t> written;
  for (const std::vector<Value>& own : exchange.operands) {
    if (own[3].integer() == 0) continue;
    int64_t index = 0;
    for (int axis = 0; axis < tile.type.rank; ++axis) {
      const int64_t at = own[1].data().words[axis].integer;
      if (at < 0 || at >= tile.type.extents.at(axis))
        fault("the index {} is out of range for {}", at, tile.type.name());
      index = index * tile.type.extents.at(axis) + at;
    }
    if (!written.insert(index).second &&
        (adds ? exchange.node.index == 1 : !is_same(tile.at(index), own[2])))
      throw Undetermined(fmt::format("threads give wp.{} the same index", exchange.node.text));
    tile.at(index) = adds ? by_field("add", {tile.read(index), own[2]}) : own[2];
  }
  return {exchange.lanes.size(), tile};
}

/// The threads take their slots in any order.
PerLane push_or_pop(const Exchange& exchange) {
  const std::vector<Value>& stack = exchange.agreed(0).as<Record>()->fields;
  const Tile items = stack[0].as<Tile>()->copy();
  const Tile count = stack[1].as<Tile>()->copy();
  int64_t height = count.read(0).integer();
  const bool pushes = exchange.node.text == "tile_stack_push";
  std::vector<size_t> takers;
  for (size_t i = 0; i < exchange.lanes.size(); ++i) {
    if (pushes ? exchange.operands[i][2].integer() != 0 : height > 0) takers.push_back(i);
  }
  const Value none = Data::integer(-1);
  PerLane results(exchange.lanes.size(),
                  pushes ? none : Record{{zero_of(*items.type.element), none}});
  for (const int turn : exchange.thread.some_order(static_cast<int>(takers.size()))) {
    if (height == (pushes ? items.type.count() : 0)) break;
    const int64_t slot = pushes ? height++ : --height;
    if (pushes) items.at(slot) = exchange.operands[takers[turn]][1];
    results[takers[turn]] =
        pushes ? Value(Data::integer(slot)) : Record{{items.at(slot), Data::integer(slot)}};
  }
  count.at(0) = Data::integer(height);
  for (Value& result : results) result = Record{{Record{{items, count}}, result}};
  return results;
}

}  // namespace

const Value& Exchange::agreed(size_t operand) const {
  for (const std::vector<Value>& own : operands) {
    if (!is_same(own[operand], operands[0][operand]))
      throw Undetermined(fmt::format(
          "on {}, a block's threads give a tile builtin different operands", thread.line));
  }
  return operands[0][operand];
}

std::optional<std::vector<Value>> call_exchange(const Exchange& exchange) {
  const std::string& name = exchange.node.text;
  if (name == "tile") return tile_of_threads(exchange);
  if (name == "tile_random") return PerLane(exchange.lanes.size(), random_tile(exchange));
  if (name == "untile") return untile(exchange);
  if (name == "tile_from_thread") return from_thread(exchange);
  if (name.starts_with("tile_scatter")) return scatter(exchange);
  if (name.starts_with("tile_stack")) return push_or_pop(exchange);
  return std::nullopt;
}

}  // namespace adjudge::reference::program
