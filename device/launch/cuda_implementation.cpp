#include "device/launch/cuda_implementation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/io/hash.hpp"
#include "core/model/error.hpp"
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

/// The folder may also hold a run's reports, or an editor's backups.
std::string hash_of_sources(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  static const std::set<fs::path> kinds{".cu", ".cuh", ".h", ".hpp", ".inc", ".inl"};
  std::set<std::string> files;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(
           folder, fs::directory_options::follow_directory_symlink |
                       fs::directory_options::skip_permission_denied)) {
    if (kinds.contains(file.path().extension()) && file.is_regular_file())
      files.insert(file.path().lexically_relative(folder).string() + " " + hash_of_file(file));
  }
  return hash_of(fmt::to_string(fmt::join(files, "\n")));
}

class CudaImplementation final : public Implementation {
 public:
  CudaImplementation(std::shared_ptr<Device> device, const std::filesystem::path& kernels)
      : library_(std::move(device), kernels), code_(hash_of_sources(kernels)) {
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
            .capabilities = {.buffers = true, .launch = true, .stated_ties = true},
            .code = code_,
            .architecture = fmt::format("sm_{}", info.architecture)};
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
  std::string code_;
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
