#include "device/substitutes/streams/tasks.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <list>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "device/substitutes/base/cores.hpp"
#include "device/substitutes/base/process.hpp"
#include "device/substitutes/streams/host_races.hpp"

namespace adjudge::substitutes {
namespace {

using Time = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// How long a call stays for a host function, so that what follows it runs within the call too.
constexpr auto kPatience = 100ms;
/// How long a wait for memory lasts, while the host waits for it and no work gets done: if every
/// thread is known to wait, and if some are elsewhere.
constexpr auto kStandstill = 500ms;
constexpr auto kSilence = 30s;

struct Detached {
  Site site;
  std::optional<Time::time_point> started;
  bool is_slow = false;  ///< No call stays for it.
  bool polls = false;    ///< Whenever it gives up the lock.
};
thread_local Detached* detached_here = nullptr;

struct Scheduler {
  std::deque<TaskRef> ready;
  std::list<Detached> detached;
  std::set<Site> slow_sites;
  size_t waiting_threads = 0;
  bool is_ending = false;
  Time::time_point last_done;
  Time::time_point last_work;
  Time::time_point last_asked;  ///< Whether unfinished work was done.

  std::mutex mutex;  ///< For these two alone.
  std::condition_variable changed;
  uint64_t changes = 0;

  void announce() {
    const std::scoped_lock lock(mutex);
    ++changes;
    changed.notify_all();
  }

