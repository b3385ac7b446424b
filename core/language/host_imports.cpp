// Following imports. A module is read when a name leads into it.
#include <algorithm>

#include "core/language/host.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::language {
namespace {

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(words_of(words), word) > 0;
}

/// Whether the front end knows this library itself, so that neither its source nor Python is asked.
bool is_built_in(const std::string& path) {
  return is_among(top_of(path),
                  "warp numpy math typing enum functools dataclasses collections builtins");
}

/// Whether it lies in one of Warp's packages of ordinary Warp code.
bool is_written_in_warp(std::string_view path) {
  if (!path.starts_with("warp.")) return false;
  path.remove_prefix(path.starts_with("warp._src.") ? 10 : 5);
  return is_among(path.substr(0, path.find('.')),
                  "examples fem geometry optim render sparse tests");
}

constexpr const char* kWarpsMath = "warp._src.math";

}  // namespace

const PythonFile* Host::followed(const std::string& module) {
  if (module.empty() || (is_built_in(module) && !is_written_in_warp(module))) return nullptr;
  const PythonFile* file = sources_->find(module);
  if (file != nullptr) uses_.modules[module] = file;
  return file;
}

const Scope* Host::module_scope(const std::string& module) {
  if (const auto known = modules_.find(module); known != modules_.end()) return known->second;
  const PythonFile* file = sources_->find(module);
  if (file == nullptr) return nullptr;
  uses_.modules[module] = file;
  try {
    const syntax::Module& parsed = file->module();
    return modules_[module] = &scopes_.emplace_back(Scope{.file = &parsed, .body = &parsed.body});
  } catch (const InputError& error) {
    Refusal refusal(error.what());
    refusal.is_placed = true;
    throw std::move(refusal);
  }
}

const syntax::Module& Host::module(syntax::FileName name) const {
  const auto found = modules_.find(std::string(name.module()));
  return *(found != modules_.end() ? found->second : globals())->file;
}

Object Host::module_named(const std::string& name) {
  if (followed(name) != nullptr) return {.kind = Kind::module, .text = name};
  return python::resolve(name);
}

Object Host::imported(const syntax::Import& import, const syntax::Module& importer) {
  const std::string path = absolute_name(importer, import.path);
  if (path.empty()) return Object::of_path(import.path);
  const size_t dot = path.rfind('.');
  if (dot == std::string::npos) return module_named(path);
  return attribute(module_named(path.substr(0, dot)), path.substr(dot + 1));
}

std::optional<Object> Host::exported(const std::string& module, const std::string& name) {
  // In a package's own `from . import name`, the name is not yet bound.
  if (const auto [entry, is_new] = exports_in_progress_.emplace(module, name); is_new) {
    const auto done = [&, entry = entry](Host*) { exports_in_progress_.erase(entry); };
    const std::unique_ptr<Host, decltype(done)> guard(this, done);
    const Level level(*this);
    const Scope* scope = module_scope(module);
    if (auto found = lookup_here(name, {scope})) return found;
    if (auto found = starred(name, scope)) return found;
  }
  const Object inner = module_named(module + "." + name);
  return inner.is(Kind::module) ? std::optional(inner) : std::nullopt;
}

std::optional<Object> Host::starred(const std::string& name, const Scope* scope) {
  const auto [stars, is_new] = stars_.try_emplace(scope);
  if (is_new) {
    auto& found = stars->second;
    syntax::for_each_in_scope(*scope->body, [&](const syntax::Statement& statement) {
      if (statement.imports.empty() || statement.imports[0].name != "*") return;
      const std::string module = absolute_name(*scope->file, statement.imports[0].path);
      if (followed(module) != nullptr) found.emplace(found.begin(), &statement, module);
    });
  }
  for (const auto& [statement, module] : stars->second) {
    if (!is_public(name, module_scope(module))) continue;
    if (auto found = exported(module, name)) {
      use({statement, scope});
      return found;
    }
  }
  return std::nullopt;
}

bool Host::is_public(const std::string& name, const Scope* module) {
  const auto& listings = statements_about(*module->body, "__all__");
  bool is_listed = false;
  bool is_spelled_out = !listings.empty();
  for (const syntax::Statement* listing : listings) {
    use({listing, module});
    is_spelled_out = is_spelled_out && !listing->targets.empty();
    if (!is_spelled_out) break;
    syntax::for_each_part(*listing->value, [&](const syntax::Expression& part) {
      is_listed |= part.kind == syntax::Expression::Kind::string && part.text == name;
      is_spelled_out &= part.kind == syntax::Expression::Kind::string || is_sequence(part);
    });
  }
  return is_spelled_out ? is_listed : !name.starts_with('_');
}

