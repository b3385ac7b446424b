#include "device/codegen/overwrites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "device/codegen/reversal.hpp"

namespace adjudge::codegen {
namespace {

using Parameters = std::set<size_t>;
using Reads = std::map<size_t, Access>;

struct Summary : Accesses {
  std::vector<Parameters> results;  ///< The parameters that each result may be a view of.
};

using Summaries = std::map<const Function*, Summary>;
const Summary& summary_of(const Function& function, Summaries& summaries);

/// Finds the loads in x[i] = x[i] + c, whose adjoint never needs the old value.
class Accumulations {
 public:
  Accumulations(const Function& function, const Slice& live)
      : definitions_(definitions_of(function)), uses_(function.values.size()) {
    const auto count = [&](const Values& values) {
      for (const ValueId id : values) ++uses_[id];
    };
    count(function.block.yields);
    for_each_instruction(function.block, [&](const Instruction& instruction) {
      if (!live.has(instruction)) return;
      count(instruction.operands);
      for (const Block& block : instruction.blocks) {
        for (size_t i = 0; i < block.yields.size(); ++i) {
          if (live.has(instruction.results[i]) || (instruction.op == Op::loop && i == 0))
            ++uses_[block.yields[i]];
        }
      }
    });
    for_each_instruction(function.block, [&](const Instruction& store) {
      if (store.op == Op::store) find_terms(store);
    });
  }

  bool contains(const Instruction& load) const { return loads_.contains(&load); }

 private:
  void find_terms(const Instruction& store) {
    for (Values terms{store.operands.back()}; !terms.empty();) {
      const ValueId term = terms.back();
      terms.pop_back();
      const Instruction* definition = definitions_[term];
      // The sum itself may be used again, but then it is computed again, from the old value.
      if (definition == nullptr || uses_[term] != 1) continue;
      if (definition->op == Op::sum) terms.push_back(definition->operands[1]);
      if (definition->op == Op::sum || definition->op == Op::difference)
        terms.push_back(definition->operands[0]);
      budget_ = kBudget;
      if (definition->op == Op::load && definition->operands.size() + 1 == store.operands.size() &&
          same_start(definition->operands, store.operands)) {
        loads_.insert(definition);
      }
    }
  }

  bool same_start(const Values& shorter, const Values& longer) {
    return std::equal(shorter.begin(), shorter.end(), longer.begin(),
                      [&](ValueId a, ValueId b) { return same(a, b); });
  }

  /// Whether two values are written alike.
  bool same(ValueId a, ValueId b) {
    if (a == b) return true;
    const Instruction* x = definitions_[a];
    const Instruction* y = definitions_[b];
    return --budget_ > 0 && x != nullptr && y != nullptr && x->blocks.empty() && !x->has_effect() &&
           x->op == y->op && x->results.size() == 1 && x->rule.forward == y->rule.forward &&
           x->callee == y->callee && x->operands.size() == y->operands.size() &&
           same_start(x->operands, y->operands);
  }

  static constexpr int kBudget = 200;

  std::vector<const Instruction*> definitions_;
  std::vector<int> uses_;
  std::set<const Instruction*> loads_;
  int budget_ = 0;
};

/// Follows every path through a function, with the reads that may have happened on it.
class Walker {
 public:
  Walker(const Function& function, Summaries& summaries)
      : function_(function),
        summaries_(summaries),
        live_(slice(function, Effects::keep)),
        accumulations_(function, live_),
        origins_(function.values.size()) {}

  Summary run() {
    find_origins();
    Reads reads;
    walk(function_.block, reads);
    for (const ValueId id : function_.block.yields) summary_.results.push_back(origins_[id]);
    return std::move(summary_);
  }

 private:
  void find_origins() {
    const Values& parameters = function_.block.parameters;
    for (size_t i = 0; i < parameters.size(); ++i) origins_[parameters[i]] = {i};
    bool changed = true;
    const auto flow = [&](ValueId from, ValueId to) {
      if (!function_[to].type.is(Type::Kind::array) || from == to) return;
      for (const size_t origin : origins_[from]) changed |= origins_[to].insert(origin).second;
    };
    while (std::exchange(changed, false)) {
      for_each_instruction(function_.block, [&](const Instruction& instruction) {
        for (size_t i = 0; i < instruction.results.size(); ++i) {
          const ValueId result = instruction.results[i];
          for (const Block& block : instruction.blocks) flow(block.yields[i], result);
          if (instruction.op == Op::address || instruction.op == Op::load)
            flow(instruction.operands[0], result);
          if (instruction.op == Op::loop) {
            flow(instruction.operands[i], result);
            flow(result, instruction.blocks[0].parameters[i]);
          }
          if (instruction.op != Op::call) continue;
          for (const size_t origin : summary_of(*instruction.callee, summaries_).results[i])
            flow(instruction.operands[origin], result);
        }
      });
    }
  }

  void note_read(ValueId array, const Access& access, Reads& reads) {
    for (const size_t parameter : origins_[array]) {
      reads.emplace(parameter, access);
      summary_.reads.emplace(parameter, access);
    }
  }

