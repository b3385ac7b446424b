#include "core/language/project/call_sites.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::language {
namespace {

using Syntax = syntax::Expression::Kind;

/// How many assignments and callers a value is followed through.
constexpr int kMostSteps = 8;
constexpr size_t kMostSites = 8;
constexpr size_t kMostSpellings = 4;

void add_spellings(Spellings& all, const Spellings& more) {
  for (const std::string& spelling : more) {
    if (all.size() < kMostSpellings && std::ranges::count(all, spelling) == 0)
      all.push_back(spelling);
  }
  // It mostly stands for a default that is filled in on the way.
  std::ranges::stable_partition(all,
                                [](const std::string& spelling) { return spelling != "None"; });
}

std::string spelling_of_type(const Type& type) {
  if (type.is_generic()) return "";
  if (type.is(Type::Kind::array)) {
    const std::string element = spelling_of_type(*type.element);
    return element.empty() ? "" : fmt::format("wp.array(dtype={}, ndim={})", element, type.rank);
  }
  if (!type.is_number()) return "";
  const std::string scalar = "wp." + Type::of(type.scalar).name();
  if (python::resolve("warp." + type.name()).is(Kind::type)) return "wp." + type.name();
  if (type.is(Type::Kind::vector))
    return fmt::format("wp.types.vector({}, {})", type.rows(), scalar);
  if (type.is(Type::Kind::matrix))
    return fmt::format("wp.types.matrix(({}, {}), {})", type.rows(), type.columns(), scalar);
  return "wp." + type.name();
}

/// By position or by keyword; null if it is left out, or comes after a `*x`.
const syntax::Expression* passed_as(const syntax::Expression& call, size_t position,
                                    std::string_view keyword) {
  for (size_t i = 0; i < call.words.size(); ++i) {
    if (syntax::is_marked(call.operands[i + 1], "*")) position = SIZE_MAX;
    if (call.words[i].empty() ? i == position : call.words[i] == keyword)
      return &call.operands[i + 1];
  }
  return nullptr;
}

/// An expression that a name is given, and where.
struct Assigned {
  const syntax::Expression* value;
  uint32_t position;
};

/// What the statements of a scope give `name`, the last first.
std::vector<Assigned> assignments_in(const std::vector<syntax::Statement>& body,
                                     const std::string& name) {
  std::vector<Assigned> all;
  syntax::for_each_in_scope(body, [&](const syntax::Statement& statement) {
    if (std::ranges::count(statement.targets, name, syntax::dotted_name) == 0) return;
    if (statement.kind == syntax::Statement::Kind::assign)
      all.push_back({&*statement.value, statement.span.begin});
    if (statement.kind == syntax::Statement::Kind::for_loop && is_sequence(*statement.value) &&
        !statement.value->operands.empty())
      all.push_back({statement.value->operands.data(), statement.span.begin});
  });
  std::ranges::reverse(all);
  return all;
}

}  // namespace

std::string spelling_of(const Object& object) {
  if (object.is(Kind::none)) return "None";
  if (object.is(Kind::boolean)) return object.integer != 0 ? "True" : "False";
  if (object.is(Kind::integer)) return fmt::to_string(object.integer);
  if (object.is(Kind::real)) {
    return std::isfinite(object.real) ? fmt::format("{:#}", object.real)
                                      : fmt::format("float('{}')", object.real);
  }
  if (object.is(Kind::text)) return fmt::format("{:?}", object.text);
  if (object.is(Kind::type)) return spelling_of_type(object.type);
  if (object.is(Kind::path) && object.text.starts_with("warp."))
    return "wp" + object.text.substr(4);
  if (!object.is(Kind::tuple) && !object.is(Kind::constant)) return "";
  std::string items;
  for (const Object& item : object.items) {
    const std::string spelling = spelling_of(item);
    if (spelling.empty()) return "";
    items += spelling + ",";
  }
  return fmt::format("{}({})", object.is(Kind::constant) ? spelling_of_type(object.type) : "",
                     items);
}

