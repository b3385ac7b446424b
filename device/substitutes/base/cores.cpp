#include "device/substitutes/base/cores.hpp"

#include <sched.h>

#include <atomic>
#include <csignal>
#include <future>

namespace adjudge::substitutes {
namespace {

thread_local bool passes_here = false;

size_t usable_cores() {
  cpu_set_t set;
  return ::sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

void spread(uint64_t tasks, const std::function<void(uint64_t)>& run) {
  std::atomic<uint64_t> next = 0;
  const auto work = [&] {
    for (uint64_t task = next++; task < tasks; task = next++) run(task);
  };
  std::vector<std::future<void>> others(std::min<uint64_t>(tasks, usable_cores()) - 1);
  without_signals([&] {
    for (std::future<void>& other : others) {
      other = std::async(std::launch::async, [&] {
        passes_here = true;
        work();
      });
    }
  });
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

emulator::Cores passing_threads() { return {usable_cores, spread}; }
bool is_passing_thread() { return passes_here; }

void without_signals(const std::function<void()>& body) {
  sigset_t most;
  sigset_t before;
  sigfillset(&most);
  for (const int own : {SIGSEGV, SIGTRAP, SIGBUS, SIGFPE, SIGILL}) sigdelset(&most, own);
  ::pthread_sigmask(SIG_BLOCK, &most, &before);
  body();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace adjudge::substitutes
