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

TEST(Faults, ASharedArrayHasOnlyTheAlignmentThatEveryLayoutGivesIt) {
  const auto body = [](const std::string& alignment, const std::string& other) {
    return ".shared .align " + alignment + " .b8 s[64]; .shared .align 4 .b8 n[" + other +
           "]; st.shared.b32 [n], 0; mov.u32 r0, s;";
  };
  const std::string wide = "st.shared.v4.b32 [r0], {0, 0, 0, 0};";
  EXPECT_THAT(
      Rig{}.finding(body("4", "4") + wide),
      AllOf(HasSubstr("misaligned write of 16 bytes at offset 0"), HasSubstr("only to 4 bytes")));
  Rig{}.clean(body("16", "4") + wide);
  Rig{}.clean(body("4", "32") + wide);
  Rig{}.clean(body("4", "4") + "add.u32 r0, r0, 15; and.b32 r0, r0, -16;" + wide);
}

TEST(Faults, Deadlock) {
  Rig rig{64};
  EXPECT_THAT(rig.finding("bar.sync 1, 96;"),
              AllOf(HasSubstr("deadlock"), HasSubstr("barrier 1, which has 2 of 3 warps")));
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

// CUB applies a scan's operator to the tiles before the first, and drops the result.
TEST(Uninitialised, MayChooseAmongValuesThatAreDropped) {
  const std::string choice = R"(
      setp.eq.u32 p1, tid, 1; @p1 st.shared.b32 [slot], 9; ld.shared.b32 r0, [slot];
      mov.b32 r1, 5; mov.b32 r3, 6; setp.lt.u32 p0, r0, 3; @p0 bra SMALL;
      setp.eq.u32 p0, r0, 9; @!p0 bra JOIN; mov.b32 r3, 7; bra JOIN;
      SMALL: mov.b32 r1, 8;
      JOIN:)";
  EXPECT_EQ(Rig{.threads = 3}.clean(choice + "@p1 st.b32 [data], r3;")[0], 7);
  // Also what only the way that was not taken would have written.
  for (const char* use : {"@!p1 st.b32 [mine], r1;", "@!p1 st.b32 [mine], r3;",
                          "mov.b32 r1, 1; @p0 mov.b32 r1, 2; @!p1 st.b32 [mine], r1;"}) {
    EXPECT_THAT(Rig{.threads = 3}.finding(choice + use), HasSubstr("is stored to global memory"));
  }
  EXPECT_THAT(Rig{.threads = 3}.finding(choice + "@p0 bra END; st.shared.b32 [slot], 1; END:"),
              HasSubstr("decides a branch"));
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

TEST(Uninitialised, RegistersThatNothingWrote) {
  const std::string partly = "setp.lt.u32 p0, tid, 16; @p0 mov.u32 r5, 1; add.u32 r0, r5, 1;\n";
  Rig{32}.clean(partly + "@p0 st.b32 [mine], r0;");
  EXPECT_THAT(Rig{32}.finding(partly + "st.b32 [mine], r0;"),
              AllOf(HasSubstr("k.cu:2: uninitialised variable"), HasSubstr("register r5"),
                    HasSubstr("thread (16,")));
}

TEST(Uninitialised, ShufflesFromLanesThatTakeNoPart) {
  const std::string absent[] = {
      "setp.ge.u32 p0, tid, 20; @p0 ret; shfl.sync.down.b32 r0, tid, 4, 31, -1;",
      "setp.ge.u32 p0, tid, 20; selp.b32 r1, 0xfff00000, 0xfffff, p0; shfl.sync.down.b32 r0, tid, "
      "4, 31, r1;",
      "setp.ge.u32 p0, tid, 20; @p0 ret; setp.lt.u32 p0, tid, 7; @p0 bra low;"
      "shfl.sync.down.b32 r0, tid, 4, 31, -1; bra on; low: shfl.sync.down.b32 r0, tid, 4, 31, -1; "
      "on:"};
  for (const std::string& shuffle : absent) {
    Rig{32}.clean(shuffle + "setp.lt.u32 p1, tid, 16; @p1 st.b32 [mine], r0;");
    EXPECT_THAT(Rig{32}.finding(shuffle + "setp.lt.u32 p1, tid, 17; @p1 st.b32 [mine], r0;"),
                HasSubstr("undefined value: a shuffle"));
  }
}

TEST(Uninitialised, OnlyPaddingMayBeCopied) {
  // As a struct of a char and an int has them.
  const std::string padded = "st.shared.b8 [smem], 1; st.shared.b32 [smem+4], 2;";
  Rig{}.clean(padded + "ld.shared.b64 d0, [smem]; st.b64 [data], d0;", Words(2));
  Rig{}.clean(padded + "ld.shared.b8 r0, [smem+2]; st.b8 [data+2], r0;");
  Rig{}.clean(padded +
              "ld.shared.b32 r0, [smem]; mov.b32 {h0, h1}, r0; and.b16 h0, h0, 255;"
              "add.u16 h0, h0, 1; st.b16 [data], h0;");
  for (const std::string wrong :
       {"ld.shared.u8 r0, [smem+2]; st.b32 [data], r0;",
        "ld.shared.s8 r0, [smem+2]; shr.u32 r0, r0, 8; st.f32 [data], r0;",
        "ld.shared.b8 r0, [smem+9]; st.b8 [data], r0;",
        "ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data], {r2, r3, r0, r1};",
        "ld.b32 r0, [tile]; st.b32 [data], r0; ld.b32 r1, [data]; red.add.u32 [data+4], r1;"}) {
    EXPECT_THAT(Rig{}.finding(padded + wrong, Words(4)), HasSubstr("uninitialised"));
  }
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
  const std::vector<std::string> findings = Rig{64, 2}.run(body).texts();
  ASSERT_EQ(findings.size(), 21U);
  EXPECT_EQ(findings.back(), "5 more findings are left out");
}

}  // namespace
}  // namespace adjudge::emulator
