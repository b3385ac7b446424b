#include "device/runtime/gpu/context.hpp"

#include <fmt/format.h>

#include <array>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge::device::gpu {
namespace {

/// NVRTC 13 writes PTX that no earlier driver reads.
constexpr int kLeastDriver = 13000;
constexpr int kLeastCapability = 80;

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// After one of these every call fails, until the process ends.
bool loses_context(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
      return true;
    default:
      return false;
  }
}

}  // namespace

SharedLibrary load_driver() {
  const std::string chosen = path_variable("ADJUDGE_CUDA_DRIVER");
  SharedLibrary library(chosen.empty() ? "libcuda.so.1" : chosen,
                        "no GPU: cannot load the CUDA driver");
  ADJUDGE_IMPORT(cuDriverGetVersion);
  int version = 0;
  const CUresult result = cuDriverGetVersion(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw CannotRun(
        fmt::format("no GPU: {} is a stub for linking, not a driver", library.path().string()));
  }
  if (result == CUDA_SUCCESS && version < kLeastDriver) {
    throw CannotRun(
        fmt::format("the GPU's driver is too old: it supports CUDA {}, and {} is needed",
                    version_text(version), version_text(kLeastDriver)));
  }
  return library;
}

Context::Context() {
  const auto require = [&](CUresult result, std::string_view problem) {
    if (result != CUDA_SUCCESS) throw CannotRun(fmt::format("{}: {}", problem, describe(result)));
  };
  const CUresult started = driver_.cuInit(0);
  int count = 0;
  if (started != CUDA_ERROR_NO_DEVICE) {
    require(started, "no GPU: the CUDA driver does not start");
    require(driver_.cuDeviceGetCount(&count), "no GPU: the CUDA driver cannot count its devices");
  }
  if (count == 0) throw CannotRun("no GPU: the CUDA driver finds no device");
  require(driver_.cuDeviceGet(&device_, 0), "cannot open the GPU");
  if (compute_capability() < kLeastCapability) {
    throw CannotRun(fmt::format("the GPU is too old: {}; sm_{} or later is needed", detail(),
                                kLeastCapability));
  }
  require(driver_.cuDevicePrimaryCtxRetain(&context_, device_), "cannot open the GPU");
}

Context::~Context() { driver_.cuDevicePrimaryCtxRelease(device_); }

const Driver& Context::enter() const noexcept {
  driver_.cuCtxSetCurrent(context_);  // If this fails, so does the call that follows it.
  return driver_;
}

void Context::check(CUresult result, std::string_view doing) const {
  if (result == CUDA_SUCCESS) return;
  const std::string message = fmt::format("GPU error while {}: {}", doing, describe(result));
  if (loses_context(result)) throw Crash(message);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(message);
  if (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) throw CannotJudge(message);
  throw CannotRun(message);
}

std::string Context::describe(CUresult result) const {
  const char* name = nullptr;
  const char* words = nullptr;
  if (driver_.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      driver_.cuGetErrorString(result, &words) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", words, name);
}

int Context::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver_.cuDeviceGetAttribute(&value, which, device_), "asking for its limits");
  return value;
}

int Context::compute_capability() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::string Context::detail() const {
  std::array<char, 256> name{};
  int version = 0;
  check(driver_.cuDeviceGetName(name.data(), name.size() - 1, device_), "asking for its name");
  check(driver_.cuDriverGetVersion(&version), "asking for the driver's version");
  return fmt::format("{} (sm_{}), driver {}", name.data(), compute_capability(),
                     version_text(version));
}

}  // namespace adjudge::device::gpu
