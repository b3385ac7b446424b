// A device that hands each launch to a function, which may watch it or change it.
#pragma once

#include <functional>

#include "device/runtime/device.hpp"

namespace adjudge::device {

/// There is one for each text, and it lives as long as its device.
struct InterceptedModule : Module {
  std::shared_ptr<const std::string> ptx;
  std::shared_ptr<const Module> inner;
};

/// It makes the launch, on the session of the inner device.
using Interceptor = std::function<LaunchResult(Session&, const InterceptedModule&, Launch)>;

/// `for_session` is called as each session opens, on the same thread.
std::shared_ptr<Device> intercept(std::shared_ptr<Device> inner,
                                  std::function<Interceptor()> for_session);

}  // namespace adjudge::device
