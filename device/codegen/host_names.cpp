// Finding what a name of the host code is bound to.
#include <algorithm>

#include "core/language/syntax/walk.hpp"
#include "core/model/error.hpp"
#include "device/codegen/host.hpp"
#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

using syntax::Expression;
using syntax::Statement;

constexpr int kMaxLevels = 500;
constexpr int kMaxFields = 4096;

/// With `in_part`, `name.x` and `name[i]` count too.
bool mentions(const Expression& target, const std::string& name, bool in_part) {
  if (!is_sequence(target))
    return root_name(target) == name && (in_part || target.kind == Expression::Kind::name);
  return std::ranges::any_of(target.operands,
                             [&](const auto& item) { return mentions(item, name, in_part); });
}

/// `name.append(x)` and the like.
bool grows_list(const Statement& statement, const std::string& name) {
  if (statement.kind != Statement::Kind::expression ||
      statement.value->kind != Expression::Kind::call)
    return false;
  static const auto kMethods = words_of("append extend insert pop remove clear reverse sort");
  const Expression& callee = statement.value->operands[0];
  return callee.kind == Expression::Kind::attribute && root_name(callee) == name &&
         std::ranges::count(kMethods, callee.text) > 0;
}

/// Changing a part of a value changes the value. A module stays itself, whatever is set in it.
bool defines(const Statement& statement, const std::string& name, bool is_module) {
  if (statement.kind == Statement::Kind::function || statement.kind == Statement::Kind::class_type)
    return statement.text == name;
  const auto is_it = [&](const Expression& target) { return mentions(target, name, !is_module); };
  return std::ranges::count(statement.imports, name, &syntax::Import::name) > 0 ||
         (!is_module && grows_list(statement, name)) ||
         (statement.kind != Statement::Kind::declaration &&
          std::ranges::any_of(statement.targets, is_it));
}

/// At least the names that `defines` is true of, for a statement or those that run with it.
void collect_subjects(const Statement& statement, std::set<std::string>& names) {
  const auto note = [&](const Expression& part) {
    if (part.kind == Expression::Kind::name) names.insert(part.text);
  };
  if (statement.kind == Statement::Kind::function ||
      statement.kind == Statement::Kind::class_type) {
    names.insert(statement.text);
    for (const Expression& decorator : statement.decorators) {
      if (decorator.kind == Expression::Kind::call && decorator.operands.size() == 2)
        note(decorator.operands[1]);
    }
    return;
  }
  for (const syntax::Import& import : statement.imports) names.insert(import.name);
  for (const Expression& target : statement.targets) {
    if (is_sequence(target)) syntax::for_each_part(target, note);
    names.insert(root_name(target));
  }
  if (statement.kind == Statement::Kind::expression &&
      statement.value->kind == Expression::Kind::call) {
    const std::string root = root_name(statement.value->operands[0]);
    if (grows_list(statement, root)) names.insert(root);
  }
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) collect_subjects(inner, names);
  }
}

void collect_imports(const std::vector<Statement>& body, std::set<std::string>& names) {
  for (const Statement& statement : body) {
    for (const syntax::Import& import : statement.imports) names.insert(import.name);
    collect_imports(statement.body, names);
    collect_imports(statement.otherwise, names);
  }
}

/// The part of `value` that an assignment to `target` gives to `name`.
std::optional<Object> unpack(const Expression& target, const Object& value,
                             const std::string& name) {
  if (target.kind == Expression::Kind::name && target.text == name) return value;
  if (!is_sequence(target) || target.operands.size() != value.items.size()) return std::nullopt;
  for (size_t i = 0; i < value.items.size(); ++i) {
    if (auto found = unpack(target.operands[i], value.items[i], name)) return found;
  }
  return std::nullopt;
}

[[noreturn]] void ask_for(const std::string& name, std::string_view why) {
  refuse("'{0}' {1}; give its value with --bind {0}=VALUE", name, why);
}

bool has_word(const std::string& text, const std::string& word) {
  const auto continues = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !continues(text[at - 1])) && !continues(text[at + word.size()])) return true;
  }
  return false;
}

