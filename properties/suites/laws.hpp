// The laws in brief, for a kernel that is not worth the whole suite.
#pragma once

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// "laws/at-once": each of a few `typical` cases changes its layouts, priors, wanted gradients and
/// launch together. `block` is the narrowest that the kernel takes.
Property laws_at_once(const Property& typical, int block);

/// The same cases as "NAME-general", for a launcher that has other kernels for plain calls. They
/// run in two narrow blocks, and every other one has no tensor contiguous.
Property in_general_form(const Property& plain, int block);

}  // namespace adjudge::properties
