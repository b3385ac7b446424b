// How a kernel with tiles is meant to be launched.
#pragma once

#include "reference/program/program.hpp"

namespace adjudge::properties::program {

struct Blocks {
  /// 32 threads, unless the kernel depends on their number. Then as many as its file launches it
  /// with, or as suit its tiles.
  int size = 32;
  /// The last index of wp.tid() differs between the threads of a block.
  bool last_index_is_lane = false;
  bool is_single = false;  ///< It never asks which block it is, so all would do the same.
};
Blocks blocks_for(const reference::program::Program& program);

}  // namespace adjudge::properties::program
