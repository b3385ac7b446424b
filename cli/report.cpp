// adjudge report: merges shards and renders them.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/gatekeeping.hpp"
#include "core/io/case_file.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "properties/judge/runner.hpp"
#include "reports/journal.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

struct ReportArguments {
  Gatekeeping gatekeeping;
  std::vector<std::string> files;
};

/// A counterexample's path is relative to its report, so it has to move with it.
void gather_counterexamples(reports::Part& part, const fs::path& out) {
  const fs::path folder = fs::absolute(part.file).parent_path();
  if (fs::equivalent(folder, out)) return;
  for (Record& record : part.run.records) {
    if (record.counterexample.empty()) continue;
    const fs::path relative = fs::path(record.counterexample).lexically_normal();
    if (relative.is_absolute() || *relative.begin() == "..") {
      throw InputError(fmt::format("{}: the counterexample {} lies outside the report's folder",
                                   part.file.string(), record.counterexample));
    }
    try {
      const Case c = load_case(folder / relative).value;
      if (fs::exists(out / relative) ||
          std::ranges::count(reports::kRunFiles, relative.native(), &OutputFile::name) > 0) {
        record.counterexample = properties::save_counterexample(c, record, out);
      } else {
        save_case(c, out / relative);
      }
    } catch (const InputError& error) {
      fmt::print(stderr, "adjudge: {}; keep each shard's cases/ folder with its report\n",
                 error.what());
      continue;
    }
    const fs::path script = fs::path(relative).replace_extension(".py");
    const fs::path moved = fs::path(record.counterexample).replace_extension(".py");
    if (!fs::exists(folder / script)) continue;
    fs::copy_file(folder / script, out / moved, fs::copy_options::skip_existing);
    for (std::string& line : record.diagnostic.lines)
      line = replace_all(line, script.native(), moved.native());
  }
}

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
  for (reports::Part& part : parts) gather_counterexamples(part, arguments.gatekeeping.out());
  Run run = reports::merge(parts);
  arguments.gatekeeping.prepare(run);
  std::set<reports::ResultKey> planned;
  for (const Record& record : run.records) planned.emplace(record.id, record.direction);
  arguments.gatekeeping.conclude(run, planned);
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
