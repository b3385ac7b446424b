// Measures the gate: changes the kernels' PTX, one instruction at a time, and sees what it notices.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/model/mutation_record.hpp"
#include "properties/mutation/clean_pass.hpp"

namespace adjudge::properties::mutation {

struct Campaign {
  std::filesystem::path kernels;
  std::vector<std::string> patterns;  ///< They select the results, of the quick tier, that judge.
  uint64_t seed = 1;                  ///< Of the cases, and of the sample.
  uint64_t sample = 1000;
  bool labelled =
      false;  ///< Draws only mutants that a reason covers, to put the reasons to the test.
  bool test_proofs = true;  ///< Mutants that are proved equivalent run like the rest.
  int jobs = 0;             ///< 0 for one a core. It changes no result.
  OnProgress on_progress = [](size_t, size_t) {};
};

/// Throws InputError, and CannotRun if the unchanged kernels fail or none is launched.
MutationRun run(const Campaign& campaign);
/// The same for another subject than the kernels of a folder, which the patterns select.
MutationRun run(const Campaign& campaign, const Subject& subject);

}  // namespace adjudge::properties::mutation