int count_fields(const Type& type) {
  int count = 1;
  for (const Type& member : type.members) count += count_fields(member);
  return count;
}

}  // namespace

std::string root_name(const Expression& target) {
  const Expression* at = &target;
  while (at->kind == Expression::Kind::attribute || at->kind == Expression::Kind::subscript)
    at = at->operands.data();
  return at->kind == Expression::Kind::name ? at->text : "";
}

Host::Level::Level(Host& host) : host_(host) {
  if (host.depth_ == kMaxLevels)
    refuse("expressions, blocks and calls are nested more than {} deep", kMaxLevels);
  ++host.depth_;
}

Host::Host(std::shared_ptr<const syntax::Module> module,
           const std::map<std::string, std::string>& binds)
    : module_(std::move(module)) {
  enter({.body = &module_->body});
  collect_imports(module_->body, imported_);
  for (const auto& [name, text] : binds) {
    // As an assignment, or a string would be taken for a docstring.
    syntax::Module parsed = syntax::parse(fmt::format("{}={}", name, text), "--bind");
    if (parsed.body.size() != 1 || parsed.body[0].kind != Statement::Kind::assign ||
        parsed.body[0].targets[0].kind != Expression::Kind::name) {
      throw InputError(fmt::format("--bind {}={}: expected NAME=EXPRESSION", name, text));
    }
    if (!has_word(module_->source, name))
      throw InputError(
          fmt::format("--bind {0}={1}: {2} has no name '{0}'", name, text, module_->file));
    binds_.emplace(name, std::move(parsed));
  }
}

std::vector<Host::Kernel> Host::find_kernels(std::set<const Statement*>& ruled_out) {
  std::vector<Kernel> found;
  find_kernels(&scopes_.front(), "", found, ruled_out);
  return found;
}

void Host::find_kernels(const Scope* scope, const std::string& prefix, std::vector<Kernel>& found,
                        std::set<const Statement*>& ruled_out) {
  for (const Statement& statement : *scope->body) {
    const bool is_function = statement.kind == Statement::Kind::function;
    if (is_function && decorator({&statement, scope}, "warp.kernel") != nullptr) {
      found.push_back({prefix + statement.text, {&statement, scope}});
      continue;
    }
    const bool is_named = is_function || statement.kind == Statement::Kind::class_type;
    for (const auto* body : {&statement.body, &statement.otherwise}) {
      if (body->empty()) continue;
      const size_t before = found.size();
      find_kernels(enter({scope, body, is_function ? &statement : nullptr}),
                   is_named ? prefix + statement.text + "." : prefix, found, ruled_out);
      if (found.size() == before || statement.kind != Statement::Kind::branch ||
          decide(statement, scope) != (body == &statement.otherwise))
        continue;
      for (size_t i = before; i < found.size(); ++i) ruled_out.insert(found[i].closure.definition);
    }
  }
}

const std::vector<const Statement*>& Host::statements_about(const std::vector<Statement>& body,
                                                            const std::string& name) {
  const auto [index, is_new] = indexes_.try_emplace(&body);
  for (size_t i = 0; is_new && i < body.size(); ++i) {
    std::set<std::string> names;
    collect_subjects(body[i], names);
    for (const std::string& subject : names) index->second[subject].push_back(&body[i]);
  }
  return index->second[name];
}

const Expression* Host::decorator(const Closure& closure, std::string_view path) {
  const std::string_view last = path.substr(path.rfind('.') + 1);
  for (const Expression& whole : closure.definition->decorators) {
    const Expression& named = whole.kind == Expression::Kind::call ? whole.operands[0] : whole;
    if (named.kind == Expression::Kind::attribute && named.text != last) continue;
    try {
      if (evaluate(named, {closure.scope, whole.span.begin}) == Object::of_path(std::string(path)))
        return &whole;
    } catch (const InputError&) {
      if (root_name(named) == "wp") throw;  // Any other is some other library's decorator.
    }
  }
  return nullptr;
}