  void sleep(Time::duration at_most) {
    unlocked([&, seen = changes] {
      std::unique_lock lock(mutex);
      changed.wait_for(lock, at_most, [&] { return changes != seen; });
    });
  }
};

void finish(const TaskRef& task) {
  Scheduler& scheduler = the<Scheduler>();
  task->done = true;
  task->action = nullptr;
  // Programs divide by elapsed times, so no two are the same.
  task->done_at = scheduler.last_done = std::max(Time::now(), scheduler.last_done + 100ns);
  for (const TaskRef& follower : std::exchange(task->followers, {})) {
    follower->clock.join(task->clock);
    release(follower);
  }
  if (!scheduler.detached.empty()) scheduler.announce();
}

/// A refusal comes too late for the call that gave the work, so it stays, as a fault does.
void run_in_context(const Task& task, const std::function<void()>& body) {
  this_thread().contexts.push_back(task.context);
  try {
    body();
  } catch (const Refusal& refusal) {
    Context* context = current_context();
    if (context && context->sticky_error == CUDA_SUCCESS) context->sticky_error = refusal.error;
  }
  this_thread().contexts.pop_back();
}

void run_ready() {
  std::deque<TaskRef>& ready = the<Scheduler>().ready;
  while (!ready.empty()) {
    const TaskRef task = std::move(ready.front());
    ready.pop_front();
    // An action may replace itself.
    if (const auto action = task->action) run_in_context(*task, [&] { action(task); });
    if (task->waits_for == 0) finish(task);
  }
  guard_host_memory();
}

bool all_threads_wait(const Scheduler& scheduler) {
  std::error_code ignored;
  const std::filesystem::directory_iterator threads("/proc/self/task", ignored);
  return std::cmp_equal(
      std::distance(threads, {}),
      scheduler.waiting_threads + std::ranges::count_if(scheduler.detached, &Detached::polls));
}

/// Lets others run until `holds`. False if nothing is left that could make it so.
bool poll_until(const std::function<bool()>& holds) {
  Scheduler& scheduler = the<Scheduler>();
  detached_here->is_slow = detached_here->polls = true;
  scheduler.announce();
  Time::time_point quiet_since = Time::now();
  bool in_vain = false;
  for (Time::duration pause = 50us; !in_vain && !holds();
       pause = std::min<Time::duration>(2 * pause, 5ms)) {
    copy_unguarded_bytes();
    guard_host_memory();
    scheduler.sleep(pause);
    const Time::time_point now = Time::now();
    const bool awaited =
        scheduler.is_ending || scheduler.waiting_threads > 0 || now < scheduler.last_asked + 1s;
    if (!awaited) quiet_since = now;
    const Time::duration quiet = now - std::max(quiet_since, scheduler.last_work);
    in_vain = (quiet > kSilence ||
               (quiet > kStandstill && (scheduler.is_ending || all_threads_wait(scheduler)))) &&
              !holds();
    check_unguarded_bytes();
  }
  return !in_vain;
}

void run_work(Task& task, const Work& work, bool may_wait) {
  Footprint footprint;
  if (may_wait) footprint.wait_until = poll_until;
  check_unguarded_bytes();
  work.run(footprint);
  if (may_wait) task.clock.join(host_clock());
  record(task, work, std::move(footprint));
  copy_unguarded_bytes();
  the<Scheduler>().last_work = Time::now();
}

void start_work(const TaskRef& task, const std::shared_ptr<const Work>& work) {
  if (sticky_error_of(*task) != CUDA_SUCCESS) return;
  try {
    run_work(*task, *work, false);
  } catch (const emulator::MustWait&) {
    detach(task, work->site, [task, work] { run_work(*task, *work, true); });
  }
}

/// Work that waits for memory gets a last look at it, so that a deadlock is not lost.
[[gnu::destructor]] void end_all_polls() {
  if (the<Driver>().initialised_in != ::getpid()) return;
  locked([] {
    Scheduler& scheduler = the<Scheduler>();
    scheduler.is_ending = true;
    while (std::ranges::any_of(scheduler.detached, &Detached::polls)) scheduler.sleep(1s);
  });
}

}  // namespace

TaskRef make_task(const Queue& queue, const std::shared_ptr<const Work>& work) {
  auto task = std::make_shared<Task>();
  task->queue = queue;
  if (const Context* context = current_context()) task->context = context->handle<CUcontext>();
  task->clock = host_clock();
  if (const auto* control = dynamic_cast<const Control*>(work.get())) {
    control->prepare(task);
  } else if (work) {
    task->action = [work](const TaskRef& self) { start_work(self, work); };
  }
  return task;
}

void follow(const TaskRef& task, const TaskRef& earlier) {
  if (!earlier) return;
  if (earlier->done) return task->clock.join(earlier->clock);
  earlier->followers.push_back(task);
  ++task->waits_for;
}

void release(const TaskRef& task) {
  if (--task->waits_for == 0) the<Scheduler>().ready.push_back(task);
}

void run_tasks() {
  run_ready();
  Scheduler& scheduler = the<Scheduler>();
  for (;; scheduler.sleep(kPatience / 4)) {
    bool stays = false;
    for (Detached& each : scheduler.detached) {
      if (each.started && !each.is_slow && Time::now() > *each.started + kPatience) {
        each.is_slow = true;
        scheduler.slow_sites.insert(each.site);
      }
      stays |= !each.is_slow;
    }
    if (!stays) return;
  }
}

void detach(const TaskRef& task, Site site, std::function<void()> body) {
  Scheduler& scheduler = the<Scheduler>();
  ++task->waits_for;
  task->action = nullptr;
  const auto entry = scheduler.detached.insert(
      scheduler.detached.end(), {.site = site, .is_slow = scheduler.slow_sites.contains(site)});
  auto go_on = [&scheduler, entry, task = task, body = std::move(body)]() mutable {
    locked([&] {
      detached_here = &*entry;
      entry->started = Time::now();
      // What these two hold must end under the lock.
      const TaskRef own = std::move(task);
      run_in_context(*own, std::exchange(body, nullptr));
      own->clock.join(host_clock());
      release(own);
      run_ready();
      scheduler.detached.erase(entry);
      scheduler.announce();
    });
  };
  without_signals([&] { std::thread(std::move(go_on)).detach(); });
}

void await(const TaskRef& task) {
  Scheduler& scheduler = the<Scheduler>();
  ++scheduler.waiting_threads;
  while (!task->done) scheduler.sleep(1s);
  --scheduler.waiting_threads;
}

bool has_finished(const TaskRef& task) {
  if (task->done) return true;
  the<Scheduler>().last_asked = Time::now();
  // A loop of queries must not starve the threads that it waits for.
  the<Scheduler>().sleep(20us);
  return false;
}

bool has_unfinished_tasks() { return !the<Scheduler>().detached.empty(); }

void observe(const Task& task) {
  show_printed();
  host_has_seen(task.clock);
  auto* const context = static_cast<Context*>(find_object(task.context));
  if (context == nullptr || context->sticky_error == CUDA_SUCCESS) return;
  context->sticky_error_shows = true;
  throw Refusal{context->sticky_error};
}

int sticky_error_of(const Task& task) {
  const auto* context = static_cast<const Context*>(find_object(task.context));
  return context ? context->sticky_error : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace adjudge::substitutes
