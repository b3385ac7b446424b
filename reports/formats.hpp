// A run as each file that people and their tools read. docs/reports.md describes them.
#pragma once

#include <string>

#include "core/io/json.hpp"
#include "reports/summary.hpp"

namespace adjudge::reports {

/// One file that works offline. It holds `json`, the report as that, and reads the counterexamples.
std::string to_html(const Report& report, const Json& json);
std::string to_junit(const Report& report);
/// Short enough for a pull request's comment.
std::string to_markdown(const Report& report);
std::string to_csv(const Report& report);

}  // namespace adjudge::reports
