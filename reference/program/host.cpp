// The statements of host code. Nothing here fails: a name whose value cannot be worked out holds
// the reason, which is raised only if a kernel uses it.
#include <utility>

#include "reference/program/interpreter.hpp"
#include "reference/program/names.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

using Binds = std::map<std::string, std::string>;

const Expression& root_of(const Expression& target) {
  const Expression* root = &target;
  while (root->kind == Expression::Kind::attribute || root->kind == Expression::Kind::subscript)
    root = &root->operands[0];
  return *root;
}

}  // namespace

Value Interpreter::attempt(const Expression& expression) {
  try {
    return evaluate(expression);
  } catch (const Fault& why) {
    return Unknown{why};
  } catch (const Undetermined& why) {
    return Unknown{placed(Fault(why.what()), expression.span)};
  }
}

Value Interpreter::evaluate_bind(const std::string& name, const std::string& text,
                                 const Scope& scope) {
  const syntax::Module given = syntax::parse(text, "the value of " + name);
  // The parser drops a string that stands alone, as it does a docstring.
  const syntax::Module assigned = syntax::parse("_ = " + text, given.file);
  if (given.body.size() > 1 || !assigned.body.at(0).value) {
    throw InputError(fmt::format("{} must be one expression", given.file));
  }
  Scope known{.parent = &scope};
  known.names["wp"] = Symbol{"warp"};
  const bool plain = !given.body.empty() && given.body[0].kind == Statement::Kind::expression;
  return Interpreter(plain ? given : assigned)
      .evaluate_in(known, *(plain ? given : assigned).body[0].value);
}

void Interpreter::bind(const std::string& name, Value value, bool certain,
                       const syntax::Span& span) {
  auto& names = frame_.scope->names;
  const auto earlier = names.find(name);
  if (frame_.scope->parent == nullptr && module_binds_.contains(name)) {
    value = evaluate_bind(name, module_binds_.at(name), *frame_.scope);
  } else if (under_main_guard_ && earlier != names.end()) {
    // A file is judged as it is when imported. What only its script defines may still be named.
    return;
  } else if (!certain && earlier != names.end()) {
    // A fallback for a failed import does not hide the module.
    if (earlier->second.is<Symbol>()) return;
    value = Unknown{
        Fault(fmt::format("'{0}' depends on what host code does; give --bind {0}=VALUE", name))};
  }
  if (auto* unknown = value.as<Unknown>()) unknown->why = placed(unknown->why, span);
  names[name] = frozen(std::move(value));
}

void Interpreter::forget(const Expression& changed) {
  const Expression& root = root_of(changed);
  const auto found = frame_.scope->names.find(root.text);
  if (root.kind != Expression::Kind::name || found == frame_.scope->names.end()) return;
  const Value& value = found->second;
  if (value.is<Tuple>() || value.is<Record>() || value.is<Constant>() || value.is<Data>()) {
    bind(root.text, {}, false, changed.span);
  }
}

void Interpreter::assign_host(const Expression& target, const Value& value, bool certain) {
  if (target.kind == Expression::Kind::name) return bind(target.text, value, certain, target.span);
  if (target.kind != Expression::Kind::tuple && target.kind != Expression::Kind::list) {
    return forget(target);
  }
  const auto* tuple = value.as<Tuple>();
  const bool matches = tuple != nullptr && tuple->items.size() == target.operands.size();
  const Value unknown = value.is<Unknown>() ? value : Unknown{Fault("this cannot be unpacked")};
  for (size_t i = 0; i < target.operands.size(); ++i) {
    assign_host(target.operands[i], matches ? tuple->items[i] : unknown, certain);
  }
}

std::string Interpreter::decorator_of(const Statement& definition) {
  for (const Expression& decorator : definition.decorators) {
    const bool called = decorator.kind == Expression::Kind::call;
    const Value value = attempt(called ? decorator.operands[0] : decorator);
    const auto* symbol = value.as<Symbol>();
    if (symbol != nullptr && symbol->path.starts_with("warp.")) return symbol->path;
  }
  return "";
}

Value Interpreter::define_function(const Statement& def) {
  const std::string decorator = decorator_of(def);
  if (!decorator.empty() && decorator != "warp.kernel" && decorator != "warp.func") {
    return Unknown{lack_of(fmt::format("a function marked @{} is not supported", decorator))};
  }
  auto overload = std::make_shared<Overload>(Overload{&def, frame_.scope});
  for (const syntax::Parameter& parameter : def.parameters) {
    const bool typed = parameter.annotation && !decorator.empty();
    overload->annotations.push_back(typed ? attempt(*parameter.annotation) : Value());
    overload->fallbacks.push_back(parameter.fallback ? frozen(attempt(*parameter.fallback))
                                                     : Value());
  }
  Function function{decorator.empty()            ? Function::Kind::host
                    : decorator == "warp.kernel" ? Function::Kind::kernel
                                                 : Function::Kind::device,
                    {overload}};
  definitions_.insert_or_assign(&def, function);
  first_made_.emplace(site_of(def.span), overload);
  const auto earlier = frame_.scope->names.find(def.text);
  const auto* others =
      earlier == frame_.scope->names.end() ? nullptr : earlier->second.as<Function>();
  if (others != nullptr && others->kind == Function::Kind::device &&
      function.kind == others->kind) {
    function.overloads = others->overloads;
    function.overloads.push_back(overload);
  }
  return function;
}

