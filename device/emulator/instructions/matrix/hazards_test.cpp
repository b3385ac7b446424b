// A right and a wrong kernel for each hazard of wgmma.
#include "device/emulator/instructions/matrix/elements_test.hpp"

namespace adjudge::emulator {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// Kernels of one warpgroup, written with words for the long instructions.
class WgmmaHazards : public ::testing::Test {
 protected:
  WgmmaHazards() {
    rig_.before = ".target sm_90a .extern .shared .align 1024 .b8 tiles[];";
    rig_.launch.architecture = 90;
    rig_.launch.shared_bytes = 4096;
  }

  /// Line 1 sets c, e and a, and makes `of_a` and `of_b` describe tiles, which FILL makes of ones.
  static std::string expanded(std::string body) {
    body =
        ".reg .b32 c<8>, e<4>, a<4>; .reg .b64 of_a, of_b; mov.u32 smem, tiles;"
        "mad.lo.u32 slot, tid, 16, smem; bfe.u32 r0, smem, 4, 14; cvt.u64.u32 of_a, r0;"
        "or.b64 of_a, of_a, 0x1000080000; add.u64 of_b, of_a, 128; mov.b32 r1, 0x3c003c00;"
        "ld.v4.b32 {c0, c1, c2, c3}, [data]; ld.v4.b32 {c4, c5, c6, c7}, [data];"
        "ld.v4.b32 {e0, e1, e2, e3}, [data]; ld.v4.b32 {a0, a1, a2, a3}, [data]; bar.sync 0;" +
        body;
    const std::string product = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 ";
    const std::pair<std::string, std::string> words[] = {
        {"READY", "FILL PROXY bar.sync 0;"},
        {"FILL",
         "st.shared.v4.b32 [slot], {r1, r1, r1, r1}; st.shared.v4.b32 [slot+2048], {r1, r1, r1, "
         "r1};"},
        {"PROXY", "fence.proxy.async;"},
        {"FENCE", "wgmma.fence.sync.aligned;"},
        {"INTO_C", product + "{c0, c1, c2, c3}, of_a, of_b, 1, 1, 1, 0, 0;"},
        {"INTO_E", product + "{e0, e1, e2, e3}, of_a, of_b, 1, 1, 1, 0, 0;"},
        {"FROM_A", product + "{c0, c1, c2, c3}, {a0, a1, a2, a3}, of_b, 1, 1, 1, 0;"},
        {"WIDER", "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 " + registers("c", 8) +
                      ", of_a, of_b, 1, 1, 1, 0, 0;"},
        {"FINISH", "COMMIT WAIT 0;"},
        {"COMMIT", "wgmma.commit_group.sync.aligned;"},
        {"WAIT", "wgmma.wait_group.sync.aligned"},
        {"STORE", "st.f32 [mine], c0;"}};
    for (const auto& [word, text] : words) {
      for (size_t at = 0; (at = body.find(word, at)) != std::string::npos;)
        body.replace(at, word.size(), text);
    }
    return body;
  }

  /// What thread 0 stores.
  float right(const std::string& body) {
    uint32_t stored = 0;
    for (rig_.launch.schedule = 0; rig_.launch.schedule < 3; ++rig_.launch.schedule)
      stored = rig_.clean(expanded(body))[0];
    return std::bit_cast<float>(stored);
  }
  /// The first finding, which must be of one kind under several schedules.
  std::string wrong(const std::string& body) {
    std::vector<Finding> first;
    for (const int schedule : {2, 1, 0}) {
      rig_.launch.schedule = schedule;
      const Ran ran = rig_.run(expanded(body));
      if (ran.findings.empty()) return "no finding under schedule " + std::to_string(schedule);
      first.push_back(ran.findings[0]);
      EXPECT_EQ(first.back().kind, first[0].kind);
    }
    return first.back().text;
  }

