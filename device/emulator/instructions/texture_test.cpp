// Textures and surfaces over a machine's memory.
#include <bit>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class BoundTexture : public testing::Test {
 protected:
  using Kind = TextureMemory::Kind;
  using Format = TextureFormat::Texel;
  using Mode = TextureFormat::Mode;

  /// A buffer of `bytes`, which starts with these words. The rest is unwritten.
  uint64_t buffer(const Words& texels, size_t bytes = 0) {
    const uint64_t address = rig_.machine.allocate(std::max(bytes, 4 * texels.size()), "texels");
    rig_.machine.write(address, std::as_bytes(std::span(texels)));
    return address;
  }
  void bind(const TextureFormat& format, const TextureMemory& memory) {
    handle_ = rig_.machine.bind_texture(format, memory);
  }
  /// The handle is in d0.
  std::string with_handle(const std::string& code) const {
    return "mov.u64 d0, " + std::to_string(handle_) + "; " + code;
  }
  std::string reading(const std::string& opcode, const std::string& operands) const {
    return with_handle(opcode + " {r0, r1, r2, r3}, " + operands +
                       "; st.v4.b32 [data], {r0, r1, r2, r3};");
  }
  Words read(const std::string& opcode, const std::string& operands) {
    return rig_.clean(reading(opcode, operands), Words(4));
  }
  float read_float(const std::string& opcode, const std::string& operands) {
    return std::bit_cast<float>(read(opcode, operands)[0]);
  }
  static Words ramp(uint32_t count) {
    return words(count, [](uint32_t i) { return i; });
  }
  static Words floats(uint32_t count, float first, float step) {
    return words(count,
                 [&](uint32_t i) { return std::bit_cast<uint32_t>(first + float(i) * step); });
  }

  Rig rig_;
  uint64_t handle_ = 0;
};

