// Lowering calls: which function or overload is meant, and what its arguments are.
#include <algorithm>
#include <ranges>

#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"
#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

/// Overloads are tried in these rounds.
enum Leniency : uint8_t { kExact, kGeneric, kAdaptedLiterals };

}  // namespace

Object Lowering::call(const Expression& expression, size_t results) {
  const Object callee = value_of(expression.operands[0]);
  if (callee == Object::of_path("warp.static")) {
    if (expression.operands.size() != 2) refuse("wp.static takes one expression");
    return static_value(expression.operands[1]);
  }
  // Before the arguments, which may well make no sense to us either.
  if (callee.is(Kind::path) && callee.text.starts_with("warp.") &&
      !builtins().contains(callee.text.substr(5)))
    refuse("the builtin {} is not supported", describe(callee));
  Arguments arguments;
  for (size_t i = 1; i < expression.operands.size(); ++i)
    arguments.push_back(
        {expression.words[i - 1], value_of(expression.operands[i]), &expression.operands[i]});

  if (callee.is(Kind::type)) return construct(builder_, callee.type, arguments);
  if (callee.is(Kind::path)) return call_path(callee.text, arguments, results);
  if (!callee.is(Kind::function)) refuse("{} cannot be called", describe(callee));
  std::string why;
  if (auto result = call_function(callee, arguments, results, why)) return *result;
  for (const Argument& argument : arguments) {
    if (argument.object.is(Kind::tuple)) builder_.runtime(argument.object);
  }
  refuse("no overload of '{}' takes {}{}", callee.overloads.back().definition->text,
         describe(arguments), why);
}

Object Lowering::call_path(const std::string& path, const Arguments& arguments, size_t results) {
  if (path == "builtins.type") return python::call(path, arguments);
  const std::string library = path.substr(0, path.find('.'));
  const std::string name = path.substr(path.find('.') + 1);
  if (library != "warp" && (library != "builtins" || !builtins().contains(name)))
    refuse("'{}' cannot be called in a kernel: it is no builtin, and no @wp.func of this file",
           spoken_path(path));
  const auto write_back = [&](const Argument& argument, const Object& value) {
    at(argument.source->span, [&] { write(target_of(*argument.source), value); });
  };
  return call_builtin({builder_, name, arguments, unit_.block_size, results, write_back});
}

Object Lowering::call_operator(const std::string& name, const Arguments& arguments) {
  const auto is_plain = [](const Argument& argument) {
    return !argument.object.is(Kind::aggregate);
  };
  std::optional<Object> own;
  try {
    own = host_.lookup(name, {closure_.scope});
  } catch (const std::runtime_error&) {
    // Some variable of the host code has this name.
    if (!std::ranges::all_of(arguments, is_plain)) throw;
  }
  // Within that function itself, the operator is the builtin.
  if (own && own->is(Kind::function) &&
      host_.decorator(own->overloads.back(), "warp.func") != nullptr) {
    std::erase(own->overloads, closure_);
    std::string why;
    if (auto result = call_function(*own, arguments, 1, why)) return *result;
  }
  return call_builtin({builder_, name, arguments, unit_.block_size});
}

std::optional<std::vector<Object>> Lowering::fit(const Closure& closure, const Arguments& arguments,
                                                 int leniency, std::string& why) {
  const Statement& definition = *closure.definition;
  const Binding binding(definition, arguments);
  why = binding.failure();
  if (!binding) return std::nullopt;
  std::vector<Object> fitted;
  for (size_t i = 0; i < binding.size(); ++i) {
    const syntax::Parameter& parameter = definition.parameters[i];
    if (!parameter.annotation)
      host_.module()->fail(
          parameter.span, definition.text,
          fmt::format("the parameter '{}' needs a type annotation", parameter.name));
    const Argument* given = binding.argument(i);
    const Object object = given != nullptr ? given->object
                                           : host_.evaluate(*parameter.fallback,
                                                            {closure.scope, definition.span.begin});
    const Object annotation = host_.annotation(*parameter.annotation, closure);
    if (annotation.is(Kind::path) &&
        (annotation.text.ends_with(".Callable") || annotation.text == "warp.Function")) {
      why = fmt::format("'{}' must be a function", parameter.name);
      if (!object.is(Kind::function) && !object.is(Kind::path)) return std::nullopt;
      fitted.push_back(object);
      continue;
    }
    const Type pattern = host_.annotated_type(*parameter.annotation, closure);
    why = fmt::format("'{}' must be {}", parameter.name, name_of(pattern));
    std::optional<Object> value;
    if (given == nullptr && object.is_literal() && pattern.is(Type::Kind::scalar) &&
        !pattern.is_generic()) {
      value = builder_.constant(pattern.scalar, object);
    } else if (!pattern.is_generic()) {
      if (leniency == kAdaptedLiterals || type_of(object) == pattern)
        value = builder_.adapt(object, pattern);
    } else if (leniency >= kGeneric && !type_of(object).is(Type::Kind::any) &&
               matches(pattern, type_of(object))) {
      value = builder_.runtime(object);
    }
    if (!value) return std::nullopt;
    fitted.push_back(*value);
  }
  return fitted;
}

std::optional<Object> Lowering::call_function(const Object& function, const Arguments& arguments,
                                              size_t results, std::string& why) {
  std::shared_ptr<const Function> callee;
  std::vector<Object> operands;
  for (int leniency = kExact; leniency <= kAdaptedLiterals && !callee; ++leniency) {
    why.clear();
    // A later definition replaces an earlier one, unless only that has the right number of results.
    for (const Closure& closure : function.overloads | std::views::reverse) {
      const std::string& name = closure.definition->text;
      if (host_.decorator(closure, "warp.func_native") != nullptr)
        refuse("'{}' is a wp.func_native, which is not supported", name);
      if (host_.decorator(closure, "warp.func") == nullptr)
        refuse("'{}' cannot be called in a kernel: it is not a @wp.func", name);
      std::string reason;
      const std::optional<std::vector<Object>> fitted = fit(closure, arguments, leniency, reason);
      why = fmt::format("; on line {}, {}{}", closure.definition->span.line, reason, why);
      if (!fitted) continue;
      if (host_.has_custom_gradient(closure))
        refuse("'{}' has a wp.func_grad, which is not supported", name);
      const std::shared_ptr<const Function> candidate = unit_.specialise(closure, *fitted);
      const bool gives_wanted = std::max<size_t>(candidate->results.size(), 1) == results;
      if (!callee || gives_wanted) {
        callee = candidate;
        operands = *fitted;
      }
      if (gives_wanted) break;
    }
  }
  if (!callee) return std::nullopt;
  Function& caller = builder_.function();
  caller.headers.insert(callee->headers.begin(), callee->headers.end());
  caller.block_size = std::max(caller.block_size, callee->block_size);
  caller.shared_bytes = std::max(caller.shared_bytes, callee->shared_bytes);
  std::erase_if(operands, [](const Object& operand) { return !operand.is_runtime(); });
  const std::vector<Object> values =
      builder_.emit({.op = Op::call, .callee = callee}, operands, callee->results);
  return values.empty() ? Object{} : values.size() == 1 ? values[0] : Object::of_items(values);
}

}  // namespace adjudge::codegen
