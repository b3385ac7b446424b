// Known answers of single instructions, worked out from the PTX ISA.
#include <bit>
#include <cmath>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

/// The code leaves its answer in r0, d0, h0 or p0: whichever its last instruction names first.
struct Known {
  const char* code;
  uint64_t answer;
};

uint64_t answer_of(const std::string& code, bool fuse = false) {
  const size_t last = code.rfind("; ") == std::string::npos ? 0 : code.rfind("; ") + 2;
  const char kind = code[code.find(' ', last) + 1];
  Rig rig;
  rig.launch.fuse = fuse;
  const Words out = rig.clean(code + (kind == 'd'   ? "; st.b64 [data], d0;"
                                      : kind == 'h' ? "; st.b16 [data], h0;"
                                      : kind == 'p' ? "; @p0 st.b32 [data], 1;"
                                                    : "; st.b32 [data], r0;"),
                              {0, 0});
  return uint64_t{out[1]} << 32 | out[0];
}

void expect_answers(std::initializer_list<Known> table) {
  for (const auto& [code, answer] : table) {
    const uint64_t got = answer_of(code);
    EXPECT_EQ(got, answer) << code << " gave 0x" << std::hex << got;
  }
}

TEST(Instructions, Integers) {
  expect_answers({
      {"add.s32 r0, 0x7fffffff, 1", 0x80000000},
      {"add.sat.s32 r0, 0x7fffffff, 1", 0x7fffffff},
      {"sub.sat.s32 r0, -2, 0x7fffffff", 0x80000000},
      {"sub.u64 d0, 1, 2", UINT64_MAX},
      {"add.u16 h1, 0xffff, 2; shr.u16 h0, h1, 1", 0},
      {"mul.hi.s32 r0, -1, 2", 0xffffffff},
      {"mul.hi.u32 r0, -1, 2", 1},
      {"mul.hi.u64 d0, -1, -1", UINT64_MAX - 1},
      {"mul.wide.s16 r0, -3, 20000", uint32_t(-60000)},
      {"mul.wide.u16 r0, 65535, 65535", 0xfffe0001},
      {"mad.wide.s32 d0, -2, 3, 0x100000000", 0xfffffffa},
      {"mad.hi.u32 r0, 0x80000000, 6, 4", 7},
      {"mul24.lo.s32 r0, 0x7fffffff, 5", uint32_t(-5)},
      {"mul24.hi.u32 r0, 0x800000, 0x800000", 0x40000000},
      {"div.s32 r0, -7, 2", uint32_t(-3)},
      {"rem.s32 r0, -7, 2", uint32_t(-1)},
      {"div.s32 r0, 0x80000000, -1", 0x80000000},
      {"div.u64 d0, 5, 0", UINT64_MAX},
      {"min.s16 h0, -1, 1", 0xffff},
      {"max.u32 r0, -1, 1", 0xffffffff},
      {"abs.s64 d0, -5", 5},
      {"vabsdiff4.u32.u32.u32.add r0, 0x01ff0500, 0x02000503, 10", 269},
      {"vabsdiff2.s32.s32.s32.sat r0, 0x8000ffff, 0x7fff0001, 0", 0x7fff0002},
      {"add.u16x2 r0, 0x0001ffff, 0x00010002", 0x00020001},
      {"min.relu.s16x2 r0, 0xffff0005, 0x00010007", 5},
      {"sad.s32 r0, -3, 4, 10", 17},
      {"dp4a.s32.u32 r0, 0xff010203, 0xff020202, 1000", 757},
      {"dp2a.hi.u32.s32 r0, 0x00020003, 0xff050000, 0", 13},
      {"add.cc.u32 r1, -1, 1; addc.cc.u32 r1, -1, 0; addc.u32 r0, 5, 0", 6},
      {"sub.cc.u32 r1, 0, 1; subc.cc.u32 r1, 0, 0; subc.u32 r0, 5, 0", 4},
      {"sub.cc.u64 d1, 1, 1; subc.u64 d0, 5, 0", 5},
      {"mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xffffffff},
      {"sub.cc.u32 r1, 1, 2; addc.u32 r0, 0, 0", 0},
      {"sub.cc.u32 r1, 2, 1; addc.u32 r0, 0, 0", 1},
      {"add.cc.u32 r1, 1, 2; subc.u32 r0, 0, 0", 0xffffffff},
      {"bfe.u64 d0, 0x8000, 256, 31", 0},
      {"mov.u32 r1, 5; add.u32 r0, r1+3, r1+-1", 12},
  });
}

TEST(Instructions, PartsOfWords) {
  const std::string set =
      "mov.b32 r1, 0x80ff7f01; mov.b32 r2, 0x0003fffe; mov.b32 r3, 0x11223344; ";
  const Known table[] = {
      {"vadd.s32.u32.s32.sat r0, r1.b2, r2.h0", 253},
      {"vsub.u32.u32.u32.sat r0, r2, r1", 0},
      {"vabsdiff.s32.s32.s32.sat r0.b1, r1.b3, r1.b1, r3", 0x11227f44},
      {"vmin.s32.s32.s32.add r0, r1.h1, r2.h0, r3", 0x1121b443},
      {"vshr.s32.s32.u32.clamp r0, r1, r2", 0xffffffff},
      {"vshl.u32.u32.u32.wrap r0, r1.b1, r2.b2", 0x3f8},
      {"vset.s32.u32.lt r0, r1, r2", 1},
      {"vmad.s32.u32.s32 r0, -r1.b1, r2.h0, r3", 0x11223442},
      {"vmad.u32.u32.u32.po.shr7 r0, r1.b2, r1.b2, r2", 2556},
      {"vadd4.u32.u32.u32.sat r0, r1, r2, r3", 0x80ffffff},
      {"vavrg2.s32.s32.s32 r0.h0, r1.h01, r2, r3", 0x1122c07e},
      {"vmax4.s32.s32.s32.add r0.b30, r1, r2, r3", 0x11223345},
      {"vset4.u32.u32.gt r0, r1, r2.b4567, r3", 0x00000101},
      {"cvt.pack.sat.s16.s32 r0, r1, r2", 0x80007fff},
      {"cvt.pack.sat.u4.s32.b32 r0, r2, 7, r3", 0x223344f7},
      {".reg .v2 .b32 v; mov.v2.b32 v, {r1, r2}; mov.v2.b32 v, {v.g, v.x}; mov.b64 d0, v",
       0x80ff7f010003fffe},
      {"lop3.and.b32 r0|p1, r1, r2, r3, 0x80, 1; selp.b32 r0, r0, 1, p1", 0x00023300},
  };
  for (const auto& [code, answer] : table) EXPECT_EQ(answer_of(set + code), answer) << code;
}

TEST(Instructions, Bits) {
  expect_answers({
      {"shl.b32 r0, 1, 32", 0},
      {"shr.s32 r0, 0x80000000, 40", 0xffffffff},
      {"shr.u64 d0, -1, 64", 0},
      {"shr.s16 h0, 0x8000, 3", 0xf000},
      {"shf.l.wrap.b32 r0, 0x12345678, 0x9abcdef0, 36", 0xabcdef01},
      {"shf.r.clamp.b32 r0, 1, 2, 40", 2},
      {"lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a},
      {"prmt.b32 r0, 0x33221180, 0x77665544, 0x8471", 0xff447711},
      {"prmt.b32.b4e r0, 0x33221100, 0x77665544, 1", 0x66770011},
      {"bfe.s32 r0, 0x00000a00, 8, 4", uint32_t(-6)},
      {"bfe.s32 r0, 0x80000000, 28, 8", uint32_t(-8)},
      {"bfe.u64 d0, -1, 60, 8", 15},
      {"bfi.b32 r0, 0xff, 0x12345678, 28, 8", 0xf2345678},
      {"bfind.s32 r0, -5", 2},
      {"bfind.shiftamt.u64 r0, 1", 63},
      {"bfind.u32 r0, 0", 0xffffffff},
      {"clz.b64 r0, 0", 64},
      {"popc.b64 r0, -2", 63},
      {"brev.b32 r0, 0x00000013", 0xc8000000},
      {"fns.b32 r0, 0xaaaaaaaa, 3, 2", 5},
      {"fns.b32 r0, 0xaaaaaaaa, 2, -1", 1},
      {"bmsk.wrap.b32 r0, 1, 2", 6},
      {"szext.wrap.s32 r0, 0x80, 8", 0xffffff80},
      {"mov.b64 {h1, h2, h3, _}, 0x1111222233334444; mov.b64 d0, {h3, h1, h2, h2}",
       0x3333333344442222},
  });
}

TEST(Instructions, FloatsRoundAsTheirModifiersSay) {
  expect_answers({
      {"mul.rn.ftz.f32 r0, 0f80800000, 0f3F7FFFFF", 0x80000000},
      {"add.rn.f32 r0, 1.0, 0f33800000", 0x3f800000},
      {"add.rp.f32 r0, 1.0, 0f00000001", 0x3f800001},
      {"add.rp.ftz.f32 r0, 1.0, 0f00000001", 0x3f800000},
      {"sub.rz.f32 r0, 1.0, 0f00000001", 0x3f7fffff},
      {"sub.rm.f32 r0, 1.0, 1.0", 0x80000000},
      {"mul.rz.f32 r0, 0f7f7fffff, 2.0", 0x7f7fffff},
      {"mul.ftz.f32 r0, 0f80800000, 0.5", 0x80000000},
      {"mul.f32 r0, 0f7f800000, 0.0", 0x7fffffff},
      {"mul.sat.f32 r0, 0f7f800000, 0.0", 0},
      {"add.sat.f32 r0, 0.75, 0.5", 0x3f800000},
      {"fma.rn.f32 r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x28800000},
      {"fma.rp.f64 d0, 1e-200, 1e-200, 1.0", 0x3ff0000000000001},
      {"div.rn.f32 r0, 1.0, 3.0", 0x3eaaaaab},
      {"div.rz.f32 r0, 1.0, 3.0", 0x3eaaaaaa},
      {"div.approx.f32 r0, 0f7f000000, 0f7f000000", 0},
      {"div.full.f32 r0, 0f7f000000, 0f7f000000", 0x3f800000},
      {"sqrt.rp.f32 r0, 2.0", 0x3fb504f4},
      {"rcp.approx.ftz.f64 d0, 3.0", 0x3fd5555500000000},
      {"min.f32 r0, 0f7fc00000, 2.0", 0x40000000},
      {"min.NaN.f32 r0, 2.0, 0f7fc00000", 0x7fffffff},
      {"min.f32 r0, 0.0, -0.0", 0x80000000},
      {"max.f64 d0, -0.0, 0.0", 0},
      {"max.xorsign.abs.f32 r0, -2.0, 1.0", 0xc0000000},
      {"copysign.f32 r0, -1.0, 2.0", 0xc0000000},
      {"testp.subnormal.f32 p0, 0f00000001", 1},
  });
}

TEST(Instructions, Halves) {
  expect_answers({
      {"mul.ftz.f16x2 r0, 0x04000400, 0x3c003bff", 0x04000000},
      {"add.f16 h0, 0x3c00, 0x1000", 0x3c00},  // 1 + 2^-11, a tie.
      {"add.f16 h0, 0x3c01, 0x1000", 0x3c02},
      {"sub.f16x2 r0, 0x40003c00, 0x3c003c00", 0x3c000000},
      {"mul.f16 h0, 0x7bff, 0x4000", 0x7c00},
      {"mul.f16 h0, 0x8000, 0x3c00", 0x8000},
      {"mul.f16 h0, 0x0400, 0x3800", 0x0200},
      {"mul.ftz.f16 h0, 0x0400, 0x3800", 0},
      // The product is a tie, and an addend 100 binades below it decides.
      {"fma.rn.bf16 h0, 0x3f88, 0x3f88, 0x0080", 0x3f91},
      {"fma.rn.bf16 h0, 0x3f88, 0x3f88, 0x8080", 0x3f90},
      {"fma.rn.relu.f16x2 r0, 0x3c00bc00, 0x40004000, 0", 0x40000000},
      {"max.bf16x2 r0, 0x7fff3f80, 0xc0004000", 0xc0004000},
      {"neg.f16x2 r0, 0x80003c00", 0x0000bc00},
      {"ex2.approx.f16 h0, 0x4200", 0x4800},
      {"set.lt.f16x2.f16x2 r0, 0x3c004000, 0x40003c00", 0x3c000000},
      {"set.neu.u32.bf16x2 r0, 0x7fff0000, 0x7fff8000", 0xffff0000},
  });
}

TEST(Instructions, Conversions) {
  expect_answers({
      {"cvt.rzi.u16.f64 h0, 0d7FF8000000000000", 0x8000},
      {"cvt.rzi.u8.f64 h0, 0d7FF8000000000000", 0x80},
      {"cvt.rzi.s8.f64 h0, 0d7FF8000000000000", 0xff80},
      {"cvt.rzi.u16.f32 h0, 0f7FC00000", 0},
      {"cvt.rzi.u8.f64 h0, 300.0", 255},
      {"cvt.s64.s8 d0, 0x180", uint64_t(-128)},
      {"cvt.u64.s32 d0, -1", UINT64_MAX},
      {"cvt.s16.u32 d0, 0x18000", uint64_t(-32768)},
      {"cvt.sat.u8.s32 r0, -5", 0},
      {"cvt.sat.s16.u64 h0, -1", 0x7fff},
      {"cvt.rni.s32.f32 r0, 2.5", 2},
      {"cvt.rmi.s32.f32 r0, -0.25", 0xffffffff},
      {"cvt.rzi.s32.f32 r0, 3e9", 0x7fffffff},
      {"cvt.rzi.u32.f32 r0, 3e9", 3000000000},
      {"cvt.rzi.u32.f64 r0, -1.0", 0},
      {"cvt.rzi.u64.f64 d0, 1e19", 10000000000000000000U},
      {"cvt.rzi.s8.f32 r0, -300.0", uint32_t(-128)},
      {"cvt.rzi.s32.f32 r0, 0f7fc00000", 0},
      {"cvt.rzi.s32.f64 r0, 0d7ff8000000000000", 0x80000000},
      {"cvt.rpi.ftz.s32.f32 r0, 0f00000001", 0},
      {"cvt.rpi.f32.f32 r0, -0.5", 0x80000000},
      {"cvt.sat.f32.f32 r0, -3.0", 0},
      {"cvt.rz.f32.u32 r0, -1", 0x4f7fffff},
      {"cvt.rm.f64.u64 d0, 0", 0},
      {"cvt.rn.f32.u64 r0, 0x8000008000000001", 0x5f000001},
      {"cvt.rn.bf16.s64 h0, 0x4040000000000001", 0x5e81},
      {"cvt.rn.f16.s16 h0, -3", 0xc200},
      {"cvt.rm.f32.f64 r0, -1e-300", 0x80000001},
      {"cvt.rn.f16.f32 h0, 65520.0", 0x7c00},
      {"cvt.rz.f16.f32 h0, 1e30", 0x7bff},
      {"cvt.rz.f16.f32 h0, 0fff800000", 0xfc00},
      {"cvt.rp.f16.f32 h0, 1e-30", 1},
      {"cvt.rn.satfinite.f16.f32 h0, 1e30", 0x7bff},
      {"cvt.rn.f16.f64 h0, 0d3ff0020000000001", 0x3c01},
      {"cvt.f64.f16 d0, 0x8001", 0xbe70000000000000},
      {"cvt.f32.f16 r0, 0x7c00", 0x7f800000},
      {"cvt.rn.bf16x2.f32 r0, 1.0, -2.0", 0x3f80c000},
      {"cvt.rn.satfinite.e4m3x2.f32 h0, 1e30, -1.0625", 0x7eb8},
      {"cvt.rn.satfinite.relu.e5m2x2.f32 h0, -1.0, 0f7f800000", 0x007b},
      {"cvt.rn.satfinite.e4m3x2.f32 h0, 0f7fc00000, 0.0029296875", 0x7f02},
      {"mov.b16 h1, 0xfe01; cvt.rn.f16x2.e4m3x2 r0, h1", 0xdf001800},
      {"cvt.rna.tf32.f32 r0, 0f3f801000", 0x3f802000},
      {"cvt.rn.tf32.f32 r0, 0f3f801000", 0x3f800000},
  });
}

TEST(Instructions, Comparisons) {
  expect_answers({
      {"setp.lt.s16 p0, -1, 0", 1},
      {"setp.lo.u32 p0, -1, 0", 0},
      {"setp.le.s64 p0, 3, 3", 1},
      {"setp.ne.f32 p0, 0f7fc00000, 1.0", 0},
      {"setp.neu.f32 p0, 0f7fc00000, 1.0", 1},
      {"setp.ltu.f64 p0, 1.0, 1.0", 0},
      {"setp.leu.f64 p0, 1.0, 1.0", 1},
      {"setp.gtu.f32 p0, 0f7fc00000, 1.0", 1},
      {"setp.nan.f16 p0, 0x7e00, 0", 1},
      {"setp.eq.ftz.f32 p0, 0f00000001, 0.0", 1},
      {"mov.pred p1, 0; setp.gt.and.s32 p1|p2, 1, 2, !p1; mov.pred p0, p2", 1},
      {"set.ge.f32.s32 r0, 1, 1", 0x3f800000},
      {"slct.u32.f32 r0, 1, 2, -0.0", 1},
  });
}

TEST(Instructions, FusesOnlyWhatPtxasMay) {
  // (1 + 2^-23)^2 - (1 + 2^-22) is 2^-46, and 0 if the product is rounded.
  const std::string square = "mov.b32 r1, 0f3f800001; mul.f32 r1, r1, r1; ";
  EXPECT_EQ(answer_of(square + "sub.f32 r0, r1, 0f3f800002"), 0U);
  EXPECT_EQ(answer_of(square + "sub.f32 r0, r1, 0f3f800002", true), 0x28800000U);
  EXPECT_EQ(answer_of(square + "sub.f32 r0, 0f3f800002, r1", true), 0xa8800000U);
  EXPECT_EQ(answer_of(square + "sub.f32 r2, r1, 0f3f800002; mul.rn.f32 r0, r1, r2", true), 0U);
  EXPECT_EQ(answer_of(square + "sub.rn.f32 r0, r1, 0f3f800002", true), 0U);
  EXPECT_EQ(answer_of(square + "mov.f32 r1, 2.0; add.f32 r0, r1, 2.0", true), 0x40800000U);
  EXPECT_EQ(answer_of("mul.rn.f32 r1, 0f3f800001, 0f3f800001; add.f32 r0, r1, 0fbf800002", true),
            0U);
}

TEST(Instructions, ApproximationsErrButKeepTheirBounds) {
  struct Bound {
    const char* name;
    double (*exact)(double);
    double relative, absolute;
  };
  const Bound bounds[] = {
      {"ex2", [](double x) { return std::exp2(x); }, 0x1p-23, 0},
      {"rcp", [](double x) { return 1 / x; }, 0x1p-23, 0},
      {"sqrt", [](double x) { return std::sqrt(x); }, 0x1p-23, 0},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }, std::exp2(-22.9), 0},
      {"lg2", [](double x) { return std::log2(x); }, 0x1p-22, 0x1p-22},
      {"sin", [](double x) { return std::sin(x); }, 0, std::exp2(-20.5)},
      {"cos", [](double x) { return std::cos(x); }, 0, std::exp2(-20.5)},
      {"tanh", [](double x) { return std::tanh(x); }, 0x1p-11, 0},
  };
  const Words in =
      words(4096, [](uint32_t i) { return std::bit_cast<uint32_t>((i + 1) / 652.0F); });
  for (const auto& [name, exact, relative, absolute] : bounds) {
    const Words out = Rig{256, 16}.clean(
        "ld.b32 r0, [mine]; " + std::string(name) + ".approx.f32 r0, r0; st.b32 [mine], r0;", in);
    int misrounded = 0;
    for (size_t i = 0; i < in.size(); ++i) {
      const double right = exact(std::bit_cast<float>(in[i]));
      const auto got = std::bit_cast<float>(out[i]);
      ASSERT_LE(std::abs(got - right), std::max(relative * std::abs(right), absolute)) << name << i;
      misrounded += got != float(right);
    }
    EXPECT_GT(misrounded, 1000) << name;
  }
}

TEST(Instructions, OfSm100) {
  expect_answers({
      {"add.rn.f32x2 d0, 0x400000003f800000, 0x3f8000003f000000", 0x404000003fc00000},
      {"sub.ftz.f32x2 d0, 0x0000000140000000, 0x000000003f800000", 0x000000003f800000},
      {"mul.rp.f32x2 d0, 0x3f80000140000000, 0x3f80000140400000", 0x3f80000340c00000},
      {"fma.rn.f32x2 d0, 0x4000000040400000, 0x4000000040000000, 0x3f800000bf800000",
       0x40a0000040a00000},
      {"mov.b16 h1, 0x3c00; sub.f32.f16 r0, h1, 3.0", 0xc0000000},
      {"mov.b16 h1, 0x4040; fma.rn.f32.bf16 r0, h1, h1, 1.0", 0x41200000},
      {"max.f32 r0, 1.0, 0f7fc00000, 2.0", 0x40000000},
      {"max.NaN.f32 r0, 1.0, 2.0, 0f7fc00000", 0x7fffffff},
      {"min.abs.f32 r0, -3.0, 4.0, -2.0", 0x40000000},
      {"cvt.rn.satfinite.e2m1x2.f32 h0, -2.5, 100.0", 0xc7},
      {"cvt.rn.satfinite.e2m3x2.f32 h0, 0f7fc00000, -0.1875", 0x1f22},
      {"cvt.rn.satfinite.relu.e3m2x2.f32 h0, -1.0, 27.0", 0x001f},
      {"mov.b16 h1, 0x97; cvt.rn.f16x2.e2m1x2 r0, h1", 0xb8004600},
      {"mov.b16 h1, 0x1f21; cvt.rn.f16x2.e3m2x2 r0, h1", 0x4f00ac00},
      {"mov.b32 r1, 0x3f80c040; cvt.rn.satfinite.e4m3x2.bf16x2 h0, r1", 0x38c4},
      {"cvt.rp.satfinite.ue8m0x2.f32 h0, 1.5, 3e38", 0x80fe},
      {"cvt.rz.ue8m0x2.f32 h0, 1.5, 0f7f800000", 0x7fff},
      {"mov.b16 h1, 0x8000; cvt.rn.bf16x2.ue8m0x2 r0, h1", 0x40000040},
      {"cvt.rs.bf16x2.f32 r0, 0f3f804000, 0fbf804000, 0xbfffc000", 0x3f80bf81},
      {"cvt.rs.f16x2.f32 r0, 0f3f801000, 0f3f801000, 0x10000fff", 0x3c013c00},
  });
  const std::string pairs =
      "mov.b64 d1, 0x3f8000013f800001; mul.f32x2 d2, d1, d1; sub.f32x2 d0, d2, 0x3f8000023f800002";
  EXPECT_EQ(answer_of(pairs), 0);
  EXPECT_EQ(answer_of(pairs, true), 0x2880000028800000);
}

TEST(Instructions, ReduceFloatsOverAWarp) {
  const auto reduced = [](const std::string& how) {
    const Words data =
        words(32, [](uint32_t i) { return std::bit_cast<uint32_t>(i == 7 ? NAN : float(i) - 20); });
    return std::bit_cast<float>(Rig{32}.clean(
        "ld.b32 r0, [mine]; redux.sync." + how + ".f32 r0, r0, -1; st.b32 [mine], r0;", data)[3]);
  };
  EXPECT_EQ(reduced("min"), -20);
  EXPECT_EQ(reduced("max"), 11);
  EXPECT_EQ(reduced("max.abs"), 20);
  EXPECT_TRUE(std::isnan(reduced("min.NaN")));
  EXPECT_TRUE(std::isnan(reduced("max.NaN")));
}

TEST(Instructions, Access32Bytes) {
  const Words data = words(16, [](uint32_t i) { return i; });
  EXPECT_EQ(Rig{}.clean("mov.b64 d0, data; ld.global.v4.b64 {d0, d1, d2, d3}, [d0];"
                        "st.global.v4.b64 [data+32], {d3, _, d1, d0};",
                        data),
            (Words{0, 1, 2, 3, 4, 5, 6, 7, 6, 7, 10, 11, 2, 3, 0, 1}));
  EXPECT_THAT(Rig{}.finding("ld.global.v8.b32 {r0, r1, r2, r3, r4, r5, r6, r7}, [data+16];", data),
              testing::HasSubstr("misaligned access of 32 bytes"));
}

}  // namespace
}  // namespace adjudge::emulator
