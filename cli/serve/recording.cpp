#include "cli/serve/recording.hpp"

#include <fmt/format.h>

#include "cli/serve/check.hpp"
#include "cli/serve/check_reports.hpp"
#include "cli/setup.hpp"
#include "properties/tape/script.hpp"
#include "reports/merge.hpp"
#include "reports/terminal.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

Message judge_recording(const JsonNode& call, const Message&) {
  const properties::tape::Script script(call.at("folder").text(), call.at("name").text(),
                                        call.at("patterns").texts());
  const Setup setup{.impl = "warp-cuda",
                    .device = call.at("device").text(),
                    .architecture = call.at("arch").text(),
                    .python = call.at("python").text()};
  const auto implementation = properties::tape::for_recorded_kernels(setup.open());
  Run run{.implementation = implementation->describe(),
          .seed = call.at("seed").unsigned_integer(),
          .tier = call.at("tier").text()};
  if (const std::string waivers = call.at("waivers").text(); !waivers.empty())
    run.waivers = reports::load_waivers(waivers, run.implementation);
  const properties::RunOptions options{.seed = run.seed, .out = call.at("out").text()};
  run.records = properties::run(*implementation, script.kernels, options);
  std::ranges::move(script.judge_tapes(options), std::back_inserter(run.records));
  run.planned = run.records.size();
  excuse_as_asked(call, run);
  reports::sort_run(run);

  const reports::Report report(run, options.out);
  reports::CheckSummary summary{.passed = report.total.count(Verdict::pass)};
  for (const Record* record : report.failures) {
    summary.failures.push_back({.id = record->id,
                                .direction = record->direction,
                                .message = reports::diagnostic_of(*record, report, false),
                                .file = options.out / record->counterexample});
    summary.text += summary.failures.back().message + "\n";
  }
  for (const reports::Account::Entry& entry : report.account.open())
    summary.not_judged.push_back(fmt::format("{}: {}", entry.subject(), entry.reason()));
  summary.text += fmt::format("{}{}{}: {}\n", reports::account_text(report, false),
                              reports::gaps_text(report, false), report.headline, report.tally);
  return reply_to_check(call, run, summary);
}

}  // namespace

void serve_recordings(Client& client) { client.on("recording", judge_recording); }

}  // namespace adjudge::cli
