#include "core/language/project/reading.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "core/io/text.hpp"
#include "core/language/host.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/model/case.hpp"

namespace adjudge::language {
namespace {

constexpr int kBlockOfAReading = 32;
/// Outweighs any number of refused statements.
constexpr int kWholeKernel = 1'000'000;
/// Any value is better than none, even if the kernel then needs other types.
constexpr int kMissingValue = 100;

/// Looks up every name in the statements that a kernel depends on. The checker passes over dead
/// branches, refused statements and strings, but Python needs their names to define the kernel.
class NameVisitor {
 public:
  explicit NameVisitor(Host& host) : host_(host) {}

  /// Gives the refusals that it meets.
  std::vector<Refusal> run(const Kernel& kernel) {
    visit_definition(kernel.closure, true);
    visit(*kernel.maker, {kernel.scope, kernel.maker->span.begin});
    for (const Scope* scope = kernel.scope; scope->parent != nullptr; scope = scope->parent) {
      if (!syntax::is_definition(*scope->opener)) host_.use({scope->opener, scope->parent});
    }
    syntax::for_each_in_scope(*host_.globals()->body, [&](const syntax::Statement& statement) {
      if (acts_on_every_kernel(statement)) host_.use({&statement, host_.globals()});
    });
    // The list grows on the way.
    size_t next = 0;
    while (next < host_.uses().statements.size())
      visit_used(Closure(host_.uses().statements[next++]));
    return std::move(refusals_);
  }

 private:
  static bool acts_on_every_kernel(const syntax::Statement& statement) {
    if (statement.value && syntax::calls(*statement.value, "set_module_options")) return true;
    return statement.targets.size() == 1 && statement.targets[0].operands.size() == 1 &&
           statement.targets[0].operands[0].text == "config";
  }

  static bool is_warps(const syntax::Statement& definition) {
    return std::ranges::any_of(words_of("func func_grad func_replay func_native struct"),
                               [&](auto& mark) { return decorator_named(definition, mark); });
  }

  void visit_used(const Closure& used) {
    const syntax::Statement& statement = *used.definition;
    if (syntax::is_definition(statement)) return visit_definition(used, is_warps(statement));
    own_.clear();
    visit_parts(statement, {used.scope, statement.span.begin});
  }

  void visit_definition(const Closure& closure, bool is_for_warp) {
    const syntax::Statement& definition = *closure.definition;
    own_.clear();
    const Context before{closure.scope, definition.span.begin, true};
    visit_heading(definition, before, is_for_warp);
    if (definition.kind == syntax::Statement::Kind::class_type) {
      for (const syntax::Statement& field : definition.body) {
        if (is_for_warp && field.annotation) visit(*field.annotation, before);
      }
      return;
    }
    syntax::for_each_in_scope(definition.body, [&](const syntax::Statement& statement) {
      for (const syntax::Expression& target : statement.targets)
        syntax::for_each_bound_name(target, [&](const std::string& name) { own_.insert(name); });
      if (syntax::is_definition(statement)) own_.insert(statement.text);
    });
    for (const syntax::Parameter& parameter : definition.parameters) own_.insert(parameter.name);
    syntax::for_each_statement(definition.body, [&](const syntax::Statement& statement) {
      const Context after{closure.scope};
      if (syntax::is_definition(statement))
        return visit_heading(statement, after, is_warps(statement));
      visit_parts(statement, after);
    });
  }

  void visit_heading(const syntax::Statement& definition, const Context& context,
                     bool is_for_warp) {
    for (const syntax::Expression& decorator : definition.decorators) {
      if (is_for_warp) visit(decorator, context, true);
    }
    for (const syntax::Parameter& parameter : definition.parameters) {
      if (is_for_warp && parameter.annotation) visit(*parameter.annotation, context);
      if (parameter.fallback) visit(*parameter.fallback, context);
    }
    if (is_for_warp && definition.annotation) visit(*definition.annotation, context);
    for (size_t i = 1; definition.value && i < definition.value->operands.size(); ++i)
      visit(definition.value->operands[i], context, true);
  }

