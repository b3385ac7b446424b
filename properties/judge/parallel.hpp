// Spreads independent pieces of work over threads.
#pragma once

#include <cstddef>
#include <functional>

namespace adjudge::properties {

/// Calls work(index) for each index below `count`, on `jobs` threads, or one a core if that is 0.
/// An exception stops the rest, and comes out here.
void in_parallel(size_t count, int jobs, const std::function<void(size_t)>& work);

}  // namespace adjudge::properties
