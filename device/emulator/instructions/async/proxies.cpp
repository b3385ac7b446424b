// Fences between proxies, and the instructions that make a tensor map on the device.
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/instructions/lanewise.hpp"
#include "device/emulator/tensor_map.hpp"

namespace adjudge::emulator {
namespace {

/// The immediate is the kind of event. A source is the address of a tensor map.
void fence_as_event(Warp& warp, const Instruction& in, Mask lanes) {
  if (!warp.block->checkers) return;
  HappensBefore& order = warp.block->checkers->races.order;
  const auto kind = Event::Kind(in.immediate);
  if (in.sources == 0) return order.on_event_fence(warp.index, lanes, kind);
  for_each_group(lanes, Lanes<uint64_t>(warp, in, 0), [&](Mask alike, uint64_t address) {
    order.on_event_fence(warp.index, alike, kind, address);
  });
}

void emit_event_fence(Decoder& d, Event::Kind kind, const Decoder::Operands& sources = {}) {
  d.require_architecture(90);
  d.emit({.run = fence_as_event, .work = kMemoryWork, .immediate = kind, .flow = Flow::decides}, {},
         sources);
}

void require_whole_map(Decoder& d, size_t operand) {
  if (d.integer(operand) != kTensorMapBytes) d.fail("a tensor map has 128 bytes");
}

struct MapField {
  std::string_view name;
  size_t offset;
  Type type;
  uint32_t count = 1;
};

constexpr MapField kMapFields[] = {
    {"global_address", offsetof(StoredTensorMap, address), Type::b64},
    {"global_stride", offsetof(StoredTensorMap, strides), Type::b64, kMaxTensorRank - 1},
    {"global_dim", offsetof(StoredTensorMap, sizes), Type::b32, kMaxTensorRank},
    {"box_dim", offsetof(StoredTensorMap, box), Type::b16, kMaxTensorRank},
    {"element_stride", offsetof(StoredTensorMap, element_strides), Type::b8, kMaxTensorRank},
    {"rank", offsetof(StoredTensorMap, last_axis), Type::b8},
    {"elemtype", offsetof(StoredTensorMap, element), Type::b8},
    {"interleave_layout", offsetof(StoredTensorMap, interleave), Type::b8},
    {"swizzle_mode", offsetof(StoredTensorMap, swizzle), Type::b8},
    {"fill_mode", offsetof(StoredTensorMap, fill), Type::b8},
};

/// It is a store to the field.
void decode_replace(Decoder& d) {
  d.require("tile");
  d.require("b1024");
  const auto* field =
      std::ranges::find_if(kMapFields, [&](const MapField& it) { return d.accept(it.name); });
  if (field == std::end(kMapFields)) d.fail("the emulator knows no such field of a tensor map");
  const Type type = d.type({field->type == Type::b64 ? Type::b64 : Type::b32});
  const uint64_t axis = field->count > 1 ? d.integer(1) : 0;
  if (axis >= field->count) d.fail("a tensor map has no such axis");
  AddressOperand to = d.address(0, d.space());
  to.offset += int64_t(field->offset + axis * size_of(field->type));
  emit_store(d, to, {d.source(field->count > 1 ? 2 : 1, type)}, field->type);
}

uint64_t word_of_lane(uint64_t address, uint32_t lane) { return address + 4 * uint64_t{lane}; }

/// Each lane of the warp copies a word.
void decode_copy_and_fence(Decoder& d) {
  for (const std::string_view modifier :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"}) {
    d.require(modifier);
  }
  memory_scope(d);
  require_whole_map(d, 2);
  const Operand lane = d.source({.kind = ptx::Term::Kind::name, .name = "%laneid"}, Type::u32);
  const auto own_word = [&](size_t operand, Space space) {
    const Operand start = emit_address(d, d.address(operand, space));
    return AddressOperand{d.compute(lanewise<word_of_lane>, Width::wide, {start, lane}), 0, space};
  };
  const Operand word = d.temporary(Width::word);
  emit_warp_barrier(d);
  emit_load(d, {word}, own_word(1, Space::shared), Type::b32);
  emit_store(d, own_word(0, Space::global), {word}, Type::b32);
  emit_warp_barrier(d);
  emit_event_fence(d, Event::map_release);
}

void decode_tensormap(Decoder& d) {
  d.require_architecture(90);
  d.require({"replace", "cp_fenceproxy"}) == 0 ? decode_replace(d) : decode_copy_and_fence(d);
}

}  // namespace

void decode_proxy_fence(Decoder& d) {
  if (d.accept("mbarrier_init")) {
    d.require("release");
    d.require("cluster");
    return emit_event_fence(d, Event::init_fence);
  }
  d.require("proxy");
  const int proxy = d.require({"alias", "async", "async::generic", "tensormap::generic"});
  if (proxy == 0) {
    d.emit(do_nothing, {}, {});  // Nothing here gives memory two addresses.
  } else if (proxy == 1) {
    const Space space = d.space();
    if (space != Space::global) emit_event_fence(d, Event::shared_proxy_fence);
    if (space != Space::shared) emit_event_fence(d, Event::global_proxy_fence);
  } else if (proxy == 2) {
    emit_event_fence(d, Event::shared_proxy_fence);  // What is left of it is an ordinary fence.
  } else if (memory_scope(d); d.require({"release", "acquire"}) == 0) {
    emit_event_fence(d, Event::map_release);
  } else {
    require_whole_map(d, 1);
    emit_event_fence(d, Event::map_acquire, {emit_address(d, d.address(0, Space::generic))});
  }
}

Opcodes tensor_map_opcodes() { return {{"tensormap", decode_tensormap}}; }

}  // namespace adjudge::emulator
