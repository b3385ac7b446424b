// Totals over records, and the words that every format has for a run.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/model/record.hpp"

namespace adjudge::reports {

struct Summary {
  std::array<int64_t, kVerdicts> verdicts{};
  int64_t excused = 0;  ///< Failures that are waived, or known to the baseline.
  int64_t cases = 0;
  Accuracy accuracy;

  Summary() = default;
  explicit Summary(const std::vector<Record>& records);

  void add(const Record& record);
  int64_t count(Verdict verdict) const { return verdicts.at(static_cast<size_t>(verdict)); }
  /// The records that fail the gate.
  int64_t failures() const {
    return count(Verdict::waived) + count(Verdict::fail) + count(Verdict::crash) - excused;
  }
};
std::map<std::pair<std::string, Direction>, Summary> summaries_by_op(
    const std::vector<Record>& records);

bool is_excused(const Record& record);
/// By excuse.
std::map<std::string, std::vector<const Record*>> excused_failures(
    const std::vector<Record>& records);
/// At most `limit` of the records that fail the gate: first one of each op, direction and result,
/// so that a second fault is not buried.
std::vector<const Record*> telling_failures(const std::vector<Record>& records, size_t limit);

/// The name of the run's outcome, except that one of several shards is only "shard-passed".
std::string outcome_of(const Run& run);
/// "PASSED", "FAILED", "SHARD 1/3 PASSED"
std::string headline_of(const Run& run);
/// "2 passed, 0 failed", then whatever else there is: objections, results that never ran.
std::string tally_of(const Run& run);
/// What a reader must know of a run that is not the whole; empty for one that is.
std::string caveat_of(const Run& run);

/// Runs a record's saved case again, or the record itself if it has none.
std::string replay_command(const Record& record, const Run& run, const std::filesystem::path& out);

}  // namespace adjudge::reports
