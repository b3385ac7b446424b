// Runs an implementation in processes of its own, so that a crash or a hang costs one case.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/implementation.hpp"

namespace adjudge::oracles {

struct WorkerOptions {
  std::vector<std::string> command;  ///< A program that calls `serve`, and its arguments.
  std::chrono::milliseconds timeout = std::chrono::seconds(120);  ///< For one case.
};

/// Starts one process for each concurrent caller and replaces those that die or hang, which `run`
/// reports as Crash. Errors of the four kinds in core/error.hpp cross over as they are.
/// The first process starts at once. One that fails to start is CannotRun.
std::unique_ptr<Implementation> open_worker(WorkerOptions options);

/// The worker's side: answers requests until the parent goes away, and returns main's exit status.
int serve(const std::function<std::unique_ptr<Implementation>()>& open);

/// LibTorch in float64, in the `adjudge-torch` worker. Throws CannotRun if that was not built.
std::unique_ptr<Implementation> open_torch();

}  // namespace adjudge::oracles
