#include "core/language/syntax/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "core/model/error.hpp"

namespace adjudge::syntax {
namespace {

/// How much of a long line is shown on each side of the fault.
constexpr size_t kContext = 100;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

/// Control characters would move the cursor, and a tab would part the caret from its place.
std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 127; }, ' ');
  return shown;
}

}  // namespace

FileName::FileName(std::string_view text, std::string_view module) {
  static std::mutex mutex;
  static std::set<std::pair<std::string, std::string>> names;
  const std::scoped_lock lock(mutex);
  names_ = &*names.emplace(text, module).first;
}

std::string Line::seen_from(FileName other) const {
  return file.text() == other.text() ? fmt::format("line {}", number) : format_as(*this);
}

std::string format_as(const Line& line) {
  return fmt::format("{}:{}", line.file.text(), line.number);
}

std::string_view Module::text_of(const Span& span) const {
  const size_t begin = std::min<size_t>(span.begin, source.size());
  return std::string_view(source).substr(begin, std::max(span.end, span.begin) - span.begin);
}

std::string Module::diagnostic(std::string_view severity, const Span& span,
                               std::string_view function, std::string_view message) const {
  const std::string_view all = source;
  const size_t at = std::min<size_t>(span.begin, all.size());
  const size_t line_begin = at == 0 ? 0 : all.rfind('\n', at - 1) + 1;
  const size_t line_end = std::min(all.find('\n', at), all.size());

  size_t first = std::min(all.find_first_not_of(" \t\f", line_begin), at);
  first = std::max(first, at - std::min(at, kContext));
  size_t last = std::min(line_end, at + kContext);
  while (first < at && continues_character(all[first])) ++first;
  while (last < line_end && continues_character(all[last])) ++last;

  const size_t marked =
      count_characters(all.substr(at, std::clamp<size_t>(span.end, at, last) - at));
  return fmt::format("{}:{}:{}: {}: {}{}\n    {}\n    {}^{}", file, span.line,
                     1 + count_characters(all.substr(line_begin, at - line_begin)), severity,
                     function.empty() ? "" : fmt::format("in '{}': ", function), message,
                     printable(all.substr(first, last - first)),
                     std::string(count_characters(all.substr(first, at - first)), ' '),
                     std::string(std::max<size_t>(marked, 1) - 1, '~'));
}

void Module::fail(const Span& span, std::string_view function, std::string_view message) const {
  throw InputError(diagnostic("error", span, function, message));
}

}  // namespace adjudge::syntax
