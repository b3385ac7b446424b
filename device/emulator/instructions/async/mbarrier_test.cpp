#include "device/emulator/instructions/async/rig_test.hpp"

namespace adjudge::emulator {
namespace {

/// Warp 0 fills shared memory and arrives. Warp 1 waits, and reads it back to front.
std::string hand_over(int count, const std::string& arrival,
                      const std::string& waiting = wait_on("full")) {
  return set_up("full", count) +
         "bar.sync 0; setp.ge.u32 p0, tid, 32; @p0 bra take;\n"
         "st.shared.u32 [own], tid;\n" +
         arrival + " ret;\ntake:" + waiting +
         "\nsub.u32 r0, 63, tid; mad.lo.u32 r0, r0, 4, big; ld.shared.u32 r1, [r0];"
         "st.global.u32 [mine], r1;";
}

const std::string kArrive = "mbarrier.arrive.shared.b64 _, [full];";

TEST(Mbarrier, OrdersThoseThatArriveWithThoseThatWait) {
  HopperRig rig(64);
  EXPECT_EQ(rig.right(hand_over(32, kArrive), Words(64)),
            words(64, [](uint32_t i) { return i < 32 ? 0 : 63 - i; }));
  rig.right(hand_over(1, "bar.warp.sync -1; @first " + kArrive));
  rig.wrong(hand_over(1, "@first " + kArrive), "An mbarrier orders only the threads that arrive");
  rig.wrong(hand_over(32, kArrive, ""), "data race");
}

TEST(Mbarrier, RelaxedFormsNeedTheirFences) {
  HopperRig rig(64);
  const std::string arrive = "mbarrier.arrive.relaxed.cta.shared.b64 _, [full];";
  const std::string relaxed = wait_on("full", "0", ".relaxed.cluster");
  rig.right(hand_over(32, "fence.release.sync_restrict::shared::cta.cluster;" + arrive,
                      relaxed + "fence.acquire.sync_restrict::shared::cluster.cluster;"));
  rig.wrong(hand_over(32, arrive), "data race");
  rig.wrong(hand_over(32, kArrive, relaxed), "a .relaxed wait needs a fence");
}

TEST(Mbarrier, RunsTheFormsOfSm80) {
  Rig rig{2};
  rig.before = ".shared .b64 gate;";
  EXPECT_EQ(rig.clean(R"(setp.eq.u32 p0, tid, 0; cvta.shared.u64 d0, gate;
      @p0 mbarrier.init.b64 [d0], 7; bar.sync 0;
      @p0 mbarrier.arrive.noComplete.b64 d1, [d0], 2; bar.sync 0;
      @!p0 mbarrier.arrive_drop.noComplete.shared.b64 d1, [gate], 3; bar.sync 0;
      mbarrier.pending_count.b64 r0, d1; mbarrier.arrive.b64 d1, [d0];
      spin: mbarrier.test_wait.b64 p1, [d0], d1; @!p1 bra spin; bar.sync 0;
      mbarrier.arrive.noComplete.b64 d1, [d0], 1; mbarrier.pending_count.b64 r1, d1;
      mad.lo.u32 r0, r0, 10, r1; st.global.u32 [mine], r0; bar.sync 0; @p0 mbarrier.inval.b64 [d0];)"),
            (Words{74, 53}));
  EXPECT_THROW(rig.run("mbarrier.expect_tx.shared.b64 [gate], 16;"), Error);
}

TEST(Mbarrier, MustBeInitialisedFirstAndGivenUpLast) {
  HopperRig rig(64);
  const std::string kernel = set_up("full", 64) + "bar.sync 0;" + kArrive + wait_on("full") +
                             "bar.sync 1; @first mbarrier.inval.shared.b64 [full];";
  rig.right(kernel);
  rig.wrong(without(kernel, "bar.sync 0;"), "nothing orders it after the mbarrier.init at k.cu:1");
  rig.wrong(without(kernel, set_up("full", 64)), "an mbarrier that is not initialised");
  rig.wrong(without(kernel, "bar.sync 1;"), "early invalidation of the mbarrier");
  rig.wrong(without(kernel, "bar.sync 0;", "@first st.shared.u32 [full], 0; bar.sync 0;"),
            "overwritten");
}

TEST(Mbarrier, ADeadlockNamesTheBarrierAndWhoIsMissing) {
  HopperRig rig(64);
  EXPECT_EQ(rig.finding(rig.whole(hand_over(32, "@!first " + kArrive))),
            "k.cu:4: deadlock: an endless wait for phase 0 of the mbarrier at offset 0 of shared "
            "'full', by thread (32,0,0) of block (0,0,0); it has 31 of 32 arrivals; 33 threads of "
            "its block did not arrive, such as thread (0,0,0) of block (0,0,0), which has exited");
  rig.wrong(set_up("full", 65) + "bar.sync 0;" + kArrive + wait_on("full"),
            "its count may be too large");
  rig.wrong(set_up("full", 64) + "bar.sync 0;" + kArrive + wait_on("full") + wait_on("full", "1"),
            "a wait for phase 0 would pass with parity 0");
}

TEST(Mbarrier, ADeadlockIsFoundInALoopThatReadsTheClock) {
  HopperRig rig(32);
  rig.wrong(
      set_up("full", 33) + "bar.sync 0;" + kArrive +
          "mov.u64 d0, %globaltimer; spin: mbarrier.test_wait.parity.shared.b64 p0, [full], 0;"
          "@p0 ret; mov.u64 d1, %globaltimer; sub.u64 d1, d1, d0; cvt.u32.u64 r0, d1;"
          "nanosleep.u32 r0; bra spin;",
      "it has 32 of 33 arrivals");
}

TEST(Mbarrier, AWaitMayTimeOut) {
  HopperRig rig(1);
  EXPECT_EQ(rig.right(set_up("full", 1) +
                          "mov.u64 d0, %globaltimer; add.u64 d0, d0, 5000000000;"
                          "spin: mbarrier.try_wait.parity.shared.b64 p0, [full], 0, 1000; @p0 ret;"
                          "mov.u64 d1, %globaltimer; setp.lt.u64 p0, d1, d0; @p0 bra spin;"
                          "st.global.u32 [mine], 7;",
                      {0}),
            Words{7});
}

TEST(Mbarrier, AWaitDoesNotSpin) {
  HopperRig rig(64);
  rig.launch.count = true;
  const auto instructions = [&](const std::string& waiting) {
    return rig
        .run(rig.whole(set_up("full", 32) + "bar.sync 0; setp.ge.u32 p0, tid, 32; @p0 bra work;" +
                       waiting +
                       "ret; work: mov.u32 r0, 0; more: add.u32 r0, r0, 1;"
                       "setp.lt.u32 p0, r0, 9999; @p0 bra more;" +
                       kArrive))
        .counts.instructions;
  };
  EXPECT_LE(instructions(wait_on("full")), instructions("") + 6);
}

TEST(Mbarrier, FindsCountsAndParitiesThatOnlyThisScheduleForgives) {
  HopperRig rig(64);
  rig.wrong(hand_over(16, kArrive, ""), "this arrival may count in phase 0 or 1");
  rig.wrong(hand_over(1, "mbarrier.arrive.shared.b64 _, [full], 2;"), "too many arrivals");
  // Warp 1 skips two phases, which parity cannot tell from none.
  std::string rounds;
  for (const std::string parity : {"0", "1", "0"}) rounds += kArrive + wait_on("full", parity);
  rig.wrong(hand_over(32, rounds), "this wait may pass before phase 1 or after phase 2");
}

TEST(Mbarrier, TracksCpAsync) {
  HopperRig rig(64);
  const std::string read =
      "xor.b32 r0, own, 252; ld.shared.u32 r1, [r0]; st.global.u32 [mine+256], r1;";
  const std::string copy = "bar.sync 0; cp.async.ca.shared.global [own], [mine], 4;";
  const std::string track = "cp.async.mbarrier.arrive.shared.b64 [full];";
  const std::string kernel = set_up("full", 64) + copy + track + kArrive + wait_on("full") + read;
  const Words data = words(128, [](uint32_t i) { return i; });
  EXPECT_EQ(rig.right(kernel, data), words(128, [](uint32_t i) { return i < 64 ? i : 127 - i; }));
  const std::string counted =
      without(kernel, track + kArrive, "cp.async.mbarrier.arrive.noinc.shared.b64 [full];");
  rig.right(counted);
  rig.right(without(kernel, wait_on("full"), "cp.async.wait_all; bar.sync 0;"));
  rig.wrong(without(kernel, track), "before the wait for");
  rig.wrong(without(kernel, wait_on("full"), "bar.sync 0;"),
            "a wait for the phase of its mbarrier");
  // That arrival is for the copies alone.
  rig.wrong(
      without(counted, "cp.async.ca.shared.global [own], [mine], 4;", "st.shared.u32 [own], 1;"),
      "data race");
}

TEST(Elect, ChoosesOneLaneOfItsMask) {
  HopperRig rig(4);
  EXPECT_EQ(rig.right("setmaxnreg.dec.sync.aligned.u32 40; griddepcontrol.wait; @first ret;"
                      "elect.sync r0|p0, 14; selp.u32 r1, 10, 0, p0; add.u32 r0, r0, r1;"
                      "st.global.u32 [mine], r0;",
                      Words(4)),
            (Words{0, 11, 1, 1}));
}

}  // namespace
}  // namespace adjudge::emulator
