#include <algorithm>
#include <ranges>

#include "reference/program/interpreter.hpp"
#include "reference/program/names.hpp"

namespace adjudge::reference::program {
namespace {

using syntax::Parameter;

/// Overloads are tried in passes, each more lenient than the last.
enum Pass : int { kConcrete, kGeneric, kLiteralsAdapt, kPasses };

/// Gives a literal the parameter's type where that is allowed.
bool fits(const Type& wanted, Value& value, bool literal_adapts) {
  if (literal_adapts && value.is<Literal>() && wanted.kind == Type::Kind::scalar &&
      !wanted.is_generic()) {
    value = value.as<Literal>()->as(wanted.scalar);
  }
  value = settled(std::move(value));
  const std::optional<Type> actual = type_of(value);
  return wanted.kind == Type::Kind::any || (actual && wanted.admits(*actual));
}

/// Whether some `return` plainly gives another number of results than this.
bool returns_other_count(const Block& block, int wanted) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::return_value || !statement.value) {
      return returns_other_count(statement.body, wanted) ||
             returns_other_count(statement.otherwise, wanted);
    }
    const Expression& value = *statement.value;
    if (value.kind == Expression::Kind::tuple) return std::ssize(value.operands) != wanted;
    return wanted > 1 && value.kind != Expression::Kind::call;
  });
}

}  // namespace

Type Interpreter::parameter_type(const Overload& overload, size_t index) {
  const Parameter& parameter = overload.definition->parameters[index];
  if (!parameter.annotation) return {};
  return at(parameter.annotation->span, [&] {
    // A postponed annotation may name what was defined after the function.
    const Value& early = overload.annotations[index];
    const Value annotation =
        early.is<Unknown>() ? evaluate_in(*overload.closure, *parameter.annotation) : early;
    const auto* symbol = annotation.as<Symbol>();
    if (symbol != nullptr &&
        (symbol->path == "warp.Function" || symbol->path.ends_with("Callable"))) {
      return Type();
    }
    return type_named_by(annotation, "an annotation");
  });
}

std::optional<std::vector<Value>> Interpreter::arguments_for(const Overload& overload, Call& call,
                                                             int pass) {
  const std::vector<Parameter>& parameters = overload.definition->parameters;
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind >= Parameter::Kind::star) lack("a starred parameter is not supported");
    names.emplace_back(parameter.name);
  }
  const std::optional<Call::Bound> given = call.try_bind(names, 0);
  if (!given) return std::nullopt;

  std::vector<Value> values;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Argument* argument = (*given)[i];
    if (argument == nullptr && !parameters[i].fallback) return std::nullopt;
    if (argument != nullptr &&
        parameters[i].kind == (argument->keyword.empty() ? Parameter::Kind::keyword_only
                                                         : Parameter::Kind::positional_only)) {
      return std::nullopt;
    }
    Value value = argument != nullptr ? argument->value : thawed(overload.fallbacks[i]);
    if (call.thread != nullptr) {
      if (const auto* unknown = value.as<Unknown>()) throw unknown->why;
      const Type wanted = parameter_type(overload, i);
      if ((pass == kConcrete && wanted.is_generic()) ||
          !fits(wanted, value, argument == nullptr || pass == kLiteralsAdapt)) {
        return std::nullopt;
      }
    }
    values.push_back(std::move(value));
  }
  return values;
}

std::optional<Value> Interpreter::try_function(const Function& function, Call& call) {
  for (int pass = 0; pass < kPasses; ++pass) {
    // A later definition replaces an earlier one with the same types and number of results.
    for (const bool miscounts : {false, true}) {
      for (const auto& overload : function.overloads | std::views::reverse) {
        const bool other =
            function.overloads.size() > 1 &&
            returns_other_count(overload->definition->body, std::max(call.results, 1));
        if (other != miscounts) continue;
        if (std::optional<std::vector<Value>> arguments = arguments_for(*overload, call, pass)) {
          return run_function(*overload, std::move(*arguments), call.thread);
        }
      }
    }
  }
  return std::nullopt;
}

Value Interpreter::run_function(const Overload& overload, std::vector<Value> arguments,
                                Thread* thread) {
  const Statement& def = *overload.definition;
  // What host code defines keeps its scope alive.
  Scope locals{.in_kernel = true};
  Scope& scope = thread != nullptr ? locals : scopes_.emplace_back();
  scope.parent = overload.closure;
  for (size_t i = 0; i < arguments.size(); ++i) {
    scope.names[def.parameters[i].name] =
        thread != nullptr ? std::move(arguments[i]) : frozen(std::move(arguments[i]));
  }
  const Entered entered(*this, {.scope = &scope, .function = def.text, .thread = thread});
  if (thread != nullptr) {
    thread->enter(def.span);
    execute(def.body);
  } else {
    execute_host(def.body, true);
  }
  return std::move(frame_.result);
}

void Interpreter::run_kernel(const Overload& kernel, std::vector<Value> arguments, Thread& thread) {
  most_steps_ = thread.launch().demands.most_steps;
  run_function(kernel, std::move(arguments), &thread);
}

Value Interpreter::call_symbol(Call& call) {
  if (std::optional<Value> result = call_python(call)) return std::move(*result);
  const size_t dot = call.name.find('.');
  const std::string module = call.name.substr(0, dot);
  if (module != "warp" && module != "builtins") {
    lack("{} comes from another module, which is not supported", call.name);
  }
  call.name.erase(0, dot + 1);
  if (call.name == "float" || call.name == "int") {
    return construct(Type::of(call.name == "int" ? Scalar::i32 : Scalar::f32), call);
  }
  return call_builtin(call);
}

Value Interpreter::call_value(const Value& callee, Call& call) {
  if (const auto* symbol = callee.as<Symbol>()) call.name = symbol->path;
  if (call.thread == nullptr) {
    if (std::optional<Value> type = call_type_maker(callee, call)) return std::move(*type);
  }
  if (callee.is<Symbol>()) return call_symbol(call);
  if (const auto* type = callee.as<Type>()) return construct(*type, call);
  const auto* function = callee.as<Function>();
  if (function == nullptr) fault("{} cannot be called", describe(callee));
  if (function->kind != (call.thread != nullptr ? Function::Kind::device : Function::Kind::host)) {
    fault("'{}' cannot be called here: kernels call functions marked @wp.func, and only they do",
          call.name);
  }
  std::optional<Value> result = try_function(*function, call);
  if (!result) call.no_overload();
  if (const auto* unknown = result->as<Unknown>()) throw unknown->why;
  return std::move(*result);
}

Value Interpreter::evaluate_call(const Expression& expression, int results) {
  const std::vector<Expression>& operands = expression.operands;
  const Value callee = evaluate(operands[0]);
  const auto* symbol = callee.as<Symbol>();
  if (symbol != nullptr && symbol->path == "warp.static" && operands.size() == 2) {
    return evaluate_in(*frame_.scope, operands[1]);
  }
  Call call{.name = std::string(module_.text_of(operands[0].span)),
            .results = results,
            .thread = frame_.thread};
  for (size_t i = 1; i < operands.size(); ++i) {
    call.arguments.push_back({expression.words[i - 1], evaluate(operands[i]), &operands[i]});
  }
  const int line = frame_.thread != nullptr ? frame_.thread->line : 0;
  Value result = call_value(callee, call);
  if (frame_.thread != nullptr) frame_.thread->line = line;
  for (const Argument& argument : call.arguments) {
    if (argument.changed) locate(*argument.written).write(argument.value);
  }
  return result;
}

}  // namespace adjudge::reference::program
