// Tiles of one or two dimensions. One Thread stands for the whole block, so a tile is a plain
// value.
#include <algorithm>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/thread.hpp"
#include "reference/tile/traced.hpp"

namespace adjudge::reference::program {
namespace {

Data element_at(const Data& tile, size_t index) {
  return {Type::of(tile.type.scalar), {tile.words[index]}};
}

tile::Numbers numbers_of(const Data& tile) {
  tile::Numbers numbers(tile.type.rows(), tile.type.count() / tile.type.rows());
  std::ranges::transform(tile.words, numbers.elements.begin(), &Word::real);
  return numbers;
}

/// Visits the elements of a tile that lie within the array, with their indices in the tile.
template <class Visit>
void for_each_within(const Call& call, const Type& tile, const Visit& visit) {
  const Array& array = call.array(0);
  Shape corner;
  for (const Word& word : call.data(1).words) corner.push_back(word.integer);
  for (int axis = 0; call.thread.launch().demands.whole_tiles && axis < tile.rank; ++axis) {
    position_along(array, axis, std::max<int64_t>(corner[axis] + tile.axes()[axis] - 1, 0));
  }
  for (int index = 0; index < tile.count(); ++index) {
    Shape at = unravel(index, tile.axes());
    bool inside = true;
    for (int axis = 0; axis < tile.rank; ++axis) {
      at[axis] += corner[axis];
      inside = inside && at[axis] >= 0 && at[axis] < array.axes[axis].extent;
    }
    if (inside) visit(index, element_of(array, at));
  }
}

Value load(const Call& call) {
  Data tile = Data::zeros(call.node.type);
  for_each_within(call, tile.type, [&](int index, const Slot& slot) {
    tile.words[index] = call.thread.load(slot).data().words[0];
  });
  return tile;
}

Value store(const Call& call, bool adds) {
  if (adds && call.is_used) lack("the result of wp.tile_atomic_add is not supported");
  const Data& tile = call.data(2);
  for_each_within(call, tile.type, [&](int index, const Slot& slot) {
    if (adds) call.thread.update("add", slot, element_at(tile, index));
    if (!adds) call.thread.store(slot, element_at(tile, index));
  });
  return Record();
}

Value transpose(const Call& call) {
  const Data& tile = call.data(0);
  Data result{call.node.type};
  for (int column = 0; column < tile.type.columns(); ++column) {
    for (int row = 0; row < tile.type.rows(); ++row) {
      result.words.push_back(tile.words[row * tile.type.columns() + column]);
    }
  }
  return result;
}

Value reduce_tile(const Call& call) {
  const Data& tile = call.data(0);
  const std::string builtin = call.name == "tile_sum" ? "add" : call.name.substr(5);
  Word total = tile.words[0];
  if (is_float(tile.type.scalar)) {
    total.real = builtin == "add" ? tile::sum(numbers_of(tile), dtype_of(tile.type.scalar))
                                  : tile::extreme(numbers_of(tile), builtin == "max");
  } else {
    for (size_t i = 1; i < tile.words.size(); ++i)
      total = combine(builtin, tile.words[i], total, tile.type.scalar);
  }
  return Data{call.node.type, {total}};
}

Value multiply(const Call& call) {
  const Data& a = call.data(0);
  const Data& b = call.data(1);
  Data out = call.data(2);
  const auto factor = [&](size_t at) { return cast(call.data(at), out.type.scalar).words[0].real; };
  // Warp sums in the tiles' own type, f16 included.
  const tile::Numbers result =
      tile::matmul(numbers_of(a), numbers_of(b), factor(3), factor(4), numbers_of(out),
                   dtype_of(std::max({a.type.scalar, b.type.scalar, out.type.scalar})));
  for (size_t i = 0; i < out.words.size(); ++i)
    out.words[i].real = convert(result.elements[i], dtype_of(out.type.scalar));
  return out;
}

/// An operator whose operands are tiles of one shape, or scalars.
Value elementwise(const Call& call) {
  Data result{call.node.type};
  for (int i = 0; i < result.type.count(); ++i) {
    std::vector<Value> each;
    each.reserve(call.arguments.size());
    for (const Value& argument : call.arguments) {
      each.push_back(argument.data().type.is(Kind::tile) ? element_at(argument.data(), i)
                                                         : argument);
    }
    result.words.push_back(call_math(call.name, each, *result.type.element).data().words[0]);
  }
  return result;
}

}  // namespace

void require_supported(const Type& tile) {
  if (tile.element->is_composite()) lack("a tile of {} is not supported", tile.element->name());
  if (tile.rank > 2) lack("a tile of shape {} is not supported", to_string(tile.axes()));
}

std::optional<Value> call_tile(const Call& call) {
  const std::string& name = call.name;
  const Type& type = call.node.type;
  if (type.is(Kind::tile)) require_supported(type);
  if (name == "tile_load") return load(call);
  if (name == "tile_store" || name == "tile_atomic_add") return store(call, name != "tile_store");
  if (name == "tile_zeros") return Data::zeros(type);
  if (name == "tile_full")
    return Data{type, std::vector<Word>(type.count(), call.data(0).words[0])};
  if (name == "tile_transpose") return transpose(call);
  if (name == "tile_sum" || name == "tile_min" || name == "tile_max") return reduce_tile(call);
  if (name == "tile_matmul") return multiply(call);
  if (name.starts_with("tile") || name == "untile") return std::nullopt;
  return elementwise(call);
}

}  // namespace adjudge::reference::program
