// The table of builtins, and those that concern a task: its index, its atomics and its output.
#include "device/codegen/builtins.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "device/codegen/python.hpp"
#include "device/codegen/selection.hpp"
#include "device/codegen/spelling.hpp"

namespace adjudge::codegen {
namespace {

std::optional<Object> task_index(Call& call) {
  if (!call.builder.function().is_kernel)
    refuse("wp.tid() can be called only in a kernel; pass its result to the function");
  if (!call.bind("")) return std::nullopt;
  if (call.results > 4) refuse("wp.tid() has 1 to 4 results, not {}", call.results);
  Object coordinates = Object::of_items({});
  for (size_t axis = 0; axis < call.results; ++axis) {
    coordinates.items.push_back(call.builder.emit(
        Op::compute, {fmt::format("coordinate(task, {})", axis)}, {}, Type::of(Scalar::i32)));
  }
  return call.results == 1 ? coordinates.items[0] : coordinates;
}

std::optional<Object> atomic_builtin(Call& call) {
  const std::string operation = call.name.substr(call.name.find('_') + 1);
  const std::vector<std::string> axes = words_of("i j k l");
  std::string indices;
  for (size_t rank = 1; rank <= axes.size(); ++rank) {
    indices += axes[rank - 1] + " ";
    const Binding given =
        call.bind("arr " + indices + (operation == "cas" ? "compare value" : "value"));
    const Object& array = given["arr"];
    if (!given || !array.is_value_of(Type::Kind::array) ||
        std::cmp_not_equal(array.type.rank, rank))
      continue;
    Step step;
    std::vector<Object> operands;
    for (size_t i = 1; i < given.size(); ++i)
      (i <= rank ? step.indices : operands).push_back(given.argument(i)->object);
    return atomic(call.builder, operation, select(call.builder, array, step), operands);
  }
  return std::nullopt;
}

std::optional<Object> where(Call& call) {
  const Binding given = call.bind("cond value_if_true value_if_false");
  if (!given) return std::nullopt;
  const Object& first = given["value_if_true"];
  const Type type = type_of(first.is_literal() ? given["value_if_false"] : first);
  const std::optional<Object> if_true = call.builder.adapt(first, type);
  const std::optional<Object> if_false = call.builder.adapt(given["value_if_false"], type);
  if (!if_true || !if_false) return std::nullopt;
  return call.builder.choose(
      call.builder.truth(given["cond"]), [&] { return *if_true; }, [&] { return *if_false; });
}

std::optional<Object> length(Call& call) {
  const Binding given = call.bind("a");
  if (!given) return std::nullopt;
  const Object& object = given["a"];
  if (object.is_value_of(Type::Kind::array))
    return select(call.builder, object, {"shape"}).items[0];
  return python::call("builtins.len", {{"", object}});
}

/// Gives each conversion the length that its argument is passed with, so that none can misread.
std::optional<Object> print_formatted(Builder& builder, const std::string& format,
                                      const Arguments& arguments) {
  std::string rewritten;
  std::string passed;
  std::vector<Object> operands;
  size_t next = 0;
  for (size_t at = 0; at < format.size(); ++at) {
    rewritten += format[at];
    if (format[at] != '%') continue;
    const size_t lengths =
        std::min(format.find_first_not_of("-+ #.0123456789", at + 1), format.size());
    const size_t end = std::min(format.find_first_not_of("hlz", lengths), format.size());
    const char conversion = format[end];
    rewritten += format.substr(at + 1, lengths - at - 1);
    at = end;
    if (conversion == '%') {
      rewritten += '%';
      continue;
    }
    if (next == arguments.size()) refuse("the format has more conversions than arguments");
    const Object& argument = arguments[next++].object;
    const Type type = type_of(argument);
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(conversion) != std::string_view::npos;
    };
    if (argument.is(Kind::text) && conversion == 's') {
      passed += ", " + as_literal(argument.text);
    } else if (type.is(Type::Kind::scalar) &&
               is_one_of(is_float(type.scalar) ? "feEgGaA" : "diuxXo")) {
      passed += fmt::format(", static_cast<{}>(${})",
                            is_float(type.scalar) ? "double" : "long long", operands.size());
      operands.push_back(argument);
      rewritten += is_float(type.scalar) ? "" : "ll";
    } else {
      refuse("conversion {} of the format does not take {}", next, describe(argument));
    }
    rewritten += conversion;
  }
  if (next < arguments.size()) refuse("the format has fewer conversions than arguments");
  builder.emit(
      {.op = Op::effect, .rule = {fmt::format("printf({}{})", as_literal(rewritten), passed)}},
      operands, {});
  return Object{};
}

std::optional<Object> print(Call& call) {
  const Binding given = call.bind("value");
  if (!given) return std::nullopt;
  const Object& value = given["value"];
  if (value.is(Kind::text)) return print_formatted(call.builder, "%s\n", call.arguments);
  const Type type = type_of(value);
  if (!type.is_number()) return std::nullopt;
  Arguments components;
  std::string format;
  for (int i = 0; i < type.count(); ++i) {
    components.push_back(
        {"", extract(call.builder, value, call.builder.index(i), Type::of(type.scalar))});
    format += is_float(type.scalar) ? "%g" : is_signed(type.scalar) ? "%d" : "%u";
    format += type.shape.empty() || (i + 1) % type.shape.back() == 0 ? '\n' : ' ';
  }
  return print_formatted(call.builder, format, components);
}

}  // namespace

