#include "device/codegen/object.hpp"

namespace adjudge::codegen {

bool is_sequence(const syntax::Expression& expression) {
  using Syntax = syntax::Expression::Kind;
  return expression.kind == Syntax::tuple || expression.kind == Syntax::list;
}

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
  return object.is_runtime() || object.is(Kind::constant) ? object.type : Type{};
}

std::string describe(const Object& object) {
  switch (object.kind) {
    case Kind::none:
      return "None";
    case Kind::text:
      return "a string";
    case Kind::tuple:
      return "a tuple or list";
    case Kind::slice:
      return "a slice";
    case Kind::type:
      return "the type " + name_of(object.type);
    case Kind::path:
      return "'" + spoken_path(object.text) + "'";
    case Kind::function:
      return "the function " + object.overloads.back().definition->text;
    case Kind::host_class:
      return "the class " + object.overloads.back().definition->text;
    default:
      return name_of(type_of(object));
  }
}

std::string spoken_path(const std::string& path) {
  if (path.starts_with("builtins.")) return path.substr(path.find('.') + 1);
  return path.starts_with("warp.") ? "wp" + path.substr(path.find('.')) : path;
}

Values leaves_of(const Object& object) {
  if (object.is(Kind::value)) return {object.id};
  Values leaves;
  for (const Object& item : object.items) {
    const Values inner = leaves_of(item);
    leaves.insert(leaves.end(), inner.begin(), inner.end());
  }
  return leaves;
}

}  // namespace adjudge::codegen
