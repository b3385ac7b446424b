// One task of a launch, and the loop that gives a GPU's threads their tasks.
#pragma once

#include "array.cuh"

#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace adjudge::kernels::program {

struct Task {
  const Tasks& all;
  long long index;
};

/// wp.tid()
ADJUDGE_TASK int coordinate(const Task& task, int axis) {
  const long long stride = task.all.strides[axis];
  const long long steps = stride == 1 ? task.index : task.index / stride;
  return static_cast<int>(axis == 0 ? steps : steps % task.all.extents[axis]);
}

#ifdef __CUDACC__
/// The body is a function, so nothing in it can leave this loop.
template <class Body>
ADJUDGE_TASK void for_each_task(const Tasks& tasks, Body body) {
  for_each_item(tasks.count, [&](long long index) { body(Task{tasks, index}); });
}
#endif

}  // namespace adjudge::kernels::program