std::string spelling_of(const Closure& closure, const Host& host) {
  const Scope* scope = closure.scope;
  if (scope->opener == closure.definition) scope = scope->parent;
  const std::string& name = closure.definition->text;
  if (scope->parent == nullptr)
    return scope == host.globals() ? name : scope->file->name + "." + name;
  const bool is_in_class = scope->opener != nullptr && scope->function == nullptr &&
                           syntax::is_definition(*scope->opener);
  const std::string owner = is_in_class ? spelling_of({scope->opener, scope}, host) : "";
  return owner.empty() ? "" : owner + "." + name;
}

Spellings plain_values(Host& host, const std::string& name, const syntax::Expression* annotation,
                       const Context& context) {
  // Generated launches have blocks of this size.
  if (name.find("block_dim") != std::string::npos) return {"32"};
  Spellings values;
  const auto consider = [&](const syntax::Expression& part) {
    if (!values.empty() || dotted_name(part).empty()) return;
    try {
      const Object type = host.evaluate_path(part, context);
      if (type.is_path("builtins.tuple") || type.is_path("typing.Tuple"))
        values = {"(4, 4)", "(4,)", "(4, 4, 4)", "()"};
      for (const std::string& member : host.members_of(type)) {
        const std::string owner = spelling_of(type.overloads[0], host);
        if (!owner.empty()) add_spellings(values, {fmt::format("{}.{}", owner, member)});
      }
      if (!type.is(Kind::type) || !type.type.is(Type::Kind::scalar) || type.type.is_generic())
        return;
      values = is_float(type.type.scalar)     ? Spellings{"0.5"}
               : is_integer(type.type.scalar) ? Spellings{"4", "16", "1", "0"}
                                              : Spellings{"False", "True"};
    } catch (const Refusal&) {
      return;  // Host code may annotate with anything.
    }
  };
  if (annotation != nullptr) syntax::for_each_part(*annotation, consider);
  if (!values.empty()) return values;
  if (name.ends_with("dtype")) return {"wp.float32", "wp.vec3", "wp.int32"};
  return {"4", "False", "0.5", "wp.float32", "(4, 4)", "wp.vec4", "wp.mat44", "None"};
}

