#include "device/codegen/writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace adjudge::codegen {
namespace {

using Words = std::vector<std::string>;

std::string joined(const Words& words, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(words, separator));
}

class Writer : Listing {
 public:
  Writer(const Function& function, Pass pass, Reversals& reversals, Citing citing)
      : Listing(function, citing),
        function_(function),
        pass_(pass),
        plan_(pass == Pass::reverse ? &reversals.of(function) : nullptr),
        definitions_(definitions_of(function)) {}

  Written run() {
    const Block& block = function_.block;
    open("static ADJUDGE_TASK {}", signature());
    if (pass_ == Pass::reverse) {
      replay(plan_->frames.at(&block), block);
      reverse_function();
    } else {
      const Slice part = slice(function_, pass_ == Pass::forward ? Effects::keep : Effects::drop);
      forward(block, part);
      for (size_t i = 0; i < block.yields.size(); ++i) {
        block.yields.size() == 1 ? line("return {};", use(block.yields[i]))
                                 : line("result{} = {};", i, use(block.yields[i]));
      }
    }
    close();
    return {text(), std::move(callees_)};
  }

 private:
  // Names.

  std::string type(ValueId id) const { return spelling_of(function_[id].type); }
  std::string name(ValueId id) const { return variable_of(function_, id); }

  std::string use(ValueId id) const {
    if (function_[id].is_constant()) return function_[id].literal;
    const Instruction* definition = definitions_[id];
    return definition != nullptr && definition->rule.inlined
               ? expand(definition->rule.forward, *definition)
               : name(id);
  }

  std::string adjoint(ValueId id) const {
    return plan_->is_active(id) ? "d_" + name(id) : fmt::format("unused<{}>()", type(id));
  }

  std::string expand(const std::string& pattern, const Instruction& instruction) const {
    std::string text;
    size_t done = 0;
    for (const Placeholder& slot : placeholders_of(pattern)) {
      const bool of_result =
          slot.kind == Placeholder::Kind::result || slot.kind == Placeholder::Kind::result_adjoint;
      const ValueId id = (of_result ? instruction.results : instruction.operands)[slot.index];
      text += pattern.substr(done, slot.begin - done);
      text += slot.kind == Placeholder::Kind::operand || slot.kind == Placeholder::Kind::result
                  ? use(id)
                  : adjoint(id);
      done = slot.end;
    }
    return text + pattern.substr(done);
  }

  std::string signature() const {
    const Block& block = function_.block;
    Words parameters;
    if (function_.is_kernel) parameters.emplace_back("const Task& task");
    for (const ValueId id : block.parameters)
      parameters.push_back(fmt::format("const {}& {}", type(id), name(id)));
    for (const ValueId id : block.parameters) {
      if (pass_ == Pass::reverse && !function_.is_kernel && function_[id].type.is_differentiable())
        parameters.push_back(fmt::format("{}& d_{}", type(id), name(id)));
    }
    const bool returns = pass_ != Pass::reverse && block.yields.size() == 1;
    for (size_t i = 0; i < block.yields.size() && !returns; ++i) {
      if (pass_ != Pass::reverse) {
        parameters.push_back(fmt::format("{}& result{}", type(block.yields[i]), i));
      } else if (function_[block.yields[i]].type.is_differentiable()) {
        parameters.push_back(fmt::format("const {}& d_result{}", type(block.yields[i]), i));
      }
    }
    return fmt::format("{} {}({})", returns ? type(block.yields[0]) : "void",
                       symbol_of(function_, pass_), joined(parameters));
  }

  /// `code` stands for the value `id`, or its adjoint.
  std::string passed(const Instruction& call, ValueId id, const std::string& code) const {
    return call.is_mapped && function_[id].type.is(Type::Kind::tile) ? code + ".held[slot]" : code;
  }

  std::string call(const Instruction& instruction, Pass pass, const Words& more) {
    callees_.emplace_back(instruction.callee.get(), pass);
    Words arguments;
    for (const ValueId id : instruction.operands)
      arguments.push_back(passed(instruction, id, use(id)));
    arguments.insert(arguments.end(), more.begin(), more.end());
    std::string code =
        fmt::format("{}({})", symbol_of(*instruction.callee, pass), joined(arguments));
    if (!instruction.is_mapped) return code;
    const ValueId first = instruction.results[0];
    if (more.empty() && pass != Pass::reverse)
      code = passed(instruction, first, name(first)) + " = " + code;
    return fmt::format("{}::for_each_held([&](int slot, int) {{ {}; }})", type(first), code);
  }

  // The forward pass, and the replay.

  void define(ValueId id, const std::string& value) {
    hoisted_.contains(id) ? line("{} = {};", name(id), value)
                          : line("const {} {} = {};", type(id), name(id), value);
  }

