// Operators, maps and products of tiles.
#include <algorithm>

#include "core/language/builtins.hpp"
#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

/// What has no value in an operand has none in the result.
template <class Function>
Tile elementwise(const Call& call, const Function& function) {
  std::vector<Value> results(call.node.type.count());
  for (int i = 0; i < call.node.type.count(); ++i) {
    std::vector<Value> operands;
    operands.reserve(call.arguments.size());
    for (const Value& argument : call.arguments)
      operands.push_back(argument.as<Tile>() != nullptr ? argument.as<Tile>()->at(i) : argument);
    if (call.thread.holds(i) && std::ranges::all_of(operands, &Value::is_set))
      results[i] = function(std::move(operands));
  }
  return Tile::of(call.node.type, std::move(results));
}

Value operate(const Call& call, const std::vector<Value>& operands) {
  if (operands[0].as<Record>() != nullptr) return by_field(call.name, operands);
  const bool by_component = (call.name == "mul" || call.name == "div") &&
                            operands[0].data().type.is_composite() &&
                            operands[1].data().type.is_composite();
  return call_math(by_component ? "cw_" + call.name : call.name, operands, *call.node.type.element);
}

Tile add_diagonal(const Call& call) {
  const Tile sum = call.tile(0).copy();
  for (int64_t i = 0; i < sum.type.rows(); ++i) {
    const int64_t index = i * (sum.type.rows() + 1);
    sum.at(index) = by_field("add", {sum.read(index), call.tile(1).read(i)});
  }
  return sum;
}

/// Warp sums in the type of the result, f16 included.
Tile multiply(const Call& call) {
  const Scalar scalar = call.node.type.scalar;
  const DType dtype = dtype_of(scalar);
  const auto factor = [&](size_t at) { return cast(call.data(at), scalar).words[0].real; };
  const auto matrix = [&](const Tile& given) {
    const bool is_wider = size_of(given.type.scalar) > size_of(scalar);
    return each(numbers_of(given), [&](Number x) { return is_wider ? convert(x, dtype) : x; });
  };
  const Number beta = factor(4);
  const Tile old = call.tile(2).copy();
  // With a beta of 0 it is not read, so it need not hold anything.
  for (Value& element : *old.storage) {
    if (!element.is_set() && beta.value() == 0) element = zero_of(*old.type.element);
  }
  const tile::Numbers product = tile::matmul(matrix(call.tile(0)), matrix(call.tile(1)), factor(3),
                                             beta, numbers_of(old), dtype, call.node.index == 1);
  return tile_of(call.node.type, each(product, [&](Number x) { return convert(x, dtype); }));
}

}  // namespace

bool accumulates(const Value& field) {
  const auto* data = field.as<Data>();
  return field.as<Record>() != nullptr ||
         (data != nullptr && language::has_atomic("add", data->type));
}

Value by_field(const std::string& name, const std::vector<Value>& operands) {
  if (const auto* data = operands[0].as<Data>()) return call_math(name, operands, data->type);
  Record result = *operands[0].as<Record>();
  for (size_t i = 0; i < result.fields.size(); ++i) {
    if (!accumulates(result.fields[i])) continue;
    std::vector<Value> fields;
    fields.reserve(operands.size());
    for (const Value& operand : operands) fields.push_back(operand.as<Record>()->fields[i]);
    result.fields[i] = by_field(name, fields);
  }
  return result;
}

std::optional<Value> call_tile_arithmetic(const Call& call) {
  if (call.name == "tile_matmul") return multiply(call);
  if (call.name == "tile_diag_add") return add_diagonal(call);
  if (call.name == "tile_map") {
    return elementwise(call, [&](std::vector<Value> operands) {
      return call_function(call.thread, *call.node.callee, std::move(operands));
    });
  }
  static const std::set<std::string> kOperators{"add", "sub",     "mul",    "div",
                                                "neg", "bit_and", "bit_or", "bit_xor"};
  if (!kOperators.contains(call.name)) return std::nullopt;
  return elementwise(call, [&](const auto& operands) { return operate(call, operands); });
}

}  // namespace adjudge::reference::program
