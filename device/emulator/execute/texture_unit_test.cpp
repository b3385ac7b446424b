// The texture unit's addressing and fixed-point filtering.
#include "device/emulator/execute/texture_unit.hpp"

#include <bit>
#include <cmath>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using Mode = TextureFormat::Mode;
using Format = TextureFormat::Texel;

template <class T>
Texture texture_of(const TextureFormat& format, const std::vector<T>& texels) {
  return make_texture(format, std::as_bytes(std::span(texels)));
}

Texel sample(const Texture& texture, const Point& at) {
  Taps taps;
  locate(texture, {.at = at}, taps);
  Texel result;
  filter(texture, {&taps, 1}, result);
  return result;
}

float ramp_at(float u, Mode mode, bool linear, bool normalized = true) {
  const TextureFormat format{
      .size = {4, 1, 1}, .address = {mode, mode}, .linear = linear, .normalized = normalized};
  return sample(texture_of<float>(format, {10, 20, 30, 40}), {u, 0.5})[0];
}

TEST(TextureUnit, AddressModes) {
  EXPECT_EQ(ramp_at(-0.0625, Mode::wrap, false), 40);
  EXPECT_EQ(ramp_at(1.3, Mode::mirror, false), 30);
  EXPECT_EQ(ramp_at(1, Mode::border, false), 0);
  EXPECT_EQ(ramp_at(0.0625, Mode::border, true), 7.5);
  EXPECT_EQ(ramp_at(0.0625, Mode::wrap, true), 17.5);
  EXPECT_EQ(ramp_at(0.25, Mode::wrap, true, false), 10)
      << "without normalized coordinates it clamps";
  EXPECT_EQ(ramp_at(1e30, Mode::clamp, true), 40);
  EXPECT_EQ(ramp_at(-INFINITY, Mode::border, true), 0);
  EXPECT_EQ(ramp_at(NAN, Mode::clamp, true), 10);
}

TEST(TextureUnit, FractionsAndWeightsHaveEightBits) {
  EXPECT_EQ(ramp_at(0.5 + 0x1p-9, Mode::clamp, true, false), 10 + 10.0 / 256) << "a tie goes up";
  EXPECT_EQ(ramp_at(0.5 + 0x1.fp-10, Mode::clamp, true, false), 10);
  // Each channel is 256 at one corner, so it reads that corner's weight.
  std::vector<float> corners(16);
  for (int i = 0; i < 4; ++i) corners[5 * i] = 256;
  const Texture square = texture_of({.channels = 4, .size = {2, 2, 1}, .linear = true}, corners);
  for (const auto& [a, b] : {std::pair{3.0F, 5.0F}, {128.0F, 1.0F}, {200.0F, 77.0F}}) {
    const float both = std::floor(a * b / 256 + 0.5F);
    EXPECT_EQ(sample(square, {0.5F + a / 256, 0.5F + b / 256}),
              (Texel{256 - a - b + both, a - both, b - both, both}));
  }
  const Texture cube = texture_of<float>({.dims = 3, .size = {2, 2, 2}, .linear = true},
                                         {0, 1, 10, 11, 100, 101, 110, 111});
  EXPECT_EQ(sample(cube, {0.75, 1, 1.25}), (Texel{80.25, 0, 0, 0}));
}

TEST(TextureUnit, Formats) {
  const auto midway = [](Format texel, const auto& texels) {
    return sample(texture_of({.texel = texel, .size = {2, 1, 1}, .linear = true}, texels),
                  {1, 0.5})[0];
  };
  EXPECT_EQ(midway(Format::u8, std::vector<uint8_t>{0, 1}), float(129.0 / 65535));
  EXPECT_EQ(midway(Format::i8, std::vector<int8_t>{-128, -127}), -1);
  EXPECT_EQ(midway(Format::i8, std::vector<int8_t>{-128, 0}), float(-16512.0 / 32767));
  EXPECT_EQ(midway(Format::i8, std::vector<int8_t>{127, 0}), float(16383.0 / 32767));
  EXPECT_EQ(midway(Format::f16, std::vector<uint16_t>{0x3c00, 0x3c01}), 1 + 0x1p-10);
  EXPECT_EQ(midway(Format::f32, std::vector<float>{0x1p-126, 0}), 0);
}

TEST(TextureUnit, AOneDimensionalBorderBlendsInHalfARow) {
  const TextureFormat format{.dims = 1, .address = {Mode::border, Mode::border}, .linear = true};
  EXPECT_EQ(sample(texture_of<float>(format, {8}), {0.5})[0], 4);
}

TEST(TextureUnit, AOneDimensionalTextureCanBeFetchedAsRowZero) {
  Rig rig;
  const std::vector<float> texels{1, 2};
  const uint64_t handle =
      rig.machine.create_texture({.dims = 1, .size = {2, 1, 1}}, std::as_bytes(std::span(texels)));
  const auto fetch_row = [&](const std::string& row) {
    return "mov.u64 d0, " + std::to_string(handle) +
           "; tex.2d.v4.f32.s32 {r0, r1, r2, r3}, [d0, {1, " + row + "}]; st.b32 [data], r0;";
  };
  EXPECT_EQ(rig.clean(fetch_row("0"), Words(1)), Words{std::bit_cast<uint32_t>(2.0F)});
  EXPECT_THAT(rig.finding(fetch_row("1")), testing::HasSubstr("2D read of a 1D texture"));
}

TEST(TextureUnit, Instructions) {
  Rig rig;
  const std::vector<float> texels{1, 2, 3, 4};
  const uint64_t handle =
      rig.machine.create_texture({.size = {2, 2, 1}}, std::as_bytes(std::span(texels)));
  const auto read = [&](const std::string& code) {
    return "mov.u64 d0, " + std::to_string(handle) + ";" + code +
           "st.v4.b32 [data], {r0, r1, r2, r3};";
  };
  const auto bits = [](Texel texel) {
    return words(4, [&](int i) { return std::bit_cast<uint32_t>(texel[i]); });
  };
  EXPECT_EQ(rig.clean(read("tex.2d.v4.f32.f32 {r0, r1, r2, r3}, [d0, {0.5, 1.5}];"), Words(4)),
            bits({3}));
  EXPECT_EQ(rig.clean(read("tld4.r.2d.v4.f32.f32 {r0, r1, r2, r3}, [d0, {1.0, 1.0}];"), Words(4)),
            bits({3, 4, 2, 1}));
  EXPECT_THAT(rig.finding("tex.1d.v4.f32.f32 {r0, r1, r2, r3}, [data, {0.5}];"),
              testing::HasSubstr("not a texture's"));
  EXPECT_THROW(rig.machine.create_texture({.dims = 3, .size = {1, 1, 16385}}, {}), BeyondLimits);
  EXPECT_THROW(rig.machine.create_texture({.size = {2, 3, 1}}, std::as_bytes(std::span(texels))),
               Error);
}

}  // namespace
}  // namespace adjudge::emulator
