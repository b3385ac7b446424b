// Moves, address conversions and the special registers.
#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// The mode holds the shift, and in its next byte how many of a word's bits to drop.
template <class T>
uint32_t bits_from(T a, Mode mode) {
  return uint32_t(a >> (mode.bits & 0xFF)) & UINT32_MAX >> (mode.bits >> 8);
}

template <class T>
T join(uint32_t low, uint32_t high, Mode bits) {
  return T{high} << bits.bits | (low & ((T{1} << bits.bits) - 1));
}

void copy_predicate(Warp& warp, const Instruction& in, Mask lanes) {
  set_predicate(warp, in.dest(0), *warp.as<Mask>(in.source(0)), lanes);
}

bool in_window(uint64_t address, Mode window) { return window_of(address) == window.bits; }
bool in_global(uint64_t address) { return window_of(address) >= kFirstGlobalWindow; }

/// A generic address outside the window must not pass for one inside it.
uint64_t leave_window(uint64_t address, Mode window) {
  const uint64_t offset = address - window_base(window.bits);
  return offset <= UINT32_MAX ? offset : 0;
}

void in_constant(Warp& warp, const Instruction& in, Mask lanes) {
  const std::vector<Variable>& variables = warp.block->grid->program.variables;
  const Lanes<uint64_t> addresses(warp, in, 0);
  const Mask inside = lanes_where([&](int lane) {
    const uint64_t index = window_of(addresses[lane]) - kFirstVariableWindow;
    return index < variables.size() && variables[index].space == Space::constant;
  });
  set_predicate(warp, in.dest(0), inside, lanes);
}

/// The mode is the axis, for a special register that has them.
template <auto kValue>
void read_special(Warp& warp, const Instruction& in, Mask lanes) {
  using T = decltype(kValue(warp, 0, 0));
  alignas(64) T values[kLanes];
  const int axis = int(in.mode);
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = kValue(warp, lane, axis);
  warp.set(in.dest(0), values, lanes);
}

const Launch& launch_of(const Warp& warp) { return warp.block->grid->launch; }

void read_thread_index(Warp& warp, const Instruction& in, Mask lanes) {
  const Extent& shape = launch_of(warp).block;
  const uint32_t first = warp.index * kLanes;
  const uint32_t axis = in.mode;
  alignas(64) uint32_t values[kLanes];
  if (shape[1] == 1 && shape[2] == 1) {
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = axis == 0 ? first + lane : 0;
  } else {
    const uint32_t stride = axis == 0 ? 1 : axis == 1 ? shape[0] : shape[0] * shape[1];
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = (first + lane) / stride % shape[axis];
  }
  warp.set(in.dest(0), values, lanes);
}

struct Special {
  std::string_view name;  ///< It ends in a dot if an axis follows.
  Handler run;
  Width width = Width::word;
};

uint32_t processors(const Warp& warp) {
  return architecture_of(launch_of(warp).architecture).processors;
}

/// Whether an instruction is in a short loop that only computes.
bool is_in_delay_loop(const Grid& grid, const Instruction& at) {
  constexpr ptrdiff_t kLongest = 64;
  const auto computes = [](const Instruction& in) {
    return in.work < kMemoryWork && in.flow != Flow::memory && in.control <= Control::branch;
  };
  const Instruction* const end = std::to_address(grid.program.code.end());
  for (const Instruction* in = &at; in != end && in - &at < kLongest && computes(*in); ++in) {
    if (in->control == Control::branch && in + in->immediate <= &at)
      return -in->immediate < kLongest && std::all_of(in + in->immediate, &at, computes);
  }
  return false;
}

template <class T, int shift = 0>
void read_clock(Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  const Grid& grid = *block.grid;
  block.waits.note_clock();
  // The step grows, but stays well within 32 bits.
  if (grid.launch.skips_delays && is_in_delay_loop(grid, in))
    block.slept += std::min<uint64_t>(256 + block.slept / 4, 1 << 24);
  warp.fill(in.dest(0), T((block.work + block.slept + grid.paused) >> shift), lanes);
}

