// Each kind of fault and uninitialised read, beside its nearest right twin.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Bounds, AreExactWithChecksOnOrOff) {
  const std::string local = ".local .align 4 .b8 a[12];";
  const std::string dynamic = ".extern .shared .b8 more[];";
  const std::array<std::string, 3> cases[] = {
      {"ld.b8 r0, [data+3];", "ld.b8 r0, [data+4];",
       "read of 1 byte at offset 4 of 'data' (4 bytes)"},
      {"st.b32 [data], 0;", "st.b64 [data], 0;", "write of 8 bytes at offset 0 of 'data'"},
      {"red.add.u32 [data], 1;", "red.add.u32 [data+-4], 1;",
       "atomic update of 4 bytes at offset -4 of 'data'"},
      {"mad.wide.s32 d0, -4, 1, data; ld.b32 r0, [d0+4];",
       "mad.wide.u32 d0, -4, 1, data; ld.b32 r0, [d0+4];", "at offset 4294967296 of 'data'"},
      {"st.shared.b32 [smem+4092], 0;", "st.shared.b32 [smem+4096], 0;",
       "of shared 'tile' (4096 bytes)"},
      {dynamic + "st.shared.b8 [more+9], 0;", dynamic + "st.shared.b8 [more+10], 0;",
       "of dynamic shared memory (10 bytes)"},
      {local + "st.local.b32 [a+8], 0;", local + "st.local.b32 [a+12], 0;",
       "of local memory (12 bytes)"},
      {"ld.global.b32 r0, [data];", "ld.global.b32 r0, [0];", "at address 0x0"},
  };
  for (const bool checks : {true, false}) {
    for (const auto& [right, wrong, says] : cases) {
      Rig rig;
      rig.launch.checks = checks;
      rig.launch.shared_bytes = 10;
      rig.clean(right);
      EXPECT_THAT(rig.finding(wrong), AllOf(HasSubstr("k.cu:1: out-of-bounds"), HasSubstr(says)));
    }
  }
}

TEST(Bounds, NameTheThreadAndTheInliningCall) {
  EXPECT_EQ(
      (Rig{40, 3, ".file 2 \"/a/b.cuh\""}.finding(
          "\n.loc 2 41 3, function_name f, inlined_at 1 2 0 st.b32 [mine], 1;", Words(115))),
      "b.cuh:41: out-of-bounds write of 4 bytes at offset 460 of 'data' (460 bytes), by thread "
      "(35,0,0) of block (2,0,0); called from k.cu:2");
}

TEST(Faults, AlignmentAndConstantMemory) {
  Rig rig{1, 1, ".const .b32 c;"};
  rig.clean("ld.v2.b32 {r0, r1}, [data+8];", Words(8));
  EXPECT_THAT(rig.finding("ld.v4.b32 {r0, r1, r2, r3}, [data+8];", Words(8)),
              HasSubstr("misaligned read of 16 bytes at offset 8"));
  EXPECT_THAT(rig.finding("cvta.const.u64 d0, c; st.b32 [d0], 1;"), HasSubstr("read-only"));
}

TEST(Faults, RunawayLoopsAndDeadlock) {
  Rig rig{64};
  rig.launch.budget = 100000;
  const std::string loop = "mov.u32 r0, 0; l: add.u32 r0, r0, 2;\n@p0 bra l;";
  rig.clean("mov.pred p0, 0;" + loop);
  EXPECT_THAT(rig.finding("mov.pred p0, 1;" + loop), HasSubstr("k.cu:2: runaway loop"));
  EXPECT_THAT(rig.finding("l: ld.volatile.b32 r0, [data]; setp.eq.u32 p0, r0, 0; @p0 bra l;"),
              HasSubstr("runaway loop"));
  EXPECT_THAT(rig.finding("bar.sync 1, 96;"), HasSubstr("deadlock"));
  EXPECT_THAT(rig.finding("setp.eq.u32 p0, tid, 0; @p0 bar.warp.sync -1;\nbar.sync 0;"),
              AllOf(HasSubstr("deadlock"), HasSubstr("k.cu:1"), HasSubstr("k.cu:2")));
}

