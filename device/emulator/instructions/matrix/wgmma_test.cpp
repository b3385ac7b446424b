// wgmma against the canonical layouts of the PTX ISA, and against results that GPUs gave.
#include <fstream>

#include "device/emulator/instructions/matrix/elements_test.hpp"
#include "testing/scratch.hpp"

namespace adjudge::emulator {
namespace {

using ::testing::HasSubstr;

/// In the buffer, the image of shared memory comes first. Then each thread has A and its sums.
constexpr int kImageWords = 10 * 1024, kThreadWords = 4 + 128, kStartOfB = 8192;

struct SharedLayout {
  int swizzle = 16;  ///< In bytes; 16 for none.
  bool transposed = false;
  int start = 0;

  // Unlike each other and the sizes, so that they cannot be taken for those.
  int leading() const { return swizzle == 16 ? 4096 + 128 : transposed ? 16 * swizzle : 16; }
  int stride() const { return 8 * swizzle; }

  /// In bits.
  int place(int line, int k, int bits) const {
    const int t = 128 / bits, w = swizzle / 16;
    const int lbo = 8 * leading() / bits, sbo = 8 * stride() / bits;
    const int element =
        !transposed ? line % 8 * w * t + line / 8 * sbo + k % t + k / t * (w == 1 ? lbo : t)
        : w == 1    ? line % t + line / t * sbo + k % 8 * t + k / 8 * lbo
                    : line % (w * t) + line / (w * t) * lbo + k % 8 * w * t + k / 8 * sbo;
    const int byte = start + element * bits / 8;
    const int pattern = start / 128 * 128;
    return 8 * (byte ^ ((byte - pattern) >> 7 & (w - 1)) << 4) + element * bits % 8;
  }

  std::string descriptor(const std::string& name) const {
    const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
    const uint64_t bits = mode << 62 | uint64_t(start >> 7 & 7) << 49 |
                          uint64_t(stride() / 16) << 32 | leading() / 16 << 16;
    return fmt::format(
        ".reg .b64 {0}; mov.u64 {0}, tiles; add.u64 {0}, {0}, {1}; bfe.u64 {0}, {0}, 4, 14;"
        "or.b64 {0}, {0}, {2:#x};",
        name, start, bits);
  }
};

struct GroupProduct {
  int columns = 8;
  std::string a = "f16", b = "f16", sum = "f32";
  std::optional<SharedLayout> a_layout;  ///< Or it is in registers.
  SharedLayout b_layout{.start = kStartOfB};
  std::string scales = "1, 1, 1";

  int depth() const { return 256 / width_in_bits(a); }
  int sums() const { return columns * width_in_bits(sum) / 64; }

  Words pack(const Values& a_values, const Values& b_values, const Values& c_values) const {
    Words data(kImageWords + 128 * kThreadWords);
    const int bits = width_in_bits(a), each = 32 / bits;
    for (int k = 0; k < depth(); ++k) {
      for (int row = 0; a_layout && row < 64; ++row)
        put_element(data, 0, a_layout->place(row, k, bits) / bits, a, a_values(row, k));
      for (int column = 0; column < columns; ++column)
        put_element(data, 0, b_layout.place(column, k, bits) / bits, b, b_values(k, column));
    }
    for (int thread = 0; thread < 128; ++thread) {
      const int row = thread / 32 * 16 + thread % 32 / 4, t = thread % 4;
      const int own = kImageWords + thread * kThreadWords;
      for (int i = 0; !a_layout && i < 4 * each; ++i) {
        put_element(
            data, own, i, a,
            a_values(row + i / each % 2 * 8, t * each + i % each + i / each / 2 * 4 * each));
      }
      for (int i = 0; i < columns / 2; ++i)
        put_element(data, own + 4, i, sum,
                    c_values(row + i / 2 % 2 * 8, i / 4 * 8 + t * 2 + i % 2));
    }
    return data;
  }

  std::string body() const {
    std::string last = sum == "s32" ? scales.substr(0, scales.find(',')) : scales;
    if (width_in_bits(a) == 16) {
      if (a_layout) last += fmt::format(", {:d}", a_layout->transposed);
      last += fmt::format(", {:d}", b_layout.transposed);
    }
    return fmt::format(
        "mul.lo.u32 r0, tid, 16; copy: cvt.u64.u32 d0, r0; add.u64 d0, d0, data; mov.u32 r1, tiles;"
        "add.u32 r1, r1, r0; ld.global.v2.b64 {{d1, d2}}, [d0]; st.shared.v2.b64 [r1], {{d1, d2}};"
        "add.u32 r0, r0, 2048; setp.lt.u32 p0, r0, {}; @p0 bra copy;"
        "fence.proxy.async; bar.sync 0;"
        "mad.wide.u32 mine, tid, {}, data; {}{}{}{} wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{}{} {}, {}, of_b, {};"
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; {}",
        4 * kImageWords, 4 * kThreadWords, load_registers("a", 4, 4 * kImageWords),
        load_registers("c", sums(), 4 * kImageWords + 16),
        a_layout ? a_layout->descriptor("of_a") : "", b_layout.descriptor("of_b"), columns, depth(),
        sum, a, b, a == "b1" ? ".and.popc" : "", registers("c", sums()),
        a_layout ? "of_a" : registers("a", 4), last,
        store_registers("c", sums(), 4 * kImageWords + 16));
  }

