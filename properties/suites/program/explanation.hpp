// What a failure of a kernel program tells besides the numbers: its inputs, and the lines to blame.
#pragma once

#include "core/model/record.hpp"

namespace adjudge::properties::program {

/// `failing` is the case that `diagnostic` is about.
void explain_failure(const Case& failing, const Description& implementation,
                     Diagnostic& diagnostic);

}  // namespace adjudge::properties::program
