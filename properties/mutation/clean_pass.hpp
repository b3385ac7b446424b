// The clean pass: the gate on the kernels as they are, noting which PTX each case reaches.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/model/record.hpp"
#include "properties/mutation/harness.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties::mutation {

/// Told how many steps are done and how many there are: of the clean pass, then of the mutants.
using OnProgress = std::function<void(size_t done, size_t total)>;

struct CleanCase {
  CaseKey key;
  Verdict verdict = Verdict::pass;
  std::map<const Kernel*, std::vector<bool>> reached;  ///< By PTX line.
  uint64_t instructions = 0;
  uint64_t busiest_block = 0;
  std::vector<std::string> digests;  ///< Of each run that the gate made of it.

  bool reaches(const Kernel& kernel, uint32_t line) const;
};

/// A kernel, and the cases that launch it, in the order in which to try them on a mutant.
struct Target {
  const Kernel* kernel;
  std::string family;
  std::string entry;  ///< Its C++ name, without parameters.
  std::vector<const CleanCase*> cases;
};

struct CleanPass {
  std::vector<std::vector<CleanCase>> by_task;
  std::vector<Target> targets;  ///< By family and entry.
};

/// Throws CannotRun if a case fails, since every mutant would then seem to be killed.
CleanPass run_clean_pass(const Harness& harness, const std::vector<Property>& properties,
                         uint64_t seed, int jobs, const OnProgress& on_progress);

/// "op/variant/suite/name, adjoint"
std::string result_of(const CaseKey& key);
/// On one line.
std::string describe(const Diagnostic& diagnostic);

}  // namespace adjudge::properties::mutation
