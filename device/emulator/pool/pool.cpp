// It has a folder to itself, so that what brings its own cores does not link TBB.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {

Cores shared_pool() {
  return {[] { return size_t(tbb::this_task_arena::max_concurrency()); },
          [](uint64_t tasks, const std::function<void(uint64_t)>& run) {
            tbb::this_task_arena::isolate([&] { tbb::parallel_for(uint64_t{0}, tasks, run); });
          }};
}

}  // namespace adjudge::emulator
