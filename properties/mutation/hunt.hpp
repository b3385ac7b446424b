// Runs the gate on one mutant until it first fails.
#pragma once

#include <map>

#include "core/model/mutation_record.hpp"
#include "properties/mutation/survey.hpp"

namespace adjudge::properties::mutation {

/// Hunts the mutants of one kernel, and generates each of its cases at most once.
class Hunter {
 public:
  Hunter(const Bench& bench, const Target& target) : bench_(bench), target_(target) {}

  /// `ptx` differs from the kernel's in the record's `ptx_line` alone. Fills in the record from its
  /// `fate` on: killed, survived or unloadable.
  void hunt(const std::string& ptx, MutantRecord& record);

 private:
  void try_one(const CleanCase& clean, const device::Module& mutant, MutantRecord& record);

  const Bench& bench_;
  const Target& target_;
  std::map<const CleanCase*, Case> cases_;
};

}  // namespace adjudge::properties::mutation
