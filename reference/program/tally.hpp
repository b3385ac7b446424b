// How the results of threads, and of the paths that one thread may take, make one expectation.
#pragma once

#include "reference/bounds/sum.hpp"

namespace adjudge::reference::program {

/// Allows whatever either does. Its value is the first's.
Expectation hull(const Expectation& first, const Expectation& second);
/// The least or the greatest of two results.
Expectation extreme(const Expectation& first, const Expectation& second, bool greatest);

/// What a buffer that held `start` ends up holding.
Expectation total_of(Sum<DoubleDouble> shares, const Rounding& rounding, double start);

}  // namespace adjudge::reference::program
