// Plans the reverse pass: which values have adjoints, and what is computed again to get them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "device/codegen/slice.hpp"

namespace adjudge::codegen {

/// The body of a function, or one trip of a loop. The reverse pass first replays it, without its
/// effects, and then runs its adjoints last to first.
struct Frame {
  Slice replay;
  std::set<ValueId> kept;  ///< What the adjoints read of the replay.
};

/// An atomic whose returned value the reverse pass needs. No replay can give that.
struct Obstacle {
  const Function* function;
  const Instruction* atomic;
};

struct Reversal {
  /// The values that depend on differentiable input, and that a differentiable result depends on.
  std::set<ValueId> active;
  std::set<const Instruction*> reversed;
  std::map<const Block*, Frame> frames;
  /// Its adjoint has work to do even where its results have no seed.
  bool reverses_writes = false;
  bool reads_objects = false;  ///< See Rule::reads_object. Its callees count.
  std::optional<Obstacle> obstacle;

  bool is_active(ValueId value) const { return active.contains(value); }
  bool is_reversed(const Instruction& instruction) const { return reversed.contains(&instruction); }
  /// The statements of an instruction's rule that have something to do.
  std::vector<std::string> statements_of(const Instruction& instruction) const;
};

/// Plans each function once. The functions must outlive it.
class Reversals {
 public:
  const Reversal& of(const Function& function);
  /// What stands in the way of running `part` of a function's block a second time.
  std::optional<Obstacle> obstacle_in(const Function& function, const Block& block,
                                      const Slice& part);

 private:
  std::map<const Function*, Reversal> plans_;
  std::map<const Function*, std::optional<Obstacle>> replays_;
};

/// The value that holds the number of trips that a loop made.
ValueId trips_of(const Function& function, const Instruction& loop);

/// Why a kernel has no adjoint, as a diagnostic.
std::string describe(const Obstacle& obstacle, std::string_view severity);

}  // namespace adjudge::codegen
