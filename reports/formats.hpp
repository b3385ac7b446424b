// A run as each file that people and their tools read. docs/reports.md describes them.
// `out` is the folder that counterexamples are relative to.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/record.hpp"

namespace adjudge::reports {

/// One file that works offline. It reads the counterexamples, to show their inputs.
std::string to_html(const Run& run, const std::filesystem::path& out);
std::string to_junit(const Run& run, const std::filesystem::path& out);
/// Short enough for a pull request's comment.
std::string to_markdown(const Run& run, const std::filesystem::path& out);
std::string to_csv(const Run& run);

}  // namespace adjudge::reports
