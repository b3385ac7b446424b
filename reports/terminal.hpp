// What a person sees: progress, diagnostics and the closing summary.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "core/record.hpp"

namespace adjudge::reports {

/// Like a compiler's: what, where, how far, and the command that replays it. `out` is the folder
/// that counterexamples are relative to.
std::string diagnostic_of(const Record& record, const Run& run, const std::filesystem::path& out,
                          bool colour = false);

/// The first failures and objections, a table by op, the device, and the outcome as the last line.
std::string summary_of(const Run& run, const std::filesystem::path& out, bool colour = false);

/// Whether standard output is a terminal that wants colour.
bool wants_colour();

/// One line on standard error, redrawn in place, and silent unless that is a terminal.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(const Record& record, size_t done, size_t total);
  /// For work that makes no records.
  void update(size_t done, size_t total, const std::string& note = "");

 private:
  bool shown_;
  size_t failures_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace adjudge::reports
