// Lowering expressions.
#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"
#include "device/codegen/python.hpp"

namespace adjudge::codegen {

Object Lowering::value_of(const Expression& expression, size_t results) {
  const Object reference = reference_to(expression, results);
  const syntax::Span outer = std::exchange(builder_.span, expression.span);
  Object value = load(builder_, reference);
  builder_.span = outer;
  return value;
}

Object Lowering::reference_to(const Expression& expression, size_t results) {
  const syntax::Span outer = std::exchange(builder_.span, expression.span);
  Object object = at(expression.span, [&] { return evaluate(expression, results); });
  builder_.span = outer;
  return object;
}

Object Lowering::variable(const std::string& name) {
  const auto local = builder_.variables.find(name);
  if (local == builder_.variables.end()) {
    // Warp knows its builtins by their bare names too.
    if (auto global = host_.lookup(name, {closure_.scope})) return *global;
    if (!python::builtin(name) && builtins().contains(name)) return Object::of_path("warp." + name);
    return host_.name(name, {closure_.scope});
  }
  if (local->second.is(Object::Kind::unset))
    refuse("'{}' is read before it is assigned; give it a value before the loop", name);
  if (local->second.is(Object::Kind::poison)) refuse("'{}' {}", name, local->second.text);
  return local->second;
}

Step Lowering::step_of(const Expression& expression) {
  if (expression.kind == Expression::Kind::attribute) return {expression.text};
  Step step;
  for (size_t i = 1; i < expression.operands.size(); ++i)
    step.indices.push_back(value_of(expression.operands[i]));
  if (step.indices.empty()) refuse("a subscript needs an index");
  return step;
}

Object Lowering::evaluate(const Expression& expression, size_t results) {
  if (auto literal = literal_of(expression)) return *literal;
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Expression::Kind::name:
      return variable(expression.text);
    case Expression::Kind::attribute:
    case Expression::Kind::subscript: {
      const Object base = reference_to(operands[0]);
      if (base.is(Object::Kind::host_class) && expression.kind == Expression::Kind::attribute)
        return host_.attribute(base, expression.text);
      return select(builder_, base, step_of(expression));
    }
    case Expression::Kind::call:
      return call(expression, results);
    case Expression::Kind::unary:
      return unary(expression);
    case Expression::Kind::binary: {
      const Object left = value_of(operands[0]);
      return binary(expression.text, left, value_of(operands[1]));
    }
    case Expression::Kind::logical: {
      Object left = builder_.truth(value_of(operands[0]));
      const std::function<Object()> first = [&] { return left; };
      const std::function<Object()> second = [&] { return builder_.truth(value_of(operands[1])); };
      return expression.text == "and" ? builder_.choose(left, second, first)
                                      : builder_.choose(left, first, second);
    }
    case Expression::Kind::compare:
      return comparison(expression, value_of(operands[0]), 0);
    case Expression::Kind::conditional:
      return builder_.choose(
          builder_.truth(value_of(operands[0])), [&] { return value_of(operands[1]); },
          [&] { return value_of(operands[2]); });
    case Expression::Kind::tuple:
    case Expression::Kind::list:
    case Expression::Kind::slice: {
      Object sequence{.kind = expression.kind == Expression::Kind::slice ? Object::Kind::slice
                                                                         : Object::Kind::tuple};
      for (const Expression& operand : operands) sequence.items.push_back(value_of(operand));
      return sequence;
    }
    default:
      refuse("{} is not supported", expression.text);
  }
}

Object Lowering::unary(const Expression& expression) {
  const std::string& sign = expression.text;
  const Object operand = value_of(expression.operands[0]);
  if (sign == "not") {
    const Object truth = builder_.truth(operand);
    const Object known = builder_.folded(truth);
    return known.is_literal() ? python::unary(sign, known)
                              : builder_.emit(Op::compute, {"!$0"}, {truth}, truth.type);
  }
  if (operand.is_literal()) return python::unary(sign, operand);
  if (const Object known = builder_.folded(operand); known.is_literal() && sign == "-")
    return builder_.constant(operand.type.scalar, python::unary(sign, known));
  return call_operator(sign == "-" ? "neg" : sign == "+" ? "pos" : "invert", {{"", operand}});
}

Object Lowering::binary(const std::string& sign, const Object& left, const Object& right) {
  static const std::map<std::string, std::string> kBuiltins{
      {"+", "add"},       {"-", "sub"},     {"*", "mul"},    {"@", "mul"},     {"/", "div"},
      {"//", "floordiv"}, {"%", "mod"},     {"**", "pow"},   {"&", "bit_and"}, {"|", "bit_or"},
      {"^", "bit_xor"},   {"<<", "lshift"}, {">>", "rshift"}};
  if (sign == "@" && left.is_value_of(Type::Kind::tile))
    refuse("'@' on tiles is not supported; call wp.tile_matmul");
  return call_operator(kBuiltins.at(sign), {{"", left}, {"", right}});
}

Object Lowering::comparison(const Expression& chain, const Object& left, size_t link) {
  const Host::Level level(host_);
  const std::string& sign = chain.words[link];
  const Object right = value_of(chain.operands[link + 1]);
  const Object a = builder_.folded(left);
  const Object b = builder_.folded(right);
  // Floats, and integers of mixed sign, are compared in their own types at run time.
  const auto is_exact = [](const Object& x) {
    return !x.is_runtime() && !x.is(Object::Kind::real) && !x.is(Object::Kind::constant);
  };
  const bool mixes_signs = left.type != right.type && (a.integer < 0 || b.integer < 0) &&
                           !(left.is_literal() && right.is_literal());
  Object holds;
  if (is_exact(a) && is_exact(b) && !mixes_signs) {
    holds = builder_.truth(Object::of_bool(python::compare(sign, a, b)));
  } else if (sign.find_first_of("<=>") == std::string::npos) {
    refuse("'{}' is not supported on values", sign);
  } else {
    holds = compare(builder_, sign, left, right);
  }
  if (link + 1 == chain.words.size()) return holds;
  return builder_.choose(
      holds, [&] { return comparison(chain, right, link + 1); }, [&] { return holds; });
}

Object Lowering::static_value(const Expression& expression) {
  const auto local = [&](const std::string& name) -> std::optional<Object> {
    if (!builder_.variables.contains(name)) return std::nullopt;
    return builder_.folded(variable(name));
  };
  // Warp evaluates it where the function is defined.
  Object value = host_.evaluate(expression, {closure_.scope, closure_.definition->span.begin, true,
                                             builder_.function().name, local});
  if (value.is_runtime()) refuse("the argument of wp.static is not known while compiling");
  return value;
}

}  // namespace adjudge::codegen
