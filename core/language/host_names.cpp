// Finding what a name of the host code is bound to.
#include <algorithm>
#include <ranges>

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

[[noreturn]] void ask_for(const std::string& name, std::string_view why, const Scope* scope) {
  Refusal refusal(fmt::format("'{0}' {1}; give its value with --bind {0}=VALUE", name, why));
  refusal.is_lack = true;
  if (scope->is_in_factory()) refusal.want({name});
  throw std::move(refusal);
}

syntax::Module parse_bind(const std::string& name, const std::string& text) {
  // As an assignment, or a string would be taken for a docstring.
  syntax::Module parsed = syntax::parse(fmt::format("{}={}", name, text), "--bind");
  if (parsed.body.size() != 1 || parsed.body[0].kind != syntax::Statement::Kind::assign ||
      syntax::dotted_name(parsed.body[0].targets[0]).empty()) {
    throw InputError(fmt::format("--bind {}={}: expected NAME=EXPRESSION", name, text));
  }
  return parsed;
}

}  // namespace

std::optional<Object> unpack(const syntax::Expression& target, const Object& value,
                             const std::string& name) {
  if (target.kind == syntax::Expression::Kind::name && target.text == name) return value;
  if (!is_sequence(target) || target.operands.size() != value.items.size()) return std::nullopt;
  for (size_t i = 0; i < value.items.size(); ++i) {
    if (auto found = unpack(target.operands[i], value.items[i], name)) return found;
  }
  return std::nullopt;
}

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

Host::Host(std::shared_ptr<Sources> sources, const Binds& binds, const Binds& arguments)
    : sources_(std::move(sources)) {
  const syntax::Module& main = sources_->main().module();
  modules_[main.name] = &scopes_.emplace_back(Scope{.file = &main, .body = &main.body});
  for (const auto& [name, text] : binds) binds_[name] = {parse_bind(name, text)};
  for (const auto& [name, text] : arguments) arguments_[name] = {parse_bind(name, text)};
}

void Host::use(const Closure& statement) {
  if (used_.insert(statement).second) uses_.statements.push_back(statement);
}

const Scope* Host::enter(const Scope* outer, const syntax::Statement& statement,
                         const std::vector<syntax::Statement>& body) {
  const bool is_function = statement.kind == syntax::Statement::Kind::function;
  return &scopes_.emplace_back(
      Scope{outer->file,
            outer,
            &body,
            is_function ? &statement : nullptr,
            is_function ? UINT32_MAX : Context{outer, statement.span.begin}.time(),
            is_function || (outer->takes_binds && !syntax::is_definition(statement)),
            {},
            &statement});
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
      if (evaluate_path(named, {closure.scope, whole.span.begin}).is_path(path)) return &whole;
    } catch (const Refusal&) {
      if (root_name(named) == "wp") throw;  // Any other is some other library's decorator.
    }
  }
  return nullptr;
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
    if (defines(statement, name, is_imported(name, *context.scope->file)))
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
    use({&statement, context.scope});
    const std::optional<bool> decision = statement.kind == syntax::Statement::Kind::branch
                                             ? decide(statement, context.scope)
                                             : std::nullopt;
    // A file is taken as it is when imported, but what only its script defines may still be named.
    // So may what it imports for a type checker, which is often what its __getattr__ gives.
    const bool is_aside =
        is_main_guard(statement) || (decision && statement.value->text == "TYPE_CHECKING");
    const bool only_script = is_aside && found.empty() && otherwise.empty();
    if (decision && !only_script) (*decision ? otherwise : taken).clear();
    taken.insert(taken.end(), otherwise.begin(), otherwise.end());
    const bool in_doubt = !decision && (taken.size() > 1 || !found.empty());
    for (const Definition& inner : taken)
      found.push_back({inner.statement, inner.is_certain && !in_doubt});
  }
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
    return at({import.span, scope->file}, "", [&] {
      return imported(*std::ranges::find(import.imports, name, &syntax::Import::name),
                      *scope->file);
    });
  if (last.kind == syntax::Statement::Kind::class_type) return define_class({&last, scope});
  if (last.kind == syntax::Statement::Kind::function) {
    Object function{.kind = Kind::function};
    for (const Definition& earlier : definitions) {
      const Closure closure{earlier.statement, scope};
      if (earlier.statement->kind == syntax::Statement::Kind::import) {
        const Object other = value_of(name, {earlier}, scope);
        const bool overloads =
            other.is(Kind::function) && decorator(other.overloads.back(), "warp.func") != nullptr;
        function.overloads = overloads ? other.overloads : std::vector<Closure>();
      } else if (earlier.statement != &last && decorator(closure, "warp.func") == nullptr) {
        function.overloads.clear();
      } else {
        function.overloads.push_back(closure);
      }
    }
    return function;
  }
  try {
    if (definitions.back().is_certain && last.kind != syntax::Statement::Kind::for_loop) {
      if (auto value = assigned(name, last, scope)) return *value;
    } else if (auto value = after_loop(name, last, scope)) {
      return *value;
    }
  } catch (Refusal& refusal) {
    if (scope->is_in_factory()) {
      std::vector<std::string> names = refusal.wanted();
      names.push_back(name);
      refusal.want(std::move(names));
    }
    if (scope->takes_binds && std::string_view(refusal.what()).find("--bind") == std::string::npos)
      refusal.reword(
          fmt::format("{0}\n    '{1}' can be given with --bind {1}=VALUE", refusal.what(), name));
    throw;
  }
  ask_for(name,
          fmt::format("is set by host code on {}",
                      last.span.place().seen_from({globals()->file->file, ""})),
          scope);
}