const Extent& cluster_of(const Warp& warp) { return warp.block->grid->cluster; }

// Clocks count the block's work, so that they are the same on every run.
// clang-format off
const Special kSpecials[] = {
    {"%tid.", read_thread_index},
    {"%ntid.", read_special<[](Warp& w, int, int axis) { return launch_of(w).block[axis]; }>},
    {"%ctaid.", read_special<[](Warp& w, int, int axis) { return w.block->index[axis]; }>},
    {"%nctaid.", read_special<[](Warp& w, int, int axis) { return launch_of(w).grid[axis]; }>},
    {"%clusterid.", read_special<[](Warp& w, int, int axis) { return w.block->index[axis] / cluster_of(w)[axis]; }>},
    {"%nclusterid.", read_special<[](Warp& w, int, int axis) { return launch_of(w).grid[axis] / cluster_of(w)[axis]; }>},
    {"%cluster_ctaid.", read_special<[](Warp& w, int, int axis) { return w.block->index[axis] % cluster_of(w)[axis]; }>},
    {"%cluster_nctaid.", read_special<[](Warp& w, int, int axis) { return cluster_of(w)[axis]; }>},
    {"%cluster_ctarank", read_special<[](Warp& w, int, int) { return w.block->rank; }>},
    {"%cluster_nctarank", read_special<[](Warp& w, int, int) { return w.block->grid->cluster_blocks; }>},
    {"%laneid", read_special<[](Warp&, int lane, int) { return lane; }>},
    {"%warpid", read_special<[](Warp& w, int, int) { return w.index; }>},
    {"%nwarpid", read_special<[](Warp&, int, int) { return 64; }>},
    {"%smid", read_special<[](Warp& w, int, int) { return uint32_t(w.block->linear_index % processors(w)); }>},
    {"%nsmid", read_special<[](Warp& w, int, int) { return processors(w); }>},
    {"%lanemask_eq", read_special<[](Warp&, int lane, int) { return kLaneBit[lane]; }>},
    {"%lanemask_lt", read_special<[](Warp&, int lane, int) { return kLaneBit[lane] - 1; }>},
    {"%lanemask_le", read_special<[](Warp&, int lane, int) { return 2 * kLaneBit[lane] - 1; }>},
    {"%lanemask_ge", read_special<[](Warp&, int lane, int) { return -kLaneBit[lane]; }>},
    {"%lanemask_gt", read_special<[](Warp&, int lane, int) { return -(2 * kLaneBit[lane]); }>},
    {"%dynamic_smem_size", read_special<[](Warp& w, int, int) { return uint32_t(launch_of(w).shared_bytes); }>},
    {"%total_smem_size", read_special<[](Warp& w, int, int) { return w.block->grid->declared_shared_bytes; }>},
    {"%aggr_smem_size", read_special<[](Warp& w, int, int) { return w.block->grid->declared_shared_bytes + kReservedSharedBytes; }>},
    {"%clock", read_clock<uint32_t>},
    {"%clock_hi", read_clock<uint32_t, 32>},
    {"%globaltimer_lo", read_clock<uint32_t>},
    {"%globaltimer_hi", read_clock<uint32_t, 32>},
    {"%clock64", read_clock<uint64_t>, Width::wide},
    {"%globaltimer", read_clock<uint64_t>, Width::wide},
    {"%gridid", read_special<[](Warp&, int, int) { return uint64_t{1}; }>, Width::wide},
};
// clang-format on

void read_is_explicit_cluster(Warp& warp, const Instruction& in, Mask lanes) {
  set_predicate(warp, in.dest(0), warp.block->grid->has_clusters ? kAllLanes : 0, lanes);
}

