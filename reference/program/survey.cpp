// Constant propagation. An expression that names no unknown variable goes to the interpreter.
#include "reference/program/survey.hpp"

#include <algorithm>
#include <utility>

#include "core/language/syntax/walk.hpp"
#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

/// After so many statements, loops are no longer unrolled, nor constants followed into calls.
constexpr int64_t kMaxVisits = 100'000;
constexpr int64_t kMaxUnrolled = 256;
constexpr int kMaxNesting = 700;

using Known = std::optional<Value>;

std::set<std::string> assigned_in(const Statement& outer) {
  std::set<std::string> names;
  syntax::for_each_statement(outer, [&](const Statement& statement) {
    for (const Expression& target : statement.targets)
      syntax::for_each_bound_name(target, [&](const std::string& name) { names.insert(name); });
  });
  return names;
}

template <class Test>
bool has_part(const Expression& expression, const Test& test) {
  return test(expression) || std::ranges::any_of(expression.operands, [&](const Expression& part) {
           return has_part(part, test);
         });
}

/// Whether the types of a function's arguments decide it.
bool follows_from_types(const Expression& condition) {
  if (syntax::calls(condition, "static")) return true;
  const auto is_type = [](const Expression& side) {
    return syntax::calls(side, "type") ||
           (side.kind == Expression::Kind::attribute && side.text == "dtype");
  };
  return condition.kind == Expression::Kind::compare &&
         std::ranges::any_of(condition.operands, is_type);
}

bool has_no_result(const Statement& statement) {
  if (statement.kind == Statement::Kind::expression) {
    return syntax::calls(*statement.value, "print") || syntax::calls(*statement.value, "printf");
  }
  return statement.kind == Statement::Kind::pass || statement.kind == Statement::Kind::assertion;
}

class Surveyor {
 public:
  Surveyor(const Program& program, const Trace& seen)
      : program_(program), seen_(seen), interpreter_(program.module()) {}

  Survey run() {
    enter(program_.kernel(), {});
    // Those that an operator or a variable stood for.
    for (const Overload* overload : program_.file().functions_at(seen_.functions)) {
      if (!survey_.functions.contains(overload->definition)) enter(*overload, {});
    }
    return std::move(survey_);
  }

 private:
  /// One call of a function. Its scope holds the variables whose values are known.
  struct Activation {
    const Statement* definition;
    Scope scope;
    std::set<std::string> locals;
  };

  void enter(const Overload& overload, std::map<std::string, Value, std::less<>> known) {
    const Statement* definition = overload.definition;
    if (visits_ > kMaxVisits) known.clear();
    if (nesting_ > kMaxNesting || running_.contains(definition) || exhausted_.contains(&overload))
      return;
    if (known.empty()) exhausted_.insert(&overload);
    survey_.functions.insert(definition);
    Activation inner{
        definition, {overload.closure, true, std::move(known)}, assigned_in(*definition)};
    for (const syntax::Parameter& parameter : definition->parameters)
      inner.locals.insert(parameter.name);
    Activation* outer = std::exchange(current_, &inner);
    running_.insert(definition);
    walk(definition->body);
    running_.erase(definition);
    current_ = outer;
  }

  void owe(const syntax::Span& span) {
    survey_.points.try_emplace(site_of(span), span, current_->definition);
    if (behind_ != nullptr) behind_->insert(site_of(span));
  }

  /// Runs `step` for the code behind a turn.
  template <class Step>
  void behind(const Expression& condition, bool outcome, const Step& step) {
    std::set<Site>* outer =
        std::exchange(behind_, &survey_.turns[{site_of(condition.span), outcome}]);
    step();
    behind_ = outer;
  }

  bool is_closed(const Expression& expression) const {
    return !has_part(expression, [&](const Expression& part) {
      return syntax::calls(part, "tid") ||
             (part.kind == Expression::Kind::name && current_->locals.contains(part.text) &&
              !current_->scope.names.contains(part.text));
    });
  }

  Known constant(const Expression& expression) {
    if (!is_closed(expression)) return std::nullopt;
    Thread thread(launch_, {0}, tape_);
    try {
      return interpreter_.evaluate_as(thread, current_->scope, expression);
    } catch (const Fault&) {
      return std::nullopt;
    } catch (const Undetermined&) {
      return std::nullopt;
    }
  }

