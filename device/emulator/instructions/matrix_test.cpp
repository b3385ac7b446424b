// Tensor-core instructions against the fragment tables of the PTX ISA, which are written out here
// in the ISA's own terms and share nothing with the emulator.
#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "device/emulator/instructions/tensor_core.hpp"
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::HasSubstr;

/// Element i of the thread with groupID g and threadID_in_group t is at this row and column.
using Table = std::pair<int, int> (*)(int g, int t, int i);
using Values = std::function<double(int row, int column)>;

std::pair<int, int> a_16x16(int g, int t, int i) {
  return {i < 2 || (i >= 4 && i < 6) ? g : g + 8, t * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
}
std::pair<int, int> b_16x8(int g, int t, int i) { return {t * 2 + (i & 1) + (i >= 2 ? 8 : 0), g}; }
std::pair<int, int> a_16x8(int g, int t, int i) { return {i < 2 ? g : g + 8, t * 2 + (i & 1)}; }
std::pair<int, int> b_8x8(int g, int t, int i) { return {t * 2 + i, g}; }
std::pair<int, int> a_tf32_16x8(int g, int t, int i) {
  return {i == 0 || i == 2 ? g : g + 8, i < 2 ? t : t + 4};
}
std::pair<int, int> b_tf32_8x8(int g, int t, int i) { return {i == 0 ? t : t + 4, g}; }
std::pair<int, int> a_k4(int g, int t, int i) { return {i == 0 ? g : g + 8, t}; }
std::pair<int, int> b_k4(int g, int t, int /*i*/) { return {t, g}; }
std::pair<int, int> c_table(int g, int t, int i) { return {i < 2 ? g : g + 8, t * 2 + (i & 1)}; }

struct Form {
  std::string shape, factors, sum;
  int depth;
  Table a, b;
};

int bytes_in(const std::string& type) {
  return type == "s8" ? 1 : type == "f64" ? 8 : type.ends_with("16") ? 2 : 4;
}

/// For zero and normal numbers that the type holds exactly.
uint64_t bits_of(double value, const std::string& type) {
  const auto single = std::bit_cast<uint32_t>(float(value));
  if (type.starts_with('s')) return int64_t(value);
  if (type == "f64") return std::bit_cast<uint64_t>(value);
  if (type == "f16")
    return value == 0 ? 0 : (single >> 31 << 15) | (((single & INT32_MAX) >> 13) - (112 << 10));
  return type == "bf16" ? single >> 16 : single;
}

/// Each thread has 16 bytes of A, then of B, then of C, which the result replaces.
Words pack(const Form& form, const Values& a, const Values& b, const Values& c) {
  const int rows = form.factors == "f64" ? 8 : 16;
  Words data(32 * 12);
  const auto put = [&](int slot, Table table, int count, const std::string& type,
                       const Values& values) {
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < count; ++i) {
        const auto [row, column] = table(lane >> 2, lane % 4, i);
        const uint64_t bits = bits_of(values(row, column), type);
        std::memcpy(reinterpret_cast<char*>(&data[12 * lane + 4 * slot]) + i * bytes_in(type),
                    &bits, bytes_in(type));
      }
    }
  };
  put(0, form.a, rows * form.depth / 32, form.factors, a);
  put(1, form.b, form.depth * 8 / 32, form.factors, b);
  put(2, c_table, rows * 8 / 32, form.sum, c);
  return data;
}

std::string registers(int first, int count) {
  std::string list;
  for (int i = 0; i < count; ++i) list += (i == 0 ? "{r" : ", r") + std::to_string(first + i);
  return list + "}";
}

