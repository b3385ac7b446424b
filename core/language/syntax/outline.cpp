#include "core/language/syntax/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/language/syntax/tokens.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::syntax {
namespace {

using NameSet = std::set<std::string>;

constexpr const char* kWriteADecorator = "write @wp.kernel above its def";

NameSet bound_by(const Statement& outer) {
  NameSet names;
  for_each_in_scope(outer, [&](const Statement& statement) {
    if (is_definition(statement)) names.insert(statement.text);
    for (const Import& import : statement.imports) names.insert(import.name);
    for (const Expression& target : statement.targets)
      for_each_bound_name(target, [&](const std::string& name) { names.insert(name); });
  });
  return names;
}

/// The names that a statement takes from the scope in which it stands.
NameSet taken_by(const Statement& statement) {
  NameSet names;
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) names.merge(taken_by(inner));
  }
  if (statement.kind == Statement::Kind::function) {
    for (const Parameter& parameter : statement.parameters) names.erase(parameter.name);
    for (const Statement& inner : statement.body) {
      for (const std::string& own : bound_by(inner)) names.erase(own);
    }
  }
  const auto take = [&](const Expression& part) {
    if (part.kind == Expression::Kind::name) names.insert(part.text);
  };
  for_each_part(statement, take);
  if (statement.annotation) for_each_part(*statement.annotation, take);
  for (const Expression& decorator : statement.decorators) for_each_part(decorator, take);
  for (const Parameter& parameter : statement.parameters) {
    if (parameter.annotation) for_each_part(*parameter.annotation, take);
    if (parameter.fallback) for_each_part(*parameter.fallback, take);
  }
  return names;
}

/// Whether `statement` holds one of the kernels. Adds the parameters of the functions around it.
bool holds_kernel(const Statement& statement, const Definitions& kernels, NameSet& parameters) {
  if (kernels.contains(&statement)) return true;
  bool found = false;
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) found |= holds_kernel(inner, kernels, parameters);
  }
  for (size_t i = 0; found && i < statement.parameters.size(); ++i)
    parameters.insert(statement.parameters[i].name);
  return found;
}

/// An operator's overload and a custom gradient take effect without being named.
bool acts_unnamed(const Statement& statement) {
  constexpr std::array<std::string_view, 9> kOperators{"add", "sub", "mul", "div", "floordiv",
                                                       "mod", "pow", "neg", "pos"};
  return decorator_named(statement, "func_grad") != nullptr ||
         decorator_named(statement, "func_replay") != nullptr ||
         (decorator_named(statement, "func") != nullptr &&
          std::ranges::count(kOperators, statement.text) > 0);
}

/// Goes by tokens, since the tree keeps nothing of a comprehension or a lambda.
class KernelMakers {
 public:
  KernelMakers(const Module& module, const Definitions& found, const std::vector<Span>& makers)
      : tokens_(tokenize(module)) {
    for (const Span& maker : makers) accounted_[maker.begin] = maker.end;
    for_each_statement(module.body, [&](const Statement& statement) {
      for (const Import& import : statement.imports) note(import, statement.span);
      for (const Expression& decorator : statement.decorators) {
        if (found.contains(&statement)) accounted_[decorator.span.begin] = decorator.span.end;
        if (!found.contains(&statement)) decorated_[decorator.span.begin] = &statement;
      }
      if (statement.kind != Statement::Kind::assign ||
          statement.targets[0].kind != Expression::Kind::name)
        return;
      assigned_[statement.value->span.begin] = statement.targets[0].text;
      if (!is_decorator(*statement.value)) return;
      decorators_.insert(statement.targets[0].text);
      accounted_[statement.span.begin] = statement.span.end;
    });
  }

