// Views of tiles, their elements, and changing them in place.
#include <numeric>

#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

Object whole_axis() { return {.kind = Kind::slice, .items = {{}, {}, {}}}; }

std::vector<Object> constants_of(const Object& given, std::string_view what) {
  const std::vector<Object> items = items_of(folded(given));
  for (const Object& item : items) {
    if (!item.is(Kind::integer)) refuse("{} must be of constant integers", what);
  }
  return items;
}

/// The indices from the second parameter on, up to the first that is left out.
std::vector<Object> indices_of(const Binding& given) {
  std::vector<Object> indices;
  for (size_t i = 1; i < given.size() && given.argument(i) != nullptr; ++i)
    indices.push_back(given[i]);
  return indices;
}

Object gather(const Object& tile, const std::vector<Object>& indices) {
  const auto axis = std::ranges::find_if(indices, is_tile) - indices.begin();
  Shape shape = tile.type.axes();
  if (indices.size() > shape.size())
    refuse("{} takes at most {} indices", tile.type.name(), shape.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    if (std::cmp_equal(i, axis)) continue;
    const Object slice = folded(indices[i]);
    std::vector<size_t> all(shape[i]);
    std::iota(all.begin(), all.end(), 0);
    if (!slice.is(Kind::slice) || slice.has_value() || python::positions_of(slice, shape[i]) != all)
      refuse("beside a tile of indices, every other index must be ':'");
  }
  const Type& list = indices[axis].type;
  if (list.rank != 1 || !list.element->is_index())
    refuse("a tile as an index must hold integers along one axis; this is {}", list.name());
  shape[axis] = list.count();
  return primitive("tile_slice_indexed", Type::tile(*tile.type.element, shape),
                   {tile, indices[axis], Object::of_integer(axis)});
}

Object window(const Object& tile, const Object& offset, const Shape& shape) {
  const Type type = Type::tile(*tile.type.element, shape);
  if (type.rank != tile.type.rank ||
      !std::ranges::equal(type.extents, tile.type.extents, std::less_equal()))
    refuse("{} does not fit in {}", type.name(), tile.type.name());
  std::vector<Object> corner = offset.is(Kind::none) ? std::vector<Object>() : items_of(offset);
  if (corner.size() < shape.size()) corner.resize(shape.size(), Object::of_integer(0));
  return primitive("tile_view", type, {tile, position_of(Object::of_items(corner), type.rank)});
}

Checked view(const Call& /*call*/, const Binding& given) {
  if (!is_tile(given[0])) return std::nullopt;
  if (given.has("shape"))
    return window(given[0], given["offset"], python::extents_of(given["shape"]));
  return subscript_tile(given[0], items_of(given[1]));
}

Checked extract(const Call& /*call*/, const Binding& given) {
  const std::vector<Object> indices = indices_of(given);
  if (!is_tile(given[0]) || std::ssize(indices) < given[0].type.rank) return std::nullopt;
  return subscript_tile(given[0], indices);
}

Checked slice(const Call& /*call*/, const Binding& given) {
  const bool only_stops = given.size() == 1;
  return Object{.kind = Kind::slice,
                .items = {only_stops ? Object() : given[0], given["stop"], given["step"]}};
}

Checked transpose(const Call& call, const Binding& given) {
  const Type& type = given[0].type;
  if (!is_tile(given[0]) || type.rank != 2) return std::nullopt;
  return primitive(call.name, Type::tile(*type.element, {type.columns(), type.rows()}), {given[0]});
}

Checked reshape(const Call& call, const Binding& given) {
  const Type& old = given[0].type;
  if (!is_tile(given[0])) return std::nullopt;
  std::vector<Object> extents = constants_of(given["shape"], "a shape");
  const auto open = std::ranges::find(extents, Object::of_integer(-1));
  if (open != extents.end()) {
    *open = Object::of_integer(1);
    const int others = tile_type(*old.element, Object::of_items(extents)).count();
    *open = Object::of_integer(std::max(old.count() / others, 1));
  }
  const Type type = tile_type(*old.element, Object::of_items(extents));
  if (type.count() != old.count()) refuse("{} cannot be reshaped to {}", old.name(), type.name());
  return primitive(call.name, type, {given[0]});
}

Checked squeeze(const Call& /*call*/, const Binding& given) {
  const Type& type = given[0].type;
  if (!is_tile(given[0])) return std::nullopt;
  std::vector<Object> indices(type.rank, whole_axis());
  for (int axis = 0; axis < type.rank && !given.has("axis"); ++axis) {
    if (type.extents.at(axis) == 1) indices[axis] = Object::of_integer(0);
  }
  for (Object axis :
       given.has("axis") ? constants_of(given["axis"], "'axis'") : std::vector<Object>()) {
    if (axis.integer < 0) axis.integer += type.rank;
    const auto at = static_cast<size_t>(folded(axis_of(axis, type)).integer);
    if (type.extents.at(at) != 1) refuse("axis {} of {} is longer than 1", at, type.name());
    indices[at] = Object::of_integer(0);
  }
  if (std::ranges::count(indices, whole_axis()) == 0) refuse("a tile must keep an axis");
  return subscript_tile(given[0], indices);
}

