#include "bench/meter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "device/launch/cuda_implementation.hpp"
#include "device/runtime/forwarding_session.hpp"
#include "properties/judge/trial.hpp"

namespace adjudge::bench {

struct Meter::Log {
  bool on = false;
  Readings readings;
};

namespace {

using namespace device;

struct WatchedModule : Module {
  std::shared_ptr<const std::string> ptx;
  std::shared_ptr<const Module> inner;
};

class WatchedSession : public ForwardingSession {
 public:
  WatchedSession(std::unique_ptr<Session> inner, Meter::Log& log)
      : ForwardingSession(std::move(inner)), log_(log) {}

  LaunchResult launch(const Module& module, const Launch& launch) override {
    const auto& watched = dynamic_cast<const WatchedModule&>(module);
    Launch metered = launch;
    metered.count = metered.timed = log_.on;
    LaunchResult result = inner().launch(*watched.inner, metered);
    if (log_.on)
      log_.readings.push_back({watched.ptx, launch.entry, result.counts, result.seconds});
    return result;
  }

 private:
  Meter::Log& log_;
};

class WatchedDevice : public Device {
 public:
  WatchedDevice(std::shared_ptr<Device> inner, std::shared_ptr<Meter::Log> log)
      : inner_(std::move(inner)), log_(std::move(log)) {}

  DeviceInfo info() const override { return inner_->info(); }
  std::shared_ptr<const Module> load(const std::string& ptx) override {
    auto module = std::make_shared<WatchedModule>();
    module->ptx = std::make_shared<const std::string>(ptx);
    module->inner = inner_->load(ptx);
    return module;
  }
  std::unique_ptr<Session> open_session() override {
    return std::make_unique<WatchedSession>(inner_->open_session(), *log_);
  }

 private:
  std::shared_ptr<Device> inner_;
  std::shared_ptr<Meter::Log> log_;
};

}  // namespace

Meter::Meter(std::shared_ptr<device::Device> device, const Opener& open)
    : log_(std::make_shared<Log>()),
      implementation_(open(std::make_shared<WatchedDevice>(std::move(device), log_))) {}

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
  // Warp's tape runs the forward kernels again, which is not the adjoint's work.
  if (c.direction() == Direction::adjoint) {
    std::erase_if(log_->readings,
                  [](const Reading& one) { return one.entry.ends_with("_cuda_kernel_forward"); });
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
