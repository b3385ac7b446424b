#include "properties/mutation/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "core/io/files.hpp"

namespace adjudge::properties::mutation {
namespace {

namespace fs = std::filesystem;

std::string joined(const std::vector<Term>& terms, std::string_view separator, bool anonymous) {
  std::string text;
  for (const Term& term : terms)
    text.append(text.empty() ? "" : separator).append(to_text(term, anonymous));
  return text;
}

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
  return line.substr(0, line.find_last_not_of(kSpace) + 1);
}

Type first_type(auto modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (const auto type = emulator::type_named(modifier)) return *type;
  }
  return Type::b32;
}

}  // namespace

Listing::Listing(std::string_view text) : text_(text), unit_(ptx::parse(text)) {
  // The parser keeps only the last part of each path.
  constexpr std::string_view kFile = ".file";
  for (const auto range : std::views::split(text, '\n')) {
    const std::string_view line = trimmed({range.begin(), range.end()});
    if (!line.starts_with(kFile)) continue;
    const std::string_view rest = trimmed(line.substr(kFile.size()));
    uint32_t index = 0;
    std::from_chars(rest.begin(), rest.end(), index);
    const size_t begin = rest.find('"') + 1;
    paths_[index] = rest.substr(begin, rest.rfind('"') - begin);
  }
}

std::string Listing::with(const Statement& instruction, std::string_view code) const {
  const size_t opcode = instruction.name.data() - text_.data();
  const size_t begin = instruction.guard.empty() ? opcode : text_.rfind('@', opcode);
  const size_t end = text_.find(';', opcode) + 1;
  const auto newlines = std::ranges::count(text_.substr(begin, end - begin), '\n');
  return std::string(text_.substr(0, begin))
      .append(code)
      .append(newlines, '\n')
      .append(text_.substr(end));
}

std::vector<Listing::Place> Listing::places_of(const Statement& instruction) const {
  std::vector<Place> places;
  const auto& locations = unit_.sources.locations;
  for (uint32_t at = instruction.location; at != 0; at = locations[at].inlined_at) {
    if (const auto path = paths_.find(locations[at].file); path != paths_.end())
      places.push_back({path->second, locations[at].line});
  }
  return places;
}

const Sources::File& Sources::file_at(std::string_view path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  File& file = files_[std::string(path)];
  // Cached PTX may come from another copy of the folder, so only the end of a path counts: the
  // longest that names a file in one of the folder's own folders.
  const fs::path whole = fs::path(path).lexically_normal().relative_path();
  fs::path tail = whole.filename();
  for (fs::path above = whole.parent_path(); !above.empty(); above = above.parent_path()) {
    tail = above.filename() / tail;
    std::error_code ignored;
    if (fs::is_regular_file(folder_ / tail, ignored)) file.name = tail;
  }
  if (file.name.empty()) return file;
  const std::string text = read_file(folder_ / file.name);
  for (const auto line : std::views::split(text, '\n'))
    file.lines.emplace_back(trimmed({line.begin(), line.end()}));
  return file;
}

std::vector<SourceLine> Sources::lines_of(const Listing& listing, const Statement& instruction) {
  std::vector<SourceLine> lines;
  for (const auto& [path, line] : listing.places_of(instruction)) {
    const File& file = file_at(path);
    if (line >= 1 && line <= file.lines.size())
      lines.push_back({file.name, line, file.lines[line - 1]});
  }
  return lines;
}

bool has_modifier(const Statement& instruction, std::string_view modifier) {
  return std::ranges::find(instruction.modifiers, modifier) != instruction.modifiers.end();
}

Type type_of(const Statement& instruction) {
  return first_type(instruction.modifiers | std::views::reverse);
}

Type result_type_of(const Statement& instruction) {
  return first_type(std::views::all(instruction.modifiers));
}

bool is_launch_register(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  return stem == "%tid" || stem == "%ntid" || stem == "%ctaid" || stem == "%nctaid";
}

std::string to_text(const Term& term, bool anonymous) {
  const auto number = static_cast<int64_t>(term.value);
  switch (term.kind) {
    case Term::Kind::integer:
      return std::to_string(number);
    case Term::Kind::real32:
      return fmt::format("0f{:08X}", term.value);
    case Term::Kind::real64:
      return fmt::format("0d{:016X}", term.value);
    case Term::Kind::vector:
      return "{" + joined(term.parts, ", ", anonymous) + "}";
    case Term::Kind::address:
      return "[" + joined(term.parts, ", ", anonymous) + "]";
    case Term::Kind::list:
      return "(" + joined(term.parts, ", ", anonymous) + ")";
    case Term::Kind::pair:
      return joined(term.parts, "|", anonymous);
    default:
      return fmt::format("{}{}{}", term.negated ? "!" : "",
                         anonymous && !is_launch_register(term.name) ? "_" : term.name,
                         number == 0 ? "" : fmt::format("+{}", number));
  }
}

std::string to_text(const Statement& instruction, bool anonymous) {
  std::string text;
  if (!instruction.guard.empty()) {
    text = fmt::format("@{}{} ", instruction.guard_negated ? "!" : "",
                       anonymous ? "_" : instruction.guard);
  }
  text += instruction.name;
  for (const std::string_view modifier : instruction.modifiers) text.append(".").append(modifier);
  if (instruction.operands.empty()) return text;
  return text + " " + joined(instruction.operands, ", ", anonymous);
}

}  // namespace adjudge::properties::mutation
