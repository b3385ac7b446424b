// Signs of life during long work, on standard error.
#pragma once

#include <chrono>
#include <set>
#include <string>
#include <thread>

#include "core/model/record.hpp"

namespace adjudge::reports {

/// On a terminal, one line that is redrawn in place. Elsewhere the Heartbeat gives its figures.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(const Record& record, size_t done, size_t total);
  /// For work that makes no records.
  void update(size_t done, size_t total, const std::string& note = "");
  /// Shows a failure that is yet to be shrunk, if it is one of the first few of their kinds. One
  /// that a waiver may excuse has to wait for the summary.
  void announce(const Record& record, const std::vector<Waiver>& waivers);

 private:
  bool shown_;
  size_t failures_ = 0;
  std::set<std::string> announced_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point drawn_;
};

/// While it lives, prints a line every 15 seconds, unless a Progress is being redrawn. It has its
/// own thread, so that one long launch or compile is not silent either.
class Heartbeat {
 public:
  explicit Heartbeat(std::chrono::milliseconds period = std::chrono::seconds(15));

 private:
  std::jthread thread_;
};

}  // namespace adjudge::reports
