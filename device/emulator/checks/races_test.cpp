// Each kind of race and divergent barrier, beside its nearest right twin.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// `first`, on line 1, and `second`, on line 3, race under any schedule unless `order` parts them.
void expect_race(uint32_t threads, const std::string& first, const std::string& order,
                 const std::string& second) {
  const std::string start = "st.shared.b32 [slot], 0; bar.sync 0; " + first + "\n";
  const std::string racing = start + "\n" + second;
  const std::string ordered = start + order + "\n" + second;
  for (const uint64_t schedule : {0, 1, 2, 3}) {
    Rig rig{threads};
    rig.launch.schedule = schedule;

    EXPECT_THAT(rig.finding(racing),
                AllOf(HasSubstr("data race"), HasSubstr("k.cu:1"), HasSubstr("k.cu:3")));
    rig.clean(ordered);
  }
}

TEST(Races, BetweenWarpsEvenIfNoValueChanges) {
  const std::string write = "st.shared.b32 [slot], 0;";
  const std::string read = "xor.b32 r0, slot, 128; ld.shared.b32 r0, [r0];";
  expect_race(64, write, "bar.sync 0;", read);
  expect_race(64, read, "bar.sync 0;", write);
  expect_race(64, write, "bar.sync 1, 64;", "xor.b32 r0, slot, 128; st.shared.b32 [r0], 0;");
  expect_race(64, "st.b32 [mine], 0;", "bar.sync 0;", "xor.b64 d0, mine, 128; ld.b32 r0, [d0];");
}

TEST(Races, NameBothAccesses) {
  EXPECT_EQ(
      Rig{64}.finding("setp.eq.u32 p0, tid, 3; @p0 st.b32 [data+8], 0; bar.warp.sync -1;\nld.b32 "
                      "r0, [data+8];"),
      "k.cu:2: data race: read of 4 bytes at offset 8 of 'data' (256 bytes), by thread (32,0,0) of "
      "block (0,0,0); nothing orders it with the write at k.cu:1, by thread (3,0,0) of block "
      "(0,0,0)");
}

TEST(Races, AWriterThatAlsoReadDoesNotHideTheOtherReaders) {
  for (const std::string writer : {"0", "31", "40", "95"}) {
    expect_race(96, "ld.shared.b32 r0, [smem]; bar.warp.sync -1;", "bar.sync 0;",
                "setp.eq.u32 p0, tid, " + writer + "; @p0 st.shared.b32 [smem], 1;");
  }
}

TEST(Races, BetweenLanes) {
  const std::string write = "st.shared.b32 [slot], 0;";
  const std::string read = "xor.b32 r0, slot, 4; ld.shared.b32 r0, [r0];";
  const std::string shuffle = "shfl.sync.idx.b32 r1, tid, 0, 31, -1;";
  const std::string halves = "and.b32 r1, tid, 16; shl.b32 r1, 0xffff, r1; bar.warp.sync r1;";
  expect_race(32, write + shuffle, "bar.warp.sync -1;", read);
  expect_race(32, read, shuffle, write);
  expect_race(32, write, halves, read);
  expect_race(32, write + halves, "bar.warp.sync -1;",
              "xor.b32 r0, slot, 64; ld.shared.b32 r0, [r0];");
}

TEST(Races, LanesMayStoreOneValueTogether) {
  Rig{32}.clean("st.shared.b32 [smem], 7; ld.shared.b32 r0, [smem];");
  EXPECT_THAT(Rig{32}.finding("shr.u32 r0, tid, 4; st.shared.b32 [smem], r0;"),
              HasSubstr("data race"));
  EXPECT_THAT(Rig{64}.finding("st.shared.b32 [smem], 7;"), HasSubstr("data race"));
}

TEST(Races, AreExactToTheByte) {
  Rig{64}.clean(
      "st.shared.b32 [slot], 0; bar.sync 0; add.u32 r0, smem, tid; st.shared.b8 [r0], 1; "
      "ld.shared.b8 r1, [r0];");
  expect_race(64, "add.u32 r0, smem, tid; st.shared.b8 [r0], 1;", "bar.sync 0;",
              "ld.shared.v4.b32 {r0, r1, r2, r3}, [smem];");
}

