#include "device/launch/kernel_library.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/ptx/dataflow.hpp"
#include "device/runtime/user_kernel.hpp"

namespace adjudge::device {

namespace fs = std::filesystem;

fs::path default_kernels_folder() { return installation_root() / "share" / "adjudge" / "kernels"; }

KernelLibrary::KernelLibrary(std::shared_ptr<Device> device, const fs::path& folder)
    : device_(std::move(device)), info_(device_->info()) {
  if (!fs::is_directory(folder / "common")) {
    throw InputError(fmt::format("{}: {}", folder.string(),
                                 fs::exists(folder)
                                     ? "not a copy of device/kernels: it has no common/ folder"
                                     : "no such folder"));
  }
  folder_ = fs::canonical(folder);
}

LoadedKernel KernelLibrary::compile_and_load(const Kernel& kernel) const {
  if (kernel.source != nullptr) {
    Source source = *kernel.source;
    source.entries = {kernel.entry};
    source.architecture = info_.architecture;
    const Compiled compiled =
        is_ptx(source)
            ? Compiled{source.text, {pick_entry(source.text, kernel.entry, source.name).name}}
            : compile(source);
    return {device_->load(compiled.ptx), compiled.entries.front(),
            ptx::uses_flushing_atomics(compiled.ptx, compiled.entries.front())};
  }
  // Headers of other projects that the kernels include, such as NanoVDB's, are in
  // share/adjudge/include.
  const Compiled compiled = compile(
      {.name = "entry.cu",
       .text = fmt::format("#include \"{}\"\nusing namespace adjudge::kernels;\n", kernel.header),
       .include_dirs = {folder_, default_kernels_folder().parent_path() / "include"},
       .entries = {"adjudge::kernels::" + kernel.entry},
       .options = kernel.options,
       .architecture = info_.architecture});
  return {device_->load(compiled.ptx), compiled.entries.front()};
}

std::shared_ptr<const Module> KernelLibrary::load_generated(const std::string& text) {
  constexpr size_t kMostKept = 128;
  std::unique_lock lock(mutex_);
  if (const auto known = generated_.find(text); known != generated_.end()) return known->second;
  lock.unlock();
  const Source source{.name = "generated.cu",
                      .text = text,
                      .include_dirs = {folder_},
                      .architecture = info_.architecture};
  std::shared_ptr<const Module> module = device_->load(compile(source).ptx);
  lock.lock();
  if (generated_.size() == kMostKept) generated_.clear();
  generated_.emplace(text, module);
  return module;
}

const LoadedKernel& KernelLibrary::load(const Kernel& kernel) {
  std::unique_lock lock(mutex_);
  std::shared_future<LoadedKernel>& slot =
      loaded_[kernel.source == nullptr ? kernel.entry : kernel.entry + kernel.source->text];
  // Deferred: the first caller compiles, outside the lock, while others that need it wait.
  if (!slot.valid())
    slot = std::async(std::launch::deferred, [this, kernel] { return compile_and_load(kernel); });
  const std::shared_future<LoadedKernel> shared = slot;
  lock.unlock();
  return shared.get();
}

}  // namespace adjudge::device
