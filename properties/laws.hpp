// The laws in brief, for a kernel that is not worth the whole suite.
#pragma once

#include "properties/catalogue.hpp"

namespace adjudge::properties {

/// "laws/at-once": each of a few `typical` cases changes its layouts, priors, wanted gradients and
/// launch together. `block` is the narrowest that the kernel takes.
Property laws_at_once(const Property& typical, int block);

}  // namespace adjudge::properties
