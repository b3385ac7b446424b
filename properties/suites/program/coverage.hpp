// The lines of a user's kernel that no judged launch reached, as gaps.
#pragma once

#include "core/model/record.hpp"
#include "reference/program/survey.hpp"

namespace adjudge::properties::program {

inline constexpr std::string_view kWaysForward =
    "say what the kernel takes with --range, --dim or --shape, give --case, or accept this in a "
    "waiver";
inline constexpr std::string_view kOnlyAWaiver = "a waiver can accept this";

/// Why the inputs that reached a site could not be judged.
using Obstacles = std::map<reference::program::Site, std::string>;

bool has_reached(const reference::program::Trace& trace, const reference::program::Site& site);

/// Where these launches go. Those whose results are open do not count.
reference::program::Trace trace_of(const std::vector<Case>& launches);

/// One gap for each run of lines. `otherwise` is the cause for those with no obstacle.
std::vector<Gap> unreached_lines(const reference::program::Program& program,
                                 const reference::program::Trace& judged,
                                 const Obstacles& obstacles, const std::string& otherwise);

/// "k.py:12" or "k.py:12-14"
std::string lines_in(const syntax::Module& module, int first, int last);
/// The first line of a fault's message, without the word "error".
std::string cause_in(std::string_view message);

}  // namespace adjudge::properties::program
