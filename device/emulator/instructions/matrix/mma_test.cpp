// mma and wmma against the fragment tables of the PTX ISA, which are written out here in the ISA's
// own terms and share nothing with the emulator.
#include "device/emulator/instructions/matrix/elements_test.hpp"

namespace adjudge::emulator {
namespace {

using ::testing::HasSubstr;

/// Element i of the thread with groupID g and threadID_in_group t is at this row and column.
using Table = std::function<std::pair<int, int>(int g, int t, int i)>;

/// The tables of all types are alike, given the elements in a register. Smaller shapes end early.
Table a_table(int each) {
  return [each](int g, int t, int i) {
    return std::pair(i / each % 2 == 0 ? g : g + 8, t * each + i % each + i / each / 2 * 4 * each);
  };
}
Table b_table(int each) {
  return [each](int g, int t, int i) {
    return std::pair(t * each + i % each + i / each * 4 * each, g);
  };
}
std::pair<int, int> c_table(int g, int t, int i) { return {i < 2 ? g : g + 8, t * 2 + (i & 1)}; }

struct Form {
  int rows, depth;
  std::string a, b, sum;
  std::string more;  ///< Modifiers.
};

/// Each thread has 16 words of A, then of B, then of C, which the result replaces.
void put_fragments(Words& data, int slot, const Table& table, int count, const std::string& type,
                   const Values& values) {
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < count; ++i) {
      const auto [row, column] = table(lane >> 2, lane % 4, i);
      put_element(data, 48 * lane + 16 * slot, i, type, values(row, column));
    }
  }
}

Words pack(const Form& form, const Values& a, const Values& b, const Values& c) {
  const int each = std::max(32 / width_in_bits(form.a), 1);
  Words data(32 * 48);
  put_fragments(data, 0, a_table(each), form.rows * form.depth / 32, form.a, a);
  put_fragments(data, 1, b_table(each), form.depth * 8 / 32, form.b, b);
  put_fragments(data, 2, c_table, form.rows * 8 / 32, form.sum, c);
  return data;
}

Words run_mma(const std::string& modifiers, std::array<int, 3> counts, int bits,
              const Words& data) {
  const auto [a, b, c] = counts;
  return Rig{32}.clean(
      fmt::format(
          "mad.wide.u32 mine, tid, 192, data; {}{}{} mma.sync.aligned.{} {}, {}, {}, {}; {}",
          load_registers("a", a, 0, bits), load_registers("b", b, 64, bits),
          load_registers("c", c, 128, bits), modifiers, registers("c", c), registers("a", a),
          registers("b", b), registers("c", c), store_registers("c", c, 128, bits)),
      data);
}

Words multiply(const Form& form, const Words& data) {
  const int bits = form.a == "f64" ? 64 : 32;
  const int deep = form.depth * width_in_bits(form.a) / 4 / bits;
  return run_mma(fmt::format("m{}n8k{}.row.col.{}.{}.{}.{}{}", form.rows, form.depth, form.sum,
                             form.a, form.b, form.sum, form.more),
                 {form.rows / 8 * deep, deep, form.rows * width_in_bits(form.sum) / 4 / bits}, bits,
                 data);
}

const Form kHalfForm{16, 16, "f16", "f16", "f32"};
const Form kTf32Form{16, 8, "tf32", "tf32", "f32"};

TEST(Mma, FollowsTheFragmentTables) {
  std::vector<Form> forms{{8, 4, "f64", "f64", "f64"}, {16, 16, "f64", "f64", "f64"}};
  for (const int size : {1, 2}) {
    forms.insert(forms.end(), {{16, 8 * size, "f16", "f16", "f32"},
                               {16, 8 * size, "f16", "f16", "f16"},
                               {16, 8 * size, "bf16", "bf16", "f32"},
                               {16, 4 * size, "tf32", "tf32", "f32"},
                               {16, 4 * size, "f64", "f64", "f64"},
                               {16, 16 * size, "e4m3", "e5m2", "f32"},
                               {16, 16 * size, "e5m2", "e4m3", "f16"}});
  }
  for (const auto& [rows, size] : {std::pair(8, 1), {16, 1}, {16, 2}}) {
    forms.insert(forms.end(), {{rows, 16 * size, "s8", "u8", "s32"},
                               {rows, 32 * size, "u4", "s4", "s32"},
                               {rows, 128 * size, "b1", "b1", "s32", ".and.popc"}});
  }
  for (const Form& form : forms) {
    const Values a = scattered(1, form.a), b = scattered(2, form.b), c = scattered(3, form.sum);
    EXPECT_EQ(multiply(form, pack(form, a, b, c)),
              pack(form, a, b, product_of(a, b, c, form.depth)))
        << form.rows << " " << form.depth << form.a << form.sum;
  }
}

