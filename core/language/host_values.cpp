// Evaluating expressions of the host code, of annotations and of wp.static.
#include <algorithm>

#include "core/language/builtins.hpp"
#include "core/language/host.hpp"
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

/// Factories that call each other can take exponential time.
constexpr int64_t kMaxSteps = 2'000'000;
constexpr size_t kMaxScopes = 100'000;
constexpr int kMaxFormula = 500;

bool has_return(const syntax::Statement& statement) {
  if (statement.kind == syntax::Statement::Kind::function) return false;
  return statement.kind == syntax::Statement::Kind::return_value ||
         std::ranges::any_of(statement.body, has_return) ||
         std::ranges::any_of(statement.otherwise, has_return);
}

bool needs_warp(const Object& operand) {
  return operand.is(Kind::value) || (operand.is(Kind::constant) && operand.type.is_composite());
}

/// Warp's builtins round in their own way, so a constant that host code gets from one stays a
/// formula. `estimate` is Python's value, for the host code that goes on from it.
Object formula_of(const std::string& builtin, Arguments arguments,
                  const std::optional<Object>& estimate) {
  const bool has_floats =
      (estimate && estimate->is(Kind::real)) || std::ranges::any_of(arguments, [](auto& each) {
        return is_float(type_of(each.object).scalar);
      });
  if (estimate && !has_floats) return *estimate;
  for (Argument& argument : arguments) {
    if (has_floats && argument.object.is(Kind::integer) && !builtin.ends_with("_euler"))
      argument.object = Object::of_real(argument.object.number());
  }
  Object formula = call_builtin({builtin, std::move(arguments)});
  if (estimate) formula.items = python::construct(formula.type, {{"", *estimate}}).items;
  return formula;
}

bool are_known_numbers(const std::vector<Object>& operands) {
  return std::ranges::all_of(operands, [](const Object& x) { return folded(x).is_literal(); });
}

Object operate(const std::string& sign, const std::vector<Object>& operands) {
  const auto in_python = [&] {
    return operands.size() == 1 ? python::unary(sign, operands[0])
                                : python::binary(sign, operands[0], operands[1]);
  };
  if (sign == "not" || std::ranges::none_of(operands, needs_warp)) return in_python();
  Arguments arguments;
  for (const Object& operand : operands) arguments.push_back({"", operand});
  return formula_of(builtin_of_operator(sign, operands.size()), arguments,
                    are_known_numbers(operands) ? std::optional(in_python()) : std::nullopt);
}

/// A formula may name no variable of a kernel.
void require_constant(const Node& formula) {
  int nodes = 0;
  formula.has([&](const Node& node) {
    if (node.is(Node::Kind::variable))
      refuse("this is not known while compiling: it depends on a variable of the kernel");
    if (++nodes > kMaxFormula) lack("a constant of more than {} steps is not supported", nodes - 1);
    return false;
  });
}

}  // namespace

Object Host::evaluate(const syntax::Expression& expression, const Context& context) {
  const Location where{expression.span,
                       context.bind != nullptr ? context.bind : context.scope->file};
  return at(where, context.function, [&] {
    const Level level(*this);
    if (++steps_ > kMaxSteps || scopes_.size() > kMaxScopes)
      refuse("the host code takes too many steps to evaluate");
    Object object = evaluate_here(expression, context);
    // A kernel's variable may be named for its type.
    if (object.is(Kind::value) && !object.node->is(Node::Kind::variable)) {
      require_constant(*object.node);
      locate(*object.node, where);
    }
    return object;
  });
}

Object Host::annotation(const syntax::Expression& expression, const Closure& owner) {
  return evaluate(expression, {.scope = owner.scope,
                               .position = owner.definition->span.begin,
                               .is_annotation = true,
                               .function = owner.definition->text});
}

Type Host::annotated_type(const syntax::Expression& expression, const Closure& owner) {
  const Object object = annotation(expression, owner);
  return at({expression.span, owner.scope->file}, owner.definition->text,
            [&] { return python::type_named_by(object); });
}

