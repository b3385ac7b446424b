// Each kind of race, beside its nearest right twin.
#include <fmt/format.h>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// A load into r0 whose value is used.
std::string load(const std::string& form, const std::string& from) {
  return "ld." + form + " r0, " + from + "; setp.eq.u32 p7, r0, 12345; @p7 trap;";
}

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
  const std::string read = "xor.b32 r0, slot, 128; " + load("shared.b32", "[r0]");
  expect_race(64, write, "bar.sync 0;", read);
  expect_race(64, read, "bar.sync 0;", write);
  expect_race(64, write, "bar.sync 1, 64;", "xor.b32 r0, slot, 128; st.shared.b32 [r0], 1;");
  expect_race(64, "st.b32 [mine], 0;", "bar.sync 0;",
              "xor.b64 d0, mine, 128; " + load("b32", "[d0]"));
}

TEST(Races, NameBothAccessesAndTheRemedy) {
  const Ran ran = Rig{64, 1, ".shared .align 4 .b8 _ZZ1kE1s[256];"}.run(
      "setp.eq.u32 p0, tid, 3; @p0 st.shared.b32 [_ZZ1kE1s+128], 0; bar.warp.sync -1;\n" +
      load("shared.b32", "[_ZZ1kE1s+128]"));
  EXPECT_THAT(
      ran.findings,
      testing::ElementsAre(Finding{
          "race", "k.cu:1,k.cu:2",
          "k.cu:2: data race: read of 4 bytes at offset 128 of shared 's' (256 bytes), which is "
          "s[32], by thread (32,0,0) of block (0,0,0); nothing orders it with the write at k.cu:1, "
          "by thread (3,0,0) of block (0,0,0); a __syncthreads() between them would order them"}));
}

TEST(Races, EveryReaderCounts) {
  for (const std::string place : {"[tile]", "[data]"}) {
    for (int left_out = 1; left_out <= 5; ++left_out) {
      // Warp 0 meets the readers one by one, and then writes.
      std::string body = "shr.u32 r1, tid, 5; setp.eq.u32 p0, r1, 0;" + load("b32", place);
      for (int warp = 1; warp <= 4; ++warp) {
        if (warp == left_out) continue;
        body += fmt::format("setp.eq.or.u32 p1, r1, {0}, p0; @p1 bar.sync {0}, 64;", warp);
      }
      const Ran ran = Rig{160}.run(fmt::format(
          "st.shared.b32 [slot], 0; bar.sync 0; {} setp.eq.u32 p0, tid, 0; @p0 st.b32 {}, 1;", body,
          place));
      if (left_out == 5) {
        EXPECT_THAT(ran.findings, testing::IsEmpty());
      } else {
        EXPECT_THAT(ran.texts(),
                    testing::ElementsAre(HasSubstr(std::to_string(32 * left_out) + ",0,0)")));
      }
    }
  }
}

TEST(Races, AReaderOutlastsAnyNumberOfOthers) {
  const auto body = [](const std::string& fence) {
    return "mov.u32 r1, 0; l: " + load("b32", "[data+4]") + "bar.warp.sync -1;" +
           "add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 40; @p0 bra l; bar.sync 0;"
           "setp.ne.u32 p0, tid, 0; @p0 ret; setp.ne.u32 p1, bid, 17;" +
           fence + "atom.inc.u32 r2, [data], 999; setp.eq.u32 p0, r2, 49; @p0 st.b32 [data+4], 1;";
  };
  Rig{64, 50}.clean(body("membar.gl;"));
  EXPECT_THAT((Rig{64, 50}.finding(body("@p1 membar.gl;"))), HasSubstr("block (17,0,0)"));
}

TEST(Races, AWriterThatAlsoReadDoesNotHideTheOtherReaders) {
  for (const std::string writer : {"0", "31", "40", "95"}) {
    expect_race(96, load("shared.b32", "[smem]") + " bar.warp.sync -1;", "bar.sync 0;",
                "setp.eq.u32 p0, tid, " + writer + "; @p0 st.shared.b32 [smem], 1;");
  }
}

