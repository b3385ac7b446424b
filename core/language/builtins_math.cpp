// Choosing among the overloads of a math builtin.
#include <fmt/ranges.h>

#include <map>

#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

/// By math::Kind.
constexpr std::array kKinds{Type::Kind::scalar, Type::Kind::scalar,     Type::Kind::vector,
                            Type::Kind::matrix, Type::Kind::quaternion, Type::Kind::transform};

/// The first operand that has a type decides, and literals follow it.
Scalar scalar_of(const math::Overload& overload, const std::vector<Object>& operands) {
  std::optional<Scalar> of_literal;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (overload.parameters[i].kind() == math::Kind::integer) continue;
    const Scalar scalar = type_of(operands[i]).scalar;
    if (!operands[i].is_literal()) return scalar;
    of_literal = of_literal.value_or(scalar);
  }
  return of_literal.value_or(Scalar::any);
}

/// The types of the results, if the operands fit. Literals among them are given their types.
std::optional<std::vector<Type>> fit(const math::Overload& overload,
                                     std::vector<Object>& operands) {
  const Scalar scalar = scalar_of(overload, operands);
  if (!is_float(scalar) && !(is_integer(scalar) && overload.traits.has(math::kIntegers)))
    return std::nullopt;
  std::vector<math::Type> types;
  for (size_t i = 0; i < operands.size(); ++i) {
    const math::Kind kind = overload.parameters[i].kind();
    const Type wanted{kKinds.at(static_cast<size_t>(kind)),
                      kind == math::Kind::integer ? Scalar::i32 : scalar,
                      type_of(operands[i]).extents};
    const std::optional<Object> operand = adapt(operands[i], wanted);
    if (!operand) return std::nullopt;
    operands[i] = *operand;
    types.push_back({kind, wanted.rows(), wanted.columns()});
  }
  const std::optional<math::Resolution> resolution = math::resolve(overload, types);
  if (!resolution) return std::nullopt;
  std::vector<Type> results;
  for (const math::Type& type : resolution->results) {
    const bool is_truth = overload.results[results.size()].domain == math::Domain::truth;
    results.push_back({kKinds.at(static_cast<size_t>(type.kind)),
                       is_truth                           ? Scalar::boolean
                       : type.kind == math::Kind::integer ? Scalar::u32
                                                          : scalar,
                       {type.rows, type.columns, 1, 1}});
  }
  return results;
}

/// Shapes and slices may be sums of constants. The kernel still computes what it uses.
std::vector<Object> known_result(const std::string& name, const std::vector<Object>& operands) {
  static const std::map<std::string, std::string> kSigns{
      {"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "//"}, {"floordiv", "//"}, {"mod", "%"}};
  const Type type = Type::of(Scalar::i32);
  const Object known = folded(Object::of_items(operands));
  if (operands.size() != 2 || operands[0].type != type || operands[1].type != type ||
      known.has_value())
    return {};
  if (name == "min" || name == "max") return {*python::apply(name, known.items)};
  if (!kSigns.contains(name) || known.items[1].integer == 0) return {};
  // Unlike `//`, `/` truncates.
  if (name == "div" && (known.items[0].integer < 0) != (known.items[1].integer < 0))
    return {Object::of_integer(known.items[0].integer / known.items[1].integer)};
  return python::binary(kSigns.at(name), python::construct(type, {{"", known.items[0]}}),
                        known.items[1])
      .items;
}

/// With `assigns`, the results go to further arguments, as in `wp.svd3(A, U, sigma, V)`.
std::optional<Object> try_overload(const Call& call, const math::Overload& overload, bool assigns) {
  std::vector<Formal> formals;
  formals.reserve(overload.parameters.size());
  for (const math::Parameter& parameter : overload.parameters)
    formals.push_back({parameter.name, parameter.fallback.has_value()});
  for (size_t i = 0; assigns && i < overload.results.size(); ++i)
    formals.push_back({overload.results[i].name});
  const Binding given(formals, call.arguments);
  if (!given) return std::nullopt;
  std::vector<Object> operands;
  operands.reserve(overload.parameters.size());
  for (size_t i = 0; i < overload.parameters.size(); ++i) {
    operands.push_back(given.argument(i) != nullptr
                           ? given[i]
                           : Object::of_real(*overload.parameters[i].fallback));
  }
  const std::optional<std::vector<Type>> types = fit(overload, operands);
  if (!types) return std::nullopt;
  Object result =
      primitive(call.name, types->size() == 1 ? types->front() : Type::tuple(*types), operands);
  result.node->overload = &overload;
  result.items = known_result(call.name, operands);
  if (!assigns) return result;
  Object targets = Object::of_items({});
  for (size_t i = operands.size(); i < given.size(); ++i) targets.items.push_back(given[i]);
  if (type_of(targets) != result.type) return std::nullopt;
  return assignment(targets, result);
}

std::string overloads_of(const math::Builtin& builtin) {
  std::vector<std::string> overloads;
  for (const math::Overload& overload : builtin.overloads) {
    std::vector<std::string> parameters;
    for (const math::Parameter& parameter : overload.parameters) {
      std::string type = math::instance_of(parameter, 0, 0, 0, 0).name();
      if (parameter.pattern.size() > 1) type = type.substr(0, 3) + parameter.pattern.substr(1);
      parameters.push_back(parameter.name + ": " + type);
    }
    overloads.push_back(fmt::format("({})", fmt::join(parameters, ", ")));
  }
  return fmt::format("{}, all of one {} type", fmt::join(overloads, " or "),
                     builtin.traits().has(math::kIntegers) ? "scalar" : "float");
}

}  // namespace

Object call_math(const Call& call) {
  const math::Builtin& builtin = *math::find_builtin(call.name);
  for (const math::Overload& overload : builtin.overloads) {
    std::optional<Object> result = try_overload(call, overload, false);
    if (!result && overload.traits.has(math::kOutArguments))
      result = try_overload(call, overload, true);
    if (result) return *result;
  }
  refuse_arguments(call, overloads_of(builtin));
}

}  // namespace adjudge::language