TEST(Mma, CountsTheBitsThatDiffer) {
  const Form form{8, 128, "b1", "b1", "s32", ".xor.popc"};
  const Values a = [](int row, int k) { return k < row; };
  const Values b = [](int k, int column) { return k < 9 * column; };
  EXPECT_EQ(multiply(form, pack(form, a, b, [](int, int) { return 1; })),
            pack(form, a, b, [](int row, int column) { return 1 + std::abs(row - 9 * column); }));
}

TEST(Mma, MakesFourProductsOfVoltasShape) {
  for (const std::string sum : {"f16", "f32"}) {
    for (const int layouts : {0, 1, 2, 3}) {
      const bool a_by_rows = layouts & 1, b_by_rows = layouts & 2;
      Words data(32 * 48), expected = data;
      for (int lane = 0; lane < 32; ++lane) {
        const int pair = lane / 4 % 4, t = lane % 4, high = lane < 16 ? 0 : 4;
        const Values a = scattered(pair, "f16"), b = scattered(4 + pair, "f16"),
                     c = scattered(8 + pair, sum);
        for (Words* to : {&data, &expected}) {
          for (int i = 0; i < 4; ++i) {
            put_element(*to, 48 * lane, i, "f16", a_by_rows ? a(t + high, i) : a(i + high, t));
            put_element(*to, 48 * lane + 16, i, "f16", b_by_rows ? b(t, i + high) : b(i, t + high));
          }
          for (int i = 0; i < 8; ++i) {
            const int row = (sum == "f16" ? t : (lane & 1) + (i & 2)) + high;
            const int column = sum == "f16" ? i : (i & 4) + (lane & 2) + (i & 1);
            put_element(*to, 48 * lane + 32, i, sum,
                        (to == &data ? c : product_of(a, b, c, 4))(row, column));
          }
        }
      }
      EXPECT_EQ(run_mma(fmt::format("m8n8k4.{}.{}.{}.f16.f16.{}", a_by_rows ? "row" : "col",
                                    b_by_rows ? "row" : "col", sum, sum),
                        {2, 2, sum == "f16" ? 4 : 8}, 32, data),
                expected)
          << sum << layouts;
    }
  }
}

/// c plus the sum over k of terms[k] * scale.
float dot(const Form& form, double c, std::vector<double> terms, double scale = 0x1p-14) {
  terms.resize(form.depth);
  const Words data = pack(
      form, [&](int, int k) { return terms[k] / scale; }, [&](int, int) { return scale; },
      [&](int, int) { return c; });
  return std::bit_cast<float>(multiply(form, data)[32]);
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

TEST(Mma, AddsFp8ProductsBeforeTheAccumulator) {
  const Form form{16, 32, "e5m2", "e5m2", "f32"};
  EXPECT_EQ(dot(form, 1, std::vector(24, 0x1p-28)), 1 + 0x1p-23) << "and rounds that to nearest";
  EXPECT_EQ(dot(form, 0, {1, 0x1p-24, 0x1p-24}), 1) << "terms 0 and 1 are in one step";
  EXPECT_EQ(dot(form, 0, {1, 0x1p-24, 0, 0, 0x1p-24}), 1 + 0x1p-23) << "with 4";
}

TEST(Mma, RoundsDoublesAsAsked) {
  const auto one = [](int, int) { return 1; };
  const auto tiny = [](int, int) { return 0x1p-60; };
  const Form form{8, 4, "f64", "f64", "f64", ".rp"};
  EXPECT_EQ(multiply(form, pack(form, one, tiny, one)),
            pack(form, one, tiny, [](int, int) { return 1 + 0x1p-50; }));
}

TEST(Mma, WrapsOrSaturates) {
  const Values a = [](int row, int k) { return 18 * scattered(1, "s8")(row, k); };
  const Values b = [](int k, int column) { return 18 * scattered(2, "u8")(k, column); };
  const Values c = [](int row, int) { return row == 0 ? INT32_MAX : row == 1 ? INT32_MIN : row; };
  for (const bool saturates : {false, true}) {
    const Form form{16, 32, "s8", "u8", "s32", saturates ? ".satfinite" : ""};
    const Values d = [&](int row, int column) {
      const double sum = product_of(a, b, c, form.depth)(row, column);
      return saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX) : sum;
    };
    EXPECT_EQ(multiply(form, pack(form, a, b, c)), pack(form, a, b, d));
  }
}