Object Host::evaluate_here(const syntax::Expression& expression, const Context& context) {
  if (auto literal = literal_of(expression)) return *literal;
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], context); };
  const auto operands_from = [&](size_t first) {
    std::vector<Object> items;
    for (size_t i = first; i < expression.operands.size(); ++i) items.push_back(operand(i));
    return items;
  };
  switch (expression.kind) {
    case syntax::Expression::Kind::name:
      return name(expression.text, context);
    case syntax::Expression::Kind::attribute:
      return attribute(operand(0), expression.text);
    case syntax::Expression::Kind::subscript:
      return subscript(operand(0), operands_from(1));
    case syntax::Expression::Kind::call: {
      const Object callee = operand(0);
      Arguments arguments;
      for (size_t i = 1; i < expression.operands.size(); ++i)
        arguments.push_back({expression.words[i - 1], operand(i)});
      return call(callee, arguments, context);
    }
    case syntax::Expression::Kind::unary:
    case syntax::Expression::Kind::binary:
      return operate(expression.text, operands_from(0));
    case syntax::Expression::Kind::logical: {
      Object left = operand(0);
      if (python::truth(left) == (expression.text == "or")) return left;
      return operand(1);
    }
    case syntax::Expression::Kind::compare:
      for (size_t i = 0; i < expression.words.size(); ++i) {
        if (!python::compare(expression.words[i], operand(i), operand(i + 1)))
          return Object::of_bool(false);
      }
      return Object::of_bool(true);
    case syntax::Expression::Kind::conditional:
      return operand(python::truth(operand(0)) ? 1 : 2);
    case syntax::Expression::Kind::tuple:
    case syntax::Expression::Kind::list:
      return python::tuple(operands_from(0));
    case syntax::Expression::Kind::slice:
      return {.kind = Kind::slice, .items = operands_from(0)};
    case syntax::Expression::Kind::dictionary:
      return dictionary(expression, context);
    default:
      lack("{} is not supported", expression.text);
  }
}

Object Host::dictionary(const syntax::Expression& expression, const Context& context) {
  std::vector<Object> items;
  for (const syntax::Expression& item : expression.operands) {
    try {
      items.push_back(evaluate(item, context));
    } catch (const Refusal&) {
      // The other entries may still be of use.
      const syntax::Module& file = context.bind != nullptr ? *context.bind : *context.scope->file;
      items.push_back(Object::of_path(std::string(file.text_of(item.span))));
    }
  }
  return {.kind = Kind::dictionary, .items = python::tuple(std::move(items)).items};
}

Object Host::call(const Object& callee, const Arguments& arguments, const Context& context) {
  if (callee.is(Kind::type) && callee.text.empty()) {
    const auto is_plain = [](const Argument& argument) {
      return argument.keyword.empty() && !argument.object.has_value();
    };
    if (callee.type.is_number() && !callee.type.is_generic() &&
        std::ranges::all_of(arguments, is_plain))
      return python::construct(callee.type, arguments);
    return construct(callee.type, arguments);
  }
  if (callee.is(Kind::function)) {
    const Closure& last = callee.overloads.back();
    if (decorator(last, "warp.func") == nullptr && decorator(last, "warp.kernel") == nullptr)
      return call_factory(last, arguments, context);
  } else if (callee.is(Kind::type) || callee.is(Kind::path)) {
    if (auto result = python::call(callee.text, arguments)) return *result;
    const std::string name = callee.text.substr(callee.text.find('.') + 1);
    if (is_builtin(name) && (callee.text.starts_with("warp.") || python::builtin(name))) {
      std::vector<Object> operands;
      for (const Argument& argument : arguments) operands.push_back(argument.object);
      return formula_of(name, arguments,
                        are_known_numbers(operands) ? python::apply(name, operands) : std::nullopt);
    }
  }
  lack("a call of {} with {} cannot be evaluated while compiling", describe(callee),
       describe(arguments));
}

Object Host::call_factory(const Closure& closure, const Arguments& arguments,
                          const Context& context) {
  const syntax::Statement& definition = *closure.definition;
  const Binding binding(definition, arguments);
  if (!binding) refuse("cannot call '{}': {}", definition.text, binding.failure());
  Scope inner{closure.scope->file, closure.scope,  &definition.body,
              &definition,         context.time(), false};
  for (size_t i = 0; i < binding.size(); ++i) {
    if (const Argument* given = binding.argument(i))
      inner.arguments[definition.parameters[i].name] = given->object;
  }
  const Scope* scope = &scopes_.emplace_back(std::move(inner));

  // Follows the branches that hold a return, to the first that is reached.
  const std::function<std::optional<Object>(const std::vector<syntax::Statement>&)> run =
      [&](const std::vector<syntax::Statement>& body) -> std::optional<Object> {
    for (const syntax::Statement& statement : body) {
      if (!has_return(statement)) continue;
      if (statement.kind == syntax::Statement::Kind::return_value)
        return statement.value ? evaluate(*statement.value,
                                          {scope, statement.span.begin, false, definition.text})
                               : Object{};
      const auto taken = statement.kind == syntax::Statement::Kind::branch
                             ? decide(statement, scope)
                             : std::nullopt;
      if (!taken) lack("what '{}' returns cannot be evaluated while compiling", definition.text);
      if (auto result = run(*taken ? statement.body : statement.otherwise)) return result;
    }
    return std::nullopt;
  };
  return run(definition.body).value_or(Object{});
}

}  // namespace adjudge::language
