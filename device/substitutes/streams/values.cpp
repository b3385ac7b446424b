// Streams that wait for a value in memory, and that write one.
#include <fmt/format.h>

#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {
namespace {

using Operation = CUstreamBatchMemOpParams;

bool is_wait(const Operation& each) {
  return each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
         each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

/// 0 for a barrier or a flush, which have nothing to do here.
size_t value_bytes(const Operation& each) {
  switch (each.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return 8;
    case CU_STREAM_MEM_OP_BARRIER:
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
      return 0;
  }
  throw Refusal{};
}

/// A wait and a write have the same layout.
void check_place(const Operation& each) {
  const size_t bytes = value_bytes(each);
  if (bytes == 0) return;
  const uint64_t address = each.waitValue.address;
  const std::optional<emulator::BufferFacts> buffer = machine().find(address);
  require(buffer && buffer->freed_by.empty() && address % bytes == 0 &&
          address >= buffer->address && address + bytes <= buffer->address + buffer->bytes);
}

bool is_satisfied(const Operation& wait) {
  check_place(wait);
  uint64_t now = 0;
  machine().read(wait.waitValue.address, {reinterpret_cast<std::byte*>(&now), value_bytes(wait)});
  // In the top bits, 32 wrap round as 64 do.
  const size_t shift = 64 - 8 * value_bytes(wait);
  const uint64_t value = wait.waitValue.value64 << shift;
  now <<= shift;
  switch (wait.waitValue.flags & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_GEQ:
      return static_cast<int64_t>(now - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
      return now == value;
    case CU_STREAM_WAIT_VALUE_AND:
      return (now & value) != 0;
    default:
      return ~(now | value) >> shift != 0;
  }
}

class ValueOperation : public Work {
 public:
  explicit ValueOperation(const Operation& operation) : operation_(operation) {
    check_place(operation);
    require(!is_wait(operation) ||
            (operation.waitValue.flags & ~CU_STREAM_WAIT_VALUE_FLUSH) <= CU_STREAM_WAIT_VALUE_NOR);
  }

  void run(Footprint& footprint) const override {
    const uint64_t address = operation_.waitValue.address;
    const size_t bytes = value_bytes(operation_);
    if (bytes == 0) return;
    const bool waits = is_wait(operation_);
    const auto holds = [&] { return is_satisfied(operation_); };
    if (!waits) {
      check_place(operation_);
      machine().write(address,
                      std::as_bytes(std::span(&operation_.writeValue.value64, 1)).first(bytes));
    } else if (!footprint.wait_until) {
      if (!holds()) throw emulator::MustWait{};
    } else if (!footprint.wait_until(holds)) {
      report(
          {.kind = "deadlock",
           .place = site.text(),
           .text = fmt::format("{}: deadlock: {} waits for a value at {:#x} that nothing is left "
                               "to write, while the host waits for it",
                               site.text(), name_, address)});
      throw Refusal{CUDA_ERROR_LAUNCH_TIMEOUT};
    }
    footprint.touches.push_back({.writes = !waits,
                                 .strong = true,
                                 .polls = waits,
                                 .system = true,
                                 .bytes = {{address, address + bytes}}});
  }

  std::string name() const override { return name_; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_BATCH_MEM_OP; }

 private:
  Operation operation_;
  const char* name_ = call_name();
};

/// Each operation is a task of its own, so that others see a write before a later wait ends.
class ValueBatch : public Control {
 public:
  explicit ValueBatch(std::span<const Operation> batch) : batch_(batch.begin(), batch.end()) {
    for (const Operation& each : batch) steps_.push_back(std::make_shared<ValueOperation>(each));
  }

  void prepare(const TaskRef& task) const override {
    task->action = [steps = steps_](const TaskRef& self) {
      self->action = nullptr;
      TaskRef last;
      for (const auto& step : steps) {
        const TaskRef next = make_task(self->queue, step);
        next->clock.join(self->clock);
        follow(next, std::exchange(last, next));
        release(next);
      }
      follow(self, last);
    };
  }

  std::string name() const override { return "operations on values"; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_BATCH_MEM_OP; }
  void describe(CUgraphNodeParams& node) const override {
    node.memOp.count = batch_.size();
    node.memOp.paramArray = const_cast<Operation*>(batch_.data());
  }

 private:
  std::vector<Operation> batch_;
  std::vector<std::shared_ptr<const Work>> steps_;
};

CUresult submit_value(const char* name, CUstream stream, CUstreamBatchMemOpType type,
                      CUdeviceptr address, uint64_t value, unsigned flags) {
  return driver_call(name, [&] {
    Operation one{
        .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
    cuStreamBatchMemOp(stream, 1, &one, 0);
  });
}

}  // namespace

std::shared_ptr<const Work> make_value_operations(std::span<const CUstreamBatchMemOpParams> batch) {
  require(batch.data() != nullptr && batch.size() <= 256);
  return std::make_shared<ValueBatch>(batch);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* batch,
                            unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags == 0);
    submit(stream, make_value_operations({batch, count}));
  });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  return submit_value(__func__, stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, at, value, flags);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  return submit_value(__func__, stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, at, value, flags);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  return submit_value(__func__, stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, at, value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  return submit_value(__func__, stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, at, value, flags);
}
