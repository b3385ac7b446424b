// Constant propagation. An expression that names no unknown variable goes to the interpreter.
#include "reference/program/survey.hpp"

#include <algorithm>
#include <utility>

#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

/// After so many statements, loops are no longer unrolled, nor constants followed into calls.
constexpr int64_t kMaxVisits = 100'000;
constexpr int64_t kMaxUnrolled = 256;
constexpr int64_t kStepsForAConstant = 50'000;

/// A value that is not set is not known.
using Known = Value;

bool has_more_within(const Node& node) {
  return node.has([](const Node& part) {
    return part.is_written_as_call || part.is(Node::Kind::call) ||
           part.is(Node::Kind::conditional) || part.is(Node::Kind::refused);
  });
}

class Surveyor {
 public:
  Survey run(const Program& program, const Trace& seen) {
    for (const Instance& instance :
         seen.instances.empty() ? std::vector{program.example()} : seen.instances) {
      launch_.kernel = &program.typed(instance);
      enter(*launch_.kernel, {});
    }
    return std::move(survey_);
  }

 private:
  /// One call of a function.
  struct Activation {
    const language::Function& function;
    std::vector<Known> variables;
  };

  void enter(const language::Function& function, std::vector<Known> arguments) {
    if (visits_ > kMaxVisits) arguments.clear();
    if (exhausted_.contains(&function)) return;
    if (std::ranges::none_of(arguments, &Value::is_set)) exhausted_.insert(&function);
    survey_.functions.insert(function.definition);
    Activation inner{function, std::move(arguments)};
    inner.variables.resize(function.variables.size());
    Activation* outer = std::exchange(current_, &inner);
    walk(function.body);
    current_ = outer;
  }

  void owe(const syntax::Span& span) {
    survey_.points.try_emplace(site_of(span), span, current_->function.definition);
    if (behind_ != nullptr) behind_->insert(site_of(span));
  }

  /// Runs `step` for the code behind a turn.
  template <class Step>
  void behind(const Node& condition, bool outcome, const Step& step) {
    std::set<Site>* outer =
        std::exchange(behind_, &survey_.turns[{site_of(condition.where), outcome}]);
    step();
    behind_ = outer;
  }

  Known constant(const Node& node) {
    const bool is_open = node.has([&](const Node& part) {
      return part.text == "tid" || part.is(Node::Kind::assignment) || part.is(Node::Kind::update) ||
             (part.is(Node::Kind::variable) && !current_->variables[part.index].is_set());
    });
    if (is_open) return {};
    Thread thread(launch_, {0}, tape_);
    try {
      return Interpreter(thread, current_->function, current_->variables).evaluate(node);
    } catch (const Fault&) {
      return {};
    } catch (const Undetermined&) {
      return {};
    }
  }

  std::optional<bool> truth(const Node& condition) {
    const Known value = walk(condition);
    if (value.as<Data>() != nullptr) return truth_of(value);
    survey_.conditions.insert(site_of(condition.where));
    return std::nullopt;
  }

  Known walk(const Node& node) {
    if (node.is(Node::Kind::logical)) return walk_logical(node);
    if (node.is(Node::Kind::conditional)) return walk_conditional(node);
    if (node.is(Node::Kind::negation)) {
      const std::optional<bool> holds = truth(node[0]);
      return holds ? Known(Data::truth(!*holds)) : Known();
    }
    const bool is_call = node.is(Node::Kind::call);
    std::vector<Known> operands = node.map_operands([&](const Node& operand) {
      return is_call || has_more_within(operand) ? kept(walk(operand), operand) : Known();
    });
    if (!is_call) operands.clear();
    if (node.callee != nullptr) enter(*node.callee, std::move(operands));
    return constant(node);
  }

  Known walk_logical(const Node& logical) {
    const Node& right = logical[1];
    const bool decides = logical.text == "or";
    const std::optional<bool> first = truth(logical[0]);
    if (first == decides) return Data::truth(decides);
    std::optional<bool> second;
    const auto rest = [&] {
      if (has_more_within(right)) owe(right.where);
      second = truth(right);
    };
    first ? rest() : behind(logical[0], !decides, rest);
    return second && (first || second == decides) ? Known(Data::truth(*second)) : Known();
  }

  Known walk_conditional(const Node& conditional) {
    const auto side = [&](bool outcome) {
      const Node& chosen = conditional[outcome ? 1 : 2];
      owe(chosen.where);
      return walk(chosen);
    };
    if (const std::optional<bool> holds = truth(conditional[0])) return side(*holds);
    for (const bool outcome : {true, false})
      behind(conditional[0], outcome, [&] { side(outcome); });
    return {};
  }

