// A Device for a worker in another language, which drives it by calls. docs/workers.md lists them.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/io/json.hpp"
#include "core/process/child_process.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::device {

/// Answers calls, given their header and payload. What they allocate lives as long as it does.
using RemoteSession = std::function<Message(const JsonNode& call, std::string_view payload)>;

/// Gives what opens a session. Many threads may call that, and their sessions share modules.
std::function<RemoteSession()> lend(std::shared_ptr<Device> device);

}  // namespace adjudge::device
