// Tiles of one or two dimensions. One Thread stands for the whole block, so a tile is a plain
// value.
#include <algorithm>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/thread.hpp"

namespace adjudge::reference::program {
namespace {

constexpr int64_t kMaxElements = 1 << 16;

Type tile_type(const Type& element, const Shape& shape) {
  if (element.kind != Kind::scalar || element.is_generic()) {
    lack("a tile of {} is not supported", element.name());
  }
  if (shape.empty() || shape.size() > 2 || std::ranges::min(shape) < 1 ||
      std::ranges::max(shape) > kMaxElements || count_of(shape) > kMaxElements) {
    lack("a tile of shape {} is not supported", to_string(shape));
  }
  return {Kind::tile, element.scalar, static_cast<int>(shape[0]),
          static_cast<int>(count_of(shape) / shape[0]), static_cast<int>(shape.size())};
}

bool is_tile(const Argument& argument) {
  return argument.value.is<Data>() && argument.value.as<Data>()->type.kind == Kind::tile;
}

const Data& tile_of(const Argument* argument, const Call& call) {
  if (!is_tile(*argument)) call.no_overload();
  return *argument->value.as<Data>();
}

const Array& array_of(const Argument* argument, const Call& call) {
  if (!argument->value.is<Array>()) call.no_overload();
  return *argument->value.as<Array>();
}

Data element_at(const Data& tile, size_t index) {
  return {Type::of(tile.type.scalar), {tile.words[index]}};
}

/// Visits the elements of a tile that lie within the array, with their indices in the tile.
template <class Visit>
void for_each_within(const Call& call, const Array& array, const Type& tile, const Argument* offset,
                     const Visit& visit) {
  const Shape corner =
      offset != nullptr ? extents_of(offset->value, "'offset'") : Shape(tile.rank, 0);
  if (std::ssize(array.axes) != tile.rank || std::ssize(corner) != tile.rank) {
    fault("the array, the tile and the offset must have the same number of dimensions");
  }
  for (int axis = 0; call.device().launch().demands.whole_tiles && axis < tile.rank; ++axis) {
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

Value load(Call& call) {
  const Call::Bound given =
      call.bind({"a", "shape", "offset", "storage", "bounds_check", "aligned"}, 2);
  const Array& array = array_of(given[0], call);
  Data tile = Data::zeros(tile_type(array.element, extents_of(given[1]->value, "'shape'")));
  for_each_within(call, array, tile.type, given[2], [&](int index, const Slot& slot) {
    tile.words[index] = call.device().load(slot).as<Data>()->words[0];
  });
  return tile;
}

Value store(Call& call, bool adds) {
  const Call::Bound given = call.bind({"a", "t", "offset", "bounds_check", "aligned"}, 2);
  if (adds && call.results > 0) lack("the result of wp.tile_atomic_add is not supported");
  const Data& tile = tile_of(given[1], call);
  for_each_within(call, array_of(given[0], call), tile.type, given[2],
                  [&](int index, const Slot& slot) {
                    if (adds) call.device().update("add", slot, element_at(tile, index));
                    if (!adds) call.device().store(slot, element_at(tile, index));
                  });
  return {};
}

Value filled(Call& call) {
  const bool any = call.name == "tile_full";
  const Call::Bound given = any ? call.bind({"shape", "value", "dtype", "storage"}, 3)
                                : call.bind({"shape", "dtype", "storage"}, 1);
  const Argument* dtype = given[any ? 2 : 1];
  Data tile{
      tile_type(dtype != nullptr ? type_named_by(dtype->value, "'dtype'") : Type::of(Scalar::f32),
                extents_of(given[0]->value, "'shape'"))};
  const Value value = any ? given[1]->value : Literal{.integer = call.name == "tile_ones" ? 1 : 0};
  tile.words.assign(tile.type.count(), cast(data_of(value, "'value'"), tile.type.scalar).words[0]);
  return tile;
}

Value transpose(Call& call) {
  const Data& tile = tile_of(call.bind({"a"}, 1)[0], call);
  if (tile.type.rank != 2) call.no_overload();
  Data result{tile_type(Type::of(tile.type.scalar), {tile.type.columns, tile.type.rows})};
  for (int column = 0; column < tile.type.columns; ++column) {
    for (int row = 0; row < tile.type.rows; ++row) {
      result.words.push_back(tile.words[row * tile.type.columns + column]);
    }
  }
  return result;
}

Value reduce_tile(Call& call) {
  const Data& tile = tile_of(call.bind({"a"}, 1)[0], call);
  const std::string builtin = call.name == "tile_sum" ? "add" : call.name.substr(5);
  Word total = tile.words[0];
  for (size_t i = 1; i < tile.words.size(); ++i) {
    total = combine(builtin, total, tile.words[i], tile.type.scalar);
  }
  return Data{tile_type(Type::of(tile.type.scalar), {1}), {total}};
}

Value multiply(Call& call) {
  const bool accumulates = std::ranges::count_if(call.arguments, is_tile) == 3;
  const Call::Bound given = accumulates ? call.bind({"a", "b", "out", "alpha", "beta"}, 3)
                                        : call.bind({"a", "b", "alpha"}, 2);
  const Data& a = tile_of(given[0], call);
  const Data& b = tile_of(given[1], call);
  const Type shape = tile_type(Type::of(a.type.scalar), {a.type.rows, b.type.columns});
  Data out = accumulates ? tile_of(given[2], call) : Data::zeros(shape);
  if (a.type.rank != 2 || b.type.rank != 2 || a.type.columns != b.type.rows ||
      out.type.axes() != shape.axes() ||
      !is_float(std::min({a.type.scalar, b.type.scalar, out.type.scalar}))) {
    call.no_overload();
  }
  const auto scaled = [&](Number x, const Argument* by) {
    if (by == nullptr) return x;
    const Number factor = cast(data_of(by->value, "a factor"), out.type.scalar).words[0].real;
    return factor.value() == 0 && factor.error() == 0 && !std::isfinite(x.value()) ? factor
                                                                                   : factor * x;
  };
  for (int i = 0; i < shape.count(); ++i) {
    Number sum;
    for (int k = 0; k < a.type.columns; ++k) {
      sum += a.words[i / shape.columns * a.type.columns + k].real *
             b.words[k * shape.columns + i % shape.columns].real;
    }
    sum = scaled(sum, given[accumulates ? 3 : 2]);
    if (accumulates) sum += scaled(out.words[i].real, given[4]);
    out.words[i].real = convert(sum, dtype_of(out.type.scalar));
  }
  if (!accumulates) return out;
  given[2]->value = out;
  given[2]->changed = true;
  return {};
}

/// An operator whose operands are tiles of one shape, or scalars.
Value elementwise(Call& call) {
  Data result = tile_of(&*std::ranges::find_if(call.arguments, is_tile), call);
  for (size_t i = 0; i < result.words.size(); ++i) {
    Call each{.name = call.name, .thread = call.thread};
    for (const Argument& argument : call.arguments) {
      const Data* tile = is_tile(argument) ? argument.value.as<Data>() : nullptr;
      if (tile != nullptr && tile->type != result.type) call.no_overload();
      each.arguments.push_back({"", tile != nullptr ? element_at(*tile, i) : argument.value});
    }
    const Data element = data_of(call_builtin(each), "a tile's element");
    if (element.type != Type::of(result.type.scalar)) call.no_overload();
    result.words[i] = element.words[0];
  }
  return result;
}

}  // namespace

std::optional<Value> call_tile(Call& call) {
  const std::string& name = call.name;
  if (!name.starts_with("tile_")) {
    if (std::ranges::none_of(call.arguments, is_tile)) return std::nullopt;
    if (name != "add" && name != "sub" && name != "mul" && name != "div" && name != "neg") {
      lack("wp.{} of a tile is not supported", name);
    }
    return elementwise(call);
  }
  if (call.device().launch().options.tile_block == 0) {
    fault({Need::Kind::tiles}, "tiles need a launch in blocks, which the param 'tile_block' gives");
  }
  if (name == "tile_load") return load(call);
  if (name == "tile_store" || name == "tile_atomic_add") return store(call, name != "tile_store");
  if (name == "tile_zeros" || name == "tile_ones" || name == "tile_full") return filled(call);
  if (name == "tile_transpose") return transpose(call);
  if (name == "tile_sum" || name == "tile_min" || name == "tile_max") return reduce_tile(call);
  if (name == "tile_matmul") return multiply(call);
  return std::nullopt;
}

}  // namespace adjudge::reference::program
