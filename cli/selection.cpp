#include "cli/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/io/text.hpp"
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
  const std::vector<std::string> parts = split(text, "/");
  run.shard = number_from<size_t>(parts.front()).value_or(0);
  run.shards = number_from<size_t>(parts.back()).value_or(0);
  if (parts.size() != 2 || run.shard < 1 || run.shard > run.shards) {
    throw InputError(fmt::format("--shard is '{}'; expected I/N with I from 1 to N", text));
  }
}

std::pair<std::string, std::string> setting_of(std::string_view option, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
    throw InputError(fmt::format("{} is '{}'; expected NAME=VALUE", option, text));
  return {text.substr(0, equals), text.substr(equals + 1)};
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