bool Host::is_imported(const std::string& name, const syntax::Module& file) {
  const auto [entry, is_new] = imported_.try_emplace(&file);
  std::set<std::string>& names = entry->second;
  if (is_new) {
    syntax::for_each_statement(file.body, [&](const syntax::Statement& statement) {
      for (const syntax::Import& import : statement.imports) names.insert(import.name);
    });
  }
  return names.contains(name);
}

Object Host::with_value(Object object) {
  if (!object.is(Kind::path) || is_built_in(object.text) || object.text.starts_with('.') ||
      object.text.find('.') == std::string::npos)
    return object;
  const std::optional<std::string> literal = sources_->constant(object.text);
  if (!literal) return object;
  uses_.constants[object.text] = *literal;
  const syntax::Module parsed = syntax::parse("value=" + *literal, object.text);
  if (!parsed.body.at(0).value) refuse("the constant '{}' is no literal", object.text);
  // Its place would not outlive this call.
  Object value = evaluate(*parsed.body[0].value, {.scope = globals(), .bind = &parsed});
  if (value.has_value()) refuse("the constant '{}' is no literal", object.text);
  return value;
}

std::optional<Object> Host::written_in_warp(const std::string& name) {
  const Scope* scope = module_scope(kWarpsMath);
  return scope != nullptr ? lookup_here(name, {scope}) : std::nullopt;
}

const std::vector<const Scope*>& Host::declaring_adjoints(const syntax::Module& file) {
  const auto [entry, is_new] = declaring_adjoints_.try_emplace(&file);
  std::vector<const Scope*>& scopes = entry->second;
  if (!is_new) return scopes;
  const auto consider = [&](const std::string& module) {
    const PythonFile* other = module == file.name                     ? sources_->find(module)
                              : module.empty() || is_built_in(module) ? nullptr
                                                                      : sources_->find_near(module);
    if (other != nullptr && (other->text().find("func_grad") != std::string::npos ||
                             other->text().find("func_replay") != std::string::npos))
      scopes.push_back(module_scope(module));
  };
  consider(file.name);
  syntax::for_each_in_scope(file.body, [&](const syntax::Statement& statement) {
    const size_t before = scopes.size();
    for (const syntax::Import& import : statement.imports) {
      consider(absolute_name(file, import.module));
      consider(absolute_name(file, import.path));
    }
    if (scopes.size() > before) use({&statement, modules_.at(file.name)});
  });
  return scopes;
}

const std::vector<Closure>& Host::custom_adjoints(const Closure& closure) {
  const auto [entry, is_new] = custom_adjoints_.try_emplace(closure);
  std::vector<Closure>& adjoints = entry->second;
  if (!is_new) return adjoints;
  std::vector<const Scope*> scopes = declaring_adjoints(*closure.scope->file);
  std::ranges::copy(declaring_adjoints(*globals()->file), std::back_inserter(scopes));
  if (closure.scope->parent != nullptr) scopes.push_back(closure.scope);
  for (const Scope* scope : scopes) {
    syntax::for_each_in_scope(*scope->body, [&](const syntax::Statement& statement) {
      const Closure other{&statement, scope};
      for (const char* path : {"warp.func_grad", "warp.func_replay"}) {
        const syntax::Expression* mark = decorator(other, path);
        if (mark == nullptr || mark->operands.size() != 2 ||
            std::ranges::count(adjoints, other) > 0)
          continue;
        try {
          const Object of = evaluate_path(mark->operands[1], {scope, mark->span.begin});
          if (std::ranges::count(of.overloads, closure) == 0) continue;
        } catch (const Refusal&) {
          continue;  // It is that of a function which no kernel here can call.
        }
        adjoints.push_back(other);
        use(other);
      }
    });
  }
  return adjoints;
}

bool Host::has_custom_gradient(const Closure& closure) {
  return std::ranges::any_of(custom_adjoints(closure), [&](const Closure& other) {
    return decorator(other, "warp.func_grad") != nullptr;
  });
}

}  // namespace adjudge::language
