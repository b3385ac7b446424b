#include "cli/launch_records.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/pattern.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {

void add_launch_records(Run& run, const std::string& kernel, const device::LaunchResult& result,
                        std::vector<Gap> gaps) {
  const std::string stem = "launch/" + kernel;
  if (!result.unfinished.empty()) gaps.push_back({"", result.unfinished});
  // A waiver for the fault must not pass what never ran.
  if (result.stopped) gaps.push_back({"", "a fault stopped the kernel"});
  run.records.push_back({.id = stem + "/run",
                         .op = "launch",
                         .verdict = Verdict::pass,
                         .cases = 1,
                         .diagnostic = {"", result.notes},
                         .gaps = std::move(gaps)});
  for (size_t i = 0; i < result.findings.size(); ++i) {
    const device::FindingKey key =
        i < result.keys.size() ? result.keys[i] : device::FindingKey{"fault"};
    const std::string id = stem + "/" + key.kind + (key.place.empty() ? "" : "/" + key.place);
    auto record = std::ranges::find(run.records, id, &Record::id);
    if (record == run.records.end()) {
      record = run.records.insert(record,
                                  {.id = id, .op = "launch", .verdict = Verdict::fail, .cases = 1});
    }
    record->diagnostic.lines.push_back(result.findings[i]);
  }
  run.patterns = {stem};
  run.planned = run.records.size();
  reports::apply_waivers(run, [&](const Waiver& waiver) { return matches(stem, waiver.pattern); });
}

void print_launch_records(const Run& run) {
  for (const Record& record : run.records) {
    for (const std::string& line : record.diagnostic.lines) {
      if (record.verdict == Verdict::pass) {
        fmt::println(stderr, "note: {}", line);
      } else if (record.verdict == Verdict::waived) {
        fmt::println(stderr, "waived ({}): {}", record.excuse, line);
      } else {
        fmt::println("{}", line);
      }
    }
  }
  for (const Objection& objection : run.objections) {
    fmt::println("{} {}: {}", objection.kind, objection.id, objection.message);
  }
  if (run.outcome() != Run::Outcome::not_judged) return;
  for (const Gap& gap : run.records[0].gaps) {
    if (gap.is_open()) fmt::println(stderr, "NOT JUDGED {}: {}", run.records[0].id, gap.why);
  }
}

}  // namespace adjudge::cli
