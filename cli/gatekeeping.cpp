#include "cli/gatekeeping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "properties/suites/catalogue.hpp"
#include "reports/account.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"
#include "reports/terminal.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {

namespace fs = std::filesystem;

namespace {

/// Judged by what comes before any wildcard, so it errs towards yes.
bool may_overlap(const std::string& one, const std::string& other) {
  const auto start_of = [](const std::string& pattern) {
    return pattern.substr(0, pattern.find_first_of("*?[\\"));
  };
  return start_of(one).starts_with(start_of(other)) || start_of(other).starts_with(start_of(one));
}

/// Only a run of all that a waiver covers can show that it is no longer needed.
bool ran_in_full(const Run& run, const Waiver& waiver) {
  const auto may_leave_out = [&](const std::string& pattern) {
    return pattern.starts_with('!') && may_overlap(pattern.substr(1), waiver.pattern);
  };
  if (std::ranges::any_of(run.patterns, may_leave_out)) return false;
  const auto takes_in = [&](const std::string& pattern) {
    return matches(pattern, waiver.pattern);
  };
  if (run.patterns.empty() || std::ranges::any_of(run.patterns, takes_in)) return true;
  const auto is_its_kernel = [&](const Record& record) { return takes_in(variant_of(record.id)); };
  if (!run.source.empty()) return std::ranges::any_of(run.records, is_its_kernel);
  if (run.selection == reports::kPytestSession) return false;
  const auto ids_of = [&](const std::vector<std::string>& patterns) {
    std::set<std::string> ids;
    for (const auto& property : properties::select(patterns, properties::parse_tier(run.tier)))
      ids.insert(property.id());
    return ids;
  };
  try {
    return std::ranges::includes(ids_of(run.patterns), ids_of({waiver.pattern}));
  } catch (const std::runtime_error&) {
    return false;  // The run or the waiver is about results that are in no suite.
  }
}

}  // namespace

std::vector<Option> Gatekeeping::options() {
  return {
      {"--baseline", &baseline_file_, "Fail only on what is worse than in this baseline or report",
       "FILE"},
      {"--update-baseline", &update_baseline_, "Make this run the --baseline"},
      {"--waivers", &waivers_file_, "Failures and gaps to let pass, each with its reason", "FILE"},
      {"--out", &out_, "Where the reports and failing cases go", "DIR"}};
}

void Gatekeeping::claim_folder(std::vector<fs::path> sources, const std::vector<fs::path>& runs) {
  sources.insert(sources.end(), {baseline_file_, waivers_file_});
  const bool in_place = std::ranges::any_of(runs, [&](const fs::path& file) {
    return is_same_file(fs::absolute(file).parent_path(), out_);
  });
  folder_.emplace(out_, reports::kRunFiles, sources, in_place);
}

void Gatekeeping::abandon(std::vector<fs::path> sources, const std::vector<fs::path>& runs) {
  if (fs::is_directory(out_)) claim_folder(std::move(sources), runs);
}

void Gatekeeping::prepare(Run& run) {
  if (update_baseline_ && baseline_file_.empty())
    throw InputError("--update-baseline needs --baseline FILE");
  if (update_baseline_ && run.shards > 1)
    throw InputError(
        "one shard cannot update the baseline; do that when `adjudge report` merges them");
  if (!waivers_file_.empty() || !baseline_file_.empty()) reports::forget_excuses(run);
  if (!waivers_file_.empty())
    run.waivers = reports::load_waivers(waivers_file_, run.implementation);

  if (!baseline_file_.empty() && fs::exists(baseline_file_)) {
    baseline_ = reports::load_baseline(baseline_file_);
    reports::migrate(*baseline_, run);
    // An update by a whole run replaces everything, so the old settings do not matter.
    const std::string differences =
        update_baseline_ && run.patterns.empty() ? "" : reports::unlike(*baseline_, run);
    if (!differences.empty()) {
      throw InputError(
          fmt::format("{} cannot be compared with this run: it was made with {}. Run like with "
                      "like, or keep a baseline for each",
                      baseline_file_, differences));
    }
  } else if (!baseline_file_.empty() && !update_baseline_) {
    throw InputError(fmt::format("{}: no such file; --update-baseline creates it", baseline_file_));
  }
}

bool Gatekeeping::expects_failure(const Record& record) const {
  if (update_baseline_ || !baseline_) return update_baseline_;
  const auto known = baseline_->results.find({record.id, record.direction});
  return known != baseline_->results.end() && fails_gate(known->second.verdict);
}

bool Gatekeeping::expects_no_failure(const Record& record) const {
  return baseline_ && baseline_->results.contains({record.id, record.direction}) &&
         !expects_failure(record);
}

bool Gatekeeping::expects_results(const Run& run) const {
  return baseline_ && std::ranges::any_of(baseline_->results, [&](const auto& entry) {
           return reports::answers_for(run, entry.first, entry.second);
         });
}

void Gatekeeping::update_only_if_whole(const Run& run) {
  if (!update_baseline_ || run.is_whole()) return;
  fmt::print("{} is not updated: an unfinished run cannot be a baseline.\n", baseline_file_);
  update_baseline_ = false;
  baseline_.reset();
}

void Gatekeeping::conclude(Run& run, const std::set<reports::ResultKey>& planned,
                           std::string (*summarize)(const reports::Report&, bool)) {
  reports::note_vacuous_results(run);
  reports::apply_waivers(run, [&](const Waiver& waiver) { return ran_in_full(run, waiver); });
  if (update_baseline_) {
    if (run.is_cut_short()) throw InputError("an unfinished run cannot be a baseline");
    reports::update_baseline(run, baseline_, baseline_file_);
    baseline_ = reports::baseline_of(run);
    fmt::print("Updated {} with {} results.\n", baseline_file_, run.records.size());
  }
  if (baseline_) {
    // Shards may have made their own comparisons, which this one replaces.
    std::erase_if(run.objections, [](const Objection& objection) {
      return objection.kind != reports::kStaleWaiver;
    });
    if (const int changed = reports::compare(*baseline_, planned, run); changed > 0) {
      fmt::print(
          "The accuracy of {} results was not compared in full: their cases or bounds are not the "
          "baseline's. "
          "--update-baseline mends that.\n",
          changed);
    }
  }
  reports::sort_run(run);
  const reports::Report report = reports::write_reports(run, *folder_);
  fmt::print("{}", summarize(report, reports::wants_colour()));
}

ExitStatus exit_status(const Run& run) {
  const Run::Outcome outcome = run.outcome();
  if (outcome == Run::Outcome::failed) return kFindings;
  if (outcome == Run::Outcome::incomplete)
    throw CannotRun("the run was cut short, so it shows nothing to be right");
  if (outcome == Run::Outcome::not_judged)
    throw CannotRun("a part of what was asked for is not judged; the lines NOT JUDGED say which");
  // Whether anything passed is a question for the whole run, not for one shard.
  if (outcome == Run::Outcome::nothing_passed && run.shards == 1)
    throw CannotRun("nothing passed, so nothing is shown to be right");
  return kClean;
}

}  // namespace adjudge::cli
