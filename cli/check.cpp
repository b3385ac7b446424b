// adjudge check: the gate.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/gatekeeping.hpp"
#include "cli/interrupts.hpp"
#include "cli/selection.hpp"
#include "cli/setup.hpp"
#include "cli/user_kernels.hpp"
#include "cli/user_script.hpp"
#include "cli/warp_scripts.hpp"
#include "core/io/case_file.hpp"
#include "core/io/hash.hpp"
#include "core/model/error.hpp"
#include "core/ops/program/options.hpp"
#include "properties/judge/runner.hpp"
#include "properties/suites/generate.hpp"
#include "reports/journal.hpp"
#include "reports/progress.hpp"

namespace adjudge::cli {
namespace {

using properties::Property;
using properties::Task;

struct CheckArguments {
  Setup setup{.impl = ""};
  Gatekeeping gatekeeping;
  UserKernels user_kernels;
  UserScript script;
  std::vector<std::string> patterns;
  std::vector<std::string> cases;
  std::string tier = "quick";
  std::string shard = "1/1";
  uint64_t seed = 1;
  uint64_t jobs = 0;
};

std::vector<std::filesystem::path> sources_of(const CheckArguments& arguments) {
  std::vector<std::filesystem::path> files(arguments.cases.begin(), arguments.cases.end());
  files.emplace_back(arguments.user_kernels.file);
  files.emplace_back(arguments.script.file);
  return files;
}

/// The cases of the --case files, as they are written.
std::vector<Case> cases_of(const std::vector<Property>& selected) {
  std::vector<Case> cases;
  for (const Property& property : selected) {
    if (property.suite == "case" && property.cases > 0)
      cases.push_back(properties::generate_case({property, Direction::adjoint, 0, 0}));
  }
  return cases;
}

bool is_users_program(const Case& c) {
  if (c.op != program::kRun) return false;
  if (c.params.has("built_in")) return !c.params.flag("built_in");
  // Earlier releases saved no mark. The suite's cases had these two names, and its own kernels.
  const std::string& name = c.params.text("name");
  if (name != "named.py" && name != "random.py") return true;
  return std::ranges::none_of(properties::catalogue().properties, [&](const Property& property) {
    return property.op == c.op && property.variant == c.params.text("kernel");
  });
}

/// A user's Warp kernel runs as Warp compiles it, so that is what a verdict on it must be about.
void choose_implementation(CheckArguments& arguments, const std::vector<Case>& cases, Run& run) {
  Setup& setup = arguments.setup;
  const bool for_warp = arguments.user_kernels.are_chosen() || !arguments.script.file.empty() ||
                        std::ranges::any_of(cases, is_users_program);
  if (setup.impl.empty() && for_warp && setup.kernels.empty()) {
    if (!std::ranges::all_of(cases, is_users_program))
      throw InputError(
          "the cases mix Warp kernels with other ops; judge them apart, or give --impl");
    setup.impl = "warp-cuda";
  }
  if (setup.impl.empty()) setup.impl = "cuda";
  run.replay_flags = setup.flags();
  if (for_warp && setup.impl == "cuda")
    run.replay_flags.insert(run.replay_flags.begin(), {"--impl", "cuda"});
}

/// Of the implementation, and of all that the user gave it to run.
std::string hash_of_code(const Description& implementation, const UserKernels& kernels,
                         const std::vector<Case>& cases) {
  std::string all = implementation.code;
  if (kernels.are_chosen()) {
    all += fmt::format("{} {} {} {} {} {}", hash_of_file(kernels.file), kernels.binds, kernels.dim,
                       kernels.tile_block, kernels.shapes, kernels.ranges);
    all += kernels.imports;
  }
  for (const Case& c : cases) all += hash_of_case(c);
  return hash_of(all);
}

/// What a script has done, or else the recorded tapes among the --case files.
properties::tape::Script script_of(CheckArguments& arguments, Run& run) {
  UserScript& script = arguments.script;
  if (script.file.empty()) {
    std::ranges::copy(script.arguments, std::back_inserter(arguments.patterns));
    run.patterns = arguments.patterns;
    properties::tape::Script saved;
    saved.tapes = take_tape_files(arguments.cases);
    return saved;
  }
  if (arguments.user_kernels.are_chosen() || !arguments.cases.empty())
    throw InputError("--script does not go with --kernel or --case");
  if (run.shards > 1) throw InputError("--script runs the script once, so it has no shards");
  return script.record(arguments.setup.python, run.patterns);
}

/// Saved tapes are judged as they were recorded, so nothing runs.
class RecordedWarp : public Implementation {
 public:
  Description describe() override {
    return {.name = "warp", .device = "cpu", .device_detail = "the CPU, as it was recorded"};
  }
  Outputs run(const Case&) override { throw Unsupported("it was not recorded"); }
};

ExitStatus check(CheckArguments& arguments) {
  watch_interrupts();
  arguments.gatekeeping.claim_folder(sources_of(arguments));
  Run run{.seed = arguments.seed, .tier = arguments.tier, .patterns = arguments.patterns};
  parse_shard(arguments.shard, run);
  properties::RunOptions options{.tier = properties::parse_tier(run.tier),
                                 .seed = run.seed,
                                 .jobs = checked_jobs(arguments.jobs),
                                 .out = arguments.gatekeeping.out()};
  const properties::tape::Script script = script_of(arguments, run);
  const bool own_kernels = arguments.user_kernels.are_chosen();
  const bool has_script = !arguments.script.file.empty();
  const bool only_tapes =
      !has_script && !own_kernels && !script.tapes.empty() && arguments.cases.empty();
  const std::vector<Property> selected =
      has_script || only_tapes ? script.kernels
      : own_kernels
          ? arguments.user_kernels.select(arguments.cases, run.patterns, arguments.setup.python)
      : arguments.cases.empty() ? properties::select(run.patterns, options.tier)
                                : load_cases(arguments.cases, run.patterns);
  if (has_script && run.patterns.empty()) {
    run.patterns = {"*/script/" + arguments.script.name()};
  } else if (has_script || only_tapes || own_kernels || !arguments.cases.empty()) {
    // Against a baseline, a run of a user's files answers for those alone.
    if (run.patterns.empty() && arguments.cases.empty())
      run.source = std::filesystem::path(arguments.user_kernels.file).lexically_normal();
    run.patterns.clear();
    for (const Property& property : selected) run.patterns.push_back(property.id());
    for (const properties::tape::TapeFile& tape : script.tapes) run.patterns.push_back(tape.id);
  }

  const std::vector<Case> cases = cases_of(selected);
  choose_implementation(arguments, cases, run);
  const std::unique_ptr<Implementation> implementation =
      only_tapes   ? std::make_unique<RecordedWarp>()
      : has_script ? properties::tape::for_recorded_kernels(arguments.setup.open())
                   : arguments.setup.open();
  run.implementation = implementation->describe();
  run.implementation.code = hash_of_code(run.implementation, arguments.user_kernels, cases);
  const std::vector<Task> all = properties::plan(selected, run.implementation.capabilities);
  if (!own_kernels && !has_script && !only_tapes) {
    std::vector<std::string> ids(all.size());
    std::ranges::transform(all, ids.begin(), &Task::id);
    require_matches(arguments.patterns, ids,
                    fmt::format("anything that applies to {}, which has no buffers or launches",
                                run.implementation.name));
  }
  const std::vector<Task> share = properties::shard_of(all, run.shard, run.shards);
  run.selection = properties::fingerprint(all);
  const bool has_tapes = run.shard == 1;
  run.planned = share.size() + (has_tapes ? script.tapes.size() + (script.rest ? 1 : 0) : 0);
  arguments.gatekeeping.prepare(run);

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
    options.on_failure = [&](const Record& record) {
      if (!arguments.gatekeeping.expects_failure(record)) progress.announce(record, run.waivers);
    };
    std::vector<Record> tapes = has_tapes ? script.judge_tapes(options) : std::vector<Record>();
    for (const Record& record : tapes) journal.append(record);
    run.records = properties::run(*implementation, share, options);
    std::ranges::move(tapes, std::back_inserter(run.records));
  }
  if (arguments.setup.is_warp())
    save_warp_scripts(run, options.out, arguments.setup.python_options());
  std::set<reports::ResultKey> planned = reports::keys_of(run);
  for (const Task& task : all) planned.emplace(task.id, task.direction);
  arguments.gatekeeping.conclude(run, planned);
  journal.remove();
  return exit_status(run);
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  std::vector<Option> options = arguments->setup.options();
  std::ranges::find(options, "--impl", &Option::name)->help +=
      "; cuda by default, and warp-cuda for your own Warp kernels";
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
  options.push_back(arguments->script.option());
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
              "  adjudge check --script sim.py -- --steps 3     a Warp script, with its tapes\n"
              "  adjudge check --baseline baseline.json         fail on whatever got worse\n"
              "  adjudge check texture --impl torch             judge LibTorch instead\n"
              "  adjudge check volume --impl warp               or NVIDIA Warp\n"
              "  adjudge check --impl python:mine.py            or your own Python",
          .options = options,
          .run = [arguments] { return check(*arguments); },
          .abandon = [arguments] { arguments->gatekeeping.abandon(sources_of(*arguments)); },
          .rest = &arguments->script.arguments};
}

}  // namespace adjudge::cli
