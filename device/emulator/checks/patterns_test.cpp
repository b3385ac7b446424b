// Flags, locks and tickets, each beside the twins that lack one of their parts.
#include <fmt/format.h>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::HasSubstr;

/// Under several schedules, either no finding or a race that says this.
void expect_verdict(uint32_t threads, uint32_t blocks, const std::string& body,
                    const std::string& race = "") {
  for (const uint64_t schedule : {0, 1, 2, 3}) {
    Rig rig{threads, blocks};
    rig.launch.schedule = schedule;
    const Ran ran = rig.run(body, Words(64));
    if (race.empty()) {
      EXPECT_THAT(ran.findings, testing::IsEmpty()) << body;
    } else {
      EXPECT_THAT(ran.texts(),
                  testing::Contains(testing::AllOf(HasSubstr("data race"), HasSubstr(race))))
          << body;
    }
  }
}

/// Block 0 writes word 1 and sets word 0, and block 1 waits and reads.
std::string message(const std::string& send, const std::string& poll, const std::string& then,
                    const std::string& data = "") {
  return fmt::format(
      "setp.eq.u32 p0, bid, 1; @p0 bra wait; st{0}.b32 [data+4], 7; {1} ret;\n"
      "wait: {2} setp.eq.u32 p1, r1, 0; @p1 bra wait; {3} ld{0}.b32 r0, [data+4]; st.b32 [data+8], "
      "r0;",
      data, send, poll, then);
}

TEST(Flags, NeedBothFencesInPlaceAndInScope) {
  const std::string set = "st.volatile.b32 [data], 1;";
  const std::string poll = "ld.volatile.b32 r1, [data];";
  const std::string fence = "membar.gl;";
  expect_verdict(1, 2, message(fence + set, poll, fence));
  expect_verdict(1, 2, message(set + fence, poll, fence), "a flag with a __threadfence() before");
  expect_verdict(1, 2, message("membar.cta;" + set, poll, fence), "k.cu:1");
  expect_verdict(1, 2, message("fence.acq_rel.cluster;" + set, poll, fence), "k.cu:1");
  expect_verdict(1, 2, message(fence + set, poll, "membar.cta;"), "after the flag or lock is read");
  expect_verdict(1, 2, message(fence + set, fence + poll, ""), "after the flag or lock is read");
  expect_verdict(1, 2, message(fence + set, "atom.add.u32 r1, [data], 0;", ""), "k.cu:1");
  expect_verdict(1, 2, message(fence + set, poll, "", ".volatile"));
  expect_verdict(1, 2, message(set, poll, fence, ".volatile"), "volatile orders nothing");
}

TEST(Flags, ReleaseAndAcquireBelongToOneLocation) {
  const std::string release = "st.release.gpu.b32 [data], 1;";
  const std::string acquire = "ld.acquire.gpu.b32 r1, [data];";
  const std::string relaxed = "ld.relaxed.gpu.b32 r1, [data];";
  expect_verdict(1, 2, message(release, acquire, ""));
  expect_verdict(1, 2, message(release, relaxed, acquire));
  expect_verdict(1, 2, message(release, relaxed, "ld.acquire.gpu.b32 r1, [data+12];"), "k.cu:1");
  const std::string then_set = "st.relaxed.gpu.b32 [data], 1;";
  expect_verdict(1, 2, message("st.release.gpu.b32 [data], 0;" + then_set, acquire, ""));
  expect_verdict(1, 2, message("st.release.gpu.b32 [data+12], 0;" + then_set, acquire, ""),
                 "k.cu:1");
}

TEST(Locks, LackingAFenceInOneBlockRaceWhoeverGoesFirst) {
  const auto lock = [](const std::string& taken, const std::string& given) {
    return "setp.eq.u32 p1, bid, 0; l: atom.cas.b32 r0, [data], 0, 1; setp.ne.u32 p0, r0, 0; @p0 "
           "bra l;" +
           taken +
           "ld.volatile.b32 r1, [data+4]; add.u32 r1, r1, 1; st.volatile.b32 [data+4], r1;" + given;
  };
  const std::string unlock = "atom.exch.b32 r0, [data], 0;";
  expect_verdict(33, 3, lock("membar.gl;", "membar.gl;" + unlock));
  expect_verdict(33, 3, lock("membar.gl;", "membar.gl; st.volatile.b32 [data], 0;"));
  for (const std::string only : {"@p1 membar.gl;", "@!p1 membar.gl;"}) {
    expect_verdict(1, 2, lock(only, "membar.gl;" + unlock), "after the flag or lock is read");
    expect_verdict(1, 2, lock("membar.gl;", only + unlock), "k.cu:1");
  }
}

