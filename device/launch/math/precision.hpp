// The precision that the math kernels claim.
#pragma once

#include "core/model/profile.hpp"
#include "core/ops/math/call.hpp"

namespace adjudge::device::math {

/// f16 is computed in f32. So is f32, unless every item of the case takes the kernels' f64 path:
/// that path is then held to its own precision.
Profile profile_for(const Case& c, const adjudge::math::Call& call);

}  // namespace adjudge::device::math
