// Totals over records, and the words that every format has for a run.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/record.hpp"
#include "reports/account.hpp"
#include "reports/table.hpp"

namespace adjudge::reports {

/// The `selection` of a run that is made of a pytest session's checks.
inline constexpr const char* kPytestSession = "pytest";

struct Summary {
  std::array<int64_t, kVerdicts> verdicts{};
  int64_t failures = 0;  ///< The records that fail the gate.
  int64_t excused = 0;   ///< Failures that are waived, or known to the baseline.
  int64_t cases = 0;
  Accuracy accuracy;
  std::map<std::string, std::vector<Sharpness>> sharpness;  ///< By result, for each record.

  void add(const Record& record);
  int64_t count(Verdict verdict) const { return verdicts.at(static_cast<size_t>(verdict)); }
  /// "y 1.2e-07 / 0.0031, z ...": each result's best and typical figure.
  std::string sharpness_text() const;
};
inline constexpr std::string_view kSharpnessTitle =
    "least relative error that would fail: best / typical";

/// A run, and what the formats say of it, worked out once. It points into the run.
struct Report {
  explicit Report(const Run& whole, std::filesystem::path folder = {});

  /// A row for each op and direction.
  Table table() const;
  /// Runs a record's saved case again, or the record itself if it has none.
  std::string replay_of(const Record& record) const;

  const Run& run;
  std::filesystem::path out;  ///< The folder that counterexamples are relative to.
  Account account;
  Summary total;
  std::map<std::pair<std::string, Direction>, Summary> by_op;
  /// Those that fail the gate: first one of each kind, so that a second fault is not buried.
  std::vector<const Record*> failures;
  std::string outcome;   ///< Its name, except that one of several shards is only "shard-passed".
  std::string headline;  ///< "PASSED", "FAILED", "SHARD 1/3 PASSED"
  std::string tally;     ///< "2 passed, 0 failed", and whatever else there is.
  std::string caveat;    ///< What a reader must know of a run that is not the whole.
};

bool is_excused(const Record& record);
/// Its op, direction and result.
std::string kind_of_failure(const Record& record);
/// The command that judges a case file, with the flags that chose the implementation.
std::string replay_command(const std::filesystem::path& file,
                           const std::vector<std::string>& flags);

}  // namespace adjudge::reports
