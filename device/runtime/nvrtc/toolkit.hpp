// Where NVRTC and its headers are. Finding them loads nothing, as a rule, so cache hits are cheap.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adjudge::device {

struct Toolkit {
  std::filesystem::path nvrtc;
  /// CUDA's headers and CCCL; empty if only the library is installed.
  std::vector<std::filesystem::path> include_dirs;
  /// Differs between builds of the compiler and releases of its headers, wherever they are
  /// installed.
  std::string identity;
};

/// Throws CannotRun.
const Toolkit& find_toolkit();

}  // namespace adjudge::device
