#include "device/runtime/gpu/module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace adjudge::device::gpu {
namespace {

/// Static and dynamic together. More than this must be asked for.
constexpr size_t kDefaultSharedBytes = 48 * 1024;

std::string shape_text(const Launch& launch) {
  return fmt::format("grid {},{},{} and block {},{},{}", launch.grid.x, launch.grid.y,
                     launch.grid.z, launch.block.x, launch.block.y, launch.block.z);
}

/// These limits are the same on every GPU from sm_80 on.
void check_shape(const Launch& launch) {
  const auto fits = [](Dim3 size, Dim3 most) {
    return std::min({size.x, size.y, size.z}) > 0 && size.x <= most.x && size.y <= most.y &&
           size.z <= most.z;
  };
  const Dim3 block = launch.block;
  if (fits(launch.grid, {INT32_MAX, 65535, 65535}) && fits(block, {1024, 1024, 64}) &&
      block.x * block.y * block.z <= 1024) {
    return;
  }
  throw InputError(fmt::format(
      "no GPU launches {}: a block has 1 to 1024 threads, at most 64 along z, and a grid at most "
      "2147483647,65535,65535 blocks",
      shape_text(launch)));
}

}  // namespace

GpuModule::GpuModule(std::shared_ptr<const Context> context, const std::string& ptx)
    : context_(std::move(context)), entries_(entries_of(ptx)) {
  std::string log(1 << 14, '\0');
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a number in a pointer's place.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const CUresult result = context_->enter().cuModuleLoadDataEx(
      &module_, ptx.c_str(), options.size(), options.data(), values.data());
  log.resize(log.find('\0'));
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    throw CannotRun(
        fmt::format("the GPU's driver is older than the compiler of this PTX: {}", log));
  }
  if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_INVALID_IMAGE ||
      result == CUDA_ERROR_INVALID_SOURCE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
      result == CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND) {
    throw InputError(
        fmt::format("the driver refuses the PTX: {}\n{}", context_->describe(result), log));
  }
  context_->check(result, "loading PTX");
}

GpuModule::~GpuModule() { context_->enter().cuModuleUnload(module_); }

/// The driver cannot: it reads as many arguments as the kernel has, each of the size it declares.
void GpuModule::check_arguments(const Launch& launch) const {
  const auto entry = std::ranges::find(entries_, launch.entry, &PtxEntry::name);
  if (entry == entries_.end()) {
    throw InputError(
        fmt::format("no kernel is named '{}'; there are:{}", launch.entry, list_of(entries_)));
  }
  if (launch.arguments.size() != entry->parameters.size()) {
    throw InputError(fmt::format("{} takes {} arguments, but got {}", entry->signature,
                                 entry->parameters.size(), launch.arguments.size()));
  }
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.arguments[i].size() == entry->parameters[i].bytes) continue;
    throw InputError(fmt::format("argument {} of {} takes {} bytes, but got {}", i + 1,
                                 entry->signature, entry->parameters[i].bytes,
                                 launch.arguments[i].size()));
  }
}

void GpuModule::allow_shared_memory(CUfunction function, const Launch& launch) const {
  if (launch.shared_bytes == 0) return;
  const Driver& driver = context_->enter();
  int fixed = 0;
  context_->check(driver.cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
                  "asking for a kernel's shared memory");
  const int most =
      context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - fixed;
  if (launch.shared_bytes > static_cast<size_t>(most)) {
    throw CannotJudge(
        fmt::format("this GPU leaves the kernel {} bytes of dynamic shared memory, not {}", most,
                    launch.shared_bytes));
  }
  if (fixed + launch.shared_bytes <= kDefaultSharedBytes) return;
  // Always the most, so that one thread cannot lower the limit under another's launch.
  context_->check(
      driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
      "raising a kernel's shared memory");
}

void GpuModule::enqueue(const Launch& launch, CUstream stream) const {
  check_arguments(launch);
  check_shape(launch);
  const Driver& driver = context_->enter();
  CUfunction function = nullptr;
  context_->check(driver.cuModuleGetFunction(&function, module_, launch.entry.c_str()),
                  "loading " + launch.entry);
  allow_shared_memory(function, launch);

  std::vector<Bytes> arguments = launch.arguments;
  std::vector<void*> pointers(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  const CUresult result = driver.cuLaunchKernel(
      function, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y,
      launch.block.z, static_cast<unsigned>(launch.shared_bytes), stream, pointers.data(), nullptr);
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw InputError(fmt::format("the driver refuses {} for {}; see its launch bounds",
                                 shape_text(launch), launch.entry));
  }
  context_->check(result, "launching " + launch.entry);
}

}  // namespace adjudge::device::gpu
