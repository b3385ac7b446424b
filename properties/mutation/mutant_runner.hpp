// Runs the gate on one mutant until it first fails.
#pragma once

#include <map>

#include "core/model/mutation_record.hpp"
#include "properties/mutation/clean_pass.hpp"

namespace adjudge::properties::mutation {

/// Runs the mutants of one kernel, and generates each of its cases at most once.
class MutantRunner {
 public:
  MutantRunner(const Harness& harness, const Target& target) : harness_(harness), target_(target) {}

  /// `ptx` differs from the kernel's in the record's `ptx_line` alone. Fills in the record from its
  /// `fate` on: killed, survived or unloadable.
  void run(const std::string& ptx, MutantRecord& record, bool load_only);

 private:
  void try_one(const CleanCase& clean, const device::Module& mutant, MutantRecord& record);

  const Harness& harness_;
  const Target& target_;
  std::map<const CleanCase*, Case> cases_;
};

}  // namespace adjudge::properties::mutation
