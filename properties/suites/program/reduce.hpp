// Makes a failing program short, by editing its text.
#pragma once

#include "properties/judge/shrink.hpp"

namespace adjudge::properties::program {

/// Takes out statements, blocks and parts of expressions, and then what nothing uses any more. The
/// source must have one statement a line. `still_fails` must turn down a program that is not valid.
Case reduce_source(Case c, const StillFails& still_fails, Budget& budget);

/// The threads, with the rows of every array that has one for each; then each array's own axes.
std::vector<SharedAxis> shared_axes(const Case& failing);

}  // namespace adjudge::properties::program
