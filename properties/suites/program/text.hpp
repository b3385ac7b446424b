// Small things about a program's text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace adjudge::properties::program {

/// How often `word` stands in `text` as a whole name, and not as an attribute.
int count_name(std::string_view text, std::string_view word);

std::vector<std::string> lines_of(std::string_view text);

}  // namespace adjudge::properties::program
