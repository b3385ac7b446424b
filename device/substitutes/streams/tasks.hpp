// Runs work as soon as all before it is done, which is nearly always within the call that gave it.
// Only what may wait for the program, such as a host function, goes to a thread of its own.
#pragma once

#include <chrono>

#include "device/substitutes/streams/clocks.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

/// The stream or graph that work was given to, for findings.
struct Queue {
  const char* what = "";
  Site site;  ///< It follows `what`, if there is one.
  bool is_graph = false;

  std::string text() const { return site == Site{} ? what : what + site.text(); }
};

struct Task;
using TaskRef = std::shared_ptr<Task>;

struct Task {
  /// If it makes its task follow unfinished ones, then it is called again after those.
  std::function<void(const TaskRef&)> action;
  Queue queue;
  CUcontext context = nullptr;
  Clock clock;  ///< Whole once it is done.

  bool done = false;
  std::chrono::steady_clock::time_point done_at;
  size_t waits_for = 1;  ///< The first is its release.
  std::vector<TaskRef> followers;
};

/// Work that acts on the order of work, and not on memory.
struct Control : Work {
  /// When it is given to a stream, or its graph is launched.
  virtual void prepare(const TaskRef& task) const = 0;
  void run(Footprint& /*footprint*/) const final {}
};

/// It comes after all that the host has waited for. With no work, it only marks a point.
TaskRef make_task(const Queue& queue, const std::shared_ptr<const Work>& work = nullptr);
/// Nothing if `earlier` is null.
void follow(const TaskRef& task, const TaskRef& earlier);
/// It now has all that it follows.
void release(const TaskRef& task);
/// Runs all that can run. It may give up the lock, so it comes last in a call.
void run_tasks();

/// From an action: goes on with `body` on a thread of its own, under the lock. The task is done
/// when that returns. It then comes after all that the host has waited for, since the host may have
/// told it.
void detach(const TaskRef& task, Site site, std::function<void()> body);

/// Neither of these counts as a wait of the program's.
void await(const TaskRef& task);
bool has_finished(const TaskRef& task);
/// The program has seen that the task is done. Throws the sticky error of a kernel.
void observe(const Task& task);
/// That of the task's context.
int sticky_error_of(const Task& task);

}  // namespace adjudge::substitutes
