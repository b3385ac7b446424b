// Streams, and the order that they give their work.
#include "device/substitutes/streams/streams.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "device/substitutes/graphs/capture.hpp"

namespace adjudge::substitutes {
namespace {

constexpr int kGreatestPriority = -5;

/// The work of many streams, which may since have been destroyed.
class Frontier {
 public:
  /// `task` comes after `previous`.
  void add(const TaskRef& task, const TaskRef& previous) {
    std::erase_if(ends_, [&](const TaskRef& end) {
      if (end->done) done_.join(end->clock);
      return end->done || end == previous;
    });
    ends_.push_back(task);
  }

  void precede(const TaskRef& task) const {
    task->clock.join(done_);
    for (const TaskRef& end : ends_) follow(task, end);
  }

 private:
  Clock done_;
  std::vector<TaskRef> ends_;
};

/// The streams that a context has by itself. They end when it is reset.
struct DefaultStreams : Object {
  Stream* legacy = nullptr;
  std::map<pid_t, Stream*> by_thread;
  Frontier all;
  Frontier blocking;
};

DefaultStreams& streams_of(Context& context) {
  std::weak_ptr<DefaultStreams>& known =
      the<std::map<Context*, std::weak_ptr<DefaultStreams>>>()[&context];
  if (const auto streams = known.lock()) return *streams;
  auto& made = create<DefaultStreams>();
  made.legacy = &create<Stream>();
  made.legacy->is_legacy = true;
  made.legacy->queue.what = "the default stream";
  made.context = made.legacy->context = &context;
  known = share(made);
  return made;
}

Stream& thread_stream() {
  const auto thread = static_cast<pid_t>(::syscall(SYS_gettid));
  std::map<pid_t, Stream*>& by_thread = streams_of(*current_context()).by_thread;
  if (const auto found = by_thread.find(thread); found != by_thread.end()) return *found->second;
  std::erase_if(by_thread, [](const auto& entry) {
    const bool has_ended = ::syscall(SYS_tgkill, ::getpid(), entry.first, 0) != 0;
    if (has_ended) destroy(*entry.second);
    return has_ended;
  });
  auto& made = create<Stream>();
  made.queue.what = "a thread's default stream";
  by_thread[thread] = &made;
  return made;
}

/// A point after all that has been given to a stream, or to a context.
TaskRef end_of(Stream& stream) {
  refuse_if_captured(stream);
  const TaskRef end = make_task(stream.queue);
  follow(end, stream);
  release(end);
  run_tasks();
  return end;
}

TaskRef end_of(Context& context) {
  const TaskRef end = make_task({});
  end->context = context.handle<CUcontext>();
  streams_of(context).all.precede(end);
  release(end);
  run_tasks();
  return end;
}

void wait_for(const TaskRef& task) {
  await(task);
  observe(*task);
}

void synchronise(Context& context) {
  refuse_if_captured(context);
  wait_for(end_of(context));
}

/// A stream that the program made knows its context, so none need be current.
Needs needs_of(CUstream stream) {
  const bool is_default =
      stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  return is_default ? Needs::context : Needs::device;
}

void check_attribute(CUstreamAttrID attribute) {
  require(attribute == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
          attribute == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
          attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
          attribute == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP ||
          attribute == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN);
}

void set_priority(Stream& stream, int priority) {
  stream.attributes[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority =
      std::clamp(priority, kGreatestPriority, 0);
}

}  // namespace

Stream& stream_of(CUstream handle) {
  if (handle == CU_STREAM_PER_THREAD || (handle == nullptr && has_per_thread_stream()))
    return thread_stream();
  if (handle == CU_STREAM_LEGACY || handle == nullptr)
    return *streams_of(*current_context()).legacy;
  return object<Stream>(handle);
}

void follow(const TaskRef& task, Stream& stream) {
  const DefaultStreams& streams = streams_of(*stream.context);
  task->context = stream.context->handle<CUcontext>();
  follow(task, stream.last);
  if (stream.is_legacy) {
    streams.blocking.precede(task);
  } else if (stream.is_blocking()) {
    follow(task, streams.legacy->last);
  }
}

void end_with(Stream& stream, const TaskRef& task) {
  DefaultStreams& streams = streams_of(*stream.context);
  streams.all.add(task, stream.last);
  if (stream.is_blocking() && !stream.is_legacy) streams.blocking.add(task, stream.last);
  stream.last = task;
  release(task);
  run_tasks();
}

void enqueue(Stream& stream, const TaskRef& task) {
  follow(task, stream);
  end_with(stream, task);
}

void submit(CUstream handle, std::shared_ptr<const Work> work, Waiting waiting) {
  Stream& stream = stream_of(handle);
  if (captures(stream)) return capture(stream, std::move(work));
  const TaskRef task = make_task(stream.queue, work);
  enqueue(stream, task);
  if (waiting != Waiting::none) await(task);
  if (waiting == Waiting::for_it) observe(*task);
}

void wait_for_device() { wait_for(end_of(*current_context())); }
void check_stream(CUstream stream) { stream_of(stream); }
bool is_capturing(CUstream stream) { return captures(stream_of(stream)); }

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuCtxSynchronize() {
  return driver_call(__func__, [] { synchronise(*current_context()); });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  if (context == nullptr) return cuCtxSynchronize();
  return driver_call(__func__, Needs::device,
                     [&] { synchronise(object<Context>(context, CUDA_ERROR_INVALID_CONTEXT)); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return driver_call(__func__, [&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = kGreatestPriority;
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return driver_call(__func__, [&] {
    require(stream != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    auto& made = create<Stream>();
    made.flags = flags;
    made.queue = {made.is_blocking() ? "the stream made at " : "the non-blocking stream made at ",
                  made.made_at};
    set_priority(made, priority);
    *stream = made.handle<CUstream>();
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return driver_call(__func__, [&] { cuStreamCreateWithPriority(stream, flags, 0); });
}

CUresult cuStreamDestroy(CUstream handle) {
  return driver_call(__func__, Needs::device, [&] { destroy(object<Stream>(handle)); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return driver_call(__func__, needs_of(stream), [&] { wait_for(end_of(stream_of(stream))); });
}

CUresult cuStreamQuery(CUstream handle) {
  return driver_call(__func__, needs_of(handle), [&] {
    const auto stream = share(stream_of(handle));
    refuse_if_captured(*stream);
    // A loop of queries must not leave a task behind for each.
    if (!stream->queried || stream->queried->done) stream->queried = end_of(*stream);
    const TaskRef end = stream->queried;
    require(has_finished(end), CUDA_ERROR_NOT_READY);
    observe(*end);
  });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return driver_call(__func__, [&] {
    give(priority, stream_of(stream).attributes[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority);
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return driver_call(__func__, [&] { give(flags, stream_of(stream).flags); });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return driver_call(__func__, [&] { give(id, stream_of(stream).number); });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return driver_call(__func__, [&] {
    check_stream(stream);
    give(device, 0);
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return driver_call(__func__, needs_of(stream),
                     [&] { give(context, stream_of(stream).context->handle<CUcontext>()); });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  return driver_call(__func__, needs_of(stream), [&] {
    cuStreamGetCtx(stream, context);
    if (green != nullptr) *green = nullptr;
  });
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID attribute, CUstreamAttrValue* value) {
  return driver_call(__func__, [&] {
    check_attribute(attribute);
    give(value, stream_of(stream).attributes[attribute]);
  });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID attribute,
                              const CUstreamAttrValue* value) {
  return driver_call(__func__, [&] {
    check_attribute(attribute);
    require(value != nullptr);
    if (attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY)
      return set_priority(stream_of(stream), value->priority);
    stream_of(stream).attributes[attribute] = *value;
  });
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  return driver_call(__func__, [&] { stream_of(to).attributes = stream_of(from).attributes; });
}

CUresult cuCtxRecordEvent(CUcontext handle, CUevent event) {
  return driver_call(__func__, [&] {
    auto& context = object<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
    const auto recorded = share(object<Event>(event));
    refuse_if_captured(context);
    recorded->captured = {};
    recorded->last = end_of(context);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [] { cuCtxSynchronize(); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return runtime_call(__func__, [&] { cuCtxGetStreamPriorityRange(least, greatest); });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return runtime_call(__func__, [&] { cuStreamCreate(stream, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&] { cuStreamCreate(stream, flags); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return runtime_call(__func__, [&] { cuStreamCreateWithPriority(stream, flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuStreamDestroy(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuStreamSynchronize(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuStreamQuery(stream); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return runtime_call(__func__, [&] { cuStreamGetPriority(stream, priority); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return runtime_call(__func__, [&] { cuStreamGetFlags(stream, flags); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return runtime_call(__func__, [&] { cuStreamGetId(stream, id); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return runtime_call(__func__, [&] { cuStreamGetDevice(stream, device); });
}

// The two APIs number their attributes, and lay out their values, alike.
cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   cudaStreamAttrValue* value) {
  return runtime_call(__func__, [&] {
    cuStreamGetAttribute(stream, static_cast<CUstreamAttrID>(attribute),
                         reinterpret_cast<CUstreamAttrValue*>(value));
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue* value) {
  return runtime_call(__func__, [&] {
    cuStreamSetAttribute(stream, static_cast<CUstreamAttrID>(attribute),
                         reinterpret_cast<const CUstreamAttrValue*>(value));
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return runtime_call(__func__, [&] { cuStreamCopyAttributes(to, from); });
}
