#include "core/language/object.hpp"

namespace adjudge::language {

std::optional<Object> literal_of(const syntax::Expression& expression) {
  using Syntax = syntax::Expression::Kind;
  switch (expression.kind) {
    case Syntax::integer:
      return Object::of_integer(expression.integer);
    case Syntax::real:
      return Object::of_real(expression.real);
    case Syntax::boolean:
      return Object::of_bool(expression.integer != 0);
    case Syntax::string:
      return Object::of_text(expression.text);
    case Syntax::none:
      return Object{};
    default:
      return std::nullopt;
  }
}

Type type_of(const Object& object) {
  if (object.is(Kind::boolean)) return Type::of(Scalar::boolean);
  if (object.is(Kind::integer)) return Type::of(Scalar::i32);
  if (object.is(Kind::real)) return Type::of(Scalar::f32);
  if (!object.is(Kind::tuple))
    return object.is(Kind::value) || object.is(Kind::constant) ? object.type : Type{};
  if (object.text == "shape") return Type::vector(Scalar::i32, 4);
  std::vector<Type> items;
  for (const Object& item : object.items) {
    if (items.emplace_back(type_of(item)).is(Type::Kind::any)) return {};
  }
  return Type::tuple(items, object.text.empty() ? "tuple" : object.text);
}

bool is_range(const Object& object) {
  const Type type = type_of(object);
  return type.is(Type::Kind::tuple) && type.layout->name != "tuple";
}

Object folded(const Object& object) {
  const bool holds_one = object.is(Kind::constant)
                             ? !object.type.is_composite()
                             : object.is(Kind::value) && !object.items.empty();
  if (holds_one) return object.items[0];
  Object result = object;
  for (Object& item : result.items) item = folded(item);
  return result;
}

std::string describe(const Object& object) {
  switch (object.kind) {
    case Kind::none:
      return "None";
    case Kind::text:
      return "a string";
    case Kind::tuple:
      return "a tuple or list";
    case Kind::dictionary:
      return "a dictionary";
    case Kind::slice:
      return "a slice";
    case Kind::type:
      return "the type " + object.type.name();
    case Kind::path:
      if (object.text.starts_with("builtins.")) return "'" + object.text.substr(9) + "'";
      return "'" + (object.text.starts_with("warp.") ? "wp" + object.text.substr(4) : object.text) +
             "'";
    case Kind::function:
      return "the function " + object.overloads.back().definition->text;
    case Kind::module:
      return "the module " + object.text;
    case Kind::host_class:
      return "the class " + object.overloads.back().definition->text;
    default:
      return type_of(object).name();
  }
}

}  // namespace adjudge::language