Value Interpreter::define_class(const Statement& definition) {
  if (decorator_of(definition) != "warp.struct") {
    Scope& members = scopes_.emplace_back(Scope{.parent = frame_.scope});
    const Entered entered(*this, {.scope = &members, .function = definition.text});
    execute_host(definition.body, true);
    return Namespace{&members};
  }
  auto layout = std::make_shared<Layout>(Layout{definition.text});
  try {
    for (const Statement& field : definition.body) {
      if (!field.annotation || field.targets.empty()) continue;
      layout->fields.emplace_back(
          field.targets[0].text, at(field.span, [&] {
            const Type type = type_named_by(evaluate(*field.annotation), "a field's annotation");
            if (type.is_generic())
              lack("a field of the generic type {} is not supported", type.name());
            require_modest(type);
            return type;
          }));
    }
  } catch (const Fault& why) {
    return Unknown{why};
  }
  return Type{.kind = Type::Kind::structure, .layout = std::move(layout)};
}

Interpreter::Flow Interpreter::execute_host(const Statement& statement, bool certain) {
  switch (statement.kind) {
    case Statement::Kind::import:
      for (const syntax::Import& import : statement.imports) {
        if (import.name == "*") frame_.scope->star_imports.push_back(import.path);
        if (import.name != "*") bind(import.name, value_of_path(import.path), true, statement.span);
      }
      break;
    case Statement::Kind::assign: {
      const Value value = attempt(*statement.value);
      for (const Expression& target : statement.targets) assign_host(target, value, certain);
      break;
    }
    case Statement::Kind::augmented: {
      const Expression result{.kind = Expression::Kind::binary,
                              .span = statement.span,
                              .text = statement.text,
                              .operands = {statement.targets[0], *statement.value}};
      assign_host(statement.targets[0], attempt(result), certain);
      break;
    }
    case Statement::Kind::expression:
      // A method may change its object, as `append` does.
      if (statement.value->kind == Expression::Kind::call) forget(statement.value->operands[0]);
      break;
    case Statement::Kind::function:
      bind(statement.text, define_function(statement), true, statement.span);
      break;
    case Statement::Kind::class_type:
      bind(statement.text, define_class(statement), true, statement.span);
      break;
    case Statement::Kind::return_value:
      if (frame_.result.is<Unknown>()) return certain ? Flow::returned : Flow::next;
      frame_.result = !certain          ? Unknown{Fault("this depends on what host code does")}
                      : statement.value ? attempt(*statement.value)
                                        : Value();
      return certain ? Flow::returned : Flow::next;
    case Statement::Kind::branch: {
      if (const auto& sides = statement.value->operands;
          !sides.empty() && sides[0].text == "__name__") {
        const bool negated = statement.value->words == std::vector<std::string>{"!="};
        execute_host(negated ? statement.body : statement.otherwise, certain);
        const bool outer = std::exchange(under_main_guard_, true);
        execute_host(negated ? statement.otherwise : statement.body, false);
        under_main_guard_ = outer;
        break;
      }
      const Expression negation{.kind = Expression::Kind::unary,
                                .span = statement.span,
                                .text = "not",
                                .operands = {*statement.value}};
      if (const Value fails = attempt(negation); !fails.is<Unknown>()) {
        return execute_host(truth_of(fails) ? statement.otherwise : statement.body, certain);
      }
      [[fallthrough]];
    }
    default:
      if (statement.kind == Statement::Kind::for_loop) {
        assign_host(statement.targets[0], Unknown{Fault("a loop of host code is not followed")},
                    false);
      }
      execute_host(statement.body, false);
      execute_host(statement.otherwise, false);
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::execute_host(const Block& block, bool certain) {
  const int depth = depth_++;
  Flow flow = Flow::next;
  for (size_t i = 0; i < block.size() && flow == Flow::next; ++i) {
    if (frame_.scope->parent == nullptr) steps_ = 0;
    flow = execute_host(block[i], certain);
  }
  depth_ = depth;
  return flow;
}

const Scope& Interpreter::run_module(const Binds& binds) {
  module_binds_ = binds;
  Scope& globals = scopes_.emplace_back();
  const Entered entered(*this, {.scope = &globals});
  execute_host(module_.body, true);
  return globals;
}

void Interpreter::run_factory(const Overload& factory, const Binds& binds) {
  std::vector<Value> arguments;
  for (size_t i = 0; const syntax::Parameter& parameter : factory.definition->parameters) {
    const std::string& name = parameter.name;
    const Fault missing(
        fmt::format("the factory's argument needs a value: give --bind {}=VALUE", name));
    arguments.push_back(binds.contains(name) ? evaluate_bind(name, binds.at(name), *factory.closure)
                        : parameter.fallback ? factory.fallbacks[i]
                                             : Unknown{placed(missing, parameter.span)});
    ++i;
  }
  steps_ = 0;
  run_function(factory, std::move(arguments), nullptr);
}

const Overload* Interpreter::first_made_at(const Site& site) const {
  const auto found = first_made_.find(site);
  return found == first_made_.end() ? nullptr : found->second.get();
}

const Function* Interpreter::definition_of(const Statement& def) const {
  const auto found = definitions_.find(&def);
  return found == definitions_.end() ? nullptr : &found->second;
}

}  // namespace adjudge::reference::program