  void visit_parts(const syntax::Statement& statement, const Context& context) {
    for (const syntax::Expression& target : statement.targets) {
      if (target.kind == syntax::Expression::Kind::subscript) visit(target, context);
    }
    if (statement.value) visit(*statement.value, context);
    for (const syntax::Import& import : statement.imports) {
      if (context.position == UINT32_MAX)
        attempt([&] { host_.imported(import, *context.scope->file); });
    }
  }

  /// What is called needs no value from a dependency.
  void visit(const syntax::Expression& expression, const Context& context, bool is_called = false) {
    using Syntax = syntax::Expression::Kind;
    if (!dotted_name(expression).empty()) {
      if (own_.contains(root_name(expression))) return;
      return attempt([&] {
        is_called ? host_.evaluate_path(expression, context) : host_.evaluate(expression, context);
      });
    }
    if (expression.kind == Syntax::unsupported && expression.operands.empty())
      return visit_words(expression.span, context);
    const bool is_call = expression.kind == Syntax::call;
    for (size_t i = 0; i < expression.operands.size(); ++i) {
      // Warp is given one module of adjudge's own.
      if (is_call && i > 0 && expression.words[i - 1] == "module") continue;
      visit(expression.operands[i], context, is_call && i == 0);
    }
  }

  /// The tree has nothing of an f-string or a lambda, so each word of it is taken for a name.
  void visit_words(const syntax::Span& span, const Context& context) {
    std::string text(context.scope->file->text_of(span));
    std::ranges::replace_if(
        text, [](unsigned char c) { return c != '_' && c != '.' && std::isalnum(c) == 0; }, ' ');
    for (const std::string& word : words_of(text)) {
      const std::vector<std::string> parts = split(word, ".");
      syntax::Expression chain{syntax::Expression::Kind::name, 1, span, parts[0]};
      for (const std::string& part : std::span(parts).subspan(1)) {
        chain = {.kind = syntax::Expression::Kind::attribute,
                 .span = span,
                 .text = part,
                 .operands = {chain}};
      }
      visit(chain, context);
    }
  }

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Refusal& refusal) {
      if (!refusal.wanted().empty()) refusals_.push_back(refusal);
    }
  }

  Host& host_;
  std::set<std::string> own_;  ///< The names of the function being visited.
  std::vector<Refusal> refusals_;
};

int first_line_of(const syntax::Statement& statement) {
  return (statement.decorators.empty() ? statement.span : statement.decorators[0].span).line;
}

/// A module's text with empty lines in place of the statements and methods that are not used.
/// Its imports stay.
class Excerpt {
 public:
  Excerpt(const syntax::Module& module, const std::set<int>& used_lines)
      : lines_(split(module.source, "\n")), used_(used_lines) {
    if (!module.body.empty()) blank(1, first_line_of(module.body[0]));
    thin_out(module.body, static_cast<int>(lines_.size()) + 1, false);
  }

  std::string text() const {
    std::string text;
    for (const std::string& line : lines_) text += line + "\n";
    return text.substr(0, text.find_last_not_of('\n') + 1);
  }

 private:
  void thin_out(const std::vector<syntax::Statement>& body, int end, bool is_class) {
    for (auto statement = body.begin(); statement != body.end();) {
      const int first = first_line_of(*statement);
      const auto next = std::find_if(statement, body.end(),
                                     [&](auto& other) { return first_line_of(other) > first; });
      const int stop = next == body.end() ? end : first_line_of(*next);
      if (used_.lower_bound(first) != used_.lower_bound(stop)) {
        if (statement->kind == syntax::Statement::Kind::class_type)
          thin_out(statement->body, stop, true);
      } else if (!is_class) {
        if (statement->kind != syntax::Statement::Kind::import) blank(first, stop);
      } else if (syntax::is_definition(*statement)) {
        const std::string indent =
            lines_[first - 1].substr(0, lines_[first - 1].find_first_not_of(" \t"));
        blank(first, stop);
        lines_[first - 1] = indent + "pass";
      }
      statement = next;
    }
  }

