// report.json. docs/reports.md gives the format.
#pragma once

#include <string>

#include "core/record.hpp"

namespace adjudge::reports {

/// One result a line, so that two reports can be compared with diff.
std::string to_json(const Run& run);

}  // namespace adjudge::reports