std::optional<Object> Host::assigned(const std::string& name, const syntax::Statement& statement,
                                     const Scope* scope) {
  const Context before{scope, statement.span.begin};
  const bool is_assignment = statement.kind == syntax::Statement::Kind::assign ||
                             statement.kind == syntax::Statement::Kind::augmented;
  if (statement.kind == syntax::Statement::Kind::expression ||
      (is_assignment && statement.targets.size() == 1 &&
       !mentions(statement.targets[0], name, false)))
    return changed(name, statement, scope);
  Object value;
  if (statement.kind == syntax::Statement::Kind::augmented) {
    value = evaluate({.kind = syntax::Expression::Kind::binary,
                      .span = statement.span,
                      .text = statement.text,
                      .operands = {statement.targets[0], *statement.value}},
                     before);
  } else if (statement.kind != syntax::Statement::Kind::assign) {
    return std::nullopt;
  } else if (scope->opener != nullptr && statement.value->kind == syntax::Expression::Kind::call &&
             evaluate_path(statement.value->operands[0], before).is_path("enum.auto")) {
    value = next_member(statement, scope);
  } else {
    value = evaluate(*statement.value, before);
  }
  for (const syntax::Expression& target : statement.targets) {
    if (auto found = unpack(target, value, name)) return found;
  }
  return std::nullopt;
}

std::optional<Object> Host::after_loop(const std::string& name, const syntax::Statement& last,
                                       const Scope* scope) {
  const auto after = std::ranges::upper_bound(*scope->body, last.span.begin, {},
                                              [](auto& statement) { return statement.span.begin; });
  const syntax::Statement& loop = *std::prev(after);
  // A trip finds the names around it as they are in the end, so nothing may change them later.
  std::set<std::string> later;
  std::for_each(after, scope->body->end(),
                [&](auto& statement) { collect_subjects(statement, later); });
  bool is_plain = loop.kind == syntax::Statement::Kind::for_loop && loop.otherwise.empty() &&
                  std::ranges::none_of(loop.body, syntax::jumps);
  syntax::for_each_statement(loop.body, [&](const syntax::Statement& statement) {
    syntax::for_each_part(statement, [&](const syntax::Expression& part) {
      is_plain &= part.kind != syntax::Expression::Kind::name || !later.contains(part.text);
    });
  });
  if (!is_plain) return std::nullopt;
  std::set<std::string> carried;
  collect_subjects(loop, carried);
  carried.erase("");
  const Context before{scope, loop.span.begin};
  std::map<std::string, Object> values;
  const auto carry = [&](const Context& from) {
    for (const std::string& each : carried) {
      if (auto value = lookup_here(each, from)) values[each] = *value;
    }
  };
  carry(before);
  for (const Object& item : iterate(evaluate(*loop.value, before))) {
    syntax::for_each_bound_name(loop.targets[0], [&](const std::string& own) {
      const std::optional<Object> value = unpack(loop.targets[0], item, own);
      if (!value) refuse("{} cannot be unpacked here", describe(item));
      values[own] = *value;
    });
    carry({&scopes_.emplace_back(
        Scope{scope->file, scope, &loop.body, nullptr, before.time(), false, values})});
  }
  return values.contains(name) ? std::optional(values.at(name)) : std::nullopt;
}

