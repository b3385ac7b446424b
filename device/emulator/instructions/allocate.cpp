// Memory that a kernel takes for itself: malloc and free, and alloca.
#include <fmt/format.h>

#include <ranges>

#include "device/emulator/device_runtime.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/heap.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

Heap& heap_of(Warp& warp, Mask lanes) {
  // Addresses, and who finds the heap full, depend on the order.
  if (warp.block->grid->parallel) throw OrderMatters{};
  warp.block->work += uint64_t{kMemoryWork} * std::popcount(lanes);
  return *warp.block->grid->heap;
}

void heap_allocate(Warp& warp, const Instruction& in, Mask lanes) {
  Heap& heap = heap_of(warp, lanes);
  const std::string label = "malloc at " + place_of(warp.block->grid->program, in);
  const Lanes<uint64_t> sizes(warp, in, 0);
  uint64_t addresses[kLanes] = {};
  for_each_bit(lanes, [&](int lane) { addresses[lane] = heap.allocate(sizes[lane], label); });
  warp.set(in.dest(0), addresses, lanes);
}

void check_free(Warp& warp, const Instruction& in, int lane, uint64_t address) {
  Memory& memory = warp.block->grid->memory;
  const Window* window = memory.window(memory.number_of(address));
  if (!window) {
    fault(warp, in, lane, "invalid free: malloc did not give this address", Defect::invalid_free);
  }
  const std::string& label = window->buffer ? window->buffer->label : *window->label;
  if (!window->on_heap) {
    fault(warp, in, lane, fmt::format("invalid free of '{}'", label), Defect::invalid_free,
          "; only the host can free what it has allocated");
  }
  if (address != window->address) {
    fault(
        warp, in, lane,
        fmt::format("invalid free at offset {} of '{}'", int64_t(address - window->address), label),
        Defect::invalid_free, "; free takes the address that malloc gave");
  }
  if (!window->buffer) {
    fault(warp, in, lane, fmt::format("double free of '{}'", label), Defect::double_free,
          "; it was already freed by " + *window->freed_by);
  }
}

void heap_free(Warp& warp, const Instruction& in, Mask lanes) {
  Heap& heap = heap_of(warp, lanes);
  const std::string by = "free at " + place_of(warp.block->grid->program, in);
  const Lanes<uint64_t> addresses(warp, in, 0);
  for_each_bit(lanes, [&](int lane) {
    if (addresses[lane] == 0) return;
    check_free(warp, in, lane, addresses[lane]);
    heap.free(window_of(addresses[lane]), by);
  });
}

/// It stands for the lane's stack pointer.
uint32_t next_stack_slot(const Warp& warp, int lane) {
  for (const Frame* frame = warp.frame; frame; frame = frame->caller) {
    for (const Alloca& taken : std::views::reverse(frame->allocas)) {
      if (has(taken.lanes, lane)) return taken.slot + 1;
    }
  }
  return kFirstStackSlot;
}

template <class T>
void take_stack(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> sizes(warp, in, 0);
  std::vector<Alloca>& all = warp.frame->allocas;
  const auto before = std::ssize(all);
  T addresses[kLanes] = {};
  for_each_bit(lanes, [&](int lane) {
    const uint32_t slot = next_stack_slot(warp, lane);
    if (sizes[lane] > kMaxFrameBytes || slot == kSlots - 1) {
      fault(warp, in, lane, fmt::format("stack overflow: alloca of {} bytes", sizes[lane]));
    }
    const auto bytes = uint32_t(sizes[lane]);
    auto same = std::find_if(all.begin() + before, all.end(), [&](const Alloca& other) {
      return other.slot == slot && other.bytes == bytes;
    });
    if (same == all.end()) {
      same = all.insert(same, {slot, 0, bytes});
      same->memory.assign(size_t{bytes} * kLanes, std::byte{kUnwritten});
      same->unwritten.assign(warp.block->checkers ? same->memory.size() : 0, 0xFF);
      warp.block->work += same->memory.size() / 64;
    }
    same->lanes |= kLaneBit[lane];
    addresses[lane] = T(slot_base(slot));
  });
  warp.set(in.dest(0), addresses, lanes);
}

template <class T>
void save_stack(Warp& warp, const Instruction& in, Mask lanes) {
  T pointers[kLanes] = {};
  for_each_bit(lanes, [&](int lane) { pointers[lane] = next_stack_slot(warp, lane); });
  warp.set(in.dest(0), pointers, lanes);
}

template <class T>
void restore_stack(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> pointers(warp, in, 0);
  for (Alloca& taken : warp.frame->allocas) {
    taken.lanes &= ~(lanes & lanes_where([&](int lane) { return taken.slot >= pointers[lane]; }));
  }
  std::erase_if(warp.frame->allocas, [](const Alloca& taken) { return taken.lanes == 0; });
}

void decode_alloca(Decoder& d) {
  const Type type = d.type({Type::u32, Type::u64});
  if (d.operand_count() > 2 && d.integer(2) > slot_base(1)) d.fail("the alignment is above 1 MiB");
  d.simple(type == Type::u32 ? take_stack<uint32_t> : take_stack<uint64_t>, type, 1, Flow::decides);
}

void decode_stacksave(Decoder& d) {
  const Type type = d.type({Type::u32, Type::u64});
  d.emit(type == Type::u32 ? save_stack<uint32_t> : save_stack<uint64_t>, {d.dest(0, type)}, {});
}

void decode_stackrestore(Decoder& d) {
  const Type type = d.type({Type::u32, Type::u64});
  d.emit(type == Type::u32 ? restore_stack<uint32_t> : restore_stack<uint64_t>, {},
         {d.source(0, type)}, Flow::decides);
}

}  // namespace

uint64_t RuntimeCall::allocate(uint64_t bytes) const {
  return heap_of(warp_, kLaneBit[lane_]).allocate(bytes, "cudaMalloc at " + place());
}

void RuntimeCall::free(uint64_t address) const {
  check_free(warp_, in_, lane_, address);
  heap_of(warp_, kLaneBit[lane_]).free(window_of(address), "cudaFree at " + place());
}

bool decode_heap_call(Decoder& d, std::string_view name, const Call& site) {
  const bool aligned = name == "__cuda_syscall_aligned_malloc";  // Every block is.
  if (name != "malloc" && name != "free" && !aligned) return false;
  if (site.arguments.size() != (aligned ? 2 : 1)) d.fail("the number of arguments is wrong");
  const Operand argument = d.temporary(Width::wide);
  emit_load(d, {argument}, d.in_frame(site.arguments[0]), Type::b64);
  if (name == "free") {
    d.emit(heap_free, {}, {argument}, Flow::decides);
    return true;
  }
  const Operand address = d.compute(heap_allocate, Width::wide, {argument}, Flow::decides);
  for (const Field& field : site.results) emit_store(d, d.in_frame(field), {address}, Type::b64);
  return true;
}

Opcodes stack_opcodes() {
  return {{"alloca", decode_alloca},
          {"stacksave", decode_stacksave},
          {"stackrestore", decode_stackrestore}};
}

}  // namespace adjudge::emulator
