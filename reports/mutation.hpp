// A mutation run as mutation.json, and for a terminal.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/mutation_record.hpp"

namespace adjudge::reports {

struct MutationTally {
  int64_t killed = 0;
  int64_t survived = 0;  ///< With those within bounds.
  int64_t equivalent = 0;
  int64_t proved = 0;         ///< Of the equivalent ones. The rest are labelled.
  int64_t within_bounds = 0;  ///< Of the survivors.
  int64_t unreached = 0;      ///< Of the survivors.

  MutationTally() = default;
  explicit MutationTally(const MutationRun& run);
  void add(const MutantRecord& mutant);
  int64_t total() const { return killed + survived + equivalent; }
  /// Whether at least this share of the mutants that are not equivalent were killed.
  bool reaches(uint64_t percent) const;
};

std::string to_json(const MutationRun& run);
/// Survivors by source line, the lines that no case ran, a table by family, and the totals last.
/// `report` is empty if none is written.
std::string summary_of(const MutationRun& run, const std::filesystem::path& report,
                       const std::string& family_heading = "family");

}  // namespace adjudge::reports
