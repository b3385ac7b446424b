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

/// A valid case is beyond adjudge or this device. Nobody chose to leave it out, so the run cannot
/// pass: exit status 3, after the other cases.
struct CannotJudge : Unsupported {
  using Unsupported::Unsupported;
};

/// The device's memory is full, perhaps only for now.
struct OutOfMemory : CannotJudge {
  using CannotJudge::CannotJudge;
};

/// An implementation died, hung or threw on a valid case. The verdict is `crash`.
struct Crash : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace adjudge
