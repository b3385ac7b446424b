// The kernels of one folder, compiled on first use and loaded on one device.
#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "device/runtime/device.hpp"

namespace adjudge::device {

struct Source;

/// One specialisation of a kernel template.
struct Kernel {
  std::string header;  ///< In the kernels folder: "texture/entries.cuh".
  std::string
      entry;  ///< Its C++ name, inside adjudge::kernels: "texture::forward<2, 4, true, ...>".
  /// If set, the kernel is in this source instead, and `entry` is its whole name.
  const Source* source = nullptr;
  std::vector<std::string> options;  ///< For NVRTC, where the kernel is in `header`.
};

struct LoadedKernel {
  std::shared_ptr<const Module> module;
  std::string entry;                   ///< Its PTX name.
  bool uses_flushing_atomics = false;  ///< Found out only for a kernel with its own source.
};

/// The shipped kernels: share/adjudge/kernels in this installation.
std::filesystem::path default_kernels_folder();

/// Thread-safe.
class KernelLibrary {
 public:
  /// Throws InputError if `folder` is not a copy of the kernels folder.
  KernelLibrary(std::shared_ptr<Device> device, const std::filesystem::path& folder);

  Device& device() const { return *device_; }
  const DeviceInfo& device_info() const { return info_; }
  /// Throws InputError, with the compiler's message, if the kernel does not compile.
  const LoadedKernel& load(const Kernel& kernel);
  /// Generated code that includes this folder's headers. Only recent modules stay loaded, since
  /// there is no end to them.
  std::shared_ptr<const Module> load_generated(const std::string& text);

 private:
  LoadedKernel compile_and_load(const Kernel& kernel) const;

  std::shared_ptr<Device> device_;
  DeviceInfo info_;
  std::filesystem::path folder_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<LoadedKernel>> loaded_;
  std::map<std::string, std::shared_ptr<const Module>> generated_;
};

}  // namespace adjudge::device
