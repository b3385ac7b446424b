// The types of the tile builtins.
#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

bool is_tile(const Object& object) { return object.is_value_of(Type::Kind::tile); }

Type tile_type(const Type& element, const Object& shape) {
  Type type = Type::tile(element, python::extents_of(shape));
  if (type.is_generic() || !element.is_number()) lack("{} is not supported", type.name());
  return type;
}

/// Where a tile lies in an array.
Object offset_in(const Type& array, const Type& tile, const Object& offset) {
  if (tile.rank != array.rank || *tile.element != *array.element)
    refuse("{} does not fit {}", tile.name(), array.name());
  const Type type = Type::vector(Scalar::i32, array.rank);
  if (offset.is(Kind::none)) return zero_of(type);
  std::vector<Object> parts = items_of(offset);
  if (std::cmp_not_equal(parts.size(), array.rank))
    refuse("the offset into {} must have {} parts", array.name(), array.rank);
  for (Object& part : parts) part = require(part, Type::of(Scalar::i32), "an offset");
  return primitive("compose", type, parts);
}

Checked filled_tile(const Call& call, const Binding& given) {
  const Type element = given.has("dtype")   ? python::type_named_by(given["dtype"])
                       : given.has("value") ? type_of(given["value"])
                                            : Type::of(Scalar::f32);
  const Type type = tile_type(element, given["shape"]);
  if (call.name == "tile_zeros") return primitive(call.name, type);
  const Object value = given.has("value") ? runtime(given["value"]) : Object::of_integer(1);
  return primitive("tile_full", type, {construct(element, {{"", value}})});
}

Checked load_tile(const Call& call, const Binding& given) {
  const Object& array = given["a"];
  if (!array.is_value_of(Type::Kind::array)) return std::nullopt;
  const Type type = tile_type(*array.type.element, given["shape"]);
  return primitive(call.name, type, {array, offset_in(array.type, type, given["offset"])});
}

Checked store_tile(const Call& call, const Binding& given) {
  const Object& array = given["a"];
  const Object& tile = given["t"];
  const bool adds = call.name == "tile_atomic_add";
  if (!array.is_value_of(Type::Kind::array) || !is_tile(tile) ||
      (adds && !has_atomic("add", *tile.type.element)))
    return std::nullopt;
  return primitive(call.name, adds ? tile.type : Type::nothing(),
                   {array, offset_in(array.type, tile.type, given["offset"]), tile});
}

Checked reduce_tile(const Call& call, const Binding& given) {
  const Type& type = given["a"].type;
  if (!is_tile(given["a"]) || type.scalar == Scalar::boolean ||
      (call.name != "tile_sum" && type.element->is_composite()))
    return std::nullopt;
  if (given.has("axis")) lack("'wp.{}' along an axis is not supported", call.name);
  return primitive(call.name, Type::tile(*type.element, {1}), {given["a"]});
}

Checked transpose_tile(const Call& call, const Binding& given) {
  const Type& type = given["a"].type;
  if (!is_tile(given["a"]) || type.rank != 2) return std::nullopt;
  return primitive(call.name, Type::tile(*type.element, {type.columns(), type.rows()}),
                   {given["a"]});
}

Checked tile_of_threads(const Call& call, const Binding& given) {
  const Type type = type_of(given["x"]);
  if (!type.is_number()) return std::nullopt;
  const bool whole = python::truth(given["preserve_type"]);
  Shape shape = whole ? Shape{} : type.axes();
  shape.push_back(call.block_size);
  return primitive(call.name, Type::tile(whole ? type : Type::of(type.scalar), shape),
                   {given["x"]});
}

Checked untile(const Call& call, const Binding& given) {
  const Type& type = given["a"].type;
  if (!is_tile(given["a"]) || type.rank > (type.element->is_composite() ? 1 : 3))
    return std::nullopt;
  if (type.axes().back() != call.block_size)
    refuse("the last extent of the tile must be that of the block, {}", call.block_size);
  return primitive(call.name,
                   type.rank == 1   ? *type.element
                   : type.rank == 2 ? Type::vector(type.scalar, type.rows())
                                    : Type::matrix(type.scalar, type.rows(), type.columns()),
                   {given["a"]});
}

