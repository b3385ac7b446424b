// Choosing a factory's arguments and a generic kernel's types.
#include <algorithm>
#include <utility>

#include "core/io/text.hpp"
#include "core/language/project/call_sites.hpp"
#include "core/language/project/reading.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::language {
namespace {

/// Each checks the whole kernel.
constexpr int kMostReadings = 80;

class ArgumentChooser {
 public:
  ArgumentChooser(const std::shared_ptr<Project>& project, const std::string& kernel,
                  const Binds& binds)
      : project_(project), kernel_(kernel), binds_(binds), best_(project, kernel, binds, {}) {}

  Reading run(bool choose_types) {
    const bool is_in_factory = best_.kernel().scope->is_in_factory();
    if (best_.faults() > 0 && is_in_factory) choose_as_called();
    if (choose_types && !generic_parameters().empty()) choose_generic_types();
    if (is_in_factory) try_other_values();
    return std::move(best_);
  }

 private:
  CallSites& sites() { return sites_ ? *sites_ : sites_.emplace(project_); }

  /// Reads the kernel with these arguments, and values for those that it then lacks.
  bool attempt(Binds arguments, bool wins_ties = false) {
    std::optional<Reading> reading;
    for (bool is_whole = false; !is_whole && readings_ < kMostReadings;) {
      ++readings_;
      reading.emplace(project_, kernel_, binds_, arguments);
      is_whole = true;
      for (const std::string& name : reading->wanted()) {
        if (arguments.contains(name)) continue;
        // A name of the factory's own is replaced only if nothing from outside is missing.
        if (!is_whole && !is_outside_input(name, reading->kernel().scope)) break;
        arguments[name] = values_for(name).at(0);
        is_whole = false;
      }
    }
    if (!reading || reading->faults() > best_.faults() - (wins_ties ? 0 : 1)) return false;
    best_ = std::move(*reading);
    return true;
  }

  /// The functions around the kernel, the innermost first.
  std::vector<const syntax::Statement*> factories() const {
    std::vector<const syntax::Statement*> all;
    for (const Scope* scope = best_.kernel().scope; scope != nullptr; scope = scope->parent) {
      if (scope->function != nullptr) all.push_back(scope->function);
    }
    return all;
  }

  void choose_as_called() {
    for (const syntax::Statement* factory : factories()) {
      for (const auto& call : sites().arguments_of(*factory)) {
        Binds arguments;
        for (const auto& [name, values] : call) {
          if (name.find("block_dim") != std::string::npos) continue;
          called_with_[name].insert(called_with_[name].end(), values.begin(), values.end());
          arguments[name] = values[0];
        }
        if (std::ranges::count(calls_, arguments) == 0) calls_.push_back(arguments);
      }
    }
    calls_.emplace_back();
    for (const Binds& arguments : calls_) {
      if (best_.faults() > 0 && readings_ < kMostReadings / 2) attempt(arguments);
    }
  }

  /// What the calls pass, and then what suits the annotation, also that of a field of its class.
  const Spellings& values_for(const std::string& name) {
    const auto [entry, is_new] = values_.try_emplace(name, called_with_[name]);
    if (!is_new) return entry->second;
    // Of its own, since a case holds all that the host of its reading has looked up.
    const SourceFile file(project_, binds_);
    Host& host = file.host();
    const std::vector<std::string> path = split(name, ".");
    const syntax::Expression* annotation = nullptr;
    const Scope* scope = file.find(kernel_).scope;
    for (; scope->parent != nullptr && annotation == nullptr; scope = scope->parent) {
      for (const syntax::Parameter& parameter : scope->opener->parameters) {
        if (parameter.name == path[0] && parameter.annotation) annotation = &*parameter.annotation;
      }
    }
    for (size_t i = 1; i < path.size() && annotation != nullptr; ++i)
      annotation = annotation_of_field(host, *annotation, scope, path[i]);
    std::ranges::copy(plain_values(host, name, annotation, {scope}),
                      std::back_inserter(entry->second));
    return entry->second;
  }