  /// Anything with parts could be changed through one of them.
  static Known kept(Known value, const Node& node) {
    return node.type.is(Kind::scalar) ? std::move(value) : Known();
  }

  void forget(const std::set<size_t>& variables) {
    for (const size_t variable : variables) current_->variables[variable] = {};
  }

  /// These give whether the next statement can be reached.
  bool walk(const std::vector<Statement>& block) {
    return std::ranges::all_of(block, [&](const Statement& statement) { return walk(statement); });
  }

  bool walk(const Statement& statement) {
    using Is = Statement::Kind;
    ++visits_;
    if (statement.kind == Is::expression && statement.value->is(Node::Kind::builtin) &&
        statement.value->text.starts_with("print"))
      return true;
    owe(statement.where);
    if (statement.kind == Is::block) return walk(statement.body);
    if (statement.kind == Is::branch) return walk_branch(statement);
    if (statement.kind == Is::for_loop) walk_for(statement);
    if (statement.kind == Is::while_loop) walk_while(statement);
    if (statement.kind == Is::expression) walk_expression(statement);
    if (statement.kind == Is::return_value && statement.value) walk(*statement.value);
    return statement.kind != Is::return_value && !statement.jumps();
  }

  void walk_expression(const Statement& statement) {
    const Node& node = *statement.value;
    const bool assigns = node.is(Node::Kind::assignment);
    const bool updates = node.is(Node::Kind::update);
    const Known value = walk(assigns ? node[0] : updates ? node[1] : node);
    for (size_t i = 1; assigns && i < node.operands.size(); ++i) {
      if (has_more_within(node[i])) walk(node[i]);
    }
    forget(statement.assigned());
    if (node.is(Node::Kind::refused)) std::ranges::fill(current_->variables, Known());
    for (const Statement& inner : statement.body) owe(inner.where);
    if (!assigns && !updates) return;
    const Node& target = node[assigns ? 1 : 0];
    if (target.is(Node::Kind::variable)) current_->variables[target.index] = kept(value, target);
  }

  bool walk_branch(const Statement& branch) {
    // A query in the condition may assign to its arguments.
    forget(Statement{.value = branch.value}.assigned());
    if (const std::optional<bool> holds = truth(*branch.value))
      return walk(*holds ? branch.body : branch.otherwise);
    const std::vector<Known> before = current_->variables;
    bool goes_on = false;
    behind(*branch.value, true, [&] { goes_on |= walk(branch.body); });
    current_->variables = before;
    behind(*branch.value, false, [&] { goes_on |= walk(branch.otherwise); });
    forget(branch.assigned());
    return goes_on;
  }

  void walk_for(const Statement& loop) {
    const Known range = walk(*loop.value);
    const std::set<size_t> assigned = loop.assigned();
    std::optional<Progression> trips;
    if (range.is_set() && range.as<Record>()->fields[2].integer() != 0)
      trips = Progression::of(loop, range);
    if (!trips || trips->count > kMaxUnrolled || (trips->count > 0 && visits_ > kMaxVisits)) {
      forget(assigned);
      behind(*loop.value, true, [&] { walk(loop.body); });
      return forget(assigned);
    }
    const bool jumps = std::ranges::any_of(loop.body, &Statement::jumps);
    for (int64_t trip = 0; trip < trips->count; ++trip) {
      current_->variables[loop.variable] = Data::integer(trips->at(trip));
      walk(loop.body);
      if (jumps) forget(assigned);
    }
  }

  void walk_while(const Statement& loop) {
    forget(Statement{.value = loop.value}.assigned());
    if (truth(*loop.value) == false) return;
    const std::set<size_t> assigned = loop.assigned();
    forget(assigned);
    truth(*loop.value);
    behind(*loop.value, true, [&] { walk(loop.body); });
    forget(assigned);
  }

  traced::Tape tape_;
  const Case no_inputs_;
  Launch launch_{.given = no_inputs_, .demands = {.most_steps = kStepsForAConstant}};
  Survey survey_;
  Activation* current_ = nullptr;
  std::set<Site>* behind_ = nullptr;
  /// Walked with no argument known, which covers any call.
  std::set<const language::Function*> exhausted_;
  int64_t visits_ = 0;
};

}  // namespace

Survey survey(const Program& program, const Trace& seen) { return Surveyor().run(program, seen); }

}  // namespace adjudge::reference::program