  void blank(int first, int stop) {
    for (int line = first; line < stop; ++line) lines_[line - 1].clear();
  }

  std::vector<std::string> lines_;
  const std::set<int>& used_;
};

void set_unless_empty(Params& params, const std::string& name, const Binds& entries) {
  Params::Words words;
  for (const auto& [key, value] : entries) words.push_back(fmt::format("{}={}", key, value));
  if (!words.empty()) params.set(name, words);
}

}  // namespace

bool is_outside_input(const std::string& name, const Scope* scope) {
  if (name.find('.') != std::string::npos) return true;
  return scope != nullptr &&
         ((scope->function != nullptr &&
           std::ranges::count(scope->function->parameters, name, &syntax::Parameter::name) > 0) ||
          is_outside_input(name, scope->parent));
}

Reading::Reading(const std::shared_ptr<Project>& project, const std::string& kernel,
                 const Binds& binds, const Binds& arguments)
    : project_(project),
      file_(std::make_shared<SourceFile>(project, binds, arguments)),
      kernel_(kernel) {
  const Kernel& found = file_->find(kernel);
  if (found.state == Kernel::State::ruled_out) faults_ += kWholeKernel;
  try {
    std::vector<Type> types = file_->parameters_of(found);
    std::ranges::transform(types, types.begin(), example_of);
    std::set<const Function*> seen;
    note_refusals(file_->check(found, types, kBlockOfAReading), seen);
  } catch (const Refusal& refusal) {
    note(refusal, kWholeKernel);
  }
  for (Refusal& refusal : NameVisitor(file_->host()).run(found)) {
    // Python can work out the factory's other names, though the front end cannot.
    refusal.want({refusal.wanted().empty() ? std::string() : refusal.wanted()[0]});
    if (is_outside_input(refusal.wanted()[0], found.scope)) note(refusal, 1);
  }
  std::ranges::stable_partition(wanted_,
                                [&](auto& name) { return is_outside_input(name, found.scope); });
  for (const auto& [name, value] : arguments) {
    if (file_->was_asked_for(name) && !binds.contains(name)) arguments_[name] = value;
  }
}

void Reading::note(const Refusal& refusal, int weight) {
  // To count a missing builtin would favour the arguments that rule its line out.
  const std::string_view message = refusal.what();
  if (!refusal.wanted().empty() ||
      (!refusal.is_lack && message.find(" cannot be called") != message.npos))
    faults_ += kMissingValue;
  if (message.find("the builtin wp.") == message.npos || weight == kWholeKernel) faults_ += weight;
  for (const std::string& name : refusal.wanted()) {
    if (std::ranges::count(wanted_, name) == 0) wanted_.push_back(name);
  }
}

void Reading::note_refusals(const Function& function, std::set<const Function*>& seen) {
  if (!seen.insert(&function).second) return;
  for (const Statement& statement : function.body) {
    statement.has([&](const Node& node) {
      if (node.refusal) note(*node.refusal, 1);
      if (node.callee != nullptr) note_refusals(*node.callee, seen);
      return false;
    });
  }
}

void Reading::store(Params& params) const {
  const Host::Uses& uses = file_->host().uses();
  std::map<std::string, std::set<int>> lines;
  for (const Closure& used : uses.statements)
    lines[used.scope->file->name].insert(used.definition->span.line);
  Binds modules;
  Binds paths;
  for (const auto& [name, file] : uses.modules) {
    if (file == &project_->main()) continue;
    try {
      modules[name] = Excerpt(file->module(), lines[name]).text();
    } catch (const InputError&) {
      modules[name] = file->text();  // So that the case shows the same mistake.
    }
    paths[name] = file->path();
  }
  if (!modules.empty()) params.set("module", project_->main().name());
  set_unless_empty(params, "modules", modules);
  set_unless_empty(params, "files", paths);
  set_unless_empty(params, "constants", uses.constants);
  set_unless_empty(params, "arguments", arguments_);
}

}  // namespace adjudge::language
