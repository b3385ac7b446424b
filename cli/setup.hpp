// The options that choose an implementation and a device, which several commands share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/model/implementation.hpp"
#include "oracles/python.hpp"

namespace adjudge::device {
class Device;
}

namespace adjudge::cli {

Option device_option(std::string* device);
Option kernels_option(std::string* folder);
/// What --kernels gave, or else the shipped ones.
std::filesystem::path kernels_folder(const std::string& given);
Option architecture_option(std::string* architecture);
/// Makes every emulator of this process and of its children model what --arch gave, if anything.
void emulate(const std::string& architecture);
/// "auto" becomes "gpu" if there is a usable one, and "emulator" if not. Throws InputError if that
/// GPU is not of the `architecture` that --arch gave.
std::string resolve_device(const std::string& device, const std::string& architecture);

struct Setup {
  std::string impl = "cuda";
  std::string device = "auto";
  std::string architecture;
  std::string checks = "all";
  std::string kernels;
  std::string python;
  uint64_t timeout = 0;  ///< In seconds; 0 for the implementation's default.

  /// --impl and what goes with it. `more_impls` are names that only this command takes.
  std::vector<Option> options(const std::vector<std::string>& more_impls = {});
  /// Throws InputError for options that contradict each other, and CannotRun.
  std::unique_ptr<Implementation> open() const;
  /// `cuda` or `warp-cuda` in this process, on the caller's device.
  std::unique_ptr<Implementation> open_on(std::shared_ptr<device::Device> own_device) const;
  /// The flags that choose the same again.
  std::vector<std::string> flags() const;

  bool is_warp() const { return impl == "warp" || impl == "warp-cuda"; }
  bool runs_cuda() const { return impl == "cuda" || impl == "warp-cuda"; }
  bool runs_python() const;
  oracles::PythonOptions python_options() const;
};

}  // namespace adjudge::cli
