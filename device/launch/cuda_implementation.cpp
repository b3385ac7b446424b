#include "device/launch/cuda_implementation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.hpp"
#include "device/launch/memory_turns.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::device {

#define ADJUDGE_FAMILY(family)              \
  namespace family {                        \
  void add_launchers(Launchers& launchers); \
  }
#include "device/launch/families.inc"
#undef ADJUDGE_FAMILY

namespace {

class CudaImplementation final : public Implementation {
 public:
  CudaImplementation(std::shared_ptr<Device> device, const std::filesystem::path& kernels)
      : library_(std::move(device), kernels) {
#define ADJUDGE_FAMILY(family) family::add_launchers(launchers_);
#include "device/launch/families.inc"
#undef ADJUDGE_FAMILY
  }

  Description describe() override {
    const DeviceInfo& info = library_.device_info();
    return {.name = "cuda",
            .device = info.kind,
            .device_detail = info.detail,
            .compiler = fmt::format("{} for compute_{}", compiler_version(), info.architecture),
            .assumptions = info.assumptions,
            .capabilities = {.buffers = true, .launch = true}};
  }

  Outputs run(const Case& c) override {
    const auto launcher = launchers_.find(c.op);
    if (launcher == launchers_.end()) throw Unsupported(fmt::format("{} has no CUDA kernel", c.op));
    const auto attempt = [&] {
      Staging staging(library_, c);
      return launcher->second(c, staging);
    };
    if (library_.device_info().kind != "gpu") return attempt();
    const auto lazy = [](const auto& input) { return input.second.is_lazy(); };
    return with_turns(!c.launch.windows.empty() || std::ranges::any_of(c.inputs, lazy), attempt);
  }

 private:
  KernelLibrary library_;
  Launchers launchers_;
};

}  // namespace

std::unique_ptr<Implementation> open_cuda(std::shared_ptr<Device> device,
                                          const std::filesystem::path& kernels) {
  return std::make_unique<CudaImplementation>(std::move(device), kernels);
}

std::string_view cuda_type_name(DType dtype) {
  static constexpr std::array<std::string_view, 11> kNames{
      "unsigned char", "signed char", "unsigned short", "short", "int",   "unsigned",
      "long long",     "Half",        "BFloat16",       "float", "double"};
  return kNames.at(static_cast<size_t>(dtype));
}

}  // namespace adjudge::device
