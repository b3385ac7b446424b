#include "reports/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "reports/summary.hpp"
#include "reports/terminal.hpp"
#include "reports/waivers.hpp"

namespace adjudge::reports {
namespace {

using Clock = std::chrono::steady_clock;

/// The latest figures of the running Progress; empty if there is none.
std::string latest_figures;
std::mutex figures_mutex;

void set_figures(std::string figures) {
  const std::scoped_lock lock(figures_mutex);
  latest_figures = std::move(figures);
}

int64_t seconds_since(Clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
}

void beat(const std::stop_token& stop, std::chrono::milliseconds period) {
  const Clock::time_point start = Clock::now();
  std::condition_variable_any stopped;
  std::unique_lock lock(figures_mutex);
  while (!stopped.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    if (!latest_figures.empty() && is_real_terminal(STDERR_FILENO)) continue;
    const std::string line = fmt::format("adjudge: working for {} s{}{}\n", seconds_since(start),
                                         latest_figures.empty() ? "" : ", ", latest_figures);
    std::fputs(line.c_str(), stderr);
  }
}

}  // namespace

Progress::Progress() : shown_(is_real_terminal(STDERR_FILENO)) {}

Progress::~Progress() {
  set_figures("");
  if (drawn_ != Clock::time_point()) std::fputs("\r\x1b[K", stderr);
}

void Progress::update(const Record& record, size_t done, size_t total) {
  if (record.fails_gate()) ++failures_;
  update(done, total, fmt::format(", {} failed", failures_));
}

void Progress::update(size_t done, size_t total, const std::string& note) {
  constexpr size_t kWidth = 30;
  const std::string figures = fmt::format("{}/{}{}", done, total, note);
  set_figures(figures);
  if (!shown_ || Clock::now() - drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = Clock::now();
  fmt::print(stderr, "\r[{:<{}}] {}, {} s\x1b[K", std::string(kWidth * done / total, '#'), kWidth,
             figures, seconds_since(start_));
}

void Progress::announce(const Record& record, const std::vector<Waiver>& waivers) {
  constexpr size_t kMostAnnounced = 4;
  const auto may_excuse = [&](const Waiver& waiver) { return covers(waiver, record); };
  if (announced_.size() == kMostAnnounced || std::ranges::any_of(waivers, may_excuse) ||
      !announced_.insert(kind_of_failure(record)).second)
    return;
  fmt::print(stderr, "{}{}  shrinking it ...\n", shown_ ? "\r\x1b[K" : "", diagnostic_of(record));
}

Heartbeat::Heartbeat(std::chrono::milliseconds period) {
  // The thread starts with every signal blocked, so that it takes none that is meant for another.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  thread_ = std::jthread(beat, period);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace adjudge::reports