  Rig rig_{128};
};

TEST_F(WgmmaHazards, AnAccumulatorWaitsForItsGroup) {
  EXPECT_EQ(right("READY FENCE INTO_C INTO_C COMMIT INTO_C FINISH STORE"), 48);
  EXPECT_THAT(wrong("READY FENCE INTO_C COMMIT\n STORE WAIT 0;"),
              AllOf(HasSubstr("k.cu:2: data race: read of an accumulator that the wgmma at k.cu:1 "
                              "may still be writing"),
                    HasSubstr("; wgmma.wait_group must come between them")));
  EXPECT_THAT(wrong("READY FENCE INTO_C COMMIT mov.b32 c1, 0; WAIT 0; STORE"),
              HasSubstr("write of an accumulator"));
}

TEST_F(WgmmaHazards, AWaitLeavesTheLatestGroups) {
  EXPECT_EQ(right("READY FENCE INTO_C COMMIT INTO_E COMMIT WAIT 1; STORE WAIT 0;"), 16);
  EXPECT_EQ(right("READY FENCE INTO_C COMMIT COMMIT WAIT 1; STORE"), 16) << "an empty one counts";
  EXPECT_THAT(wrong("READY FENCE INTO_E COMMIT INTO_C COMMIT\n WAIT 1;\n STORE"),
              HasSubstr("the wgmma.wait_group 1 at k.cu:2 leaves its group in flight"));
}

TEST_F(WgmmaHazards, AWaitCoversOnlyWhatWasCommitted) {
  EXPECT_THAT(wrong("READY FENCE INTO_C\n WAIT 0;\n STORE"),
              HasSubstr("no wgmma.commit_group came before the wait at k.cu:2"));
}

TEST_F(WgmmaHazards, OnlyThePathThatRunsCounts) {
  const std::string body =
      "READY setp.eq.u32 p0, bid, 0; setp.eq.u32 p1, bid, {}; @!p0 bra x; FENCE INTO_C COMMIT x: "
      "@p1 WAIT 0; STORE";
  EXPECT_EQ(right(fmt::format(fmt::runtime(body), 0)), 16);
  EXPECT_THAT(wrong(fmt::format(fmt::runtime(body), 1)), HasSubstr("read of an accumulator"));
}

TEST_F(WgmmaHazards, ACopyOfAnAccumulatorStandsForIt) {
  const std::string copy =
      "READY FENCE INTO_C COMMIT mov.b64 d0, {c0, c1}; mov.b64 {e0, e1}, d0; mov.b32 e2, c2; "
      "mov.b32 e3, c3; mov.b32 c0, 0;";
  EXPECT_EQ(right(copy + "INTO_E FINISH st.f32 [mine], e0;"), 32);
  EXPECT_THAT(wrong(copy + "st.f32 [mine], e0; WAIT 0;"), HasSubstr("read of an accumulator"));
}

TEST_F(WgmmaHazards, RegistersOfAAreReadUntilTheWait) {
  EXPECT_EQ(right("READY mov.b32 a0, r1; FENCE FROM_A FROM_A FINISH mov.b32 a0, 0; STORE"), 16);
  EXPECT_THAT(wrong("READY FENCE FROM_A COMMIT ld.shared.b32 a2, [slot]; WAIT 0; STORE"),
              HasSubstr("write of a register of A that the wgmma at k.cu:1 may still be reading"));
  EXPECT_THAT(wrong("READY FENCE INTO_E COMMIT mov.b32 a0, e0; FENCE FROM_A FINISH STORE"),
              HasSubstr("read of an accumulator"));
}

TEST_F(WgmmaHazards, AFenceComesBeforeTheFirst) {
  EXPECT_THAT(wrong("READY INTO_C FINISH STORE"),
              HasSubstr("missing wgmma.fence before the first"));
}

TEST_F(WgmmaHazards, AFenceFollowsEveryOtherUse) {
  const std::string first = "READY FENCE INTO_C FINISH\n";
  EXPECT_EQ(right(first + "add.f32 c0, c0, 1.0; FENCE INTO_C FINISH STORE"), 33);
  EXPECT_EQ(right(first + "INTO_C FINISH STORE"), 32);
  EXPECT_THAT(
      wrong(first + "add.f32 c0, c0, 1.0;\n INTO_C FINISH STORE"),
      HasSubstr("k.cu:3: missing wgmma.fence between the write of an accumulator at k.cu:2"));
  EXPECT_THAT(wrong(first + "STORE INTO_C FINISH"),
              HasSubstr("between the read of an accumulator"));
  EXPECT_THAT(wrong(first + "mov.b32 e0, 0; INTO_E FINISH"), HasSubstr("missing wgmma.fence"));
  EXPECT_THAT(wrong(first + "add.u32 a0, r1, 0; FROM_A FINISH"), HasSubstr("of a register of A"));
  EXPECT_THAT(wrong("READY FENCE ld.shared.b32 r2, [slot]; mov.b32 a0, r2; FROM_A FINISH"),
              HasSubstr("between the write of a register of A"));
}

TEST_F(WgmmaHazards, ACompilerMayMoveWorkPastAFence) {
  EXPECT_EQ(right("READY FENCE mov.b32 c0, 0; cvt.rn.f16x2.f32 a0, 1.0, 1.0; FROM_A FINISH STORE"),
            8);
  EXPECT_THAT(rig_.note(expanded("READY FENCE add.f32 c0, c0, 1.0; INTO_C FINISH")),
              HasSubstr("the compiler may have moved that past the fence"));
}

TEST_F(WgmmaHazards, AnotherShapeNeedsAFence) {
  EXPECT_EQ(right("READY FENCE INTO_C FENCE WIDER FINISH STORE"), 32);
  EXPECT_THAT(wrong("READY FENCE INTO_C WIDER FINISH STORE"), HasSubstr("in another shape"));
}

TEST_F(WgmmaHazards, TheWarpsMustAgree) {
  const std::string last_warp = "READY setp.ge.u32 p0, tid, 96;";
  EXPECT_THAT(
      wrong(last_warp + "@p0 add.u64 of_b, of_b, 16; FENCE INTO_C FINISH"),
      AllOf(HasSubstr("divergent wgmma: its descriptor of B"), HasSubstr("thread (96,0,0)")));
  EXPECT_THAT(wrong(last_warp + "FENCE INTO_C\n @!p0 COMMIT\n WAIT 0;"),
              HasSubstr("thread (96,0,0) of block (0,0,0) is at another, at k.cu:3"));
  EXPECT_THAT(wrong(last_warp + "@p0 ret; FENCE"), HasSubstr("has exited"));
  EXPECT_THAT(wrong(last_warp + "@!p0 FENCE bar.sync 0;"),
              HasSubstr("at a wgmma instruction for warp 3 of its warpgroup"));
  rig_.threads = 64;
  EXPECT_THAT(wrong("FENCE"), HasSubstr("the block has 64 threads"));
}

TEST_F(WgmmaHazards, StoresToATileNeedAProxyFenceAndABarrier) {
  EXPECT_EQ(right("FILL bar.sync 0; PROXY FENCE INTO_C FINISH STORE"), 16);
  EXPECT_THAT(wrong("FILL bar.sync 0; FENCE INTO_C FINISH STORE"), HasSubstr("fence.proxy.async"));
  EXPECT_THAT(wrong("FILL PROXY FENCE INTO_C FINISH STORE"), HasSubstr("data race"));
}

TEST_F(WgmmaHazards, ATileIsReadUntilTheWait) {
  EXPECT_EQ(right("READY FENCE INTO_C FINISH FILL STORE"), 16) << "one warp's wait covers all";
  EXPECT_THAT(wrong("READY FENCE INTO_C COMMIT bar.sync 0;\n FILL WAIT 0;"),
              AllOf(HasSubstr("k.cu:2: data race"), HasSubstr("wgmma.wait_group")));
}

TEST_F(WgmmaHazards, AnotherWarpgroupMustLearnOfTheWait) {
  rig_.threads = 256;
  const auto refill = [](const std::string& meeting) {
    return "setp.ge.u32 p0, tid, 128; @p0 bra other; FILL PROXY bar.sync 1, 128; FENCE INTO_C "
           "COMMIT" +
           meeting + "STORE ret; other: bar.sync 2, 256; st.shared.b32 [smem+16], 0;";
  };
  EXPECT_EQ(right(refill("WAIT 0; bar.arrive 2, 256;")), 16);
  EXPECT_THAT(wrong(refill("bar.arrive 2, 256; WAIT 0;")), HasSubstr("data race"));
}

TEST_F(WgmmaHazards, ATileStaysInItsVariable) {
  EXPECT_THAT(wrong("READY add.u64 of_a, of_a, 129; FENCE INTO_C FINISH"),
              HasSubstr("out-of-bounds read of a wgmma tile at offset 4096 of"));
}

TEST_F(WgmmaHazards, AnUnwrittenLineSpoilsOnlyItsOwnSums) {
  // Thread 1 has row 1 of A, and column 1 of B.
  const auto without = [](int gap) {
    return fmt::format(
        "setp.ne.u32 p0, tid, 1; @p0 st.shared.v4.b32 [slot+{0}], {2}; st.shared.v4.b32 "
        "[slot+{1}], {2};"
        "PROXY bar.sync 0; FENCE\n INTO_C\n FINISH",
        gap, 2048 - gap, "{r1, r1, r1, r1}");
  };
  const std::string without_row = without(0), without_column = without(2048);
  EXPECT_EQ(right(without_row + "st.f32 [mine], c2;"), 16);
  EXPECT_THAT(wrong(without_row + "STORE"),
              AllOf(HasSubstr("k.cu:2: uninitialised read of a wgmma tile at offset 16 of"),
                    HasSubstr("thread (4,0,0)"), HasSubstr("stored to global memory at k.cu:3")));
  EXPECT_EQ(right(without_column + "STORE"), 16);
  EXPECT_THAT(wrong(without_column + "st.f32 [mine], c1;"), HasSubstr("at offset 2064 of"));
}

TEST_F(WgmmaHazards, AnUndefinedAccumulatorIsFineIfItIsDropped) {
  const std::string product =
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r4, r5, r6, r7}, of_a, of_b, p0, 1, 1, "
      "0, 0;"
      "FINISH st.f32 [mine], r4;";
  EXPECT_EQ(right("READY setp.ne.u32 p0, bid, 0; FENCE" + product), 16);
  EXPECT_THAT(wrong("READY setp.eq.u32 p0, bid, 0; FENCE" + product),
              HasSubstr("uninitialised variable"));
}

}  // namespace
}  // namespace adjudge::emulator
