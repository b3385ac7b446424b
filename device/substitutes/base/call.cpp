#include "device/substitutes/base/call.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <cfenv>
#include <mutex>
#include <optional>
#include <utility>

#include "device/substitutes/base/process.hpp"
#include "device/substitutes/base/python.hpp"

namespace adjudge::substitutes {
namespace {

struct Call {
  const char* name;
  bool of_runtime;
  std::string python_line;
  std::optional<Site> site;
};
thread_local Call* call_in_progress = nullptr;

struct Lock {
  Lock() {
    // A child that is forked must not find it held by a thread that it lacks.
    ::pthread_atfork([] { the<Lock>().mutex.lock(); }, [] { the<Lock>().mutex.unlock(); },
                     [] { the<Lock>().mutex.unlock(); });
  }
  std::mutex mutex;
};

/// The lock, and IEEE arithmetic: a program that is built with fast math flushes subnormals.
class Inside {
 public:
  explicit Inside(Call* call) {
    the<Lock>().mutex.lock();
    call_in_progress = call;
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  Inside(const Inside&) = delete;
  ~Inside() {
    std::fesetenv(&programs_);
    call_in_progress = nullptr;
    the<Lock>().mutex.unlock();
  }

 private:
  std::fenv_t programs_{};
};

void prepare(Needs needs, bool of_runtime) {
  if (needs == Needs::nothing) return;
  if (of_runtime) initialise();
  require(the<Driver>().initialised_in == ::getpid(), CUDA_ERROR_NOT_INITIALIZED);
  if (needs == Needs::device) return;
  require(!this_thread().is_in_callback, CUDA_ERROR_NOT_PERMITTED);
  if (of_runtime) use_primary_context_unless_another_is_current();
  require(!this_thread().contexts.empty(), CUDA_ERROR_INVALID_CONTEXT);
  const Context* context = current_context();
  if (context == nullptr) throw Refusal{CUDA_ERROR_CONTEXT_IS_DESTROYED};
  require(!context->sticky_error_shows, context->sticky_error);
}

/// Whether the program looks at an error cannot be seen, so each is noted.
void note_error(int error, bool of_runtime) {
  const Context* context = current_context();
  if (error == CUDA_ERROR_NOT_READY || (context && error == context->sticky_error)) return;
  const char* name = cudaGetErrorName(static_cast<cudaError_t>(error));
  if (!of_runtime) cuGetErrorName(static_cast<CUresult>(error), &name);
  const std::string place = call_site().text();
  note({.kind = "error",
        .place = place,
        .text = fmt::format("{}: error: {} returns {}", place, call_name(), name)});
}

int run_call(Call call, const std::function<void()>& body, Needs needs) {
  if (call_in_progress != nullptr) {
    body();
    return CUDA_SUCCESS;
  }
  if (needs != Needs::nothing) call.python_line = python_line();
  const Inside inside(&call);
  int error = CUDA_SUCCESS;
  try {
    prepare(needs, call.of_runtime);
    body();
  } catch (const Refusal& refusal) {
    const bool runtimes_own = refusal.error > CUDA_ERROR_DEINITIALIZED && refusal.error < 100;
    error = runtimes_own && !call.of_runtime ? CUDA_ERROR_INVALID_VALUE : refusal.error;
    note_error(error, call.of_runtime);
  } catch (const std::bad_alloc&) {
    stop(call.name, fmt::format("this machine ran out of memory in {}", call.name));
  } catch (const std::exception& failure) {
    stop(call.name, fmt::format("{} at {}: {}", call.name, call_site().text(), failure.what()));
  }
  return error;
}

}  // namespace

CUresult driver_call(const char* name, Needs needs, const std::function<void()>& body) {
  return static_cast<CUresult>(run_call({name, false}, body, needs));
}

cudaError_t runtime_call(const char* name, Needs needs, const std::function<void()>& body) {
  const auto error = static_cast<cudaError_t>(run_call({name, true}, body, needs));
  if (error != cudaSuccess && error != cudaErrorNotReady) this_thread().last_error = error;
  return error;
}

const char* call_name() { return call_in_progress ? call_in_progress->name : ""; }
bool is_runtime_call() { return call_in_progress && call_in_progress->of_runtime; }
bool has_per_thread_stream() { return this_thread().per_thread_stream; }

Site call_site() {
  if (call_in_progress == nullptr) return site_of(nullptr);
  if (!call_in_progress->site)
    call_in_progress->site = site_of(nullptr, call_in_progress->python_line);
  return *call_in_progress->site;
}

void unlocked(const std::function<void()>& body) {
  struct Outside {
    Call* call = std::exchange(call_in_progress, nullptr);
    bool per_thread_stream = std::exchange(this_thread().per_thread_stream, false);
    Outside() { the<Lock>().mutex.unlock(); }
    ~Outside() {
      the<Lock>().mutex.lock();
      call_in_progress = call;
      this_thread().per_thread_stream = per_thread_stream;
    }
  } const outside;
  body();
}

void locked(const std::function<void()>& body) { driver_call("CUDA", Needs::nothing, body); }

ThreadState& this_thread() {
  // Keys are destroyed after thread_local objects, and for the main thread never.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* state) { delete static_cast<ThreadState*>(state); });
    return made;
  }();
  if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, new ThreadState);
  return *static_cast<ThreadState*>(::pthread_getspecific(key));
}

}  // namespace adjudge::substitutes