bool Host::has_custom_gradient(const Closure& closure) {
  const auto& others = statements_about(*closure.scope->body, closure.definition->text);
  return std::ranges::any_of(others, [&](const Statement* other) {
    const Expression* found = decorator({other, closure.scope}, "warp.func_grad");
    return found != nullptr && found->operands.size() == 2 &&
           found->operands[1].text == closure.definition->text;
  });
}

std::optional<bool> Host::decide(const Statement& branch, const Scope* scope) {
  const auto [decision, is_new] = decisions_.try_emplace({scope, &branch});
  try {
    if (is_new)
      decision->second = python::truth(evaluate(*branch.value, {scope, branch.span.begin}));
  } catch (const std::runtime_error&) {
    return std::nullopt;  // It depends on something that only running the file would tell.
  }
  return decision->second;
}

void Host::find_definitions(const std::vector<Statement>& body, const std::string& name,
                            const Context& context, bool is_certain,
                            std::vector<Definition>& found) {
  for (const Statement* candidate : statements_about(body, name)) {
    const Statement& statement = *candidate;
    if (statement.span.begin >= context.position) return;
    if (defines(statement, name, imported_.contains(name)))
      found.push_back({&statement, is_certain});
    if (statement.kind == Statement::Kind::function ||
        statement.kind == Statement::Kind::class_type)
      continue;
    std::vector<Definition> taken;
    std::vector<Definition> otherwise;
    // A `try` or a `with` is taken to run through, if only one statement in it binds the name.
    const bool is_loop = statement.kind == Statement::Kind::for_loop ||
                         statement.kind == Statement::Kind::while_loop;
    find_definitions(statement.body, name, context, is_certain && !is_loop, taken);
    find_definitions(statement.otherwise, name, context, is_certain && !is_loop, otherwise);
    if (taken.empty() && otherwise.empty()) continue;
    const std::optional<bool> decision =
        statement.kind == Statement::Kind::branch ? decide(statement, context.scope) : std::nullopt;
    if (decision) (*decision ? otherwise : taken).clear();
    taken.insert(taken.end(), otherwise.begin(), otherwise.end());
    const bool in_doubt = !decision && (taken.size() > 1 || !found.empty());
    for (const Definition& inner : taken)
      found.push_back({inner.statement, inner.is_certain && !in_doubt});
  }
}

std::optional<Object> Host::base_type(const Closure& closure) {
  // The tree does not keep a class's bases, so they are read from its first line.
  std::string_view line = std::string_view(module_->source).substr(closure.definition->span.begin);
  line = line.substr(0, line.find_first_of(":\n"));
  if (!line.ends_with(')')) return std::nullopt;
  try {
    const syntax::Module bases = syntax::parse(line.substr(line.find('(')), module_->file);
    Object base = evaluate(
        bases.body.at(0).value.value(),
        {.scope = closure.scope, .position = closure.definition->span.begin, .source = &bases});
    return base.is(Kind::type) && base.type.is_composite() ? std::optional(base) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;  // A base of the host's own.
  }
}

Object Host::define_class(const Closure& closure) {
  const Statement& definition = *closure.definition;
  if (decorator(closure, "warp.struct") == nullptr) {
    if (auto type = base_type(closure)) return *type;
    return {.kind = Object::Kind::host_class,
            .overloads = {{&definition, enter({closure.scope, &definition.body})}}};
  }
  Type type{.kind = Type::Kind::structure, .name = definition.text};
  for (const Statement& field : definition.body) {
    if (field.kind == Statement::Kind::pass || field.kind == Statement::Kind::function) continue;
    if (field.kind != Statement::Kind::declaration)
      module_->fail(field.span, definition.text,
                    "a struct holds only fields of the form 'name: type'");
    type.fields.push_back(field.targets[0].text);
    type.members.push_back(annotated_type(*field.annotation, closure));
    if (type.members.back().is_generic())
      module_->fail(field.span, definition.text, "a generic field is not supported");
    if (count_fields(type) > kMaxFields)
      refuse("'{}' has more than {} fields in all", definition.text, kMaxFields);
  }
  return Object::of_type(type);
}