TEST(Locks, MayServeTicketsOrLookBeforeTheyTake) {
  const std::string work =
      "membar.gl; ld.b32 r1, [data+8]; add.u32 r1, r1, 1; st.b32 [data+8], r1; membar.gl;";
  expect_verdict(
      2, 3,
      "atom.add.u32 r0, [data], 1; l: ld.volatile.b32 r2, [data+4];"
      "setp.ne.u32 p0, r2, r0; @p0 bra l;" +
          work + "ld.volatile.b32 r3, [data+4]; add.u32 r3, r3, 1; st.volatile.b32 [data+4], r3;");
  expect_verdict(33, 2,
                 "l: ld.volatile.b32 r2, [data]; setp.ne.u32 p0, r2, 0; @p0 bra l;"
                 "atom.exch.b32 r0, [data], 1; setp.ne.u32 p1, r0, 0; @p1 bra l;" +
                     work + "st.volatile.b32 [data], 0;");
}

TEST(Flags, MayBePolledByOneThreadForItsBlock) {
  expect_verdict(64, 2, R"(setp.eq.u32 p0, tid, 0; setp.eq.u32 p1, bid, 0; @p1 bra l;
      @p0 st.volatile.b32 [data], 1; ret;
      l: @p0 ld.volatile.b32 r0, [data]; @p0 st.shared.b32 [smem], r0; bar.sync 0;
      ld.shared.b32 r1, [smem]; bar.sync 0; setp.eq.u32 p2, r1, 0; @p2 bra l;)");
}

TEST(Locks, TheSecondOpinionLeavesTheResultsOfTheAskedSchedule) {
  const Words got = Rig{1, 3}.clean(R"(l: atom.acquire.gpu.cas.b32 r0, [data], 0, 1;
      setp.ne.u32 p0, r0, 0; @p0 bra l;
      ld.b32 r1, [data+4]; mad.lo.u32 r1, r1, 10, bid; st.b32 [data+4], r1;
      st.release.gpu.b32 [data], 0;)");
  EXPECT_EQ(got, (Words{0, 12, 0}));
}

TEST(Tickets, TheLastBlockMayReadWhatTheOthersFencedAndResetTheCounter) {
  const auto last_block = [](const std::string& fence, const std::string& draw, int last = 2) {
    return fmt::format(
        "st.b32 [mine+4], 1; {} bar.sync 0; setp.eq.u32 p0, tid, 0; mov.u32 r0, 9; @p0 {} r0, "
        "[data], 1;"
        "setp.eq.u32 p1, r0, {}; bar.red.or.pred p1, 0, p1; @!p1 ret;\n"
        "ld.b32 r1, [data+8]; ld.b32 r2, [data+24]; add.u32 r1, r1, r2; @p0 st.b32 [data+32], r1;\n"
        "@p0 st.b32 [data], 0;",
        fence, draw, last);
  };
  expect_verdict(2, 3, last_block("membar.gl;", "atom.add.u32"));
  expect_verdict(2, 3, last_block("", "atom.add.u32"), "k.cu:2");
  expect_verdict(2, 3, last_block("setp.eq.u32 p0, tid, 0; @p0 membar.gl;", "atom.add.u32"),
                 "k.cu:2");
  expect_verdict(2, 3, last_block("membar.gl;", "atom.relaxed.gpu.add.u32"), "k.cu:2");
  expect_verdict(2, 3, last_block("membar.gl;", "atom.cta.add.u32"), "block scope");
  expect_verdict(2, 3, last_block("membar.gl;", "atom.add.u32", 1), "k.cu:3");
}

TEST(Tickets, OnlyTheLastLaneMayResetTheCounter) {
  const std::string draw = "atom.add.u32 r0, [data], 1; setp.eq.u32 p0, r0, ";
  expect_verdict(32, 1, draw + "31; @p0 st.b32 [data], 0;");
  expect_verdict(32, 1, draw + "30; @p0 st.b32 [data], 0;", "atomic access");
}

