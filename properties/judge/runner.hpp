// Runs properties against an implementation and makes their records. It knows no op.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <vector>

#include "core/model/record.hpp"
#include "properties/judge/plan.hpp"

namespace adjudge::properties {

struct RunOptions {
  Tier tier = Tier::quick;
  uint64_t seed = 1;
  int jobs = 0;  ///< 0 for one a core.
  /// Failures are shrunk and saved under cases/ in this folder. If it is empty, neither is done.
  std::filesystem::path out;
  /// Told of each failure before it is shrunk, never at the same time as `on_record`.
  std::function<void(const Record&)> on_failure;
  /// Told of each finished record, one at a time, with how many are done and how many there are.
  std::function<void(const Record&, size_t, size_t)> on_record;
  /// Optional: whether to shrink and explain this failure. One that is not is saved as it is.
  std::function<bool(const Record&)> shrinks;
  /// Optional: adds to a diagnostic what the case that first failed, and the smallest one, show.
  std::function<void(const Case& first, const Case& smallest, Diagnostic&)> explain;
};

/// Saves a failing case under cases/ in `out`. Returns its file, relative to that folder.
std::string save_counterexample(const Case& c, const Record& record,
                                const std::filesystem::path& out);

/// On the calling thread, whatever `jobs` is. The emulator and the reference still use every core.
Record run(Implementation& implementation, const Task& task, const RunOptions& options);
/// Records come in the tasks' order, and are the same for any number of jobs.
std::vector<Record> run(Implementation& implementation, const std::vector<Task>& tasks,
                        const RunOptions& options);
/// Runs the whole plan of these properties.
std::vector<Record> run(Implementation& implementation, const std::vector<Property>& properties,
                        const RunOptions& options);

}  // namespace adjudge::properties
