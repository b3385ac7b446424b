#include "device/codegen/reversal.hpp"

#include <algorithm>

namespace adjudge::codegen {
namespace {

using Graph = std::vector<Values>;

std::set<ValueId> reach(const Graph& graph, Values pending) {
  std::set<ValueId> reached;
  while (!pending.empty()) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (reached.insert(next).second)
      pending.insert(pending.end(), graph[next].begin(), graph[next].end());
  }
  return reached;
}

/// The operands that an instruction's adjoint passes a gradient on to.
Values differentiated_operands(const Instruction& instruction) {
  if (instruction.op == Op::call) return instruction.operands;
  Values operands;
  for (const std::string& statement : instruction.rule.adjoint) {
    for (const Placeholder& slot : placeholders_of(statement)) {
      if (slot.kind == Placeholder::Kind::operand_adjoint)
        operands.push_back(instruction.operands[slot.index]);
    }
  }
  return operands;
}

class Planner {
 public:
  Planner(const Function& function, Reversals& all)
      : function_(function),
        all_(all),
        definitions_(definitions_of(function)),
        users_(function.values.size()),
        sources_(function.values.size()) {}

  Reversal run() {
    find_active();
    choose(function_.block);
    plan_frame(function_.block, false);
    return std::move(plan_);
  }

 private:
  bool differentiable(ValueId value) const {
    return function_[value].type.is_differentiable() && !function_[value].is_constant();
  }

  void connect(ValueId from, ValueId to) {
    if (!differentiable(from) || !differentiable(to)) return;
    users_[from].push_back(to);
    sources_[to].push_back(from);
  }

  void connect_blocks(const Instruction& instruction) {
    for (const Block& block : instruction.blocks) {
      for (size_t i = 0; i < instruction.results.size(); ++i) {
        connect(block.yields[i], instruction.results[i]);
        if (instruction.op != Op::loop) continue;
        connect(instruction.operands[i], instruction.results[i]);
        connect(instruction.results[i], block.parameters[i]);
      }
    }
  }

  bool reverses_write(const Instruction& instruction) {
    if (instruction.op == Op::call) return all_.of(*instruction.callee).reverses_writes;
    return instruction.writes_memory() && !instruction.rule.adjoint.empty();
  }

  void find_active() {
    // A kernel's by-value arguments have no gradient.
    Values inputs = function_.is_kernel ? Values{} : function_.block.parameters;
    Values outputs = function_.block.yields;
    const auto is_array = [&](ValueId id) { return function_[id].type.is(Type::Kind::array); };
    for_each_instruction(function_.block, [&](const Instruction& instruction) {
      connect_blocks(instruction);
      const Values operands = differentiated_operands(instruction);
      const bool reads_object = instruction.callee ? all_.of(*instruction.callee).reads_objects
                                                   : instruction.rule.reads_object;
      plan_.reads_objects = plan_.reads_objects || reads_object;
      for (const ValueId result : instruction.results) {
        for (const ValueId operand : operands) connect(operand, result);
        if (reads_object ||
            (instruction.blocks.empty() && std::ranges::any_of(instruction.operands, is_array)))
          inputs.push_back(result);
      }
      if (reverses_write(instruction))
        outputs.insert(outputs.end(), operands.begin(), operands.end());
    });
    const std::set<ValueId> varied = reach(users_, inputs);
    for (const ValueId useful : reach(sources_, outputs)) {
      if (varied.contains(useful) && differentiable(useful)) plan_.active.insert(useful);
    }
  }

  /// Returns whether any instruction of the block has an adjoint to run.
  bool choose(const Block& block) {
    const auto is_active = [&](ValueId id) { return plan_.is_active(id); };
    bool any = false;
    for (const Instruction& instruction : block.body) {
      bool chosen = std::ranges::any_of(instruction.results, is_active);
      for (const Block& nested : instruction.blocks) chosen |= choose(nested);
      // Even a constant, when it is stored, cuts the gradient off from what it replaces.
      if (reverses_write(instruction) && (instruction.op != Op::accumulate ||
                                          std::ranges::any_of(instruction.operands, is_active))) {
        chosen = plan_.reverses_writes = true;
      }
      if (chosen) plan_.reversed.insert(&instruction);
      any |= chosen;
    }
    return any;
  }

  void keep(ValueId value, std::set<ValueId>& kept) const {
    if (function_[value].is_constant() || !kept.insert(value).second) return;
    const Instruction* definition = definitions_[value];
    if (definition == nullptr || !definition->rule.inlined) return;
    for (const ValueId operand : definition->operands) keep(operand, kept);
  }