TEST(Races, BetweenLanes) {
  const std::string write = "st.shared.b32 [slot], 0;";
  const std::string read = "xor.b32 r0, slot, 4; " + load("shared.b32", "[r0]");
  const std::string shuffle = "shfl.sync.idx.b32 r1, tid, 0, 31, -1;";
  const std::string halves = "and.b32 r1, tid, 16; shl.b32 r1, 0xffff, r1; bar.warp.sync r1;";
  expect_race(32, write + shuffle, "bar.warp.sync -1;", read);
  expect_race(32, read, shuffle, write);
  expect_race(32, write, halves, read);
  expect_race(32, write + halves, "bar.warp.sync -1;",
              "xor.b32 r0, slot, 64; " + load("shared.b32", "[r0]"));
}

TEST(Races, LanesMayStoreOneValueTogether) {
  Rig{32}.clean("st.shared.b32 [smem], 7; " + load("shared.b32", "[smem]"));
  EXPECT_THAT(Rig{32}.finding("shr.u32 r0, tid, 4; st.shared.b32 [smem], r0;"),
              HasSubstr("data race"));
}

TEST(HarmlessRaces, OneValueFromManyThreads) {
  for (const uint64_t schedule : {0, 1, 2}) {
    Rig rig{96, 3};
    rig.launch.schedule = schedule;
    const std::string store = "st.b32 [data], 7;";
    EXPECT_THAT(rig.note(store + store + load("b32", "[data]")),
                HasSubstr("stores the same value"));
    for (const std::string& first : {load("b32", "[data]"), std::string("st.b32 [data], 8;")}) {
      EXPECT_THAT(
          rig.finding(fmt::format(
              "or.b32 r1, tid, bid; setp.eq.u32 p0, r1, 0; @!p0 bra on; {} on: {}", first, store)),
          HasSubstr("data race"));
    }
  }
}

TEST(HarmlessRaces, AreNotThoseOfValuesThatAreEqualByChance) {
  for (const uint64_t schedule : {0, 1, 2}) {
    Rig rig{64};
    rig.launch.schedule = schedule;
    const std::string own = "ld.b32 r0, [mine];";
    EXPECT_THAT(rig.finding(own + "st.shared.b32 [smem], r0;"), HasSubstr("data race"));
    EXPECT_THAT(rig.finding(own + "add.u32 r1, r0, smem; st.shared.b32 [r1], r0;"),
                HasSubstr("data race"));
    rig.note("ld.b32 r0, [data]; add.u32 r0, r0, bid; st.shared.b32 [smem], r0;");
    rig.note("and.b32 r0, tid, 31; mad.lo.u32 r1, r0, 4, smem; st.shared.b32 [r1], r0;");
  }
}

TEST(HarmlessRaces, ALoadWhoseValueIsDropped) {
  for (const uint64_t schedule : {0, 1, 2}) {
    for (const int last : {9, 40}) {
      Rig rig{96};
      rig.launch.schedule = schedule;
      // Threads beyond the last load its word, and only `user` of them uses the value.
      const auto clamped = [&](int user) {
        return fmt::format(
            "min.u32 r0, tid, {0}; mad.wide.u32 d0, r0, 4, data; ld.b32 r0, [d0]; add.u32 r0, r0, "
            "1;"
            "setp.le.u32 p0, tid, {0}; setp.eq.or.u32 p0, tid, {1}, p0; @p0 st.b32 [mine], r0;",
            last, user);
      };
      EXPECT_THAT(rig.note(clamped(0)), HasSubstr("never used"));
      EXPECT_EQ(rig.clean(clamped(0)), words(96, [&](int i) { return i <= last; }));
      for (const int user : {last + 1, 70}) {
        EXPECT_THAT(rig.finding(clamped(user)), HasSubstr("data race"));
      }
    }
  }
}

