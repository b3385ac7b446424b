#include "reports/waivers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "core/io/json.hpp"
#include "core/io/text.hpp"
#include "core/model/pattern.hpp"
#include "reports/json.hpp"

namespace adjudge::reports {
namespace {

constexpr int kWaiverSchema = 1;

/// People write these, so a slip is refused.
struct HandWritten {};

void json_fields(JsonFields& field, Waiver& waiver, HandWritten) {
  json_fields(field, waiver);
  field.refuse_others();
}

bool glob(const std::string& pattern, const std::string& text) {
  return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool describes(const Waiver& waiver, const Diagnostic& diagnostic) {
  return glob(fmt::format("*{}*", waiver.saying),
              fmt::format("{}\n{}\n", diagnostic.where, fmt::join(diagnostic.lines, "\n")));
}

/// Whether the waiver excuses any of the record's failures or gaps.
bool waive(const Waiver& waiver, Record& record) {
  bool needed = false;
  if ((fails_gate(record.verdict) || record.verdict == Verdict::waived) &&
      describes(waiver, record.diagnostic)) {
    needed = true;
    if (record.verdict != Verdict::waived) {
      record.unwaived = std::exchange(record.verdict, Verdict::waived);
      record.excuse = waiver.reason;
    }
  }
  for (Gap& gap : record.gaps) {
    if (gap.declined || !describes(waiver, {"not judged: " + gap.what, {gap.why}})) continue;
    needed = true;
    if (gap.is_open()) gap.excuse = waiver.reason;
  }
  return needed;
}

}  // namespace

std::vector<Waiver> load_waivers(const std::filesystem::path& path,
                                 const Description& implementation) {
  const JsonNode file = JsonNode::load(path);
  if (!file.is_list()) {
    file.allow_keys({"schema", "waivers"});
    file.schema(kWaiverSchema);
  }
  const auto is_installed = [&](const std::string& version) {
    return glob(version, implementation.version);
  };
  std::vector<Waiver> waivers;
  for (const JsonNode& entry : (file.is_list() ? file : file.at("waivers")).items()) {
    auto waiver = entry.as<Waiver>(HandWritten());
    for (const auto& [key, value] : entry.members()) {
      if (value.text().find_first_not_of(" \t\r\n") == std::string::npos)
        value.fail("must not be empty");
      if (key == "direction") value.choice({"forward", "adjoint"});
    }
    if (!glob(waiver.device, "emulator") && !glob(waiver.device, "gpu") &&
        !glob(waiver.device, "cpu")) {
      entry.at("device").fail(
          fmt::format("'{}' matches no device; expected emulator, gpu, cpu or *", waiver.device));
    }
    if (glob(waiver.implementation, implementation.name) &&
        glob(waiver.device, implementation.device) &&
        (waiver.version.empty() || std::ranges::any_of(split(waiver.version, "|"), is_installed)))
      waivers.push_back(std::move(waiver));
  }
  return waivers;
}

bool covers(const Waiver& waiver, const Record& record) {
  return matches(waiver.pattern, record.id) &&
         (waiver.direction.empty() || waiver.direction == name_of(record.direction));
}

void forget_excuses(Run& run) {
  run.waivers.clear();
  for (Record& record : run.records) {
    if (record.verdict == Verdict::waived)
      record.verdict = std::exchange(record.unwaived, Verdict::fail);
    record.excuse.clear();
    for (Gap& gap : record.gaps) gap.excuse.clear();
  }
}

void apply_waivers(Run& run, const std::function<bool(const Waiver&)>& ran_in_full) {
  std::erase_if(run.objections,
                [](const Objection& objection) { return objection.kind == kStaleWaiver; });
  for (const Waiver& waiver : run.waivers) {
    int64_t ran = 0;
    bool needed = false;
    for (Record& record : run.records) {
      if (!covers(waiver, record)) continue;
      ran += record.verdict == Verdict::unsupported ? 0 : 1;
      needed = waive(waiver, record) || needed;
    }
    if (ran > 0 && !needed && run.is_whole() && ran_in_full(waiver)) {
      run.objections.push_back(
          {kStaleWaiver, waiver.pattern,
           fmt::format("none of its {} results fails{}; remove the waiver ({})", ran,
                       waiver.saying.empty() ? "" : " in that way", waiver.reason)});
    }
  }
}

}  // namespace adjudge::reports