  void keep_for_loop(const Instruction& loop, std::set<ValueId>& kept) {
    const Block& body = loop.blocks[0];
    const Slice& replay = plan_frame(body, true).replay;
    keep(trips_of(function_, loop), kept);
    for (size_t i = 1; i < body.parameters.size(); ++i) {
      if (replay.has(body.parameters[i])) keep(loop.operands[i], kept);
    }
    std::set<ValueId> inner(body.parameters.begin(), body.parameters.end());
    for_each_instruction(body, [&](const Instruction& instruction) {
      inner.insert(instruction.results.begin(), instruction.results.end());
      for (const Block& nested : instruction.blocks)
        inner.insert(nested.parameters.begin(), nested.parameters.end());
    });
    for (const ValueId value : replay.values) {
      if (!inner.contains(value)) keep(value, kept);
    }
  }

  void keep_for(const Block& block, std::set<ValueId>& kept) {
    for (const Instruction& instruction : block.body) {
      if (!plan_.is_reversed(instruction)) continue;
      if (instruction.op == Op::loop) {
        keep_for_loop(instruction, kept);
      } else if (instruction.op == Op::branch || instruction.op == Op::call) {
        for (const ValueId operand : instruction.operands) keep(operand, kept);
        for (const Block& nested : instruction.blocks) keep_for(nested, kept);
        if (instruction.callee && !plan_.obstacle)
          plan_.obstacle = all_.of(*instruction.callee).obstacle;
      }
      for (const std::string& statement : plan_.statements_of(instruction)) {
        for (const Placeholder& slot : placeholders_of(statement)) {
          if (slot.kind == Placeholder::Kind::operand) keep(instruction.operands[slot.index], kept);
          if (slot.kind == Placeholder::Kind::result) keep(instruction.results[slot.index], kept);
        }
      }
    }
  }

  const Frame& plan_frame(const Block& block, bool repeats) {
    Frame& frame = plan_.frames[&block];
    keep_for(block, frame.kept);
    frame.replay = slice(block, frame.kept, Effects::drop, repeats);
    if (!plan_.obstacle) plan_.obstacle = all_.obstacle_in(function_, block, frame.replay);
    return frame;
  }

  const Function& function_;
  Reversals& all_;
  std::vector<const Instruction*> definitions_;
  Graph users_;
  Graph sources_;
  Reversal plan_;
};

}  // namespace

std::vector<std::string> Reversal::statements_of(const Instruction& instruction) const {
  std::vector<std::string> statements;
  for (const std::string& statement : instruction.rule.adjoint) {
    bool has_target = false;
    bool has_active_target = false;
    bool lacks_seed = false;
    for (const Placeholder& slot : placeholders_of(statement)) {
      if (slot.kind == Placeholder::Kind::result_adjoint && instruction.writes_memory())
        lacks_seed |= !is_active(instruction.results[slot.index]);
      if (slot.kind != Placeholder::Kind::operand_adjoint) continue;
      has_target = true;
      has_active_target |= is_active(instruction.operands[slot.index]);
    }
    const bool touches_gradients = instruction.rule.reads_object ||
                                   (instruction.op >= Op::load && instruction.op != Op::accumulate);
    if (!lacks_seed && (has_active_target || !has_target || touches_gradients))
      statements.push_back(statement);
  }
  return statements;
}

const Reversal& Reversals::of(const Function& function) {
  if (!plans_.contains(&function)) plans_.emplace(&function, Planner(function, *this).run());
  return plans_.at(&function);
}

std::optional<Obstacle> Reversals::obstacle_in(const Function& function, const Block& block,
                                               const Slice& part) {
  std::optional<Obstacle> found;
  for_each_instruction(block, [&](const Instruction& instruction) {
    if (found || !part.has(instruction) || !instruction.has_effect()) return;
    const Function* callee = instruction.callee.get();
    if (callee != nullptr && !replays_.contains(callee))
      replays_.emplace(callee, obstacle_in(*callee, callee->block, slice(*callee, Effects::drop)));
    found = callee != nullptr ? replays_.at(callee) : Obstacle{&function, &instruction};
  });
  return found;
}

ValueId trips_of(const Function& function, const Instruction& loop) {
  const bool runs_to_limit = function[loop.blocks[0].yields[0]].integer == 0;
  return runs_to_limit ? loop.operands[0] : loop.results[0];
}

std::string describe(const Obstacle& obstacle, std::string_view severity) {
  return obstacle.function->module->diagnostic(
      severity, obstacle.atomic->span, obstacle.function->name,
      "the reverse pass needs the value that this atomic returned and then overwrote, so the "
      "kernel has no adjoint; save the value to an array in a kernel of its own");
}

}  // namespace adjudge::codegen
