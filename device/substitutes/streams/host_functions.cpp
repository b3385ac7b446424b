// The program's own functions, as work in a stream.
#include "device/substitutes/base/process.hpp"
#include "device/substitutes/graphs/capture.hpp"
#include "device/substitutes/streams/history.hpp"
#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {
namespace {

struct HostFunction : Control {
  HostFunction(CUhostFn its_function, void* its_data) : call{its_function, its_data} {}
  std::string name() const override { return "a host function"; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_HOST; }
  void describe(CUgraphNodeParams& node) const override { node.host = call; }
  void prepare(const TaskRef& task) const override {
    task->action = [made_at = site, made = call](const TaskRef& self) {
      if (sticky_error_of(*self) == CUDA_SUCCESS)
        call_back(self, made_at, [made] { made.fn(made.userData); });
    };
  }

  CUDA_HOST_NODE_PARAMS_v2 call;
};

/// Unlike a host function, it is called after a fault too, and is told of it.
template <class Error>
void add_callback(CUstream handle, void (*callback)(CUstream, Error, void*), void* data,
                  unsigned flags) {
  require(callback != nullptr && flags == 0);
  Stream& stream = stream_of(handle);
  refuse_if_captured(stream);
  const TaskRef task = make_task(stream.queue);
  task->action = [=, site = call_site()](const TaskRef& self) {
    const auto error = static_cast<Error>(sticky_error_of(*self));
    call_back(self, site, [=] { callback(handle, error, data); });
  };
  enqueue(stream, task);
}

}  // namespace

/// It may tell any thread that it has begun, so its start counts as a wait of the host's.
void call_back(const TaskRef& task, Site site, std::function<void()> function) {
  detach(task, site, [task, function = std::move(function)] {
    host_has_seen(task->clock);
    show_printed();
    this_thread().is_in_callback = true;
    unlocked(function);
    this_thread().is_in_callback = false;
  });
}

std::shared_ptr<const Work> make_host_function(CUhostFn function, void* data) {
  require(function != nullptr);
  return std::make_shared<HostFunction>(function, data);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return driver_call(__func__, [&] { submit(stream, make_host_function(function, data)); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned flags) {
  return driver_call(__func__, [&] { add_callback(stream, callback, data, flags); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return runtime_call(__func__, [&] { cuLaunchHostFunc(stream, function, data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return runtime_call(__func__, [&] { add_callback(stream, callback, data, flags); });
}
