// adjudge check: the gate.
#include <fmt/format.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/gatekeeping.hpp"
#include "cli/interrupts.hpp"
#include "cli/selection.hpp"
#include "cli/setup.hpp"
#include "cli/user_kernels.hpp"
#include "cli/warp_scripts.hpp"
#include "core/error.hpp"
#include "properties/runner.hpp"
#include "reports/journal.hpp"
#include "reports/publish.hpp"
#include "reports/terminal.hpp"

namespace adjudge::cli {
namespace {

using properties::Property;
using properties::Task;

struct CheckArguments {
  Setup setup;
  Gatekeeping gatekeeping;
  UserKernels user_kernels;
  std::vector<std::string> patterns;
  std::vector<std::string> cases;
  std::string tier = "quick";
  std::string shard = "1/1";
  uint64_t seed = 1;
  uint64_t jobs = 0;
};

ExitStatus check(CheckArguments& arguments) {
  watch_interrupts();
  Run run{.seed = arguments.seed,
          .tier = arguments.tier,
          .patterns = arguments.patterns,
          .replay_flags = arguments.setup.flags()};
  parse_shard(arguments.shard, run);
  properties::RunOptions options{.tier = properties::parse_tier(run.tier),
                                 .seed = run.seed,
                                 .jobs = checked_jobs(arguments.jobs),
                                 .out = arguments.gatekeeping.out()};
  const bool own_kernels = arguments.user_kernels.are_chosen();
  const std::vector<Property> selected =
      own_kernels               ? arguments.user_kernels.select(arguments.cases, run.patterns)
      : arguments.cases.empty() ? properties::select(run.patterns, options.tier)
                                : load_cases(arguments.cases, run.patterns);
  if (own_kernels || !arguments.cases.empty()) {
    // Against a baseline, a run of a user's files answers for those alone.
    run.patterns.clear();
    for (const Property& property : selected) run.patterns.push_back(property.id());
  }

  const std::unique_ptr<Implementation> implementation = arguments.setup.open();
  run.implementation = implementation->describe();
  const std::vector<Task> all = properties::plan(selected, run.implementation.capabilities);
  const std::vector<Task> share = properties::shard_of(all, run.shard, run.shards);
  run.selection = properties::fingerprint(all);
  run.planned = share.size();
  arguments.gatekeeping.prepare(run);

  reports::remove_reports(options.out);
  reports::Journal journal(options.out, run);
  // The journal is always up to date, so all that is left to do on a signal is to say where it is.
  set_last_words(
      fmt::format("\nadjudge: interrupted; `adjudge report` reads the finished results from {}\n",
                  journal.path().string()));
  {
    reports::Progress progress;
    options.on_record = [&](const Record& record, size_t done, size_t total) {
      journal.append(record);
      progress.update(record, done, total);
    };
    run.records = properties::run(*implementation, share, options);
  }
  if (arguments.setup.is_warp())
    save_warp_scripts(run, options.out, arguments.setup.python_options());
  std::set<reports::ResultKey> planned;
  for (const Task& task : all) planned.emplace(task.id, task.direction);
  arguments.gatekeeping.conclude(run, planned);
  journal.remove();
  return exit_status(run);
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  std::vector<Option> options = arguments->setup.options();
  options.insert(
      options.end(),
      {{"patterns", &arguments->patterns,
        "Globs or prefixes of op/variant/suite/name; all by default", "PATTERN"},
       {"--tier", &arguments->tier, "How much to run", "TIER", {"quick", "full", "soak"}},
       {"--seed", &arguments->seed, "Chooses the random cases; 1 by default", "N"},
       {"--jobs", &arguments->jobs, "Threads; one a core by default", "N"},
       {"--shard", &arguments->shard, "Run one of N equal parts, counted from 1", "I/N"},
       {"--case", &arguments->cases, "Judge this case file instead of the suites; may be repeated",
        "FILE"}});
  for (const Option& option : arguments->user_kernels.options()) options.push_back(option);
  for (const Option& option : arguments->gatekeeping.options()) options.push_back(option);
  return {.name = "check",
          .summary = "Judge kernels against the reference",
          .examples =
              "  adjudge check                                  every family, quick tier\n"
              "  adjudge check texture --tier full --seed 7     every texture variant\n"
              "  adjudge check '*/boundary/border-half-texel'   one named case\n"
              "  adjudge check --kernels my-kernels             a changed copy of the kernels\n"
              "  adjudge check --case my-case.json              your own data, or a saved failure\n"
              "  adjudge check --kernel mine.py                 your own Warp kernels\n"
              "  adjudge check --baseline baseline.json         fail on whatever got worse\n"
              "  adjudge check texture --impl torch             judge LibTorch instead\n"
              "  adjudge check volume --impl warp               or NVIDIA Warp\n"
              "  adjudge check --impl python:mine.py            or your own Python",
          .options = options,
          .run = [arguments] { return check(*arguments); }};
}

}  // namespace adjudge::cli