Object Host::value_of(const std::string& name, const std::vector<Definition>& definitions,
                      const Scope* scope) {
  const Statement& last = *definitions.back().statement;
  if (last.kind == Statement::Kind::import)
    return python::resolve(std::ranges::find(last.imports, name, &syntax::Import::name)->path);
  const std::string where = fmt::format("is set by host code on line {}", last.span.line);
  if (!definitions.back().is_certain) ask_for(name, where);
  if (last.kind == Statement::Kind::class_type) return define_class({&last, scope});
  if (last.kind == Statement::Kind::function) {
    Object function{.kind = Object::Kind::function};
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
  if (last.kind != Statement::Kind::assign && last.kind != Statement::Kind::augmented)
    ask_for(name, where);
  const Context before{scope, last.span.begin};
  Object value;
  try {
    value = evaluate(*last.value, before);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("--bind") != std::string_view::npos) throw;
    throw InputError(
        fmt::format("{0}\n    '{1}' can be given with --bind {1}=VALUE", error.what(), name));
  }
  if (last.kind == Statement::Kind::augmented)
    value = python::binary(last.text, evaluate(last.targets[0], before), value);
  for (const Expression& target : last.targets) {
    if (auto found = unpack(target, value, name)) return *found;
  }
  ask_for(name, where);
}

std::optional<Object> Host::lookup_here(const std::string& name, const Context& context) {
  const Scope* scope = context.scope;
  std::vector<Definition> definitions;
  find_definitions(*scope->body, name, context, true, definitions);
  if (!definitions.empty()) {
    const std::tuple key{scope, definitions.back().statement, name};
    if (!values_.contains(key)) values_.emplace(key, value_of(name, definitions, scope));
    return values_.at(key);
  }
  if (scope->arguments.contains(name)) return scope->arguments.at(name);
  if (scope->function == nullptr) return std::nullopt;
  for (const syntax::Parameter& parameter : scope->function->parameters) {
    if (parameter.name != name) continue;
    if (!parameter.fallback)
      ask_for(name, fmt::format("is an argument of '{}'", scope->function->text));
    return evaluate(*parameter.fallback, {scope->parent, scope->function->span.begin});
  }
  return std::nullopt;
}

std::optional<Object> Host::bound(const std::string& name) {
  const auto bind = binds_.find(name);
  if (bind == binds_.end() || !binds_in_progress_.insert(name).second) return std::nullopt;
  binds_used_.insert(name);
  const auto done = [&](Host*) { binds_in_progress_.erase(name); };
  const std::unique_ptr<Host, decltype(done)> guard(this, done);
  return evaluate(*bind->second.body[0].value,
                  {.scope = &scopes_.front(), .source = &bind->second});
}

std::optional<Object> Host::lookup(const std::string& name, const Context& context) {
  const Level level(*this);
  if (auto given = bound(name)) return given;
  if (auto found = lookup_here(name, context)) return found;
  if (context.is_annotation) {
    if (auto later = lookup_here(name, {context.scope})) return later;
  }
  for (const Scope* outer = context.scope->parent; outer != nullptr; outer = outer->parent) {
    if (auto found = lookup_here(name, {outer})) return found;
  }
  return std::nullopt;
}

Object Host::name(const std::string& name, const Context& context) {
  if (context.locals) {
    if (auto local = context.locals(name)) return *local;
  }
  if (auto found = lookup(name, context)) return *found;
  if (auto builtin = python::builtin(name)) return *builtin;
  if (context.source != nullptr && name == "wp") return Object::of_path("warp");
  for (const Statement& statement : module_->body) {
    for (const syntax::Import& import : statement.imports) {
      if (import.name == "*") return python::resolve(import.path + "." + name);
    }
  }
  refuse("'{}' is not defined", name);
}

Object Host::attribute(const Object& base, const std::string& name) {
  if (!base.is(Object::Kind::host_class)) return python::attribute(base, name);
  if (auto found = lookup_here(name, {base.overloads[0].scope})) return *found;
  refuse("{} has no attribute '{}'", describe(base), name);
}

}  // namespace adjudge::codegen
