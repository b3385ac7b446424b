// Which of Warp's builtins have an op here, and which do not yet.
#pragma once

#include <string>

namespace adjudge::cli {

/// By Warp's groups, with the totals as its last line.
std::string coverage_as_text();
/// An array with one object a builtin.
std::string coverage_as_json();

}  // namespace adjudge::cli
