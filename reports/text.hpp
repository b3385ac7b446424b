// Small pieces of wording and escaping that the formats share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/io/text.hpp"

namespace adjudge::reports {

/// Valid UTF-8 with no control character but the newline: the others, and any stray byte, become
/// \xNN. A user's text then cannot steer a terminal, or make XML ill-formed.
std::string printable(std::string_view text);
/// The same, with newlines as \n.
std::string one_line(std::string_view text);
/// At most `limit` bytes and an ellipsis, cut between characters.
std::string shortened(std::string text, size_t limit);

std::string upper(std::string_view text);
/// Quoted for a POSIX shell, if it needs to be.
std::string shell_word(const std::string& word);
/// As the text of an XML or HTML element or attribute.
std::string markup_text(std::string_view raw);
/// As a Markdown code span, on one line and cut at 300 bytes. In a table, pipes need a backslash
/// even there.
std::string markdown_code(std::string_view text, bool in_table = false);

/// "1 failure", "2 failures"
std::string counted(int64_t count, std::string_view noun);
/// A line that counts what a list left out, if anything. `what` is empty or starts with a space.
std::string and_more(size_t all, size_t shown, std::string_view what = "");
/// "12.5%"
std::string percent(int64_t part, int64_t whole);
/// The length of the longest run of `letter`.
size_t longest_run(std::string_view text, char letter);

}  // namespace adjudge::reports
