#include "cli/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "properties/suites/case_files.hpp"

namespace adjudge::cli {

namespace fs = std::filesystem;
using properties::Property;

std::vector<Property> load_cases(const std::vector<std::string>& files,
                                 const std::vector<std::string>& patterns,
                                 const std::function<void(Case&)>& complete) {
  std::vector<Property> loaded;
  std::set<std::string> names;
  std::vector<std::string> ids;
  for (const fs::path path : files) {
    std::string name = path.stem();
    for (int copy = 2; !names.insert(name).second; ++copy)
      name = fmt::format("{}-{}", path.stem().string(), copy);
    Property property = properties::property_of_file(name, path, complete);
    ids.push_back(property.id());
    const auto selects = [&](const std::string& pattern) {
      return matches(pattern, property.id());
    };
    if (patterns.empty() || std::ranges::any_of(patterns, selects))
      loaded.push_back(std::move(property));
  }
  require_matches(patterns, ids, "the id of a --case file");
  return loaded;
}

void parse_shard(const std::string& text, Run& run) {
  run.shard = run.shards = 0;
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, run.shard).ptr;
  const bool whole =
      slash != end && *slash == '/' && std::from_chars(slash + 1, end, run.shards).ptr == end;
  if (!whole || run.shard < 1 || run.shard > run.shards) {
    throw InputError(fmt::format("--shard is '{}'; expected I/N with I from 1 to N", text));
  }
}

int checked_jobs(uint64_t jobs) {
  constexpr uint64_t kMostJobs = 1024;
  if (jobs > kMostJobs)
    throw InputError(fmt::format("--jobs is {}; the limit is {}", jobs, kMostJobs));
  return static_cast<int>(jobs);
}

void require_matches(const std::vector<std::string>& patterns, const std::vector<std::string>& ids,
                     std::string_view lack) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(ids, [&](const std::string& id) { return matches(pattern, id); }))
      throw CannotRun(fmt::format("'{}' does not match {}", pattern, lack));
  }
}

}  // namespace adjudge::cli
