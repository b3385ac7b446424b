// What a name or an expression stands for while a kernel is compiled.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "core/language/syntax/tree.hpp"
#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

/// A fault in the user's source, found by code that does not know where. The innermost expression
/// or statement that is being compiled adds the place.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
}

struct Scope;

/// A `def` or a `class`, and where its free names are looked up.
struct Closure {
  const syntax::Statement* definition;
  const Scope* scope;
  bool operator==(const Closure&) const = default;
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
    tuple,       ///< `items`; also a list, and the results of a call
    slice,       ///< Three `items`
    type,        ///< `type`, and for Python's bool, int and float also their path in `text`
    path,        ///< `text`, a module or something in one: "warp.sin", "builtins.range"
    function,    ///< `overloads`, oldest first
    host_class,  ///< `overloads`, one, whose scope is the class's body
    constant,    ///< A number of `type`, made by host code, with its components in `items`
    // These exist only in a kernel.
    value,      ///< `id`, of `type`
    aggregate,  ///< The fields of `type` in `items`
    unset,      ///< A variable that a loop assigns, before it does. `id` is the builder's own.
    poison,     ///< A variable that may not be read. `text` says why.
  };

  Kind kind = Kind::none;
  Wide integer = 0;
  double real = 0;
  std::string text;
  Type type;
  std::vector<Object> items;
  std::vector<Closure> overloads;
  ValueId id = -1;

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
  static Object of_items(std::vector<Object> items) {
    return {.kind = Kind::tuple, .items = std::move(items)};
  }

  bool is(Kind other) const { return kind == other; }
  /// A bool, an integer or a float that has no type yet.
  bool is_literal() const { return kind >= Kind::boolean && kind <= Kind::real; }
  bool is_runtime() const { return kind == Kind::value || kind == Kind::aggregate; }
  /// An element of an array that has not been loaded.
  bool is_place() const { return is_runtime() && type.is(Type::Kind::array) && type.rank == 0; }
  bool is_value_of(Type::Kind other) const { return is_runtime() && type.is(other); }
  double number() const { return is(Kind::real) ? real : static_cast<double>(integer); }
  bool operator==(const Object&) const = default;
};

using Kind = Object::Kind;

/// Whether it is written as a tuple or a list.
bool is_sequence(const syntax::Expression& expression);

/// The literal that an expression is, if it is one.
std::optional<Object> literal_of(const syntax::Expression& expression);

/// The type that it has in a kernel, or would have if nothing else decided; Kind::any if none.
Type type_of(const Object& object);

/// For messages: "float32", "a tuple", "the type vec3f".
std::string describe(const Object& object);

/// "wp.sin" for "warp.sin", and "len" for "builtins.len".
std::string spoken_path(const std::string& path);

/// The values in it, in order.
Values leaves_of(const Object& object);

}  // namespace adjudge::codegen
