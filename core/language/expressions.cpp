// Checking expressions.
#include <numeric>

#include "core/language/builtins.hpp"
#include "core/language/checker.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

/// Python evaluates arguments as they are written, wherever their keywords put them.
void keep_written_order(Node& call) {
  call.order.resize(call.operands.size());
  std::iota(call.order.begin(), call.order.end(), 0);
  std::ranges::stable_sort(call.order, {}, [&](size_t i) { return call[i].where.begin; });
}

/// An integer literal beyond 32 bits need not fit the other side's type.
Object comparable(const Object& object) {
  if (!object.is(Kind::integer) || (object.integer <= UINT32_MAX && object.integer >= INT32_MIN))
    return runtime(object);
  return convert(object, object.integer > INT64_MAX ? Scalar::u64 : Scalar::i64);
}

}  // namespace

Object Checker::value_of(const syntax::Expression& expression, size_t results) {
  return within(expression.span, [&] {
    Object object = evaluate(expression, results);
    if (!object.is(Kind::value) || object.node->where.file != nullptr) return object;
    locate(*object.node, location_of(expression.span));
    if (expression.kind != syntax::Expression::Kind::call) return object;
    object.node->is_written_as_call = true;
    if (!expression.words.empty() && !expression.words.back().empty())
      keep_written_order(*object.node);
    return object;
  });
}

Object Checker::located(const Object& object, const syntax::Expression& expression) const {
  Object value = runtime(object);
  value.node = std::make_shared<Node>(*value.node);
  value.node->where = {};
  locate(*value.node, location_of(expression.span));
  return value;
}

Object Checker::condition(const syntax::Expression& expression) {
  return within(expression.span,
                [&] { return located(condition_of(value_of(expression)), expression); });
}

Object Checker::deferred(const syntax::Expression& expression, bool is_condition) {
  try {
    if (is_condition) return condition(expression);
    return within(expression.span, [&] { return located(value_of(expression), expression); });
  } catch (const Refusal& refusal) {
    refusals_.push_back(refusal);
    return located(make({.kind = Node::Kind::refused, .refusal = refusal}), expression);
  }
}

Object Checker::variable(const std::string& name) {
  if (const auto found = locals_.find(name); found != locals_.end()) {
    const Local& local = found->second;
    if (local.refusal) throw *local.refusal;
    if (!local.variable && local.object) return *local.object;
    if (local.variable) {
      Object value = make({.kind = Node::Kind::variable,
                           .type = function_.variables[*local.variable].type,
                           .index = *local.variable});
      if (local.object) value.items = {*local.object};
      return value;
    }
  }
  if (auto global = host_.lookup(name, {closure_.scope})) return *global;
  // Warp knows its builtins by their bare names too.
  if (!python::builtin(name) && is_builtin(name)) return Object::of_path("warp." + name);
  syntax::for_each_statement(closure_.definition->body, [&](const syntax::Statement& statement) {
    if (std::ranges::count(statement.targets, name, syntax::root_name) > 0 && loops_ > 0)
      refuse("'{}' is read before it is assigned; give it a value before the loop", name);
  });
  return host_.name(name, {closure_.scope});
}

Object Checker::evaluate(const syntax::Expression& expression, size_t results) {
  using Syntax = syntax::Expression::Kind;
  if (auto literal = literal_of(expression)) return *literal;
  const auto operands_from = [&](size_t first) {
    std::vector<Object> items;
    for (size_t i = first; i < expression.operands.size(); ++i)
      items.push_back(value_of(expression.operands[i]));
    return items;
  };
  switch (expression.kind) {
    case Syntax::name:
      return host_.with_value(variable(expression.text));
    case Syntax::attribute: {
      const auto base = [&] { return value_of(expression.operands[0]); };
      if (locals_.contains(syntax::root_name(expression)))
        return host_.attribute(base(), expression.text);
      return host_.with_value(host_.attribute(expression, closure_.scope, base));
    }
    case Syntax::subscript: {
      const Object base = value_of(expression.operands[0]);
      return subscript(base, operands_from(1));
    }
    case Syntax::call:
      return call(expression, results);
    case Syntax::unary:
      return unary(expression);
    case Syntax::binary: {
      const std::vector<Object> sides = operands_from(0);
      return call_operator(expression.text, {{"", sides[0]}, {"", sides[1]}});
    }
    case Syntax::logical:
      return logical(expression);
    case Syntax::compare:
      return comparison(expression);
    case Syntax::conditional:
      return conditional(expression);
    case Syntax::tuple:
    case Syntax::list:
      return python::tuple(operands_from(0));
    case Syntax::slice:
      return {.kind = Kind::slice, .items = operands_from(0)};
    default:
      lack("{} is not supported", expression.text);
  }
}

