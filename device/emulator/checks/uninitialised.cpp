#include "device/emulator/checks/uninitialised.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "device/emulator/checks/choices.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

using Bits = std::array<CacheLine, bytes_of(Width::wide) / sizeof(CacheLine)>;

/// Added to an origin whose marks have only been moved, since they came from what may be padding.
constexpr uint32_t kPadding = 1U << 31;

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
  if (!std::exchange(frame.tainted, true)) {
    frame.shadow.resize(frame.registers.size());
    frame.origins.assign(frame.register_count, 0);
    frame.marked = 0;
  }
  uint32_t& blamed = frame.origins[operand.index];
  if (blamed == 0) {
    std::memset(shadow_of(frame, operand), 0, bytes_of(operand.width));
    ++frame.marked;
  }
  blend(shadow_of(frame, operand), bits, operand.width, lanes);
  blamed = origin;
  if (marked_lanes(frame, operand) != 0) return;
  blamed = 0;
  --frame.marked;
}

void mark_all(Frame& frame, const Operand& operand, Mask lanes, uint32_t origin) {
  Bits all;
  std::memset(bytes_in(all), 0xFF, sizeof all);
  mark(frame, operand, bytes_in(all), lanes, origin);
}

/// Makes the running path go on in the loop that follows marks, and gives their origin.
uint32_t start_marks(Warp& warp, const Instruction& in) {
  if (!warp.frame->tainted) warp.stop = &in + 1;
  return &in - warp.block->grid->program.code.data() + 1;
}

/// Whether the unwritten bytes around `at` could be a struct's padding. That follows a member, and
/// is shorter than the alignment at which it ends.
bool is_padding(std::span<const uint8_t> marks, size_t at, size_t most_aligned) {
  size_t begin = at;
  size_t end = at;
  while (begin > 0 && marks[begin - 1] != 0 && at - begin < most_aligned) --begin;
  while (end < marks.size() && marks[end] == 0xFF && end - at < most_aligned) ++end;
  return begin > 0 && end > at && end - begin < std::min(end & -end, most_aligned);
}

bool has_only_padding(std::span<const uint8_t> marks, size_t begin, size_t end,
                      size_t most_aligned) {
  for (size_t at = begin; at < end; ++at) {
    if (marks[at] != 0 && !is_padding(marks, at, most_aligned)) return false;
  }
  return true;
}

std::string register_name(const Program& program, const Instruction& in) {
  const auto at = uint32_t(&in - program.code.data());
  return std::ranges::find_if(
             program.functions,
             [&](const Function& function) { return at - function.first < function.size; })
      ->unwritten_registers[in.immediate];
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
  if (access.buffer) access.buffer->note_store(access.size);
  with_size(access.size, [&](auto zero) {
    for_each_bit(access.lanes, [&](int lane) {
      std::memset(access.region.unwritten + access.offsets[lane], 0, sizeof zero);
    });
  });
}

