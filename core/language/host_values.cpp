// Evaluating expressions of the host code, of annotations and of wp.static.
#include <algorithm>
#include <span>

#include "core/language/builtins.hpp"
#include "core/language/host.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"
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
  if (const auto flag = std::ranges::find_if(operands, is_flag);
      flag != operands.end() && sign.find_first_of("~&|^") != std::string::npos) {
    Object result = in_python();
    // The complement of a flag has only its enum's bits.
    if (sign == "~") result.integer &= (Wide{1} << static_cast<int>(flag->real)) - 1;
    if (result.is(Kind::integer)) result.real = flag->real;
    return result;
  }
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

/// Whether what a decorator returns gives what the decorated function would: it hands that on as it
/// is, perhaps through a cache.
bool hands_on(const syntax::Statement& decorator) {
  using Syntax = syntax::Expression::Kind;
  if (decorator.parameters.empty()) return false;
  std::set<std::string> functions{decorator.parameters[0].name};
  for (const syntax::Statement& inner : decorator.body) {
    if (inner.parameters.size() == 1) functions.insert(inner.parameters[0].name);
  }
  const auto is_handed_on = [](const syntax::Expression& argument) {
    return argument.kind == Syntax::name || argument.kind == Syntax::unsupported;
  };
  bool is_plain = true;
  const auto check = [&](const syntax::Statement& statement) {
    if (!statement.value) return;
    const syntax::Expression& value = *statement.value;
    syntax::for_each_part(value, [&](const syntax::Expression& part) {
      if (part.kind != Syntax::call || !functions.contains(dotted_name(part.operands[0]))) return;
      is_plain = is_plain && (&part == &value || syntax::calls(value, "setdefault")) &&
                 std::ranges::all_of(part.operands, is_handed_on);
    });
    if (statement.kind == syntax::Statement::Kind::return_value)
      is_plain = is_plain && value.kind != Syntax::binary && value.kind != Syntax::unary;
  };
  // Its helpers, such as one that makes a key, may do as they like.
  syntax::for_each_statement(decorator, [&](const syntax::Statement& each) {
    bool calls_it = false;
    syntax::for_each_in_scope(each.body, [&](const syntax::Statement& statement) {
      syntax::for_each_part(statement, [&](const syntax::Expression& part) {
        calls_it |= part.kind == Syntax::call && functions.contains(dotted_name(part.operands[0]));
      });
    });
    if (calls_it && syntax::is_definition(each)) syntax::for_each_in_scope(each.body, check);
  });
  return is_plain;
}

}  // namespace

Object Host::evaluate(const syntax::Expression& expression, const Context& context) {
  return with_value(evaluate_path(expression, context));
}

Object Host::evaluate_path(const syntax::Expression& expression, const Context& context) {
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
  switch (expression.kind) {
    case syntax::Expression::Kind::name:
      return name(expression.text, context);
    case syntax::Expression::Kind::attribute:
      return attribute(expression, context.scope,
                       [&] { return evaluate_path(expression.operands[0], context); });
    case syntax::Expression::Kind::subscript: {
      const Object base = operand(0);
      const std::vector<Object> indices = items(expression, 1, context);
      if (!members_of(base).empty() && indices.size() == 1) return attribute(base, indices[0].text);
      return subscript(base, indices);
    }
    case syntax::Expression::Kind::call:
      return call(expression, context);
    case syntax::Expression::Kind::unary:
    case syntax::Expression::Kind::binary:
      return operate(expression.text, items(expression, 0, context));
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
      return python::tuple(items(expression, 0, context));
    case syntax::Expression::Kind::slice:
      return {.kind = Kind::slice, .items = items(expression, 0, context)};
    case syntax::Expression::Kind::dictionary:
      return dictionary(expression, context);
    default:
      if (syntax::is_marked(expression, "for")) return comprehension(expression, context);
      lack("{} is not supported", expression.text);
  }
}

std::vector<Object> Host::items(const syntax::Expression& expression, size_t first,
                                const Context& context) {
  std::vector<Object> all;
  for (const syntax::Expression& item : std::span(expression.operands).subspan(first)) {
    if (syntax::is_marked(item, "*")) {
      std::ranges::move(iterate(evaluate(item.operands[0], context)), std::back_inserter(all));
    } else {
      all.push_back(evaluate(item, context));
    }
  }
  return all;
}

std::vector<Object> Host::iterate(const Object& iterable) {
  if (iterable.is(Kind::tuple)) return iterable.items;
  std::vector<Object> members;
  for (const std::string& name : members_of(iterable)) {
    const Object member = attribute(iterable, name);
    // Iteration passes over other names for a member, and over unions of flags.
    const bool is_union =
        is_flag(member) && (member.integer == 0 || (member.integer & (member.integer - 1)) != 0);
    if (!is_union && std::ranges::count(members, member) == 0) members.push_back(member);
  }
  if (members.empty()) lack("{} cannot be iterated over while compiling", describe(iterable));
  return members;
}

