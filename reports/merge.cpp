#include "reports/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/model/error.hpp"

namespace adjudge::reports {
namespace {

auto key_of(const Record& record) { return std::tie(record.id, record.direction); }

void require_alike(const Part& first, const Part& other) {
  const auto same = [&](std::string_view what, const auto& a, const auto& b) {
    if (a == b) return;
    throw InputError(fmt::format("{} and {} are not of one run: their {} differ ({} and {})",
                                 first.file.string(), other.file.string(), what, a, b));
  };
  const Run& a = first.run;
  const Run& b = other.run;
  same("implementations", a.implementation.name, b.implementation.name);
  same("devices", a.implementation.device, b.implementation.device);
  if (!a.implementation.architecture.empty() && !b.implementation.architecture.empty())
    same("architectures", a.implementation.architecture, b.implementation.architecture);
  same("compilers", a.implementation.compiler, b.implementation.compiler);
  same("versions", a.implementation.version, b.implementation.version);
  same("seeds", a.seed, b.seed);
  same("tiers", a.tier, b.tier);
  same("numbers of shards", a.shards, b.shards);
  same("patterns", a.patterns, b.patterns);
  same("selections of results", a.selection, b.selection);
  if (a.implementation.code != b.implementation.code) {
    throw InputError(
        fmt::format("{} and {} are not of one run: they judged different code or case files",
                    first.file.string(), other.file.string()));
  }
  if (a.waivers != b.waivers)
    throw InputError(fmt::format("{} and {} ran with different waivers", first.file.string(),
                                 other.file.string()));
}

}  // namespace

void sort_run(Run& run) {
  std::ranges::sort(run.records, {}, key_of);
  std::ranges::sort(run.objections);
  run.objections.erase(std::ranges::unique(run.objections).begin(), run.objections.end());
}

void require_distinct(const Run& run) {
  if (const auto twice = std::ranges::adjacent_find(run.records, {}, key_of);
      twice != run.records.end()) {
    throw InputError(
        fmt::format("the {} result of {} is given twice", name_of(twice->direction), twice->id));
  }
}

Run merge(const std::vector<Part>& parts) {
  std::map<size_t, const Part*> by_shard;
  for (const Part& part : parts) {
    require_alike(parts.front(), part);
    if (const auto [held, added] = by_shard.emplace(part.run.shard, &part); !added) {
      throw InputError(fmt::format("shard {}/{} is given twice: {} and {}", part.run.shard,
                                   part.run.shards, held->second->file.string(),
                                   part.file.string()));
    }
  }
  const size_t shards = parts.front().run.shards;
  for (size_t shard = 1; shard <= shards; ++shard) {
    if (!by_shard.contains(shard))
      throw InputError(fmt::format("shard {}/{} is missing: only {} of the {} are given", shard,
                                   shards, by_shard.size(), shards));
  }

  Run whole = by_shard.at(1)->run;
  whole.shards = 1;
  for (size_t shard = 2; shard <= shards; ++shard) {
    const Run& run = by_shard.at(shard)->run;
    whole.planned += run.planned;
    whole.records.insert(whole.records.end(), run.records.begin(), run.records.end());
    whole.objections.insert(whole.objections.end(), run.objections.begin(), run.objections.end());
  }
  sort_run(whole);
  require_distinct(whole);
  return whole;
}

}  // namespace adjudge::reports
