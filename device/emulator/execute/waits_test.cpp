// Blocks that wait for each other, waits that never end, and loops that are only long.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each block adds its number to a word, waits for all, and copies the sum.
constexpr const char* kGridBarrier = R"(setp.eq.u32 p0, tid, 0; @p0 red.add.u32 [data+4], bid;
    bar.sync 0; @!p0 bra met; red.release.gpu.add.u32 [data], 1;
    l: ld.acquire.gpu.u32 r0, [data]; setp.lt.u32 p1, r0, %nctaid.x; @p1 bra l;
    met: bar.sync 0; ld.b32 r1, [data+4]; mad.wide.u32 d0, bid, 4, data; @p0 st.b32 [d0+8], r1;)";

constexpr const char* kLookBack = R"(mov.u32 r0, 0; setp.eq.u32 p0, bid, 0; @p0 bra go;
    l: ld.relaxed.gpu.u32 r0, [mine+-4]; setp.eq.u32 p0, r0, 0; @p0 bra l;
    go: add.u32 r0, r0, 1; st.relaxed.gpu.u32 [mine], r0;)";

TEST(Residents, MeetAtABarrierOfTheirOwnMaking) {
  for (const bool checks : {true, false}) {
    for (const uint64_t schedule : {0, 1, 2}) {
      Rig rig{40, 9};
      rig.launch.checks = checks;
      rig.launch.schedule = schedule;
      EXPECT_EQ(rig.clean(kGridBarrier, Words(11)),
                words(11, [](uint32_t i) { return i ? 36 : 9; }));
    }
  }
}

TEST(Residents, AreAsManyAsTheGpuHolds) {
  Rig{1024, 216}.clean(kGridBarrier, Words(300));
  Rig rig{1024, 217};
  EXPECT_THAT(rig.finding(kGridBarrier, Words(300)),
              AllOf(HasSubstr("k.cu:3: deadlock"), HasSubstr("offset 0 of 'data'"),
                    HasSubstr("the GPU holds at most 216: 1")));
  rig.launch.architecture = 90;
  rig.clean(kGridBarrier, Words(300));
}

TEST(Residents, LookBackUnderAnyScheduleEvenIfNotAllFit) {
  for (const uint32_t blocks : {8, 300}) {
    for (const uint64_t schedule : {0, 1, 2, 3}) {
      Rig rig{1, blocks};
      rig.launch.schedule = schedule;
      rig.launch.shared_bytes = 100000;
      EXPECT_EQ(rig.clean(kLookBack), words(blocks, [](uint32_t i) { return i + 1; }));
    }
  }
}

TEST(Residents, MayWaitAsAWholeBlockOrWithAClock) {
  const std::string last_sets = "setp.eq.u32 p0, bid, 2; @p0 red.add.u32 [data], 1;";
  const std::string poll = "ld.volatile.b32 r0, [data]; setp.eq.u32 p1, r0, 0;";
  Rig{64, 3}.clean(last_sets + "l:" + poll + "bar.red.or.pred p1, 0, p1; @p1 bra l;");
  Rig{1, 3}.clean(last_sets + "l:" + poll +
                  "setp.gt.u64 p2, %clock64, 1000000; @p2 trap; @p1 bra l;");
}

TEST(Waits, ThatNeverEndAreFindings) {
  const std::string spin = "ld.volatile.b32 r0, [data+4]; setp.eq.u32 p0, r0, 0; @p0 bra l;";
  EXPECT_THAT((Rig{64, 2}.finding("mov.u32 r1, 0; setp.ge.u32 p1, tid, 32; @p1 bra on;\n"
                                  "l: add.u32 r1, r1, 1; nanosleep.u32 r1;" +
                                  spin + "st.b32 [mine], r1;\non: bar.sync 0;")),
              AllOf(HasSubstr("k.cu:2: deadlock"), HasSubstr("offset 4 of 'data'"),
                    HasSubstr("waits at k.cu:3, at barrier 0, which has 1 of 2 warps"),
                    HasSubstr("other blocks that wait too: 1")));
  EXPECT_THAT(Rig{}.finding("l: red.add.u32 [data], 1; red.add.u32 [data], -1;" + spin, Words(2)),
              HasSubstr("deadlock"));
  EXPECT_THAT(Rig{64}.finding("l: bar.sync 0; bra l;"), HasSubstr("runaway loop"));
}

TEST(Waits, ForBlocksThatWereNotChosenAreNoFinding) {
  Rig rig{1, 4};
  rig.launch.blocks = {{2, 4}};
  const Ran ran = rig.run(kLookBack);
  EXPECT_THAT(ran.findings, IsEmpty());
  EXPECT_THAT(ran.unfinished, HasSubstr("run the whole grid"));
}

TEST(Loops, ThatAreOnlyLongAreNoFinding) {
  const std::string loops[] = {
      "mov.u32 r0, 0; l: add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 3000000; @p0 bra l;",
      "l: setp.lt.u64 p0, %clock64, 9000000; @p0 bra l;",
      "l: red.add.u32 [data], 1; ld.b32 r0, [data]; setp.lt.u32 p0, r0, 90000; and.b32 r0, r0, 0; "
      "@p0 bra l;",
      "mov.u32 r1, 0; o: mov.u32 r0, 0; l: add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 2; @p0 bra l;"
      "add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 900000; @p0 bra o;"};
  for (const std::string& loop : loops) {
    Rig rig;
    rig.clean(loop);
    rig.launch.budget = 100000;
    const Ran ran = rig.run(loop);
    EXPECT_THAT(ran.findings, IsEmpty());
    EXPECT_THAT(ran.unfinished, HasSubstr("k.cu:1: the block has used its budget of 100000"));
    rig.launch.budget_is_enough = true;
    EXPECT_THAT(rig.finding(loop), HasSubstr("k.cu:1: runaway loop"));
  }
}

}  // namespace
}  // namespace adjudge::emulator
