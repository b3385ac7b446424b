#include "core/language/values.hpp"

#include <functional>
#include <numeric>

#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"

namespace adjudge::language {
namespace {

Object constant_of(const Type& type, const std::vector<Object>& numbers) {
  Node node{Node::Kind::constant, type};
  for (const Object& number : numbers) {
    node.components.push_back(
        is_float(type.scalar)
            ? Component{.real = number.number()}
            : Component{
                  .integer = static_cast<int64_t>(
                      python::construct(Type::of(type.scalar), {{"", number}}).items[0].integer)});
  }
  Object value = make(std::move(node));
  if (!type.is_composite()) value.items = python::construct(type, {{"", numbers[0]}}).items;
  return value;
}

Object record_of(const Type& type, const std::vector<Object>& fields) {
  Object record = make({Node::Kind::record, type}, fields);
  const Object known = folded(Object::of_items(fields, type.layout->name));
  if (!known.has_value()) record.items = {known};
  return record;
}

Object field_of(const Object& record, size_t index) {
  Object field =
      make({.kind = Node::Kind::field, .type = record.type.fields()[index].second, .index = index},
           {record});
  if (record.type.is(Type::Kind::tuple) && !record.items.empty())
    field.items = {record.items[0].items[index]};
  return field;
}

Object extent_of(const Object& whole, int axis) {
  Object extent = primitive("extent", Type::of(Scalar::i32), {whole});
  extent.node->index = axis;
  return extent;
}

Object slice_of(int start, int stop) {
  return {.kind = Kind::slice, .items = {Object::of_integer(start), Object::of_integer(stop), {}}};
}

/// Slices of a number decide its type, so `indices` get their constant bounds.
Type part_of_number(const Type& whole, std::vector<Object>& indices) {
  const Shape axes = whole.axes();
  if (indices.size() > axes.size())
    refuse("{} takes at most {} indices", whole.name(), axes.size());
  std::vector<int> kept;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axis >= indices.size()) {
      kept.push_back(whole.extents.at(axis));
    } else if (indices[axis].is(Kind::slice)) {
      indices[axis] = folded(indices[axis]);
      if (indices[axis].has_value()) refuse("a slice of {} needs constant bounds", whole.name());
      kept.push_back(static_cast<int>(python::positions_of(indices[axis], axes[axis]).size()));
      if (kept.back() == 0) refuse("the slice is empty");
    }
  }
  return kept.empty()       ? Type::of(whole.scalar)
         : kept.size() == 1 ? Type::vector(whole.scalar, kept[0])
                            : Type::matrix(whole.scalar, kept[0], kept[1]);
}

/// Warp hands a variable to a call as it is once all arguments have run, and one of those may draw
/// from it.
void read_states_last(Node& call) {
  const auto is_state = [&](size_t i) {
    return call[i].is(Node::Kind::variable) && call[i].type == Type::of(Scalar::u32);
  };
  const auto assigns = [](const Node& node) { return node.is(Node::Kind::assignment); };
  std::vector<size_t> order(call.operands.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::none_of(order, is_state) || !call.has(assigns)) return;
  std::ranges::stable_partition(order, std::not_fn(is_state));
  call.order = std::move(order);
}

}  // namespace

Object make(Node node, const std::vector<Object>& operands) {
  for (const Object& operand : operands)
    node.operands.push_back(operand.is(Kind::none) ? std::make_shared<Node>()
                                                   : runtime(operand).node);
  if (node.is(Node::Kind::builtin) || node.is(Node::Kind::call)) read_states_last(node);
  return {.kind = Kind::value, .type = node.type, .node = std::make_shared<Node>(std::move(node))};
}

void locate(Node& node, const Location& where) {
  if (node.where.file != nullptr) return;
  node.where = where;
  for (const auto& operand : node.operands) locate(*operand, where);
}

