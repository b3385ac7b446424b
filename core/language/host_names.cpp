// Finding what a name of the host code is bound to.
#include <algorithm>

#include "core/language/builtins.hpp"
#include "core/language/host.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

constexpr int kMaxLevels = 500;

/// With `in_part`, `name.x` and `name[i]` count too.
bool mentions(const syntax::Expression& target, const std::string& name, bool in_part) {
  if (!is_sequence(target))
    return root_name(target) == name && (in_part || target.kind == syntax::Expression::Kind::name);
  return std::ranges::any_of(target.operands,
                             [&](const auto& item) { return mentions(item, name, in_part); });
}

/// `name.append(x)` and the like.
bool grows_list(const syntax::Statement& statement, const std::string& name) {
  if (statement.kind != syntax::Statement::Kind::expression ||
      statement.value->kind != syntax::Expression::Kind::call)
    return false;
  static const auto kMethods =
      words_of("append extend insert pop remove clear reverse sort update setdefault");
  const syntax::Expression& callee = statement.value->operands[0];
  return callee.kind == syntax::Expression::Kind::attribute && root_name(callee) == name &&
         std::ranges::count(kMethods, callee.text) > 0;
}

/// Changing a part of a value changes the value. A module stays itself, whatever is set in it.
bool defines(const syntax::Statement& statement, const std::string& name, bool is_module) {
  if (statement.kind == syntax::Statement::Kind::function ||
      statement.kind == syntax::Statement::Kind::class_type)
    return statement.text == name;
  const auto is_it = [&](const syntax::Expression& target) {
    return mentions(target, name, !is_module);
  };
  return std::ranges::count(statement.imports, name, &syntax::Import::name) > 0 ||
         (!is_module && grows_list(statement, name)) ||
         (statement.kind != syntax::Statement::Kind::declaration &&
          std::ranges::any_of(statement.targets, is_it));
}

/// At least the names that `defines` is true of, for a statement or those that run with it.
void collect_subjects(const syntax::Statement& statement, std::set<std::string>& names) {
  const auto note = [&](const syntax::Expression& part) {
    if (part.kind == syntax::Expression::Kind::name) names.insert(part.text);
  };
  if (statement.kind == syntax::Statement::Kind::function ||
      statement.kind == syntax::Statement::Kind::class_type) {
    names.insert(statement.text);
    for (const syntax::Expression& decorator : statement.decorators) {
      if (decorator.kind == syntax::Expression::Kind::call && decorator.operands.size() == 2)
        note(decorator.operands[1]);
    }
    return;
  }
  for (const syntax::Import& import : statement.imports) names.insert(import.name);
  for (const syntax::Expression& target : statement.targets) {
    if (is_sequence(target)) syntax::for_each_part(target, note);
    names.insert(root_name(target));
  }
  if (statement.kind == syntax::Statement::Kind::expression &&
      statement.value->kind == syntax::Expression::Kind::call) {
    const std::string root = root_name(statement.value->operands[0]);
    if (grows_list(statement, root)) names.insert(root);
  }
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const syntax::Statement& inner : *block) collect_subjects(inner, names);
  }
}

/// The part of `value` that an assignment to `target` gives to `name`.
std::optional<Object> unpack(const syntax::Expression& target, const Object& value,
                             const std::string& name) {
  if (target.kind == syntax::Expression::Kind::name && target.text == name) return value;
  if (!is_sequence(target) || target.operands.size() != value.items.size()) return std::nullopt;
  for (size_t i = 0; i < value.items.size(); ++i) {
    if (auto found = unpack(target.operands[i], value.items[i], name)) return found;
  }
  return std::nullopt;
}

[[noreturn]] void ask_for(const std::string& name, std::string_view why) {
  refuse("'{0}' {1}; give its value with --bind {0}=VALUE", name, why);
}

}  // namespace

bool is_main_guard(const syntax::Statement& statement) {
  return statement.kind == syntax::Statement::Kind::branch &&
         statement.value->words == std::vector<std::string>{"=="} &&
         statement.value->operands[0].text == "__name__";
}

