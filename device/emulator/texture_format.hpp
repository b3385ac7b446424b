// What a texture or a surface is: the shape of its texels, how they are read, and where they lie.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace adjudge::emulator {

struct TextureFormat {
  enum class Texel : uint8_t { u8, i8, u16, i16, f16, f32, u32, i32 };
  enum class Mode : uint8_t { wrap, clamp, mirror, border };

  Texel texel = Texel::f32;
  int channels = 1;
  int dims = 2;  ///< Of a layer, or of a cube's face.
  std::array<int64_t, 3> size{1, 1, 1};
  std::array<Mode, 3> address{Mode::clamp, Mode::clamp, Mode::clamp};
  bool linear = false;
  bool normalized = false;

  bool integers = false;  ///< Otherwise 8- and 16-bit integers are read as normalized floats.
  bool srgb = false;
  std::array<float, 4> border{};  ///< With `integers`, these are their bits.

  uint32_t layers = 0;  ///< 0 if it is not layered. A whole cube is one layer.
  bool cube = false;
  bool seamless = false;

  bool blends_levels = false;
  bool anisotropic = false;
  float level_bias = 0;
  float min_level = 0;
  float max_level = 0;
};

/// The device memory that a texture or a surface shows.
struct TextureMemory {
  enum class Kind : uint8_t { array, mipmap, pitched, linear, surface };

  Kind kind = Kind::array;
  std::vector<uint64_t> levels;  ///< The address of each.
  uint64_t pitch = 0;            ///< 0 if there are no gaps between rows.
};

}  // namespace adjudge::emulator
