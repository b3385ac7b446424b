// Any part of a block may store to elements of a tile, but every thread holds a share of it, and
// must help. So a function that does is lowered in step: all threads take both sides of a branch
// and every trip of a loop, and those that would not be there wait through all but the stores.
#include <utility>

#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"

namespace adjudge::codegen {
namespace {

constexpr int kRunning = 0;
constexpr int kHasReturned = -1;

bool leaves_early(const language::Statement& statement) {
  bool returns = false;
  statement.for_each([&](const language::Statement& each) {
    returns = returns || each.kind == language::Statement::Kind::return_value;
  });
  return returns || statement.jumps();
}

}  // namespace

/// A function gets whether the thread is running as its last parameter.
void Lowering::begin_in_step() {
  in_step_ = true;
  builder_.span = builder_.statement = source_.where;
  builder_.include("program/tile.cuh");
  builder_.variables[kWaiting] = builder_.index(kRunning);
  builder_.variables[kReturnedValue] = builder_.zero(source_.result);
  if (!source_.is_kernel) wait_unless(parameter_for(Type::of(Scalar::boolean)), kHasReturned);
}

void Lowering::end_in_step() {
  builder_.return_with(Operand(builder_.variables.at(kReturnedValue)));
}

Operand Lowering::is_running() {
  if (!in_step_) return builder_.flag(true);
  return compare(builder_, "==", builder_.variables.at(kWaiting), builder_.index(kRunning));
}

void Lowering::if_running(const Builder::Action& action) {
  const Operand running = is_running();
  const bool outer = std::exchange(in_step_, false);
  // A thread that waits reads nothing, so a view that the others bind anew is sound again.
  builder_.branch(running, action, [&] {
    for (auto& [name, operand] : builder_.variables) operand.poison.clear();
  });
  in_step_ = outer;
}

Operand Lowering::value_if_running(const Node& node) {
  const auto does_work = [](const Node& part) {
    return part.is(Node::Kind::subscript) || part.is(Node::Kind::builtin) ||
           part.is(Node::Kind::call);
  };
  if (!in_step_ || !node.has(does_work)) return value_of(node);
  make_calls_in_step(node);
  const Operand running = is_running();
  in_step_ = false;
  Operand value = builder_.choose(
      running, [&] { return value_of(node); }, [&] { return builder_.zero(node.type); });
  in_step_ = true;
  return value;
}

/// Ahead of the expression that they are in, where not all threads are.
void Lowering::make_calls_in_step(const Node& node) {
  const auto is_call = [&](const Node& part) {
    return part.is(Node::Kind::call) && uses_.leads_to_store(part);
  };
  if (is_call(node)) {
    calls_made_[&node] = value_of(node);
    return;
  }
  const bool chooses = node.is(Node::Kind::logical) || node.is(Node::Kind::conditional);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (chooses && i > 0 && node[i].has(is_call))
      lack(
          "a call that stores to a tile's elements is not supported within a conditional "
          "expression");
    make_calls_in_step(node[i]);
  }
}

void Lowering::change_reason(int from, int to) {
  const Operand reason = builder_.variables.at(kWaiting);
  builder_.variables[kWaiting] = builder_.choose(
      compare(builder_, "==", reason, builder_.index(from)), [&] { return builder_.index(to); },
      [&] { return Operand(reason); });
}

void Lowering::wait_unless(const Operand& condition, int reason) {
  builder_.branch(condition, [] {}, [&] { change_reason(kRunning, reason); });
}

void Lowering::branch_in_step(const Statement& branch) {
  const int for_else = ++reasons_;
  const int for_end = ++reasons_;
  wait_unless(builder_.truth(value_if_running(*branch.value)), for_else);
  lower(branch.body);
  change_reason(kRunning, for_end);
  change_reason(for_else, kRunning);
  lower(branch.otherwise);
  change_reason(for_end, kRunning);
}

void Lowering::loop_in_step(const Statement& loop,
                            const std::function<Operand(const Operand&)>& goes_on,
                            const std::function<void(const Operand&)>& start_trip) {
  const int outer = std::exchange(loop_reason_, reasons_ + 1);
  reasons_ += 2;
  lower_loop(loop, builder_.verbatim(Type::of(Scalar::u64), kEndless), [&](const Operand& trip) {
    wait_unless(goes_on(trip), loop_reason_);
    const Operand any =
        builder_.emit(Op::compute, {"any_thread($0)"}, {is_running()}, Type::of(Scalar::boolean));
    const auto run_trip = [&] {
      if_running([&] { start_trip(trip); });
      lower(loop.body);
      change_reason(loop_reason_ + 1, kRunning);
    };
    builder_.branch(any, run_trip, [&] { builder_.jump(Exit::breaks); });
  });
  change_reason(std::exchange(loop_reason_, outer), kRunning);
}

bool Lowering::lower_in_step(const Statement& statement) {
  const Operand before = builder_.variables.at(kWaiting);
  if (builder_.integer_of(before).value_or(kRunning) != kRunning) return true;
  const auto alone = [&] { if_running([&] { lower(statement); }); };
  const bool leaves = leaves_early(statement);
  if (!leaves && !statement.has([&](const Node& node) { return uses_.leads_to_store(node); })) {
    alone();
    return true;
  }
  switch (statement.kind) {
    case Statement::Kind::block:
      return false;
    case Statement::Kind::expression:
      if (stores_element(*statement.value)) return false;
      make_calls_in_step(*statement.value);
      alone();
      break;
    case Statement::Kind::branch:
      branch_in_step(statement);
      break;
    case Statement::Kind::for_loop:
      lower_for(statement);
      break;
    case Statement::Kind::while_loop:
      loop_in_step(
          statement, [&](auto&) { return builder_.truth(value_if_running(*statement.value)); },
          [](auto&) {});
      break;
    case Statement::Kind::break_loop:
    case Statement::Kind::continue_loop:
      change_reason(kRunning,
                    loop_reason_ + (statement.kind == Statement::Kind::continue_loop ? 1 : 0));
      break;
    case Statement::Kind::return_value:
      if (statement.value) {
        const Operand value = value_if_running(*statement.value);
        if_running([&] { builder_.variables[kReturnedValue] = value; });
      }
      change_reason(kRunning, kHasReturned);
      break;
  }
  if (!leaves) builder_.variables[kWaiting] = before;
  return true;
}

}  // namespace adjudge::codegen