  void note_sequence(size_t read_parameter, const Access& read, ValueId written,
                     const Access& write) {
    for (const size_t parameter : origins_[written]) {
      if (sequences_.insert({read_parameter, parameter, write.span.path, write.span.begin}).second)
        summary_.sequences.push_back({read_parameter, parameter, read, write});
    }
  }

  void note_write(ValueId array, const Access& access, const Reads& reads) {
    for (const auto& [parameter, read] : reads) note_sequence(parameter, read, array, access);
    for (const size_t parameter : origins_[array]) {
      if (writes_.insert({parameter, access.span.path, access.span.begin}).second)
        summary_.writes.emplace_back(parameter, access);
    }
  }

  void walk_call(const Instruction& call, Reads& reads) {
    const Summary& callee = summary_of(*call.callee, summaries_);
    for (const auto& [parameter, write] : callee.writes)
      note_write(call.operands[parameter], write, reads);
    for (const Sequence& inner : callee.sequences) {
      for (const size_t parameter : origins_[call.operands[inner.read_parameter]])
        note_sequence(parameter, inner.read, call.operands[inner.written_parameter], inner.write);
    }
    for (const auto& [parameter, read] : callee.reads)
      note_read(call.operands[parameter], read, reads);
  }

  /// What reaches the start of a loop's next trip, and what reaches the code after it.
  struct Jumps {
    Reads continuing;
    Reads leaving;
  };

  void walk_loop(const Instruction& loop, Reads& reads) {
    // A trip may follow the reads of an earlier one. The loop keeps them from one visit to the
    // next, so that nested loops do not each double the work.
    Jumps& jumps = jumps_[&loop];
    loops_.push_back(&jumps);
    jumps.continuing.merge(reads);
    for (size_t known = SIZE_MAX; known != jumps.continuing.size();) {
      known = jumps.continuing.size();
      Reads trip = jumps.continuing;
      walk(loop.blocks[0], trip);
      jumps.continuing.merge(trip);
    }
    loops_.pop_back();
    reads = jumps.continuing;
    reads.insert(jumps.leaving.begin(), jumps.leaving.end());
  }

  void walk(const Block& block, Reads& reads) {
    for (const Instruction& instruction : block.body) {
      const Access access{&function_, instruction.span};
      // A branch that only jumps is dead code, but it does part the paths.
      if (instruction.op == Op::branch) {
        Reads otherwise = reads;
        walk(instruction.blocks[0], reads);
        walk(instruction.blocks[1], otherwise);
        reads.merge(otherwise);
      }
      if (!live_.has(instruction)) continue;
      if (instruction.op == Op::loop) walk_loop(instruction, reads);
      if (instruction.op == Op::call) walk_call(instruction, reads);
      if (instruction.op == Op::load && !accumulations_.contains(instruction))
        note_read(instruction.operands[0], access, reads);
      if (instruction.writes_memory()) note_write(instruction.operands[0], access, reads);
    }
    if (block.exit == Exit::continues) loops_.back()->continuing.merge(reads);
    if (block.exit == Exit::breaks) loops_.back()->leaving.merge(reads);
    if (block.exit != Exit::none) reads.clear();
  }

  const Function& function_;
  Summaries& summaries_;
  Slice live_;
  Accumulations accumulations_;
  std::vector<Parameters> origins_;
  std::map<const Instruction*, Jumps> jumps_;
  std::vector<Jumps*> loops_;
  std::set<std::tuple<size_t, size_t, syntax::FileName, uint32_t>> sequences_;
  std::set<std::tuple<size_t, syntax::FileName, uint32_t>> writes_;
  Summary summary_;
};

const Summary& summary_of(const Function& function, Summaries& summaries) {
  if (!summaries.contains(&function))
    summaries.emplace(&function, Walker(function, summaries).run());
  return summaries.at(&function);
}

}  // namespace

std::string Access::place() const {
  return fmt::format("{}:{}", function->module->file, span.line);
}

Accesses accesses_of(const Function& kernel) {
  Summaries summaries;
  const Accesses& accesses = summary_of(kernel, summaries);
  if (kernel.wants_adjoint && Reversals().of(kernel).reverses_writes) return accesses;
  return {.writes = accesses.writes};
}

std::string overwrite_warning(const Function& kernel, size_t parameter, const Access& write,
                              const std::string& read) {
  return write.function->module->diagnostic(
      "warning", write.span, kernel.name,
      fmt::format("the array '{}' is written{} after {}, which corrupts the reverse pass",
                  kernel[kernel.block.parameters[parameter]].name,
                  write.function == &kernel ? "" : fmt::format(" by '{}'", write.function->name),
                  read));
}

std::vector<std::string> lint(const Function& kernel) {
  std::vector<std::string> warnings;
  for (const Sequence& sequence : accesses_of(kernel).sequences) {
    if (sequence.read_parameter != sequence.written_parameter) continue;
    warnings.push_back(overwrite_warning(
        kernel, sequence.written_parameter, sequence.write,
        fmt::format("it is read on {}",
                    sequence.read.span.place().seen_from(sequence.write.span.path))));
  }
  const std::optional<Obstacle> obstacle = Reversals().of(kernel).obstacle;
  if (obstacle && kernel.wants_adjoint) warnings.push_back(describe(*obstacle, "warning"));
  return warnings;
}

}  // namespace adjudge::codegen
