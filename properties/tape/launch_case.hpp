// A recorded launch as a case of program.run.
#pragma once

#include "properties/tape/state.hpp"

namespace adjudge::properties::tape {

struct LaunchCase {
  /// It is validated, and has no seeds. `block` is for a kernel with tiles. Throws InputError.
  LaunchCase(const Recording& recording, const Step& step, const Memory& memory, int64_t block);

  /// Makes it an adjoint case, in which only these arrays have gradients.
  void differentiate(const std::function<bool(const View&)>& has_gradient);
  /// Gives the inputs the strides that the script's arrays have.
  void keep_strides();

  Case value;
  /// The arrays in memory, by name. Of two arguments that are one array, it has the first.
  std::map<std::string, View, std::less<>> arrays;
  int64_t tasks = 0;  ///< What windows count: threads, or blocks where there are tiles.
};

}  // namespace adjudge::properties::tape
