// Divergence, collectives, barriers and calls.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::Each;
using testing::HasSubstr;

TEST(Divergence, LanesMeetAgainWhereverTheCompilerPutTheBranch) {
  const Words masks = Rig{32}.clean(R"(setp.lt.u32 p0, tid, 5; @p0 bra cold;
      join: activemask.b32 r0; st.b32 [mine], r0; ret;
      cold: bra join;)");
  EXPECT_THAT(masks, Each(0xffffffff));
}

TEST(Divergence, LanesThatContinueEarlyWaitForTheNextRound) {
  const Words masks = Rig{32}.clean(R"(mov.u32 r0, 0; mov.u32 r2, -1; setp.lt.u32 p1, tid, 7;
      loop: activemask.b32 r1; and.b32 r2, r2, r1; add.u32 r0, r0, 1; setp.eq.u32 p0, r0, 4;
      @p0 bra done; @p1 bra loop; add.u32 r3, r0, 1; bra loop;
      done: st.b32 [mine], r2;)");
  EXPECT_THAT(masks, Each(0xffffffff));
}

TEST(Divergence, LoopsOfDifferentLengthsKeepEachLanesRegisters) {
  const Words sums = Rig{70}.clean(R"(mov.u32 r0, 0; mov.u32 r1, 0;
      loop: add.u32 r1, r1, r0; add.u32 r0, r0, 1; setp.le.u32 p0, r0, tid; @p0 bra loop;
      st.b32 [mine], r1;)");
  EXPECT_EQ(sums, words(70, [](uint32_t i) { return i * (i + 1) / 2; }));
}

TEST(Divergence, IndexedBranch) {
  const std::string body = R"(list: .branchtargets a, b, c; brx.idx tid, list;
      c: st.b32 [mine], 30; ret; a: st.b32 [mine], 10; ret; b: st.b32 [mine], 20;)";
  EXPECT_EQ(Rig{3}.clean(body), (Words{10, 20, 30}));
  EXPECT_THAT(Rig{4}.finding(body), HasSubstr("branch index beyond"));
}

TEST(Divergence, ALaneThatSpinsLetsTheLockHolderRun) {
  const Words data =
      Rig{64}.clean(R"(spin: atom.cas.b32 r0, [data], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra spin;
      membar.gl; ld.b32 r1, [data+4]; add.u32 r1, r1, 1; st.b32 [data+4], r1;
      membar.gl; atom.exch.b32 r0, [data], 0;)");
  EXPECT_EQ(data[1], 64U);
}

TEST(Collectives, ShufflesKeepToTheirSegments) {
  const auto shuffled = [](const std::string& how) {
    return Rig{32}.clean("shfl.sync." + how + ", -1; @!p0 add.u32 r0, r0, 100; st.b32 [mine], r0;");
  };
  EXPECT_EQ(shuffled("down.b32 r0|p0, tid, 3, 0x181f"),
            words(32, [](uint32_t i) { return i % 8 < 5 ? i + 3 : i + 100; }));
  EXPECT_EQ(shuffled("up.b32 r0|p0, tid, 2, 0x1000"),
            words(32, [](uint32_t i) { return i % 16 >= 2 ? i - 2 : i + 100; }));
  EXPECT_EQ(shuffled("bfly.b32 r0|p0, tid, 5, 31"), words(32, [](uint32_t i) { return i ^ 5; }));
  EXPECT_EQ(shuffled("idx.b32 r0|p0, tid, 9, 0x181f"),
            words(32, [](uint32_t i) { return i / 8 * 8 + 1; }));
}

TEST(Collectives, MeetFromDifferentBranches) {
  const Words got = Rig{32}.clean(R"(setp.lt.u32 p0, tid, 16; @p0 bra low;
      add.u32 r1, tid, 100; shfl.sync.bfly.b32 r2, r1, 16, 31, -1; st.b32 [mine], r2; ret;
      low: shfl.sync.bfly.b32 r3, tid, 16, 31, -1; st.b32 [mine], r3;)");
  EXPECT_EQ(got, words(32, [](uint32_t i) { return i < 16 ? i + 116 : i - 16; }));
}

TEST(Collectives, LeaveOutLanesThatHaveExited) {
  const auto among_20 = [](const std::string& code) {
    Words got = Rig{32}.clean("setp.ge.u32 p0, tid, 20; @p0 bra done; rem.u32 r1, tid, 3; " + code +
                              "; st.b32 [mine], r0; done: ret;");
    got.resize(20);
    return got;
  };
  EXPECT_THAT(among_20("vote.sync.ballot.b32 r0, !p0, -1"), Each(0xfffff));
  EXPECT_THAT(among_20("vote.sync.all.pred p1, !p0, -1; selp.u32 r0, 1, 0, p1"), Each(1));
  EXPECT_THAT(among_20("redux.sync.add.u32 r0, tid, -1"), Each(190));
  EXPECT_THAT(among_20("match.all.sync.b32 r0|p1, r1, -1"), Each(0));
  EXPECT_EQ(among_20("match.any.sync.b32 r0, r1, -1"),
            words(20, [](uint32_t i) { return (0x49249249U << i % 3) & 0xfffff; }));
}

TEST(Collectives, GroupsWithTheirOwnMasksStayApart) {
  const Words got = Rig{32}.clean(R"(and.b32 r1, tid, 24; shl.b32 r1, 0xff, r1;
      redux.sync.max.s32 r0, tid, r1; st.b32 [mine], r0;)");
  EXPECT_EQ(got, words(32, [](uint32_t i) { return i | 7; }));
  EXPECT_THAT(Rig{32}.finding("bar.warp.sync 0xffff;"),
              HasSubstr("leaves out its own lane, by thread (16,"));
}