TEST(HarmlessRaces, ALoadMayDecideABranchOverArithmeticWhoseResultIsDropped) {
  // Every thread loads the word that thread 0 stores, and `users` threads store what they chose.
  const auto choosing = [](int users, const std::string& comparison, const std::string& skipped) {
    return fmt::format(
        "ld.b32 r0, [data]; mov.u32 r1, 5; setp.{}.u32 p1, r0, 77; @p1 bra chosen; {}; chosen: "
        "setp.lt.u32 p0, tid, {}; @p0 st.b32 [mine], r1;",
        comparison, skipped, users);
  };
  for (const std::string comparison : {"eq", "ne"}) {
    EXPECT_THAT(Rig{64}.note(choosing(1, comparison, "mov.u32 r1, 6")), HasSubstr("never used"));
    EXPECT_THAT(Rig{64}.finding(choosing(2, comparison, "mov.u32 r1, 6")), HasSubstr("data race"));
    EXPECT_THAT(Rig{64}.finding(choosing(1, comparison, "st.shared.b32 [slot], 6")),
                HasSubstr("data race"));
  }
}

TEST(Races, AreExactToTheByte) {
  Rig{64}.clean(
      "st.shared.b32 [slot], 0; bar.sync 0; add.u32 r0, smem, tid; st.shared.b8 [r0], 1; "
      "ld.shared.b8 r1, [r0];");
  expect_race(64, "add.u32 r0, smem, tid; st.shared.b8 [r0], 1;", "bar.sync 0;",
              "ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.b32 [mine], r3;");
}

TEST(Races, ANamedBarrierOrdersOnlyItsOwnWarps) {
  const std::string pairs =
      "st.shared.b32 [slot], 0; shr.u32 r1, tid, 6; add.u32 r1, r1, 1; bar.sync r1, 64;";
  Rig{128}.clean(pairs + "xor.b32 r0, slot, 128; " + load("shared.b32", "[r0]"));
  EXPECT_THAT(Rig{128}.finding(pairs + "xor.b32 r0, slot, 256; " + load("shared.b32", "[r0]")),
              HasSubstr("data race"));
}

TEST(Races, BetweenBlocks) {
  EXPECT_THAT(
      (Rig{1, 2}.finding(load("b32", "[data]") + " bar.sync 0; st.b32 [mine], 0;")),
      AllOf(HasSubstr("data race"), HasSubstr("block (0,0,0)"), HasSubstr("block (1,0,0)")));
  Rig{32, 4}.clean(load("b32", "[mine]") + " st.b32 [mine], 0; st.shared.b32 [slot], 0;");
}

TEST(Races, AtomicsRaceOnlyWithPlainAccesses) {
  Rig{64, 2}.clean("red.add.u32 [data], 1; atom.max.u32 r0, [data], 1;" +
                   load("volatile.b32", "[data]"));
  Rig{64, 2}.clean(load("b32", "[data]") + "atom.cas.b32 r1, [data], r0, 1;");
  EXPECT_THAT((Rig{64, 2}.finding(load("b32", "[data]") + "atom.cas.b32 r1, [data], 0, 1;")),
              HasSubstr("data race"));
  expect_race(64, "red.shared.add.u32 [smem], 1;", "bar.sync 0;", load("shared.b32", "[smem]"));
  expect_race(64, "st.shared.b32 [slot], 0;", "bar.sync 0;", "red.shared.add.u32 [smem], 1;");
}

TEST(Races, AsynchronousCopies) {
  const std::string copy = "cp.async.ca.shared.global [slot], [mine], 4; cp.async.commit_group;";
  const std::string read_other = "xor.b32 r0, slot, 128; " + load("shared.b32", "[r0]");
  expect_race(64, copy, "cp.async.wait_group 0;", load("shared.b32", "[slot]"));
  expect_race(64, copy + "cp.async.wait_group 1; bar.sync 0;", "cp.async.wait_all; bar.sync 0;",
              read_other);
  expect_race(64, copy + "bar.sync 0; cp.async.wait_all;", "bar.sync 0;", read_other);
  expect_race(64, read_other, "bar.sync 0;", copy);
  expect_race(64, copy, "cp.async.wait_all;", "st.b32 [mine], 1;");
  Rig{64, 2}.clean("st.shared.b32 [slot], 0;" + copy);
}

}  // namespace
}  // namespace adjudge::emulator