  std::optional<bool> truth(const Expression& condition) {
    const Known value = walk(condition);
    const std::optional<Type> type = value ? type_of(*value) : std::nullopt;
    if (type && type->kind == Kind::scalar) return truth_of(*value);
    if (value && (value->is<std::monostate>() || value->is<std::string>())) return truth_of(*value);
    const bool held = seen_.took({site_of(condition.span), true});
    if (follows_from_types(condition) && held != seen_.took({site_of(condition.span), false}))
      return held;
    survey_.conditions.insert(site_of(condition.span));
    return std::nullopt;
  }

  Known walk(const Expression& expression) {
    if (nesting_ > kMaxNesting) return std::nullopt;
    ++nesting_;
    Known value = walk_here(expression);
    --nesting_;
    return value;
  }

  Known walk_here(const Expression& expression) {
    const std::vector<Expression>& operands = expression.operands;
    if (expression.kind == Expression::Kind::logical) return walk_logical(expression);
    if (expression.kind == Expression::Kind::conditional) return walk_conditional(expression);
    if (expression.kind == Expression::Kind::unary && expression.text == "not") {
      const std::optional<bool> holds = truth(operands[0]);
      return holds ? Known(Data::truth(!*holds)) : std::nullopt;
    }
    if (expression.kind == Expression::Kind::call) {
      if (!syntax::calls(expression, "static")) walk_call(expression);
    } else {
      for (const Expression& operand : operands) {
        if (has_more_within(operand)) walk(operand);
      }
    }
    return constant(expression);
  }

  static bool has_more_within(const Expression& expression) {
    return has_part(expression, [](const Expression& part) {
      return part.kind == Expression::Kind::call || part.kind == Expression::Kind::conditional;
    });
  }

  Known walk_logical(const Expression& logical) {
    const Expression& right = logical.operands[1];
    const bool decides = logical.text == "or";
    const std::optional<bool> first = truth(logical.operands[0]);
    if (first == decides) return Data::truth(decides);
    std::optional<bool> second;
    const auto rest = [&] {
      if (has_more_within(right)) owe(right.span);
      second = truth(right);
    };
    first ? rest() : behind(logical.operands[0], !decides, rest);
    return second && (first || second == decides) ? Known(Data::truth(*second)) : std::nullopt;
  }

  Known walk_conditional(const Expression& conditional) {
    const Expression& condition = conditional.operands[0];
    const auto side = [&](bool outcome) {
      const Expression& chosen = conditional.operands[outcome ? 1 : 2];
      owe(chosen.span);
      return walk(chosen);
    };
    if (const std::optional<bool> holds = truth(condition)) return side(*holds);
    for (const bool outcome : {true, false}) behind(condition, outcome, [&] { side(outcome); });
    return std::nullopt;
  }

  void walk_call(const Expression& call) {
    const Known callee = constant(call.operands[0]);
    const Function* function = callee ? callee->as<Function>() : nullptr;
    std::vector<Known> arguments;
    for (size_t i = 1; i < call.operands.size(); ++i) {
      const bool matters = function != nullptr || has_more_within(call.operands[i]);
      arguments.push_back(matters ? walk(call.operands[i]) : std::nullopt);
    }
    if (function == nullptr || function->kind != Function::Kind::device) return;
    for (const auto& overload : function->overloads) {
      if (function->overloads.size() == 1 ||
          seen_.functions.contains(site_of(overload->definition->span)))
        enter(*overload, known_arguments(*overload, call.words, arguments));
    }
  }

  static std::map<std::string, Value, std::less<>> known_arguments(
      const Overload& overload, const std::vector<std::string>& keywords,
      const std::vector<Known>& arguments) {
    std::map<std::string, Value, std::less<>> known;
    for (size_t i = 0; const syntax::Parameter& parameter : overload.definition->parameters) {
      size_t at = std::ranges::find(keywords, parameter.name) - keywords.begin();
      if (i < keywords.size() && keywords[i].empty()) at = i;
      const Known value = at < arguments.size() ? arguments[at]
                          : parameter.fallback  ? Known(thawed(overload.fallbacks[i]))
                                                : std::nullopt;
      if (is_kept(value)) known[parameter.name] = settled(*value);
      ++i;
    }
    return known;
  }

