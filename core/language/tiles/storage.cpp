// Making tiles, and moving values between them and arrays or threads.
#include <cmath>

#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

bool is_element(const Type& type) { return type.is_number() || type.is(Type::Kind::structure); }

bool is_stack(const Object& object) {
  return object.is_value_of(Type::Kind::structure) && object.type.layout->name == "tile_stack";
}

Type element_named(const Binding& given, const Type& fallback = Type::of(Scalar::f32)) {
  return given.has("dtype") ? python::type_named_by(given["dtype"]) : fallback;
}

bool is_turned_off(const Object& flag) {
  if (folded(flag).has_value()) refuse("this option must be a constant");
  return !flag.is(Kind::none) && !python::truth(folded(flag));
}

Checked blank(const Call& call, const Binding& given) {
  return primitive(call.name, tile_type(element_named(given), given["shape"]));
}

Checked filled(const Call& /*call*/, const Binding& given) {
  const Object value = given.has("value") ? given["value"] : Object::of_integer(1);
  const Type element =
      element_named(given, given.has("value") ? type_of(value) : Type::of(Scalar::f32));
  const Type type = tile_type(element, given["shape"]);
  if (type_of(value) == element) return primitive("tile_full", type, {value});
  if (!element.is_number() || !type_of(value).is(Type::Kind::scalar)) return std::nullopt;
  const Object scalar = convert(given.has("value") ? runtime(value) : value, element.scalar);
  return primitive("tile_full", type, {construct(element, {{"", scalar}})});
}

/// Its length is counted in the elements' own type.
Checked arange(const Call& call, const Binding& given) {
  const Type element = element_named(given);
  if (!element.is(Type::Kind::scalar) || element.scalar == Scalar::boolean) return std::nullopt;
  const auto held = [&](const char* name, int fallback) {
    const Object limit = given.has(name) ? folded(given[name]) : Object::of_integer(fallback);
    if (!limit.is_literal()) refuse("the limits of wp.tile_arange must be constants");
    const Object number = python::construct(element, {{"", limit}}).items[0];
    if (element.is_index() && number.number() != limit.number())
      refuse("{} does not fit in {}", limit.number(), element.name());
    return element.is_index()
               ? number
               : Object::of_real(format_of(dtype_of(element.scalar)).round(limit.number()));
  };
  const Object start = held("start", 0);
  const Object stop = held("stop", 0);
  const Object step = held("step", 1);
  if (step.number() == 0) refuse("the step of wp.tile_arange must not be 0");
  const double trips = (stop.number() - start.number()) / step.number();
  const Wide count =
      element.is_index() ? python::length_of_range(start.integer, stop.integer, step.integer)
      : trips > 0 ? static_cast<Wide>(std::clamp(
                        std::ceil(format_of(dtype_of(element.scalar)).round(trips)), 1.0, 0x1p62))
                  : 0;
  return primitive(call.name, tile_type(element, Object::of_integer(count)),
                   {convert(start, element.scalar), convert(step, element.scalar)});
}

/// Loads, stores and atomic additions.
Checked transfer(const Call& call, const Binding& given) {
  const Object& array = given["a"];
  const bool loads = call.name.starts_with("tile_load");
  if (!array.is_value_of(Type::Kind::array) || (!loads && !is_tile(given["t"])))
    return std::nullopt;
  const Type& element = *array.type.element;
  const Type type = loads ? tile_type(element, given["shape"]) : given["t"].type;
  if (type.rank != array.type.rank || *type.element != element)
    refuse("{} does not fit {}", type.name(), array.type.name());
  if (call.name.starts_with("tile_atomic") && element.is_number() && !has_atomic("add", element))
    return std::nullopt;
  std::vector<Object> operands{array, position_of(given["offset"], type.rank)};
  if (!loads) operands.push_back(given["t"]);
  if (given.has("indices")) {
    const Object axis = axis_of(given.has("axis") ? given["axis"] : Object::of_integer(0), type);
    const int extent = type.extents.at(static_cast<size_t>(folded(axis).integer));
    operands.push_back(
        require(given["indices"], Type::tile(Type::of(Scalar::i32), {extent}), "'indices'"));
    operands.push_back(axis);
  }
  Object result =
      primitive(call.name, call.name.starts_with("tile_store") ? Type::nothing() : type, operands);
  result.node->index = is_turned_off(given["bounds_check"]) ? 1 : 0;
  return result;
}

Checked of_threads(const Call& call, const Binding& given) {
  const Type type = type_of(given["x"]);
  if (!is_element(type)) return std::nullopt;
  const bool whole = python::truth(folded(given["preserve_type"])) || !type.is_composite() ||
                     type.is(Type::Kind::transform);
  Shape shape = whole ? Shape{} : type.axes();
  shape.push_back(call.block_size);
  return primitive(call.name, Type::tile(whole ? type : Type::of(type.scalar), shape),
                   {given["x"]});
}