Object Host::comprehension(const syntax::Expression& expression, const Context& context) {
  std::vector<Object> all;
  for (const Object& item : iterate(evaluate(expression.operands[2], context))) {
    Context inner = context;
    inner.locals = [&](const std::string& name) {
      const std::optional<Object> own = unpack(expression.operands[1], item, name);
      return own || !context.locals ? own : context.locals(name);
    };
    const auto holds = [&](auto& condition) { return python::truth(evaluate(condition, inner)); };
    if (std::ranges::all_of(std::span(expression.operands).subspan(3), holds))
      all.push_back(evaluate(expression.operands[0], inner));
  }
  return python::tuple(std::move(all));
}

Object Host::dictionary(const syntax::Expression& expression, const Context& context) {
  std::vector<Object> items;
  for (size_t i = 0; i < expression.operands.size(); ++i) {
    const syntax::Expression& item = expression.operands[i];
    if (syntax::is_marked(item, "**")) {
      const Object more = evaluate(item.operands[0], context);
      if (!more.is(Kind::dictionary)) lack("{} cannot be unpacked while compiling", describe(more));
      items.insert(items.end(), more.items.begin(), more.items.end());
      ++i;
      continue;
    }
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

Object Host::call(const syntax::Expression& expression, const Context& context) {
  const syntax::Expression& written = expression.operands[0];
  Arguments arguments;
  Object callee;
  if (written.kind == syntax::Expression::Kind::attribute && python::is_method(written.text)) {
    arguments.push_back({"", evaluate_path(written.operands[0], context)});
    callee = Object::of_path("builtins." + written.text);
  }
  if (arguments.empty() || arguments[0].object.is(Kind::path) ||
      arguments[0].object.is(Kind::module) || arguments[0].object.is(Kind::host_class)) {
    callee = evaluate_path(written, context);
    arguments.clear();
  }
  for (size_t i = 1; i < expression.operands.size(); ++i) {
    const syntax::Expression& argument = expression.operands[i];
    if (!syntax::is_marked(argument, "*")) {
      arguments.push_back({expression.words[i - 1], evaluate(argument, context)});
      continue;
    }
    for (const Object& item : iterate(evaluate(argument.operands[0], context)))
      arguments.push_back({"", item});
  }
  return call(callee, arguments, context);
}

std::optional<Object> Host::inspect(const std::string& path, const Arguments& arguments) {
  if (arguments.empty()) return std::nullopt;
  const Object& first = arguments[0].object;
  if (first.is(Kind::host_class) && arguments.size() == 1 && path.starts_with("builtins."))
    return python::call(path, {{"", Object::of_items(iterate(first))}});
  if (path != "builtins.getattr" || arguments.size() < 2 || !arguments[1].object.is(Kind::text))
    return std::nullopt;
  try {
    return attribute(first, arguments[1].object.text);
  } catch (const Refusal& refusal) {
    // One with a place is about the attribute's value.
    if (refusal.is_placed || !first.is(Kind::function) || arguments.size() < 3) throw;
    return arguments[2].object;
  }
}

void Host::require_transparent(const Closure& closure) {
  static const auto kTransparent = words_of(
      "functools.cache functools.lru_cache functools.wraps builtins.staticmethod "
      "builtins.classmethod builtins.property");
  for (const syntax::Expression& whole : closure.definition->decorators) {
    const bool is_called = whole.kind == syntax::Expression::Kind::call;
    const Object decorator =
        evaluate_path(is_called ? whole.operands[0] : whole, {closure.scope, whole.span.begin});
    if (decorator.is(Kind::function) ? !hands_on(*decorator.overloads.back().definition)
                                     : std::ranges::count(kTransparent, decorator.text) == 0)
      lack("'{}' is decorated with {}, which may change what it returns", closure.definition->text,
           describe(decorator));
  }
}

Object Host::call(const Object& callee, const Arguments& arguments, const Context& context) {
  if (callee.is(Kind::host_class)) return instantiate(callee, arguments);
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
    if (decorator(last, "warp.func") == nullptr && decorator(last, "warp.kernel") == nullptr) {
      Arguments all = arguments;
      if (!callee.items.empty()) all.insert(all.begin(), {"", callee.items[0]});
      return call_factory(last, all, context);
    }
  } else if (callee.is(Kind::type) || callee.is(Kind::path)) {
    if (auto result = inspect(callee.text, arguments)) return *result;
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
  require_transparent(closure);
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
                         : statement.text == "a match statement" ? std::optional(true)
                                                                 : std::nullopt;
      if (!taken) lack("what '{}' returns cannot be evaluated while compiling", definition.text);
      if (auto result = run(*taken ? statement.body : statement.otherwise)) return result;
    }
    return std::nullopt;
  };
  return run(definition.body).value_or(Object{});
}

}  // namespace adjudge::language
