// adjudge accuracy: how large the errors are, where the gate only asks whether they are in bounds.
#include "properties/judge/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/exhaustive.hpp"
#include "cli/selection.hpp"
#include "cli/setup.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "reports/publish.hpp"
#include "reports/sweep.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostCases = 100'000'000;
constexpr std::array<OutputFile, 2> kSweepFiles{
    {{"accuracy.json", reports::kJsonStart},
     {"accuracy.md", "# Accuracy: [[:upper:]][[:upper:]]"}}};

struct AccuracyArguments {
  Setup setup;
  std::vector<std::string> impls;
  std::vector<std::string> patterns;
  std::vector<std::string> files;
  std::string tier = "quick";
  std::string inputs = "typical";
  std::string out = "out";
  std::string shard;
  bool exhaustive = false;
  uint64_t cases = 50;
  uint64_t seed = 1;
  uint64_t jobs = 0;
};

/// One for each --impl. An option that only some of them take goes to those.
std::vector<Setup> setups_of(const AccuracyArguments& arguments) {
  if (arguments.impls.empty()) return {arguments.setup};
  std::vector<Setup> setups;
  for (const std::string& impl : arguments.impls) {
    if (std::ranges::count(arguments.impls, impl) > 1)
      throw InputError(fmt::format("--impl {} is given twice", impl));
    setups.emplace_back(arguments.setup).impl = impl;
  }
  const auto only_for = [&](std::string Setup::* option, const auto& takes) {
    if (std::ranges::none_of(setups, takes)) return;
    for (Setup& setup : setups) {
      if (!takes(setup)) setup.*option = Setup().*option;
    }
  };
  only_for(&Setup::kernels, [](const Setup& setup) { return setup.impl == "cuda"; });
  only_for(&Setup::device, [](const Setup& setup) { return setup.runs_cuda() || setup.is_warp(); });
  only_for(&Setup::architecture, [](const Setup& setup) { return setup.runs_cuda(); });
  only_for(&Setup::python, [](const Setup& setup) { return setup.runs_python(); });
  return setups;
}

std::vector<properties::Property> properties_of(const AccuracyArguments& arguments) {
  if (!arguments.files.empty()) return load_cases(arguments.files, arguments.patterns);
  auto chosen = properties::sweep_properties(
      properties::select(arguments.patterns, properties::parse_tier(arguments.tier)),
      arguments.inputs == "typical");
  std::vector<std::string> ids(chosen.size());
  std::ranges::transform(chosen, ids.begin(), &properties::Property::id);
  require_matches(arguments.patterns, ids,
                  "anything of the suite 'random', which sweeps draw from");
  return chosen;
}

ExitStatus exhaust(const AccuracyArguments& arguments) {
  if (arguments.impls.size() > 1 || !arguments.files.empty())
    throw InputError("--exhaustive takes one --impl, and no --case");
  return try_every_input(setups_of(arguments).front(), arguments.patterns,
                         arguments.shard.empty() ? "1/1" : arguments.shard,
                         checked_jobs(arguments.jobs), arguments.out);
}

ExitStatus accuracy(const AccuracyArguments& arguments) {
  if (arguments.exhaustive) return exhaust(arguments);
  const OutputFolder folder(arguments.out, kSweepFiles,
                            {arguments.files.begin(), arguments.files.end()});
  if (!arguments.shard.empty()) throw InputError("--shard needs --exhaustive");
  if (arguments.cases < 1 || arguments.cases > kMostCases)
    throw InputError(fmt::format("--cases is {}; expected 1 to {}", arguments.cases, kMostCases));
  const properties::SweepOptions options{.seed = arguments.seed,
                                         .cases = static_cast<int64_t>(arguments.cases),
                                         .jobs = checked_jobs(arguments.jobs),
                                         .out = arguments.out};
  const std::vector<Setup> setups = setups_of(arguments);
  const std::vector<properties::Property> chosen = properties_of(arguments);

  std::vector<std::unique_ptr<Implementation>> owners;
  std::vector<Implementation*> implementations;
  implementations.reserve(setups.size());
  for (const Setup& setup : setups)
    implementations.push_back(owners.emplace_back(setup.open()).get());
  Sweep sweep = properties::sweep(implementations, chosen, options);
  sweep.tier = arguments.tier;
  sweep.inputs = arguments.files.empty() ? arguments.inputs : "files";
  sweep.patterns = arguments.patterns;
  for (size_t i = 0; i < setups.size(); ++i) sweep.entrants[i].replay_flags = setups[i].flags();

  write_file_atomically(options.out / "accuracy.md", reports::to_markdown(sweep));
  write_file_atomically(options.out / "accuracy.json", reports::to_json(sweep));
  fmt::print("{}", reports::summary_of(sweep, options.out));
  if (std::ranges::any_of(sweep.entrants, &SweepEntrant::failed)) return kFindings;
  if (const std::string cause = reports::left_unmeasured(sweep); !cause.empty())
    throw CannotRun(cause);
  return kClean;
}

}  // namespace

Command accuracy_command() {
  const auto arguments = std::make_shared<AccuracyArguments>();
  std::vector<Option> options = arguments->setup.options();
  Option& impl = *std::ranges::find(options, "--impl", &Option::name);
  impl.target = &arguments->impls;
  impl.help = "An implementation to measure, cuda by default; repeat it to compare several";
  options.insert(
      options.end(),
      {{"patterns", &arguments->patterns,
        "Globs or prefixes of op/variant/random/name; all by default", "PATTERN"},
       {"--cases", &arguments->cases,
        fmt::format("Cases for each variant; {} by default", arguments->cases), "N"},
       {"--inputs",
        &arguments->inputs,
        "Ordinary data, or the extreme kinds too",
        "KIND",
        {"typical", "all"}},
       {"--tier", &arguments->tier, "Whose variants to measure", "TIER", {"quick", "full"}},
       {"--seed", &arguments->seed, "Chooses the random cases; 1 by default", "N"},
       {"--jobs", &arguments->jobs, "Threads; one a core by default", "N"},
       {"--case", &arguments->files, "Measure this case file instead; may be repeated", "FILE"},
       {"--exhaustive", &arguments->exhaustive, "Try all 2^32 inputs of a unary f32 math builtin"},
       {"--shard", &arguments->shard, "With --exhaustive: one of N parts, counted from 1", "I/N"},
       {"--out", &arguments->out, "Where accuracy.md, accuracy.json and the worst inputs go",
        "DIR"}});
  return {
      .name = "accuracy",
      .summary = "Measure errors in ULP over dense sweeps",
      .examples =
          "  adjudge accuracy                                    every family\n"
          "  adjudge accuracy texture --impl cuda --impl torch   side by side, on the same cases\n"
          "  adjudge accuracy '*/1d.f32x1.linear.border' --cases 5000\n"
          "  adjudge accuracy math.sin --exhaustive              every f32 input\n"
          "  adjudge accuracy --case my-case.json                your own data, or a worst input",
      .options = options,
      .run = [arguments] { return accuracy(*arguments); }};
}

}  // namespace adjudge::cli
