// What a person sees: diagnostics, the account and the closing summary.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/record.hpp"

namespace adjudge::reports {

/// Like a compiler's: what, where, how far, and the command that replays it. `out` is the folder
/// that counterexamples are relative to.
std::string diagnostic_of(const Record& record, const Run& run, const std::filesystem::path& out,
                          bool colour = false);

/// What was judged, declined, excused and not judged.
std::string account_text(const Run& run, bool colour = false);

/// The first failures and objections, a table by op, the account, the device, and the outcome as
/// the last line.
std::string summary_of(const Run& run, const std::filesystem::path& out, bool colour = false);

/// Whether a line can be redrawn there.
bool is_real_terminal(int descriptor);
/// Whether standard output is a terminal that wants colour.
bool wants_colour();

}  // namespace adjudge::reports
