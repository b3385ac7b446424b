// Calls of types: conversions, and the constructors of numbers and structs.
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

/// Takes out the keywords that speak of the type. A named type's own may be repeated.
Type with_type_keywords(const Type& named, Arguments& arguments) {
  Type type = named;
  const char* size = named.is(Type::Kind::matrix) ? "shape" : "length";
  std::erase_if(arguments, [&](const Argument& argument) {
    if (argument.keyword == "dtype") {
      type.scalar = python::scalar_of(argument.object);
    } else if (argument.keyword == size) {
      const Shape shape = python::extents_of(argument.object);
      if (shape.size() != named.axes().size()) refuse("'{}' has the wrong number of extents", size);
      type.extents = Type::tile(named, shape).extents;
    } else {
      return false;
    }
    if (!named.admits(type))
      refuse("'{}' contradicts the type {}, which implies it", argument.keyword, named.name());
    return true;
  });
  return type;
}

Type inferred(Type type, const Arguments& values) {
  if (type.scalar == Scalar::any) {
    const auto typed = std::ranges::find_if(
        values, [](const Argument& each) { return !each.object.is_literal(); });
    type.scalar = values.empty()
                      ? Scalar::f32
                      : type_of((typed != values.end() ? *typed : values[0]).object).scalar;
  }
  if (type.count() > 0) return type;
  if (values.size() == 1 && type_of(values[0].object).is(type.kind))
    return type_of(values[0].object).with_scalar(type.scalar);
  if (values.size() < 2 || !type.is(Type::Kind::vector))
    refuse("'{}' must be given", type.is(Type::Kind::vector) ? "length" : "shape");
  return Type::vector(type.scalar, static_cast<int>(values.size()));
}

/// A constant or an integer converts to a component. A float must have the type already.
std::optional<Object> component_of(const Object& object, const Type& type) {
  const Type own = type_of(object);
  if (type.is(Type::Kind::scalar) && own.is(Type::Kind::scalar) &&
      (folded(object).is_literal() || !is_float(own.scalar)))
    return convert(object, type.scalar);
  return adapt(object, type);
}

/// The forms in which a type is given by named parts, with the type of each part.
std::vector<std::pair<const char*, std::vector<Type>>> named_forms(const Type& type) {
  const Type scalar = Type::of(type.scalar);
  const Type three = Type::vector(type.scalar, 3);
  if (type.is(Type::Kind::quaternion))
    return {{"x y z w", {4, scalar}}, {"ijk real", {three, scalar}}};
  if (type.is(Type::Kind::transform)) return {{"p q?", {three, Type::quaternion(type.scalar)}}};
  if (type == Type::vector(type.scalar, 6))
    return {{"w v", {three, three}}, {"wx wy wz vx vy vz", {6, scalar}}};
  return {};
}

std::optional<Object> from_named_parts(const Type& type, const Arguments& values) {
  for (const auto& [names, types] : named_forms(type)) {
    const Binding given(names, values);
    std::vector<Object> parts;
    for (size_t i = 0; given && i < types.size(); ++i) {
      const auto part =
          given.argument(i) != nullptr ? component_of(given[i], types[i]) : identity_of(types[i]);
      if (part) parts.push_back(*part);
    }
    if (parts.size() == types.size()) return primitive("compose", type, parts);
  }
  return std::nullopt;
}

Object composite(const Type& named, Arguments values) {
  const Type partial = with_type_keywords(named, values);
  const Type type = inferred(partial, values);
  const Type scalar = Type::of(type.scalar);
  if (type.is_generic()) refuse("cannot make {} from {}", type.name(), describe(values));
  if (values.empty()) return zero_of(type);
  if (values.size() == 1 && type_of(values[0].object).with_scalar(type.scalar) == type)
    return convert(values[0].object, type.scalar);
  if (auto result = from_named_parts(type, values)) return *result;
  std::vector<Object> parts;
  for (const Argument& value : values) {
    const auto part = value.keyword.empty() ? component_of(value.object, scalar) : std::nullopt;
    if (part) parts.push_back(*part);
  }
  if (parts.size() == values.size() && std::cmp_equal(parts.size(), type.count()))
    return primitive("compose", type, parts);
  if (parts.size() == 1 && values.size() == 1) return primitive("splat", type, parts);
  for (const Argument& value : values) runtime(value.object);
  refuse("no overload of '{}' takes {}; it takes 1 or {} of {}", type.name(), describe(values),
         type.count(), scalar.name());
}

Object structure(const Type& type, const Arguments& arguments) {
  std::vector<Formal> formals;
  for (const auto& field : type.fields()) formals.push_back({field.first, true});
  const Binding given(formals, arguments);
  if (!given)
    refuse("cannot make a {} from {}: {}", type.name(), describe(arguments), given.failure());
  std::vector<Object> fields;
  for (const auto& [name, wanted] : type.fields()) {
    fields.push_back(given.argument(fields.size()) == nullptr
                         ? zero_of(wanted)
                         : require(given[name], wanted, fmt::format("the field '{}'", name)));
  }
  return make({Node::Kind::record, type}, fields);
}

}  // namespace

Object construct(const Type& type, const Arguments& arguments) {
  if (type.is(Type::Kind::structure)) return structure(type, arguments);
  if (type.is_composite()) return composite(type, arguments);
  if (!type.is_number() || type.is_generic()) refuse("{} cannot be made in a kernel", type.name());
  if (arguments.empty()) return convert(Object::of_integer(0), type.scalar);
  const Binding given("a", arguments);
  if (given && given[0].is(Kind::path)) runtime(given[0]);
  if (!given || !type_of(given[0]).is(Type::Kind::scalar))
    refuse("no overload of '{}' takes {}; it takes one scalar", type.name(), describe(arguments));
  return convert(given[0], type.scalar);
}

}  // namespace adjudge::language
