// Makes a failing case of a tensor function small, in few trials, since each may compile a kernel.
#pragma once

#include "properties/suites/graph/function.hpp"

namespace adjudge::properties {

/// It cuts each axis to the sizes that it may have, and rounds numbers within their ranges.
Case reduce_function_case(const TensorFunction& function, Case c, const StillFails& still_fails);

}  // namespace adjudge::properties
