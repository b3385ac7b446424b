// What diagnostics and plots say of a spectral result. No verdict depends on it.
#pragma once

#include "reference/spectral/flags.hpp"

namespace adjudge::reference::spectral {

/// Sets `explain` and `placing`.
void describe(const Case& c, const Flags& flags, Expected& expected);

}  // namespace adjudge::reference::spectral
