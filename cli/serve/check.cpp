#include "cli/serve/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/serve/check_explanation.hpp"
#include "cli/serve/check_function.hpp"
#include "cli/serve/check_reports.hpp"
#include "properties/judge/runner.hpp"
#include "reports/account.hpp"
#include "reports/baseline.hpp"
#include "reports/check_summary.hpp"
#include "reports/json.hpp"
#include "reports/merge.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

constexpr int kMostShrunkFailures = 2;
/// After a failure, so many results may show that the other direction is wrong too.
constexpr int kResultsAfterFailure = 3;

/// One file of waivers serves many tests, so no test can tell that one is stale.
void apply_shared_waivers(Run& run) {
  reports::apply_waivers(run, [](const Waiver&) { return false; });
}

/// A kernel that is wrong in every result may still be excused in every one.
bool is_acceptable(const Run& run) {
  if (run.outcome() != Run::Outcome::nothing_passed) return run.outcome() == Run::Outcome::passed;
  const reports::Account account(run);
  return account.open().empty() && !account.entries.at(reports::Account::State::excused).empty();
}

/// Where every right answer is zero, a pass shows nothing.
void note_blank_run(Run& run) {
  const auto is_blank = [](const Record& record) {
    return !fails_gate(record.verdict) && std::ranges::all_of(record.tensors, [](const auto& each) {
      return each.second.evidence == Evidence::blank;
    });
  };
  const auto passed = std::ranges::find(run.records, Verdict::pass, &Record::verdict);
  if (passed == run.records.end() || !std::ranges::all_of(run.records, is_blank)) return;
  passed->gaps.push_back({"the kernel",
                          "in every case the reference gives only zeros, or nothing, so a kernel "
                          "that computes nothing would pass; give other sizes, low or high"});
}

class FunctionCheck {
 public:
  FunctionCheck(Client& client, const JsonNode& call, const Message& whole)
      : client_(client),
        call_(call),
        function_(client, call, whole),
        run_{.implementation = function_.describe(),
             .seed = call.at("seed").unsigned_integer(),
             .tier = call.at("tier").text()},
        options_{.tier = properties::parse_tier(run_.tier),
                 .seed = run_.seed,
                 .out = call.at("out").text()} {
    if (const std::string waivers = call.at("waivers").text(); !waivers.empty())
      run_.waivers = reports::load_waivers(waivers, run_.implementation);
    options_.shrinks = std::bind_front(&FunctionCheck::announce, this);
  }

  Message answer() {
    if (call_.at("cases").size() > 0) {
      judge(function_.next_suites(), true);
    } else {
      judge_variants();
    }
    excuse_as_asked(call_, run_);
    return reply();
  }

 private:
  void judge_variants() {
    while (!first_failure_) {
      const std::vector<properties::Property> suites = function_.next_suites();
      if (suites.empty()) break;
      judge(suites, call_.at("exhaustive").flag());
    }
    note_blank_run(run_);
  }

  /// A wrong kernel fails in most results, so it stops soon after the first unless `exhaustive`.
  void judge(const std::vector<properties::Property>& suites, bool exhaustive) {
    std::vector<properties::Task> tasks =
        properties::plan(suites, run_.implementation.capabilities);
    std::ranges::stable_sort(tasks, {}, &properties::Task::property);
    run_.planned += tasks.size();
    options_.explain = Explainer{function_, suites, run_.seed, call_.at("declared").texts()};
    int left = kResultsAfterFailure;
    for (const properties::Task& task : tasks) {
      if (first_failure_ && (task.direction == first_failure_ || left-- <= 0)) continue;
      const Record& record = run_.records.emplace_back(properties::run(function_, task, options_));
      if (exhaustive || !counts_as_failure(record)) continue;
      // The backward pass needs the forward one, so it would crash or race in the same way.
      if (first_failure_ ||
          (task.direction == Direction::forward && record.diagnostic.where.empty()))
        left = 0;
      first_failure_ = task.direction;
    }
  }

  bool counts_as_failure(const Record& record) const {
    Run alone{.waivers = run_.waivers, .records = {record}};
    apply_shared_waivers(alone);
    return alone.records[0].fails_gate();
  }

  /// Shows one of the first failures at once. Returns whether it is one.
  bool announce(const Record& record) {
    if (shrunk_ == kMostShrunkFailures || !counts_as_failure(record)) return false;
    ++shrunk_;
    client_.ask(json_message({{"call", "failure"}, {"text", reports::diagnostic_of(record)}}));
    return true;
  }

  Message reply() {
    const std::string command = call_.at("replay").text();
    const auto replay = [&](const std::filesystem::path& file) {
      std::string keyword = fmt::format("cases=[{}]", Json(file).text());
      if (command.empty()) return keyword;
      return fmt::format("{}, or: {} {}", keyword, command, reports::shell_word(file));
    };
    reports::CheckWording wording{.seed = "d ", .replay = replay};
    const Message notes = client_.ask(json_message({{"call", "notes"}}));
    for (const std::string& note : JsonNode::parse(notes.header).at("notes").texts())
      wording.notes += reports::printable(note) + "\n";
    const reports::CheckSummary summary = reports::summarize_check(run_, options_.out, wording);
    reports::sort_run(run_);
    return reply_to_check(call_, run_, summary);
  }

  Client& client_;
  const JsonNode& call_;
  PythonFunction function_;
  Run run_;
  properties::RunOptions options_;
  std::optional<Direction> first_failure_;
  int shrunk_ = 0;
};

}  // namespace

void excuse_as_asked(const JsonNode& call, Run& run) {
  reports::note_vacuous_results(run);
  apply_shared_waivers(run);
  if (const std::string file = call.at("baseline").text(); !file.empty())
    reports::excuse_known(reports::load_baseline(file), run);
  if (call.at("accepts").flag()) reports::excuse_known(reports::baseline_of(run), run);
}

Message reply_to_check(const JsonNode& call, const Run& run, const reports::CheckSummary& summary) {
  const std::filesystem::path out = call.at("out").text();
  if (const std::optional<JsonNode> sharing = call.find("reports")) {
    add_to_reports(run, out,
                   {sharing->at("name").text(), sharing->at("replaces").flag(),
                    sharing->at("since").number()});
  }
  const auto failure = [](const reports::CheckSummary::Failure& each) {
    return Json::object({{"id", each.id},
                         {"direction", each.direction},
                         {"message", each.message},
                         {"file", each.file}});
  };
  Json sharpness = Json::object();
  for (const auto& [name, each] : summary.sharpness)
    sharpness.add(name, Json::list({each.best, each.typical, each.elements}));
  return json_message({{"ok", is_acceptable(run)},
                       {"passed", summary.passed},
                       {"summary", summary.text},
                       {"failures", Json::list_of(summary.failures, failure)},
                       {"not_judged", summary.not_judged},
                       {"sharpness", sharpness}},
                      reports::json_of(reports::Report(run, out)).document());
}

void serve_checks(Client& client) {
  client.on("check", [&client](const JsonNode& call, const Message& whole) {
    return FunctionCheck(client, call, whole).answer();
  });
}

}  // namespace adjudge::cli
