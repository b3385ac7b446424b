// The state of CUDA in this process and thread, for the files of this folder.
#pragma once

#include <unistd.h>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {

struct Driver {
  pid_t initialised_in = 0;  ///< A child that is forked afterwards cannot use CUDA.
  Context* primary = nullptr;
  int primary_users = 0;
  bool primary_is_active = false;
  bool runtime_uses_primary = false;
};

struct ThreadState {
  std::vector<CUcontext> contexts;
  cudaError_t last_error = cudaSuccess;
  bool per_thread_stream = false;
  bool is_in_callback = false;  ///< It may not use CUDA.
};
/// It outlasts the thread's destructors, since a program's own may still call CUDA.
ThreadState& this_thread();

/// What cuInit does.
void initialise();
Context& primary_context();
/// What the runtime does before its first call on a thread.
void use_primary_context_unless_another_is_current();

}  // namespace adjudge::substitutes
