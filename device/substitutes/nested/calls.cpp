#include "device/substitutes/nested/calls.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/launches/attributes.hpp"
#include "device/substitutes/launches/launch.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/memory/copies.hpp"

namespace adjudge::substitutes {
namespace {

// The handles with a meaning of their own. Only device code sees the last two's names.
constexpr uint64_t kPerThreadStream = 2;
constexpr uint64_t kTailStream = 3;
constexpr uint64_t kFireAndForgetStream = 4;

/// Each level is some frames of the host's stack.
constexpr size_t kDeepestNesting = 2048;

/// No two kernels have the same, since a handle is valid only in the grid that made it.
uint64_t new_device_handle() {
  static uint64_t last = uint64_t{1} << 32;
  return last += 16;
}

/// "Malloc" for __cudaCDP2Malloc.
std::string_view plain_name(std::string_view name) {
  name.remove_prefix(name.starts_with("cuda") ? 4 : std::string_view("__cudaCDP2").size());
  return name.ends_with("_ptsz") ? name.substr(0, name.size() - 5) : name;
}

uint64_t parameter_bytes(const emulator::Function& kernel) {
  return kernel.parameters.empty()
             ? 0
             : kernel.parameters.back().offset + kernel.parameters.back().bytes;
}

/// In device memory, for good.
uint64_t device_string(const char* text) {
  uint64_t& address = the<std::map<const char*, uint64_t>>()[text];
  if (address != 0) return address;
  const auto bytes = std::as_bytes(std::span(text, std::strlen(text) + 1));
  address = machine().allocate(bytes.size(), "the text of an error");
  machine().write(address, bytes);
  return address;
}

/// Through the pointer that is the first argument.
template <class T>
void give_back(const emulator::RuntimeCall& call, const T& value) {
  require(call.argument(0) != 0);
  call.write(call.argument(0), &value, sizeof value);
}

}  // namespace

uint64_t KernelCalls::answer(Call call) {
  const std::string_view name = plain_name(call.name());
  const std::pair thread(call.block(), call.thread());
  if (name == "GetLastError" || name == "PeekAtLastError") {
    const auto found = last_errors_.find(thread);
    if (found == last_errors_.end()) return cudaSuccess;
    return name == "GetLastError" ? std::exchange(found->second, cudaSuccess) : found->second;
  }
  if (name == "GetErrorString" || name == "GetErrorName") {
    const auto error = cudaError_t(call.argument(0));
    return device_string(name == "GetErrorName" ? cudaGetErrorName(error)
                                                : cudaGetErrorString(error));
  }
  if (name == "GraphSetConditional") {
    conditions.emplace_back(call.argument(0), call.argument(1));
    return 0;
  }
  try {
    uint64_t result = cudaSuccess;
    if (answer_launch(name, call, result) || answer_stream(name, call) ||
        answer_memory(name, call) || answer_query(name, call)) {
      return result;
    }
  } catch (const Refusal& refusal) {
    errors.try_emplace(
        call.place(),
        fmt::format("{} returns {}",
                    name.starts_with("Launch") ? "a launch" : fmt::format("cuda{}", name),
                    cudaGetErrorName(cudaError_t(refusal.error))));
    return last_errors_[thread] = refusal.error;
  }
  call.give_up(fmt::format("adjudge does not implement cuda{} for kernels", name));
}

Function& KernelCalls::kernel_at(Call call, uint64_t address) const {
  const emulator::Function* const kernel = call.kernel_at(address);
  if (kernel == nullptr) throw Refusal{cudaErrorInvalidDeviceFunction};
  return object<Module>(kernel_.function->module).function(kernel->name);
}

/// The kernel is the first argument. The grid, the block and the shared bytes follow each other.
KernelCalls::Configuration KernelCalls::configuration(Call call, int first_of_shape) const {
  const auto part = [&](int i) { return unsigned(call.argument(first_of_shape + i)); };
  return {call.argument(0),
          {nullptr, part(0), part(1), part(2), part(3), part(4), part(5), part(6)}};
}

bool KernelCalls::answer_launch(std::string_view name, Call call, uint64_t& result) {
  if (name == "GetParameterBufferV2") {
    const emulator::Function* const kernel = call.kernel_at(call.argument(0));
    if (kernel == nullptr) call.fault("launch through a pointer that is not a kernel's");
    result = buffers_.take(parameter_bytes(*kernel));
    configured_[result] = configuration(call, 1);
  } else if (name == "GetParameterBuffer") {
    result = buffers_.take(call.argument(1));
  } else if (name == "LaunchDeviceV2") {
    const auto node = configured_.extract(call.argument(0));
    require(!node.empty());
    launch(call, node.mapped(), call.argument(0), call.argument(1));
  } else if (name == "LaunchDevice") {
    launch(call, configuration(call, 2), call.argument(1), call.argument(9));
  } else {
    return false;
  }
  return true;
}

void KernelCalls::launch(Call call, Configuration configuration, uint64_t buffer, uint64_t stream) {
  Function& function = kernel_at(call, configuration.kernel);
  if (stream != kTailStream) {
    // A kernel keeps its place among the pending launches until its children have ended.
    require(depth_ < limit_of(CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT),
            cudaErrorLaunchPendingCountExceeded);
    if (depth_ == kDeepestNesting) call.give_up("launches are nested more than 2048 deep");
  }
  size_t bytes = parameter_bytes(function.decoded().entry);
  std::vector<std::byte> arguments(bytes);
  if (bytes != 0) {
    require(ParameterBuffers::holds(buffer));
    machine().read(buffer, arguments);
  }
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &bytes, CU_LAUNCH_PARAM_END};
  configuration.launch.func = function.handle<CUfunction>();
  configuration.launch.extra = extra;
  std::shared_ptr<KernelRun> run;
  try {
    run = make_kernel_run(configuration.launch);
  } catch (const Refusal&) {
    throw Refusal{cudaErrorInvalidConfiguration};
  }
  run->site = kernel_.site;
  run->parents_line = call.place();
  add(call, run, fmt::format("{} (launched at {})", run->name(), call.place()), stream);
}

