// Warp's adjoint replays a function without its dynamic loops. It then runs each `for` loop from
// its last trip to its first, and each `while` loop from its first, replaying a trip just before
// that trip's adjoints. No state is saved, and a jump also skips the adjoints of its trip.
#include "device/codegen/warp_defects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/language/binding.hpp"
#include "device/codegen/reversal.hpp"

namespace adjudge::codegen {
namespace {

using ValueSet = std::set<ValueId>;

/// The operand whose value an adjoint can do without: the only one that has a gradient, if the
/// builtin is linear in it.
std::optional<size_t> spared_operand(const Instruction& instruction, const Reversal& plan) {
  using language::words_of;
  static const std::array<std::vector<std::string>, 2> kLinearIn{
      words_of("mul cw_mul dot ddot cross outer div cw_div lerp transpose trace skew diag get_diag "
               "quat_inverse transform_get_translation transform_get_rotation spatial_top "
               "spatial_bottom"),
      words_of("mul cw_mul dot ddot cross outer lerp quat_rotate quat_rotate_inv transform_point "
               "transform_vector")};
  const auto is_active = [&](ValueId id) { return plan.is_active(id); };
  const size_t at =
      std::ranges::find_if(instruction.operands, is_active) - instruction.operands.begin();
  if (std::ranges::count_if(instruction.operands, is_active) != 1 || at >= kLinearIn.size() ||
      instruction.rule.adjoint.empty())
    return std::nullopt;
  const auto is_it = [&](const std::string& name) {
    return instruction.rule.adjoint[0].starts_with("math::adj_" + name + "(");
  };
  return std::ranges::any_of(kLinearIn.at(at), is_it) ? std::optional(at) : std::nullopt;
}

class DefectFinder {
 public:
  std::vector<WarpDefect> run(const Function& kernel) {
    if (kernel.wants_adjoint) needs_of(kernel);
    std::vector<WarpDefect> all;
    all.reserve(found_.size());
    for (auto& entry : found_) all.push_back(std::move(entry.second));
    return all;
  }

 private:
  /// What the adjoints of one function read.
  struct Needs {
    ValueSet direct;      ///< As operands.
    ValueSet for_slopes;  ///< Those, and all that they are computed from.
    ValueSet all;         ///< The same, with the conditions of branches and the limits of loops.
    std::map<ValueId, std::vector<Op>> uses;  ///< By the instructions that have adjoints.
  };

  /// The values behind `pending`. It stops at what a loop yields, and at what a trip starts with.
  static ValueSet behind(const Function& function, Values pending) {
    const std::vector<const Instruction*> definitions = definitions_of(function);
    ValueSet reached;
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      const Instruction* definition = definitions[value];
      if (!reached.insert(value).second || definition == nullptr || definition->op == Op::loop)
        continue;
      pending.insert(pending.end(), definition->operands.begin(), definition->operands.end());
      const auto at = std::ranges::find(definition->results, value) - definition->results.begin();
      for (const Block& side : definition->blocks) pending.push_back(side.yields[at]);
    }
    return reached;
  }

  Values read_by_adjoint(const Instruction& instruction, const Reversal& plan) {
    Values read;
    if (instruction.op == Op::call) {
      const Needs& callee = needs_of(*instruction.callee);
      for (size_t i = 0; const ValueId parameter : instruction.callee->block.parameters) {
        if (callee.all.contains(parameter)) read.push_back(instruction.operands[i]);
        ++i;
      }
    }
    const std::optional<size_t> spared = spared_operand(instruction, plan);
    for (const std::string& statement : plan.statements_of(instruction)) {
      for (const Placeholder& slot : placeholders_of(statement)) {
        if (slot.kind == Placeholder::Kind::operand && slot.index != spared)
          read.push_back(instruction.operands[slot.index]);
        if (slot.kind == Placeholder::Kind::result) read.push_back(instruction.results[slot.index]);
      }
    }
    return read;
  }

  const Needs& needs_of(const Function& function) {
    if (needs_.contains(&function)) return needs_.at(&function);
    const Reversal& plan = reversals_.of(function);
    const std::vector<const Instruction*> definitions = definitions_of(function);
    Needs needs;
    Values operands;
    Values conditions;
    for_each_instruction(function.block, [&](const Instruction& instruction) {
      if (!plan.is_reversed(instruction)) return;
      if (!instruction.blocks.empty()) return conditions.push_back(instruction.operands[0]);
      for (const ValueId value : read_by_adjoint(instruction, plan)) operands.push_back(value);
      for (const ValueId value : instruction.operands) needs.uses[value].push_back(instruction.op);
    });
    // The adjoint of an access takes its indices.
    for (size_t i = 0; i < operands.size(); ++i) {
      const Instruction* definition = definitions[operands[i]];
      if (!needs.direct.insert(operands[i]).second) continue;
      if (definition != nullptr && definition->op == Op::address)
        operands.insert(operands.end(), definition->operands.begin(), definition->operands.end());
    }
    needs.all = needs.for_slopes = behind(function, operands);
    needs.all.merge(behind(function, conditions));

    for_each_instruction(function.block, [&](const Instruction& instruction) {
      if (instruction.op == Op::loop) check_loop(function, instruction, needs);
      check_component(function, instruction, definitions, needs);
      check_draw(function, instruction, needs);
    });
    return needs_[&function] = std::move(needs);
  }

