// The texture unit: addressing and filtering in its fixed-point arithmetic. A read has two halves,
// and between them the caller loads the texels.
#pragma once

#include <span>

#include "device/emulator/execute/textures.hpp"

namespace adjudge::emulator {

/// Integer results are these floats' bits.
using Texel = std::array<float, 4>;
using Point = std::array<float, 3>;

constexpr int kOne = 256;  ///< Fractions and weights have 8 bits.

/// Throws BeyondLimits for sizes that no GPU takes, and Error if the texels do not fit the format.
Texture make_texture(const TextureFormat& format, std::span<const std::byte> texels);
Texture make_texture(const TextureFormat& format, TextureMemory memory);

enum class Method : uint8_t {
  sample,  ///< tex with float coordinates.
  fetch,   ///< tex with integer coordinates, whose bits the point holds.
  gather,  ///< tld4: one channel of the four texels that linear filtering would blend.
};

struct Lookup {
  Method method = Method::sample;
  Point at{};  ///< For a cube, a direction.
  std::array<int32_t, 3> offset{};
  uint32_t layer = 0;
  uint32_t level = 0;
  int weight = kOne;  ///< That level's share of the result.
};

/// The texels that a read needs: one, or the corners of a square or a cube.
struct Taps {
  static constexpr int64_t kBorder = -1;
  static constexpr int64_t kUnused = -2;

  int count = 0;
  std::array<int64_t, 8> offsets;  ///< In bytes, from the start of the level.
  std::array<int, 8> weights;
  std::array<const std::byte*, 8> texels;  ///< Where they lie, if in device memory.
};

/// Which result of tld4 each corner becomes.
constexpr std::array<int, 4> kGatherOrder{3, 2, 0, 1};

void locate(const Texture& texture, const Lookup& lookup, Taps& taps);
/// Of one level, or of two.
void filter(const Texture& texture, std::span<const Taps> levels, Texel& result);
void gather(const Texture& texture, const Taps& taps, int channel, Texel& result);

/// A level of a mipmap, and the weight of the next one.
struct Levels {
  uint32_t first = 0;
  int fraction = 0;
};
Levels levels_at(const Texture& texture, float detail);
/// The level of detail at which a step along either gradient is at most one texel.
float detail_of(const Texture& texture, const Point& at, const std::array<Point, 2>& gradients);

}  // namespace adjudge::emulator