std::optional<Operand> reserved_shared_register(Decoder& d, std::string_view name, Width width) {
  constexpr std::string_view kStem = "%reserved_smem_offset_";
  if (!name.starts_with(kStem)) return std::nullopt;
  name.remove_prefix(kStem.size());
  if (name != "begin" && name != "0" && name != "1" && name != "end" && name != "cap")
    return std::nullopt;
  d.function.shared_slots.push_back(kReservedSharedSlot);
  if (name == "cap") return d.constant(kReservedSharedBytes, width);
  const uint32_t offset = name == "end" ? kReservedSharedBytes
                          : name == "1" ? kReservedSharedBytes / 2
                                        : 0;
  const Operand address =
      d.compute({.run = read_shared_address, .mode = kReservedSharedSlot, .immediate = offset},
                Width::word, {});
  return width == Width::word ? address : d.compute(widen_handler(false), width, {address});
}

Type part_type(Decoder& d, Type whole, size_t count) {
  const size_t bytes = count == 2 || count == 4 ? size_of(whole) / count : 0;
  if (bytes == 0) d.fail("these parts do not make up the type");
  return bytes == 1 ? Type::b8 : bytes == 2 ? Type::b16 : Type::b32;
}

void decode_mov(Decoder& d) {
  const Type type = d.type();
  if (const int vector = d.choose({"v2", "v4"}); vector >= 0) {
    const Handler copy = copy_handler(width_of(type));
    // Through new registers, because the two sides may have the same ones in another order.
    Decoder::Operands values = d.sources(1, 2 << vector, type);
    for (Operand& value : values) value = copy_of(d, value);
    const Decoder::Operands dests = d.dests(0, values.size(), type);
    for (size_t i = 0; i < values.size(); ++i) d.emit(copy, {dests[i]}, {values[i]}, Flow::moves);
  } else if (const size_t count = d.count_of(d.term(0))) {
    const Type part = part_type(d, type, count);
    const Operand whole = d.source(1, type);
    int shift = 0;
    for (const Operand& dest : d.dests(0, count, part)) {
      emit_extract(d, dest, whole, std::exchange(shift, shift + 8 * size_of(part)),
                   8 * int(size_of(part)));
    }
  } else if (const size_t joined = d.count_of(d.term(1))) {
    const Type part = part_type(d, type, joined);
    Decoder::Operands parts = d.sources(1, joined, part);
    if (parts.size() == 4) {
      const Decoder::Operands halves{d.temporary(Width::word), d.temporary(Width::word)};
      emit_pack(d, halves[0], parts[0], parts[1], 8 * size_of(part));
      emit_pack(d, halves[1], parts[2], parts[3], 8 * size_of(part));
      parts = halves;
    }
    emit_pack(d, d.dest(0, type), parts[0], parts[1], 4 * size_of(type));
  } else {
    d.simple(copy_handler(width_of(type)), type, 1, Flow::moves);
  }
}

Space named_space(Decoder& d) {
  const Space space = d.space();
  if (space == Space::generic) d.fail("a state space is missing");
  return space;
}

uint32_t window_for(Space space) {
  return space == Space::shared  ? kSharedWindow
         : space == Space::local ? kLocalWindow
                                 : kParameterWindow;
}

void decode_cvta(Decoder& d) {
  const bool leaves = d.accept("to");
  const Space space = named_space(d);
  const Type type = d.type({Type::u64});
  if (space == Space::param && d.function.entry) {
    // It may have been a short pointer.
    d.emit(logic_handler(1, Width::wide), {d.dest(0, type)},
           {d.source(1, type), d.constant(window_base(kParameterWindow), Width::wide)});
  } else if (space != Space::shared && space != Space::local) {
    d.simple(copy_handler(Width::wide), type, 1);
  } else if (leaves) {
    d.simple(lanewise<leave_window>, type, 1).mode = window_for(space);
  } else {
    d.emit(add_handler(Width::wide), {d.dest(0, type)},
           {d.source(1, type), d.constant(window_base(window_for(space)), Width::wide)});
  }
}

