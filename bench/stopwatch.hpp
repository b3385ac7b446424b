// Times work on one core. Google Benchmark is behind it, in stopwatch.cpp alone.
#pragma once

#include <functional>

namespace adjudge::bench {

/// The processor time of one call: the median of five runs of at least 0.2 s each.
double cpu_seconds(const std::function<void()>& work);

}  // namespace adjudge::bench
