// From finished records to reports and an exit status: the steps that `check` and `report` share.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "reports/baseline.hpp"

namespace adjudge::cli {

class Gatekeeping {
 public:
  /// --baseline, --update-baseline, --waivers and --out.
  std::vector<Option> options();
  std::filesystem::path out() const { return out_; }

  /// Reads the baseline and waivers and checks the output folder, so that a mistake costs no run.
  /// `run` needs no records yet. Throws InputError.
  void prepare(Run& run);
  /// Applies them, writes the reports and prints the summary. `planned` are all shards' results.
  void conclude(Run& run, const std::set<reports::ResultKey>& planned);

 private:
  std::string baseline_file_;
  bool update_baseline_ = false;
  std::string waivers_file_;
  std::string out_ = "out";
  std::optional<reports::Baseline> baseline_;
};

/// Of a concluded run. Throws CannotRun if it neither passed nor failed.
ExitStatus exit_status(const Run& run);

}  // namespace adjudge::cli
