// tex, tld4 and txq, on texture objects.
#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/texture_unit.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

// Instruction::mode is the channel that tld4 gathers, or one of these.
constexpr uint32_t kSamples = 4, kFetches = 5;

const Texture& texture_of(Warp& warp, const Instruction& in, int lane) {
  const std::vector<Texture>& textures = warp.block->grid->memory.textures;
  const uint64_t index = Lanes<uint64_t>(warp, in, 0)[lane] - window_base(kTextureWindow);
  if (index >= textures.size()) fault(warp, in, lane, "use of a handle that is not a texture's");
  return textures[index];
}

/// The sources are the handle, then a coordinate for each axis.
void read_texture(Warp& warp, const Instruction& in, Mask lanes) {
  const int dims = in.sources - 1;
  alignas(64) float results[4][kLanes] = {};
  for_each_bit(lanes, [&](int lane) {
    const Texture& texture = texture_of(warp, in, lane);
    // A 1D array is stored as one row, and Warp fetches from it so.
    const bool its_row = in.mode == kFetches && dims == 2 && texture.format.dims == 1 &&
                         Lanes<int32_t>(warp, in, 2)[lane] == 0;
    if (texture.format.dims != dims && !its_row) {
      fault(warp, in, lane,
            std::to_string(dims) + "D read of a " + std::to_string(texture.format.dims) +
                "D texture");
    }
    std::array<float, 3> at{};
    for (int axis = 0; axis < dims; ++axis) at[axis] = Lanes<float>(warp, in, 1 + axis)[lane];
    const Texel texel = in.mode == kSamples ? sample(texture, at)
                        : in.mode == kFetches
                            ? fetch(texture, std::bit_cast<std::array<int32_t, 3>>(at))
                            : gather(texture, at, int(in.mode));
    for (int channel = 0; channel < 4; ++channel) results[channel][lane] = texel[channel];
  });
  for (int channel = 0; channel < 4; ++channel) warp.set(in.dest(channel), results[channel], lanes);
}

void query_size(Warp& warp, const Instruction& in, Mask lanes) {
  uint32_t sizes[kLanes] = {};
  for_each_bit(lanes,
               [&](int lane) { sizes[lane] = texture_of(warp, in, lane).format.size[in.mode]; });
  warp.set(in.dest(0), sizes, lanes);
}

const std::vector<ptx::Term>& bracketed(Decoder& d, size_t count) {
  const ptx::Term& term = d.term(1);
  if (term.kind != ptx::Term::Kind::address || term.parts.size() != count) {
    d.fail(count == 1 ? "expected [texture]" : "expected [texture, coordinates]");
  }
  return term.parts;
}

void decode_tex(Decoder& d) {
  const bool gathers = d.opcode() == "tld4";
  const int channel = gathers ? d.require({"r", "g", "b", "a"}) : 0;
  const int dims =
      gathers ? 2 + d.require(Decoder::Names{"2d"}) : 1 + d.require({"1d", "2d", "3d"});
  // A texture here has one level, so the level of detail changes nothing.
  const int level = gathers ? -1 : d.choose({"base", "level", "grad"});
  for (int i = 0; i < level; ++i) d.term(2 + i);
  d.require("v4");
  const Type result = d.type({Type::f32});
  const Type coordinate = d.type({Type::f32, gathers ? Type::f32 : Type::s32});
  const std::vector<ptx::Term>& parts = bracketed(d, 2);
  Decoder::Operands sources{d.source(parts[0], Type::u64)};
  const auto coordinates = d.elements(parts[1], d.count_of(parts[1]) == 4 || dims == 3 ? 4 : dims);
  for (int axis = 0; axis < dims; ++axis)
    sources.push_back(d.source(coordinates[axis], coordinate));
  const uint32_t mode = gathers ? channel : coordinate == Type::f32 ? kSamples : kFetches;
  d.emit({.run = read_texture, .work = 8 * kMemoryWork, .mode = mode}, d.dests(0, 4, result),
         sources);
}

void decode_txq(Decoder& d) {
  const int axis = d.require({"width", "height", "depth"});
  d.emit(query_size, {d.dest(0, d.type({Type::b32}))}, {d.source(bracketed(d, 1)[0], Type::u64)})
      .mode = axis;
}

}  // namespace

Opcodes texture_opcodes() { return {{"tex tld4", decode_tex}, {"txq", decode_txq}}; }

}  // namespace adjudge::emulator
