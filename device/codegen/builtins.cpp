// The primitives that concern a task, and those that make numbers.
#include "device/codegen/builtins.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "device/codegen/selection.hpp"
#include "device/codegen/spelling.hpp"

namespace adjudge::codegen {
namespace {

Operand task_index(const Call& call) {
  const auto coordinate = [&](size_t axis) {
    return call.builder.emit(Op::compute, {fmt::format("coordinate(task, {})", axis)}, {},
                             Type::of(Scalar::i32));
  };
  if (call.node.type.is_number()) return coordinate(0);
  Operand all{call.node.type};
  while (all.items.size() < all.type.fields().size())
    all.items.push_back(coordinate(all.items.size()));
  return all;
}

Operand extent(Builder& builder, const Operand& whole, size_t axis) {
  if (is_aggregate(whole.type)) {
    if (whole.items.empty()) lack("the shape of an array of empty structs is not supported");
    return extent(builder, whole.items[0], axis);
  }
  const Rule rule = whole.type.is(Type::Kind::array)
                        ? Rule{.forward = fmt::format("$0.shape[{}]", axis), .inlined = true}
                        : Rule{fmt::format("$0.sampler.axes[{}].size", axis)};
  return builder.emit(Op::compute, rule, {whole}, Type::of(Scalar::i32));
}

Operand compose(const Call& call) {
  const Type& type = call.node.type;
  std::vector<language::Component> known;
  Rule rule;
  std::vector<std::string> slots;
  int first = 0;
  for (const Operand& part : call.operands) {
    const Value& value = call.builder.function()[part.id];
    if (value.real || value.integer)
      known.push_back({value.real.value_or(0), value.integer.value_or(0)});
    rule.adjoint.push_back(
        fmt::format("$d{} += extract<{}>($g0, {})", slots.size(), spelling_of(part.type), first));
    slots.push_back(fmt::format("${}", slots.size()));
    first += part.type.count();
  }
  if (known.size() == slots.size()) return call.builder.constant(type, known);
  rule.forward = std::cmp_equal(slots.size(), type.count()) && type.count() > 1
                     ? fmt::format("{}{{{}}}", spelling_of(type), fmt::join(slots, ", "))
                     : fmt::format("assemble<{}>({})", spelling_of(type), fmt::join(slots, ", "));
  return call.emit(Op::compute, rule);
}

/// A string, or else a value.
using Printed = std::pair<std::string, Operand>;

/// Gives each conversion the length that its argument is passed with, so that none can misread.
Operand print_formatted(Builder& builder, const std::string& format,
                        const std::vector<Printed>& arguments) {
  std::string rewritten;
  std::string passed;
  std::vector<Operand> operands;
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
    const auto& [text, argument] = arguments[next++];
    const Type& type = argument.type;
    const std::string_view takes = is_float(type.scalar) ? "feEgGaA" : "diuxXo";
    if (type.is(Type::Kind::any) && conversion == 's') {
      passed += ", " + as_literal(text);
    } else if (type.is(Type::Kind::scalar) && takes.find(conversion) != std::string_view::npos) {
      passed += fmt::format(", static_cast<{}>(${})",
                            is_float(type.scalar) ? "double" : "long long", operands.size());
      operands.push_back(argument);
      rewritten += is_float(type.scalar) ? "" : "ll";
    } else {
      refuse("conversion {} of the format does not take {}", next,
             type.is(Type::Kind::any) ? "a string" : type.name());
    }
    rewritten += conversion;
  }
  if (next < arguments.size()) refuse("the format has fewer conversions than arguments");
  return builder.emit(Op::effect, {fmt::format("printf({}{})", as_literal(rewritten), passed)},
                      operands, Type::nothing());
}

Operand print(const Call& call) {
  Builder& builder = call.builder;
  const Operand& first = call.operands[0];
  const Type& type = first.type;
  std::vector<Printed> arguments;
  if (call.node.text == "printf") {
    for (size_t i = 1; i < call.operands.size(); ++i)
      arguments.emplace_back(call.node[i].text, call.operands[i]);
    return print_formatted(builder, call.node[0].text, arguments);
  }
  if (type.is(Type::Kind::any)) return print_formatted(builder, "%s\n", {{call.node[0].text, {}}});
  if (!type.is_number()) lack("printing {} is not supported", type.name());
  const int width = type.is(Type::Kind::matrix) ? type.columns() : type.rows();
  std::string format;
  for (int i = 0; i < type.count(); ++i) {
    arguments.emplace_back("", extract(builder, first, builder.index(i), Type::of(type.scalar)));
    format += is_float(type.scalar) ? "%g" : is_signed(type.scalar) ? "%d" : "%u";
    format += (i + 1) % width == 0 ? '\n' : ' ';
  }
  return print_formatted(builder, format, arguments);
}

}  // namespace

