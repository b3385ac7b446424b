// Counts every mutant of the kernels that the clean pass launched, and draws a fair sample.
#pragma once

#include <vector>

#include "properties/mutation/clean_pass.hpp"
#include "properties/mutation/operators.hpp"
#include "properties/mutation/reasons.hpp"
#include "properties/mutation/sources.hpp"

namespace adjudge::properties::mutation {

/// Names one mutant, by indices.
struct MutantId {
  uint32_t target;
  uint32_t function;
  int statement;
  uint32_t mutation;
  auto operator<=>(const MutantId&) const = default;
};

struct Sample {
  int64_t population = 0;
  std::vector<MutantId> mutants;  ///< Sorted.
  int64_t lines = 0;
  std::vector<SourceLine> lines_not_run;
};

/// What a mutant is, before it has run. `flow` is that of its function.
MutantRecord record_of(const Target& target, const std::vector<SourceLine>& lines,
                       const Dataflow& flow, int statement, const Mutation& mutation);

/// Families share `size` equally, and one with too few mutants leaves its rest to the others.
/// Within a family every mutant is equally likely. If there are `reasons`, they share it instead,
/// each with the mutants that it covers.
Sample draw_sample(const std::vector<Target>& targets, Sources& sources, uint64_t seed,
                   uint64_t size, const std::vector<Reason>* reasons = nullptr);

}  // namespace adjudge::properties::mutation