void report_read(Warp& warp, const Access& access, int lane, const std::string& more) {
  const Instruction& in = access.instruction;
  if (warp.block->grid->follows_racing_loads) throw ValueIsUsed{};
  report(*warp.block, Defect::uninitialised, Weight::failure, in, in, [&] {
    return diagnostic(warp, in, lane,
                      "uninitialised " + access_name(*warp.block->grid, access, lane), more);
  });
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

void mark_undefined(Warp& warp, const Instruction& in, Mask lanes) {
  mark_all(*warp.frame, in.dest(0), lanes, start_marks(warp, in));
}

void copy_marks(Frame& to_frame, const Operand& to, Frame& from_frame, const Operand& from,
                Mask lanes) {
  mark_written(to_frame, to, lanes);
  if ((marked_lanes(from_frame, from) & lanes) == 0) return;
  mark(to_frame, to, shadow_of(from_frame, from), lanes, origin_of(from_frame, from));
}

void UninitialisedChecker::blame(Warp& warp, const Instruction& user, const Operand& operand,
                                 Mask lanes, std::string_view use) {
  const Mask marked = marked_lanes(*warp.frame, operand) & lanes;
  if (marked == 0) return;
  const Grid& grid = *warp.block->grid;
  if (grid.follows_racing_loads) throw ValueIsUsed{};
  const Instruction& origin = grid.program.code[(origin_of(*warp.frame, operand) & ~kPadding) - 1];
  const bool is_load = origin.flow == Flow::memory || (origin.mode & kTextureCache) != 0;
  const auto tile = tiles_.find(&origin);
  const bool is_register = !is_load && origin.control == Control::none && tile == tiles_.end();
  const Instruction& place = is_register ? user : origin;
  report(*warp.block, Defect::uninitialised, Weight::failure, place, place, [&] {
    if (is_register) {
      return diagnostic(warp, user, first_of(marked),
                        fmt::format("uninitialised variable: a value from register {}, which "
                                    "nothing has written, {}",
                                    register_name(grid.program, origin), use));
    }
    const std::string used = fmt::format("; the value {} at {}", use, place_of(grid.program, user));
    if (tile != tiles_.end()) {
      return diagnostic(warp, origin, first_of(marked),
                        "uninitialised read of a wgmma tile at " + tile->second, used);
    }
    if (!is_load) {
      return diagnostic(warp, origin, first_of(marked),
                        "undefined value: a shuffle from a lane that has exited, or is not in its "
                        "member mask",
                        used);
    }
    const auto& [load, loaded] = loads_.at({warp.index, &origin});
    const int lane = first_of((marked & loaded) != 0 ? marked & loaded : loaded);
    return diagnostic(warp, origin, lane, "uninitialised " + access_name(grid, load, lane), used);
  });
}

void UninitialisedChecker::on_tile(Warp& warp, const Instruction& in, const Operand& sum,
                                   std::array<uint32_t, kLanes> marks, const std::string& place) {
  Frame& frame = *warp.frame;
  if (origin_of(frame, sum) != 0) {
    const auto* earlier = reinterpret_cast<const uint32_t*>(shadow_of(frame, sum));
    for (int lane = 0; lane < kLanes; ++lane) marks[lane] |= earlier[lane];
  }
  tiles_.try_emplace(&in, place);
  mark(frame, sum, reinterpret_cast<std::byte*>(marks.data()), kAllLanes, start_marks(warp, in));
}

bool UninitialisedChecker::passes_choice(Warp& warp, const Instruction& in, Mask lanes) {
  Frame& frame = *warp.frame;
  const Mask marked = in.guarded ? marked_lanes(frame, in.guard) & lanes : 0;
  const std::optional<Choice> choice = marked != 0 ? choice_at(in) : std::nullopt;
  if (!choice) return false;
  const uint32_t origin = origin_of(frame, in.guard) & ~kPadding;
  run_choice(warp, *choice, marked);
  for (const Instruction* step : choice->steps) {
    for (int d = 0; d < step->dests; ++d) mark_all(frame, step->dest(d), marked, origin);
  }
  warp.paths.push_back({choice->join, &frame, marked});
  if (marked != lanes) warp.paths.push_back({&in, &frame, lanes & ~marked});
  return true;
}

void UninitialisedChecker::before(Warp& warp, const Instruction& in, Mask lanes) {
  if (in.guarded) {
    blame(warp, in, in.guard, lanes, "decides a branch");
    lanes &= *warp.as<Mask>(in.guard) ^ in.guard_flip;
  }
  if (in.flow == Flow::memory) blame(warp, in, in.source(0), lanes, "is used in an address");
  if (in.flow == Flow::memory && (in.mode & kAtomic) != 0) {
    for (int s = 1; s < in.sources; ++s) blame(warp, in, in.source(s), lanes, "enters an atomic");
  }
  if (in.control == Control::collective) {
    blame(warp, in, in.members(), lanes, "is a member mask");
  }
  if (in.flow != Flow::decides) return;
  for (int s = 0; s < in.sources; ++s) blame(warp, in, in.source(s), lanes, "steers the kernel");
}

void UninitialisedChecker::propagate(Warp& warp, const Instruction& in, Mask lanes) {
  Frame& frame = *warp.frame;
  uint32_t origin = 0;
  Mask spoiled = 0;
  for (int s = 0; s < in.sources && in.flow <= Flow::element; ++s) {
    const Mask marked = marked_lanes(frame, in.source(s)) & lanes;
    if (marked != 0 && (origin == 0 || (origin & kPadding) != 0)) {
      origin = origin_of(frame, in.source(s));
    }
    spoiled |= marked;
  }
  if (in.flow != Flow::moves) origin &= ~kPadding;
  if (origin == 0 || in.flow == Flow::mixes) {
    for (int d = 0; d < in.dests; ++d) {
      mark_written(frame, in.dest(d), lanes);
      if (origin != 0) mark_all(frame, in.dest(d), spoiled, origin);
    }
    return;
  }
  std::vector<Bits> changed = probe(warp, in, lanes);
  for (int d = 0; d < in.dests; ++d) {
    if (in.flow == Flow::element) spread_over_elements(changed[d], in.type);
    mark(frame, in.dest(d), bytes_in(changed[d]), lanes, origin);
  }
}

void UninitialisedChecker::inspect(Warp& warp, const Access& access, Mask racing) {
  if (access.use == Use::read) on_load(warp, access, racing);
  if (access.use == Use::write) on_store(warp, access);
  if (access.use == Use::atomic) on_atomic(warp, access);
}

void UninitialisedChecker::remember(const Warp& warp, const Access& access, Mask lanes) {
  loads_.erase({warp.index, &access.instruction});
  loads_.emplace(std::pair(warp.index, &access.instruction), std::pair(access, lanes));
}

/// A result is made of several texels, so the marks of each add to those that it has.
void UninitialisedChecker::on_texel(Warp& warp, const Access& access, Mask racing) {
  const Instruction& in = access.instruction;
  const Mask unwritten = unwritten_lanes(access);
  for (int d = 0; d < in.dests; ++d) {
    Mask lanes = access.feeds[d] != 0 ? racing : 0;
    for_each_bit(unwritten, [&](int lane) {
      for_each_bit(access.feeds[d], [&](int byte) {
        if (access.region.unwritten[access.offsets[lane] + byte] != 0) lanes |= kLaneBit[lane];
      });
    });
    if (lanes == 0) continue;
    remember(warp, access, lanes);
    mark_all(*warp.frame, in.dest(d), lanes, start_marks(warp, in));
  }
}

void UninitialisedChecker::on_load(Warp& warp, const Access& access, Mask racing) {
  const Instruction& in = access.instruction;
  const Mask lanes = unwritten_lanes(access) | racing;
  if (lanes == 0) return;
  if (in.flow != Flow::memory) {
    if ((in.mode & kTextureCache) != 0) return on_texel(warp, access, racing);
    return report_read(warp, access, first_of(lanes),
                       in.flow == Flow::decides ? "; it is given to CUDA" : "; it is printed");
  }
  remember(warp, access, lanes);
  const uint32_t size = access.size / in.dests;
  bool padding = racing == 0;
  for_each_bit(padding ? lanes : 0, [&](int lane) {
    const size_t at = access.offset_of(lane) - access.region.origin;
    const uint8_t* object = access.region.unwritten + access.offsets[lane] - at;
    // The marks that follow count too, and may be on the next page.
    if (padding && access.buffer && access.region.size > Buffer::kPageBytes) {
      access.buffer->prepare(
          std::min(access.offset_of(lane) + access.size, access.object_bytes - 1));
    }
    padding = padding && has_only_padding({object, access.region.size}, at, at + access.size, 8);
  });
  const uint32_t origin = start_marks(warp, in) | (padding ? kPadding : 0);
  for (int d = 0; d < in.dests; ++d) {
    const uint32_t width = lane_bytes(in.dest(d));
    Bits bits{};
    for_each_bit(lanes, [&](int lane) {
      std::byte* marks = bytes_in(bits) + lane * width;
      if (has(racing, lane)) {
        std::memset(marks, 0xFF, size);
      } else {
        std::memcpy(marks, access.region.unwritten + access.offsets[lane] + d * size, size);
      }
      if (is_signed(in.type) && marks[size - 1] >= std::byte{0x80}) {
        std::memset(marks + size, 0xFF, width - size);
      }
    });
    mark(*warp.frame, in.dest(d), bytes_in(bits), lanes, origin);
  }
}

void UninitialisedChecker::on_store(Warp& warp, const Access& access) {
  mark_memory_written(access);
  Frame& frame = *warp.frame;
  const Instruction& in = access.instruction;
  if (!frame.tainted || !meets_marks(frame, in)) return;
  const Grid& grid = *warp.block->grid;
  const std::span values(&in.source(1), in.sources - 1);
  const uint32_t size = access.size / values.size();
  Mask marked = 0;
  for (const Operand& value : values) marked |= marked_lanes(frame, value) & access.lanes;
  for_each_bit(marked, [&](int lane) {
    std::array<uint8_t, 16> marks{};
    for (size_t e = 0; e < values.size(); ++e) {
      if (origin_of(frame, values[e]) == 0) continue;
      std::memcpy(&marks[e * size], shadow_of(frame, values[e]) + lane * lane_bytes(values[e]),
                  size);
    }
    if (marks == std::array<uint8_t, 16>{}) return;
    if (access.region.unwritten) {
      std::memcpy(access.region.unwritten + access.offsets[lane], marks.data(), access.size);
    }
    if (access.space != Space::global) return;
    if (!access.region.unwritten) {
      if (grid.parallel) throw OrderMatters{};
      access.buffer->mark_unwritten(access.offset_of(lane), {marks.data(), access.size});
    }
    access.buffer->note_store(kCopiedPadding);
    // Only padding may be copied. It stays marked, so a later use of it is still found.
    const bool copies = !is_float(in.type) && !grid.follows_racing_loads;
    for (size_t e = 0; e < values.size(); ++e) {
      const std::span own(&marks[e * size], size);
      const bool was_padding =
          (origin_of(frame, values[e]) & kPadding) != 0 && (own.front() == 0 || own.back() != 0);
      if (std::ranges::count(own, 0) == size ||
          (copies && (was_padding || has_only_padding({marks.data(), access.size}, e * size,
                                                      (e + 1) * size, 16)))) {
        continue;
      }
      blame(warp, in, values[e], kLaneBit[lane], "is stored to global memory");
    }
  });
}

void UninitialisedChecker::on_atomic(Warp& warp, const Access& access) {
  const Instruction& in = access.instruction;
  const Mask lanes = unwritten_lanes(access);
  if (lanes == 0) return;
  // An exchange that is deferred would mark its bytes too early.
  if (warp.block->grid->parallel && access.space == Space::global) throw OrderMatters{};
  if ((in.mode & kExchange) == 0 || in.dests > 0) report_read(warp, access, first_of(lanes), "");
  mark_memory_written(access);
}

}  // namespace adjudge::emulator
