// Runs the kernels that the Python package launches. docs/workers.md lists the calls.
#pragma once

#include <map>

#include "cli/serve/client.hpp"
#include "device/launch/remote_device.hpp"
#include "device/runtime/intercept.hpp"

namespace adjudge::cli {

/// "sm_80" or "sm_90" for the emulator, or "gpu". Throws InputError.
std::shared_ptr<device::Device> device_named(const std::string& name);

class KernelLauncher {
 public:
  /// Answers the client's calls from now on.
  explicit KernelLauncher(Client& client);
  KernelLauncher(const KernelLauncher&) = delete;
  KernelLauncher& operator=(const KernelLauncher&) = delete;

  /// While it is set, it makes every launch. The buffers are in place when it is called.
  device::Interceptor interceptor;

 private:
  struct Lent {
    std::function<device::RemoteSession()> open;
    device::RemoteSession session;
    bool spoiled = false;  ///< The latest launch may have left a module's variables half updated.
  };

  Lent& lent(const std::string& name);
  Message answer(const JsonNode& call, std::string_view payload);

  std::map<std::string, Lent> devices_;
};

}  // namespace adjudge::cli
