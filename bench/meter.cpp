#include "bench/meter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "device/launch/cuda_implementation.hpp"
#include "device/runtime/intercept.hpp"
#include "properties/judge/trial.hpp"

namespace adjudge::bench {

struct Meter::Log {
  bool on = false;
  Readings readings;
};

namespace {

using namespace device;

Interceptor logging_to(const std::shared_ptr<Meter::Log>& log) {
  return [log](Session& session, const InterceptedModule& module, Launch launch) {
    launch.count = launch.timed = log->on;
    LaunchResult result = session.launch(*module.inner, launch);
    if (log->on) log->readings.push_back({module.ptx, launch.entry, result.counts, result.seconds});
    return result;
  };
}

}  // namespace

Meter::Meter(std::shared_ptr<device::Device> device, const Opener& open)
    : log_(std::make_shared<Log>()),
      implementation_(
          open(intercept(std::move(device), [log = log_] { return logging_to(log); }))) {}

void Meter::verify(const Case& c) {
  log_->on = false;
  const properties::Judgement judgement =
      properties::try_case(*implementation_, implementation_->describe().capabilities, c);
  if (judgement.verdict == Verdict::pass) return;
  throw WrongResult(fmt::format("{} {}: {}\n  {}", name_of(judgement.verdict),
                                name_of(c.direction()), judgement.diagnostic.where,
                                fmt::join(judgement.diagnostic.lines, "\n  ")));
}

Readings Meter::read(const Case& c) {
  *log_ = {.on = true};
  implementation_->run(c);
  // Warp's tape runs the forward kernels again, and some of our launchers do. That is not the
  // adjoint's work.
  if (c.direction() == Direction::adjoint) {
    std::erase_if(log_->readings, [](const Reading& one) {
      return one.entry.ends_with("_cuda_kernel_forward") ||
             one.entry.find("replay_") != std::string::npos;
    });
  }
  return std::exchange(log_->readings, {});
}

Opener our_kernels(const Setting& setting) {
  return [folder = setting.kernels](std::shared_ptr<device::Device> device) {
    return device::open_cuda(std::move(device), folder);
  };
}

std::vector<Case> passes_of(const Case& c) {
  if (c.direction() == Direction::forward) return {c};
  return {c.forward(), c};
}

}  // namespace adjudge::bench
