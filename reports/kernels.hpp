// The kernels of a whole program: how often each ran, and which of its lines.
#pragma once

#include <string>

#include "core/model/record.hpp"
#include "reports/table.hpp"

namespace adjudge::reports {

/// A row for each kernel, those that ran first.
Table kernel_table(const Run& run);
/// In lcov's tracefile format. A line's count is the number of kernels that reached it.
std::string to_lcov(const Run& run);

}  // namespace adjudge::reports
