// The table of builtins, and those that concern a task: its index, its atomics and its output.
#include "core/language/builtins.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/io/text.hpp"
#include "core/language/python.hpp"
#include "core/language/tiles/factors.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

Checked task_index(const Call& call, const Binding& /*given*/) {
  if (call.function == nullptr || !call.function->is_kernel)
    refuse("wp.tid() can be called only in a kernel; pass its result to the function");
  if (call.results > 4) refuse("wp.tid() has 1 to 4 results, not {}", call.results);
  call.function->task_axes = std::max(call.function->task_axes, static_cast<int>(call.results));
  const Type index = Type::of(Scalar::i32);
  return primitive("tid", call.results == 1 ? index : Type::tuple({call.results, index}));
}

Checked atomic(const Call& call, const Binding& given) {
  const Object& array = given["arr"];
  const size_t values = call.name == "atomic_cas" ? 2 : 1;
  if (!array.is_value_of(Type::Kind::array) || given.size() != 1 + array.type.rank + values ||
      !has_atomic(call.name.substr(call.name.find('_') + 1), *array.type.element))
    return std::nullopt;
  std::vector<Object> indices;
  for (int axis = 1; axis <= array.type.rank; ++axis) indices.push_back(runtime(given[axis]));
  std::vector<Object> operands{subscript(array, indices)};
  for (size_t i = given.size() - values; i < given.size(); ++i) {
    const Checked value = adapt(given[i], *array.type.element);
    if (!value) return std::nullopt;
    operands.push_back(*value);
  }
  return primitive(call.name, *array.type.element, operands);
}

Checked bitwise(const Call& call, const Binding& given) {
  const Type type = type_of(given[given[0].is_literal() ? given.size() - 1 : 0]);
  if (!is_integer(type.scalar) || type.kind > Type::Kind::matrix) return std::nullopt;
  std::vector<Object> operands;
  for (size_t i = 0; i < given.size(); ++i) {
    const Checked operand = adapt(given[i], type);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return primitive(call.name, type, operands);
}

Checked where(const Call& /*call*/, const Binding& given) {
  const Type type = type_of(given[given[1].is_literal() ? 2 : 1]);
  const Checked if_true = adapt(given[1], type);
  const Checked if_false = adapt(given[2], type);
  if (!if_true || !if_false) return std::nullopt;
  return primitive("where", type, {condition_of(given[0]), *if_true, *if_false});
}

Checked length(const Call& call, const Binding& given) {
  if (given[0].is_value_of(Type::Kind::array)) return select(given[0], "shape").items[0];
  if (is_range(given[0])) return std::nullopt;
  return python::call("builtins.len", call.arguments);
}

Checked range(const Call& /*call*/, const Binding& given) {
  std::vector<Object> limits{Object::of_integer(0), {}, Object::of_integer(1)};
  for (size_t i = 0; i < given.size(); ++i)
    limits[given.size() == 1 ? 1 : i] =
        require(given[i], Type::of(Scalar::i32), "an argument of range()");
  if (folded(limits[2]) == Object::of_integer(0)) refuse("the step of range() must not be 0");
  return Object::of_items(limits, "range");
}

Checked reversed(const Call& /*call*/, const Binding& given) {
  if (!is_range(given[0])) return std::nullopt;
  const bool rises = type_of(given[0]).layout->name == "range";
  return Object::of_items(items_of(given[0]), rises ? "reversed" : "range");
}

Checked print(const Call& call, const Binding& /*given*/) {
  if (call.name == "printf" && (call.arguments.empty() || !call.arguments[0].object.is(Kind::text)))
    return std::nullopt;
  std::vector<Object> operands;
  for (const auto& [keyword, object] : call.arguments) {
    operands.push_back(object.is(Kind::text) ? make({Node::Kind::constant, {}, object.text})
                                             : runtime(object));
  }
  return primitive(call.name, Type::nothing(), operands);
}

Checked constructor(const Call& call, const Binding& /*given*/) {
  return construct(call.name == "vector"       ? Type::vector(Scalar::any, 0)
                   : call.name == "matrix"     ? Type::matrix(Scalar::any, 0, 0)
                   : call.name == "quaternion" ? Type::quaternion(Scalar::any)
                                               : Type::transform(Scalar::any),
                   call.arguments);
}

Checked identity(const Call& call, const Binding& given) {
  const Scalar scalar = given.has("dtype") ? python::scalar_of(given["dtype"]) : Scalar::f32;
  if (call.name == "quat_identity") return identity_of(Type::quaternion(scalar));
  if (call.name == "transform_identity") return identity_of(Type::transform(scalar));
  const auto n = static_cast<int>(python::extents_of(Object::of_items({2, given["n"]}))[0]);
  return identity_of(Type::matrix(scalar, n, n));
}

Checked matrix_from_vectors(const Call& call, const Binding& /*given*/) {
  std::vector<Object> rows;
  for (const Argument& argument : call.arguments) {
    const Type type = type_of(argument.object);
    if (!type.is(Type::Kind::vector) || type != type_of(call.arguments[0].object))
      return std::nullopt;
    rows.push_back(runtime(argument.object));
  }
  if (rows.empty()) return std::nullopt;
  const Type& row = rows[0].type;
  Object matrix = primitive(
      "compose", Type::matrix(row.scalar, static_cast<int>(rows.size()), row.count()), rows);
  return call.name == "matrix_from_rows" ? matrix : call_math({"transpose", {{"", matrix}}});
}

Checked set_part_of_transform(const Call& call, const Binding& given) {
  if (!given[0].is_value_of(Type::Kind::transform)) return std::nullopt;
  return assignment(select(given[0], call.name.ends_with("translation") ? "p" : "q"), given[1]);
}

Checked copy(const Call& /*call*/, const Binding& given) { return unshared(runtime(given[0])); }

/// Warp only prints what fails.
Checked expectation(const Call& /*call*/, const Binding& given) {
  return Object::of_items({given[0], given[1]});
}

constexpr BuiltinRow kTaskRows[] = {
    {"tid", "", task_index},
    {"atomic_add atomic_sub atomic_min atomic_max atomic_exch atomic_and atomic_or atomic_xor",
     "arr i value | arr i j value | arr i j k value | arr i j k l value", atomic},
    {"atomic_cas",
     "arr i compare value | arr i j compare value | arr i j k compare value | "
     "arr i j k l compare value",
     atomic},
    {"bit_and bit_or bit_xor lshift rshift", "a b", bitwise},
    {"invert", "a", bitwise},
    {"where", "cond value_if_true value_if_false", where},
    {"len", "a", length},
    {"range", "end | start end | start end step", range},
    {"reversed", "range", reversed},
    {"print", "value", print},
    {"printf", "...", print},
    {"vector matrix quaternion transformation", "...", constructor},
    {"identity", "n dtype?", identity},
    {"quat_identity transform_identity", "dtype?", identity},
    {"matrix_from_rows matrix_from_cols", "...", matrix_from_vectors},
    {"transform_set_translation", "xform p", set_part_of_transform},
    {"transform_set_rotation", "xform q", set_part_of_transform},
    {"copy", "a", copy},
    {"expect_eq expect_neq", "a b", expectation},
    {"expect_near", "a b tolerance?", expectation},
};

const std::map<std::string, const BuiltinRow*, std::less<>>& rows_by_name() {
  static const auto kRows = [] {
    std::map<std::string, const BuiltinRow*, std::less<>> rows;
    for (const auto table :
         {std::span<const BuiltinRow>(kTaskRows), random_builtins(), utility_builtins(),
          tile_storage_builtins(), tile_view_builtins(), tile_arithmetic_builtins(),
          tile_factor_builtins(), sampling_builtins(), geometry_builtins()}) {
      for (const BuiltinRow& row : table) {
        for (const std::string& name : words_of(row.names)) rows[name] = &row;
      }
    }
    return rows;
  }();
  return kRows;
}

Object call_row(const BuiltinRow& row, const Call& call) {
  std::vector<std::string> tried;
  for (const std::string& form : split(row.forms, "|")) {
    const Binding given(form, call.arguments);
    if (given || row.forms == "...") {
      if (Checked result = row.check(call, given)) return *result;
    }
    tried.push_back(fmt::format("({})", fmt::join(words_of(form), ", ")));
  }
  refuse_arguments(call, fmt::to_string(fmt::join(tried, " or ")));
}

}  // namespace

