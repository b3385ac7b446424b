// What a person sees: diagnostics, the account and the closing summary.
#pragma once

#include <string>

#include "reports/summary.hpp"

namespace adjudge::reports {

/// Like a compiler's: what, where and how far.
std::string diagnostic_of(const Record& record, bool colour = false);
/// The same, with the command that replays its saved case.
std::string diagnostic_of(const Record& record, const Report& report, bool colour = false);

/// What was judged, declined and excused.
std::string account_text(const Report& report, bool colour = false);
/// What was not judged, and why.
std::string gaps_text(const Report& report, bool colour = false);

/// The first failures and objections, a table by op, the account, the device, and the outcome as
/// the last line.
std::string summary_of(const Report& report, bool colour = false);
/// For a test runner, which has shown each failure: the failing variants, the objections and gaps,
/// and the outcome.
std::string brief_summary_of(const Report& report, bool colour = false);

/// Whether a line can be redrawn there.
bool is_real_terminal(int descriptor);
/// Whether standard output is a terminal that wants colour.
bool wants_colour();

}  // namespace adjudge::reports