TEST(Mma, NeedsTheWholeWarp) {
  EXPECT_THAT(Rig{16}.finding(
                  "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0,d1}, {d0}, {d0}, {d0,d1};"),
              HasSubstr("needs all 32 threads"));
}

TEST(Mma, RefusesSparseFormsAndTcgen05ByName) {
  const auto refusal = [](const char* why) {
    return ::testing::ThrowsMessage<Error>(HasSubstr(why));
  };
  EXPECT_THAT([] { Rig{32}.run("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 r0;"); },
              refusal("sparse"));
  EXPECT_THAT([] { Rig{32}.run("tcgen05.fence::before_thread_sync;"); },
              refusal("not run tcgen05"));
}

TEST(Wmma, MultipliesIntegersInEveryShapeAndLayout) {
  const struct {
    int m, n, k;
    std::string type;
  } forms[] = {{16, 16, 16, "s8"}, {32, 8, 16, "u8"}, {8, 32, 16, "s8"},
               {8, 8, 32, "s4"},   {8, 8, 32, "u4"},  {8, 8, 128, "b1"}};
  for (const auto& [m, n, k, type] : forms) {
    for (const bool flipped : {false, true}) {
      const int bits = width_in_bits(type);
      if (flipped && bits < 8) continue;
      const Values a = scattered(1, type), b = scattered(2, type), c = scattered(3, "s32");
      const auto matrices = [&](const Values& sums) {
        Words data(512);
        for (int i = 0; i < m * k; ++i)
          put_element(data, 0, i, type, flipped ? a(i % m, i / m) : a(i / k, i % k));
        for (int i = 0; i < n * k; ++i)
          put_element(data, 128, i, type, flipped ? b(i / n, i % n) : b(i % k, i / k));
        for (int i = 0; i < m * n; ++i) put_element(data, 256, i, "s32", sums(i / n, i % n));
        return data;
      };
      const std::string body = fmt::format(
          ".reg .b32 a<4>, b<4>, c<8>; wmma.load.a.sync.aligned.{1}.{0}.{3} {4}, [data];"
          "wmma.load.b.sync.aligned.{2}.{0}.{3} {5}, [data+512];"
          "wmma.load.c.sync.aligned.row.{0}.s32 {6}, [data+1024];"
          "wmma.mma{7}.sync.aligned.{1}.{2}.{0}.s32.{3}.{3}.s32 {6}, {4}, {5}, {6};"
          "wmma.store.d.sync.aligned.row.{0}.s32 [data+1024], {6};",
          fmt::format("m{}n{}k{}", m, n, k), flipped ? "col" : "row", flipped ? "row" : "col", type,
          registers("a", m * k * bits / 1024), registers("b", n * k * bits / 1024),
          registers("c", m * n / 32), bits == 1 ? ".and.popc" : "");
      EXPECT_EQ(Rig{32}.clean(body, matrices(c)), matrices(product_of(a, b, c, k))) << body;
    }
  }
}

}  // namespace
}  // namespace adjudge::emulator