Checked extract_element(const Call& /*call*/, const Binding& given) {
  if (!is_tile(given["a"])) return std::nullopt;
  std::vector<Object> indices;
  for (size_t i = 1; i < given.size() && given.argument(i) != nullptr; ++i)
    indices.push_back(given[i]);
  return subscript(given["a"], indices);
}

Checked multiply_tiles(const Call& call, const Binding& given) {
  const auto is_float_matrix = [](const Object& tile) {
    return is_tile(tile) && tile.type.rank == 2 && !tile.type.element->is_composite() &&
           is_float(tile.type.scalar);
  };
  const Object& a = given["a"];
  const Object& b = given["b"];
  const bool updates = given.has("out");
  if (!is_float_matrix(a) || !is_float_matrix(b) || (updates && !is_float_matrix(given["out"])))
    return std::nullopt;
  const Shape shape{a.type.rows(), b.type.columns()};
  const Object c = updates ? given["out"] : zero_of(Type::tile(*a.type.element, shape));
  if (b.type.rows() != a.type.columns() || c.type.axes() != shape)
    refuse("the shapes of {} do not make a matrix product", describe(call.arguments));
  const Object alpha = given.has("alpha") ? given["alpha"] : Object::of_real(1);
  const Object beta = given.has("beta") ? given["beta"] : Object::of_real(updates ? 1 : 0);
  if (!type_of(alpha).is(Type::Kind::scalar) || !type_of(beta).is(Type::Kind::scalar))
    return std::nullopt;
  Object product = primitive(call.name, c.type, {a, b, c, alpha, beta});
  return updates ? assignment(c, product) : product;
}

Checked block_dim(const Call& call, const Binding& /*given*/) {
  Object size = primitive(call.name, Type::of(Scalar::i32));
  size.items = {Object::of_integer(call.block_size)};
  return size;
}

constexpr BuiltinRow kTileRows[] = {
    {"tile_zeros tile_ones", "shape dtype? storage?", filled_tile},
    {"tile_full", "shape value dtype? storage?", filled_tile},
    {"tile_load", "a shape offset? storage? bounds_check? aligned?", load_tile},
    {"tile_store tile_atomic_add", "a t offset? bounds_check? aligned?", store_tile},
    {"tile_sum tile_min tile_max", "a axis?", reduce_tile},
    {"tile_transpose", "a", transpose_tile},
    {"tile_matmul", "a b out alpha? beta? | a b alpha?", multiply_tiles},
    {"tile", "x preserve_type?", tile_of_threads},
    {"untile", "a", untile},
    {"tile_extract", "a i j? k? l?", extract_element},
    {"block_dim", "", block_dim},
};

}  // namespace

std::span<const BuiltinRow> tile_builtins() { return kTileRows; }

bool is_on_tiles(const Node& primitive) {
  const std::string& name = primitive.text;
  return name.starts_with("tile") || name == "untile" || name == "block_dim" ||
         (primitive.type.is(Type::Kind::tile) && name != "where");
}

Checked tile_arithmetic(const Call& call) {
  const auto tile = std::ranges::find_if(call.arguments, is_tile, &Argument::object);
  if (tile == call.arguments.end()) return std::nullopt;
  const std::string& name = call.name;
  const bool scales = name == "mul" || name == "div";
  if (!scales && name != "add" && name != "sub" && name != "neg")
    lack("wp.{} of a tile is not supported", name);
  if (call.arguments.size() != (name == "neg" ? 1U : 2U)) return std::nullopt;
  const Type& type = tile->object.type;
  std::vector<Object> operands;
  for (const Argument& argument : call.arguments) {
    const bool is_factor = scales && !is_tile(argument.object);
    if (is_factor && type_of(argument.object).is_composite())
      lack("wp.{} of a tile and {} is not supported", name, describe(argument.object));
    const Checked operand = adapt(argument.object, is_factor ? Type::of(type.scalar) : type);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return primitive(name, type, operands);
}

}  // namespace adjudge::language
