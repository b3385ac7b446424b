#include "cli/interrupts.hpp"

#include <unistd.h>

#include <csignal>
#include <mutex>
#include <thread>

namespace adjudge::cli {
namespace {

struct LastWords {
  std::mutex mutex;
  std::string text;
};

/// Never destroyed, since a signal may come while the process exits.
LastWords& last_words() {
  static auto* const words = new LastWords;
  return *words;
}

}  // namespace

void watch_interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    const std::scoped_lock lock(last_words().mutex);
    const std::string& text = last_words().text;
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
  }).detach();
}

void set_last_words(std::string words) {
  const std::scoped_lock lock(last_words().mutex);
  last_words().text = std::move(words);
}

}  // namespace adjudge::cli
