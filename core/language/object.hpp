// What a name or an expression stands for while a source file is checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/language/tree.hpp"

namespace adjudge::language {

struct Scope;

/// A `def` or a `class`, and where its free names are looked up.
struct Closure {
  const syntax::Statement* definition;
  const Scope* scope;
  auto operator<=>(const Closure&) const = default;
};

/// Holds any int64 or uint64.
using Wide = __int128;

struct Object {
  enum class Kind : uint8_t {
    none,
    boolean,     ///< `integer`
    integer,     ///< `integer`. Like `real`, it has no type until it is used.
    real,        ///< `real`
    text,        ///< `text`
    tuple,       ///< `items`; also a list. `text` tells a "range", "reversed" or array "shape".
    dictionary,  ///< Keys and values in turn, in `items`
    slice,       ///< Three `items`
    type,        ///< `type`. If calling it gives a plain Python number, its path is in `text`.
    path,        ///< `text`, a module or something in one: "warp.sin", "builtins.range"
    function,    ///< `overloads`, oldest first
    host_class,  ///< `overloads`, one, whose scope is the class's body
    constant,    ///< A number of `type`, made by host code, with its components in `items`
    value,       ///< What `node` computes, of `type`. If that is known, it is the one of `items`.
    module,      ///< `text`, the dotted name of one whose source is followed
  };

  Kind kind = Kind::none;
  Wide integer = 0;
  double real = 0;
  std::string text;
  Type type;
  std::vector<Object> items;
  std::vector<Closure> overloads;
  std::shared_ptr<Node> node;

  static Object of_bool(bool value) { return {.kind = Kind::boolean, .integer = value ? 1 : 0}; }
  static Object of_integer(Wide value) { return {.kind = Kind::integer, .integer = value}; }
  static Object of_real(double value) { return {.kind = Kind::real, .real = value}; }
  static Object of_text(std::string value) {
    return {.kind = Kind::text, .text = std::move(value)};
  }
  static Object of_path(std::string value) {
    return {.kind = Kind::path, .text = std::move(value)};
  }
  static Object of_type(Type value) { return {.kind = Kind::type, .type = std::move(value)}; }
  static Object of_items(std::vector<Object> items, std::string tag = "") {
    return {.kind = Kind::tuple, .text = std::move(tag), .items = std::move(items)};
  }

  bool is(Kind other) const { return kind == other; }
  bool is_path(std::string_view path) const { return is(Kind::path) && text == path; }
  /// A bool, an integer or a float that has no type yet.
  bool is_literal() const { return kind >= Kind::boolean && kind <= Kind::real; }
  bool is_value_of(Type::Kind other) const { return is(Kind::value) && type.is(other); }
  /// Whether it, or a part of it, is computed in a kernel.
  bool has_value() const {
    return is(Kind::value) || std::ranges::any_of(items, &Object::has_value);
  }
  double number() const { return is(Kind::real) ? real : static_cast<double>(integer); }
  bool operator==(const Object&) const = default;
};

using Kind = Object::Kind;

/// The literal that an expression is, if it is one.
std::optional<Object> literal_of(const syntax::Expression& expression);

/// The type that it has in a kernel, or would have if nothing else decided; Kind::any if none.
Type type_of(const Object& object);
/// A kernel's `range`, or its reverse. It holds its three limits as a tuple does, but is none.
bool is_range(const Object& object);

/// Each scalar whose value is known as the literal that it is; anything else as it comes.
Object folded(const Object& object);

/// For messages: "float32", "a tuple", "the type vec3f".
std::string describe(const Object& object);

}  // namespace adjudge::language
