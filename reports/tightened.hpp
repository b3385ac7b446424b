// A baseline holds errors in units of their bounds. Where a bound has since been tightened, the
// same error looks larger, which must not fail a kernel that has not changed.
#pragma once

#include "reports/baseline.hpp"

namespace adjudge::reports {

/// For a baseline of schema 1: lets the errors of such tensors be of any size, by making them
/// infinite. What was exact must still be.
void forget_tightened_errors(Baseline& baseline);

}  // namespace adjudge::reports