  void declare(ValueId id) {
    if (!hoisted_.contains(id)) line("{} {}{{}};", type(id), name(id));
  }

  void forward(const Block& block, const Slice& part) {
    for (const Instruction& instruction : block.body) {
      if (!part.has(instruction) || instruction.rule.inlined) continue;
      cite(instruction);
      if (instruction.op == Op::branch) {
        forward_branch(instruction, part);
      } else if (instruction.op == Op::loop) {
        forward_loop(instruction, part);
      } else {
        forward_simple(instruction, part);
      }
    }
  }

  void forward_simple(const Instruction& instruction, const Slice& part) {
    const Values& results = instruction.results;
    Words outputs;
    for (const ValueId id : results.size() > 1 ? results : Values{}) {
      declare(id);
      outputs.push_back(passed(instruction, id, name(id)));
    }
    if (instruction.is_mapped && results.size() == 1) declare(results[0]);
    const std::string code =
        instruction.callee
            ? call(instruction, pass_ == Pass::forward ? pass_ : Pass::replay, outputs)
            : expand(instruction.rule.forward, instruction);
    results.size() == 1 && part.has(results[0]) && !instruction.is_mapped ? define(results[0], code)
                                                                          : line("{};", code);
  }

  void forward_branch(const Instruction& branch, const Slice& part) {
    for (const ValueId id : branch.results) {
      if (part.has(id)) declare(id);
    }
    two_sides(use(branch.operands[0]), [&](size_t side) {
      const Block& block = branch.blocks[side];
      forward(block, part);
      for (size_t i = 0; i < branch.results.size(); ++i) {
        if (part.has(branch.results[i]))
          line("{} = {};", name(branch.results[i]), use(block.yields[i]));
      }
    });
  }

  void forward_loop(const Instruction& loop, const Slice& part) {
    const Block& body = loop.blocks[0];
    std::vector<size_t> carried;
    for (size_t i = 1; i < loop.results.size(); ++i) {
      const ValueId id = loop.results[i];
      if (!part.has(id)) continue;
      carried.push_back(i);
      line("{}{} = {};", hoisted_.contains(id) ? "" : type(id) + " ", name(id),
           use(loop.operands[i]));
    }
    if (part.has(loop.results[0])) declare(loop.results[0]);
    const std::string trip = name(body.parameters[0]);
    open("for ({0} {1} = 0; {1} < {2}; ++{1})", type(body.parameters[0]), trip,
         use(loop.operands[0]));
    for (const size_t i : carried) {
      if (part.has(body.parameters[i])) define(body.parameters[i], name(loop.results[i]));
    }
    forward(body, part);
    for (const size_t i : carried) line("{} = {};", name(loop.results[i]), use(body.yields[i]));
    if (part.has(loop.results[0])) line("{} = {} + 1;", name(loop.results[0]), trip);
    if (function_[body.yields[0]].integer != 0) line("if ({}) break;", use(body.yields[0]));
    close();
  }

  /// Declares, ahead of the branches that define them, the values that adjoints will read.
  void hoist(const Block& block, const Frame& frame, bool is_nested) {
    for (const Instruction& instruction : block.body) {
      for (const ValueId id : instruction.results) {
        if (!is_nested || instruction.rule.inlined || !frame.kept.contains(id)) continue;
        declare(id);
        hoisted_.insert(id);
      }
      if (instruction.op != Op::branch) continue;
      for (const Block& side : instruction.blocks) hoist(side, frame, true);
    }
  }

  void replay(const Frame& frame, const Block& block) {
    hoisted_.clear();
    hoist(block, frame, false);
    forward(block, frame.replay);
    cite_anew();
  }

  // The reverse pass.

  void declare_adjoint(ValueId id) {
    if (plan_->is_active(id)) line("{} d_{}{{}};", type(id), name(id));
  }

  void pass_on(ValueId from, ValueId to) {
    if (plan_->is_active(from) && plan_->is_active(to))
      line("{} += {};", adjoint(to), adjoint(from));
  }

  void declare_adjoints(const Block& block) {
    for (const Instruction& instruction : block.body) {
      for (const ValueId id : instruction.results) declare_adjoint(id);
    }
  }

  void reverse_function() {
    const Block& block = function_.block;
    declare_adjoints(block);
    for (size_t i = 0; i < block.yields.size(); ++i) {
      if (plan_->is_active(block.yields[i])) line("{} += d_result{};", adjoint(block.yields[i]), i);
    }
    reverse(block);
  }