  Words run(const Words& data) const {
    Rig rig{128};
    rig.before = ".target sm_90a .extern .shared .align 1024 .b8 tiles[];";
    rig.launch.architecture = 90;
    rig.launch.shared_bytes = 4 * kImageWords;
    return rig.clean(body(), data);
  }

  void expect_exact(int sign = 1, int c_scale = 1) const {
    const Values x = scattered(1, a), y = scattered(2, b), z = scattered(3, sum);
    const Values d = product_of([&](int i, int k) { return sign * x(i, k); }, y,
                                [&](int i, int j) { return c_scale * z(i, j) + 0.0; }, depth());
    EXPECT_TRUE(run(pack(x, y, z)) == pack(x, y, d)) << body();
  }
};

TEST(Wgmma, ReadsEverySwizzleAndMajor) {
  for (const int swizzle : {16, 32, 64, 128}) {
    for (const bool transposed : {false, true}) {
      GroupProduct{.columns = 136,
                   .a_layout = SharedLayout{swizzle, transposed},
                   .b_layout = {swizzle, !transposed, kStartOfB}}
          .expect_exact();
    }
  }
}

TEST(Wgmma, StartsWithinASwizzlePattern) {
  GroupProduct{.b_layout = {128, false, kStartOfB + 96}}.expect_exact();
  GroupProduct{.b_layout = {128, false, kStartOfB + 384}}.expect_exact();
}

TEST(Wgmma, TakesEveryTypeFromRegistersAndDescriptors) {
  const GroupProduct products[] = {{256, "f16", "f16", "f32"},  {24, "f16", "f16", "f16"},
                                   {16, "bf16", "bf16", "f32"}, {40, "tf32", "tf32", "f32"},
                                   {16, "e4m3", "e5m2", "f32"}, {16, "e5m2", "e4m3", "f16"},
                                   {48, "s8", "u8", "s32"},     {8, "b1", "b1", "s32"}};
  for (GroupProduct product : products) {
    product.expect_exact();
    product.a_layout = SharedLayout{64};
    product.expect_exact();
  }
}

TEST(Wgmma, NegatesAndDropsTheAccumulator) {
  GroupProduct{.scales = "1, -1, 1"}.expect_exact(-1);
  GroupProduct{.scales = "0, 1, -1"}.expect_exact(-1, 0);
  GroupProduct{.scales = "p0, -1, -1"}.expect_exact(1, 0);
}

TEST(Wgmma, RefusesWhatPtxasDoes) {
  const auto refused = [](const GroupProduct& product, const char* why) {
    EXPECT_THAT([&] { product.run({}); }, ::testing::ThrowsMessage<Error>(HasSubstr(why)));
  };
  refused({40, "s8", "s8", "s32"}, "does not know this shape");
  refused({8, "bf16", "bf16", "f16"}, "does not suit the factors");
  refused({.scales = "1, 2, 1"}, "operand 5 must be 1 or -1");
}

/// A row of a file has the k values of a, those of b, c and the result. Each launch has 64 of them
/// on its diagonal.
void replay_measurements(const std::filesystem::path& file, const std::string& type) {
  const GroupProduct product{64, type, type, "f32"};
  const int k = type == "tf32" ? 4 : product.depth(), width = 2 * k + 2;
  std::vector<float> rows(5000 * width);
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(-std::ssize(rows) * 4, std::ios::end);
  ASSERT_TRUE(stream.read(reinterpret_cast<char*>(rows.data()), std::ssize(rows) * 4)) << file;
  for (int first = 0; first < 5000; first += 64) {
    const auto at = [&](int row, int i) { return rows[std::min(first + row, 4999) * width + i]; };
    const Words got = product.run(
        product.pack([&](int row, int i) { return i < k ? at(row, i) : 0; },
                     [&](int i, int row) { return i < k ? at(row, k + i) : 0; },
                     [&](int row, int) { return type.starts_with('e') ? 0 : at(row, 2 * k); }));
    for (int i = 0; i < 64; ++i) {
      const int thread = i / 16 * 32 + i % 8 * 4 + i % 8 / 2,
                sum = i / 8 * 4 + i / 8 % 2 * 2 + i % 2;
      ASSERT_EQ(got[kImageWords + thread * kThreadWords + 4 + sum],
                std::bit_cast<uint32_t>(at(i, 2 * k + 1)))
          << type << " row " << first + i;
    }
  }
}

TEST(Wgmma, GivesTheBitsOfAnH100) {
  const auto folder = adjudge::testing::public_file("data/tensor-cores");
  if (!folder) GTEST_SKIP() << "the public test data is absent";
  for (const std::string type : {"e4m3", "e5m2", "f16", "bf16", "tf32"})
    replay_measurements(*folder / ("h100-" + type + ".npy"), type);
}

}  // namespace
}  // namespace adjudge::emulator
