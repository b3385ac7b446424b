// tex and tld4 on texture objects, and the queries txq and suq.
#include "device/emulator/instructions/texture.hpp"

#include <fmt/format.h>

#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/texture_unit.hpp"

namespace adjudge::emulator {
namespace {

using MemoryKind = TextureMemory::Kind;

enum class Detail : uint8_t { base, level, gradients };

/// Instruction::immediate of a read. Its sources are those of texel_address, then the level or the
/// two gradients, then the offsets.
struct alignas(int64_t) ReadForm {
  Geometry geometry;
  Method method = Method::sample;
  Detail detail = Detail::base;
  uint8_t channel = 0;  ///< That tld4 gathers.
  bool has_offsets = false;
  uint8_t unused = 0;
};

std::string shape_name(Geometry shape) {
  return (shape.layered ? "layered " : "") + (shape.cube ? "cube" : fmt::format("{}D", shape.dims));
}

/// One warp's read of one texture.
class TextureRead {
 public:
  TextureRead(Warp& warp, const Instruction& in, Mask lanes)
      : warp_(warp),
        in_(in),
        form_(std::bit_cast<ReadForm>(in.immediate)),
        texture_(texture_of(warp, in, first_of(lanes), false, geometry_for(lanes))) {
    if (texture_.memory.kind == MemoryKind::linear && form_.method != Method::fetch) {
      fault(warp, in, first_of(lanes), "sampling of linear memory, which only tex1Dfetch reads");
    }
    if (form_.detail == Detail::gradients && texture_.format.anisotropic) {
      throw Unfinished{
          diagnostic(warp, in, first_of(lanes), "the emulator has no anisotropic filter")};
    }
  }

  void run(Mask lanes, Texel* results) {
    Levels levels[kLanes];
    Mask between = 0;
    for_each_bit(form_.detail == Detail::base ? 0 : lanes, [&](int lane) {
      levels[lane] = levels_at(texture_, detail(lane));
      if (levels[lane].fraction != 0) between |= kLaneBit[lane];
    });
    read_level(lanes, levels, 0);
    if (between != 0) read_level(between, levels, 1);
    for_each_bit(lanes, [&](int lane) {
      if (form_.method == Method::gather) {
        gather(texture_, taps_[lane][0], form_.channel, results[lane]);
      } else {
        filter(texture_, std::span(taps_[lane]).first(has(between, lane) ? 2 : 1), results[lane]);
      }
    });
  }

 private:
  /// A 1D array is stored as one row, and Warp fetches from it so.
  Geometry geometry_for(Mask lanes) const {
    Geometry geometry = form_.geometry;
    if (form_.method != Method::fetch || geometry.dims != 2) return geometry;
    const Lanes<int32_t> y(warp_, in_, 3);
    const bool first_row = (lanes & lanes_where([&](int lane) { return y[lane] != 0; })) == 0;
    if (first_row && texture_of(warp_, in_, first_of(lanes), false, {}).format.dims == 1) {
      geometry.dims = 1;
    }
    return geometry;
  }

  Point vector_at(int source, int lane) const {
    Point parts{};
    for (int i = 0; i < form_.geometry.coordinates(); ++i) {
      parts[i] = Lanes<float>(warp_, in_, source + i)[lane];
    }
    return parts;
  }

  float detail(int lane) const {
    const int count = form_.geometry.coordinates();
    if (form_.detail == Detail::gradients) {
      return detail_of(texture_, vector_at(2, lane),
                       {vector_at(2 + count, lane), vector_at(2 + 2 * count, lane)});
    }
    return form_.method == Method::fetch ? float(Lanes<int32_t>(warp_, in_, 2 + count)[lane])
                                         : Lanes<float>(warp_, in_, 2 + count)[lane];
  }

  void read_level(Mask lanes, const Levels* levels, uint32_t step) {
    Lookup lookups[kLanes];
    const Lanes<uint32_t> layers(warp_, in_, 1);
    for (int lane = 0; lane < kLanes; ++lane) {
      lookups[lane].method = form_.method;
      lookups[lane].layer = layers[lane];
      lookups[lane].level = levels[lane].first + step;
      lookups[lane].weight = step == 0 ? kOne - levels[lane].fraction : levels[lane].fraction;
    }
    for (int i = 0; i < form_.geometry.coordinates(); ++i) {
      const Lanes<float> at(warp_, in_, 2 + i);
      for (int lane = 0; lane < kLanes; ++lane) lookups[lane].at[i] = at[lane];
      if (!form_.has_offsets) continue;
      const Lanes<int32_t> offsets(warp_, in_, in_.sources - form_.geometry.dims + i);
      for (int lane = 0; lane < kLanes; ++lane) lookups[lane].offset[i] = offsets[lane];
    }
    for_each_bit(lanes, [&](int lane) { locate(texture_, lookups[lane], taps_[lane][step]); });
    if (texture_.memory.levels.empty()) return;
    for (int tap = 0; tap < taps_[first_of(lanes)][step].count; ++tap)
      load_tap(lanes, lookups, step, tap);
  }

