#include "device/runtime/cache_key.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/io/files.hpp"
#include "core/io/hash.hpp"
#include "core/model/error.hpp"

namespace adjudge::device {
namespace {

namespace fs = std::filesystem;
constexpr size_t kNotFound = std::string_view::npos;

/// Joins continued lines, as the preprocessor does before anything else.
std::string spliced(std::string_view text) {
  std::string joined;
  joined.reserve(text.size());
  for (size_t at = text.find('\\'); at != kNotFound; at = text.find('\\')) {
    const std::string_view after = text.substr(at + 1);
    const size_t line_end = after.starts_with('\n') ? 1 : after.starts_with("\r\n") ? 2 : 0;
    joined += text.substr(0, line_end == 0 ? at + 1 : at);
    text = after.substr(line_end);
  }
  return joined += text;
}

void skip_blanks(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    if (!text.starts_with("/*") || text.find("*/", 2) == kNotFound) return;
    text.remove_prefix(text.find("*/", 2) + 2);
  }
}

/// Whether the "include" that follows `before` is surely a directive, and no word of a comment.
bool follows_leading_hash(std::string_view before) {
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const size_t first = line.find_first_not_of(" \t");
  return first != kNotFound && line[first] == '#' && first == line.find_last_not_of(" \t");
}

/// Every file name after "include", which takes in include_next and __has_include. Comments and
/// conditions are not heeded: a name too many costs at worst a compile, and one too few gives stale
/// PTX. Empty if a macro names a header.
std::optional<std::vector<std::string>> included_names(std::string_view source) {
  constexpr std::string_view kWord = "include";
  const std::string joined = spliced(source);
  const std::string_view text = joined;
  std::vector<std::string> names;
  for (size_t at = text.find(kWord); at != kNotFound; at = text.find(kWord, at + 1)) {
    std::string_view rest = text.substr(at + kWord.size());
    if (rest.starts_with("_next")) rest.remove_prefix(5);
    skip_blanks(rest);
    if (rest.starts_with('(')) rest.remove_prefix(1);
    skip_blanks(rest);
    if (rest.starts_with('"') || rest.starts_with('<')) {
      names.emplace_back(
          rest.substr(1, rest.find_first_of(rest[0] == '<' ? ">\n" : "\"\n", 1) - 1));
    } else if (follows_leading_hash(text.substr(0, at))) {
      return std::nullopt;
    }
  }
  return names;
}

/// Writes down, in the order met, what each #include finds in each folder it may search.
class Manifest {
 public:
  explicit Manifest(const std::vector<fs::path>& include_dirs) : include_dirs_(include_dirs) {}

  const std::map<std::string, std::string>& mended_headers() const { return mended_; }

  void add(std::string_view part) { text_ += fmt::format("{}:{}", part.size(), part); }
  std::string hash() const { return hash_of(text_); }

  /// False if the headers that this plain text reaches cannot be told.
  bool add_source(std::string_view text, const std::optional<fs::path>& folder) {
    add(hash_of(text));
    const auto names = included_names(text);
    return names && std::ranges::all_of(*names, [&](const std::string& name) {
             const auto add_from = [&](const fs::path& each) {
               return add_header(name, each / name);
             };
             return (!folder || add_from(*folder)) && std::ranges::all_of(include_dirs_, add_from);
           });
  }

 private:
  bool add_header(const std::string& name, const fs::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      add("absent");
      return true;
    }
    // A link to a header in another folder has other neighbours, so the folder counts too.
    struct stat folder{};
    ::stat(path.parent_path().c_str(), &folder);
    const auto [known, is_new] =
        seen_.try_emplace({status.st_dev, status.st_ino, folder.st_ino}, seen_.size());
    Header& header = known->second;
    add(fmt::to_string(header.number));
    if (is_new) {
      const std::string saved = read_file(path);
      header.text = as_plain_text(saved);
      header.is_mended = header.text != saved;
    }
    if (names_.insert(name).second && header.is_mended) {
      const std::string full = path.lexically_normal();
      mended_[name] = full.find('"') == kNotFound ? fmt::format("#include \"{}\"\n", full)
                                                  : fmt::format("#include <{}>\n", full);
      mended_[full] = header.text;
    }
    return !is_new || add_source(header.text, path.parent_path());
  }

  struct Header {
    size_t number;
    std::string text;
    bool is_mended = false;
  };

  const std::vector<fs::path>& include_dirs_;
  std::map<std::tuple<dev_t, ino_t, ino_t>, Header> seen_;
  std::set<std::string> names_;  ///< A name means the first file that it was found as.
  std::map<std::string, std::string> mended_;
  std::string text_;
};

bool brings_in_files(const std::string& option) {
  return option.starts_with("-I") || option.starts_with("-include") ||
         option.starts_with("--include-path") || option.starts_with("--pre-include");
}

}  // namespace

std::string as_plain_text(std::string_view saved) {
  std::string text(saved.substr(saved.starts_with("\xef\xbb\xbf") ? 3 : 0));
  for (size_t at = text.find('\r'); at != kNotFound; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

Dependencies dependencies_of(const Source& source, std::string_view compiler_identity) {
  Manifest manifest(source.include_dirs);
  manifest.add(compiler_identity);
  manifest.add(fmt::format("{} {} {} {}", source.architecture, source.include_dirs.size(),
                           source.options.size(), source.entries.size()));
  manifest.add(fs::path(source.name).filename().string());
  for (const std::string& option : source.options) manifest.add(option);
  for (const std::string& entry : source.entries) manifest.add(entry);
  try {
    if (manifest.add_source(source.text, std::nullopt) &&
        std::ranges::none_of(source.options, brings_in_files))
      return {manifest.hash(), manifest.mended_headers()};
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // An unreadable header is the compiler's to report, if it is needed.
  }
  return {std::nullopt, manifest.mended_headers()};
}

}  // namespace adjudge::device