  /// Moves `scope` to where that annotation stands.
  static const syntax::Expression* annotation_of_field(Host& host, const syntax::Expression& type,
                                                       const Scope*& scope,
                                                       const std::string& name) {
    try {
      const Object owner = host.evaluate_path(type, {scope});
      if (!owner.is(Kind::host_class)) return nullptr;
      scope = owner.overloads[0].scope;
      for (const syntax::Statement& field : *scope->body) {
        const std::string own = field.targets.empty() ? field.text : field.targets[0].text;
        if (own == name && field.annotation) return &*field.annotation;
      }
      return nullptr;
    } catch (const Refusal&) {
      return nullptr;
    }
  }

  void try_other_values() {
    std::set<std::string> names;
    for (const auto& entry : called_with_) names.insert(entry.first);
    for (const auto& entry : values_) names.insert(entry.first);
    for (const std::string& name : names) {
      for (const std::string& value : Spellings(values_for(name))) {
        Binds arguments = best_.arguments();
        if (best_.faults() == 0 || std::exchange(arguments[name], value) == value) continue;
        attempt(arguments);
      }
    }
  }

  /// By name, with their annotations.
  Fields generic_parameters() const {
    Fields generic;
    try {
      const std::vector<Type> types = best_.file()->parameters_of(best_.kernel());
      for (size_t i = 0; i < types.size(); ++i) {
        if (types[i].is_generic())
          generic.emplace_back(best_.kernel().definition().parameters[i].name, types[i]);
      }
    } catch (const Refusal&) {
      return {};
    }
    return generic;
  }

  /// The structs that the modules of the kernel's functions define.
  Spellings structs() const {
    Host& host = best_.file()->host();
    std::vector<const Scope*> modules{host.globals()};
    for (const Closure& used : host.uses().statements) {
      if (used.scope->parent == nullptr && std::ranges::count(modules, used.scope) == 0)
        modules.push_back(used.scope);
    }
    Spellings named;
    Spellings others;
    for (const Scope* module : modules) {
      for (const syntax::Statement& statement : *module->body) {
        if (syntax::decorator_named(statement, "struct") == nullptr) continue;
        const bool is_used =
            std::ranges::count(host.uses().statements, Closure{&statement, module}) > 0;
        (is_used ? named : others).push_back(spelling_of({&statement, module}, host));
      }
    }
    named.insert(named.end(), others.begin(), others.end());
    return named;
  }

  /// `types` may have that of an array's elements.
  bool attempt_types(const Fields& generic, const Binds& types, bool wins_ties = false) {
    Binds arguments = best_.arguments();
    for (const auto& [name, annotation] : generic) {
      if (!types.contains(name)) continue;
      const std::string& type = types.at(name);
      const bool is_element = annotation.is(Type::Kind::array) && !type.starts_with("wp.array");
      arguments[name] = !is_element ? type
                                    : fmt::format("wp.array(dtype={}, ndim={})", type,
                                                  std::max(annotation.rank, 1));
    }
    return arguments != best_.arguments() && attempt(arguments, wins_ties);
  }

  void choose_generic_types() {
    const Fields generic = generic_parameters();
    for (const Binds& types : sites().types_of(kernel_, best_.kernel().definition())) {
      if (attempt_types(generic, types, true) && best_.faults() == 0) return;
    }
    Spellings types = structs();
    types.insert(types.begin(),
                 {"wp.vec3", "wp.int32", "wp.array(dtype=float)", "wp.mat33", "wp.quat"});
    // All at once, and then one by one.
    for (size_t only = 0; only <= generic.size() && (only == 0 || generic.size() > 1); ++only) {
      for (const std::string& type : types) {
        Binds choice;
        for (size_t i = 0; i < generic.size(); ++i) {
          if (only == 0 || only == i + 1) choice[generic[i].first] = type;
        }
        if (best_.faults() > 0) attempt_types(generic, choice);
      }
    }
  }

  const std::shared_ptr<Project>& project_;
  const std::string& kernel_;
  const Binds& binds_;
  Reading best_;
  std::optional<CallSites> sites_;
  std::vector<Binds> calls_;
  std::map<std::string, Spellings> called_with_;
  std::map<std::string, Spellings> values_;
  int readings_ = 0;
};

}  // namespace

Reading read_kernel(const std::shared_ptr<Project>& project, const std::string& kernel,
                    const Binds& binds, bool choose_types) {
  return ArgumentChooser(project, kernel, binds).run(choose_types);
}

}  // namespace adjudge::language
