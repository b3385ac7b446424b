// The files that a run leaves in its output folder.
#pragma once

#include <array>
#include <filesystem>

#include "core/io/output_folder.hpp"
#include "reports/journal.hpp"
#include "reports/summary.hpp"

namespace adjudge::reports {

/// How each JSON file that leads with an outcome starts.
inline constexpr std::string_view kJsonStart = "{\n \"schema\":?,\n \"outcome\":\"";

/// report.json is first, so that it is the first to be removed.
inline constexpr std::array<OutputFile, 7> kRunFiles{{
    {"report.json", kJsonStart},
    {"junit.xml", "<?xml *<testsuites name=\"adjudge "},
    {"summary.md", "## adjudge: "},
    {"results.csv", "outcome,implementation,device,seed,kind,"},
    {"report.html", "<!doctype html>*(adjudge)</title>"},
    {"kernels.lcov", "TN:adjudge\n"},
    {kJournalName, "{ \"schema\":?, \"outcome\":\""},
}};

/// Writes every format, each atomically and report.json last: where that exists, the rest are of
/// the same run. Counterexamples are read from `out`. Throws CannotRun, and then leaves none of
/// those that it wrote.
Report write_reports(const Run& run, const OutputFolder& out);

}  // namespace adjudge::reports
