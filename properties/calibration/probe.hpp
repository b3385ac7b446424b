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
  int threads = 0;  ///< A multiple of 32, run one warp to a block unless all are one block.
  int block_threads = 32;
  Numbers inputs;
  size_t outputs = 0;
  std::optional<device::TextureDescription> texture;
  Tensor texels;
  /// Whether one answer keeps the assumption. If this is empty, it must be the emulator's answer.
  std::function<bool(const Numbers& inputs, size_t index, float answer)> allows;
  /// The assumption is not made of later architectures.
  int last_architecture = INT32_MAX;
  /// Its instructions are not on an earlier architecture, or with `needs_sm_90a` on any other.
  int first_architecture = 0;
  bool needs_sm_90a = false;

  bool runs_on(int architecture) const {
    return needs_sm_90a ? architecture == 90 : architecture >= first_architecture;
  }
};

std::vector<Probe> texture_probes();
std::vector<Probe> arithmetic_probes();
std::vector<Probe> matrix_probes();
std::vector<Probe> copy_probes();

}  // namespace adjudge::properties::calibration
