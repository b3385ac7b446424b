// The reference of spectral.signal and spectral.bin_counts, in both directions.
#pragma once

#include "reference/expected.hpp"

namespace adjudge::reference::spectral {

enum class Numbers : uint8_t {
  by_size,  ///< `real` for a small case, and `fast` for a large one.
  real,
  fast,  ///< DoubleDouble for each term where its error is too small to matter, Real for the rest.
};

/// Large cases use every core. The result does not depend on how many there are.
Expected expect_signal(const Case& c, const Profile& profile, Numbers numbers = Numbers::by_size);

}  // namespace adjudge::reference::spectral