Checked broadcast(const Call& call, const Binding& given) {
  if (!is_tile(given[0])) return std::nullopt;
  const Type type = tile_type(*given[0].type.element, given["shape"]);
  const Shape from = given[0].type.axes();
  const Shape to = type.axes();
  const auto fits = [](int64_t old, int64_t extent) { return old == 1 || old == extent; };
  if (from.size() > to.size() || !std::equal(from.rbegin(), from.rend(), to.rbegin(), fits))
    refuse("{} cannot be broadcast to {}", given[0].type.name(), type.name());
  return primitive(call.name, type, {given[0]});
}

Checked assign(const Call& call, const Binding& given) {
  const Object& target = given["dst"];
  if (!is_tile(target) || !is_tile(given["src"])) return std::nullopt;
  const Object source = with_elements_of(call, given["src"], *target.type.element);
  const bool is_whole = !given.has("offset") && source.type == target.type;
  return overwrite(is_whole ? target : window(target, given["offset"], source.type.axes()), source);
}

constexpr BuiltinRow kViewRows[] = {
    {"tile_view", "t offset shape?", view},
    {"tile_slice_indexed", "t indices", view},
    {"tile_extract", "a i j? k? l? m? n?", extract},
    {"slice", "stop | start stop step?", slice},
    {"tile_transpose", "a", transpose},
    {"tile_reshape", "t shape", reshape},
    {"tile_squeeze", "t axis?", squeeze},
    {"tile_broadcast", "a shape", broadcast},
    {"tile_assign", "dst src offset?", assign},
};

}  // namespace

std::span<const BuiltinRow> tile_view_builtins() { return kViewRows; }

Object subscript_tile(const Object& tile, const std::vector<Object>& indices) {
  if (std::ranges::any_of(indices, is_tile)) return gather(tile, indices);
  const Shape axes = tile.type.axes();
  std::vector<Object> operands{tile};
  Shape kept;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axis >= indices.size()) {
      kept.push_back(axes[axis]);
      continue;
    }
    Object index = indices[axis];
    if (index.is(Kind::slice)) {
      index = folded(index);
      if (index.has_value()) refuse("a slice of a tile needs constant bounds");
      kept.push_back(std::ssize(python::positions_of(index, axes[axis])));
      if (kept.back() == 0) refuse("the slice is empty");
    }
    operands.push_back(index_of(index));
  }
  const Type& element = *tile.type.element;
  Object part =
      make({Node::Kind::subscript, kept.empty() ? element : Type::tile(element, kept)}, operands);
  if (indices.size() <= axes.size()) return part;
  if (!kept.empty() || !element.is_composite())
    refuse("{} takes at most {} indices", tile.type.name(), axes.size());
  return subscript(part, {indices.begin() + std::ssize(axes), indices.end()});
}

Object overwrite(const Object& target, const Object& value) {
  const Object place = runtime(target);
  return make({.kind = Node::Kind::assignment, .type = Type::nothing(), .overwrites = true},
              {require(value, place.type, "the value to store"), place});
}

Object unshared(const Object& value) {
  if (!is_tile(value) || is_view(*value.node) || is_collective(*value.node) ||
      value.node->is(Node::Kind::call))
    return value;
  return primitive("tile_copy", value.type, {value});
}

Object axis_of(const Object& axis, const Type& tile) {
  const Object known = folded(axis);
  if (!known.is(Kind::integer) || known.integer < 0 || known.integer >= tile.rank)
    refuse("the axis must be a constant from 0 to {}", tile.rank - 1);
  return runtime(known);
}

Object position_of(const Object& position, int rank) {
  const Type type = Type::vector(Scalar::i32, rank);
  if (position.is(Kind::none)) return zero_of(type);
  std::vector<Object> parts = items_of(position);
  if (std::cmp_not_equal(parts.size(), rank)) refuse("the offset must have {} parts", rank);
  for (Object& part : parts) {
    if (!type_of(part).is_index()) require(part, Type::of(Scalar::i32), "an offset");
    part = convert(part, Scalar::i32);
  }
  return primitive("compose", type, parts);
}

bool is_on_tiles(const Node& primitive) {
  const std::string& name = primitive.text;
  return name.starts_with("tile") || name == "untile" || name == "block_dim" ||
         (primitive.type.is(Type::Kind::tile) && name != "where");
}

bool is_view(const Node& node) {
  if (!node.type.is(Type::Kind::tile)) return false;
  return node.is(Node::Kind::subscript) || node.text == "tile_view" ||
         node.text == "tile_transpose" || node.text == "tile_reshape" ||
         node.text == "tile_broadcast";
}

bool is_collective(const Node& node) {
  if (!node.is(Node::Kind::builtin)) return node.overwrites;
  return is_on_tiles(node) && !is_view(node) && node.text != "block_dim";
}

bool is_cooperative(const Node& node) {
  if (node.is(Node::Kind::call)) return node.callee->is_cooperative;
  if (node.is(Node::Kind::update)) return node[0].is_in_tile();
  return is_collective(node) || (node.is(Node::Kind::assignment) && node[1].is_in_tile());
}

}  // namespace adjudge::language