Checked untile(const Call& call, const Binding& given) {
  const Type& type = given["a"].type;
  if (!is_tile(given["a"]) || type.rank > (type.element->is(Type::Kind::scalar) ? 3 : 1))
    return std::nullopt;
  if (type.axes().back() != call.block_size)
    refuse("the last extent of the tile must be that of the block, {}", call.block_size);
  return primitive(call.name,
                   type.rank == 1   ? *type.element
                   : type.rank == 2 ? Type::vector(type.scalar, type.rows())
                                    : Type::matrix(type.scalar, type.rows(), type.columns()),
                   {given["a"]});
}

Checked from_thread(const Call& call, const Binding& given) {
  const Object value = runtime(given["value"]);
  const Checked thread = adapt(given["thread_idx"], Type::of(Scalar::i32));
  if (!thread) return std::nullopt;
  return primitive(call.name, tile_type(value.type, given["shape"]), {value, *thread});
}

Checked block_dim(const Call& call, const Binding& /*given*/) {
  Object size = primitive(call.name, Type::of(Scalar::i32));
  size.items = {Object::of_integer(call.block_size)};
  return size;
}

Checked scatter(const Call& call, const Binding& given) {
  const Object& tile = given["a"];
  std::vector<Object> indices;
  for (const char* name : {"i", "j", "k", "l"}) {
    if (given.has(name)) indices.push_back(given[name]);
  }
  if (!is_tile(tile) || std::ssize(indices) != tile.type.rank) return std::nullopt;
  const Checked value = adapt(given["value"], *tile.type.element);
  const Checked has_value = adapt(given["has_value"], Type::of(Scalar::boolean));
  if (!value || !has_value) return std::nullopt;
  const Object changed =
      primitive(call.name, tile.type,
                {tile, position_of(Object::of_items(indices), tile.type.rank), *value, *has_value});
  changed.node->index = is_turned_off(given["atomic"]) ? 1 : 0;
  return overwrite(tile, changed);
}

Checked new_stack(const Call& /*call*/, const Binding& given) {
  const Type type = stack_type(python::type_named_by(given["dtype"]), given["capacity"]);
  return make({Node::Kind::record, type}, {primitive("tile_empty", type.fields()[0].second),
                                           primitive("tile_zeros", type.fields()[1].second)});
}

Checked use_stack(const Call& call, const Binding& given) {
  const Object& stack = given["s"];
  if (!is_stack(stack)) return std::nullopt;
  const Object count = select(stack, "count");
  if (call.name == "tile_stack_count") return subscript_tile(count, {Object::of_integer(0)});
  if (call.name == "tile_stack_clear") return overwrite(count, primitive("tile_zeros", count.type));
  const Type& element = *stack.type.fields()[0].second.element;
  std::vector<Object> operands{stack};
  Type own = Type::of(Scalar::i32);
  if (call.name == "tile_stack_pop") {
    own = Type::tuple({element, own});
  } else {
    operands.push_back(require(given["value"], element, "the value"));
    operands.push_back(require(given["has_value"], Type::of(Scalar::boolean), "'has_value'"));
  }
  const Type both = Type::tuple({stack.type, own});
  const Object change =
      make({.kind = Node::Kind::assignment, .type = both, .overwrites = true},
           {primitive(call.name, both, operands), make({Node::Kind::record, both}, {stack, {}})});
  return items_of(change)[1];
}

constexpr BuiltinRow kStorageRows[] = {
    {"tile_zeros tile_empty", "shape dtype? storage?", blank},
    {"tile_ones", "shape dtype? storage?", filled},
    {"tile_full", "shape value dtype? storage?", filled},
    {"tile_arange",
     "start stop step dtype? storage? | start stop dtype? storage? | stop dtype? storage?", arange},
    {"tile_load", "a shape offset? storage? bounds_check? aligned?", transfer},
    {"tile_store tile_atomic_add", "a t offset? bounds_check? aligned?", transfer},
    {"tile_load_indexed", "a indices shape offset? axis? storage?", transfer},
    {"tile_store_indexed tile_atomic_add_indexed", "a indices t offset? axis?", transfer},
    {"tile", "x preserve_type?", of_threads},
    {"untile", "a", untile},
    {"tile_from_thread", "shape value thread_idx storage?", from_thread},
    {"block_dim", "", block_dim},
    {"tile_scatter_add",
     "a i value has_value atomic? | a i j value has_value atomic? | "
     "a i j k value has_value atomic? | a i j k l value has_value atomic?",
     scatter},
    {"tile_scatter_masked",
     "a i value has_value | a i j value has_value | a i j k value has_value | "
     "a i j k l value has_value",
     scatter},
    {"tile_stack", "capacity dtype", new_stack},
    {"tile_stack_push", "s value has_value", use_stack},
    {"tile_stack_pop tile_stack_clear tile_stack_count", "s", use_stack},
};

}  // namespace

std::span<const BuiltinRow> tile_storage_builtins() { return kStorageRows; }

Type tile_type(const Type& element, const Object& shape) {
  Type type = Type::tile(element, python::extents_of(shape));
  if (type.is_generic() || !is_element(element)) lack("{} is not supported", type.name());
  return type;
}

Type stack_type(const Type& element, const Object& capacity) {
  return Type::structure("tile_stack", {{"items", tile_type(element, capacity)},
                                        {"count", Type::tile(Type::of(Scalar::i32), {1})}});
}

}  // namespace adjudge::language