Host::Level::Level(Host& host, int more) : host_(host) {
  if (host.depth_ + more >= kMaxLevels)
    lack("expressions, blocks and calls are nested more than {} deep", kMaxLevels);
  ++host.depth_;
}

Host::Host(const syntax::Module& module, const Binds& binds) {
  scopes_.push_back({.file = &module, .body = &module.body});
  syntax::for_each_statement(module.body, [&](const syntax::Statement& statement) {
    for (const syntax::Import& import : statement.imports) imported_.insert(import.name);
  });
  for (const auto& [name, text] : binds) {
    // As an assignment, or a string would be taken for a docstring.
    syntax::Module parsed = syntax::parse(fmt::format("{}={}", name, text), "--bind");
    if (parsed.body.size() != 1 || parsed.body[0].kind != syntax::Statement::Kind::assign ||
        parsed.body[0].targets[0].kind != syntax::Expression::Kind::name) {
      throw InputError(fmt::format("--bind {}={}: expected NAME=EXPRESSION", name, text));
    }
    binds_.emplace(name, std::move(parsed));
  }
}

const Scope* Host::enter(const Scope* outer, const syntax::Statement& statement,
                         const std::vector<syntax::Statement>& body) {
  const bool is_function = statement.kind == syntax::Statement::Kind::function;
  return &scopes_.emplace_back(
      Scope{outer->file, outer, &body, is_function ? &statement : nullptr,
            is_function ? UINT32_MAX : Context{outer, statement.span.begin}.time(),
            outer->takes_binds && statement.kind != syntax::Statement::Kind::class_type});
}

const std::vector<const syntax::Statement*>& Host::statements_about(
    const std::vector<syntax::Statement>& body, const std::string& name) {
  const auto [index, is_new] = indexes_.try_emplace(&body);
  for (size_t i = 0; is_new && i < body.size(); ++i) {
    std::set<std::string> names;
    collect_subjects(body[i], names);
    for (const std::string& subject : names) index->second[subject].push_back(&body[i]);
  }
  return index->second[name];
}

const syntax::Expression* Host::decorator(const Closure& closure, std::string_view path) {
  const std::string_view last = path.substr(path.rfind('.') + 1);
  for (const syntax::Expression& whole : closure.definition->decorators) {
    const syntax::Expression& named =
        whole.kind == syntax::Expression::Kind::call ? whole.operands[0] : whole;
    if (named.kind == syntax::Expression::Kind::attribute && named.text != last) continue;
    try {
      if (evaluate(named, {closure.scope, whole.span.begin}).is_path(path)) return &whole;
    } catch (const Refusal&) {
      if (root_name(named) == "wp") throw;  // Any other is some other library's decorator.
    }
  }
  return nullptr;
}

bool Host::has_custom_gradient(const Closure& closure) {
  const auto& others = statements_about(*closure.scope->body, closure.definition->text);
  return std::ranges::any_of(others, [&](const syntax::Statement* other) {
    const syntax::Expression* found = decorator({other, closure.scope}, "warp.func_grad");
    return found != nullptr && found->operands.size() == 2 &&
           found->operands[1].text == closure.definition->text;
  });
}