TEST(Races, ANamedBarrierOrdersOnlyItsOwnWarps) {
  const std::string pairs =
      "st.shared.b32 [slot], 0; shr.u32 r1, tid, 6; add.u32 r1, r1, 1; bar.sync r1, 64;";
  Rig{128}.clean(pairs + "xor.b32 r0, slot, 128; ld.shared.b32 r0, [r0];");
  EXPECT_THAT(Rig{128}.finding(pairs + "xor.b32 r0, slot, 256; ld.shared.b32 r0, [r0];"),
              HasSubstr("data race"));
}

TEST(Races, BetweenBlocks) {
  EXPECT_THAT(
      (Rig{1, 2}.finding("ld.b32 r0, [data]; bar.sync 0; st.b32 [mine], 0;")),
      AllOf(HasSubstr("data race"), HasSubstr("block (0,0,0)"), HasSubstr("block (1,0,0)")));
  Rig{32, 4}.clean("ld.b32 r0, [mine]; st.b32 [mine], 0; st.shared.b32 [slot], 0;");
}

TEST(Races, AtomicsRaceOnlyWithPlainAccesses) {
  Rig{64, 2}.clean(
      "red.add.u32 [data], 1; atom.max.u32 r0, [data], 1; ld.volatile.b32 r0, [data];");
  Rig{64, 2}.clean("ld.b32 r0, [data]; atom.cas.b32 r0, [data], r0, 1;");
  expect_race(64, "red.shared.add.u32 [smem], 1;", "bar.sync 0;", "ld.shared.b32 r0, [smem];");
  expect_race(64, "st.shared.b32 [slot], 0;", "bar.sync 0;", "red.shared.add.u32 [smem], 1;");
}

TEST(Races, TheLastBlockMayReadWhatTheOthersFenced) {
  const auto body = [](const std::string& fence) {
    return "st.b32 [mine+4], 1;" + fence +
           "atom.inc.u32 r0, [data], 9; setp.eq.u32 p0, r0, 2; @p0 ld.b32 r1, [data+4];";
  };
  Rig{1, 3}.clean(body("membar.gl;"), Words(4));
  EXPECT_THAT((Rig{1, 3}.finding(body(""), Words(4))), HasSubstr("data race"));
}

TEST(Races, AsynchronousCopies) {
  const std::string copy = "cp.async.ca.shared.global [slot], [mine], 4; cp.async.commit_group;";
  const std::string read_other = "xor.b32 r0, slot, 128; ld.shared.b32 r0, [r0];";
  expect_race(64, copy, "cp.async.wait_group 0;", "ld.shared.b32 r0, [slot];");
  expect_race(64, copy + "cp.async.wait_group 1; bar.sync 0;", "cp.async.wait_all; bar.sync 0;",
              read_other);
  expect_race(64, copy + "bar.sync 0; cp.async.wait_all;", "bar.sync 0;", read_other);
  expect_race(64, read_other, "bar.sync 0;", copy);
  Rig{64, 2}.clean("st.shared.b32 [slot], 0;" + copy);
}

TEST(DivergentBarriers, ThreadsThatGoRoundOne) {
  for (const std::string limit : {"5", "32"}) {
    const std::string test = "setp.ge.u32 p0, tid, " + limit + ";";
    EXPECT_THAT(Rig{64}.finding(test + "@p0 bra skip;\nbar.sync 0;\nskip: st.b32 [mine], 1;"),
                AllOf(HasSubstr("k.cu:2: divergent barrier"), HasSubstr("k.cu:3")));
    Rig{64}.clean(test + "@p0 bra done; bar.sync 0; st.b32 [mine], 1; done: ret;");
    Rig{64}.clean(test +
                  "@p0 bra early; bar.sync 0; st.b32 [mine], 1; ret; early: st.b32 [mine], 2;");
  }
}

TEST(DivergentBarriers, ThreadsThatWaitAtAnother) {
  const auto two_ways = [](const std::string& limit, const std::string& barrier) {
    return "setp.ge.u32 p0, tid, " + limit + "; @p0 bra other;\n" + barrier +
           " 0; ret;\nother: " + barrier + " 0;";
  };
  for (const std::string limit : {"5", "32"}) {
    EXPECT_THAT(Rig{64}.finding(two_ways(limit, "bar.sync")),
                AllOf(HasSubstr("divergent barrier"), HasSubstr("k.cu:2"), HasSubstr("k.cu:3")));
    Rig{64}.clean(two_ways(limit, "barrier.sync"));
  }
}

}  // namespace
}  // namespace adjudge::emulator
