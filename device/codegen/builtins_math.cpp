// The math builtins and the operators, as calls of device/kernels/math.
#include <fmt/ranges.h>

#include <algorithm>

#include "device/codegen/builtins.hpp"

namespace adjudge::codegen {
namespace {

/// Indices are often sums of constants. Negative quotients are left to the library.
std::optional<Operand> fold(const Call& call) {
  Builder& builder = call.builder;
  const std::string& name = call.node.text;
  const Type& type = call.node.type;
  const std::optional<double> real = builder.function()[call.operands[0].id].real;
  const std::optional<int64_t> left = builder.integer_of(call.operands[0]);
  const std::optional<int64_t> right = builder.integer_of(call.operands.back());
  if (name == "neg" && real) return builder.constant(type, {{.real = -*real}});
  if (!left || !right || !type.is_index() || call.operands.size() > 2 ||
      std::max(*left, *right) > INT32_MAX || std::min(*left, *right) < -INT32_MAX ||
      (!is_signed(type.scalar) && std::min(*left, *right) < 0))
    return std::nullopt;
  const int64_t a = *left;
  const int64_t b = *right;
  std::map<std::string, int64_t> results{{"add", a + b},          {"sub", a - b},
                                         {"mul", a * b},          {"neg", -a},
                                         {"min", std::min(a, b)}, {"max", std::max(a, b)}};
  if (a >= 0 && b > 0) results.insert({{"div", a / b}, {"floordiv", a / b}, {"mod", a % b}});
  if (!results.contains(name)) return std::nullopt;
  return builder.constant(type, {{.integer = results.at(name)}});
}

/// Where C++ has the same operator, it reads better than a call.
const char* infix_of(const std::string& name, const Type& result) {
  if (name == "add") return "$0 + $1";
  if (name == "sub") return "$0 - $1";
  if (!result.is(Type::Kind::scalar)) return nullptr;
  return name == "mul" ? "$0 * $1" : name == "div" ? "$0 / $1" : nullptr;
}

Rule rule_of(const Node& node) {
  const std::string& name = node.text;
  std::vector<std::string> operands;
  std::vector<std::string> adjoints;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    operands.push_back(fmt::format("${}", i));
    if (node[i].type.is_differentiable()) adjoints.push_back(fmt::format("$d{}", i));
  }
  const size_t results = std::max<size_t>(node.type.fields().size(), 1);
  std::string outputs;
  for (size_t i = 0; i < results; ++i) {
    if (results > 1) outputs += fmt::format(", $r{}", i);
    adjoints.push_back(fmt::format("$g{}", i));
  }
  Rule rule{fmt::format("math::{}({}{})", name, fmt::join(operands, ", "), outputs)};
  if (const char* infix = infix_of(name, node.type)) rule.forward = infix;
  if (!node[0].type.is_differentiable() || node.overload->traits.has(math::kFlat)) return rule;
  // These need no operand, or only the other one, which spares the reverse pass their replay.
  if (name == "add" || name == "pos" || name == "sub") rule.adjoint.emplace_back("$d0 += $g0");
  if (name == "add") rule.adjoint.emplace_back("$d1 += $g0");
  if (name == "sub" || name == "neg")
    rule.adjoint.emplace_back(name == "sub" ? "$d1 -= $g0" : "$d0 -= $g0");
  if (!rule.adjoint.empty()) return rule;
  rule.guarded = true;
  rule.adjoint = {fmt::format("math::adj_{}({}, {})", name, fmt::join(operands, ", "),
                              fmt::join(adjoints, ", "))};
  if (name == "mul" && node.type.is(Type::Kind::scalar))
    rule.adjoint = {"$d0 += $1 * $g0", "$d1 += $0 * $g0"};
  return rule;
}

}  // namespace

std::optional<Operand> lower_math(const Call& call) {
  const std::string& name = call.node.text;
  const bool is_bitwise = language::is_bitwise(name);
  if (call.node.overload == nullptr && !is_bitwise) return std::nullopt;
  if (auto known = fold(call)) return known;
  const Rule rule = rule_of(call.node);
  const auto calls_library = [](const std::string& code) { return code.starts_with("math::"); };
  if (calls_library(rule.forward) || std::ranges::any_of(rule.adjoint, calls_library))
    call.builder.include(is_bitwise ? "math/selection.cuh" : call.node.overload->header);
  return call.emit(name == "add" ? Op::sum : name == "sub" ? Op::difference : Op::compute, rule);
}

Operand compare(Builder& builder, const std::string& sign, Operand left, Operand right) {
  const Type boolean = Type::of(Scalar::boolean);
  if (left.type.is_composite()) {
    return builder.emit(Op::compute, {sign == "==" ? "$0 == $1" : "!($0 == $1)"}, {left, right},
                        boolean);
  }
  const std::optional<int64_t> a = builder.integer_of(left);
  const std::optional<int64_t> b = builder.integer_of(right);
  // Integers of mixed sign are left to C.
  if (a && b &&
      (std::min(*a, *b) >= 0 || (is_signed(left.type.scalar) && left.type == right.type))) {
    if (sign == "!=") return builder.flag(*a != *b);
    return builder.flag(*a == *b ? sign.ends_with('=') : sign[0] == (*a < *b ? '<' : '>'));
  }
  for (Operand* side : {&left, &right}) {
    if (side->type.scalar == Scalar::f16) *side = convert(builder, *side, Scalar::f32);
  }
  return builder.emit(Op::compute, {"$0 " + sign + " $1"}, {left, right}, boolean);
}

}  // namespace adjudge::codegen