std::optional<Object> Host::changed(const std::string& name, const syntax::Statement& statement,
                                    const Scope* scope) {
  const Context before{scope, statement.span.begin};
  const bool is_call = statement.targets.empty();
  const syntax::Expression& whole = is_call ? *statement.value : statement.targets[0];
  const syntax::Expression& owner = (is_call ? whole.operands[0] : whole).operands[0];
  // A function stays itself when it gets an attribute.
  if (whole.kind == syntax::Expression::Kind::attribute && syntax::dotted_name(owner) == name) {
    const Object function = evaluate(owner, before);
    return function.is(Kind::function) ? std::optional(function) : std::nullopt;
  }
  if (whole.operands.size() != 2 || owner.kind != syntax::Expression::Kind::name ||
      owner.text != name || is_sequence(whole))
    return std::nullopt;
  Object value = evaluate(owner, before);
  const Object operand = evaluate(whole.operands[1], before);
  const std::string method = is_call ? whole.operands[0].text : "";
  const auto item = [&] {
    const Object given = evaluate(*statement.value, before);
    return statement.text.empty() ? given
                                  : python::binary(statement.text, evaluate(whole, before), given);
  };
  if (value.is(Kind::dictionary) && !is_call) {
    // The last entry for a key counts.
    value.items.insert(value.items.end(), {operand, item()});
  } else if (value.is(Kind::tuple) && !is_call && scope->parent != nullptr &&
             operand.is(Kind::integer) && operand.integer >= 0 &&
             operand.integer < std::ssize(value.items)) {
    // Only within a function, since a module's list may have other names.
    value.items[static_cast<size_t>(operand.integer)] = item();
  } else if (value.is(Kind::tuple) && method == "append") {
    value.items.push_back(operand);
  } else if (value.kind == operand.kind && (method == "extend" || method == "update")) {
    value.items.insert(value.items.end(), operand.items.begin(), operand.items.end());
  } else {
    return std::nullopt;
  }
  value.items = python::tuple(std::move(value.items)).items;
  return value;
}

