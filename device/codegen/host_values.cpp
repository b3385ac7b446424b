// Evaluating expressions of the host code, of annotations and of wp.static.
#include <algorithm>

#include "device/codegen/host.hpp"
#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

using syntax::Expression;
using syntax::Statement;

/// Factories that call each other can take exponential time.
constexpr int64_t kMaxSteps = 2'000'000;
constexpr size_t kMaxScopes = 100'000;

bool has_return(const Statement& statement) {
  if (statement.kind == Statement::Kind::function) return false;
  return statement.kind == Statement::Kind::return_value ||
         std::ranges::any_of(statement.body, has_return) ||
         std::ranges::any_of(statement.otherwise, has_return);
}

}  // namespace

Object Host::evaluate(const Expression& expression, const Context& context) {
  try {
    const Level level(*this);
    if (++steps_ > kMaxSteps || scopes_.size() > kMaxScopes)
      refuse("the host code takes too many steps to evaluate");
    return evaluate_here(expression, context);
  } catch (const Refusal& refusal) {
    (context.source != nullptr ? *context.source : *module_)
        .fail(expression.span, context.function, refusal.what());
  }
}

Object Host::annotation(const Expression& expression, const Closure& owner) {
  return evaluate(expression, {.scope = owner.scope,
                               .position = owner.definition->span.begin,
                               .is_annotation = true,
                               .function = owner.definition->text});
}

Type Host::annotated_type(const Expression& expression, const Closure& owner) {
  const Object object = annotation(expression, owner);
  if (!object.is(Object::Kind::type)) {
    module_->fail(expression.span, owner.definition->text,
                  fmt::format("{} is not a supported type", describe(object)));
  }
  return object.type;
}

Object Host::evaluate_here(const Expression& expression, const Context& context) {
  if (auto literal = literal_of(expression)) return *literal;
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], context); };
  const auto operands_from = [&](size_t first) {
    std::vector<Object> items;
    for (size_t i = first; i < expression.operands.size(); ++i) items.push_back(operand(i));
    return items;
  };
  switch (expression.kind) {
    case Expression::Kind::name:
      return name(expression.text, context);
    case Expression::Kind::attribute:
      return attribute(operand(0), expression.text);
    case Expression::Kind::subscript:
      return python::subscript(operand(0), operands_from(1));
    case Expression::Kind::call: {
      const Object callee = operand(0);
      Arguments arguments;
      for (size_t i = 1; i < expression.operands.size(); ++i)
        arguments.push_back({expression.words[i - 1], operand(i)});
      return call(callee, arguments);
    }
    case Expression::Kind::unary:
      return python::unary(expression.text, operand(0));
    case Expression::Kind::binary:
      return python::binary(expression.text, operand(0), operand(1));
    case Expression::Kind::logical: {
      Object left = operand(0);
      if (python::truth(left) == (expression.text == "or")) return left;
      return operand(1);
    }
    case Expression::Kind::compare:
      for (size_t i = 0; i < expression.words.size(); ++i) {
        if (!python::compare(expression.words[i], operand(i), operand(i + 1)))
          return Object::of_bool(false);
      }
      return Object::of_bool(true);
    case Expression::Kind::conditional:
      return operand(python::truth(operand(0)) ? 1 : 2);
    case Expression::Kind::tuple:
    case Expression::Kind::list:
      return python::tuple(operands_from(0));
    default:
      refuse("{} is not supported",
             expression.kind == Expression::Kind::slice ? "a slice" : expression.text);
  }
}

Object Host::call(const Object& callee, const Arguments& arguments) {
  if (callee.is(Object::Kind::type) && callee.text.empty())
    return python::construct(callee.type, arguments);
  if (callee.is(Object::Kind::type) || callee.is(Object::Kind::path))
    return python::call(callee.text, arguments);
  if (!callee.is(Object::Kind::function) || !callee.overloads.back().definition->decorators.empty())
    refuse("a call of {} cannot be evaluated while compiling", describe(callee));
  return call_factory(callee.overloads.back(), arguments);
}

Object Host::call_factory(const Closure& closure, const Arguments& arguments) {
  const Statement& definition = *closure.definition;
  const Binding binding(definition, arguments);
  if (!binding) refuse("cannot call '{}': {}", definition.text, binding.failure());
  Scope inner{closure.scope, &definition.body, &definition};
  for (size_t i = 0; i < binding.size(); ++i) {
    if (const Argument* given = binding.argument(i))
      inner.arguments[definition.parameters[i].name] = given->object;
  }
  const Scope* scope = enter(std::move(inner));

  // Follows the branches that hold a return, to the first that is reached.
  const std::function<std::optional<Object>(const std::vector<Statement>&)> run =
      [&](const std::vector<Statement>& body) -> std::optional<Object> {
    for (const Statement& statement : body) {
      if (!has_return(statement)) continue;
      if (statement.kind == Statement::Kind::return_value)
        return statement.value ? evaluate(*statement.value, {scope, statement.span.begin})
                               : Object{};
      const auto taken =
          statement.kind == Statement::Kind::branch ? decide(statement, scope) : std::nullopt;
      if (!taken) refuse("what '{}' returns cannot be evaluated while compiling", definition.text);
      if (auto result = run(*taken ? statement.body : statement.otherwise)) return result;
    }
    return std::nullopt;
  };
  return run(definition.body).value_or(Object{});
}

}  // namespace adjudge::codegen
