// The other programs that adjudge is measured against.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "bench/figure.hpp"
#include "core/model/case.hpp"
#include "core/process/child_process.hpp"

namespace adjudge::bench {

/// share/adjudge/bench in this installation.
std::filesystem::path peers_folder();

struct PeerTime {
  std::string name;  ///< With its version.
  double seconds = 0;
};

/// The peers that are written in Python. One process serves them all, as PyTorch is slow to start.
class PythonPeers {
 public:
  PythonPeers(std::filesystem::path python, std::filesystem::path folder)
      : python_(std::move(python)), folder_(std::move(folder)) {}

  /// Has a module of peers_folder() do the work of a case. Throws CannotRun if it cannot.
  PeerTime time(const std::string& module, const Case& c);

 private:
  std::filesystem::path python_;
  std::filesystem::path folder_;
  std::optional<ChildProcess> process_;
};

/// Throws CannotRun, with the last line that it printed, unless it starts and exits with 0.
Finished run_measured(const std::vector<std::string>& command);

/// Calls `measure`. If its peer cannot run here, the figure's note says why.
void try_peer(Figure& figure, const std::function<void()>& measure);

}  // namespace adjudge::bench
