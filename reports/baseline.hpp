// An earlier run, kept to tell what has got worse. docs/gatekeeping.md gives the rules.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/model/record.hpp"
#include "reports/known_failure.hpp"

namespace adjudge::reports {

using ResultKey = std::pair<std::string, Direction>;

std::set<ResultKey> keys_of(const Run& run);

/// The excuse of a failure or gap whose test passed. A baseline leaves it out, or that test would
/// no longer see it.
inline constexpr const char* kExpectedByTest = "its test expects it";

struct Baseline {
  struct Result {
    Verdict verdict;
    int64_t cases;
    int64_t elements;
    /// Only the ratio figures, and only of tensors that had some error. Absent if they do not
    /// repeat.
    std::optional<Accuracies> errors;
    KnownFailure failure;  ///< Empty if it did not fail, or in a way that has no size or kind.
    std::set<std::string> gaps;      ///< What was not judged, and no waiver accepted.
    std::set<std::string> declined;  ///< The gradients that were not offered.
    std::string source;              ///< As in Run.
  };

  std::string implementation;
  std::string device;
  uint64_t seed = 0;
  std::string tier;
  std::map<ResultKey, Result> results;
  /// Schema 1 does not say what was left unjudged, so it accepts any gap in its results.
  bool lists_gaps = true;
  std::string architecture;  ///< If it is empty, a run of any may be compared.
};

Baseline baseline_of(const Run& run);

/// Reads a baseline file, or a whole run's report.json. Throws InputError.
Baseline load_baseline(const std::filesystem::path& path);
/// Writes `run` as the baseline. Results of the old one that the run's patterns leave out are kept.
void update_baseline(const Run& run, const std::optional<Baseline>& old,
                     const std::filesystem::path& path);

/// Schema 1 has users' kernels as our compiler made them, where a run now takes Warp's code. Only
/// the verdicts carry over to that.
void migrate(Baseline& baseline, const Run& run);

/// What keeps `run` from being compared with the baseline, such as "seed 1, not 2"; empty if
/// nothing does.
std::string unlike(const Baseline& baseline, const Run& run);

/// Whether the run's patterns select this id. One that starts with '!' leaves out what it matches.
bool in_scope(const Run& run, const std::string& id);
/// Whether the run was to make this result, if its kernel still exists.
bool answers_for(const Run& run, const ResultKey& key, const Baseline::Result& result);

/// Excuses the failures and gaps that the baseline has too, and objects to what is worse than
/// there. `planned` are the results of all shards together. Returns how many results could not have
/// their accuracy compared, because their cases or bounds are not those of the baseline.
int compare(const Baseline& baseline, const std::set<ResultKey>& planned, Run& run);

/// The excuses of `compare` alone, for a part of a run. The objections wait for the whole.
void excuse_known(const Baseline& baseline, Run& run);

}  // namespace adjudge::reports
