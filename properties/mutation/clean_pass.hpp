// The clean pass: the gate on the kernels as they are, noting which PTX each case reaches.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/model/record.hpp"
#include "properties/mutation/harness.hpp"
#include "properties/suites/generate.hpp"
#include "reference/expected.hpp"

namespace adjudge::properties::mutation {

/// Told how many steps are done and how many there are: of the clean pass, then of the mutants.
using OnProgress = std::function<void(size_t done, size_t total)>;

/// What is to be mutated, and the properties that judge it.
struct Subject {
  const Harness& harness;
  /// Called until it gives none, since running some properties may reveal more: those of an
  /// autotuner's other configurations.
  std::function<std::vector<Property>()> next_properties;
  Tier tier = Tier::quick;
  /// A user's kernels, unlike ours, are each a family, their sources lie anywhere, and they run
  /// only on the calling thread.
  bool is_users = false;
  /// Cases and their references are kept for the mutants, until they take about this much memory.
  int64_t kept_bytes = 0;

  /// Calls `work` with each index, on as many threads as the harness and `jobs` allow.
  void for_each(size_t count, int jobs, const std::function<void(size_t)>& work) const;
};

/// A case, and what the reference expected of the clean run.
struct KeptCase {
  Case c;
  Profile profile;
  reference::Expected expected;
};

struct CleanCase {
  CaseKey key;
  Verdict verdict = Verdict::pass;
  std::map<const Kernel*, std::vector<bool>> reached;        ///< By PTX line.
  std::set<std::pair<const Kernel*, std::string>> launched;  ///< With the entry's PTX name.
  uint64_t instructions = 0;
  uint64_t busiest_block = 0;
  std::vector<std::string> digests;  ///< Of each run that the gate made of it.
  std::shared_ptr<const KeptCase> kept;

  bool reaches(const Kernel& kernel, uint32_t line) const;
};

/// A kernel, and the cases that launch it, in the order in which to try them on a mutant.
struct Target {
  const Kernel* kernel;
  std::string symbol;  ///< The entry's PTX name.
  std::string family;
  /// Its C++ name, without parameters. Triton's specialisations share theirs, so they get a number.
  std::string entry;
  std::vector<const CleanCase*> cases;
};

struct CleanPass {
  std::list<std::vector<Property>> properties;
  std::vector<std::vector<CleanCase>> by_task;
  std::vector<Target> targets;  ///< By family and entry.
};

/// Throws CannotRun if a case fails, since every mutant would then seem to be killed.
CleanPass run_clean_pass(const Subject& subject, uint64_t seed, int jobs,
                         const OnProgress& on_progress);

/// "op/variant/suite/name, adjoint"
std::string result_of(const CaseKey& key);
/// On one line.
std::string describe(const Diagnostic& diagnostic);

}  // namespace adjudge::properties::mutation
