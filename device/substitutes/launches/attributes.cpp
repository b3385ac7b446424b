#include "device/substitutes/launches/attributes.hpp"

#include <fmt/format.h>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/launches/launch.hpp"

namespace adjudge::substitutes {
namespace {

/// PTX does not say. With this many, registers never limit a launch.
constexpr int kAssumedRegisters = 32;

int most_threads(const emulator::Function& entry) {
  const auto most = entry.required_threads ? entry.required_threads : entry.max_threads;
  const uint64_t limit = attribute_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  return int(most ? std::min(limit, uint64_t{(*most)[0]} * (*most)[1] * (*most)[2]) : limit);
}

void check_setting(Function& function, CUfunction_attribute attribute, int value) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: {
      const int most = attribute_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                       attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
      if (value >= 0 && value <= most) return;
      refuse(CUDA_ERROR_INVALID_VALUE,
             fmt::format("on sm_{}, {} can have up to {} bytes of dynamic shared memory, not {}",
                         architecture(), brief_name(function.name), most, value));
    }
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return require(value >= -1 && value <= 100);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return require(value >= 0);
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return require(value >= 0 && value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
    default:
      throw Refusal{};
  }
}

/// A CUkernel may be asked about while no context is current.
void with_function(CUkernel handle, CUdevice device, const std::function<void(Function&)>& use) {
  require_device(device);
  const auto& kernel = object<Kernel>(handle);
  if (current_context() != nullptr) return use(kernel.function());
  CUcontext primary = nullptr;
  cuDevicePrimaryCtxRetain(&primary, device);
  cuCtxPushCurrent(primary);
  const struct Pop {
    ~Pop() { cuCtxPopCurrent(nullptr); }
  } pop;
  use(kernel.function());
}

void give_parameter(Function& function, size_t index, size_t* offset, size_t* bytes) {
  const std::vector<emulator::Field>& fields = function.decoded().entry.parameters;
  require(index < fields.size());
  give(offset, fields[index].offset);
  if (bytes != nullptr) *bytes = fields[index].bytes;
}

}  // namespace

int attribute_of(Function& function, CUfunction_attribute attribute) {
  require(attribute >= 0 && attribute < CU_FUNC_ATTRIBUTE_MAX);
  for (const Settings* settings : {&function.settings, function.kernels_settings.get()}) {
    if (settings && settings->contains(attribute)) return settings->at(attribute);
  }
  const DecodedKernel& kernel = function.decoded();
  const auto shared_bytes = int(kernel.program.static_shared_bytes(kernel.entry));
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return most_threads(kernel.entry);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
      return int(object<Module>(function.module).code->constant_bytes());
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return int(kernel.entry.local_bytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return kAssumedRegisters;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return kernel.target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return architecture();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return std::max(0,
                      attribute_of(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) - shared_bytes);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return kernel.entry.cluster.is_explicit;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return int(kernel.entry.cluster.shape.value_or(
          emulator::Extent{})[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH]);
    default:
      return 0;
  }
}

cudaFuncAttributes attributes_of(Function& function) {
  const auto of = [&](CUfunction_attribute attribute) { return attribute_of(function, attribute); };
  return {.sharedSizeBytes = size_t(of(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
          .constSizeBytes = size_t(of(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)),
          .localSizeBytes = size_t(of(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
          .maxThreadsPerBlock = of(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .numRegs = of(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .ptxVersion = of(CU_FUNC_ATTRIBUTE_PTX_VERSION),
          .binaryVersion = of(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
          .cacheModeCA = of(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA),
          .maxDynamicSharedSizeBytes = of(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
          .preferredShmemCarveout = of(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
          .clusterDimMustBeSet = of(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET),
          .requiredClusterWidth = of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
          .requiredClusterHeight = of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          .requiredClusterDepth = of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
          .clusterSchedulingPolicyPreference =
              of(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
          .nonPortableClusterSizeAllowed = of(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)};
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_call(__func__,
                     [&] { give(value, attribute_of(function_named_by(function), attribute)); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return driver_call(__func__, [&] {
    Function& function = function_named_by(handle);
    check_setting(function, attribute, value);
    function.settings[attribute] = value;
  });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return driver_call(__func__, [&] {
    function_named_by(function);
    require(preference >= 0 && preference <= CU_FUNC_CACHE_PREFER_EQUAL);
  });
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks) {
  return driver_call(__func__, [&] {
    function_named_by(function);
    require(banks >= 0 && banks <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
  });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return driver_call(__func__, [&] { give(module, function_named_by(function).module); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return driver_call(__func__, [&] { give(name, function_named_by(function).name.c_str()); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return driver_call(__func__,
                     [&] { give_parameter(function_named_by(function), index, offset, bytes); });
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  return driver_call(__func__, [&] {
    give(state, function_named_by(function).decoded_kernel ? CU_FUNCTION_LOADING_STATE_LOADED
                                                           : CU_FUNCTION_LOADING_STATE_UNLOADED);
  });
}

CUresult cuFuncLoad(CUfunction function) {
  return driver_call(__func__, [&] { function_named_by(function).decoded(); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    with_function(kernel, device,
                  [&](Function& function) { give(value, attribute_of(function, attribute)); });
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    with_function(kernel, device, [&](Function& function) {
      check_setting(function, attribute, value);
      (*function.kernels_settings)[attribute] = value;
    });
  });
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    with_function(kernel, device, [&](Function& function) {
      cuFuncSetCacheConfig(function.handle<CUfunction>(), preference);
    });
  });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return driver_call(__func__, Needs::device,
                     [&] { give(name, object<Kernel>(kernel).name.c_str()); });
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* bytes) {
  return driver_call(__func__, Needs::device, [&] {
    with_function(kernel, 0,
                  [&](Function& function) { give_parameter(function, index, offset, bytes); });
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call(
      __func__, [&] { give(attributes, attributes_of(function_named_by(function_of(kernel)))); });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call(__func__, [&] {
    cuFuncSetAttribute(function_of(kernel), static_cast<CUfunction_attribute>(attribute), value);
  });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute,
                                            int value, int device) {
  return runtime_call(__func__, [&] {
    cuKernelSetAttribute(static_cast<CUfunction_attribute>(attribute), value, kernel, device);
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache preference) {
  return runtime_call(__func__, [&] {
    cuFuncSetCacheConfig(function_of(kernel), static_cast<CUfunc_cache>(preference));
  });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig banks) {
  return runtime_call(__func__, [&] {
    cuFuncSetSharedMemConfig(function_of(kernel), static_cast<CUsharedconfig>(banks));
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return runtime_call(__func__, [&] { cuFuncGetName(name, function_of(kernel)); });
}

cudaError_t cudaFuncGetParamInfo(const void* kernel, size_t index, size_t* offset, size_t* bytes) {
  return runtime_call(__func__,
                      [&] { cuFuncGetParamInfo(function_of(kernel), index, offset, bytes); });
}
