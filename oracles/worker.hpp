// Runs an implementation in processes of its own, so that a crash or a hang costs one case.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/io/json.hpp"
#include "core/model/implementation.hpp"
#include "core/process/child_process.hpp"

namespace adjudge::oracles {

inline constexpr std::chrono::milliseconds kCaseTimeout = std::chrono::seconds(120);

/// Answers what a worker asks in the course of one request. What it throws goes to the worker.
using Responder = std::function<Message(const JsonNode& call, std::string_view payload)>;

struct WorkerOptions {
  std::vector<std::string> command;  ///< A program that calls `serve`, and its arguments.
  std::chrono::milliseconds timeout = kCaseTimeout;  ///< For one case.
  /// Optional: called for each request, with its case or null.
  std::function<Responder(const Case*)> open_responder;
  /// Whether the timeout shortens once a case has hung.
  bool patience_wears_thin = false;
};

/// Starts one process for each concurrent caller and replaces those that die or hang, which `run`
/// reports as Crash. Errors of the kinds in core/model/error.hpp cross over as they are.
/// The first process starts at once. One that fails to start is CannotRun.
std::unique_ptr<Implementation> open_worker(WorkerOptions options);

/// The worker's side: answers requests until the parent goes away, and returns main's exit status.
int serve(const std::function<std::unique_ptr<Implementation>()>& open);

/// LibTorch in float64, in the `adjudge-torch` worker. Throws CannotRun if that was not built.
std::unique_ptr<Implementation> open_torch(std::chrono::milliseconds timeout = kCaseTimeout);

}  // namespace adjudge::oracles
