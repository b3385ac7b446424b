#include "core/process/untimed.hpp"

#include <mutex>

namespace adjudge {
namespace {

struct CaseClock {
  std::mutex mutex;
  std::function<void(bool)> tell;
  int stops = 0;

  void change(int by) {
    const std::lock_guard lock(mutex);
    const bool was_stopped = stops > 0;
    stops += by;
    if (tell && was_stopped != (stops > 0)) tell(stops > 0);
  }
};

CaseClock& case_clock() {
  static CaseClock clock;
  return clock;
}

}  // namespace

void Untimed::tell_with(std::function<void(bool)> tell) { case_clock().tell = std::move(tell); }

Untimed::Untimed() { case_clock().change(1); }

Untimed::~Untimed() { case_clock().change(-1); }

}  // namespace adjudge
