// Counts every mutant of the kernels that the clean pass launched, and draws a fair sample.
#pragma once

#include <vector>

#include "properties/mutation/flow.hpp"
#include "properties/mutation/operators.hpp"
#include "properties/mutation/reasons.hpp"
#include "properties/mutation/survey.hpp"

namespace adjudge::properties::mutation {

/// Names one mutant, by indices.
struct Pick {
  uint32_t target;
  uint32_t function;
  uint32_t statement;
  uint32_t mutation;
  auto operator<=>(const Pick&) const = default;
};

struct Census {
  int64_t population = 0;
  std::vector<Pick> sample;  ///< Sorted.
  int64_t lines = 0;
  std::vector<SourceLine> lines_not_run;
};

/// What a mutant is, before it has run. `flow` is that of its function.
MutantRecord record_of(const Target& target, const std::vector<SourceLine>& lines, const Flow& flow,
                       uint32_t statement, const Mutation& mutation);

/// Families share `size` equally, and one with too few mutants leaves its rest to the others.
/// Within a family every mutant is equally likely. If there are `reasons`, they share it instead,
/// each with the mutants that it covers.
Census take_census(const std::vector<Target>& targets, Sources& sources, uint64_t seed,
                   uint64_t size, const std::vector<Reason>* reasons = nullptr);

}  // namespace adjudge::properties::mutation