TEST(Barriers, OrderWarpsUnderAnySchedule) {
  for (const uint64_t schedule : {0, 1, 2, 3}) {
    Rig rig{100};
    rig.launch.schedule = schedule;
    const Words got = rig.clean(R"(st.shared.b32 [slot], tid; bar.sync 0;
        sub.u32 r0, 99, tid; mad.lo.u32 r0, r0, 4, smem; ld.shared.b32 r0, [r0]; st.b32 [mine], r0;)");
    EXPECT_EQ(got, words(100, [](uint32_t i) { return 99 - i; }));
  }
}

TEST(Barriers, Reduce) {
  EXPECT_THAT(
      Rig{100}.clean("setp.lt.u32 p0, tid, 41; bar.red.popc.u32 r0, 0, !p0; st.b32 [mine], r0;"),
      Each(59));
  EXPECT_THAT(Rig{100}.clean(R"(setp.eq.u32 p0, tid, 99; bar.red.or.pred p1, 0, p0;
      bar.red.and.pred p2, 1, 128, p0; @p1 st.b32 [mine], 1; @p2 st.b32 [mine], 2;)"),
              Each(1));
}

TEST(Barriers, AProducerArrivesAndAConsumerWaits) {
  const Words got = Rig{96}.clean(R"(setp.ge.u32 p0, tid, 64; @p0 bra produce;
      setp.ge.u32 p0, tid, 32; @p0 ret;
      bar.sync 3, 64; ld.shared.b32 r0, [slot+256]; st.b32 [mine], r0; ret;
      produce: st.shared.b32 [slot], tid; bar.arrive 3, 64;)");
  EXPECT_EQ(got, words(96, [](uint32_t i) { return i < 32 ? i + 64 : 0; }));
}

constexpr const char* kFunctions = R"(
    .func (.param .b32 out) fib(.param .b32 n) {
      .reg .b32 r<4>; .reg .pred p; .param .b32 a; .param .b32 b;
      ld.param.b32 r0, [n]; setp.lt.u32 p, r0, 2; @p bra done;
      sub.u32 r1, r0, 1; st.param.b32 [a], r1; call (b), fib, (a); ld.param.b32 r2, [b];
      sub.u32 r1, r0, 2; st.param.b32 [a], r1; call (b), fib, (a); ld.param.b32 r3, [b];
      add.u32 r0, r2, r3;
      done: st.param.b32 [out], r0; ret; }
    .func (.param .b32 out) triple(.param .b32 n) {
      .reg .b32 r; ld.param.b32 r, [n]; mul.lo.u32 r, r, 3; st.param.b32 [out], r; }
    .func poke(.param .align 8 .b8 pair[16]) {
      .reg .b64 d; .reg .b32 r; ld.param.b64 d, [pair]; ld.param.b32 r, [pair+8]; st.b32 [d], r; }
    .func forever() { call forever; }
    .global .u64 table[] = {fib, triple};)";

TEST(Calls, RecursiveAndThroughPointers) {
  const Words got = Rig{12, 1, kFunctions}.clean(R"(.param .b32 a; .param .b32 b;
      and.b32 r0, tid, 1; mov.u64 d0, table; mad.wide.u32 d0, r0, 8, d0; ld.global.u64 d0, [d0];
      st.param.b32 [a], tid; form: .callprototype (.param .b32 _) _ (.param .b32 _);
      call (b), d0, (a), form; ld.param.b32 r0, [b];
      activemask.b32 r1; setp.eq.u32 p0, r1, 0xfff; @p0 st.b32 [mine], r0;)");
  EXPECT_EQ(got, (Words{0, 3, 1, 9, 3, 15, 8, 21, 21, 27, 55, 33}));
}

TEST(Calls, ReachTheCallersLocalMemoryThroughAStruct) {
  const Words got = Rig{40, 1, kFunctions}.clean(R"(.local .b32 cell; .param .align 8 .b8 a[16];
      cvta.local.u64 d0, cell; st.param.b64 [a], d0; st.param.b32 [a+8], tid; call poke, (a);
      ld.local.b32 r0, [cell]; st.b32 [mine], r0;)");
  EXPECT_EQ(got, words(40, [](uint32_t i) { return i; }));
}

TEST(Calls, PassRegisters) {
  const std::string functions = R"(
      .func (.reg .b64 sum) add(.reg .v2 .b32 pair, .reg .b16 more) {
        .reg .b32 r; .reg .pred p; cvt.u64.u16 sum, more; setp.eq.u32 p, pair.x, 0; @p ret;
        mad.wide.u32 sum, pair.x, pair.y, sum; })";
  EXPECT_EQ((Rig{3, 1, functions}.clean(R"(.reg .v2 .b32 v; mov.v2.b32 v, {tid, 10};
      call (d0), add, (v, 7); st.b32 [mine], d0;)")),
            (Words{7, 17, 27}));
}

TEST(Calls, FaultsAreNamed) {
  Rig rig{1, 1, kFunctions};
  EXPECT_THAT(rig.finding("call forever;"), HasSubstr("stack overflow"));
  EXPECT_THAT(rig.finding("call data, (), form;"), HasSubstr("not a device function's"));
  EXPECT_THAT(rig.finding("call triple;"), HasSubstr("does not fit the parameters of triple"));
  EXPECT_EQ(rig.finding("\ntrap;"), "k.cu:2: trap, by thread (0,0,0) of block (0,0,0)");
}

}  // namespace
}  // namespace adjudge::emulator