  /// Also gives the names of the functions that these are made of.
  std::vector<StrayKernel> strays(NameSet& functions) const {
    std::vector<StrayKernel> all;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const size_t end = end_of_maker(at);
      if (end == at || is_accounted(tokens_[at].span.begin)) continue;
      Span span = tokens_[at].span;
      span.end = tokens_[end - 1].span.end;
      std::string name = fmt::format("line-{}", span.line);
      if (text(end) == "(") functions.emplace(text(text(end + 2) == "=" ? end + 3 : end + 1));
      if (assigned_.contains(span.begin)) name = assigned_.at(span.begin);
      if (decorated_.contains(span.begin)) functions.insert(name = decorated_.at(span.begin)->text);
      all.push_back({name, span,
                     fmt::format("a kernel is made here in a way that adjudge does not follow; {}",
                                 kWriteADecorator)});
    }
    return all;
  }

 private:
  void note(const Import& import, const Span& span) {
    accounted_[span.begin] = span.end;
    if (import.path == "warp" && import.name == "*") decorators_.insert("kernel");
    if (import.path == "warp" || import.path == "warp.context") modules_.insert(import.name);
    if (import.path == "warp.kernel") decorators_.insert(import.name);
    if (import.path == "warp.Kernel" || import.path == "warp.context.Kernel")
      classes_.insert(import.name);
  }

  bool is_decorator(const Expression& value) const {
    if (value.kind == Expression::Kind::name) return decorators_.contains(value.text);
    return value.kind == Expression::Kind::attribute && value.text == "kernel" &&
           modules_.contains(value.operands[0].text);
  }

  bool is_accounted(uint32_t offset) const {
    const auto after = accounted_.upper_bound(offset);
    return after != accounted_.begin() && offset < std::prev(after)->second;
  }

  std::string text(size_t at) const {
    return at < tokens_.size() ? std::string(tokens_[at].text) : "";
  }

  /// The token after the maker of kernels that starts at `at`; `at` itself if none does.
  size_t end_of_maker(size_t at) const {
    if (tokens_[at].kind != Token::Kind::name || (at > 0 && text(at - 1) == ".")) return at;
    // Such a name is also a common variable, and the class a common annotation.
    const bool used = text(at + 1) == "(" || (at > 0 && text(at - 1) == "@");
    if (used && (decorators_.contains(text(at)) || classes_.contains(text(at)))) return at + 1;
    if (!modules_.contains(text(at))) return at;
    const size_t dot = text(at + 2) == "context" ? at + 3 : at + 1;
    const bool makes =
        text(dot + 1) == "kernel" || (text(dot + 1) == "Kernel" && text(dot + 2) == "(");
    return text(dot) == "." && makes ? dot + 2 : at;
  }

  std::vector<Token> tokens_;
  NameSet modules_;
  NameSet decorators_;
  NameSet classes_;
  // By where each begins in the source.
  std::map<uint32_t, uint32_t> accounted_;
  std::map<uint32_t, std::string> assigned_;
  std::map<uint32_t, const Statement*> decorated_;
};

bool asks_for_its_thread(const Statement& function) {
  bool found = false;
  for (const Statement& outer : function.body) {
    for_each_in_scope(outer, [&](const Statement& statement) {
      for_each_part(statement, [&](const Expression& part) { found |= calls(part, "tid"); });
    });
  }
  return found;
}

}  // namespace

std::vector<StrayKernel> stray_kernels(const Module& module, const Definitions& found,
                                       const std::vector<Span>& makers) {
  NameSet functions;
  std::vector<StrayKernel> strays = KernelMakers(module, found, makers).strays(functions);
  for_each_statement(module.body, [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::function || found.contains(&statement) ||
        functions.contains(statement.text) || decorator_named(statement, "func") != nullptr ||
        acts_unnamed(statement) || !asks_for_its_thread(statement))
      return;
    strays.push_back({statement.text, statement.span,
                      fmt::format("'{}' calls wp.tid(), but is not marked as a kernel; {}",
                                  statement.text, kWriteADecorator)});
  });
  return strays;
}

std::set<std::string> names_behind(const Module& module, const Definitions& kernels) {
  NameSet names;
  std::map<std::string, std::vector<const Statement*>> binders;
  std::vector<const Statement*> pending;
  for (const Statement& top : module.body) {
    for (const std::string& name : bound_by(top)) binders[name].push_back(&top);
    if (holds_kernel(top, kernels, names) || acts_unnamed(top)) pending.push_back(&top);
  }
  for (Definitions seen; !pending.empty();) {
    const Statement* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    for (const std::string& name : taken_by(*next)) {
      const auto node = binders.extract(name);
      if (node.empty()) continue;
      names.insert(name);
      pending.insert(pending.end(), node.mapped().begin(), node.mapped().end());
    }
  }
  return names;
}

int last_line_of(const Module& module, const Span& span) {
  return span.line + static_cast<int>(std::ranges::count(module.text_of(span), '\n'));
}

int last_line_of(const Module& module, const Statement& statement) {
  const auto& block = statement.otherwise.empty() ? statement.body : statement.otherwise;
  return block.empty() ? last_line_of(module, statement.span) : last_line_of(module, block.back());
}

}  // namespace adjudge::syntax
