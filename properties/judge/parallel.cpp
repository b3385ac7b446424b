#include "properties/judge/parallel.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "properties/suites/draw.hpp"

namespace adjudge::properties {

void in_parallel(size_t count, int jobs, const std::function<void(size_t)>& work) {
  // Neighbours need the same kernel. Scattering them keeps threads from waiting on one compile.
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [](size_t index) { return Random(index).bits(); });

  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t turn = next++; turn < count && !tbb::is_current_task_group_canceling();
         turn = next++)
      work(order[turn]);
  };

  // The emulator's blocks share these threads, so one that runs out of work helps with a large
  // launch.
  if (jobs == 0) jobs = tbb::this_task_arena::max_concurrency();
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, jobs);
  tbb::task_arena(jobs).execute([&] {
    tbb::task_group group;
    for (int job = 0; job < jobs; ++job) group.run(take_turns);
    group.wait();
  });
}

}  // namespace adjudge::properties
