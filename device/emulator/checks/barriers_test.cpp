// Barriers and member masks on which threads disagree, each beside its nearest right twin.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(DivergentBarriers, AThreadThatGoesRoundOneAndExitsIsANote) {
  for (const std::string limit : {"5", "32"}) {
    const std::string skip = "setp.ge.u32 p0, tid, " + limit + "; @p0 bra skip;\n";
    EXPECT_THAT(Rig{64}.note(skip + "bar.sync 0; skip: st.b32 [mine], 1;"),
                HasSubstr("k.cu:2: barrier that only " + limit + " of 64 threads reach"));
    EXPECT_THAT(Rig{64}.finding(skip + "st.shared.b32 [slot], 1; bar.sync 0;\n"
                                       "skip: ld.shared.b32 r0, [smem]; st.b32 [mine], r0;"),
                HasSubstr("data race"));
  }
}

TEST(DivergentBarriers, ThreadsThatWaitAtAnother) {
  const auto two_ways = [](const std::string& limit, const std::string& barrier,
                           const std::string& second) {
    return "setp.ge.u32 p0, tid, " + limit + "; @p0 bra other;\n" + barrier +
           " 0; ret;\nother: " + second + barrier + " 0;";
  };
  for (const std::string limit : {"5", "32"}) {
    EXPECT_THAT(Rig{64}.finding(two_ways(limit, "bar.sync", "")),
                AllOf(HasSubstr("divergent barrier"), HasSubstr("k.cu:2"), HasSubstr("k.cu:3")));
    EXPECT_THAT(Rig{64}.finding(two_ways(limit, "bar.sync", ".loc 1 2 0 ")),
                HasSubstr("divergent barrier"));
    Rig{64}.clean(two_ways(limit, "barrier.sync", ""));
  }
}

TEST(DivergentBarriers, AreNotTheCopiesInAnUnrolledLoop) {
  const auto unrolled = [](const std::string& between) {
    return "setp.ge.u32 p0, tid, 32; mov.pred p1, 0; @p0 bra l; bar.sync 0;" + between +
           "l: bar.sync 0; @p1 bra l;";
  };
  Rig{64}.clean(unrolled(""));
  EXPECT_THAT(Rig{64}.finding(unrolled("\n")), HasSubstr("divergent barrier"));
}

TEST(NamedBarriers, CountsMustAgree) {
  const std::string counts = "setp.lt.u32 p0, tid, 32; @p0 bar.arrive 1, 64;\n@!p0 bar.sync 1, ";
  Rig{64}.clean(counts + "64;");
  EXPECT_THAT(Rig{64}.finding(counts + "32;"),
              AllOf(HasSubstr("k.cu:2: barrier counts disagree: barrier 1 for 32 threads"),
                    HasSubstr("gives it 64 at k.cu:1")));
}

TEST(NamedBarriers, MayNotLeaveItToChanceWhoIsCounted) {
  for (const uint64_t schedule : {0, 1, 2}) {
    Rig rig{128};
    rig.launch.schedule = schedule;
    EXPECT_THAT(rig.finding("bar.sync 1, 64;"), HasSubstr("but more can reach it at once"));
    rig.clean("setp.lt.u32 p0, tid, 64; @p0 bar.sync 1, 64; bar.sync 0; @!p0 bar.sync 1, 64;");
    rig.clean(R"(setp.ge.u32 p0, tid, 64; @p0 ret; setp.lt.u32 p0, tid, 32; mov.u32 r0, 0;
        l: @p0 bar.arrive 1, 64; @p0 bar.sync 2, 64; @!p0 bar.sync 1, 64; @!p0 bar.arrive 2, 64;
        add.u32 r0, r0, 1; setp.lt.u32 p1, r0, 4; @p1 bra l;)");
  }
}

TEST(MemberMasks, MustAgree) {
  const auto masks = [](const std::string& low) {
    return "setp.lt.u32 p0, tid, 16; selp.b32 r1, " + low +
           ", 0xffff0000, p0;"
           "vote.sync.ballot.b32 r0, p0, r1;";
  };
  Rig{32}.clean(masks("0xffff"));
  EXPECT_THAT(Rig{32}.finding(masks("-1")),
              AllOf(HasSubstr("member masks disagree"), HasSubstr("lane 16, which it names")));
  EXPECT_THAT(Rig{32}.finding("setp.lt.u32 p0, tid, 16; @p0 bra low; bar.warp.sync -1; ret;\n"
                              "low: bar.warp.sync 0x1ffff;"),
              AllOf(HasSubstr("deadlock"), HasSubstr("0x0001ffff"), HasSubstr("0xffffffff")));
}

}  // namespace
}  // namespace adjudge::emulator