Words multiply(const Form& form, const Words& data, std::string types = "") {
  if (types.empty()) types = form.sum + "." + form.factors + "." + form.factors + "." + form.sum;
  const std::string mma = "mma.sync.aligned." + form.shape + ".row.col." + types + " ";
  const std::string start = "mad.wide.u32 mine, tid, 48, data; ";
  if (form.factors == "f64") {
    return Rig{32}.clean(
        start + "ld.b64 d0, [mine]; ld.b64 d1, [mine+16]; ld.v2.b64 {d2, d3}, [mine+32];" + mma +
            "{d2, d3}, {d0}, {d1}, {d2, d3}; st.v2.b64 [mine+32], {d2, d3};",
        data);
  }
  const int b_count = form.depth * bytes_in(form.factors) / 16;
  const std::string sum = registers(8, bytes_in(form.sum));
  return Rig{32}.clean(start + "ld.v4.b32 " + registers(0, 4) + ", [mine]; ld.v4.b32 " +
                           registers(4, 4) + ", [mine+16]; ld.v4.b32 " + registers(8, 4) +
                           ", [mine+32];" + mma + sum + ", " + registers(0, 2 * b_count) + ", " +
                           registers(4, b_count) + ", " + sum + "; st.v4.b32 [mine+32], " +
                           registers(8, 4) + ";",
                       data);
}

const Form kHalfForm{"m16n8k16", "f16", "f32", 16, a_16x16, b_16x8};
const Form kTf32Form{"m16n8k8", "tf32", "f32", 8, a_tf32_16x8, b_tf32_8x8};

double scattered(int seed, int row, int column) {
  return double((uint32_t(seed * 1000 + row * 37 + column) * 2654435761U >> 20) % 15) - 7;
}

TEST(Mma, FollowsTheFragmentTables) {
  const Form forms[] = {kHalfForm,
                        {"m16n8k16", "bf16", "f32", 16, a_16x16, b_16x8},
                        {"m16n8k16", "f16", "f16", 16, a_16x16, b_16x8},
                        {"m16n8k8", "f16", "f32", 8, a_16x8, b_8x8},
                        {"m16n8k8", "f16", "f16", 8, a_16x8, b_8x8},
                        {"m16n8k8", "bf16", "f32", 8, a_16x8, b_8x8},
                        kTf32Form,
                        {"m16n8k4", "tf32", "f32", 4, a_k4, b_k4},
                        {"m8n8k4", "f64", "f64", 4, a_k4, b_k4}};
  const Values a = std::bind_front(scattered, 1), b = std::bind_front(scattered, 2),
               c = std::bind_front(scattered, 3);
  for (const Form& form : forms) {
    const Values d = [&](int row, int column) {
      double sum = c(row, column);
      for (int k = 0; k < form.depth; ++k) sum += a(row, k) * b(k, column);
      return sum;
    };
    EXPECT_EQ(multiply(form, pack(form, a, b, c)), pack(form, a, b, d))
        << form.shape << form.factors << form.sum;
  }
}

/// c plus the sum over k of terms[k] * scale.
float dot(const Form& form, double c, std::vector<double> terms, double scale = 0x1p-14) {
  terms.resize(form.depth);
  const Words data = pack(
      form, [&](int, int k) { return terms[k] / scale; }, [&](int, int) { return scale; },
      [&](int, int) { return c; });
  return std::bit_cast<float>(multiply(form, data)[8]);
}

TEST(Mma, AlignsAndTruncatesAsReportedForAnA100) {
  EXPECT_EQ(dot(kHalfForm, 1, {0x1p-23, 0x1p-24}), 1 + 0x1p-23) << "the result is truncated";
  EXPECT_EQ(dot(kHalfForm, -1, {-0x1p-23, -0x1p-24}), -1 - 0x1p-23) << "toward zero";
  EXPECT_EQ(dot(kHalfForm, 1, {0x1p-24, 0x1p-24}), 1 + 0x1p-23) << "24 bits are kept";
  EXPECT_EQ(dot(kHalfForm, 1, std::vector(8, 0x1p-25)), 1) << "and no more";
  EXPECT_EQ(dot(kHalfForm, 1, {0x1p-24, 0, 0, 0, 0, 0, 0, 0, 0x1p-24}), 1) << "8 products a block";
  EXPECT_EQ(dot(kTf32Form, 1, {0x1p-24, 0, 0, 0x1p-24}), 1 + 0x1p-23);
  EXPECT_EQ(dot(kTf32Form, 1, {0x1p-24, 0, 0, 0, 0x1p-24}), 1) << "4 for tf32";
  EXPECT_EQ(dot(kTf32Form, 0, {1 + 0x1p-10 + 0x1p-11}), 1 + 0x1p-10) << "tf32 drops 13 bits";
  EXPECT_EQ(dot(kTf32Form, 1, {INFINITY}), INFINITY);
  EXPECT_TRUE(std::isnan(dot(kTf32Form, -INFINITY, {INFINITY})));
}

