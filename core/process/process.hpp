// The one way to start another program.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/process/descriptor.hpp"

namespace adjudge {

/// Where a child finds the socket that it is given.
inline constexpr int kChannel = 3;

struct Ending {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  int signal = 0;  ///< What killed it, if anything did.
  double cpu_seconds = 0;
  double peak_mib = 0;
};

/// A child that cannot outlive us.
class Process {
 public:
  /// It has our standard streams and our terminal, as if the shell had started it. Throws
  /// CannotRun.
  explicit Process(std::vector<std::string> command);
  /// It has `out` and `err`, and no input. What it starts cannot outlive us either.
  Process(std::vector<std::string> command, const Descriptor& out, const Descriptor& err,
          const Descriptor& channel = Descriptor());
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(); }

  bool has_ended() const;
  void send(int signal) const;
  /// Waits for the child to end by itself, and then calls `end`.
  Ending wait();
  /// Kills whatever is left of the child and of what it started.
  Ending end();

 private:
  void start(std::vector<std::string>& command, int out, int err, int channel);

  pid_t pid_ = 0;
  Descriptor lifeline_;
};

/// Takes over what a system call has just opened for a child. Throws CannotRun if that failed.
Descriptor opened_for_child(int result);

struct Finished : Ending {
  std::string out;
  std::string err;
  double wall_seconds = 0;
};

/// Runs a program to its end. Throws CannotRun if it cannot be started.
Finished run_to_end(std::vector<std::string> command);

}  // namespace adjudge
