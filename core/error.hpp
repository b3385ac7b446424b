// The ways a request can end without an answer. The command line maps each to an exit status.
#pragma once

#include <stdexcept>

namespace adjudge {

/// The user's file, flag or kernel source is at fault. Exit status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This machine cannot do what was asked: no GPU, no NVRTC, a full disk. Exit status 3.
struct CannotRun : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An implementation declines a valid case. The verdict is `unsupported`.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A valid case is beyond adjudge itself, so it is not judged. Exit status 3, after the others ran.
struct CannotJudge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The device's memory is full, perhaps only for now.
struct OutOfMemory : Unsupported {
  using Unsupported::Unsupported;
};

/// An implementation died, hung or threw on a valid case. The verdict is `crash`.
struct Crash : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace adjudge