  /// Anything with parts could be changed through one of them.
  static bool is_kept(const Known& value) {
    if (!value) return false;
    const std::optional<Type> type = type_of(*value);
    return type ? type->kind == Kind::scalar
                : value->is<Type>() || value->is<Function>() || value->is<std::string>();
  }

  void forget(const std::set<std::string>& names) {
    for (const std::string& name : names) current_->scope.names.erase(name);
  }

  /// These give whether the next statement can be reached.
  bool walk(const Block& block) {
    ++nesting_;
    const bool goes_on =
        std::ranges::all_of(block, [&](const Statement& statement) { return walk(statement); });
    --nesting_;
    return goes_on;
  }

  bool walk(const Statement& statement) {
    using Kind = Statement::Kind;
    ++visits_;
    if (has_no_result(statement)) return true;
    owe(statement.span);
    if (statement.kind == Kind::branch) return walk_branch(statement);
    if (statement.kind == Kind::for_loop || statement.kind == Kind::while_loop) {
      statement.kind == Kind::for_loop ? walk_for(statement) : walk_while(statement);
      return true;
    }
    Known value = statement.value ? walk(*statement.value) : std::nullopt;
    if (statement.kind == Kind::augmented && value) {
      value = constant({.kind = Expression::Kind::binary,
                        .span = statement.span,
                        .text = statement.text,
                        .operands = {statement.targets[0], *statement.value}});
    }
    for (const Expression& target : statement.targets) {
      if (has_more_within(target)) walk(target);
    }
    forget(assigned_in(statement));
    for (const Expression& target : statement.targets) {
      if (target.kind == Expression::Kind::name && is_kept(value))
        current_->scope.names[target.text] = settled(*value);
    }
    return statement.kind != Kind::return_value && !syntax::jumps(statement);
  }

  bool walk_branch(const Statement& branch) {
    if (const std::optional<bool> holds = truth(*branch.value))
      return walk(*holds ? branch.body : branch.otherwise);
    const std::set<std::string> assigned = assigned_in(branch);
    auto& names = current_->scope.names;
    std::map<std::string, Value, std::less<>> before;
    for (const std::string& name : assigned) {
      if (names.contains(name)) before[name] = names.at(name);
    }
    bool goes_on = false;
    behind(*branch.value, true, [&] { goes_on |= walk(branch.body); });
    forget(assigned);
    names.merge(before);
    behind(*branch.value, false, [&] { goes_on |= walk(branch.otherwise); });
    forget(assigned);
    return goes_on;
  }

  void walk_for(const Statement& loop) {
    const Known sequence = walk(*loop.value);
    const Progression* range = sequence ? sequence->as<Progression>() : nullptr;
    const std::set<std::string> assigned = assigned_in(loop);
    if (range == nullptr || range->count > kMaxUnrolled ||
        (range->count > 0 && visits_ > kMaxVisits)) {
      forget(assigned);
      behind(*loop.value, true, [&] { walk(loop.body); });
      return forget(assigned);
    }
    const bool jumps = std::ranges::any_of(loop.body, syntax::jumps);
    for (int64_t trip = 0; trip < range->count; ++trip) {
      current_->scope.names[loop.targets[0].text] = Data::integer(range->at(trip));
      walk(loop.body);
      if (jumps) forget(assigned);
    }
  }

  void walk_while(const Statement& loop) {
    if (truth(*loop.value) == false) return;
    const std::set<std::string> assigned = assigned_in(loop);
    forget(assigned);
    truth(*loop.value);
    behind(*loop.value, true, [&] { walk(loop.body); });
    forget(assigned);
  }

  const Program& program_;
  const Trace& seen_;
  traced::Tape tape_;
  const Case no_inputs_;
  const Launch launch_{no_inputs_};
  Interpreter interpreter_;
  Survey survey_;
  Activation* current_ = nullptr;
  std::set<Site>* behind_ = nullptr;
  std::set<const Statement*> running_;
  std::set<const Overload*> exhausted_;  ///< Walked with no argument known, which covers any call.
  int64_t visits_ = 0;
  int nesting_ = 0;
};

}  // namespace

Survey survey(const Program& program, const Trace& seen) { return Surveyor(program, seen).run(); }

}  // namespace adjudge::reference::program