  /// As a load, which the checkers see.
  void load_tap(Mask lanes, const Lookup* lookups, uint32_t step, int tap) {
    std::array<uint64_t, kLanes> addresses{};
    for_each_bit(lanes, [&](int lane) {
      addresses[lane] =
          texture_.memory.levels[lookups[lane].level] + taps_[lane][step].offsets[tap];
      if (taps_[lane][step].offsets[tap] < 0) lanes &= ~kLaneBit[lane];
    });
    Access access(warp_, in_, Use::read, texture_.texel_bytes, lanes, addresses, Space::global);
    const int channels = texture_.format.channels;
    const uint32_t bytes = texture_.texel_bytes / channels;
    const auto bytes_of_channel = [&](int channel) {
      return uint16_t(channel < channels ? ((1U << bytes) - 1) << (channel * bytes) : 0);
    };
    if (form_.method == Method::gather) {
      access.feeds[kGatherOrder[tap]] = bytes_of_channel(form_.channel);
    } else {
      for (int channel = 0; channel < 4; ++channel)
        access.feeds[channel] = bytes_of_channel(channel);
    }
    while (access.next()) {
      for_each_bit(access.lanes,
                   [&](int lane) { taps_[lane][step].texels[tap] = access.at(lane); });
    }
  }

  Warp& warp_;
  const Instruction& in_;
  const ReadForm form_;
  const Texture& texture_;
  Taps taps_[kLanes][2];  ///< For a level and the next.
};

void read_texture(Warp& warp, const Instruction& in, Mask lanes) {
  Texel results[kLanes] = {};
  for_each_group(lanes, Lanes<uint64_t>(warp, in, 0), [&](Mask group, uint64_t /*handle*/) {
    TextureRead(warp, in, group).run(group, results);
  });
  for (int channel = 0; channel < 4; ++channel) {
    auto* out = warp.start<float>(in.dest(channel), lanes);
    for (int lane = 0; lane < kLanes; ++lane) out[lane] = results[lane][channel];
    warp.finish(in.dest(channel), lanes);
  }
}

/// The parts of a vector, which may be padded to four.
std::span<const ptx::Term> unpadded(Decoder& d, const ptx::Term& term, size_t count) {
  return d.elements(term, d.count_of(term) == 4 ? 4 : count).first(count);
}

void decode_tex(Decoder& d) {
  const bool gathers = d.opcode() == "tld4";
  ReadForm form{.geometry = Geometry::of(d, true)};
  if (gathers) {
    form.channel = d.require({"r", "g", "b", "a"});
    if (form.geometry.dims != 2) d.fail("it gathers from 2D textures and cubes");
  } else {
    form.detail = Detail(std::max(d.choose({"base", "level", "grad"}), 0));
  }
  const size_t count = d.require({"v4", "v2"}) == 0 ? 4 : 2;
  const Type result =
      count == 2 ? d.type({Type::f16x2}) : d.type({Type::f32, Type::s32, Type::u32, Type::f16});
  const Type coordinate =
      d.type({Type::f32, gathers || form.geometry.cube ? Type::f32 : Type::s32});
  form.method = gathers ? Method::gather : coordinate == Type::f32 ? Method::sample : Method::fetch;

  Decoder::Operands sources = texel_address(d, 1, form.geometry, coordinate);
  size_t next = 2;
  const auto take = [&](size_t parts, Type type) {
    for (const ptx::Term& part : unpadded(d, d.term(next++), parts)) {
      sources.push_back(d.source(part, type));
    }
  };
  if (form.detail == Detail::level) take(1, coordinate);
  for (int i = 0; i < 2 && form.detail == Detail::gradients; ++i) {
    take(form.geometry.coordinates(), Type::f32);
  }
  // A scalar in this place is a depth to compare with, which CUDA has no way to ask for.
  form.has_offsets = next < d.operand_count() && !form.geometry.cube &&
                     d.count_of(d.statement().operands[next]) != 0;
  if (form.has_offsets) take(form.geometry.dims, Type::s32);

  const ptx::Term& out = d.term(0);
  const bool asks_residency = out.kind == ptx::Term::Kind::pair;
  Decoder::Operands dests, channels;
  for (const ptx::Term& part : d.elements(asks_residency ? out.parts[0] : out, count)) {
    dests.push_back(d.dest(part, result));
  }
  for (size_t i = 0; i < 4; ++i) {
    channels.push_back(is_half(result) ? d.temporary(Width::word) : dests[i]);
  }
  d.emit({.run = read_texture,
          .work = 8 * kMemoryWork,
          .mode = kNonCoherent | kTextureCache,
          .immediate = std::bit_cast<int64_t>(form)},
         channels, sources);
  for (size_t i = 0; i < count && is_half(result); ++i) {
    const auto part = std::span(channels).subspan(i * 4 / count, 4 / count);
    floats_to_halves(d, dests[i], {part.begin(), part.end()}, result);
  }
  if (asks_residency) {
    d.emit(copy_handler(Width::predicate), {d.dest(out.parts[1], Type::pred)},
           {d.constant(kAllLanes, Width::predicate)});
  }
}

/// In the order of decode_query's names.
uint32_t property_of(const Texture& texture, uint32_t query, uint32_t level) {
  const TextureFormat& format = texture.format;
  const MemoryKind kind = texture.memory.kind;
  constexpr uint32_t kModeNumbers[] = {0, 3, 1, 4};
  const auto mode = [&](int axis) { return kModeNumbers[size_t(format.address[axis])]; };
  const auto extent = [&](int axis) {
    return uint32_t(texture.extent(axis, std::min(level, 31U)));
  };
  const uint32_t levels = kind == MemoryKind::mipmap ? texture.memory.levels.size() : 0;
  return std::array<uint32_t, 12>{
      extent(0),         extent(1),     extent(2), format.layers, levels,
      format.normalized, format.linear, mode(0),   mode(1),       mode(2)}[query];
}

/// The sources are the handle and the level.
template <bool kOfSurface>
void query(Warp& warp, const Instruction& in, Mask lanes) {
  uint32_t answers[kLanes] = {};
  for_each_bit(lanes, [&](int lane) {
    answers[lane] = property_of(texture_of(warp, in, lane, kOfSurface, {}), in.mode,
                                Lanes<uint32_t>(warp, in, 1)[lane]);
  });
  warp.set(in.dest(0), answers, lanes);
}

const std::vector<ptx::Term>& bracketed(Decoder& d, size_t i, size_t count) {
  const ptx::Term& term = d.term(i);
  if (term.kind != ptx::Term::Kind::address || term.parts.size() != count) {
    d.fail(count == 1 ? "expected [texture]" : "expected [texture, coordinates]");
  }
  return term.parts;
}

void decode_query(Decoder& d) {
  const int property = d.require({"width", "height", "depth", "array_size", "num_mipmap_levels",
                                  "normalized_coords", "filter_mode", "addr_mode_0", "addr_mode_1",
                                  "addr_mode_2", "num_samples", "memory_layout"});
  const Operand level = d.accept("level") ? d.source(2, Type::b32) : d.constant(0);
  d.emit(d.opcode() == "suq" ? query<true> : query<false>, {d.dest(0, d.type({Type::b32}))},
         {d.source(bracketed(d, 1, 1)[0], Type::u64), level})
      .mode = property;
}

}  // namespace

Geometry Geometry::of(Decoder& d, bool may_be_cube) {
  constexpr Geometry kAll[] = {
      {1}, {2}, {3}, {1, true}, {2, true}, {2, false, true}, {2, true, true}};
  return kAll[may_be_cube ? d.require({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"})
                          : d.require({"1d", "2d", "3d", "a1d", "a2d"})];
}

const Texture& texture_of(const Warp& warp, const Instruction& in, int lane, bool surface,
                          std::optional<Geometry> geometry) {
  const Textures& textures = warp.block->grid->memory.textures;
  const uint64_t handle = Lanes<uint64_t>(warp, in, 0)[lane];
  const Texture* texture = textures.find(handle);
  const std::string_view kind = surface ? "surface" : "texture";
  if (!texture && textures.gave_out(handle)) {
    fault(warp, in, lane, fmt::format("use of a {} object that has been destroyed", kind));
  }
  if (!texture || (texture->memory.kind == MemoryKind::surface) != surface) {
    fault(warp, in, lane, fmt::format("use of a handle that is not a {}'s", kind));
  }
  if (!geometry) return *texture;
  const TextureFormat& format = texture->format;
  const Geometry shape{uint8_t(format.dims), format.layers != 0, format.cube};
  // An axis of one texel may be left out, as NVIDIA's samples do.
  bool fits = geometry->dims <= shape.dims && geometry->layered == shape.layered &&
              geometry->cube == shape.cube;
  for (int axis = geometry->dims; axis < shape.dims; ++axis) fits &= format.size[axis] == 1;
  if (!fits) {
    fault(warp, in, lane,
          fmt::format("{} {} a {} {}", shape_name(*geometry), surface ? "access to" : "read of",
                      shape_name(shape), kind));
  }
  return *texture;
}

Decoder::Operands texel_address(Decoder& d, size_t i, Geometry geometry, Type type) {
  const std::vector<ptx::Term>& inner = bracketed(d, i, 2);
  const size_t first = geometry.layered ? 1 : 0;
  const size_t count = first + geometry.coordinates();
  const auto parts = unpadded(d, inner[1], count);
  Decoder::Operands operands{d.source(inner[0], Type::u64),
                             geometry.layered ? d.source(parts[0], Type::u32) : d.constant(0)};
  for (size_t k = first; k < count; ++k) operands.push_back(d.source(parts[k], type));
  return operands;
}

Opcodes texture_opcodes() {
  return {{"tex tld4", decode_tex}, {"txq suq", decode_query}, {"suld sust sured", decode_surface}};
}

}  // namespace adjudge::emulator
