// suld, sust and sured. Each works out an address, and is then an access to global memory.
#include <fmt/format.h>

#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/texture.hpp"

namespace adjudge::emulator {
namespace {

enum class Boundary : uint8_t { trap, clamp, zero };

/// Instruction::immediate of the step that finds the address.
struct alignas(int64_t) SurfaceForm {
  Geometry geometry;
  Boundary boundary = Boundary::trap;
  uint16_t bytes = 0;
  uint16_t x_unit = 1;  ///< In bytes.
};

/// The address for a lane, or 0 if its access is dropped.
uint64_t surface_address(const Warp& warp, const Instruction& in, int lane,
                         const Texture& surface) {
  const auto form = std::bit_cast<SurfaceForm>(in.immediate);
  const TextureFormat& format = surface.format;
  const int64_t row = format.size[0] * surface.texel_bytes;
  const int64_t slices = format.layers != 0 ? format.layers : format.size[2];
  std::array<int64_t, 3> at{0, 0, Lanes<uint32_t>(warp, in, 1)[lane]};
  for (int i = 0; i < form.geometry.dims; ++i) at[i] = Lanes<int32_t>(warp, in, 2 + i)[lane];
  at[0] *= form.x_unit;
  const auto stop = [&](std::string_view what, Defect defect, std::string_view more) {
    fault(warp, in, lane,
          fmt::format("{} surface access of {} bytes at x = {}, y = {}, {} {}", what, form.bytes,
                      at[0], at[1], form.geometry.layered ? "layer" : "z =", at[2]),
          defect, more);
  };
  if (at[0] % form.bytes != 0) {
    stop("misaligned", Defect::alignment, "; x counts bytes, so multiply it by the element's size");
  }
  const std::array<int64_t, 3> last{(row / form.bytes - 1) * form.bytes, format.size[1] - 1,
                                    slices - 1};
  for (int i = 0; i < 3; ++i) {
    if (at[i] >= 0 && at[i] <= last[i]) continue;
    if (form.boundary == Boundary::zero) return 0;
    if (form.boundary == Boundary::trap || last[i] < 0) {
      stop("out-of-bounds", Defect::bounds,
           fmt::format("; the surface has {} bytes x {} x {}", row, format.size[1], slices));
    }
    at[i] = std::clamp<int64_t>(at[i], 0, last[i]);
  }
  const int64_t offset = (at[2] * format.size[1] + at[1]) * row + at[0];
  if (offset % form.bytes != 0) {
    throw Unfinished{diagnostic(
        warp, in, lane,
        fmt::format("the emulator cannot access {} bytes at once in rows of {}", form.bytes, row))};
  }
  return surface.memory.levels[0] + offset;
}

/// The destinations are the address, and whether there is one.
void locate_on_surface(Warp& warp, const Instruction& in, Mask lanes) {
  uint64_t addresses[kLanes] = {};
  for_each_group(lanes, Lanes<uint64_t>(warp, in, 0), [&](Mask group, uint64_t /*handle*/) {
    const Geometry geometry = std::bit_cast<SurfaceForm>(in.immediate).geometry;
    const Texture& surface = texture_of(warp, in, first_of(group), true, geometry);
    for_each_bit(group,
                 [&](int lane) { addresses[lane] = surface_address(warp, in, lane, surface); });
  });
  warp.set(in.dest(0), addresses, lanes);
  set_predicate(warp, in.dest(1), lanes_where([&](int lane) { return addresses[lane] != 0; }),
                lanes);
}

}  // namespace

void decode_surface(Decoder& d) {
  const bool loads = d.opcode() == "suld";
  const bool reduces = d.opcode() == "sured";
  const bool counts_elements = reduces ? d.require({"b", "p"}) == 1 : (d.require("b"), false);
  SurfaceForm form{.geometry = Geometry::of(d, false),
                   .boundary = Boundary(std::max(d.choose({"trap", "clamp", "zero"}), 0))};
  const bool cached = d.choose({"ca", "cs", "wb", "wt", "cg", "cv"}) < 4;
  const size_t count = reduces ? 1 : size_t{1} << (1 + d.choose({"v2", "v4"}));
  const Type type = reduces ? d.type() : d.type({Type::b8, Type::b16, Type::b32, Type::b64});
  form.bytes = count * size_of(type);
  if (form.bytes == 0 || form.bytes > 16) d.fail("an access has 1 to 16 bytes");
  if (counts_elements) form.x_unit = form.bytes;

  // A lane that the instruction's own guard leaves out keeps the false from here.
  const Operand inside = d.temporary(Width::predicate);
  d.emit(copy_handler(Width::predicate), {inside}, {d.constant(0, Width::predicate)}).guarded =
      false;
  const AddressOperand address{d.temporary(Width::wide), 0, Space::global};
  d.emit({.run = locate_on_surface, .work = kMemoryWork, .immediate = std::bit_cast<int64_t>(form)},
         {address.base, inside}, texel_address(d, loads ? 1 : 0, form.geometry, Type::s32));

  Instruction* access = nullptr;
  if (loads) {
    const Decoder::Operands dests = d.dests(0, count, type, true);
    for (const Operand& dest : dests) {
      d.emit(copy_handler(dest.width), {dest}, {d.constant(0, dest.width)});
    }
    access = &emit_load(d, dests, address, type);
    access->mode = cached ? kNonCoherent | kTextureCache : 0;
  } else {
    const Decoder::Operands values = d.sources(1, count, type, !reduces);
    access = reduces ? &emit_reduction(d, address, values[0], type)
                     : &emit_store(d, address, values, type);
  }
  if (form.boundary != Boundary::zero) return;
  access->guarded = true;
  access->guard = inside;
  access->guard_flip = 0;
}

}  // namespace adjudge::emulator