template <int kDepth>
void compare_f32_with_exact(Type factors, int fraction_bits, int least, int most) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int compared = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const int spread = 1 << random() % 7;
    const int middle = least + int(random() % (most - least));
    const auto draw = [&](int bits, int centre, int low, int high) {
      const int exponent = std::clamp(centre + int(random() % spread) - spread / 2, low, high);
      const uint32_t kind = random() % 16;
      const double units = kind == 0 ? 0 : double(random() % (2U << bits));
      const bool negative = trial % 4 != 0 && kind % 2 == 0;
      return float(std::ldexp(negative ? -units : units, exponent - bits));
    };
    float a[16 * kDepth], b[8 * kDepth], sum[16 * 8];
    Matrix wide_a{}, wide_b{}, wide_sum{};
    for (int i = 0; i < 16 * kDepth; ++i)
      wide_a[i] = a[i] = draw(fraction_bits, middle, least, most);
    for (int i = 0; i < 8 * kDepth; ++i)
      wide_b[i % kDepth * 8 + i / kDepth] = b[i] =
          draw(fraction_bits, trial % 3 * middle / 2, least, most);
    for (int i = 0; i < 16 * 8; ++i)
      wide_sum[i] = sum[i] = trial % 5 == 0 ? 0 : draw(23, middle, -126, 127);
    multiply_accumulate(TensorCore::ampere, {16, 8, kDepth}, factors, wide_a, wide_b, Type::f32,
                        Type::f32, wide_sum);
    if (!add_products_in_f32<kDepth>(factors, a, b, sum)) continue;
    ++compared;
    for (int i = 0; i < 16 * 8; ++i)
      ASSERT_EQ(std::bit_cast<uint32_t>(sum[i]), std::bit_cast<uint32_t>(float(wide_sum[i])))
          << trial;
  }
  EXPECT_GT(compared, 1000);
}

TEST(Mma, GivesTheSameBitsInF32AsInExactArithmetic) {
  compare_f32_with_exact<8>(Type::f16, 10, -14, 15);
  compare_f32_with_exact<8>(Type::bf16, 7, -126, 127);
  compare_f32_with_exact<4>(Type::tf32, 10, -126, 127);
}

TEST(Mma, MultipliesBytes) {
  // With a depth of 16 the tables end early.
  const Table a_table = [](int g, int t, int i) {
    return std::pair(i < 4 || (i >= 8 && i < 12) ? g : g + 8, t * 4 + (i & 3) + (i >= 8 ? 16 : 0));
  };
  const Table b_table = [](int g, int t, int i) {
    return std::pair(t * 4 + (i & 3) + (i >= 4 ? 16 : 0), g);
  };
  const Values a = [](int row, int k) { return 18 * scattered(1, row, k); };
  const Values b = [](int k, int column) { return 128 + 18 * scattered(2, k, column); };
  const Values c = [](int row, int) { return row == 0 ? INT32_MAX : row == 1 ? INT32_MIN : row; };
  for (const int depth : {16, 32}) {
    for (const bool saturates : {false, true}) {
      const Form form{"m16n8k" + std::to_string(depth), "s8", "s32", depth, a_table, b_table};
      const Values d = [&](int row, int column) {
        double sum = c(row, column);
        for (int k = 0; k < depth; ++k) sum += a(row, k) * b(k, column);
        return saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX) : sum;
      };
      EXPECT_EQ(multiply(form, pack(form, a, b, c),
                         saturates ? "satfinite.s32.s8.u8.s32" : "s32.s8.u8.s32"),
                pack(form, a, b, d));
    }
  }
}

