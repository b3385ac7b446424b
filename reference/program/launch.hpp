// The reference for a whole launch.
#pragma once

#include <set>
#include <string>

#include "reference/expected.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

/// By input and scalar: what to add, so that the matrices of factorisations and solves are fit.
using Raises = std::map<std::string, std::map<int64_t, double>>;

/// What a run asks of a kernel, beyond that it is right.
struct Demands {
  int64_t most_steps = 5'000'000;         ///< For one thread.
  int64_t most_steps_in_all = INT64_MAX;  ///< Beyond this, its results count as undetermined.
  bool whole_tiles = false;               ///< A tile may not hang over its array's end.
  bool every_path = false;  ///< Arrays must also reach where only rounding can send a thread.
  Trace* trace = nullptr;   ///< Filled in as far as the run gets, also if that throws.
  /// Only follows this thread, which may lie outside the launch, and finds nothing but its trace.
  std::optional<Shape> only_thread;
  Raises* raises = nullptr;                ///< Filled in, for whoever makes up the inputs.
  const TensorMap* seed_errors = nullptr;  ///< How far each seed may be off, by array.
};

/// These throw a Fault for a mistake in the program or the case.
Expected expect_launch(const Case& c, const Profile& profile);

/// What a forward run shows of a case, whatever it lists as `outputs`.
struct Rehearsal {
  std::set<std::string> written;
  int64_t steps = 0;
  /// A thread writes what another reads or writes, be it atomically or with the same value.
  bool contested = false;
  /// An integer is contested, so the results are undetermined. Run one after another, the threads
  /// made no mistake.
  bool order_decides = false;
  syntax::Line race_line;
  std::string race_array;
  int64_t races = 0;  ///< The pairs of accesses that race.
  /// Each is a sentence, or empty.
  std::string race;          ///< A data race that can change a result.
  std::string undetermined;  ///< Why every result is open.
  std::string overwrite;     ///< An array is written after being read.
};
Rehearsal rehearse(const Case& c, const Demands& demands = {});

}  // namespace adjudge::reference::program
