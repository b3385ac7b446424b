#include "device/substitutes/base/cores.hpp"

#include <sched.h>

#include <atomic>
#include <csignal>
#include <future>

namespace adjudge::substitutes {
namespace {

size_t usable_cores() {
  cpu_set_t set;
  return ::sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

void spread(uint64_t tasks, const std::function<void(uint64_t)>& run) {
  std::atomic<uint64_t> next = 0;
  const auto work = [&] {
    for (uint64_t task = next++; task < tasks; task = next++) run(task);
  };
  // Ours must not take the signals that are meant for the program.
  sigset_t most;
  sigset_t before;
  sigfillset(&most);
  sigdelset(&most, SIGSEGV);
  ::pthread_sigmask(SIG_BLOCK, &most, &before);
  std::vector<std::future<void>> others(std::min<uint64_t>(tasks, usable_cores()) - 1);
  for (std::future<void>& other : others) other = std::async(std::launch::async, work);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

emulator::Cores passing_threads() { return {usable_cores, spread}; }

}  // namespace adjudge::substitutes