Object runtime(const Object& object) {
  if (object.is(Kind::value)) return object;
  if (object.is(Kind::constant)) return constant_of(object.type, object.items);
  if (object.is(Kind::path) && !object.text.starts_with("builtins."))
    lack("{} has no value that is known while compiling", describe(object));
  if (object.is_literal()) return *adapt(object, type_of(object));
  if (!object.is(Kind::tuple)) refuse("{} cannot be used as a value", describe(object));
  std::vector<Object> items;
  items.reserve(object.items.size());
  for (const Object& item : object.items) items.push_back(runtime(item));
  if (object.text != "shape") return record_of(type_of(object), items);
  items.resize(4, Object::of_integer(0));
  return primitive("compose", type_of(object), items);
}

std::optional<Object> adapt(const Object& object, const Type& type) {
  if (object.is(Kind::tuple) && type.is(Type::Kind::tuple) &&
      object.items.size() == type.fields().size() && object.text.empty()) {
    std::vector<Object> items;
    for (const auto& [name, wanted] : type.fields()) {
      const std::optional<Object> item = adapt(object.items[items.size()], wanted);
      if (!item) return std::nullopt;
      items.push_back(*item);
    }
    return record_of(type, items);
  }
  if (!object.is_literal()) {
    if (type.is(Type::Kind::any) || type_of(object) != type) return std::nullopt;
    return runtime(object);
  }
  const bool same_class = object.is(Kind::real)      ? is_float(type.scalar)
                          : object.is(Kind::integer) ? is_integer(type.scalar)
                                                     : type.scalar == Scalar::boolean;
  if (!type.is(Type::Kind::scalar) || !same_class) return std::nullopt;
  // A mask or a hash constant may fill the sign bit, as in Warp.
  const Wide patterns = Wide{1} << (8 * size_of(type.scalar));
  if (object.integer >= patterns || object.integer < -patterns / 2)
    refuse("{} does not fit in {}", object.integer, type.name());
  return constant_of(type, {object});
}

Object require(const Object& object, const Type& type, std::string_view what) {
  if (auto adapted = adapt(object, type)) return *adapted;
  refuse("{} must be {}, not {}", what, type.name(),
         describe(object.is(Kind::path) ? runtime(object) : object));
}

Object condition_of(const Object& object) {
  if (!object.has_value() && !object.is(Kind::path) && !object.is(Kind::constant))
    return runtime(Object::of_bool(python::truth(object)));
  Object value = runtime(object);
  if (!value.type.is(Type::Kind::scalar) && !value.type.is(Type::Kind::array))
    refuse("{} cannot be a condition", describe(object));
  return value;
}

Object convert(const Object& object, Scalar to) {
  if (object.is_literal()) return constant_of(Type::of(to), {object});
  Object value = runtime(object);
  if (value.type.scalar == to) return value;
  Object result = primitive("cast", value.type.with_scalar(to), {value});
  if (const Object known = folded(value); known.is_literal() && !known.is(Kind::real))
    result.items = python::construct(result.type, {{"", known}}).items;
  return result;
}

Object identity_of(const Type& type) {
  if (type.is_generic()) refuse("no identity is {}", type.name());
  std::vector<Object> numbers;
  numbers.reserve(type.count());
  for (int i = 0; i < type.count(); ++i) {
    numbers.push_back(Object::of_bool(type.is(Type::Kind::matrix) ? i % (type.rows() + 1) == 0
                                                                  : i == type.count() - 1));
  }
  return python::construct(type, {{"", Object::of_items(numbers)}});
}

Object select(const Object& base, const std::string& name) {
  const Type type = base.is(Kind::tuple) ? Type{} : type_of(base);
  if (type.is(Type::Kind::structure)) {
    const auto field = std::ranges::find(type.fields(), name, &Fields::value_type::first);
    if (field == type.fields().end()) refuse("{} has no field '{}'", type.name(), name);
    return field_of(base, field - type.fields().begin());
  }
  if (type.is(Type::Kind::array) && name == "ptr")
    return primitive("pointer", Type::of(Scalar::u64), {base});
  if (type.is(Type::Kind::array) && name == "shape") {
    Object shape = Object::of_items({}, "shape");
    for (int axis = 0; axis < type.rank; ++axis) shape.items.push_back(extent_of(base, axis));
    return shape;
  }
  if (type.is(Type::Kind::texture)) {
    const std::vector<std::string> extents = words_of("width height depth");
    const auto axis = std::ranges::find(extents, name) - extents.begin();
    if (axis < type.rank) return extent_of(base, static_cast<int>(axis));
  }
  if (type.is(Type::Kind::transform) && name == "p") return subscript(base, {slice_of(0, 3)});
  if (type.is(Type::Kind::transform) && name == "q") {
    Object rotation = subscript(base, {slice_of(3, 7)});
    rotation.type = rotation.node->type = Type::quaternion(type.scalar);
    return rotation;
  }
  if (type.is(Type::Kind::vector) || type.is(Type::Kind::quaternion)) {
    const size_t axis = std::string_view("xyzw").substr(0, type.rows()).find(name);
    if (name.size() == 1 && axis != std::string_view::npos)
      return subscript(base, {Object::of_integer(axis)});
  }
  return python::attribute(base, name);
}

