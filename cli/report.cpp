// adjudge report: merges shards and renders them.
#include "cli/commands.hpp"
#include "cli/counterexamples.hpp"
#include "cli/gatekeeping.hpp"
#include "reports/journal.hpp"
#include "reports/merge.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

struct ReportArguments {
  Gatekeeping gatekeeping;
  std::vector<std::string> files;
};

/// A folder stands for its journal or its report.
std::vector<fs::path> run_files(const ReportArguments& arguments) {
  std::vector<fs::path> files(arguments.files.begin(), arguments.files.end());
  for (fs::path& file : files) {
    if (fs::is_directory(file))
      file /= fs::exists(file / reports::kJournalName) ? reports::kJournalName : "report.json";
  }
  return files;
}

ExitStatus report(ReportArguments& arguments) {
  const std::vector<fs::path> files = run_files(arguments);
  arguments.gatekeeping.claim_folder({}, files);
  std::vector<reports::Part> parts;
  parts.reserve(files.size());
  for (const fs::path& file : files) parts.push_back({file, reports::load_run(file)});
  for (auto& [file, part] : parts)
    gather_counterexamples(part, fs::absolute(file).parent_path(), arguments.gatekeeping.out());
  Run run = reports::merge(parts);
  arguments.gatekeeping.prepare(run);
  arguments.gatekeeping.conclude(run, reports::keys_of(run));
  return exit_status(run);
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  std::vector<Option> options = arguments->gatekeeping.options();
  options.push_back({.name = "runs",
                     .target = &arguments->files,
                     .help = "Each shard's report.json or output folder",
                     .value_name = "RUN.json",
                     .required = true});
  return {
      .name = "report",
      .summary = "Merge shards into one run, and render its reports",
      .examples =
          "  adjudge report shard-*/report.json --out merged\n"
          "  adjudge report shard-* --baseline ci/baseline.json --out merged\n"
          "  adjudge report out/unfinished.jsonl --out partial    what a killed run had finished",
      .options = options,
      .run = [arguments] { return report(*arguments); },
      .abandon = [arguments] { arguments->gatekeeping.abandon({}, run_files(*arguments)); }};
}

}  // namespace adjudge::cli