TEST(Mma, NeedsTheWholeWarp) {
  EXPECT_THAT(Rig{16}.finding(
                  "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0,d1}, {d0}, {d0}, {d0,d1};"),
              HasSubstr("needs all 32 threads"));
}

TEST(Ldmatrix, GivesFourThreadsEachRow) {
  for (const int count : {1, 2, 4}) {
    for (const bool transposed : {false, true}) {
      // Thread i points to row 31 - i of the tile, whose element j holds 8 * row + j. Threads that
      // give no row point out of bounds.
      const Words got = Rig{32}.clean(
          "mad.wide.u32 mine, tid, 16, data; ld.v4.b32 {r4, r5, r6, r7}, [mine]; mad.lo.u32 slot, "
          "tid, 16, smem;"
          "st.shared.v4.b32 [slot], {r4, r5, r6, r7}; bar.warp.sync -1; mad.lo.s32 slot, tid, -16, "
          "smem;"
          "setp.ge.u32 p0, tid, " +
              std::to_string(8 * count) +
              "; @p0 mov.u32 slot, 3;"
              "ldmatrix.sync.aligned.m8n8.x" +
              std::to_string(count) + (transposed ? ".trans" : "") + ".shared.b16 " +
              registers(4, count) + ", [slot+496]; st.v4.b32 [mine], {r4, r5, r6, r7};",
          words(128, [](uint32_t i) { return (2 * i + 1) << 16 | 2 * i; }));
      for (uint32_t at = 0; at < 32U * count; ++at) {
        const uint32_t lane = at % 32, matrix = at / 32;
        const auto element = [&](uint32_t row, uint32_t column) {
          if (transposed) std::swap(row, column);
          return 8 * (31 - (8 * matrix + row)) + column;
        };
        ASSERT_EQ(got[4 * lane + matrix],
                  element(lane / 4, lane % 4 * 2 + 1) << 16 | element(lane / 4, lane % 4 * 2))
            << count << transposed << " lane " << lane;
      }
    }
  }
}

TEST(AsyncCopy, LandsAtTheWaitThatCoversItsGroup) {
  Rig rig{1};
  rig.launch.checks = false;
  const Words got = rig.clean(R"(cp.async.ca.shared.global [smem], [data], 4; cp.async.commit_group;
      cp.async.ca.shared.global [smem+4], [data+4], 4; cp.async.commit_group;
      cp.async.ca.shared.global [smem+8], [data+8], 4;
      cp.async.wait_group 1; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+16], {r0, r1, r2, 0};
      cp.async.wait_group 0; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+32], {r0, r1, r2, 0};
      cp.async.wait_all; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+48], {r0, r1, r2, 0};)",
                              words(16, [](uint32_t i) { return i + 1; }));
  EXPECT_EQ(Words(got.begin() + 4, got.end()), (Words{1, ~0U, ~0U, 0, 1, 2, ~0U, 0, 1, 2, 3, 0}));
}

TEST(AsyncCopy, FillsWhatItDoesNotReadWithZeros) {
  const std::string finish =
      "cp.async.wait_all; ld.shared.v2.b32 {r0, r1}, [smem]; st.v2.b32 [data], {r0, r1};";
  const Words data{0x11111111, 0x22222222};
  EXPECT_EQ(Rig{}.clean("cp.async.cg.shared.global [smem], [data], 16, 6;" + finish, data),
            (Words{0x11111111, 0x2222}));
  EXPECT_EQ(Rig{}.clean("cp.async.cg.shared.global [smem], [data+4096], 16, 0;" + finish, data),
            (Words{0, 0}));
  EXPECT_THAT(Rig{}.finding("cp.async.cg.shared.global [smem], [data], 16, 9;", data),
              HasSubstr("out-of-bounds"));
  EXPECT_THAT(Rig{}.finding("cp.async.ca.shared.global [smem], [data+4], 8, 4;", data),
              HasSubstr("misaligned"));
}

}  // namespace
}  // namespace adjudge::emulator
