// adjudge session: makes one run of the checks of a pytest session. The plugin calls it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/counterexamples.hpp"
#include "cli/gatekeeping.hpp"
#include "core/io/json.hpp"
#include "reports/account.hpp"
#include "reports/json.hpp"
#include "reports/merge.hpp"
#include "reports/terminal.hpp"

namespace adjudge::cli {
namespace {

struct SessionArguments {
  Gatekeeping gatekeeping;
  std::string file;
  bool begin = false;
};

/// Each test may choose its own. It is empty unless all agree.
std::string architecture_of(const JsonNode& checks) {
  std::set<std::string> all;
  for (const JsonNode& item : checks.items())
    all.insert(JsonNode::parse(item.at("report").text()).at("architecture").text());
  return all.size() == 1 ? *all.begin() : "";
}

Run header_of_session(const JsonNode& session) {
  return {.implementation = {.name = "pytorch",
                             .device = session.at("device").text(),
                             .architecture = architecture_of(session.at("checks"))},
          .seed = session.at("seed").unsigned_integer(),
          .tier = session.at("tier").text(),
          .patterns = session.at("patterns").texts(),
          .replay_flags = session.at("flags").texts(),
          .selection = reports::kPytestSession,
          .planned = session.at("unfinished").unsigned_integer()};
}

/// Its failures and gaps are what its test asked for, unless the baseline has that result as sound.
void excuse_expected(Run& check, const Gatekeeping& gatekeeping) {
  check.planned = check.records.size();
  reports::note_vacuous_results(check);
  for (Record& record : check.records) {
    if (record.fails_gate() && !gatekeeping.expects_no_failure(record))
      record.excuse = reports::kExpectedByTest;
    for (Gap& gap : record.gaps) {
      if (gap.is_open()) gap.excuse = reports::kExpectedByTest;
    }
  }
}

/// The records come with the excuses that their tests saw, which may be from waivers of their own.
void add_checks(const JsonNode& checks, const Gatekeeping& gatekeeping, Run& run) {
  std::set<std::string> devices;
  for (const JsonNode& item : checks.items()) {
    Run check = reports::run_from_json(JsonNode::parse(item.at("report").text()));
    gather_counterexamples(check, item.at("out").text(), gatekeeping.out());
    if (item.at("expected").flag()) excuse_expected(check, gatekeeping);
    run.planned += check.planned;
    std::ranges::move(check.records, std::back_inserter(run.records));
    devices.insert(check.implementation.device_detail);
    run.implementation.capabilities = check.implementation.capabilities;
    for (const std::string& assumption : check.implementation.assumptions) {
      if (std::ranges::count(run.implementation.assumptions, assumption) == 0)
        run.implementation.assumptions.push_back(assumption);
    }
  }
  run.implementation.device_detail = fmt::to_string(fmt::join(devices, "; "));
  reports::sort_run(run);
  reports::require_distinct(run);
}

ExitStatus conclude_session(SessionArguments& arguments) {
  Gatekeeping& gatekeeping = arguments.gatekeeping;
  const JsonNode session = JsonNode::load(arguments.file);
  Run run = header_of_session(session);
  if (arguments.begin) gatekeeping.abandon({});
  gatekeeping.prepare(run);
  if (arguments.begin || (session.at("checks").size() == 0 && !gatekeeping.expects_results(run)))
    return kClean;

  gatekeeping.claim_folder({});
  add_checks(session.at("checks"), gatekeeping, run);
  gatekeeping.update_only_if_whole(run);
  gatekeeping.conclude(run, reports::keys_of(run), reports::brief_summary_of);
  // pytest's own status says whether the tests are content with that, and its summary says why not.
  const Run::Outcome outcome = run.outcome();
  return outcome == Run::Outcome::passed || outcome == Run::Outcome::nothing_passed ? kClean
                                                                                    : kFindings;
}

}  // namespace

Command session_command() {
  const auto arguments = std::make_shared<SessionArguments>();
  std::vector<Option> options = arguments->gatekeeping.options();
  options.push_back({"session", &arguments->file, "Its settings and checks", "FILE", {}, true});
  options.push_back({"--begin", &arguments->begin, "Only remove old reports, and read the files"});
  return {.name = "session",
          .summary = "Serves the pytest plugin",
          .options = options,
          .run = [arguments] { return conclude_session(*arguments); },
          .hidden = true};
}

}  // namespace adjudge::cli
