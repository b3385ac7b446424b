// A GPU has no checkers, and a race seldom shows in its values. So the emulator runs beside it.
#pragma once

#include <memory>

#include "core/model/error.hpp"
#include "core/model/implementation.hpp"

namespace adjudge::device {

/// Calls `run`, which repeats on the emulator what a GPU has run. The input is then not at fault,
/// so any refusal becomes CannotJudge.
template <class Run>
auto for_the_checkers(const Run& run) {
  const auto unchecked = [](const std::exception& cause) {
    return CannotJudge(std::string("the emulator cannot run it, so no checker saw it: ") +
                       cause.what() + "; `--checks none` takes the GPU's word");
  };
  try {
    return run();
  } catch (const Unsupported& cause) {
    throw unchecked(cause);
  } catch (const InputError& cause) {
    throw unchecked(cause);
  }
}

/// Runs each case on both: the values come from the first, and the findings from either. The two
/// must be the same code.
std::unique_ptr<Implementation> with_checkers(std::unique_ptr<Implementation> on_gpu,
                                              std::unique_ptr<Implementation> on_emulator);

}  // namespace adjudge::device
