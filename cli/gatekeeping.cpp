#include "cli/gatekeeping.hpp"

#include <fmt/format.h>

#include "cli/selection.hpp"
#include "core/error.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"
#include "reports/terminal.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {

namespace fs = std::filesystem;

std::vector<Option> Gatekeeping::options() {
  return {{"--baseline", &baseline_file_,
           "Fail only on what is worse than in this baseline or report", "FILE"},
          {"--update-baseline", &update_baseline_, "Make this run the --baseline"},
          {"--waivers", &waivers_file_, "Failures to let pass, each with its reason", "FILE"},
          {"--out", &out_, "Where the reports and failing cases go", "DIR"}};
}

void Gatekeeping::prepare(Run& run) {
  if (update_baseline_ && baseline_file_.empty())
    throw InputError("--update-baseline needs --baseline FILE");
  if (update_baseline_ && run.shards > 1)
    throw InputError(
        "one shard cannot update the baseline; do that when `adjudge report` merges them");
  if (!waivers_file_.empty())
    run.waivers = reports::load_waivers(waivers_file_, run.implementation);

  if (!baseline_file_.empty() && fs::exists(baseline_file_)) {
    baseline_ = reports::load_baseline(baseline_file_);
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

  create_output_folder(out_);
}

void Gatekeeping::conclude(Run& run, const std::set<reports::ResultKey>& planned) {
  reports::apply_waivers(run);
  if (update_baseline_) {
    if (run.records.size() < run.planned)
      throw InputError("an unfinished run cannot be a baseline");
    reports::update_baseline(run, baseline_file_);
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
          "The accuracy of {} results was not compared: their cases are not the baseline's. "
          "--update-baseline mends that.\n",
          changed);
    }
  }
  reports::sort_run(run);
  reports::write_reports(run, out_);
  fmt::print("{}", reports::summary_of(run, out_, reports::wants_colour()));
}

ExitStatus exit_status(const Run& run) {
  const Run::Outcome outcome = run.outcome();
  if (outcome == Run::Outcome::failed) return kFindings;
  if (outcome == Run::Outcome::incomplete)
    throw CannotRun("the run was cut short, so it shows nothing to be right");
  // Whether anything passed is a question for the whole run, not for one shard.
  if (outcome == Run::Outcome::nothing_passed && run.shards == 1)
    throw CannotRun("nothing passed, so nothing is shown to be right");
  return kClean;
}

}  // namespace adjudge::cli
