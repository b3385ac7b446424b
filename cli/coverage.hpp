// How far each builtin of the installed Warp is judged.
#pragma once

#include <filesystem>
#include <string>

namespace adjudge::cli {

/// By Warp's groups, with the totals as its last line. Where that Python has no Warp, both list
/// the builtins that adjudge knows.
std::string coverage_as_text(const std::filesystem::path& python);
/// An array with one object a builtin.
std::string coverage_as_json(const std::filesystem::path& python);

}  // namespace adjudge::cli
