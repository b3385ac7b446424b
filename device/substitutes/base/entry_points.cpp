// Functions that are looked up by name, and the one way to the driver's private tables.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "device/substitutes/base/process.hpp"

namespace adjudge::substitutes {
namespace {

std::string file_holding(const void* address) {
  Dl_info info{};
  return ::dladdr(address, &info) != 0 && info.dli_fname ? info.dli_fname : "";
}

struct EntryPoints {
  void* const self = ::dlopen(file_holding(reinterpret_cast<const void*>(&file_holding)).c_str(),
                              RTLD_LAZY | RTLD_NOLOAD);
  /// The CUDA versions that brought each form of a function.
  std::map<std::string, std::set<int>> versions;

  EntryPoints() {
    static constexpr std::pair<const char*, int> kRows[] = {
#define DRIVER_VERSION(name, version) {#name, version},
#include "device/substitutes/names.inc"
    };
    for (const auto& [name, version] : kRows) versions[name].insert(version);
  }

  void* exported(const std::string& name) const { return ::dlsym(self, name.c_str()); }
};

/// The forms of a function are exported as NAME, NAME_v2 and so on.
CUdriverProcAddressQueryResult look_up(const std::string& name, int version, bool per_thread,
                                       void** function) {
  const EntryPoints& all = the<EntryPoints>();
  give(function, nullptr);
  const auto known = all.versions.find(name);
  if (known == all.versions.end()) {
    *function = name.starts_with("cuda") ? nullptr : all.exported(name);
    return *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  size_t later = std::ranges::count_if(known->second, [&](int each) { return each > version; });
  if (later == known->second.size()) return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  for (int form = 9; form > 0; --form) {
    const std::string symbol = form == 1 ? name : fmt::format("{}_v{}", name, form);
    if (all.exported(symbol) == nullptr) continue;
    *function = all.exported(symbol);
    for (const char* suffix : {"_ptds", "_ptsz"}) {
      if (per_thread && all.exported(symbol + suffix)) *function = all.exported(symbol + suffix);
    }
    if (later-- == 0) break;
  }
  return *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

std::string why_private_tables(const std::string& file) {
  if (file.starts_with("libcudart."))
    return "adjudge stands in for the runtime of CUDA 12 and 13, and the program loads " + file;
  for (const char* library : {"libcu", "libnv", "libnccl", "libnpp"}) {
    if (file.starts_with(library))
      return fmt::format("the program uses {}, which needs NVIDIA's own driver", file);
  }
  return fmt::format(
      "{} links the CUDA runtime statically, and that runtime needs NVIDIA's own driver. Rebuild "
      "with the nvcc flag `-cudart shared`, or in CMake with "
      "`set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)`",
      file);
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  return driver_call(__func__, Needs::nothing, [&] {
    require(name != nullptr);
    const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
                            (flags == CU_GET_PROC_ADDRESS_DEFAULT && has_per_thread_stream());
    const CUdriverProcAddressQueryResult found = look_up(name, version, per_thread, function);
    if (status != nullptr) *status = found;
  });
}

/// Its first form, which has no status.
CUresult get_proc_address(const char* name, void** function, int version,
                          cuuint64_t flags) asm("cuGetProcAddress");
CUresult get_proc_address(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return runtime_call(__func__, Needs::device, [&] {
    CUdriverProcAddressQueryResult found{};
    cuGetProcAddress(name, function, static_cast<int>(version), flags, &found);
    if (status != nullptr) *status = static_cast<cudaDriverEntryPointQueryResult>(found);
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags, status);
}

CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  const std::string file =
      std::filesystem::path(file_holding(__builtin_return_address(0))).filename();
  // The compilers only look for the driver's cache, and do without it.
  if (file.starts_with("libnvrtc") || file.starts_with("libnvJitLink")) return CUDA_ERROR_NOT_FOUND;
  stop(file, why_private_tables(file));
}
