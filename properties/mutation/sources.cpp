#include "properties/mutation/sources.hpp"

#include <ranges>

#include "core/io/files.hpp"

namespace adjudge::properties::mutation {
namespace {

namespace fs = std::filesystem;

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
  return line.substr(0, line.find_last_not_of(kSpace) + 1);
}

/// Cached PTX may come from another copy of the folder, so only the end of a path counts: the
/// longest that names a file in one of the folder's own folders.
fs::path name_in(const fs::path& folder, const fs::path& path) {
  const fs::path whole = path.lexically_normal().relative_path();
  fs::path name;
  fs::path tail = whole.filename();
  for (fs::path above = whole.parent_path(); !above.empty(); above = above.parent_path()) {
    tail = above.filename() / tail;
    std::error_code ignored;
    if (fs::is_regular_file(folder / tail, ignored)) name = tail;
  }
  return name;
}

/// From the working directory, if it is below that.
fs::path name_of_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  const fs::path below = path.lexically_proximate(fs::current_path());
  return *below.begin() == ".." ? path : below;
}

}  // namespace

const Sources::File& Sources::file_at(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  File& file = files_[path];
  file.name = folder_.empty() ? name_of_file(path) : name_in(folder_, path);
  if (file.name.empty()) return file;
  const std::string text = read_file(folder_ / file.name);
  for (const auto line : std::views::split(text, '\n'))
    file.lines.emplace_back(trimmed({line.begin(), line.end()}));
  return file;
}

std::vector<SourceLine> Sources::lines_of(const ptx::SourceMap& map,
                                          const ptx::Statement& instruction) {
  std::vector<SourceLine> lines;
  for (uint32_t at = instruction.location; at != 0; at = map.locations[at].inlined_at) {
    const auto path = map.paths.find(map.locations[at].file);
    if (path == map.paths.end() || map.toolkit_files.contains(path->first)) continue;
    const File& file = file_at(path->second);
    const uint32_t line = map.locations[at].line;
    if (line >= 1 && line <= file.lines.size())
      lines.push_back({file.name, line, file.lines[line - 1]});
    // A user's PTX may have come without its source.
    if (folder_.empty() && file.name.empty()) lines.push_back({path->second, line, ""});
  }
  return lines;
}

}  // namespace adjudge::properties::mutation
