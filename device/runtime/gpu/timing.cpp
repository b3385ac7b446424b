#include "device/runtime/gpu/timing.hpp"

#include <algorithm>
#include <array>

namespace adjudge::device::gpu {
namespace {

constexpr int kRounds = 9;
constexpr int kLaunchesPerRound = 10;

class Event {
 public:
  explicit Event(const Context& context) : context_(context) {
    context.check(context.enter().cuEventCreate(&event_, CU_EVENT_DEFAULT), "creating an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { context_.enter().cuEventDestroy(event_); }

  void record(CUstream stream) const {
    context_.check(context_.enter().cuEventRecord(event_, stream), "recording an event");
  }
  double seconds_since(const Event& start) const {
    float milliseconds = 0;
    context_.check(context_.enter().cuEventElapsedTime(&milliseconds, start.event_, event_),
                   "reading an event");
    return milliseconds / 1e3;
  }

 private:
  const Context& context_;
  CUevent event_ = nullptr;
};

}  // namespace

double median_seconds(const Context& context, CUstream stream,
                      const std::function<void()>& enqueue) {
  const Event start(context);
  const Event end(context);
  std::array<double, kRounds> rounds{};
  for (double& round : rounds) {
    // It keeps the GPU busy while the rest are queued, so that no round begins with a wait.
    enqueue();
    start.record(stream);
    for (int launch = 0; launch < kLaunchesPerRound; ++launch) enqueue();
    end.record(stream);
    context.check(context.enter().cuStreamSynchronize(stream), "timing a kernel");
    round = end.seconds_since(start) / kLaunchesPerRound;
  }
  std::ranges::sort(rounds);
  return rounds[kRounds / 2];
}

}  // namespace adjudge::device::gpu
