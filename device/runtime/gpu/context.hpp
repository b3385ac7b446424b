// The CUDA driver, loaded at run time, and the primary context of its first GPU.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "device/runtime/nvrtc/shared_library.hpp"

namespace adjudge::device::gpu {

/// Throws CannotRun if there is no driver, or one too old to have every function below.
SharedLibrary load_driver();

struct Driver {
  SharedLibrary library = load_driver();
  ADJUDGE_IMPORT(cuGetErrorName);
  ADJUDGE_IMPORT(cuGetErrorString);
  ADJUDGE_IMPORT(cuInit);
  ADJUDGE_IMPORT(cuDriverGetVersion);
  ADJUDGE_IMPORT(cuDeviceGetCount);
  ADJUDGE_IMPORT(cuDeviceGet);
  ADJUDGE_IMPORT(cuDeviceGetName);
  ADJUDGE_IMPORT(cuDeviceGetAttribute);
  ADJUDGE_IMPORT(cuDevicePrimaryCtxRetain);
  ADJUDGE_IMPORT(cuDevicePrimaryCtxRelease);
  ADJUDGE_IMPORT(cuCtxSetCurrent);
  ADJUDGE_IMPORT(cuModuleLoadDataEx);
  ADJUDGE_IMPORT(cuModuleUnload);
  ADJUDGE_IMPORT(cuModuleGetFunction);
  ADJUDGE_IMPORT(cuFuncGetAttribute);
  ADJUDGE_IMPORT(cuFuncSetAttribute);
  ADJUDGE_IMPORT(cuStreamCreate);
  ADJUDGE_IMPORT(cuStreamSynchronize);
  ADJUDGE_IMPORT(cuStreamDestroy);
  ADJUDGE_IMPORT(cuEventCreate);
  ADJUDGE_IMPORT(cuEventRecord);
  ADJUDGE_IMPORT(cuEventElapsedTime);
  ADJUDGE_IMPORT(cuEventDestroy);
  ADJUDGE_IMPORT(cuMemAlloc);
  ADJUDGE_IMPORT(cuMemFree);
  ADJUDGE_IMPORT(cuMemcpyHtoDAsync);
  ADJUDGE_IMPORT(cuMemcpyDtoHAsync);
  ADJUDGE_IMPORT(cuMemcpyDtoDAsync);
  ADJUDGE_IMPORT(cuMemcpy3DAsync);
  ADJUDGE_IMPORT(cuArray3DCreate);
  ADJUDGE_IMPORT(cuArrayDestroy);
  ADJUDGE_IMPORT(cuMipmappedArrayCreate);
  ADJUDGE_IMPORT(cuMipmappedArrayGetLevel);
  ADJUDGE_IMPORT(cuMipmappedArrayDestroy);
  ADJUDGE_IMPORT(cuTexObjectCreate);
  ADJUDGE_IMPORT(cuTexObjectDestroy);
  ADJUDGE_IMPORT(cuLaunchKernel);
};

class Context {
 public:
  /// Throws CannotRun, with the cause, if there is no usable GPU.
  Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes the context current on this thread, as most of the driver's functions need.
  const Driver& enter() const noexcept;
  /// Throws Crash if the context is lost, Unsupported if the GPU is too small, or else CannotRun.
  void check(CUresult result, std::string_view doing) const;
  /// "an illegal memory access was encountered (CUDA_ERROR_ILLEGAL_ADDRESS)"
  std::string describe(CUresult result) const;

  int attribute(CUdevice_attribute which) const;
  /// 90 for sm_90.
  int compute_capability() const;
  /// "NVIDIA H100 (sm_90), driver 13.0"
  std::string detail() const;

 private:
  Driver driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace adjudge::device::gpu