uint64_t KernelCalls::stream_of(Call call, uint64_t handle) {
  constexpr uint64_t kOfBlock = uint64_t{1} << 62, kOfThread = uint64_t{2} << 62;
  if (handle == kPerThreadStream || (handle == 0 && call.name().ends_with("_ptsz"))) {
    return kOfThread | (call.block() << 10 | call.thread());
  }
  if (handle < kPerThreadStream) return kOfBlock | call.block();
  require(handle > kFireAndForgetStream);
  if (!streams_.contains(handle)) {
    call.fault("use of a stream that this grid has not created, or has destroyed");
  }
  return handle;
}

StreamClock& KernelCalls::event_of(Call call, uint64_t handle) {
  const auto found = events_.find(handle);
  if (found == events_.end()) {
    call.fault("use of an event that this grid has not created, or has destroyed");
  }
  return found->second;
}

void KernelCalls::add(Call call, std::shared_ptr<const Work> work, std::string name,
                      uint64_t stream) {
  Child child{std::move(work), std::move(name), call.place()};
  if (stream == kTailStream) return tail.push_back(std::move(child));
  child.stream = stream == kFireAndForgetStream ? new_device_handle() : stream_of(call, stream);
  child.moment = call.moment();
  ++streams_[child.stream][child.stream];
  child.clock = streams_[child.stream];
  children.push_back(std::move(child));
}

bool KernelCalls::answer_stream(std::string_view name, Call call) {
  if (name == "StreamCreateWithFlags" || name == "EventCreateWithFlags") {
    const bool is_stream = name.starts_with("Stream");
    require((call.argument(1) & (is_stream ? cudaStreamNonBlocking : cudaEventDisableTiming)) != 0);
    const uint64_t handle = new_device_handle();
    give_back(call, handle);
    (is_stream ? streams_ : events_).try_emplace(handle);
  } else if (name == "StreamDestroy") {
    require(call.argument(0) > kFireAndForgetStream);
    streams_.erase(stream_of(call, call.argument(0)));
  } else if (name == "EventDestroy") {
    event_of(call, call.argument(0));
    events_.erase(call.argument(0));
  } else if (name == "EventRecord" || name == "EventRecordWithFlags") {
    event_of(call, call.argument(0)) = streams_[stream_of(call, call.argument(1))];
  } else if (name == "StreamWaitEvent") {
    StreamClock& clock = streams_[stream_of(call, call.argument(0))];
    for (const auto& [stream, count] : event_of(call, call.argument(1))) {
      clock[stream] = std::max(clock[stream], count);
    }
  } else {
    return false;
  }
  return true;
}

