// What every call of the runtime and the driver goes through: one lock, the context, and errors.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <functional>

namespace adjudge::substitutes {

/// A call fails by throwing this. The two APIs number their common errors alike, so either's name
/// will do. An error that only the runtime has reaches the driver's callers as an invalid value.
struct Refusal {
  int error = CUDA_ERROR_INVALID_VALUE;
};

inline void require(bool holds, int otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!holds) throw Refusal{otherwise};
}

/// Stores a result, or refuses a null pointer.
template <class T, class Value>
void give(T* to, const Value& value) {
  require(to != nullptr);
  *to = static_cast<T>(value);
}

enum class Needs : uint8_t {
  nothing,
  device,   ///< cuInit.
  context,  ///< Also a current context with no sticky error. The runtime makes the primary current.
};

/// Each runs `body` under the lock, and returns its error. A body may call other functions of
/// either API. Their refusals pass through it, so it need not look at what they return.
CUresult driver_call(const char* name, Needs needs, const std::function<void()>& body);
cudaError_t runtime_call(const char* name, Needs needs, const std::function<void()>& body);
inline CUresult driver_call(const char* name, const std::function<void()>& body) {
  return driver_call(name, Needs::context, body);
}
inline cudaError_t runtime_call(const char* name, const std::function<void()>& body) {
  return runtime_call(name, Needs::context, body);
}

/// Of the call that the program made: "cudaMemcpy".
const char* call_name();
bool is_runtime_call();
/// Whether it was built with `--default-stream per-thread`, so that stream 0 is the thread's own.
bool has_per_thread_stream();

/// Runs the program's own code, or waits, with the lock given up.
void unlocked(const std::function<void()>& body);
/// Takes the lock outside a call of the program's, as on a thread of our own.
void locked(const std::function<void()>& body);

}  // namespace adjudge::substitutes
