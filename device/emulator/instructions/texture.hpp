// What the instructions of textures and of surfaces share.
#pragma once

#include "device/emulator/execute/textures.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {

/// The shape that an instruction takes its texture to have.
struct Geometry {
  /// Takes the modifier.
  static Geometry of(Decoder& d, bool may_be_cube);
  int coordinates() const { return cube ? 3 : dims; }

  uint8_t dims = 2;
  bool layered = false;
  bool cube = false;
};

/// The object whose handle is the first source. Faults if it is not of the kind or shape asked for.
const Texture& texture_of(const Warp& warp, const Instruction& in, int lane, bool surface,
                          std::optional<Geometry> geometry);

/// Operand `i`, which is [handle, coordinates]: the handle, the layer or 0, and the coordinates.
Decoder::Operands texel_address(Decoder& d, size_t i, Geometry geometry, Type type);

void decode_surface(Decoder& d);  ///< suld, sust and sured

}  // namespace adjudge::emulator
