// Conversions, and the constructors of vectors, matrices, quaternions, transforms and structs.
#include <algorithm>

#include "device/codegen/builtins.hpp"
#include "device/codegen/python.hpp"
#include "device/codegen/selection.hpp"

namespace adjudge::codegen {
namespace {

Type with_scalar(Type type, Scalar scalar) {
  type.scalar = scalar;
  return type;
}

/// The arguments of a constructor, and what its keywords say of the type.
struct Request {
  Type type;  ///< Scalar::any and an empty shape are left to the arguments.
  Arguments values;
};

Request request_of(Builder& builder, const Type& type, const Arguments& arguments) {
  Request request{type};
  for (const Argument& argument : arguments) {
    const std::string& keyword = argument.keyword;
    Type said = request.type;
    if (keyword == "dtype") {
      said.scalar = python::scalar_of(argument.object);
      if (request.type.scalar == Scalar::any) request.type.scalar = said.scalar;
    } else if (keyword == (type.is(Type::Kind::matrix) ? "shape" : "length")) {
      said.shape = python::extents_of(builder.folded(argument.object));
      if (said.shape.size() != (type.is(Type::Kind::matrix) ? 2U : 1U))
        refuse("'{}' has the wrong number of extents", keyword);
      if (request.type.shape.empty()) request.type.shape = said.shape;
    } else {
      request.values.push_back(argument);
    }
    if (said != request.type)
      refuse("'{}' contradicts the type {}, which implies it", keyword, name_of(type));
  }
  return request;
}

/// The forms in which a type is given by named parts, with the shape of each part.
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

/// A constant of any class converts to a component; a variable must have the type already.
std::optional<Object> component(Builder& builder, const Object& object, const Type& type) {
  const Object known = builder.folded(object);
  if (known.is_literal() && type.is(Type::Kind::scalar))
    return builder.constant(type.scalar, known);
  return builder.adapt(object, type);
}

Object unit_quaternion(Builder& builder, Scalar scalar) {
  const Object zero = builder.zero(Type::of(scalar));
  return join(builder, Type::quaternion(scalar),
              {zero, zero, zero, builder.constant(scalar, Object::of_real(1))});
}

std::optional<Object> from_named_parts(Builder& builder, const Type& type,
                                       const Arguments& values) {
  for (const auto& [names, types] : named_forms(type)) {
    const Binding given(names, values);
    std::vector<Object> parts;
    for (size_t i = 0; given && i < types.size(); ++i) {
      const Argument* argument = given.argument(i);
      const auto part = argument != nullptr ? component(builder, argument->object, types[i])
                                            : unit_quaternion(builder, type.scalar);
      if (part) parts.push_back(*part);
    }
    if (parts.size() == types.size()) return join(builder, type, parts);
  }
  return std::nullopt;
}

void infer(Request& request) {
  Type& type = request.type;
  if (type.scalar == Scalar::any) {
    const auto typed = std::ranges::find_if(
        request.values, [](const Argument& value) { return !value.object.is_literal(); });
    type.scalar =
        request.values.empty()
            ? Scalar::f32
            : type_of((typed != request.values.end() ? *typed : request.values[0]).object).scalar;
  }
  if (!type.shape.empty()) return;
  const auto count = static_cast<int>(request.values.size());
  if (count == 1 && type_of(request.values[0].object).is(type.kind))
    type.shape = request.values[0].object.type.shape;
  if (count > 1 && type.is(Type::Kind::vector)) type.shape = {count};
  if (type.shape.empty())
    refuse("'{}' must be given", type.is(Type::Kind::vector) ? "length" : "shape");
}

Object composite(Builder& builder, const Type& family, const Arguments& arguments) {
  Request request = request_of(builder, family, arguments);
  infer(request);
  const Type& type = request.type;
  const Type scalar = Type::of(type.scalar);
  const Arguments& values = request.values;
  if (type.is_generic()) refuse("cannot make {} from {}", name_of(type), describe(values));
  if (values.empty()) return builder.zero(type);
  if (values.size() == 1 && with_scalar(type_of(values[0].object), type.scalar) == type)
    return convert(builder, builder.runtime(values[0].object), type.scalar);
  if (auto named = from_named_parts(builder, type, values)) return *named;
  std::vector<Object> parts;
  for (const Argument& value : values) {
    const auto part =
        value.keyword.empty() ? component(builder, value.object, scalar) : std::nullopt;
    if (part) parts.push_back(*part);
  }
  if (parts.size() == values.size() && std::cmp_equal(parts.size(), type.count()))
    return join(builder, type, parts);
  if (parts.size() == 1 && values.size() == 1) {
    return builder.emit(Op::compute,
                        {fmt::format("splat<{}>($0)", spelling_of(type)), {"$d0 += total($g0)"}},
                        parts, type);
  }
  for (const Argument& value : values) builder.runtime(value.object);
  refuse("no overload of '{}' takes {}; it takes 1 or {} of {}", name_of(type), describe(values),
         type.count(), name_of(scalar));
}

Object record(Builder& builder, const Type& type, const Arguments& arguments) {
  std::vector<Formal> formals;
  formals.reserve(type.fields.size());
  for (const std::string& field : type.fields) formals.push_back({field, true});
  const Binding given(formals, arguments);
  if (!given)
    refuse("cannot make a {} from {}: {}", type.name, describe(arguments), given.failure());
  Object result = builder.zero(type);
  for (size_t i = 0; i < formals.size(); ++i) {
    if (given.argument(i) != nullptr)
      result = replace(builder, result, {type.fields[i]}, given.argument(i)->object);
  }
  return result;
}

std::optional<Object> identity(Call& call) {
  const Binding given = call.bind(call.name == "identity" ? "n dtype" : "dtype?");
  if (!given) return std::nullopt;
  Builder& builder = call.builder;
  const Scalar scalar = given.has("dtype") ? python::scalar_of(given["dtype"]) : Scalar::f32;
  if (scalar >= Scalar::any) return std::nullopt;
  if (call.name == "quat_identity") return unit_quaternion(builder, scalar);
  const int n =
      call.name == "identity"
          ? python::extents_of(builder.folded(Object::of_items({given["n"], given["n"]})))[0]
          : 0;
  Object constant{.kind = Kind::constant,
                  .type = n > 0 ? Type::matrix(scalar, n, n) : Type::transform(scalar)};
  for (int i = 0; i < constant.type.count(); ++i)
    constant.items.push_back(Object::of_bool(n > 0 ? i % (n + 1) == 0 : i == 6));
  return builder.runtime(constant);
}

std::optional<Object> matrix_from_vectors(Call& call) {
  call.tried.emplace_back("vectors of one type");
  std::vector<Object> rows;
  for (const Argument& argument : call.arguments) {
    const Type type = type_of(argument.object);
    if (!type.is(Type::Kind::vector) || type != type_of(call.arguments[0].object))
      return std::nullopt;
    rows.push_back(call.builder.runtime(argument.object));
  }
  if (rows.empty()) return std::nullopt;
  const Type& row = rows[0].type;
  const Object matrix = join(
      call.builder, Type::matrix(row.scalar, static_cast<int>(rows.size()), row.count()), rows);
  return call.name == "matrix_from_rows"
             ? matrix
             : call_builtin({call.builder, "transpose", {{"", matrix}}});
}

std::optional<Object> set_part_of_transform(Call& call) {
  const std::string part = call.name.ends_with("translation") ? "p" : "q";
  const Binding given = call.bind("xform " + part);
  if (!given || !given["xform"].is_value_of(Type::Kind::transform)) return std::nullopt;
  call.write_back(*given.argument("xform"),
                  replace(call.builder, given["xform"], {part}, given[part]));
  return Object{};
}

}  // namespace

Object convert(Builder& builder, const Object& value, Scalar to) {
  const Object known = builder.folded(value);
  if (known.is_literal()) return builder.constant(to, known);
  const Type type = with_scalar(value.type, to);
  if (type == value.type) return value;
  if (type == Type::of(Scalar::boolean)) return builder.truth(value);
  const auto cast = [](Scalar scalar) {
    return fmt::format("math::cast<{}>", spelling_of(Type::of(scalar)));
  };
  Rule rule{cast(to) + "($0)"};
  if (is_float(to) && is_float(value.type.scalar))
    rule.adjoint = {"$d0 += " + cast(value.type.scalar) + "($g0)"};
  return builder.emit(Op::compute, rule, {value}, type);
}

Object construct(Builder& builder, const Type& type, const Arguments& arguments) {
  if (type.is(Type::Kind::structure)) return record(builder, type, arguments);
  if (!type.is_number() || type.is_generic())
    refuse("{} cannot be made in a kernel", name_of(type));
  if (type.is_composite()) return composite(builder, type, arguments);
  if (arguments.empty()) return builder.zero(type);
  const Binding given("a", arguments);
  if (!given || !type_of(given["a"]).is(Type::Kind::scalar))
    refuse("no overload of '{}' takes {}; it takes one scalar", name_of(type), describe(arguments));
  return convert(builder, given["a"], type.scalar);
}

void add_constructors(Builtins& table) {
  const std::map<std::string, Type> families{{"vector", {Type::Kind::vector}},
                                             {"matrix", {Type::Kind::matrix}},
                                             {"quaternion", Type::quaternion(Scalar::any)},
                                             {"transformation", Type::transform(Scalar::any)}};
  for (const auto& [name, family] : families)
    table[name] = [family](Call& call) { return composite(call.builder, family, call.arguments); };
  table["identity"] = table["quat_identity"] = table["transform_identity"] = identity;
  table["matrix_from_rows"] = table["matrix_from_cols"] = matrix_from_vectors;
  table["transform_set_translation"] = table["transform_set_rotation"] = set_part_of_transform;
}

}  // namespace adjudge::codegen
