#include "device/codegen/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace adjudge::codegen {

std::string symbol_of(const Function& function, Pass pass) {
  if (pass == Pass::reverse) return "reverse_" + function.symbol;
  return (pass == Pass::replay && function.has_effect ? "replay_" : "forward_") + function.symbol;
}

std::string variable_of(const Function& function, ValueId value) {
  // The number keeps it apart from other values and from C++'s words, and lower case from macros.
  std::string name = identifier_of(function[value].name);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name.empty() ? fmt::format("t{}", value) : fmt::format("{}_{}", name, value);
}

std::string as_comment(std::string_view text) {
  constexpr size_t kCommentWidth = 100;
  std::string comment;
  for (const char c : text.substr(0, 10 * kCommentWidth)) {
    const bool is_blank = c <= ' ' || c == '\\' || c == '?' || c == 127;
    if (!is_blank || !comment.ends_with(' ')) comment += is_blank ? ' ' : c;
  }
  return comment.size() > kCommentWidth ? comment.substr(0, kCommentWidth) + " ..." : comment;
}

std::string as_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    // `$` would be taken for a placeholder, and `?` may start a trigraph.
    const bool is_plain =
        c >= ' ' && c < 127 &&
        std::string_view("\"\\$?").find(static_cast<char>(c)) == std::string_view::npos;
    literal += c == '\n'  ? "\\n"
               : is_plain ? std::string(1, static_cast<char>(c))
                          : fmt::format("\\{:03o}", c);
  }
  return literal + "\"";
}

}  // namespace adjudge::codegen
