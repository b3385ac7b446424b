// Finds reads of memory that nothing has written.
#include "device/emulator/checks/uninitialised.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

using Bits = std::array<CacheLine, bytes_of(Width::wide) / sizeof(CacheLine)>;

std::byte* bytes_in(Bits& bits) { return reinterpret_cast<std::byte*>(bits.data()); }

std::byte* shadow_of(Frame& frame, const Operand& operand) {
  return reinterpret_cast<std::byte*>(frame.shadow.data()) + operand.offset;
}

uint32_t origin_of(const Frame& frame, const Operand& operand) {
  return frame.tainted && !operand.constant ? frame.origins[operand.index] : 0;
}

uint32_t lane_bytes(const Operand& operand) { return bytes_of(operand.width) / kLanes; }

Mask marked_lanes(Frame& frame, const Operand& operand) {
  if (origin_of(frame, operand) == 0) return 0;
  const auto* words = reinterpret_cast<const uint32_t*>(shadow_of(frame, operand));
  const auto* wides = reinterpret_cast<const uint64_t*>(words);
  if (operand.width == Width::predicate) return words[0];
  if (operand.width == Width::word) return lanes_where([&](int lane) { return words[lane] != 0; });
  return lanes_where([&](int lane) { return wides[lane] != 0; });
}

void mark(Frame& frame, const Operand& operand, const std::byte* bits, Mask lanes,
          uint32_t origin) {
  blend(shadow_of(frame, operand), bits, operand.width, lanes);
  frame.origins[operand.index] = origin;
  if (marked_lanes(frame, operand) == 0) frame.origins[operand.index] = 0;
}

/// Calls `visit` with a value of a type that is as large as the access, so that it needs no loop.
template <class Visit>
void with_size(uint32_t size, Visit visit) {
  if (size == 4) return visit(uint32_t{});
  if (size == 8) return visit(uint64_t{});
  if (size == 16) return visit(__uint128_t{});
  if (size == 2) return visit(uint16_t{});
  visit(uint8_t{});
}

Mask unwritten_lanes(const Access& access) {
  Mask lanes = 0;
  if (!access.region.unwritten) return 0;
  with_size(access.size, [&](auto bits) {
    lanes = lanes_where([&](int lane) {
      std::memcpy(&bits, access.region.unwritten + access.offsets[lane], sizeof bits);
      return bits != 0;
    });
  });
  return lanes & access.lanes;
}

void mark_memory_written(const Access& access) {
  if (!access.region.unwritten) return;
  with_size(access.size, [&](auto zero) {
    for_each_bit(access.lanes, [&](int lane) {
      std::memset(access.region.unwritten + access.offsets[lane], 0, sizeof zero);
    });
  });
}

std::string read_name(const Grid& grid, const Access& access, int lane) {
  return fmt::format("uninitialised {} at offset {} of {}", action_name(access),
                     access.offset_of(lane), object_name(grid, access));
}

/// Which bits of each destination the marked bits can change. It runs the instruction with them
/// all 0 and all 1 (a NaN), so no instruction needs a rule of its own.
std::vector<Bits> probe(Warp& warp, const Instruction& in, Mask lanes) {
  Frame& frame = *warp.frame;
  const std::span operands(in.operands, in.dests + in.sources);
  std::vector<Bits> saved(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    std::memcpy(bytes_in(saved[i]), warp.data(operands[i]), bytes_of(operands[i].width));
  }
  std::vector<Bits> changed(in.dests);
  for (const std::byte fill : {std::byte{0}, std::byte{0xFF}}) {
    for (const Operand& source : operands.subspan(in.dests)) {
      if (origin_of(frame, source) == 0) continue;
      std::byte* value = warp.data(source);
      const std::byte* marks = shadow_of(frame, source);
      for (uint32_t b = 0; b < bytes_of(source.width); ++b) {
        value[b] = (value[b] & ~marks[b]) | (fill & marks[b]);
      }
    }
    in.run(warp, in, lanes);
    for (int d = 0; d < in.dests; ++d) {
      const std::byte* value = warp.data(in.dest(d));
      for (uint32_t b = 0; b < bytes_of(in.dest(d).width); ++b) bytes_in(changed[d])[b] ^= value[b];
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].constant) continue;
      std::memcpy(warp.data(operands[i]), bytes_in(saved[i]), bytes_of(operands[i].width));
    }
  }
  return changed;
}

void spread_over_elements(Bits& bits, Type type) {
  const uint32_t size = is_pair(type) ? 2 : size_of(type);
  for (std::byte* element = bytes_in(bits); element < bytes_in(bits) + sizeof bits;
       element += size) {
    const bool any =
        std::any_of(element, element + size, [](std::byte b) { return b != std::byte{}; });
    std::memset(element, any ? 0xFF : 0, size);
  }
}

}  // namespace

void mark_written(Frame& frame, const Operand& operand, Mask lanes) {
  Bits none{};
  if (const uint32_t origin = origin_of(frame, operand)) {
    mark(frame, operand, bytes_in(none), lanes, origin);
  }
}

void UninitialisedChecker::blame(Warp& warp, const Instruction& user, const Operand& operand,
                                 Mask lanes, std::string_view use) {
  const Mask marked = marked_lanes(*warp.frame, operand) & lanes;
  if (marked == 0) return;
  const auto& [load, loaded] = loads_.at({warp.index, origin_of(*warp.frame, operand)});
  Grid& grid = *warp.block->grid;
  const int lane = first_of((marked & loaded) != 0 ? marked & loaded : loaded);
  report(grid, Defect::uninitialised, load.instruction, load.instruction, [&] {
    return diagnostic(warp, load.instruction, lane, read_name(grid, load, lane),
                      fmt::format("; the value {} at {}", use, place_of(grid.program, user)));
  });
}

