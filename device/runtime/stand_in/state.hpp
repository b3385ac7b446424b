// A stand-in for libcuda that runs on the emulator, so that the GPU back end can be tested without
// a GPU. It refuses what cuda.h says the driver refuses, and is stricter where a mistake would
// otherwise pass by luck: work waits on its stream until a synchronize, and leaks abort.
//
// ADJUDGE_STAND_IN picks another machine: no-device, mismatch, old-driver, sm_75 or sm_121.
#pragma once

#include <cuda.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "device/runtime/device.hpp"

namespace adjudge::device::stand_in {

constexpr int kSharedBytesOptIn = 99 * 1024;

/// A call fails by throwing its result.
struct Refusal {
  CUresult result;
};

inline void require(bool holds, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!holds) throw Refusal{otherwise};
}

/// What a handle points to.
struct Object {
  virtual ~Object() = default;
};

struct Stream : Object {
  std::vector<std::function<void()>> pending;
};

struct Event : Object {
  std::optional<std::chrono::steady_clock::time_point> reached;
};

struct State {
  std::mutex mutex;
  bool initialised = false;
  int context_users = 0;
  CUresult fault = CUDA_SUCCESS;  ///< Once set, every call in the context returns it.
  std::shared_ptr<Device> emulator = open_emulator();
  std::unique_ptr<Session> memory = emulator->open_session();
  std::map<CUdeviceptr, size_t> buffers;
  std::map<CUtexObject, CUarray> textures;
  std::map<const void*, std::shared_ptr<Object>> objects;

  template <class Handle>
  Handle add(const std::shared_ptr<Object>& object) {
    objects[object.get()] = object;
    return reinterpret_cast<Handle>(object.get());
  }

  template <class Kind>
  Kind& get(const void* handle) {
    const auto found = objects.find(handle);
    Kind* object = found == objects.end() ? nullptr : dynamic_cast<Kind*>(found->second.get());
    if (object == nullptr) throw Refusal{CUDA_ERROR_INVALID_HANDLE};
    return *object;
  }
};

/// Runs the body of a call that needs cuInit.
CUresult call(const std::function<void(State&)>& body);
/// Runs the body of a call that also needs a sound context, current on this thread.
CUresult call_in_context(const std::function<void(State&)>& body);

int attribute_of(CUdevice_attribute attribute);

}  // namespace adjudge::device::stand_in
