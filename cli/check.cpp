// adjudge check: the gate.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "cli/commands.hpp"
#include "cli/setup.hpp"
#include "core/case_file.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/pattern.hpp"
#include "properties/runner.hpp"
#include "reports/publish.hpp"
#include "reports/summary.hpp"
#include "reports/terminal.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;
using properties::Property;

constexpr uint64_t kMostJobs = 1024;

struct Arguments {
  Setup setup;
  std::vector<std::string> patterns;
  std::vector<std::string> cases;
  std::string tier = "quick";
  std::string shard = "1/1";
  std::string out = "out";
  uint64_t seed = 1;
  uint64_t jobs = 0;
};

properties::RunOptions run_options(const Arguments& arguments) {
  if (arguments.jobs > kMostJobs)
    throw InputError(fmt::format("--jobs is {}; the limit is {}", arguments.jobs, kMostJobs));
  if (arguments.out.empty()) throw InputError("--out is empty; it must name a folder");
  properties::RunOptions options{.tier = properties::parse_tier(arguments.tier),
                                 .seed = arguments.seed,
                                 .jobs = static_cast<int>(arguments.jobs),
                                 .shard = 0,
                                 .shards = 0,
                                 .out = arguments.out};
  const char* end = arguments.shard.data() + arguments.shard.size();
  const char* slash = std::from_chars(arguments.shard.data(), end, options.shard).ptr;
  const bool whole =
      slash != end && *slash == '/' && std::from_chars(slash + 1, end, options.shards).ptr == end;
  if (!whole || options.shard < 1 || options.shard > options.shards) {
    throw InputError(
        fmt::format("--shard is '{}'; expected I/N with I from 1 to N", arguments.shard));
  }
  return options;
}

std::vector<Property> load_cases(const Arguments& arguments) {
  std::vector<Property> loaded;
  std::set<std::string> names;
  for (const fs::path path : arguments.cases) {
    std::string name = path.stem();
    for (int copy = 2; !names.insert(name).second; ++copy)
      name = fmt::format("{}-{}", path.stem().string(), copy);
    Property property = properties::property_of_case(name, load_case(path).value);
    const auto selects = [&](const std::string& pattern) {
      return matches(pattern, property.id());
    };
    if (arguments.patterns.empty() || std::ranges::any_of(arguments.patterns, selects))
      loaded.push_back(std::move(property));
  }
  if (loaded.empty()) throw CannotRun("no pattern matches the id of a --case file");
  return loaded;
}

/// Finds an unusable folder before the run, and leaves no older report to be taken for this one's.
void prepare_output(const fs::path& out) {
  std::error_code error;
  fs::create_directories(out, error);
  if (error) throw InputError(fmt::format("--out {}: {}", out.string(), error.message()));
  reports::remove_reports(out);
}

ExitStatus check(const Arguments& arguments) {
  properties::RunOptions options = run_options(arguments);
  const std::vector<Property> selected = arguments.cases.empty()
                                             ? properties::select(arguments.patterns, options.tier)
                                             : load_cases(arguments);
  const std::unique_ptr<Implementation> implementation = arguments.setup.open();
  Run run{
      .implementation = implementation->describe(), .seed = arguments.seed, .tier = arguments.tier};
  prepare_output(options.out);
  {
    reports::Progress progress;
    options.on_record = [&](const Record& record, size_t done, size_t total) {
      progress.update(record, done, total);
    };
    run.records = properties::run(*implementation, selected, options);
  }
  run.replay_flags = arguments.setup.flags();
  run.shard = options.shard;
  run.shards = options.shards;
  run.planned = run.records.size();
  reports::write_reports(run, options.out);
  fmt::print("{}", reports::summary_of(run, options.out, reports::wants_colour()));

  const reports::Summary summary(run.records);
  if (summary.failures() > 0) return kFindings;
  if (summary.count(Verdict::pass) == 0)
    throw CannotRun("nothing passed, so nothing is shown to be right");
  return kClean;
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->setup.options({"cuda", "torch"});
  options.insert(
      options.end(),
      {{"patterns", &arguments->patterns,
        "Globs or prefixes of op/variant/suite/name; all by default", "PATTERN"},
       {"--tier", &arguments->tier, "How much to run", "TIER", {"quick", "full", "soak"}},
       {"--seed", &arguments->seed, "Chooses the random cases; 1 by default", "N"},
       {"--jobs", &arguments->jobs, "Threads; one a core by default", "N"},
       {"--shard", &arguments->shard, "Run one of N equal parts, counted from 1", "I/N"},
       {"--case", &arguments->cases, "Judge this case file instead of the suites; may be repeated",
        "FILE"},
       {"--out", &arguments->out, "Where report.json and failing cases go", "DIR"}});
  return {.name = "check",
          .summary = "Judge kernels against the reference",
          .examples =
              "  adjudge check                                  every family, quick tier\n"
              "  adjudge check texture --tier full --seed 7     every texture variant\n"
              "  adjudge check '*/boundary/border-half-texel'   one named case\n"
              "  adjudge check --kernels my-kernels             a changed copy of the kernels\n"
              "  adjudge check --case my-case.json              your own data, or a saved failure\n"
              "  adjudge check texture --impl torch             judge LibTorch instead",
          .options = options,
          .run = [arguments] { return check(*arguments); }};
}

}  // namespace adjudge::cli
