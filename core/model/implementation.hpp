// Anything that can be judged: our kernels, LibTorch, someone else's code.
#pragma once

#include <string>
#include <vector>

#include "core/model/case.hpp"
#include "core/model/profile.hpp"

namespace adjudge {

/// What an implementation made of one case.
struct Outputs {
  /// All of them in a forward run. In an adjoint run, only those that the adjoint itself sets.
  TensorMap outputs;
  /// The wanted gradients, by input name, each added to what its buffer held.
  TensorMap grads;
  Profile profile;
  /// A promise that the same case gives the same bits under any schedule.
  bool deterministic = false;
  /// What a checker or the device reported, one diagnostic each. Any of them fails the case.
  std::vector<std::string> findings;
  /// With the `buffers` capability: the inputs and seeds as they were after the run.
  TensorMap inputs_after;
  TensorMap seeds_after;
  /// The inputs whose gradients it says that it does not offer. They are not judged.
  std::vector<std::string> declined_grads;
};

/// Which laws make sense for an implementation.
struct Capabilities {
  /// It writes into poisoned buffers, takes views as they are, and adds to `initial_grads`.
  bool buffers = false;
  /// It heeds a case's `launch`.
  bool launch = false;
  /// It breaks ties as the reference states, so another tie-break is a failure.
  bool stated_ties = false;
};

struct Description {
  std::string name;           ///< "cuda", "torch"
  std::string device;         ///< "emulator", "gpu" or "cpu"
  std::string device_detail;  ///< For people: the GPU's model, or the library's version.
  std::string compiler;       ///< Empty where nothing is compiled.
  /// What the results assume of the hardware.
  std::vector<std::string> assumptions;
  Capabilities capabilities;
  std::string version;  ///< Of someone else's library, for waivers to name; else empty.
  /// A hash of the code that is judged, by its content. Shards merge only if theirs are equal.
  std::string code;
  std::string architecture;  ///< "sm_80"; empty where no PTX runs.
};

class Implementation {
 public:
  virtual ~Implementation() = default;
  virtual Description describe() = 0;
  /// Runs a validated case, in its direction. Many threads may call this at once.
  /// Throws Unsupported or Crash for the case, and InputError or CannotRun to stop the whole run.
  virtual Outputs run(const Case& c) = 0;
};

}  // namespace adjudge