TEST_F(BoundTexture, IntegersAreReadAsTheyAreOrNormalized) {
  const uint64_t texels = buffer({0x80FF'7F01});
  bind({.texel = Format::i8, .channels = 4, .dims = 1, .integers = true}, {Kind::linear, {texels}});
  EXPECT_EQ(read("tex.1d.v4.s32.s32", "[d0, {0}]"), (Words{1, 127, uint32_t(-1), uint32_t(-128)}));
  EXPECT_THAT(rig_.finding(reading("tex.1d.v4.s32.f32", "[d0, {0.5}]")), HasSubstr("tex1Dfetch"));
  bind({.texel = Format::u8, .channels = 4, .dims = 1, .srgb = true}, {Kind::array, {texels}});
  const Words colour = read("tex.1d.v4.f32.f32", "[d0, {0.5}]");
  EXPECT_NEAR(std::bit_cast<float>(colour[1]), 0.21223, 2e-5);
  EXPECT_EQ(std::bit_cast<float>(colour[3]), float(128.0 / 255)) << "alpha is linear";
}

TEST_F(BoundTexture, LayersOffsetsPitchesAndBorders) {
  const uint64_t texels = buffer(ramp(24));
  TextureFormat format{.texel = Format::u32, .size = {4, 2, 1}, .integers = true, .layers = 3};
  bind(format, {Kind::array, {texels}});
  EXPECT_EQ(read("tex.a2d.v4.u32.f32", "[d0, {1, 2.5, 1.5, 0.0}]")[0], 14);
  EXPECT_EQ(read("tex.a2d.v4.u32.s32", "[d0, {9, 2, 1, 0}], {1, -1}")[0], 19);
  EXPECT_EQ(read("tld4.r.a2d.v4.u32.f32", "[d0, {1, 1.0, 1.0, 0.0}]"), (Words{12, 13, 9, 8}));
  EXPECT_THAT(rig_.finding(reading("tex.2d.v4.u32.f32", "[d0, {0.5, 0.5}]")),
              HasSubstr("2D read of a layered 2D texture"));
  format.layers = 0;
  format.address[0] = Mode::border;
  format.border[0] = std::bit_cast<float>(77);
  bind(format, {Kind::pitched, {texels}, 40});
  EXPECT_EQ(read("tex.2d.v4.u32.f32", "[d0, {3.5, 1.5}]")[0], 13);
  EXPECT_EQ(read("tex.2d.v4.u32.f32", "[d0, {4.5, 1.5}]")[0], 77);
}

TEST_F(BoundTexture, EachFaceOfACubeLiesAsTheProgrammingGuideSays) {
  const uint64_t texels = buffer(floats(48, 0, 1));
  TextureFormat format{.size = {2, 2, 1}, .layers = 2, .cube = true};
  bind(format, {Kind::array, {texels}});
  // Each direction has s > 0 and t < 0, which is texel 1 of its face.
  const std::string directions[] = {"1.0, 0.5, -0.5", "-1.0, 0.5, 0.5", "0.5, 1.0, -0.5",
                                    "0.5, -1.0, 0.5", "0.5, 0.5, 1.0",  "-0.5, 0.5, -1.0"};
  for (int face = 0; face < 6; ++face) {
    EXPECT_EQ(read_float("tex.acube.v4.f32.f32", "[d0, {1, " + directions[face] + "}]"),
              24 + 4 * face + 1);
  }
  format.linear = true;
  for (const bool seamless : {false, true}) {
    format.seamless = seamless;
    bind(format, {Kind::array, {texels}});
    EXPECT_EQ(read_float("tex.acube.v4.f32.f32", "[d0, {0, 1.0, 0.5, 1.0}]"),
              seamless ? (17 + 0) / 2.0 : 17);
  }
}

TEST_F(BoundTexture, LevelsAreChosenClampedAndBlended) {
  const TextureMemory levels{
      Kind::mipmap,
      {buffer(floats(16, 10, 0)), buffer(floats(4, 20, 1)), buffer(floats(1, 40, 0))}};
  TextureFormat format{.size = {4, 4, 1}, .normalized = true, .max_level = 9};
  const auto at_level = [&](const std::string& level) {
    bind(format, levels);
    return read_float("tex.level.2d.v4.f32.f32", "[d0, {0.75, 0.25}], " + level);
  };
  EXPECT_EQ(at_level("0.4"), 10);
  EXPECT_EQ(at_level("0.6"), 21);
  EXPECT_EQ(at_level("7.0"), 40);
  EXPECT_EQ(read_float("tex.grad.2d.v4.f32.f32", "[d0, {0.75, 0.25}], {0.1, 0.0}, {0.3, 0.4}"), 21);
  EXPECT_EQ(rig_.clean(with_handle("txq.level.width.b32 r0, [d0], 1; txq.num_mipmap_levels.b32 r1, "
                                   "[d0]; st.v2.b32 [data], {r0, r1};"),
                       Words(2)),
            (Words{2, 3}));
  format.blends_levels = true;
  format.level_bias = 1;
  EXPECT_EQ(at_level("0.25"), 25.75);
  format.linear = true;
  bind(format, levels);
  // Level 1 has half the weight, so 1/256 of the way to its next texel rounds up to 1/128.
  EXPECT_EQ(read_float("tex.level.2d.v4.f32.f32", "[d0, {0.251953125, 0.25}], 0.5"), 30 + 0x1p-8);
  format.max_level = 0;
  EXPECT_EQ(at_level("1.0"), 10);
}

TEST_F(BoundTexture, HalfResultsAndResidency) {
  bind({.channels = 2, .dims = 1}, {Kind::array, {buffer(floats(2, 1, 1))}});
  EXPECT_EQ(rig_.clean(with_handle("tex.1d.v2.f16x2.f32 {r0, r1}|p0, [d0, {0.5}]; "
                                   "@p0 st.b32 [data], r0;")),
            Words{0x4000'3C00});
}

TEST_F(BoundTexture, OnlyWhatComesFromAnUnwrittenChannelIsUndefined) {
  bind({.channels = 2, .dims = 1, .size = {2, 1, 1}, .linear = true},
       {Kind::array, {buffer(floats(3, 1, 1), 16)}});
  const auto store = [&](const std::string& x, const std::string& channel) {
    return with_handle("tex.1d.v4.f32.f32 {r0, r1, r2, r3}, [d0, {" + x + "}];\n st.f32 [data], " +
                       channel + ";");
  };
  rig_.clean(store("0.5", "r1"));
  rig_.clean(store("1.0", "r0"));
  EXPECT_THAT(rig_.finding(store("1.0", "r1")),
              AllOf(HasSubstr("k.cu:1: uninitialised read of 8 bytes at offset 8 of 'texels'"),
                    HasSubstr("k.cu:2")));
}

TEST_F(BoundTexture, ItMayMissWhatItsOwnKernelWrites) {
  const uint64_t texels = buffer(ramp(1));
  bind({.dims = 1}, {Kind::linear, {texels}});
  const std::string load = reading("tex.1d.v4.f32.s32", "[d0, {0}]");
  const std::string store = "mov.u64 d1, " + std::to_string(texels) + "; st.b32 [d1], 5;";
  const Ran in_place = rig_.run(load + store, Words(4));
  EXPECT_TRUE(in_place.findings.empty() && in_place.notes.empty());
  EXPECT_EQ(rig_.clean(load, Words(4))[0], 5);
  EXPECT_THAT(rig_.finding(store + load, Words(4)), HasSubstr("texture cache"));
  rig_.machine.destroy_texture(handle_);
  EXPECT_THAT(rig_.finding(load, Words(4)), HasSubstr("has been destroyed"));
}

TEST_F(BoundTexture, ASurfaceTrapsClampsOrDropsAtItsEdge) {
  const uint64_t texels = buffer(ramp(6));
  bind({.texel = Format::u32, .size = {3, 2, 1}}, {Kind::surface, {texels}});
  const auto load = [&](const std::string& boundary, const std::string& at) {
    return with_handle("mov.b32 r0, 9; suld.b.2d.b32." + boundary + " {r0}, [d0, {" + at +
                       "}]; st.b32 [data], r0;");
  };
  EXPECT_EQ(rig_.clean(load("trap", "4, 1")), Words{4});
  EXPECT_EQ(rig_.clean(load("clamp", "12, -1")), Words{2});
  EXPECT_EQ(rig_.clean(load("zero", "12, 0")), Words{0});
  EXPECT_THAT(rig_.finding(load("trap", "12, 0")), HasSubstr("out-of-bounds surface access"));
  EXPECT_THAT(rig_.finding(load("zero", "1, 0")), HasSubstr("x counts bytes"));
  EXPECT_THAT(rig_.finding(reading("tex.2d.v4.u32.s32", "[d0, {0, 0}]")),
              HasSubstr("not a texture's"));

  rig_.threads = 4;
  const std::string x = "shl.b32 r1, tid, 2; add.u32 r2, tid, 10;";
  rig_.clean(with_handle(x + "sust.b.2d.b32.zero [d0, {r1, 0}], {r2};"
                             "sured.p.add.2d.u32.trap [d0, {1, 1}], r2;"));
  Words after(6);
  rig_.machine.read(texels, std::as_writable_bytes(std::span(after)));
  EXPECT_EQ(after, (Words{10, 11, 12, 3, 50, 5}));
  EXPECT_THAT(rig_.finding(with_handle(x + "sust.b.2d.b32.clamp [d0, {r1, 0}], {r2};")),
              HasSubstr("data race"));
}

}  // namespace
}  // namespace adjudge::emulator
