// A case cannot lay out its outputs, so an input's layout stands for theirs.
#pragma once

#include "device/launch/staging.hpp"

namespace adjudge::device {

/// A poisoned output, for a kernel that follows its strides. It is contiguous if the input `model`
/// is. Otherwise it is a view with that input's order of axes, and as well or badly aligned.
Buffer output_like(Staging& staging, const std::string& name, const std::string& model);

}  // namespace adjudge::device