std::optional<Object> Host::lookup_here(const std::string& name, const Context& context) {
  const Scope* scope = context.scope;
  static const std::vector<syntax::Parameter> kNone;
  const auto& parameters = scope->function != nullptr ? scope->function->parameters : kNone;
  const auto parameter = std::ranges::find(parameters, name, &syntax::Parameter::name);
  const bool is_parameter = parameter != parameters.end();
  if (!is_parameter && scope->is_in_factory() && !statements_about(*scope->body, name).empty()) {
    if (auto value = binds_.contains(name) ? bound(name) : argument(name)) return value;
  }
  std::vector<Definition> definitions;
  find_definitions(*scope->body, name, context, true, definitions);
  if (definitions.empty() && scope->arguments.contains(name)) return scope->arguments.at(name);
  if (definitions.empty() && !is_parameter) return std::nullopt;
  // A bind gives a factory its argument, which the factory may go on to change.
  if (definitions.empty()) {
    if (scope->takes_binds) {
      if (auto value = binds_.contains(name) ? bound(name) : argument(name)) return value;
    }
    if (!parameter->fallback)
      ask_for(name, fmt::format("is an argument of '{}'", scope->function->text), scope);
    return evaluate(*parameter->fallback, {scope->parent, scope->function->span.begin});
  }
  for (const Definition& definition : definitions) use({definition.statement, scope});
  // In other files a bind replaces only constants.
  if (scope->takes_binds && !is_parameter &&
      (scope->file == globals()->file || !definitions.back().statement->targets.empty())) {
    if (auto value = given(binds_, name, modules_.at(scope->file->name))) return value;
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

std::optional<Object> Host::given(std::map<std::string, Given>& all, const std::string& name,
                                  const Scope* scope) {
  const auto found = all.find(name);
  if (found == all.end() || found->second.in_progress) return std::nullopt;
  uses_.binds.insert(name);
  found->second.in_progress = true;
  const auto done = [](Given* given) { given->in_progress = false; };
  const std::unique_ptr<Given, decltype(done)> guard(&found->second, done);
  const syntax::Module& parsed = found->second.parsed;
  return evaluate(*parsed.body[0].value, {.scope = scope, .bind = &parsed});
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
  if (auto found = starred(name, modules_.at(context.scope->file->name))) return found;
  return context.scope->file == globals()->file ? bound(name) : std::nullopt;
}

Object Host::name(const std::string& name, const Context& context) {
  if (context.locals) {
    if (auto local = context.locals(name)) return *local;
  }
  if (auto found = lookup(name, context)) return *found;
  if (auto builtin = python::builtin(name)) return *builtin;
  if (context.bind != nullptr && name == "wp") return Object::of_path("warp");
  if (context.bind != nullptr && followed(name) != nullptr) return module_named(name);
  std::optional<Object> guess;
  for (const syntax::Statement& statement : context.scope->file->body) {
    for (const syntax::Import& import : statement.imports) {
      if (import.name != "*" ||
          followed(absolute_name(*context.scope->file, import.path)) != nullptr)
        continue;
      use({&statement, modules_.at(context.scope->file->name)});
      guess = python::resolve(import.path + "." + name);
      if (!guess->is(Kind::path) || (import.path == "warp" && is_builtin(name))) return *guess;
    }
  }
  if (guess) return *guess;
  refuse("'{}' is not defined", name);
}

Object Host::attribute(const Object& base, const std::string& name) {
  if (base.is(Kind::path) && top_of(base.text) == "warp")
    return module_named(base.text + "." + name);
  if (base.is(Kind::function)) {
    const auto [function, scope] = base.overloads.back();
    for (const syntax::Statement* statement :
         statements_about(*scope->body, function->text) | std::views::reverse) {
      if (statement->kind == syntax::Statement::Kind::assign &&
          syntax::dotted_name(statement->targets[0]) == function->text + "." + name)
        return evaluate(*statement->value, {scope, statement->span.begin});
    }
  }
  const bool is_member = base.is(Kind::integer) && !base.overloads.empty() && name != "value";
  if (!base.is(Kind::host_class) && !base.is(Kind::module) && !is_member) return select(base, name);
  if (auto found = base.is(Kind::module) ? exported(base.text, name) : class_attribute(base, name))
    return *found;
  // Host code can set one in many ways.
  lack("{} has no attribute '{}'", describe(base), name);
}

Object Host::attribute(const syntax::Expression& written, const Scope* scope,
                       const std::function<Object()>& base) {
  const std::string path = scope->is_in_factory() ? syntax::dotted_name(written) : "";
  if (auto value = argument(path)) return *value;
  Object whole;
  try {
    whole = base();
  } catch (Refusal& refusal) {
    if (!refusal.wanted().empty() && !path.empty() && written.text != "value" &&
        refusal.wanted().back() == syntax::dotted_name(written.operands[0]))
      refusal.want({path});
    throw;
  }
  return attribute(whole, written.text);
}

}  // namespace adjudge::language
