#include "cli/setup.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/io/cache.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/launch/checked.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/remote_device.hpp"
#include "device/substitutes/log.hpp"

namespace adjudge::cli {
namespace {

constexpr const char* kImplementations = "cuda, torch, warp, warp-cuda or python:FILE";
constexpr std::string_view kPythonPrefix = "python:";
/// Shorter than that of the others, which compile kernels.
constexpr std::chrono::milliseconds kPythonFileTimeout = std::chrono::seconds(60);
constexpr uint64_t kLongestTimeout = 1'000'000;

void require_consistent(const Setup& setup) {
  const std::string& impl = setup.impl;
  if (impl == kPythonPrefix || (!setup.runs_cuda() && !setup.runs_python() && impl != "torch")) {
    throw InputError(fmt::format("--impl is '{}'; expected {}", impl,
                                 impl.ends_with(".py") ? "python:" + impl : kImplementations));
  }
  if (impl != "cuda" && !setup.kernels.empty())
    throw InputError(fmt::format("--kernels is for --impl cuda, not {}", impl));
  if (!setup.runs_cuda() && !setup.architecture.empty())
    throw InputError(fmt::format("--arch is for --impl cuda and warp-cuda, not {}", impl));
  if (!setup.runs_python() && !setup.python.empty())
    throw InputError(fmt::format("--python is for Warp and python:FILE, not --impl {}", impl));
}

bool has_gpu() {
  try {
    device::open_gpu();
    return true;
  } catch (const CannotRun&) {
    return false;
  }
}

}  // namespace

Option device_option(std::string* device) {
  return {"--device",
          device,
          "Where CUDA runs; auto takes a GPU if there is one",
          "DEVICE",
          {"auto", "emulator", "gpu"}};
}

Option kernels_option(std::string* folder) {
  return {"--kernels", folder, "A changed copy of device/kernels to use; needs no rebuild", "DIR"};
}

std::filesystem::path kernels_folder(const std::string& given) {
  return given.empty() ? device::default_kernels_folder() : std::filesystem::path(given);
}

Option architecture_option(std::string* architecture) {
  return {"--arch",
          architecture,
          "What PTX is compiled for and emulated as; by default ADJUDGE_EMULATE, or sm_80",
          "",
          {"sm_80", "sm_90"}};
}

void emulate(const std::string& architecture) {
  if (!architecture.empty()) ::setenv(substitutes::kArchitectureVariable, architecture.c_str(), 1);
}

std::string resolve_device(const std::string& device, const std::string& architecture) {
  if (device == "emulator" || (device == "auto" && !has_gpu())) return "emulator";
  if (architecture.empty()) return "gpu";
  const device::DeviceInfo gpu = device::open_gpu()->info();
  if (architecture != fmt::format("sm_{}", gpu.architecture)) {
    throw InputError(fmt::format(
        "--arch is {}, but the GPU ({}) takes sm_{}; leave --arch out, or give --device emulator",
        architecture, gpu.detail, gpu.architecture));
  }
  return "gpu";
}

std::vector<Option> Setup::options(const std::vector<std::string>& more_impls) {
  std::string help = "What to run: ";
  for (const std::string& name : more_impls) help += name + ", ";
  return {{"--impl", &impl, help + kImplementations, "NAME"},
          device_option(&device),
          architecture_option(&architecture),
          {"--checks",
           &checks,
           "With a GPU: whether the emulator and its checkers run too",
           "",
           {"all", "none"}},
          kernels_option(&kernels),
          {"--python", &python, "The interpreter or environment for Warp and python:FILE", "PATH"},
          {"--timeout", &timeout,
           "What a worker may take for a case; usually 120, and 60 for python:FILE", "SECONDS"}};
}

bool Setup::runs_python() const { return is_warp() || impl.starts_with(kPythonPrefix); }

oracles::PythonOptions Setup::python_options() const {
  if (timeout > kLongestTimeout)
    throw InputError(fmt::format("--timeout is {}; the limit is {}", timeout, kLongestTimeout));
  if (timeout > 0) return {python, std::chrono::seconds(timeout)};
  if (impl.starts_with(kPythonPrefix)) return {python, kPythonFileTimeout, true};
  return {python, oracles::kCaseTimeout};
}

std::unique_ptr<Implementation> Setup::open_on(std::shared_ptr<device::Device> own_device) const {
  if (impl == "warp-cuda")
    return oracles::open_warp_cuda(device::lend(std::move(own_device)), python_options());
  return device::open_cuda(std::move(own_device), kernels_folder(kernels));
}

std::unique_ptr<Implementation> Setup::open() const {
  require_consistent(*this);
  if (is_warp()) trim_cache();  // Warp adds to it without telling.
  if (runs_cuda()) {
    emulate(architecture);
    if (resolve_device(device, architecture) == "emulator") return open_on(device::open_emulator());
    // A faulting kernel takes its GPU context with it, so that lives in a worker.
    std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), "worker"};
    for (const std::string& flag : flags()) command.push_back(flag);
    std::unique_ptr<Implementation> on_gpu =
        oracles::open_worker({command, python_options().timeout});
    if (checks == "none") return on_gpu;
    return device::with_checkers(
        std::move(on_gpu), open_on(device::open_emulator(device::open_gpu()->info().architecture)));
  }
  if (impl == "warp")
    return oracles::open_warp(resolve_device(device, "") == "gpu" ? device : "cpu",
                              python_options());
  if (impl == "torch") {
    if (device == "gpu")
      throw CannotRun("--impl torch runs on the CPU, but --device asks for a GPU");
    return oracles::open_torch(python_options().timeout);
  }
  if (device == "gpu") device::open_gpu();  // For its error: the file chooses where it runs.
  return oracles::open_python_file(impl.substr(kPythonPrefix.size()), python_options());
}

std::vector<std::string> Setup::flags() const {
  std::vector<std::string> flags;
  if (impl != "cuda") flags.insert(flags.end(), {"--impl", impl});
  if (device != "auto") flags.insert(flags.end(), {"--device", device});
  if (!architecture.empty()) {
    flags.insert(flags.end(), {"--arch", architecture});
  } else if (const std::string usual = path_variable(substitutes::kArchitectureVariable);
             !usual.empty() && runs_cuda() && resolve_device(device, "") == "emulator") {
    flags.insert(flags.end(), {"--arch", usual});
  }
  if (checks != "all") flags.insert(flags.end(), {"--checks", checks});
  if (!kernels.empty()) flags.insert(flags.end(), {"--kernels", kernels});
  if (!python.empty()) flags.insert(flags.end(), {"--python", python});
  if (timeout > 0) flags.insert(flags.end(), {"--timeout", std::to_string(timeout)});
  return flags;
}

}  // namespace adjudge::cli