Object Checker::unary(const syntax::Expression& expression) {
  const std::string& sign = expression.text;
  if (sign == "not") {
    const Object test = condition(expression.operands[0]);
    if (test.node->is(Node::Kind::constant)) return python::unary(sign, test);
    return make({Node::Kind::negation, Type::of(Scalar::boolean)}, {test});
  }
  const Object operand = value_of(expression.operands[0]);
  if (operand.is_literal()) return python::unary(sign, operand);
  Object result = call_operator(sign, {{"", operand}});
  if (folded(operand).is_literal() && result.node->is(Node::Kind::builtin))
    result.items =
        python::construct(result.type, {{"", python::unary(sign, folded(operand))}}).items;
  return result;
}

Object Checker::logical(const syntax::Expression& expression) {
  const bool decides = expression.text == "or";
  const Object left = condition(expression.operands[0]);
  const bool is_constant = left.node->is(Node::Kind::constant);
  if (is_constant && python::truth(left) == decides) return Object::of_bool(decides);
  const Object right = deferred(expression.operands[1], true);
  if (is_constant && right.node->is(Node::Kind::constant))
    return Object::of_bool(python::truth(right));
  return make({.kind = Node::Kind::logical,
               .type = Type::of(Scalar::boolean),
               .text = expression.text,
               .index = static_cast<size_t>(expression.operands[1].height)},
              {left, right});
}

Object Checker::conditional(const syntax::Expression& expression) {
  const Object test = condition(expression.operands[0]);
  if (test.node->is(Node::Kind::constant))
    return value_of(expression.operands[python::truth(test) ? 1 : 2]);
  const Object a = deferred(expression.operands[1], false);
  const Object b = deferred(expression.operands[2], false);
  if (a.node->refusal && b.node->refusal) throw *a.node->refusal;
  if (!a.node->refusal && !b.node->refusal && a.type != b.type)
    refuse("the value is {} on one path and {} on another", a.type.name(), b.type.name());
  return make({Node::Kind::conditional, a.node->refusal ? b.type : a.type}, {test, a, b});
}

Object Checker::comparison(const syntax::Expression& expression) {
  std::vector<Object> sides;
  sides.reserve(expression.operands.size());
  for (const syntax::Expression& side : expression.operands) sides.push_back(value_of(side));
  // Python decides on whole numbers, and on what is no number at all. Floats have a kernel's types.
  const auto is_whole = [](const Object& side) {
    return side.is_literal() && !side.is(Kind::real);
  };
  const auto is_number = [](const Object& side) { return type_of(side).is_number(); };
  if (std::ranges::all_of(sides, is_whole) || !std::ranges::all_of(sides, is_number)) {
    for (size_t i = 0; i + 1 < sides.size(); ++i) {
      const bool is_identity = sides[i + 1].is(Kind::none) || sides[i].is(Kind::none);
      if (!is_identity && (sides[i].has_value() || sides[i + 1].has_value()))
        lack("'{}' is not supported on {} and {}", expression.words[i], describe(sides[i]),
             describe(sides[i + 1]));
      if (!python::compare(expression.words[i], sides[i], sides[i + 1]))
        return Object::of_bool(false);
    }
    return Object::of_bool(true);
  }
  for (Object& side : sides) side = comparable(side);
  for (size_t i = 0; i + 1 < sides.size(); ++i) {
    const std::string& sign = expression.words[i];
    const Type& a = sides[i].type;
    const Type& b = sides[i + 1].type;
    if (sign.find_first_of("<=>") == std::string::npos)
      lack("'{}' is not supported on values", sign);
    if ((a.is_composite() || b.is_composite()) && (a != b || (sign != "==" && sign != "!=")))
      refuse("no overload of '{}' takes ({}, {})", sign, a.name(), b.name());
  }
  return make(
      {.kind = Node::Kind::compare, .type = Type::of(Scalar::boolean), .signs = expression.words},
      sides);
}

Object Checker::static_value(const syntax::Expression& expression) {
  const auto local = [&](const std::string& name) -> std::optional<Object> {
    if (!locals_.contains(name)) return std::nullopt;
    return folded(variable(name));
  };
  // Warp evaluates it where the function is defined.
  Object value = host_.evaluate(
      expression, {closure_.scope, closure_.definition->span.begin, true, function_.name, local});
  if (value.has_value() &&
      runtime(value).node->has([](auto& node) { return node.is(Node::Kind::variable); }))
    refuse("the argument of wp.static is not known while compiling");
  return value;
}

}  // namespace adjudge::language
