// Finds the instructions that may touch a register of a wgmma at the wrong time, and puts steps
// before them that tell the checker. Registers still have their own numbers here.
#include "device/emulator/checks/wgmma_registers.hpp"

#include "device/emulator/decode/draft.hpp"
#include "device/emulator/execute/warpgroup.hpp"
#include "device/emulator/memory_order.hpp"

namespace adjudge::emulator {
namespace {

bool is_action(const Instruction& in, WarpgroupAction action) {
  return in.control == Control::warpgroup && action_of(in) == action;
}

/// It only moves bits. Compilers move accumulators about at any time, and ptxas undoes that.
bool only_moves(const Instruction& in) {
  return in.flow == Flow::moves && in.control == Control::none;
}

/// A compiler may put it wherever its sources are ready.
bool is_pure(const Instruction& in) {
  return in.control == Control::none &&
         (in.flow <= Flow::element || (in.flow == Flow::memory && (in.mode & kNonCoherent) != 0));
}

class RegisterWatch {
 public:
  RegisterWatch(Draft& draft, Program& program) : draft_(draft), program_(program) {
    for (size_t i = 1; i < draft.steps.size(); ++i) {
      if (is_product(i)) products_.push_back(int(i));
    }
  }

  void insert_steps() {
    if (products_.empty()) return;
    number_registers();
    const ptx::Graph graph = graph_of(draft_);
    const std::vector<bool> watched = watched_steps(graph);
    std::vector<Step> steps;
    std::vector<int64_t> starts;
    std::optional<size_t> watcher;  // One serves all unguarded steps up to the next control.
    for (size_t i = 0; i < draft_.steps.size(); ++i) {
      const Instruction& in = draft_.steps[i].instruction;
      starts.push_back(std::ssize(steps));
      if (in.guarded || graph.blocks[graph.block_of[i]].first == int(i)) watcher.reset();
      std::vector<RegisterUse> uses;
      if (watched[i]) uses = uses_at(i);
      if (!uses.empty() && !watcher) {
        watcher = steps.size();
        steps.push_back({{.run = check_wgmma_registers,
                          .guarded = in.guarded,
                          .guard = in.guard,
                          .guard_flip = in.guard_flip,
                          .immediate = std::ssize(program_.register_uses),
                          .line = in.line,
                          .location = in.location}});
      }
      for (RegisterUse use : uses) {
        use.distance = steps.size() - *watcher;
        program_.register_uses.push_back(use);
        ++steps[*watcher].instruction.mode;
      }
      steps.push_back(draft_.steps[i]);
      if (in.control == Control::branch) steps.back().instruction.immediate += int64_t(i);
      if (in.guarded || in.control != Control::none) watcher.reset();
    }
    for (int64_t at = 0; auto& [in, operands] : steps) {
      if (in.control == Control::branch) in.immediate = starts[in.immediate] - at;
      ++at;
    }
    draft_.steps = std::move(steps);
  }

 private:
  static constexpr uint32_t kUnwatched = UINT32_MAX;

  bool is_product(size_t i) const {
    return i > 0 && is_action(draft_.steps[i - 1].instruction, WarpgroupAction::multiply);
  }
  std::span<const Operand> factor_of(size_t i) const {
    const bool is_there = (draft_.steps[i - 1].instruction.mode & kFactorInRegisters) != 0;
    return draft_.steps[i].sources().last(is_there ? 4 : 0);
  }
  bool is_watched(const Operand& operand) const {
    return !operand.constant && numbers_[operand.offset] != kUnwatched;
  }

  /// The products' own registers, and all that moves lead to from them or from which they lead.
  void number_registers() {
    numbers_.assign(draft_.registers.size(), kUnwatched);
    for (const bool forward : {true, false}) {
      std::vector<bool> reached(numbers_.size());
      bool grew = false;
      const auto add = [&](std::span<const Operand> operands) {
        for (const Operand& operand : operands) {
          if (operand.constant || operand.width == Width::predicate || reached[operand.offset])
            continue;
          reached[operand.offset] = grew = true;
          if (!is_watched(operand)) numbers_[operand.offset] = program_.watched_registers++;
        }
      };
      const auto is_reached = [&](const Operand& operand) {
        return !operand.constant && reached[operand.offset];
      };
      for (const int i : products_) {
        add(draft_.steps[i].dests());
        add(factor_of(i));
      }
      while (std::exchange(grew, false)) {
        for (const Step& step : draft_.steps) {
          if (only_moves(step.instruction) &&
              std::ranges::any_of(forward ? step.sources() : step.dests(), is_reached)) {
            add(forward ? step.dests() : step.sources());
          }
        }
      }
    }
  }

  /// Those at which a product may be in flight, and those that one may follow with no fence.
  std::vector<bool> watched_steps(const ptx::Graph& graph) const {
    std::vector<bool> watched(draft_.steps.size());
    // Watches the steps from each of `starts` up to an action, and gives those actions.
    const auto watch = [&](const std::vector<int>& starts, bool forward, WarpgroupAction end) {
      std::vector<bool> seen(watched.size());
      std::vector<int> ends;
      for (const int start : starts) {
        watched[start] = true;
        graph.walk(start, forward, [&](int i) {
          if (seen[i]) return false;
          seen[i] = watched[i] = true;
          const Instruction& in = draft_.steps[i].instruction;
          // A wait's immediate is the groups that it leaves.
          if (!is_action(in, end) || in.immediate != 0 || in.guarded) return true;
          ends.push_back(i);
          return false;
        });
      }
      return ends;
    };
    watch(watch(products_, true, WarpgroupAction::commit), true, WarpgroupAction::wait);
    watch(products_, false, WarpgroupAction::fence);
    return watched;
  }

  std::vector<RegisterUse> uses_at(size_t i) const {
    const Step& step = draft_.steps[i];
    std::vector<RegisterUse> uses;
    const auto add = [&](std::span<const Operand> operands, RegisterUse::Kind kind) {
      for (const Operand& operand : operands) {
        if (is_watched(operand)) uses.push_back({kind, numbers_[operand.offset]});
      }
    };
    if (is_product(i)) {
      add(factor_of(i), RegisterUse::factor);
      add(step.dests(), RegisterUse::accumulator);
    } else if (only_moves(step.instruction) &&
               std::ranges::any_of(step.dests(),
                                   [&](const Operand& to) { return is_watched(to); })) {
      add(step.sources(), RegisterUse::move_from);
      add(step.dests(), RegisterUse::move_to);
    } else {
      add(step.sources(), RegisterUse::read);
      add(step.dests(), is_pure(step.instruction) ? RegisterUse::computed : RegisterUse::loaded);
    }
    return uses;
  }

  Draft& draft_;
  Program& program_;
  std::vector<int> products_;
  std::vector<uint32_t> numbers_;
};

}  // namespace

void watch_wgmma_registers(Draft& draft, Program& program) {
  RegisterWatch(draft, program).insert_steps();
}

}  // namespace adjudge::emulator
