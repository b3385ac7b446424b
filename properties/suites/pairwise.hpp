// Few configurations that still meet every pair of options, for the quick tier.
#pragma once

#include <cstddef>
#include <vector>

namespace adjudge::properties {

/// Each row gives one configuration's level of each factor. Returns the indices, in order, of a
/// small set of rows that has every pair of levels that any row has. The choice never varies.
std::vector<size_t> cover_pairs(const std::vector<std::vector<int>>& rows);

}  // namespace adjudge::properties
