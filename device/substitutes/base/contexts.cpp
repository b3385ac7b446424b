// Starting CUDA, and contexts. All contexts share one address space.
#include <cuda_profiler_api.h>

#include <cstdlib>
#include <string_view>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/base/process.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {
namespace {

Context& new_context(unsigned flags) {
  Context& made = create<Context>();
  made.context = nullptr;
  made.flags = flags;
  return made;
}

void empty_out(Context& context) {
  context.sticky_error = CUDA_SUCCESS;
  context.sticky_error_shows = false;
  // Work that is still queued comes before whatever follows.
  this_thread().contexts.push_back(context.handle<CUcontext>());
  try {
    wait_for_device();
  } catch (const Refusal&) {
    context.sticky_error = CUDA_SUCCESS;
    context.sticky_error_shows = false;
  }
  destroy_all_of(context);
  this_thread().contexts.pop_back();
}

void reset_primary() {
  empty_out(primary_context());
  the<Driver>().primary_is_active = false;
}

Context& named_or_current(CUcontext handle) {
  return handle ? object<Context>(handle, CUDA_ERROR_INVALID_CONTEXT) : *current_context();
}

/// It runs after the program's own destructors, which may free things.
[[gnu::destructor]] void at_the_end() {
  if (the<Driver>().initialised_in != ::getpid()) return;
  show_printed();
  locked(note_leaks);
}

}  // namespace

Context* current_context() {
  const std::vector<CUcontext>& stack = this_thread().contexts;
  return stack.empty() ? nullptr : static_cast<Context*>(find_object(stack.back()));
}

void initialise() {
  Driver& driver = the<Driver>();
  if (driver.initialised_in != 0) return;
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  require(!visible || (*visible != '\0' && *visible != '-'), CUDA_ERROR_NO_DEVICE);
  driver.initialised_in = ::getpid();
}

Context& primary_context() {
  Driver& driver = the<Driver>();
  if (driver.primary == nullptr) driver.primary = &new_context(0);
  return *driver.primary;
}

void use_primary_context_unless_another_is_current() {
  Driver& driver = the<Driver>();
  std::vector<CUcontext>& stack = this_thread().contexts;
  if (stack.empty()) stack.push_back(primary_context().handle<CUcontext>());
  if (current_context() != driver.primary) return;
  driver.primary_is_active = driver.runtime_uses_primary = true;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuInit(unsigned flags) {
  return driver_call(__func__, Needs::nothing, [&] {
    require(flags == 0);
    initialise();
    require(the<Driver>().initialised_in == ::getpid(), CUDA_ERROR_NOT_INITIALIZED);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(context, primary_context().handle<CUcontext>());
    ++the<Driver>().primary_users;
    the<Driver>().primary_is_active = true;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    Driver& driver = the<Driver>();
    require(driver.primary_users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--driver.primary_users == 0 && !driver.runtime_uses_primary) reset_primary();
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    reset_primary();
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require((flags & ~CU_CTX_FLAGS_MASK) == 0);
    primary_context().flags = flags;
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(flags, primary_context().flags);
    give(active, the<Driver>().primary_is_active);
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*how*/, unsigned flags,
                     CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require(context != nullptr && (flags & ~CU_CTX_FLAGS_MASK) == 0);
    *context = new_context(flags).handle<CUcontext>();
    this_thread().contexts.push_back(*context);
  });
}

/// What CUDA 12's header calls cuCtxCreate.
extern "C" CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate(context, nullptr, flags, device);
}

CUresult cuCtxDestroy(CUcontext handle) {
  return driver_call(__func__, Needs::device, [&] {
    auto& context = object<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
    require(&context != the<Driver>().primary, CUDA_ERROR_INVALID_CONTEXT);
    empty_out(context);
    if (current_context() == &context) this_thread().contexts.pop_back();
    destroy(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call(__func__, Needs::device, [&] {
    object<Context>(context, CUDA_ERROR_INVALID_CONTEXT);
    this_thread().contexts.push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<CUcontext>& stack = this_thread().contexts;
    require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = stack.back();
    stack.pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call(__func__, Needs::device, [&] {
    if (context != nullptr) object<Context>(context, CUDA_ERROR_INVALID_CONTEXT);
    std::vector<CUcontext>& stack = this_thread().contexts;
    if (!stack.empty()) stack.pop_back();
    if (context != nullptr) stack.push_back(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call(__func__, Needs::device, [&] {
    const std::vector<CUcontext>& stack = this_thread().contexts;
    give(context, stack.empty() ? nullptr : stack.back());
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return driver_call(__func__, [&] { give(device, 0); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return driver_call(__func__, context ? Needs::device : Needs::context, [&] {
    named_or_current(context);
    give(device, 0);
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return driver_call(__func__, context ? Needs::device : Needs::context,
                     [&] { give(id, named_or_current(context).number); });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return driver_call(__func__, context ? Needs::device : Needs::context, [&] {
    named_or_current(context);
    give(version, 3020);
  });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return driver_call(__func__, [&] { give(flags, current_context()->flags); });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return driver_call(__func__, [&] {
    require((flags & ~CU_CTX_FLAGS_MASK) == 0);
    current_context()->flags = flags;
  });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, Needs::device, [&] {
    require_device(device);
    cuCtxSetCurrent(primary_context().handle<CUcontext>());
    use_primary_context_unless_another_is_current();
  });
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return runtime_call(__func__, Needs::device, [&] {
    require_device(device);
    if (flags == cudaInitDeviceFlagsAreValid) cuDevicePrimaryCtxSetFlags(device, device_flags);
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return runtime_call(__func__, Needs::device, [&] { cuDevicePrimaryCtxSetFlags(0, flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return runtime_call(__func__, Needs::device,
                      [&] { give(flags, primary_context().flags | cudaDeviceMapHost); });
}

cudaError_t cudaDeviceReset() {
  return runtime_call(__func__, Needs::device, [] {
    reset_primary();
    this_thread().last_error = cudaSuccess;
  });
}

// No profiler is attached, so these have nothing to do.
cudaError_t cudaProfilerStart() {
  return runtime_call(__func__, [] {});
}
cudaError_t cudaProfilerStop() {
  return runtime_call(__func__, [] {});
}
extern "C" CUresult cuProfilerStart() {
  return driver_call(__func__, [] {});
}
extern "C" CUresult cuProfilerStop() {
  return driver_call(__func__, [] {});
}
