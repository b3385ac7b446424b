#include "cli/serve/check_reports.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <ranges>

#include "core/ops/graph/graph.hpp"
#include "reports/json.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"

namespace adjudge::cli {
namespace {

bool is_of_check(const Record& record, const std::string& name) {
  if (record.op != graph::kOp) return record.id.ends_with("/script/" + name);
  return std::ranges::any_of(std::array{"/", ".config", ".gpu"}, [&](const char* after) {
    return record.id.starts_with(fmt::format("{}/{}{}", graph::kOp, name, after));
  });
}

double unix_time_of(const std::filesystem::path& file) {
  const auto time = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file));
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

void join_earlier_checks(Run& run, Run earlier, const Sharing& sharing) {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(earlier.records,
                               [&](const Record& record) { return is_of_check(record, name); });
  };
  const auto is_namesake = [&](const Record& record) { return is_of_check(record, sharing.name); };
  const auto text = [](const Record& record) { return reports::to_json(record); };
  if (sharing.replaces || std::ranges::equal(earlier.records | std::views::filter(is_namesake),
                                             run.records, {}, text, text)) {
    earlier.planned -= std::erase_if(earlier.records, is_namesake);
    // Only a check that fails leaves results out.
    if (std::ranges::none_of(earlier.records, &Record::fails_gate))
      earlier.planned = earlier.records.size();
  }
  std::string suffix;
  for (int number = 2; is_taken(sharing.name + suffix); ++number)
    suffix = fmt::format("-{}", number);
  for (Record& record : run.records) {
    const size_t end_of_name =
        record.op == graph::kOp ? graph::kOp.size() + 1 + sharing.name.size() : record.id.size();
    record.id.insert(end_of_name, suffix);
  }
  if (!earlier.records.empty() &&
      earlier.implementation.architecture != run.implementation.architecture)
    run.implementation.architecture.clear();
  run.planned += earlier.planned;
  std::ranges::move(earlier.records, std::back_inserter(run.records));
  for (const Waiver& waiver : earlier.waivers) {
    if (std::ranges::count(run.waivers, waiver) == 0) run.waivers.push_back(waiver);
  }
  reports::sort_run(run);
}

}  // namespace

void add_to_reports(Run run, const std::filesystem::path& out, const Sharing& sharing) {
  // The folder's own lock refuses a second run, so checks queue on this one.
  std::filesystem::create_directories(out / "cases");
  const Descriptor turn(::open((out / "cases").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::flock(turn.get(), LOCK_EX);
  const OutputFolder folder(out, reports::kRunFiles, {}, true);
  if (const auto file = out / "report.json";
      std::filesystem::exists(file) && unix_time_of(file) >= sharing.since)
    join_earlier_checks(run, reports::load_run(file), sharing);
  reports::write_reports(run, folder);
}

}  // namespace adjudge::cli