Operand convert(Builder& builder, const Operand& value, Scalar to) {
  const Scalar from = value.type.scalar;
  const Type type = value.type.with_scalar(to);
  if (to == from) return value;
  if (type == Type::of(Scalar::boolean)) return builder.truth(value);
  if (const std::optional<int64_t> known = builder.integer_of(value)) {
    const double real = is_signed(from) ? static_cast<double>(*known)
                                        : static_cast<double>(static_cast<uint64_t>(*known));
    return builder.constant(type, {{real, *known}});
  }
  const std::optional<double> known = builder.function()[value.id].real;
  if (known && (is_float(to) || std::abs(*known) < 0x1p63))
    return builder.constant(type, {{*known, is_float(to) ? 0 : static_cast<int64_t>(*known)}});
  const auto cast = [](Scalar scalar) {
    return fmt::format("math::cast<{}>", spelling_of(Type::of(scalar)));
  };
  Rule rule{cast(to) + "($0)"};
  if (is_float(to) && is_float(from)) rule.adjoint = {"$d0 += " + cast(from) + "($g0)"};
  return builder.emit(Op::compute, rule, {value}, type);
}

std::optional<Operand> atomic(Builder& builder, const std::string& operation,
                              const std::vector<Operand>& operands) {
  const Type& type = *operands[0].type.element;
  const bool is_bitwise =
      operation == "and" || operation == "or" || operation == "xor" || operation == "cas";
  if (is_bitwise && !type.is_index()) return std::nullopt;
  Rule rule{fmt::format("atomic_{}($0, $1{})", operation, operands.size() == 3 ? ", $2" : "")};
  if (type.is_differentiable()) {
    rule.adjoint = {operation == "min" || operation == "max"
                        ? "adj_atomic_extreme($0, $1, $d1)"
                        : "adj_atomic_" + operation + "($0, $d1)",
                    "adj_load($0, $g0)"};
  }
  return builder.emit(operation == "add" || operation == "sub" ? Op::accumulate : Op::update, rule,
                      operands, type);
}

Operand lower_primitive(const Call& call) {
  const std::string& name = call.node.text;
  const Type& type = call.node.type;
  const std::vector<Operand>& operands = call.operands;
  Builder& builder = call.builder;
  if (name == "tid") return task_index(call);
  if (name == "extent") return extent(builder, operands[0], call.node.index);
  if (name == "cast") return convert(builder, operands[0], type.scalar);
  if (name == "native") lack("a wp.func_native is not supported");
  if (name == "compose") return compose(call);
  if (name == "print" || name == "printf") return print(call);
  if (auto result = lower_utility(call)) return *result;
  if (name == "splat") {
    return call.emit(Op::compute,
                     {fmt::format("splat<{}>($0)", spelling_of(type)), {"$d0 += total($g0)"}});
  }
  if (name == "where") {
    return builder.choose(
        builder.truth(operands[0]), [&] { return operands[1]; }, [&] { return operands[2]; });
  }
  if (name.starts_with("atomic_")) {
    if (auto old = atomic(builder, name.substr(name.find('_') + 1), operands)) return *old;
  }
  for (const auto family :
       {lower_factors, lower_tile, lower_sampling, lower_geometry, lower_math}) {
    if (auto result = family(call)) return *result;
  }
  lack("wp.{} of {} is not supported", name, type.name());
}

}  // namespace adjudge::codegen