TEST(Atomics, OfBlockScopeRaceWithAnyOfAnotherBlock) {
  const std::string wide =
      "setp.eq.u32 p0, tid, 0; @p0 atom.add.u32 r0, [data], 1; @p0 st.b32 [mine+4], r0;";
  const std::string narrow =
      "mad.lo.u32 r1, bid, 2, tid; setp.eq.u32 p1, r1, 3; @p1 red.cta.add.u32 [data], 1;";
  expect_verdict(2, 2, wide + narrow, "block scope");
  expect_verdict(4, 1, wide + narrow);
}

TEST(Volatile, IsNoAtomic) {
  expect_verdict(1, 2, "ld.volatile.b32 r0, [data]; add.u32 r0, r0, 1; st.volatile.b32 [data], r0;",
                 "volatile orders nothing");
  expect_verdict(1, 2, "st.volatile.b32 [data], bid;", "volatile orders nothing");
  expect_verdict(1, 2, "red.add.u32 [data], 1; ld.volatile.b32 r0, [data]; st.b32 [mine+4], r0;",
                 "volatile orders nothing");
  // A look at a flag, and a value that is packed with its flag.
  expect_verdict(
      1, 2,
      "ld.volatile.b32 r0, [data]; setp.ne.u32 p0, r0, 0; @p0 ret; st.volatile.b32 [data], 1;");
  expect_verdict(1, 4, R"(mov.u32 r0, 1; setp.eq.u32 p0, bid, 0; @p0 bra go;
      ld.volatile.b32 r0, [mine+-4]; setp.ne.u32 p0, r0, 0; @p0 bra go;
      l: ld.volatile.b32 r0, [mine+-4]; setp.eq.u32 p0, r0, 0; @p0 bra l;
      go: add.u32 r0, r0, 1; st.volatile.b32 [mine], r0;)");
}

TEST(Volatile, ThatDecidesOnceInSharedMemoryIsAFlagOnlyBeforeAFence) {
  const auto look = [](const std::string& write, const std::string& then) {
    return "st.shared.b32 [slot], 0; bar.sync 0; setp.eq.u32 p0, tid, 40; @p0 " + write +
           " [smem], 1; ld.volatile.shared.b32 r0, [smem]; setp.eq.u32 p1, r0, 0; @p1 ret;" + then;
  };
  expect_verdict(64, 1, look("st.volatile.shared.b32", ""), "volatile orders nothing");
  expect_verdict(64, 1, look("st.volatile.shared.b32", "membar.cta;"));
  expect_verdict(64, 1, look("red.shared.max.u32", ""));
}

TEST(Flags, MayBeHeldByOneLaneForThoseThatItShufflesWith) {
  const auto body = [](const std::string& before, const std::string& after) {
    return "setp.eq.u32 p0, tid, 0; setp.eq.u32 p1, bid, 1; @p1 bra wait; ld.b32 r0, [data+4];" +
           before +
           "st.b32 [mine+8], r0; @p0 st.release.gpu.b32 [data], 1; ret;"
           "wait: @!p0 bra on; l: ld.acquire.gpu.b32 r1, [data]; setp.eq.u32 p2, r1, 0; @p2 bra l; "
           "on:" +
           after + "@!p0 st.b32 [data+4], 1;";
  };
  const std::string shuffle = "shfl.sync.idx.b32 r2, tid, 0, 31, 3;";
  expect_verdict(2, 2, body(shuffle, shuffle));
  expect_verdict(2, 2, body("", shuffle), "k.cu:1");
  expect_verdict(2, 2, body(shuffle, ""), "k.cu:1");
}

TEST(ReadOnlyCache, MayNotHoldWhatTheKernelWrites) {
  const std::string store = "st.b32 [mine], 1;";
  const std::string load = "ld.global.nc.b32 r0, [mine]; st.b32 [mine+4], r0;";
  EXPECT_THAT(Rig{}.run(store + "bar.sync 0;" + load, Words(2)).texts(),
              testing::ElementsAre(HasSubstr("read-only cache")));
  EXPECT_THAT(Rig{}.note(load + store, Words(2)), HasSubstr("write to read-only data"));
}

}  // namespace
}  // namespace adjudge::emulator