std::optional<Object> CallSites::value_of(const syntax::Expression& expression,
                                          const Context& context) {
  try {
    return host_.evaluate_path(expression, context);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

std::vector<CallSites::Site> CallSites::sites_of(std::string_view callee, const std::string& word) {
  std::vector<Site> sites;
  const std::function<void(const Scope*)> search = [&](const Scope* scope) {
    syntax::for_each_in_scope(*scope->body, [&](const syntax::Statement& statement) {
      const auto is_call = [&](const syntax::Expression& part) {
        return syntax::calls(part, callee) &&
               scope->file->text_of(part.span).find(word) != std::string_view::npos;
      };
      syntax::for_each_part(statement, [&](const syntax::Expression& part) {
        if (is_call(part)) sites.push_back({&part, {scope, statement.span.begin}});
      });
      bool holds_call = false;
      if (!syntax::is_definition(statement)) return;
      syntax::for_each_statement(statement.body, [&](const syntax::Statement& inner) {
        syntax::for_each_part(inner, [&](auto& part) { holds_call = holds_call || is_call(part); });
      });
      if (holds_call) search(host_.enter(scope, statement, statement.body));
    });
  };
  for (const PythonFile* file : project_->files_with(word)) {
    try {
      if (sites.size() < kMostSites && file->text().find(callee) != std::string::npos) {
        if (const Scope* globals = host_.module_scope(file->name())) search(globals);
      }
    } catch (const Refusal&) {
      continue;  // It is not Python that this front end reads.
    }
  }
  return sites;
}

std::vector<std::map<std::string, Spellings>> CallSites::arguments_of(
    const syntax::Statement& function, int depth) {
  const auto [entry, is_new] = arguments_.try_emplace({&function, depth});
  auto& calls = entry->second;
  if (!is_new) return calls;
  const std::vector<syntax::Parameter>& parameters = function.parameters;
  const bool is_method =
      !parameters.empty() && (parameters[0].name == "self" || parameters[0].name == "cls");
  for (const Site& site : sites_of(function.text, function.text + "(")) {
    // A method of an object is known only by its name.
    const std::optional<Object> callee = value_of(site.call->operands[0], site.context);
    if (calls.size() == kMostSites ||
        (callee &&
         (!callee->is(Kind::function) || callee->overloads.back().definition != &function)))
      continue;
    std::map<std::string, Spellings> given;
    for (size_t i = is_method ? 1 : 0; i < parameters.size(); ++i) {
      const syntax::Expression* argument =
          passed_as(*site.call, is_method ? i - 1 : i, parameters[i].name);
      const Spellings values =
          argument != nullptr ? spell(*argument, site.context, depth) : Spellings();
      if (!values.empty()) given[parameters[i].name] = values;
    }
    calls.push_back(std::move(given));
  }
  return calls;
}

Spellings CallSites::spell(const syntax::Expression& expression, const Context& context,
                           int depth) {
  if (depth > kMostSteps) return {};
  if (!dotted_name(expression).empty()) return spell_name(expression, context, depth);
  if (const std::optional<Object> value = value_of(expression, context)) {
    if (std::string spelling = spelling_of(*value); !spelling.empty()) return {spelling};
  }
  Spellings all;
  if (expression.kind == Syntax::conditional || expression.kind == Syntax::logical) {
    for (size_t i = expression.operands.size() - 2; i < expression.operands.size(); ++i)
      add_spellings(all, spell(expression.operands[i], context, depth + 1));
    return all;
  }
  if (expression.kind == Syntax::call) return spell_call(expression, context, depth);
  if (!is_sequence(expression) && expression.kind != Syntax::subscript) return {};
  for (const syntax::Expression& operand : expression.operands) {
    const Spellings part = spell(operand, context, depth + 1);
    if (part.empty()) return {};
    all.push_back(part[0]);
  }
  if (is_sequence(expression)) return {fmt::format("({},)", fmt::join(all, ", "))};
  return {fmt::format("{}[{}]", all[0], fmt::join(all.begin() + 1, all.end(), ", "))};
}

Spellings CallSites::spell_name(const syntax::Expression& chain, const Context& context,
                                int depth) {
  const std::string name = dotted_name(chain);
  const std::string root = root_name(chain);
  Spellings all;
  const auto follow = [&](const Scope* scope) {
    for (const auto& [value, position] : assignments_in(*scope->body, name)) {
      if (scope != context.scope || position < context.position)
        add_spellings(all, spell(*value, {scope, position}, depth + 1));
    }
  };
  const Scope* scope = context.scope;
  for (; scope->parent != nullptr; scope = scope->parent) {
    if (scope->function == nullptr) {
      for (const syntax::Statement& method : *scope->body) {
        if (root == "self" && !assignments_in(method.body, name).empty())
          follow(host_.enter(scope, method, method.body));
      }
      continue;
    }
    follow(scope);
    const auto& parameters = scope->function->parameters;
    const auto parameter = std::ranges::find(parameters, name, &syntax::Parameter::name);
    if (parameter == parameters.end()) continue;
    for (const auto& call : arguments_of(*scope->function, depth + kMostSteps / 3 + 1)) {
      if (call.contains(name)) add_spellings(all, call.at(name));
    }
    if (parameter->fallback)
      add_spellings(all, spell(*parameter->fallback, {scope->parent}, depth + 1));
    return all;
  }
  const std::optional<Object> value = all.empty() ? value_of(chain, context) : std::nullopt;
  if (!value) {
    follow(scope);
    return all;
  }
  // A function goes by its own name, in case it is imported within the caller.
  const std::string own = value->is(Kind::function) ? spelling_of(value->overloads.back(), host_)
                          : value->is(Kind::path)   ? spelling_of(*value)
                                                    : "";
  if (!own.empty()) return {own};
  if (value->is(Kind::path)) return {};
  // A member of an enum is more than its number.
  const bool is_global = value_of(chain, {scope}) == value;
  const std::string plain = is_global && !value->overloads.empty() ? "" : spelling_of(*value);
  if (!plain.empty()) return {plain};
  if (!is_global) return {};
  return {scope == host_.globals() ? name : scope->file->name + "." + name};
}

Spellings CallSites::spell_call(const syntax::Expression& call, const Context& context, int depth) {
  const std::optional<Object> callee = value_of(call.operands[0], context);
  const Spellings name = spell(call.operands[0], context, depth + 1);
  if (!callee || name.empty()) return {};
  // Any other function gives a plain value, which can be made up as well as its arguments.
  if (callee->is(Kind::function) &&
      std::ranges::none_of(callee->overloads.back().definition->body, syntax::is_definition))
    return {};
  Spellings arguments;
  for (size_t i = 1; i < call.operands.size(); ++i) {
    const std::string& keyword = call.words[i - 1];
    Spellings values = spell(call.operands[i], context, depth + 1);
    // A factory of functions gets plain values too.
    for (size_t at = 0; values.empty() && callee->is(Kind::function) &&
                        at < callee->overloads.back().definition->parameters.size();
         ++at) {
      const syntax::Parameter& parameter = callee->overloads.back().definition->parameters[at];
      if (!parameter.annotation || passed_as(call, at, parameter.name) != &call.operands[i])
        continue;
      values = plain_values(host_, parameter.name, &*parameter.annotation,
                            {callee->overloads.back().scope});
    }
    if (values.empty()) return {};
    arguments.push_back(keyword + (keyword.empty() ? "" : "=") + values[0]);
  }
  return {fmt::format("{}({})", name[0], fmt::join(arguments, ", "))};
}

std::string CallSites::spell_type(const syntax::Expression& argument, const Context& context,
                                  int depth) {
  if (argument.kind == Syntax::call) {
    const syntax::Expression* dtype = passed_as(argument, SIZE_MAX, "dtype");
    const syntax::Expression& type = dtype != nullptr ? *dtype : argument.operands[0];
    const std::optional<Object> value = value_of(type, context);
    const Spellings all =
        value && value->is(Kind::type) ? spell(type, context, depth) : Spellings();
    return all.empty() ? "" : all[0];
  }
  if (const std::optional<Object> literal = literal_of(argument))
    return spelling_of_type(type_of(*literal));
  const std::string name = dotted_name(argument);
  for (const Scope* scope = context.scope; scope != nullptr && !name.empty() && depth < kMostSteps;
       scope = scope->parent) {
    for (const auto& [value, position] : assignments_in(*scope->body, name)) {
      if (scope != context.scope || position < context.position)
        return spell_type(*value, {scope, position}, depth + 1);
    }
  }
  return "";
}

std::vector<Binds> CallSites::types_of(const std::string& name, const syntax::Statement& kernel) {
  const std::vector<syntax::Parameter>& parameters = kernel.parameters;
  std::vector<Binds> all;
  const auto note = [&](const std::string& parameter, const Spellings& type) {
    if (!type.empty() && !type[0].empty()) all.back()[parameter] = type[0];
  };
  syntax::for_each_in_scope(*host_.globals()->body, [&](const syntax::Statement& stub) {
    if (stub.text != name || syntax::decorator_named(stub, "overload") == nullptr) return;
    all.emplace_back();
    for (const syntax::Parameter& parameter : stub.parameters) {
      if (parameter.annotation)
        note(parameter.name, spell(*parameter.annotation, {host_.globals()}, 0));
    }
  });
  const auto is_for_it = [&](const Site& site) {
    const syntax::Expression* named = passed_as(*site.call, 0, "kernel");
    return named != nullptr && named->text == name;
  };
  for (const Site& site : sites_of("overload", name)) {
    const syntax::Expression* types = passed_as(*site.call, 1, "arg_types");
    if (!is_for_it(site) || types == nullptr) continue;
    all.emplace_back();
    const std::vector<syntax::Expression>& items = types->operands;
    for (size_t i = 0; is_sequence(*types) && i < std::min(items.size(), parameters.size()); ++i)
      note(parameters[i].name, spell(items[i], site.context, 0));
    for (size_t i = 0; types->kind == Syntax::dictionary && i < items.size(); i += 2)
      note(items[i].text, spell(items[i + 1], site.context, 0));
  }
  for (const Site& site : sites_of("launch", name)) {
    if (!is_for_it(site)) continue;
    all.emplace_back();
    size_t next = 0;
    for (const auto* list :
         {passed_as(*site.call, 2, "inputs"), passed_as(*site.call, 3, "outputs")}) {
      if (list != nullptr && !is_sequence(*list)) break;
      for (size_t i = 0; list != nullptr && i < list->operands.size() && next < parameters.size();
           ++i)
        note(parameters[next++].name, {spell_type(list->operands[i], site.context, 0)});
    }
  }
  std::erase(all, Binds());
  return all;
}

}  // namespace adjudge::language
