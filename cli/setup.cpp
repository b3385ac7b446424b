#include "cli/setup.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/error.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "oracles/worker.hpp"

namespace adjudge::cli {

Option device_option(std::string* device) {
  return {"--device",
          device,
          "Where CUDA runs; auto takes a GPU if there is one",
          "DEVICE",
          {"auto", "emulator", "gpu"}};
}

std::string resolve_device(const std::string& device) {
  if (device != "auto") return device;
  try {
    device::open_gpu();
    return "gpu";
  } catch (const CannotRun&) {
    return "emulator";
  }
}

std::vector<Option> Setup::options(const std::vector<std::string>& impls) {
  return {
      {"--impl", &impl, "The implementation to run", "NAME", impls},
      device_option(&device),
      {"--kernels", &kernels, "A changed copy of device/kernels to use; needs no rebuild", "DIR"}};
}

std::unique_ptr<Implementation> Setup::open() const {
  if (impl != "cuda") {
    if (!kernels.empty())
      throw InputError(fmt::format("--kernels is for --impl cuda, not {}", impl));
    if (device == "gpu")
      throw CannotRun(fmt::format("--impl {} runs on the CPU, but --device asks for a GPU", impl));
    return oracles::open_torch();
  }
  const std::filesystem::path folder =
      kernels.empty() ? device::default_kernels_folder() : std::filesystem::path(kernels);
  if (resolve_device(device) == "emulator")
    return device::open_cuda(device::open_emulator(), folder);
  // A faulting kernel takes its GPU context with it, so that lives in a worker.
  return oracles::open_worker({.command = {std::filesystem::read_symlink("/proc/self/exe"),
                                           "worker", "--kernels", folder}});
}

std::vector<std::string> Setup::flags() const {
  std::vector<std::string> flags;
  if (impl != "cuda") flags.insert(flags.end(), {"--impl", impl});
  if (device != "auto") flags.insert(flags.end(), {"--device", device});
  if (!kernels.empty()) flags.insert(flags.end(), {"--kernels", kernels});
  return flags;
}

}  // namespace adjudge::cli
