// adjudge mutate: how much the gate would notice.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/selection.hpp"
#include "cli/setup.hpp"
#include "core/io/files.hpp"
#include "core/io/output_folder.hpp"
#include "core/model/error.hpp"
#include "properties/mutation/campaign.hpp"
#include "reports/mutation.hpp"
#include "reports/progress.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

struct MutateArguments {
  properties::mutation::Campaign campaign;
  std::string architecture;
  std::string kernels;
  std::string out = "out";
  uint64_t jobs = 0;
  uint64_t require = 100;
};

void check_arguments(const MutateArguments& arguments) {
  if (arguments.campaign.sample == 0) throw InputError("--sample is 0; it must be at least 1");
  if (arguments.require > 100)
    throw InputError(fmt::format("--require is {}; expected a percentage", arguments.require));
}

MutationRun run_campaign(const MutateArguments& arguments) {
  properties::mutation::Campaign campaign = arguments.campaign;
  campaign.kernels = kernels_folder(arguments.kernels);
  campaign.jobs = checked_jobs(arguments.jobs);
  reports::Progress progress;
  campaign.on_progress = [&](size_t done, size_t total) { progress.update(done, total); };
  return run(campaign);
}

ExitStatus mutate(const MutateArguments& arguments) {
  const std::array<OutputFile, 1> files{
      {{"mutation.json", "{\n \"schema\":?,\n \"device\":*\"population\":"}}};
  const OutputFolder folder(arguments.out, files);
  const fs::path report = folder / files[0].name;
  check_arguments(arguments);
  emulate(arguments.architecture);
  const MutationRun run = run_campaign(arguments);
  fmt::print("{}", reports::summary_of(run, report));
  write_file_atomically(report, reports::to_json(run));
  const reports::MutationTally tally(run);
  if (tally.total() == 0) throw CannotRun("no mutant loaded, so nothing was measured");
  return tally.reaches(arguments.require) && run.refuted_reasons.empty() ? kClean : kFindings;
}

}  // namespace

Command mutate_command() {
  const auto arguments = std::make_shared<MutateArguments>();
  return {
      .name = "mutate",
      .summary = "Plant small changes in the kernels' PTX, and count those that the gate catches",
      .examples =
          "  adjudge mutate                          1,000 mutants, shared among the families\n"
          "  adjudge mutate texture --sample 200     one family\n"
          "  adjudge mutate --seed 7 --require 95    exit with 0 if 95% are killed\n"
          "  adjudge mutate --kernels my-kernels     a changed copy of the kernels",
      .options = {{"patterns", &arguments->campaign.patterns,
                   "The quick tier's results that judge, and so the kernels; all by default",
                   "PATTERN"},
                  {"--seed", &arguments->campaign.seed,
                   "Chooses the cases and the sample; 1 by default", "N"},
                  {"--sample", &arguments->campaign.sample, "How many mutants; 1000 by default",
                   "N"},
                  {"--labelled", &arguments->campaign.labelled,
                   "Test the reasons in equivalents.json: draw only mutants that they cover"},
                  {"--require", &arguments->require,
                   "The least kill rate for exit status 0; 100 by default", "PERCENT"},
                  {"--jobs", &arguments->jobs, "Threads; one a core by default", "N"},
                  architecture_option(&arguments->architecture),
                  kernels_option(&arguments->kernels),
                  {"--out", &arguments->out, "Where mutation.json goes", "DIR"}},
      .run = [arguments] { return mutate(*arguments); }};
}

}  // namespace adjudge::cli