void decode_isspacep(Decoder& d) {
  const Space space = named_space(d);
  const bool own = space == Space::shared && !d.statement().has("shared::cluster");
  const Handler run = space == Space::global     ? lanewise<in_global>
                      : own                      ? is_own_shared
                      : space == Space::constant ? in_constant
                                                 : lanewise<in_window>;
  d.emit(run, {d.dest(0, Type::pred)}, {d.source(1, Type::u64)}).mode = window_for(space);
}

/// The driver leaves the address of its workspace in two registers, for a cooperative launch.
void read_if_cooperative(Warp& warp, const Instruction& in, Mask lanes) {
  warp.fill<uint32_t>(in.dest(0), warp.block->grid->launch.cooperative ? in.mode : 0, lanes);
}

}  // namespace

Handler copy_handler(Width width) {
  if (width == Width::predicate) return copy_predicate;
  return for_width(width, generic<std::identity{}>);
}

Operand copy_of(Decoder& d, const Operand& value) {
  return d.compute(copy_handler(value.width), value.width, {value}, Flow::moves);
}

void emit_pack(Decoder& d, const Operand& dest, const Operand& low, const Operand& high, int bits) {
  d.emit(for_width(dest.width, []<class T>(T) { return lanewise<join<T>>; }), {dest}, {low, high},
         Flow::moves)
      .mode = bits;
}

void emit_extract(Decoder& d, const Operand& dest, const Operand& whole, int shift, int bits) {
  d.emit(for_width(whole.width, []<class T>(T) { return lanewise<bits_from<T>>; }), {dest}, {whole},
         Flow::moves)
      .mode = shift | (32 - bits) << 8;
}

void read_shared_address(Warp& warp, const Instruction& in, Mask lanes) {
  warp.fill(in.dest(0), uint32_t(shared_address(*warp.block, in.mode) + in.immediate), lanes);
}

void read_frame_base(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  std::fill_n(warp.as<uint64_t>(in.dest(0)), kLanes, slot_base(local_slot(warp.frame->depth)));
}

std::optional<Operand> special_register(Decoder& d, std::string_view name, Width width) {
  if (width == Width::predicate) {
    if (name != "%is_explicit_cluster") return std::nullopt;
    return d.compute(read_is_explicit_cluster, width, {});
  }
  if (name == "WARP_SZ") return d.constant(kLanes, width);
  if (name == "%envreg1" || name == "%envreg2") {
    const uint64_t workspace = d.linker.grid_workspace();
    const Operand half = d.compute(
        {.run = read_if_cooperative, .mode = uint32_t(workspace >> (name == "%envreg1" ? 32 : 0))},
        Width::word, {});
    return width == Width::word ? half : d.compute(widen_handler(false), width, {half});
  }
  if (name.starts_with("%envreg")) return d.constant(0, width);
  if (const auto reserved = reserved_shared_register(d, name, width)) return reserved;
  const bool has_axis = name.size() > 2 && name.rbegin()[1] == '.' && name.back() >= 'x';
  const std::string_view stem = name.substr(0, name.size() - has_axis);
  const auto* special = std::ranges::find(kSpecials, stem, &Special::name);
  if (special == std::end(kSpecials)) return std::nullopt;
  const uint32_t axis = has_axis ? name.back() - 'x' : 0;
  const Operand value = d.compute({.run = special->run, .mode = axis}, special->width, {});
  if (stem == "%tid." || stem == "%laneid" || stem == "%warpid")
    d.note_index(value, kVariesByThread);
  if (stem == "%ctaid." || stem == "%clusterid." || stem.starts_with("%cluster_cta"))
    d.note_index(value, kVariesByBlock);
  if (special->width == width) return value;
  return d.compute(width == Width::wide ? widen_handler(false) : narrow_handler(), width, {value});
}

Opcodes move_opcodes() {
  return {{"mov", decode_mov}, {"cvta", decode_cvta}, {"isspacep", decode_isspacep}};
}

}  // namespace adjudge::emulator
