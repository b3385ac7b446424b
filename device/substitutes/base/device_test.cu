// The device, contexts, errors, and functions that are looked up by name.
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>

#include "testing/scenarios.cuh"

RIGHT(properties_agree_with_attributes) {
  cudaDeviceProp device;
  OK(cudaGetDeviceProperties(&device, 0));
  EXPECT(std::string(device.name).find("not a GPU") != std::string::npos);
  EXPECT(device.major == 8 && device.minor == 0 && device.multiProcessorCount == 108);
  EXPECT(device.maxThreadsDim[2] == 64 && device.maxGridSize[1] == 65535);
  EXPECT(device.totalConstMem == 65536 && device.maxTexture2DLayered[2] == 2048);
  EXPECT(device.surfaceAlignment == 512 && device.sharedMemPerMultiprocessor == 164 * 1024);
  EXPECT(device.sharedMemPerBlockOptin == 163 * 1024 && device.reservedSharedMemPerBlock == 1024);
  EXPECT(device.memoryPoolsSupported && device.ipcEventSupported && !device.clusterLaunch);
}

NOTED(the_last_error_is_kept_for_its_thread, "cudaSetDevice returns cudaErrorInvalidDevice") {
  EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);  // <- the_last_error_is_kept_for_its_thread
  std::thread([] { OK(cudaGetLastError()); }).join();
  OK(cudaDeviceSynchronize());
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice);
  EXPECT(std::string(cudaGetErrorString(cudaGetLastError())) == "invalid device ordinal");
  OK(cudaGetLastError());
}

RIGHT(contexts_form_a_stack_on_each_thread) {
  CUcontext primary, own, seen;
  OK(cuCtxGetCurrent(&primary));
  OK(cuCtxCreate(&own, nullptr, 0, 0));
  OK(cuCtxPopCurrent(&seen));
  EXPECT(seen == own && own != primary);
  std::thread([&] {
    CUdevice device;
    EXPECT(cuCtxGetDevice(&device) == CUDA_ERROR_INVALID_CONTEXT);
    OK(cuCtxPushCurrent(own));
    OK(cuCtxGetDevice(&device));
  }).join();
  OK(cuCtxDestroy(own));
  EXPECT(cuCtxPushCurrent(own) == CUDA_ERROR_INVALID_CONTEXT);
  OK(cuCtxGetCurrent(&seen));
  EXPECT(seen == primary);
}

RIGHT(a_child_that_is_forked_late_cannot_use_cuda) {
  if (fork() == 0) _exit(cudaDeviceSynchronize());
  int status = 0;
  wait(&status);
  EXPECT(WEXITSTATUS(status) == cudaErrorInitializationError);
}

extern "C" CUresult cuCtxCreate_v2(CUcontext*, unsigned, CUdevice);
extern "C" CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr, const void*, size_t);

RIGHT(a_function_is_found_in_the_form_of_its_version) {
  const auto found = [](const char* name, int version, int flags = 0) {
    void* function = nullptr;
    OK(cuGetProcAddress(name, &function, version, flags, nullptr));
    return reinterpret_cast<uintptr_t>(function);
  };
  EXPECT(found("cuCtxCreate", 13000) == uintptr_t(cuCtxCreate) &&
         found("cuCtxCreate", 11000) == uintptr_t(cuCtxCreate_v2));
  EXPECT(found("cuMemcpyHtoD", 3020) == uintptr_t(cuMemcpyHtoD));
  EXPECT(found("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) ==
         uintptr_t(cuMemcpyHtoD_v2_ptds));
  EXPECT(!found("cuLibraryLoadData", 11000) && !found("cuNoSuchThing", 13000));
}

UNJUDGED(a_missing_function_stops_the_run, "does not implement cudaGraphicsMapResources") {
  cudaGraphicsMapResources(0, nullptr);  // <- a_missing_function_stops_the_run
}

WRONG(the_program_fails, "exit", "exits with status 7") { exit(7); }

WRONG(the_program_crashes, "exit", "signal 11") { raise(SIGSEGV); }
