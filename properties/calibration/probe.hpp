// Small kernels that each ask a device about one thing that the emulator or a bound assumes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/runtime/device.hpp"

namespace adjudge::properties::calibration {

using Numbers = std::vector<float>;

struct Probe {
  std::string name;
  std::string assumption;
  bool documented = false;  ///< By NVIDIA; otherwise someone has reported it.
  /// The kernel's body. It sees `const float* in`, `float* out`, its thread's number `i`, and
  /// `texture`.
  std::string code;
  int threads = 0;  ///< A multiple of 32, run one warp to a block.
  Numbers inputs;
  size_t outputs = 0;
  std::optional<device::TextureDescription> texture;
  Tensor texels;
  /// Whether one answer keeps the assumption. If this is empty, it must be the emulator's answer.
  std::function<bool(const Numbers& inputs, size_t index, float answer)> allows;
  /// The assumption is not made of later architectures.
  int last_architecture = INT32_MAX;
};

std::vector<Probe> texture_probes();
std::vector<Probe> arithmetic_probes();

}  // namespace adjudge::properties::calibration