TEST(Uninitialised, InEachKindOfMemory) {
  const std::pair<std::string, std::string> places[] = {
      {"[data]", "'data'"}, {"[tile]", "shared 'tile'"}, {"[a]", "local memory"}};
  for (const auto& [place, name] : places) {
    Rig rig;
    rig.initialised = false;
    const std::string use = "ld.f32 r0, " + place + "; mul.f32 r0, r0, 0.0;\nst.f32 [data+4], r0;";
    const std::string write = ".local .b32 a; st.b32 " + place + ", 0;";
    EXPECT_THAT(rig.finding(".local .b32 a;" + use, Words(2)),
                AllOf(HasSubstr("k.cu:1: uninitialised read of 4 bytes at offset 0 of " + name),
                      HasSubstr("stored to global memory at k.cu:2")));
    rig.clean(write + use, Words(2));
    rig.launch.checks = false;
    EXPECT_EQ(rig.clean(".local .b32 a;" + use, Words(2)), (Words{0xffffffff, 0x7fffffff}));
  }
}

TEST(Uninitialised, IsReportedWhereItIsUsed) {
  const std::pair<const char*, const char*> uses[] = {
      {"setp.eq.u32 p0, r0, 0; @p0 ret;", "decides a branch"},
      {"and.b32 r0, r0, 4; add.u32 r0, r0, smem; st.shared.b32 [r0], 0;", "is used in an address"},
      {"red.add.u32 [data], r0;", "enters an atomic"},
      {"st.local.b32 [a], r0; ld.local.b32 r1, [a]; st.b32 [data], r1;", "of local memory"},
      {"red.shared.add.u32 [smem], 1;", "uninitialised atomic update"},
  };
  for (const auto& [use, says] : uses) {
    EXPECT_THAT(Rig{}.finding(std::string(".local .b32 a; ld.shared.b32 r0, [smem];") + use),
                HasSubstr(says));
  }
}

TEST(Uninitialised, BitsThatAreLoadedButNeverUsedAreFine) {
  Rig rig{32};
  const std::string half_written =
      "setp.lt.u32 p0, tid, 16; @p0 st.shared.b32 [slot], 1; ld.shared.b32 r0, [slot];";
  rig.clean(half_written + "add.u32 r0, r0, 1; selp.b32 r0, r0, 0, p0; st.b32 [mine], r0;");
  rig.clean(half_written + "setp.eq.u32 p1, r0, 1; and.pred p1, p1, p0; @p1 st.b32 [mine], r0;");
  rig.clean(half_written + "shfl.sync.idx.b32 r0, r0, 15, 31, -1; st.b32 [mine], r0;");
  EXPECT_THAT(
      rig.finding(half_written + "shfl.sync.idx.b32 r0, r0, 16, 31, -1; @p0 st.b32 [mine], r0;"),
      HasSubstr("uninitialised"));
  const std::string padded = "st.shared.b8 [slot], 1; ld.shared.b32 r0, [slot];";
  rig.clean(padded +
            "st.b32 [mine], r0; and.b32 r0, r0, 255; add.u32 r0, r0, 1; st.b32 [mine], r0;");
  EXPECT_THAT(rig.finding(padded + "add.u32 r0, r0, 1; st.b32 [mine], r0;"),
              HasSubstr("uninitialised"));
}

TEST(Uninitialised, UnwrittenRowsOfAMatrixSpoilOnlyTheirOwnResults) {
  const std::string product =
      "ld.shared.b32 r1, [slot]; mov.b32 r0, 0;"
      "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {r4, r5, r6, r7}, {r0, r1}, {r0}, {r0, "
      "r0, r0, r0};";
  Rig{32}.clean(product + "st.f32 [mine], r5;");
  EXPECT_THAT(Rig{32}.finding(product + "st.f32 [mine], r6;"), HasSubstr("uninitialised"));
}

TEST(Findings, ComeOnceForEachLineAndAreCapped) {
  std::string body;
  for (int line = 0; line < 25; ++line) body += "ld.shared.b32 r0, [slot]; st.b32 [mine], r0;\n";
  const std::vector<std::string> findings = Rig{64, 2}.run(body).findings;
  ASSERT_EQ(findings.size(), 21U);
  EXPECT_EQ(findings.back(), "5 more findings are left out");
}

}  // namespace
}  // namespace adjudge::emulator
