// Judges svd2, svd3, qr3 and eig3, whose results are not unique. docs/math.md has the bounds.
#pragma once

#include <vector>

#include "reference/expected.hpp"
#include "reference/math/factors.hpp"

namespace adjudge::reference::math {

/// Every element is open, with the value of one choice of factors: residuals do the judging, of the
/// items for which `judged` holds.
Expected expect_factors(Factorisation kind, const Case& c, const Profile& profile,
                        const std::vector<bool>& judged);

}  // namespace adjudge::reference::math