  void reverse(const Block& block) {
    for (const Instruction& instruction : block.body | std::views::reverse) {
      if (!plan_->is_reversed(instruction)) continue;
      cite(instruction);
      if (instruction.op == Op::branch) {
        reverse_branch(instruction);
      } else if (instruction.op == Op::loop) {
        reverse_loop(instruction);
      } else if (instruction.op == Op::call) {
        reverse_call(instruction);
      } else {
        reverse_builtin(instruction);
      }
    }
  }

  void reverse_builtin(const Instruction& instruction) {
    Words seeds;
    for (const ValueId id : instruction.results) {
      if (plan_->is_active(id)) seeds.push_back(fmt::format("any_nonzero({})", adjoint(id)));
    }
    Words statements = plan_->statements_of(instruction);
    for (std::string& statement : statements) statement = expand(statement, instruction);
    const bool guarded = instruction.rule.guarded && !statements.empty();
    if (guarded) open("if ({})", joined(seeds, " || "));
    for (const std::string& statement : statements) line("{};", statement);
    if (guarded) close();
  }

  void reverse_call(const Instruction& instruction) {
    Words adjoints;
    for (const Values* values : {&instruction.operands, &instruction.results}) {
      for (const ValueId id : *values) {
        if (function_[id].type.is_differentiable())
          adjoints.push_back(passed(instruction, id, adjoint(id)));
      }
    }
    line("{};", call(instruction, Pass::reverse, adjoints));
  }

  void reverse_branch(const Instruction& branch) {
    two_sides(use(branch.operands[0]), [&](size_t side) {
      const Block& block = branch.blocks[side];
      declare_adjoints(block);
      for (size_t i = 0; i < branch.results.size(); ++i)
        pass_on(branch.results[i], block.yields[i]);
      reverse(block);
    });
  }

  /// Opens a loop over the trips, last first, and replays one. `state` are the carried values that
  /// the replay reads.
  void rewind(const Instruction& loop, const Frame& frame, const std::vector<size_t>& state) {
    const Block& body = loop.blocks[0];
    const ValueId trip = body.parameters[0];
    const std::string trips = use(trips_of(function_, loop));
    if (state.empty()) {
      open("for ({0} {1} = {2}; {1}-- > 0;)", type(trip), name(trip), trips);
      replay(frame, body);
      return;
    }
    Words fields;
    Words first;
    Words next;
    for (const size_t i : state) {
      fields.push_back(fmt::format("{} {};", type(body.parameters[i]), name(body.parameters[i])));
      first.push_back(use(loop.operands[i]));
      next.push_back(use(body.yields[i]));
    }
    line("struct State{} {{ {} }};", trip, joined(fields, " "));
    line("SavedStates<State{0}> saved{0};", trip);
    open("for (Rewind<State{0}> rewind{0}(saved{0}, {1}, {{{2}}}); rewind{0}.has_more();)", trip,
         trips, joined(first));
    hoisted_.clear();
    if (frame.replay.has(trip)) define(trip, fmt::format("rewind{}.trip()", trip));
    for (const size_t i : state)
      define(body.parameters[i],
             fmt::format("rewind{}.state().{}", trip, name(body.parameters[i])));
    replay(frame, body);
    line("if (rewind{}.passes_on({{{}}})) continue;", trip, joined(next));
  }

  /// The adjoint of each of the loop's results is that of the carried value after the current trip.
  void reverse_loop(const Instruction& loop) {
    const Block& body = loop.blocks[0];
    const Frame& frame = plan_->frames.at(&body);
    std::vector<size_t> state;
    for (size_t i = 1; i < body.parameters.size(); ++i) {
      if (frame.replay.has(body.parameters[i])) state.push_back(i);
    }
    rewind(loop, frame, state);
    for (const ValueId id : body.parameters) declare_adjoint(id);
    declare_adjoints(body);
    for (size_t i = 1; i < loop.results.size(); ++i) pass_on(loop.results[i], body.yields[i]);
    reverse(body);
    for (size_t i = 1; i < loop.results.size(); ++i) {
      if (!plan_->is_active(loop.results[i])) continue;
      line("{} = {};", adjoint(loop.results[i]),
           plan_->is_active(body.parameters[i]) ? adjoint(body.parameters[i]) : "{}");
    }
    close();
    for (size_t i = 1; i < loop.results.size(); ++i) pass_on(loop.results[i], loop.operands[i]);
  }

  const Function& function_;
  Pass pass_;
  const Reversal* plan_;
  std::vector<const Instruction*> definitions_;
  std::set<ValueId> hoisted_;
  std::vector<std::pair<const Function*, Pass>> callees_;
};

}  // namespace

Written write(const Function& function, Pass pass, Reversals& reversals, Citing citing) {
  return Writer(function, pass, reversals, citing).run();
}

}  // namespace adjudge::codegen
