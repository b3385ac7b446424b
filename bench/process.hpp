// Runs another program to its end, and measures it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adjudge::bench {

struct Usage {
  std::string printed;  ///< Standard output and standard error.
  double wall_seconds = 0;
  double cpu_seconds = 0;
  double peak_mib = 0;
};

/// Throws CannotRun, with the last line that it printed, unless it starts and exits with 0.
Usage run_measured(std::vector<std::string> command, const std::filesystem::path& scratch);

}  // namespace adjudge::bench
