// Reads what the substitute tells of a program, shows it as it comes, and makes records of it.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>

#include "cli/run/call_sites.hpp"
#include "core/model/record.hpp"
#include "core/process/process.hpp"
#include "device/substitutes/log.hpp"
#include "reports/progress.hpp"

namespace adjudge::cli {

class Observer {
 public:
  /// `run` has its waivers, and gets the records.
  Observer(const std::filesystem::path& log, Run& run);

  /// Takes the messages that have come since the last call.
  void catch_up();
  /// Adds the program's own result, and its kernels.
  void conclude(const Ending& ending, int interrupted_by, bool may_launch_nothing);
  /// Whether its exit status is all that keeps the run from passing.
  bool only_the_program_failed() const;

 private:
  using Fields = std::vector<std::string>;
  struct Kernel {
    int64_t launches = 0;
    std::map<std::pair<std::string, int64_t>, bool> lines;  ///< Whether each was reached.
  };

  void take(substitutes::Topic topic, const Fields& fields);
  void take_finding(const Fields& fields, bool fails);
  void take_progress(const Fields& fields);
  int64_t add_kernels();
  void add(Record record);
  std::string with_sites(const std::string& text);

  std::ifstream log_;
  std::string unread_;
  Run& run_;
  CallSites call_sites_;
  std::map<std::string, Stack> stacks_;
  std::map<std::string, Kernel> kernels_;  ///< By their names in the PTX.
  std::set<std::string> seen_;
  std::vector<std::string> notes_;
  std::set<Gap> gaps_;
  bool stopped_ = false;
  std::optional<reports::Progress> progress_;
};

}  // namespace adjudge::cli