void UninitialisedChecker::before(Warp& warp, const Instruction& in, Mask lanes) {
  if (in.guarded) {
    blame(warp, in, in.guard, lanes, "decides a branch");
    lanes &= *warp.as<Mask>(in.guard) ^ in.guard_flip;
  }
  if (in.flow == Flow::memory) blame(warp, in, in.source(0), lanes, "is used in an address");
  if (in.flow != Flow::decides) return;
  for (int s = 0; s < in.sources; ++s) blame(warp, in, in.source(s), lanes, "steers the kernel");
}

void UninitialisedChecker::propagate(Warp& warp, const Instruction& in, Mask lanes) {
  Frame& frame = *warp.frame;
  uint32_t origin = 0;
  Mask spoiled = 0;
  for (int s = 0; s < in.sources && in.flow <= Flow::element; ++s) {
    const Mask marked = marked_lanes(frame, in.source(s)) & lanes;
    if (marked != 0) origin = origin_of(frame, in.source(s));
    spoiled |= marked;
  }
  if (origin == 0 || in.flow == Flow::mixes) {
    Bits all;
    std::memset(bytes_in(all), 0xFF, sizeof all);
    for (int d = 0; d < in.dests; ++d) {
      mark_written(frame, in.dest(d), lanes);
      if (origin != 0) mark(frame, in.dest(d), bytes_in(all), spoiled, origin);
    }
    return;
  }
  std::vector<Bits> changed = probe(warp, in, lanes);
  for (int d = 0; d < in.dests; ++d) {
    if (in.flow == Flow::element) spread_over_elements(changed[d], in.type);
    mark(frame, in.dest(d), bytes_in(changed[d]), lanes, origin);
  }
}

void UninitialisedChecker::inspect(Warp& warp, const Access& access) {
  if (access.use == Use::read) on_load(warp, access);
  if (access.use == Use::write) on_store(warp, access);
  if (access.use == Use::atomic) on_atomic(warp, access);
}

void UninitialisedChecker::on_load(Warp& warp, const Access& access) {
  const Instruction& in = access.instruction;
  const Mask lanes = unwritten_lanes(access);
  if (lanes == 0 || in.flow != Flow::memory) return;
  Frame& frame = *warp.frame;
  if (!std::exchange(frame.tainted, true)) {
    frame.shadow.assign(frame.registers.size(), {});
    frame.origins.assign(frame.function->registers, 0);
    warp.stop = &in + 1;  // The path goes on in the loop that follows marks.
  }
  const uint32_t origin = &in - warp.block->grid->program.code.data() + 1;
  loads_.erase({warp.index, origin});
  loads_.emplace(std::pair(warp.index, origin), std::pair(access, lanes));
  const uint32_t size = access.size / in.dests;
  for (int d = 0; d < in.dests; ++d) {
    Bits bits{};
    for_each_bit(lanes, [&](int lane) {
      std::memcpy(bytes_in(bits) + lane * lane_bytes(in.dest(d)),
                  access.region.unwritten + access.offsets[lane] + d * size, size);
    });
    mark(frame, in.dest(d), bytes_in(bits), lanes, origin);
  }
}

void UninitialisedChecker::on_store(Warp& warp, const Access& access) {
  mark_memory_written(access);
  Frame& frame = *warp.frame;
  if (!frame.tainted) return;
  const Instruction& in = access.instruction;
  const int elements = in.sources - 1;
  const uint32_t size = access.size / elements;
  Mask any_void = 0;
  Mask all_void = access.lanes;
  const Operand* culprit = nullptr;
  for (int e = 0; e < elements; ++e) {
    const Operand& value = in.source(1 + e);
    Mask wholly = 0;
    for_each_bit(marked_lanes(frame, value) & access.lanes, [&](int lane) {
      const std::byte* marks = shadow_of(frame, value) + lane * lane_bytes(value);
      if (std::find(marks, marks + size, std::byte{}) == marks + size) wholly |= kLaneBit[lane];
      if (!access.region.unwritten) return;
      std::memcpy(access.region.unwritten + access.offsets[lane] + e * size, marks, size);
    });
    if (wholly != 0) culprit = &value;
    any_void |= wholly;
    all_void &= wholly;
  }
  // Untyped bytes of which only some are unwritten are how a struct with padding is copied.
  if (access.space == Space::global && culprit) {
    blame(warp, in, *culprit, is_float(in.type) ? any_void : all_void,
          "is stored to global memory");
  }
}

void UninitialisedChecker::on_atomic(Warp& warp, const Access& access) {
  const Instruction& in = access.instruction;
  for (int s = 1; s < in.sources; ++s)
    blame(warp, in, in.source(s), access.lanes, "enters an atomic");
  const Mask lanes = unwritten_lanes(access);
  if (lanes == 0) return;
  Grid& grid = *warp.block->grid;
  if ((in.mode & kExchange) == 0 || in.dests > 0 || grid.speculation) {
    report(grid, Defect::uninitialised, in, in, [&] {
      return diagnostic(warp, in, first_of(lanes), read_name(grid, access, first_of(lanes)));
    });
  }
  mark_memory_written(access);
}

}  // namespace adjudge::emulator
