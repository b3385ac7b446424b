// Implementations that live in Python workers: a user's file, and NVIDIA Warp.
#pragma once

#include <filesystem>
#include <map>

#include "oracles/worker.hpp"

namespace adjudge::oracles {

struct PythonOptions {
  /// An interpreter, or the folder of an environment. If empty: $ADJUDGE_PYTHON, else the one that
  /// adjudge was built with, else python3.
  std::filesystem::path python;
  std::chrono::milliseconds timeout = kCaseTimeout;
  bool patience_wears_thin = false;
};

/// The program that `PythonOptions::python` stands for. Throws InputError if there is none.
std::filesystem::path find_python(const std::filesystem::path& option = {});
/// Runs a Warp script, whose own arguments are to follow, and records it into `folder`.
std::vector<std::string> recording_command(const std::filesystem::path& folder,
                                           const std::filesystem::path& script,
                                           const PythonOptions& options);

/// A file that defines OPS and run. Throws InputError if it is missing or does not load.
std::unique_ptr<Implementation> open_python_file(const std::filesystem::path& file,
                                                 const PythonOptions& options);

/// Warp's own runtime. `device` is "cpu", "gpu", or "auto" for a GPU if Warp finds one.
std::unique_ptr<Implementation> open_warp(const std::string& device, const PythonOptions& options);

/// Warp's generated CUDA. Each request gets a session from `open_session`, which answers the
/// worker's calls to compile and launch.
std::unique_ptr<Implementation> open_warp_cuda(std::function<Responder()> open_session,
                                               const PythonOptions& options);

/// What the installed Warp documents.
struct WarpRegistry {
  struct Builtin {
    std::string name;
    std::string group;
    bool is_differentiable = false;
  };
  std::string version;
  std::vector<Builtin> builtins;
};
/// Throws CannotRun if there is no Warp.
WarpRegistry read_warp_registry(const std::filesystem::path& python);

/// Writes cases as scripts that need only Warp and NumPy. For one thread.
class WarpScribe {
 public:
  struct Failure {
    std::string heading;  ///< Becomes the opening comment.
    TensorMap expected;   ///< The exact outputs, or the exact gradients of an adjoint case.
    bool cuda = false;    ///< Whether the script runs on a GPU.
  };

  explicit WarpScribe(const PythonOptions& options);
  WarpScribe(const WarpScribe&) = delete;
  WarpScribe& operator=(const WarpScribe&) = delete;

  /// Throws Unsupported or Crash if there can be no script.
  std::string script(const Case& c, Failure failure);

 private:
  Failure failure_;
  std::string script_;
  std::unique_ptr<Implementation> worker_;
};

}  // namespace adjudge::oracles
