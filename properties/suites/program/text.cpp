#include "properties/suites/program/text.hpp"

#include <algorithm>
#include <cctype>

namespace adjudge::properties::program {

int count_name(std::string_view text, std::string_view word) {
  const auto continues = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  int count = 0;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    const bool starts = at == 0 || (!continues(at - 1) && text[at - 1] != '.');
    if (starts && !continues(at + word.size())) ++count;
  }
  return count;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    lines.emplace_back(text.substr(begin, end - begin));
  }
  return lines;
}

}  // namespace adjudge::properties::program