Caller KernelCalls::caller_of(Call call) const {
  return {fmt::format("the kernel's cuda{} at {}", plain_name(call.name()), call.place()),
          kernel_.site, true};
}

void KernelCalls::copy(Call call, const cudaMemcpy3DParms& asked, uint64_t stream) {
  require(asked.kind == cudaMemcpyDeviceToDevice || asked.kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection);
  require(asked.srcArray == nullptr && asked.dstArray == nullptr);
  add(call, make_copy(driver_form(asked), caller_of(call)), "the copy at " + call.place(), stream);
}

void KernelCalls::fill(Call call, const cudaPitchedPtr& to, int value, cudaExtent extent,
                       uint64_t stream) {
  for (const CUDA_MEMSET_NODE_PARAMS& slice : driver_form(to, value, extent)) {
    add(call, make_fill(slice, caller_of(call)), "the fill at " + call.place(), stream);
  }
}

bool KernelCalls::answer_memory(std::string_view name, Call call) {
  const auto at = [&](int i) { return call.argument(i); };
  const auto rows = [&](int i, size_t pitch, size_t count) {
    return cudaPitchedPtr{pointer_to(at(i)), pitch, pitch, count};
  };
  if (name == "Malloc") {
    const uint64_t address = call.allocate(at(1));
    give_back(call, address);
    require(address != 0, cudaErrorMemoryAllocation);
  } else if (name == "Free") {
    if (at(0) != 0) call.free(at(0));
  } else if (name == "MemcpyAsync") {
    copy(call,
         {.srcPtr = rows(1, at(2), 1),
          .dstPtr = rows(0, at(2), 1),
          .extent = {at(2), 1, 1},
          .kind = cudaMemcpyKind(at(3))},
         at(4));
  } else if (name == "Memcpy2DAsync") {
    copy(call,
         {.srcPtr = rows(2, at(3), at(5)),
          .dstPtr = rows(0, at(1), at(5)),
          .extent = {at(4), at(5), 1},
          .kind = cudaMemcpyKind(at(6))},
         at(7));
  } else if (name == "Memcpy3DAsync") {
    cudaMemcpy3DParms asked{};
    call.read(at(0), &asked, offsetof(cudaMemcpy3DParms, kind) + sizeof asked.kind);
    copy(call, asked, at(1));
  } else if (name == "MemsetAsync") {
    fill(call, rows(0, at(2), 1), int(at(1)), {at(2), 1, 1}, at(3));
  } else if (name == "Memset2DAsync") {
    fill(call, rows(0, at(1), at(4)), int(at(2)), {at(3), at(4), 1}, at(5));
  } else if (name == "Memset3DAsync") {
    fill(call, rows(0, at(1), at(3)), int(at(4)), {at(5), at(6), at(7)}, at(8));
  } else {
    return false;
  }
  return true;
}

bool KernelCalls::answer_query(std::string_view name, Call call) const {
  int value = 0;
  if (name == "DeviceGetAttribute") {
    cudaDeviceGetAttribute(&value, cudaDeviceAttr(call.argument(1)), int(call.argument(2)));
  } else if (name == "GetDevice") {
    cudaGetDevice(&value);
  } else if (name == "GetDeviceCount") {
    cudaGetDeviceCount(&value);
  } else if (name == "RuntimeGetVersion") {
    cudaRuntimeGetVersion(&value);
  } else if (name == "DeviceGetCacheConfig") {
    cudaFuncCache preference{};
    cudaDeviceGetCacheConfig(&preference);
    value = preference;
  } else if (name.starts_with("OccupancyMaxActiveBlocksPerMultiprocessor")) {
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &value, kernel_at(call, call.argument(1)).handle<CUfunction>(), int(call.argument(2)),
        call.argument(3));
  } else if (name == "DeviceGetLimit") {
    size_t limit = 0;
    cudaDeviceGetLimit(&limit, cudaLimit(call.argument(1)));
    give_back(call, limit);
    return true;
  } else if (name == "FuncGetAttributes") {
    const cudaFuncAttributes all = attributes_of(kernel_at(call, call.argument(1)));
    call.write(call.argument(0), &all, offsetof(cudaFuncAttributes, reserved));
    return true;
  } else {
    return false;
  }
  give_back(call, value);
  return true;
}

}  // namespace adjudge::substitutes
