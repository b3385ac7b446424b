// The stand-in's device, context and streams.

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "core/io/files.hpp"
#include "device/runtime/stand_in/state.hpp"

namespace adjudge::device::stand_in {
namespace {

thread_local CUcontext current_context = nullptr;

bool machine_is(const char* name) { return path_variable("ADJUDGE_STAND_IN") == name; }
CUcontext context_of(State& state) { return reinterpret_cast<CUcontext>(&state); }

State& the_state() {
  static auto* const state = new State;  // Calls may come while the process exits.
  return *state;
}

CUresult error_text(CUresult error, const char** text, size_t which) {
  static const std::map<CUresult, std::array<const char*, 2>> texts{
      {CUDA_ERROR_INVALID_VALUE, {"CUDA_ERROR_INVALID_VALUE", "invalid argument"}},
      {CUDA_ERROR_OUT_OF_MEMORY, {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"}},
      {CUDA_ERROR_INVALID_PTX, {"CUDA_ERROR_INVALID_PTX", "the PTX does not compile"}},
      {CUDA_ERROR_ILLEGAL_ADDRESS, {"CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel faulted"}}};
  const auto found = texts.find(error);
  *text = found == texts.end() ? nullptr : found->second.at(which);
  return *text == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult call_on(CUdevice device, const std::function<void(State&)>& body) {
  return call([&](State& state) {
    require(device == 0, CUDA_ERROR_INVALID_DEVICE);
    body(state);
  });
}

void end_context(State& state) {
  if (state.fault == CUDA_SUCCESS &&
      !(state.buffers.empty() && state.textures.empty() && state.objects.empty())) {
    std::fputs("stand-in driver: the context ended with resources that were never freed\n", stderr);
    std::abort();
  }
  state.fault = CUDA_SUCCESS;
  state.buffers.clear();
  state.textures.clear();
  state.objects.clear();
}

}  // namespace

CUresult call(const std::function<void(State&)>& body) {
  State& state = the_state();
  const std::lock_guard lock(state.mutex);
  try {
    require(state.initialised, CUDA_ERROR_NOT_INITIALIZED);
    body(state);
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.result;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stand-in driver: %s\n", error.what());
    return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult call_in_context(const std::function<void(State&)>& body) {
  return call([&](State& state) {
    require(state.context_users > 0 && current_context == context_of(state),
            CUDA_ERROR_INVALID_CONTEXT);
    require(state.fault == CUDA_SUCCESS, state.fault);
    body(state);
  });
}

int attribute_of(CUdevice_attribute attribute) {
  const int capability = machine_is("sm_75") ? 75 : machine_is("sm_121") ? 121 : 80;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return capability % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return kSharedBytesOptIn;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH:
      return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT:
      return 65536;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH:
      return 16384;
    default:
      throw Refusal{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace adjudge::device::stand_in

// cuda.h gives these their C linkage and versioned names, and the compiler holds each to its
// declaration there.
using namespace adjudge::device::stand_in;

CUresult cuGetErrorName(CUresult error, const char** text) { return error_text(error, text, 0); }
CUresult cuGetErrorString(CUresult error, const char** text) { return error_text(error, text, 1); }

CUresult cuDriverGetVersion(int* version) {
  *version = machine_is("old-driver") ? 12040 : 13000;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (machine_is("no-device")) return CUDA_ERROR_NO_DEVICE;
  if (machine_is("mismatch")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  const std::lock_guard lock(the_state().mutex);
  the_state().initialised = true;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return call([&](State&) { *count = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call_on(ordinal, [&](State&) { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call_on(device, [&](State&) {
    std::snprintf(name, length, "stand-in driver on the emulator, not a GPU");
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call_on(device, [&](State&) { *value = attribute_of(attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call_on(device, [&](State& state) {
    ++state.context_users;
    *context = context_of(state);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call_on(device, [&](State& state) {
    require(state.context_users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--state.context_users == 0) end_context(state);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call([&](State& state) {
    require(context == nullptr || context == context_of(state), CUDA_ERROR_INVALID_CONTEXT);
    current_context = context;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call_in_context([&](State& state) {
    require(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING);
    *stream = state.add<CUstream>(std::make_shared<Stream>());
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call_in_context([&](State& state) {
    for (const auto& work : std::exchange(state.get<Stream>(stream).pending, {})) work();
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call_in_context([&](State& state) {
    require(flags == CU_EVENT_DEFAULT);
    *event = state.add<CUevent>(std::make_shared<Event>());
  });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call_in_context([&](State& state) {
    Event& event = state.get<Event>(handle);
    event.reached.reset();
    state.get<Stream>(stream).pending.emplace_back(
        [&event] { event.reached = std::chrono::steady_clock::now(); });
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call_in_context([&](State& state) {
    const auto from = state.get<Event>(start).reached;
    const auto to = state.get<Event>(end).reached;
    if (!from || !to) throw Refusal{CUDA_ERROR_NOT_READY};
    *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call_in_context([&](State& state) {
    state.get<Event>(event);
    state.objects.erase(event);
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call_in_context([&](State& state) {
    require(state.get<Stream>(stream).pending.empty());
    state.objects.erase(stream);
    // The emulator frees memory only all at once.
    if (state.buffers.empty() && state.textures.empty())
      state.memory = state.emulator->open_session();
  });
}