Object index_of(const Object& index) {
  if (index.is(Kind::slice)) {
    std::vector<Object> parts = index.items;
    for (Object& part : parts) part = part.is(Kind::none) ? part : index_of(part);
    return make({Node::Kind::slice}, parts);
  }
  Object value = runtime(index);
  if (!value.type.is_index()) refuse("an index must be an integer, not {}", describe(index));
  return value;
}

Object subscript(const Object& base, const std::vector<Object>& indices) {
  if (indices.empty()) refuse("a subscript needs an index");
  if (is_range(base)) refuse("a range has no subscript in a kernel");
  if (is_tile(base)) return subscript_tile(base, indices);
  const Object known = folded(indices[0]);
  if (base.is(Kind::tuple) && base.text == "shape" &&
      (!known.is(Kind::integer) || known.integer >= std::ssize(base.items)))
    return subscript(runtime(base), indices);
  if (base.is(Kind::tuple) || base.is_value_of(Type::Kind::tuple)) {
    if (known.has_value()) refuse("an index of a tuple or list must be a constant");
    return python::subscript(Object::of_items(items_of(base)), indices);
  }
  const bool is_plain_item =
      base.is(Kind::constant) && base.type.axes().size() == 1 && indices[0].is_literal();
  const Type type = type_of(base);
  if (is_plain_item || (!type.is_composite() && !type.element))
    return python::subscript(base, indices);

  std::vector<Object> operands = indices;
  const auto slices = static_cast<int>(std::ranges::count(indices, Kind::slice, &Object::kind));
  const auto count = static_cast<int>(indices.size());
  Type part;
  if (type.is_composite()) {
    part = part_of_number(type, operands);
  } else {
    if (count > type.rank) refuse("{} takes at most {} indices", type.name(), type.rank);
    const int rank = type.rank - count + slices;
    part = rank == 0 ? *type.element : Type::array(*type.element, rank);
  }
  for (Object& operand : operands) operand = index_of(operand);
  operands.insert(operands.begin(), base);
  return make({Node::Kind::subscript, part}, operands);
}

std::vector<Object> items_of(const Object& object) {
  if (object.is(Kind::tuple)) return object.items;
  if (!object.is_value_of(Type::Kind::tuple)) return {object};
  std::vector<Object> items;
  items.reserve(object.type.fields().size());
  for (size_t i = 0; i < object.type.fields().size(); ++i) items.push_back(field_of(object, i));
  return items;
}

Object assignable(Object target) {
  const Node* root = target.node.get();
  if (root != nullptr && (root->is_in_tile() || is_view(*root))) return target;
  while (root != nullptr && !root->is_in_memory() &&
         (root->is(Node::Kind::field) ||
          (root->is(Node::Kind::subscript) && !root->type.is(Type::Kind::array))))
    root = root->operands[0].get();
  if (root == nullptr || (!root->is(Node::Kind::variable) && !root->is_in_memory()))
    refuse("only a local variable, a part of one, or an element of an array can be assigned to");
  return target;
}

Object assignment(const Object& target, const Object& value) {
  Object place = target;
  if (target.is(Kind::tuple)) {
    for (const Object& item : target.items) assignable(item);
    place = runtime(target);
  } else {
    assignable(target);
  }
  return make({Node::Kind::assignment, Type::nothing()},
              {require(value, place.type, "the value to store"), place});
}

}  // namespace adjudge::language
