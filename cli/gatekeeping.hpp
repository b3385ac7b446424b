// From finished records to reports and an exit status: the steps that `check` and `report` share.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/io/output_folder.hpp"
#include "reports/baseline.hpp"
#include "reports/terminal.hpp"

namespace adjudge::cli {

class Gatekeeping {
 public:
  /// --baseline, --update-baseline, --waivers and --out.
  std::vector<Option> options();
  const std::filesystem::path& out() const { return folder_->path(); }

  /// Takes the output folder and clears it of old reports, unless the run is read from there. It
  /// comes first, so that a run that cannot start leaves nothing to be taken for its own. `sources`
  /// are the other files that the command reads. Throws InputError or CannotRun.
  void claim_folder(std::vector<std::filesystem::path> sources,
                    const std::vector<std::filesystem::path>& runs = {});
  /// The same, for a command line that was refused. It creates no folder.
  void abandon(std::vector<std::filesystem::path> sources,
               const std::vector<std::filesystem::path>& runs = {});
  /// Reads the baseline and waivers, so that a mistake costs no run. If there is either, it takes
  /// the place of every excuse that `run` has. `run` needs no records yet. Throws InputError.
  void prepare(Run& run);
  /// Whether the baseline has this result as a failure, or is about to.
  bool expects_failure(const Record& record) const;
  /// Whether the baseline has this result, and not as a failure, and is to stay so.
  bool expects_no_failure(const Record& record) const;
  /// Whether the baseline has any result that the run answers for.
  bool expects_results(const Run& run) const;
  /// Lets an unfinished run have its reports, and leave the baseline as it is.
  void update_only_if_whole(const Run& run);
  /// Applies them, writes the reports and prints the summary. `planned` are all shards' results.
  void conclude(Run& run, const std::set<reports::ResultKey>& planned,
                std::string (*summarize)(const reports::Report&, bool) = reports::summary_of);

 private:
  std::string baseline_file_;
  bool update_baseline_ = false;
  std::string waivers_file_;
  std::string out_ = "out";
  std::optional<OutputFolder> folder_;
  std::optional<reports::Baseline> baseline_;
};

/// The one place where a concluded run becomes a status. Throws CannotRun if it neither passed nor
/// failed.
ExitStatus exit_status(const Run& run);

}  // namespace adjudge::cli
