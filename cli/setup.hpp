// The options that choose an implementation and a device, which several commands share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/implementation.hpp"

namespace adjudge::cli {

Option device_option(std::string* device);
/// "auto" becomes "gpu" if there is a usable one, and "emulator" if not.
std::string resolve_device(const std::string& device);

struct Setup {
  std::string impl = "cuda";
  std::string device = "auto";
  std::string kernels;

  /// --impl, --device and --kernels. `impls` are the names that the command takes.
  std::vector<Option> options(const std::vector<std::string>& impls);
  /// Throws InputError for options that contradict each other, and CannotRun.
  std::unique_ptr<Implementation> open() const;
  /// The flags that choose the same again.
  std::vector<std::string> flags() const;
};

}  // namespace adjudge::cli
