#include "device/emulator/execute/access.hpp"

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/touches.hpp"
#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {

Access::Access(Warp& warp, const Instruction& in, Use purpose, uint32_t bytes, Mask active,
               const Operand& base, int64_t offset, Space named)
    : instruction(in), use(purpose), size(bytes), warp_(warp), named_(named), pending_(active) {
  const auto fill = [&](const auto* __restrict from, uint64_t keep) {
    for (int lane = 0; lane < kLanes; ++lane) addresses_[lane] = (from[lane] + offset) & keep;
  };
  // Shared and local addresses have 32 bits, whatever register holds them.
  const uint64_t keep = named == Space::shared || named == Space::local ? UINT32_MAX : UINT64_MAX;
  if (base.width == Width::wide) {
    fill(warp.as<const uint64_t>(base), keep);
  } else {
    fill(warp.as<const uint32_t>(base), UINT32_MAX);
  }
}

void Access::find_alloca(int lane) {
  for (Frame* frame = warp_.frame; frame; frame = frame->caller) {
    for (Alloca& taken : frame->allocas) {
      if (taken.slot != object || !has(taken.lanes, lane)) continue;
      space = Space::local;
      object_bytes = stride_ = taken.bytes;
      owners_ = taken.lanes;
      region = {taken.memory.data(), taken.unwritten.empty() ? nullptr : taken.unwritten.data(), 0,
                object_bytes};
      return;
    }
  }
}

void Access::find_local(int lane) {
  if (object >= kFirstStackSlot) return find_alloca(lane);
  Frame* frame = warp_.frame;
  while (frame && local_slot(frame->depth) != (object & ~uint64_t{1})) frame = frame->caller;
  if (!frame || !has(frame->lanes, lane)) return;
  const Function& function = *frame->function;
  const uint32_t begin = object % 2 == 0 ? 0 : function.param_offset;
  space = Space::local;
  object_bytes = object % 2 == 0 ? function.local_bytes : function.frame_bytes - begin;
  stride_ = function.frame_bytes;
  region = {frame->memory.data() + begin,
            frame->unwritten.empty() ? nullptr : frame->unwritten.data() + begin, 0, object_bytes};
}

int Access::issuer(int lane) const { return operation ? operation->lane : lane; }

/// Makes `object` the variable's slot within its block, and gives the address at which it starts.
uint64_t Access::find_shared() {
  Block* block = warp_.block;
  const Grid& grid = *block->grid;
  const uint64_t slots = grid.shared_fields.size();
  if (object - block->first_slot >= slots) {
    const bool may_leave = named_ == Space::generic || instruction.names_cluster;
    if (!may_leave || object / slots >= grid.cluster_blocks) return slot_base(object);
    block = neighbour = block->cluster->blocks[object / slots].get();
  }
  object -= block->first_slot;
  if (object == 0) return 0;
  const Field field = grid.shared_fields[object];
  space = Space::shared;
  object_bytes = field.bytes;
  region = {block->shared.data() + field.offset,
            block->checkers ? block->shared_unwritten.data() + field.offset : nullptr, 0,
            field.bytes};
  return shared_address(*block, object);
}

/// Sets all but the lanes and offsets, and gives the address at which the object starts.
uint64_t Access::find_object(uint64_t address, int lane) {
  Grid& grid = *warp_.block->grid;
  space = Space::generic;
  region = {};
  buffer = nullptr;
  neighbour = nullptr;
  history = nullptr;
  stride_ = 0;
  owners_ = kAllLanes;
  unprepared_ = false;
  object = window_of(address);
  const bool generic = named_ == Space::generic;
  const bool shared = named_ == Space::shared || (generic && object == kSharedWindow);
  if (shared || named_ == Space::local || (generic && object == kLocalWindow)) {
    const uint64_t window = generic ? window_base(object) : 0;
    object = slot_of(address - window);
    if (shared) return window + find_shared();
    find_local(lane);
    return window + slot_base(object);
  }
  uint64_t base = window_base(object);
  if (object == kParameterWindow) {
    space = Space::param;
    object_bytes = grid.parameters.size();
    region = {grid.parameters.data(), nullptr, 0, object_bytes};
    return base;
  }
  const uint64_t variable = object - kFirstVariableWindow;
  if (variable < grid.variables.size()) {
    buffer = grid.variables[variable].get();
  } else {
    object = grid.memory.number_of(address);
    buffer = grid.memory.buffer_in(object);
    if (buffer) base = buffer->address;
  }
  if (!buffer) return base;
  space = buffer->constant ? Space::constant : Space::global;
  object_bytes = buffer->size;
  if (const uint64_t offset = address - base; offset < buffer->size) {
    const bool blank = !writes() && buffer->shows_blank(offset);
    region = blank ? buffer->region(offset, false) : buffer->flat(offset);
    unprepared_ = !blank && !buffer->is_prepared();
  }
  return base;
}

void Access::prepare_pages() {
  for (Mask left = lanes; left != 0;) {
    const uint32_t page = offsets[first_of(left)] / Buffer::kPageBytes;
    buffer->prepare(offset_of(first_of(left)));
    left &= ~lanes_where([&](int lane) { return offsets[lane] / Buffer::kPageBytes == page; });
  }
}

void Access::find_group() {
  const int first = first_of(pending_);
  const uint64_t base = find_object(addresses_[first], first);
  const uint64_t start = base + region.origin;
  const uint64_t starts = region.size < size ? 0 : region.size - size + 1;
  const uint64_t low_bits = alignment - 1;
  const uint32_t stride = stride_;
  Mask inside = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t offset = addresses_[lane] - start;
    const Mask valid = -Mask((offset < starts) & ((addresses_[lane] & low_bits) == 0));
    inside |= valid & kLaneBit[lane];
    offsets[lane] = (uint32_t(offset) & valid) + lane * stride;
  }
  const bool read_only = space == Space::constant || space == Space::param;
  if (!has(inside, first) || (read_only && writes())) {
    fault_access(warp_, *this, first, addresses_[first], int64_t(addresses_[first] - base));
  }
  lanes = inside & pending_ & owners_;
  pending_ &= ~lanes;
  if (unprepared_) prepare_pages();

  Block& block = *warp_.block;
  block.work += 4 * std::popcount(lanes);
  const Grid& grid = *block.grid;
  if (grid.counts) count_access(*this, block.counts);
  if ((instruction.mode & kStrong) != 0 && instruction.dests > 0) {
    note_poll(warp_, addresses_[first], at(first), size,
              space == Space::global || grid.cluster_blocks > 1);
  }
  if (block.waits.is_watching()) block.waits.note(warp_, *this);
  if (grid.touches && buffer) grid.touches->note(warp_, *this);
  if (grid.journal && space == Space::global) grid.journal->note(*this);
  if (block.checkers) block.checkers->on_access(warp_, *this);
}

}  // namespace adjudge::emulator
