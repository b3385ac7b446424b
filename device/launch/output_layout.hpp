// How a result lies in memory, and which of it is read back.
#pragma once

#include "device/launch/staging.hpp"

namespace adjudge::device {

/// A poisoned output, for a kernel that follows its strides. A case cannot lay out its outputs, so
/// it is contiguous if the input `model` is. Otherwise it is a view with that input's order of
/// axes, and as well or badly aligned.
Buffer output_like(Staging& staging, const std::string& name, const std::string& model);

/// Has only the case's windows of `result` read back, if it has any. Its work items lie along
/// `axis`.
Buffer in_windows(Staging& staging, const Buffer& result, int axis = 0);

}  // namespace adjudge::device
