// PTX text to its syntax tree. The parser knows directives, and accepts any instruction.
#pragma once

#include "device/ptx/syntax.hpp"

namespace adjudge::ptx {

/// Throws Error, naming the line, unless the fault lies within one function.
Unit parse(std::string_view text);
/// Adds whole declarations, from a part of a text.
Unit parse_more(Unit so_far, std::string_view part, uint32_t first_line);

/// The kernels and their parameters alone. It passes over all else, so a GPU may be given
/// directives that `parse` does not know. Throws Error only for text that is not made of tokens.
std::vector<Function> parse_entries(std::string_view text);

/// The bytes of a section such as ".debug_info", where each label counts as 0. Throws Error.
std::string parse_section(std::string_view text, std::string_view name);

}  // namespace adjudge::ptx
