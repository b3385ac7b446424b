// The files that a run leaves in its output folder.
#pragma once

#include <filesystem>

#include "core/record.hpp"

namespace adjudge::reports {

/// Writes every format, each atomically and report.json last: where that exists, the rest are of
/// the same run. Counterexamples are read from `out`. Throws CannotRun, and then leaves none.
void write_reports(const Run& run, const std::filesystem::path& out);

/// Leaves no report that could be taken for a later run's. Throws CannotRun.
void remove_reports(const std::filesystem::path& out);

}  // namespace adjudge::reports
