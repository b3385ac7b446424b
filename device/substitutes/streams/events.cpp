// Events: points in a stream that the host, and other streams, can wait for.
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "device/substitutes/graphs/capture.hpp"
#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {
namespace {

struct EventRecord : Control {
  explicit EventRecord(CUevent handle) : event(share(object<Event>(handle))) {}
  std::string name() const override { return "the record of an event"; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_EVENT_RECORD; }
  void describe(CUgraphNodeParams& node) const override {
    node.eventRecord.event = event->handle<CUevent>();
  }
  void prepare(const TaskRef& task) const override {
    event->last = task;
    event->captured = {};
  }

  std::shared_ptr<Event> event;
};

struct EventWait : Control {
  explicit EventWait(CUevent handle) : event(share(object<Event>(handle))) {}
  std::string name() const override { return "the wait for an event"; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_WAIT_EVENT; }
  void describe(CUgraphNodeParams& node) const override {
    node.eventWait.event = event->handle<CUevent>();
  }
  void prepare(const TaskRef& task) const override { follow(task, event->last); }

  std::shared_ptr<Event> event;
};

/// Null if it has never been recorded.
TaskRef record_of(CUevent handle) {
  const auto& event = object<Event>(handle);
  refuse_if_captured(event);
  return event.last;
}

/// What another process needs of an event. It has nothing to wait for: see cuEventRecordWithFlags.
struct SharedEvent {
  static constexpr uint64_t kTag = 0x746E657665;
  uint64_t tag = kTag;
  pid_t process = ::getpid();
};

}  // namespace

std::shared_ptr<const Work> make_event_record(CUevent event) {
  return std::make_shared<EventRecord>(event);
}

std::shared_ptr<const Work> make_event_wait(CUevent event) {
  return std::make_shared<EventWait>(event);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return driver_call(__func__, [&] {
    require(event != nullptr && flags < 2 * CU_EVENT_INTERPROCESS);
    require((flags & CU_EVENT_INTERPROCESS) == 0 || (flags & CU_EVENT_DISABLE_TIMING) != 0);
    auto& made = create<Event>();
    made.flags = flags;
    *event = made.handle<CUevent>();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return driver_call(__func__, Needs::device, [&] { destroy(object<Event>(event)); });
}

CUresult cuEventRecordWithFlags(CUevent handle, CUstream in, unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags <= CU_EVENT_RECORD_EXTERNAL);
    auto& event = object<Event>(handle);
    Stream& stream = stream_of(in);
    require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE);
    const bool is_captured = captures(stream);
    require(is_captured || flags == CU_EVENT_RECORD_DEFAULT, CUDA_ERROR_ILLEGAL_STATE);
    if (is_captured && flags == CU_EVENT_RECORD_DEFAULT) {
      event.captured = stream.captured;
      return;
    }
    // What other processes order by it cannot be seen, so it is complete when this call returns.
    const bool is_shared = (event.flags & CU_EVENT_INTERPROCESS) != 0;
    submit(in, make_event_record(handle), is_shared ? Waiting::for_it : Waiting::none);
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return driver_call(__func__, [&] { cuEventRecordWithFlags(event, stream, 0); });
}

CUresult cuStreamWaitEvent(CUstream in, CUevent handle, unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    const auto& event = object<Event>(handle);
    Stream& stream = stream_of(in);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
      require(captures(stream), CUDA_ERROR_ILLEGAL_STATE);
    } else if (captures_wait(stream, event)) {
      return;
    }
    submit(in, make_event_wait(handle));
  });
}

CUresult cuEventQuery(CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    const TaskRef task = record_of(event);
    if (!task) return;
    require(has_finished(task), CUDA_ERROR_NOT_READY);
    observe(*task);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    const TaskRef task = record_of(event);
    if (!task) return;
    await(task);
    observe(*task);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return driver_call(__func__, Needs::device, [&] {
    require(milliseconds != nullptr);
    const TaskRef first = record_of(start);
    const TaskRef last = record_of(end);
    const unsigned flags = object<Event>(start).flags | object<Event>(end).flags;
    require(first && last && (flags & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE);
    require(has_finished(first) && has_finished(last), CUDA_ERROR_NOT_READY);
    if (!host_clock().covers(first->clock) || !host_clock().covers(last->clock)) {
      const std::string place = call_site().text();
      note({.kind = "error",
            .place = place,
            .text = fmt::format("{}: error: on a GPU {} may return 'not ready', because the host "
                                "has not waited for its events",
                                place, call_name())});
    }
    observe(*first);
    observe(*last);
    *milliseconds =
        std::chrono::duration<float, std::milli>(last->done_at - first->done_at).count();
  });
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return driver_call(__func__, [&] {
    require((object<Event>(event).flags & CU_EVENT_INTERPROCESS) != 0, CUDA_ERROR_INVALID_HANDLE);
    give(handle, CUipcEventHandle{});
    const SharedEvent shared;
    std::memcpy(handle->reserved, &shared, sizeof shared);
  });
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return driver_call(__func__, [&] {
    SharedEvent shared;
    std::memcpy(&shared, handle.reserved, sizeof shared);
    require(shared.tag == SharedEvent::kTag, CUDA_ERROR_INVALID_HANDLE);
    require(shared.process != ::getpid(), CUDA_ERROR_INVALID_CONTEXT);
    cuEventCreate(event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return runtime_call(__func__, [&] { cuEventCreate(event, 0); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call(__func__, [&] { cuEventCreate(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuEventDestroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuEventRecord(event, stream); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return runtime_call(__func__, [&] { cuEventRecordWithFlags(event, stream, flags); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return runtime_call(__func__, [&] { cuStreamWaitEvent(stream, event, flags); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuEventQuery(event); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuEventSynchronize(event); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(__func__, [&] { cuEventElapsedTime(milliseconds, start, end); });
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return runtime_call(
      __func__, [&] { cuIpcGetEventHandle(reinterpret_cast<CUipcEventHandle*>(handle), event); });
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return runtime_call(
      __func__, [&] { cuIpcOpenEventHandle(event, std::bit_cast<CUipcEventHandle>(handle)); });
}