  /// Whether a jump can follow an instruction that has an adjoint, within one trip.
  static bool jumps_over_adjoints(const Block& block, const Reversal& plan, bool& passed_one) {
    for (const Instruction& instruction : block.body) {
      if (instruction.op != Op::branch) {
        passed_one = passed_one || plan.is_reversed(instruction);
        continue;
      }
      const bool before = passed_one;
      for (const Block& side : instruction.blocks) {
        bool within = before;
        if (jumps_over_adjoints(side, plan, within)) return true;
        passed_one = passed_one || within;
      }
    }
    return block.exit != Exit::none && passed_one;
  }

  /// The carried value that the reverse pass gets wrong, if there is one.
  static std::optional<ValueId> stale_value(const Function& function, const Instruction& loop,
                                            const Needs& needs) {
    const Values& carried = loop.blocks[0].parameters;
    const auto only_added_to = [&](ValueId value) {
      const auto found = needs.uses.find(value);
      return found == needs.uses.end() || !function[value].type.is_differentiable() ||
             std::ranges::all_of(found->second,
                                 [](Op op) { return op == Op::sum || op == Op::difference; });
    };
    // Trips that run in their first order see the right values, and sums take any order.
    const bool any_order = std::ranges::all_of(carried, only_added_to);
    const ValueSet& harmful = !is_while(function, loop) ? needs.all
                              : any_order               ? needs.direct
                                                        : needs.for_slopes;
    for (size_t i = 1; i < carried.size(); ++i) {
      if (needs.all.contains(loop.results[i])) return loop.results[i];
      if (harmful.contains(carried[i])) return carried[i];
    }
    return std::nullopt;
  }

  static bool is_while(const Function& function, const Instruction& loop) {
    return function[loop.operands[0]].literal == kEndless;
  }

  void check_loop(const Function& function, const Instruction& loop, const Needs& needs) {
    const Reversal& plan = reversals_.of(function);
    const bool stops_early =
        !is_while(function, loop) && trips_of(function, loop) != loop.operands[0];
    bool passed_one = false;
    std::string harm;
    if (const std::optional<ValueId> stale = stale_value(function, loop, needs)) {
      const std::string& name = function[*stale].name;
      harm = name.empty() || name.starts_with('#')
                 ? "the gradient depends on where it returns"
                 : fmt::format("the gradient needs '{}', which it changes", name);
    } else if (plan.is_reversed(loop) &&
               (stops_early || jumps_over_adjoints(loop.blocks[0], plan, passed_one))) {
      harm = "the gradient passes through a trip that is cut short";
    } else {
      return;
    }
    add(WarpDefect::Kind::loop, function, loop,
        "Warp's reverse pass does not replay this loop, but " + harm);
  }

  void check_component(const Function& function, const Instruction& instruction,
                       const std::vector<const Instruction*>& definitions, const Needs& needs) {
    if (instruction.operands.empty()) return;
    const Reversal& plan = reversals_.of(function);
    const ValueId first = instruction.operands[0];
    if (instruction.op == Op::accumulate && plan.is_reversed(instruction) &&
        definitions[first] != nullptr && definitions[first]->rule.forward.starts_with("part<")) {
      add(WarpDefect::Kind::component_added, function, instruction,
          "Warp loses the gradient of what is added to a component of an array's element");
    }
    if (instruction.rule.forward.starts_with("insert(") &&
        (plan.is_active(first) || needs.all.contains(first))) {
      add(WarpDefect::Kind::component_overwritten, function, instruction,
          "Warp overwrites this component in place, but the gradient depends on the old value");
    }
  }

  void check_draw(const Function& function, const Instruction& draw, const Needs& needs) {
    if (!draw.rule.forward.starts_with("$r1 = $0, $r0 = random::")) return;
    if (reversals_.of(function).is_reversed(draw)) {
      add(WarpDefect::Kind::draw, function, draw, "Warp gives the limits of wp.randf no gradient");
    } else if (needs.direct.contains(draw.operands[0])) {
      add(WarpDefect::Kind::draw, function, draw,
          "Warp advances this state in place, but the gradient depends on the old one");
    }
  }

  void add(WarpDefect::Kind kind, const Function& function, const Instruction& instruction,
           const std::string& message) {
    found_.try_emplace(instruction.statement.begin, kind, &function, instruction.statement,
                       message);
  }

  Reversals reversals_;
  std::map<const Function*, Needs> needs_;
  std::map<uint32_t, WarpDefect> found_;
};

}  // namespace

std::vector<WarpDefect> warp_defects(const Function& kernel) { return DefectFinder().run(kernel); }

}  // namespace adjudge::codegen