std::optional<bool> Host::decide(const syntax::Statement& branch, const Scope* scope) {
  const auto [decision, is_new] = decisions_.try_emplace({scope, &branch});
  try {
    if (is_new)
      decision->second = python::truth(evaluate(*branch.value, {scope, branch.span.begin}));
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return decision->second;
}

void Host::find_definitions(const std::vector<syntax::Statement>& body, const std::string& name,
                            const Context& context, bool is_certain,
                            std::vector<Definition>& found) {
  for (const syntax::Statement* candidate : statements_about(body, name)) {
    const syntax::Statement& statement = *candidate;
    if (statement.span.begin >= context.position) return;
    if (defines(statement, name, imported_.contains(name)))
      found.push_back({&statement, is_certain});
    if (statement.kind == syntax::Statement::Kind::function ||
        statement.kind == syntax::Statement::Kind::class_type)
      continue;
    std::vector<Definition> taken;
    std::vector<Definition> otherwise;
    // A `try` or a `with` is taken to run through, if only one statement in it binds the name.
    const bool is_loop = statement.kind == syntax::Statement::Kind::for_loop ||
                         statement.kind == syntax::Statement::Kind::while_loop;
    find_definitions(statement.body, name, context, is_certain && !is_loop, taken);
    find_definitions(statement.otherwise, name, context, is_certain && !is_loop, otherwise);
    if (taken.empty() && otherwise.empty()) continue;
    const std::optional<bool> decision = statement.kind == syntax::Statement::Kind::branch
                                             ? decide(statement, context.scope)
                                             : std::nullopt;
    // A file is taken as it is when imported, but what only its script defines may still be named.
    const bool only_script = is_main_guard(statement) && found.empty() && otherwise.empty();
    if (decision && !only_script) (*decision ? otherwise : taken).clear();
    taken.insert(taken.end(), otherwise.begin(), otherwise.end());
    const bool in_doubt = !decision && (taken.size() > 1 || !found.empty());
    for (const Definition& inner : taken)
      found.push_back({inner.statement, inner.is_certain && !in_doubt});
  }
}

std::optional<Object> Host::base_type(const Closure& closure) {
  const syntax::Statement& definition = *closure.definition;
  for (size_t i = 1; definition.value && i < definition.value->operands.size(); ++i) {
    try {
      Object base = evaluate(definition.value->operands[i], {closure.scope, definition.span.begin});
      if (base.is(Kind::type) && base.type.is_composite()) return base;
    } catch (const Refusal&) {
      continue;  // A base of the host's own.
    }
  }
  return std::nullopt;
}

Object Host::define_class(const Closure& closure) {
  const syntax::Statement& definition = *closure.definition;
  if (decorator(closure, "warp.struct") == nullptr) {
    if (auto type = base_type(closure)) return *type;
    return {.kind = Kind::host_class,
            .overloads = {{&definition, enter(closure.scope, definition, definition.body)}}};
  }
  Fields fields;
  for (const syntax::Statement& field : definition.body) {
    if (!field.annotation || field.targets.empty()) continue;
    fields.emplace_back(field.targets[0].text, annotated_type(*field.annotation, closure));
    if (fields.back().second.is_generic())
      at({field.span, closure.scope->file}, definition.text,
         [] { lack("a generic field is not supported"); });
  }
  return Object::of_type(Type::structure(definition.text, std::move(fields)));
}

Object Host::value_of(const std::string& name, const std::vector<Definition>& definitions,
                      const Scope* scope) {
  const syntax::Statement& last = *definitions.back().statement;
  // A fallback for a failed import does not hide the module.
  const syntax::Statement& import =
      definitions.back().is_certain || last.kind == syntax::Statement::Kind::import
          ? last
          : *definitions.front().statement;
  if (import.kind == syntax::Statement::Kind::import)
    return python::resolve(std::ranges::find(import.imports, name, &syntax::Import::name)->path);
  if (last.kind == syntax::Statement::Kind::class_type) return define_class({&last, scope});
  if (last.kind == syntax::Statement::Kind::function) {
    Object function{.kind = Kind::function};
    for (const Definition& earlier : definitions) {
      const Closure closure{earlier.statement, scope};
      if (earlier.statement != &last && decorator(closure, "warp.func") == nullptr) {
        function.overloads.clear();
      } else {
        function.overloads.push_back(closure);
      }
    }
    return function;
  }
  const std::string where = fmt::format("is set by host code on line {}", last.span.line);
  if (!definitions.back().is_certain || (last.kind != syntax::Statement::Kind::assign &&
                                         last.kind != syntax::Statement::Kind::augmented))
    ask_for(name, where);
  const Context before{scope, last.span.begin};
  Object value;
  try {
    value = last.kind == syntax::Statement::Kind::assign
                ? evaluate(*last.value, before)
                : evaluate({.kind = syntax::Expression::Kind::binary,
                            .span = last.span,
                            .text = last.text,
                            .operands = {last.targets[0], *last.value}},
                           before);
  } catch (Refusal& refusal) {
    if (scope->takes_binds && std::string_view(refusal.what()).find("--bind") == std::string::npos)
      refusal.reword(
          fmt::format("{0}\n    '{1}' can be given with --bind {1}=VALUE", refusal.what(), name));
    throw;
  }
  for (const syntax::Expression& target : last.targets) {
    if (auto found = unpack(target, value, name)) return *found;
  }
  ask_for(name, where);
}

std::optional<Object> Host::lookup_here(const std::string& name, const Context& context) {
  const Scope* scope = context.scope;
  std::vector<Definition> definitions;
  find_definitions(*scope->body, name, context, true, definitions);
  static const std::vector<syntax::Parameter> kNone;
  const auto& parameters = scope->function != nullptr ? scope->function->parameters : kNone;
  const auto parameter = std::ranges::find(parameters, name, &syntax::Parameter::name);
  if (definitions.empty() && parameter == parameters.end()) return std::nullopt;
  // A bind gives a factory its argument, which the factory may go on to change.
  if (scope->takes_binds && (definitions.empty() || parameter == parameters.end())) {
    if (auto given = bound(name)) return given;
  }
  if (definitions.empty()) {
    if (scope->arguments.contains(name)) return scope->arguments.at(name);
    if (!parameter->fallback)
      ask_for(name, fmt::format("is an argument of '{}'", scope->function->text));
    return evaluate(*parameter->fallback, {scope->parent, scope->function->span.begin});
  }
  const std::tuple key{scope, definitions.back().statement, name};
  try {
    if (!values_.contains(key)) values_.emplace(key, value_of(name, definitions, scope));
  } catch (const Refusal& refusal) {
    values_.emplace(key, refusal);
  }
  if (const auto* refusal = std::get_if<Refusal>(&values_.at(key))) throw *refusal;
  return std::get<Object>(values_.at(key));
}

std::optional<Object> Host::bound(const std::string& name) {
  const auto bind = binds_.find(name);
  if (bind == binds_.end() || !binds_in_progress_.insert(name).second) return std::nullopt;
  binds_used_.insert(name);
  const auto done = [&](Host*) { binds_in_progress_.erase(name); };
  const std::unique_ptr<Host, decltype(done)> guard(this, done);
  return evaluate(*bind->second.body[0].value, {.scope = globals(), .bind = &bind->second});
}

std::optional<Object> Host::lookup(const std::string& name, const Context& context) {
  const Level level(*this);
  if (auto found = lookup_here(name, context)) return found;
  if (context.is_annotation) {
    if (auto later = lookup_here(name, {context.scope})) return later;
  }
  for (const Scope* outer = context.scope->parent; outer != nullptr; outer = outer->parent) {
    if (outer->parent == nullptr) {
      if (auto earlier = lookup_here(name, {outer, context.time()})) return earlier;
    }
    if (auto found = lookup_here(name, {outer})) return found;
  }
  return bound(name);
}

Object Host::name(const std::string& name, const Context& context) {
  if (context.locals) {
    if (auto local = context.locals(name)) return *local;
  }
  if (auto found = lookup(name, context)) return *found;
  if (auto builtin = python::builtin(name)) return *builtin;
  if (context.bind != nullptr && name == "wp") return Object::of_path("warp");
  std::optional<Object> starred;
  for (const syntax::Statement& statement : context.scope->file->body) {
    for (const syntax::Import& import : statement.imports) {
      if (import.name != "*") continue;
      starred = python::resolve(import.path + "." + name);
      if (!starred->is(Kind::path) || (import.path == "warp" && is_builtin(name))) return *starred;
    }
  }
  if (starred) return *starred;
  refuse("'{}' is not defined", name);
}

Object Host::attribute(const Object& base, const std::string& name) {
  if (!base.is(Kind::host_class)) return select(base, name);
  if (auto found = lookup_here(name, {base.overloads[0].scope})) return *found;
  refuse("{} has no attribute '{}'", describe(base), name);
}

}  // namespace adjudge::language
