#include "reports/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cmath>

namespace adjudge::reports {
namespace {

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// The bytes in the first character, or 0 if it is ill-formed or not for showing.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return (lead >= 0x20 && lead != 0x7f) || lead == '\n' ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continues(byte)) return 0;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  // Below these a form is overlong, or one of the C1 controls.
  constexpr std::array<uint32_t, 3> kLeast{0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool no_character = code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return code < kLeast.at(length - 2) || surrogate || no_character ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length > 0) {
      safe += text.substr(0, length);
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string one_line(std::string_view text) { return replace_all(printable(text), "\n", "\\n"); }

std::string shortened(std::string text, size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && continues(text[limit])) --limit;
  text.resize(limit);
  return text + "...";
}

std::string and_more(size_t all, size_t shown, std::string_view what) {
  return all > shown ? fmt::format("... and {} more{} in the report.\n", all - shown, what) : "";
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return result;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("-_./:=+,@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string markup_text(std::string_view raw) {
  std::string text = printable(raw);
  for (const auto& [letter, entity] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    text = replace_all(text, letter, entity);
  return text;
}

std::string markdown_code(std::string_view text, bool in_table) {
  if (text.empty()) return "";
  std::string body = shortened(one_line(text), 300);
  // Parsers differ on a backslash before an escaped pipe, so the two are kept apart.
  if (in_table) body = replace_all(replace_all(body, "\\|", "\\ |"), "|", "\\|");
  const std::string fence(longest_run(body, '`') + 1, '`');
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", body);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(int64_t part, int64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) /
                                    static_cast<double>(std::max<int64_t>(whole, 1)));
}

size_t longest_run(std::string_view text, char letter) {
  size_t longest = 0;
  size_t run = 0;
  for (const char each : text) {
    run = each == letter ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

}  // namespace adjudge::reports