Binding Call::bind(std::string_view parameters) {
  tried.push_back(fmt::format("({})", fmt::join(words_of(parameters), ", ")));
  return {parameters, arguments};
}

std::optional<Object> atomic(Builder& builder, const std::string& operation, const Object& place,
                             const std::vector<Object>& operands) {
  const Type& type = place.type.element();
  const bool is_bitwise =
      operation == "and" || operation == "or" || operation == "xor" || operation == "cas";
  if (!type.is_number() || (size_of(type.scalar) < 4 && !is_float(type.scalar)) ||
      (is_bitwise && !type.is_index()))
    return std::nullopt;
  std::vector<Object> all{place};
  for (const Object& operand : operands) {
    const std::optional<Object> adapted = builder.adapt(operand, type);
    if (!adapted) return std::nullopt;
    all.push_back(*adapted);
  }
  Rule rule{fmt::format("atomic_{}($0, $1{})", operation, operands.size() == 2 ? ", $2" : "")};
  if (type.is_differentiable()) {
    rule.adjoint = {operation == "min" || operation == "max"
                        ? "adj_atomic_extreme($0, $1, $d1)"
                        : "adj_atomic_" + operation + "($0, $d1)",
                    "adj_load($0, $g0)"};
  }
  return builder.emit(operation == "add" || operation == "sub" ? Op::accumulate : Op::update, rule,
                      all, type);
}

void add_task_builtins(Builtins& table) {
  table["tid"] = task_index;
  table["where"] = where;
  table["len"] = length;
  table["print"] = print;
  table["printf"] = [](Call& call) -> std::optional<Object> {
    call.tried.emplace_back("(fmt, *args)");
    if (call.arguments.empty() || !call.arguments[0].object.is(Kind::text)) return std::nullopt;
    return print_formatted(call.builder, call.arguments[0].object.text,
                           {call.arguments.begin() + 1, call.arguments.end()});
  };
  for (const std::string& operation : words_of("add sub min max exch cas and or xor"))
    table["atomic_" + operation] = atomic_builtin;
}

const Builtins& builtins() {
  static const Builtins kTable = [] {
    Builtins table;
    add_math_builtins(table);
    add_constructors(table);
    add_task_builtins(table);
    add_tile_builtins(table);
    add_sampling_builtins(table);
    return table;
  }();
  return kTable;
}

Object call_builtin(Call call) {
  const auto builtin = builtins().find(call.name);
  if (builtin == builtins().end()) refuse("the builtin 'wp.{}' is not supported", call.name);
  if (std::optional<Object> result = builtin->second(call)) return *result;
  for (const Argument& argument : call.arguments) {
    if (argument.object.is(Kind::path) ||
        (argument.object.is(Kind::tuple) && !call.name.starts_with("tile")))
      call.builder.runtime(argument.object);
  }
  refuse("no overload of 'wp.{}' takes {}{}; it takes {}", call.name, describe(call.arguments),
         call.results > 1 ? fmt::format(" and gives {} results", call.results) : "",
         fmt::join(call.tried, " or "));
}

bool writes_back(const std::string& name) {
  static const auto kNames = words_of(
      "svd2 svd3 qr3 eig3 quat_to_axis_angle transform_set_translation transform_set_rotation "
      "tile_matmul volume_sample_grad volume_sample_grad_f volume_sample_grad_index");
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace adjudge::codegen
