// Shards back into one run.
#pragma once

#include <filesystem>
#include <vector>

#include "core/model/record.hpp"

namespace adjudge::reports {

struct Part {
  std::filesystem::path file;
  Run run;
};

/// Equals the run that one process would have made. Throws InputError if a shard is missing or
/// repeated, or the parts are not of one run.
Run merge(const std::vector<Part>& parts);

/// Puts records and objections in the order that reports have them.
void sort_run(Run& run);
/// Throws InputError if a sorted run has a result twice.
void require_distinct(const Run& run);

}  // namespace adjudge::reports