const std::set<std::string, std::less<>>& builtin_names() {
  static const auto kNames = [] {
    std::set<std::string, std::less<>> names;
    for (const auto& row : rows_by_name()) names.insert(row.first);
    for (const math::Builtin& builtin : math::builtins()) {
      if (python::resolve("warp." + builtin.name).is(Kind::path)) names.insert(builtin.name);
    }
    return names;
  }();
  return kNames;
}

Object call_builtin(const Call& call) {
  const auto row = rows_by_name().find(call.name);
  const bool has_row = row != rows_by_name().end();
  if (!has_row || is_bitwise(call.name)) {
    if (Checked result = tile_arithmetic(call)) return *result;
  }
  return has_row ? call_row(*row->second, call) : call_math(call);
}

void refuse_arguments(const Call& call, std::string_view takes) {
  for (const Argument& argument : call.arguments) {
    if (argument.object.is(Kind::path)) runtime(argument.object);
  }
  refuse("no overload of 'wp.{}' takes {}{}; it takes {}", call.name, describe(call.arguments),
         call.results > 1 ? fmt::format(" and gives {} results", call.results) : "", takes);
}

std::string builtin_of_operator(const std::string& sign, size_t operands) {
  static const std::map<std::string, std::string> kBinary{
      {"+", "add"},       {"-", "sub"},     {"*", "mul"},    {"@", "mul"},     {"/", "div"},
      {"//", "floordiv"}, {"%", "mod"},     {"**", "pow"},   {"&", "bit_and"}, {"|", "bit_or"},
      {"^", "bit_xor"},   {"<<", "lshift"}, {">>", "rshift"}};
  return operands == 2 ? kBinary.at(sign) : sign == "-" ? "neg" : sign == "+" ? "pos" : "invert";
}

bool is_bitwise(std::string_view name) {
  const auto row = rows_by_name().find(name);
  return row != rows_by_name().end() && row->second->check == bitwise;
}

bool has_atomic(std::string_view operation, const Type& element) {
  if (!element.is_number() || (size_of(element.scalar) < 4 && !is_float(element.scalar)))
    return false;
  const bool on_bits = operation == "and" || operation == "or" || operation == "xor";
  return on_bits ? is_integer(element.scalar) : operation != "cas" || !element.is_composite();
}

}  // namespace adjudge::language
