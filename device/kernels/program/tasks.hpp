// Numbering the tasks of a launch, on the host.
#pragma once

#include <stdexcept>
#include <vector>

#include "arguments.hpp"

namespace adjudge::kernels::program {

/// With a `tile_block` above 0, each point of `dim` is that many tasks, along one more axis. Throws
/// std::invalid_argument for a launch that wp.tid() could not number.
template <class Integer>
Tasks tasks_of(std::vector<Integer> dim, int tile_block = 0) {
  if (dim.empty() || dim.size() > kMaxRank) throw std::invalid_argument("a launch has 1 to 4 axes");
  if (tile_block > 0) dim.push_back(tile_block);
  Tasks tasks{1, {1, 1, 1, 1}, {1, 1, 1, 1}};
  for (size_t axis = dim.size(); axis-- > 0;) {
    const long long extent = dim[axis];
    if (extent < 0 || extent > 1LL << 31)
      throw std::invalid_argument("an extent of a launch is from 0 to 2^31: wp.tid() gives int32");
    if (extent > 0 && tasks.count > (1LL << 62) / extent)
      throw std::invalid_argument("a launch has at most 2^62 tasks");
    if (axis < kMaxRank) {
      tasks.strides[axis] = tasks.count;
      tasks.extents[axis] = static_cast<unsigned>(extent);
    }
    tasks.count *= extent;
  }
  return tasks;
}

}  // namespace adjudge::kernels::program
