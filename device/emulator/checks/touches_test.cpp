#include <fmt/format.h>

#include <random>

#include "device/emulator/rig_test.hpp"
#include "device/emulator/touch.hpp"

namespace adjudge::emulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct TouchRig : Rig {
  TouchRig(uint32_t its_threads, uint32_t its_blocks) : Rig{its_threads, its_blocks} {
    launch.touches = &touches;
  }
  std::vector<Touch> touches;
};

TEST(Touches, AreTheBytesThatEachLineUses) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (int trial = 0; trial < 40; ++trial) {
    const uint32_t size = 1 << random() % 3, step = random() % 4 * (trial % 5 == 0 ? 129 : 1);
    const uint32_t wrap = 1 + random() % 3000, skipped = 2 + random() % 40;
    // The first is large enough for several cores, and is taken back when it writes what it read.
    TouchRig rig(96, trial == 0 ? 9000 : 3);
    const uint32_t threads = rig.threads * rig.blocks;
    const uint64_t data =
        rig.machine.allocate_filled(4 * threads + 12000, std::array{std::byte{}}, "data");
    const Result result = rig.run_at(
        fmt::format("mad.lo.u32 r0, bid, 96, tid; rem.u32 r1, r0, {}; setp.ne.u32 p0, r1, 0;"
                    "mul.lo.u32 r0, r0, {}; rem.u32 r0, r0, {}; mad.wide.u32 d0, r0, {}, data;"
                    "@p0 ld.u{} r2, [d0];\nst.u32 [mine+12000], r1;",
                    skipped, step, wrap, size, 8 * size),
        data);
    ASSERT_THAT(result.findings, testing::IsEmpty());
    std::vector<bool> expected(12000), seen(12000);
    for (uint32_t thread = 0; thread < threads; ++thread) {
      if (thread % skipped != 0)
        std::fill_n(expected.begin() + thread * step % wrap * size, size, true);
    }
    ASSERT_EQ(rig.touches.size(), 2);
    for (const auto& [begin, end] : rig.touches[0].bytes)
      std::fill_n(seen.begin() + int64_t(begin - data), end - begin, true);
    EXPECT_EQ(seen, expected) << trial;
    EXPECT_EQ(rig.touches[1].place, "k.cu:2");
    EXPECT_TRUE(rig.touches[1].writes && !rig.touches[0].writes && !rig.touches[1].constant);
    EXPECT_THAT(rig.touches[1].bytes,
                ElementsAre(Interval{data + 12000, data + 12000 + 4 * threads}));
  }
}

TEST(Touches, TellAtomicsFlagsAndConstants) {
  TouchRig rig(1, 1);
  rig.clean(
      "red.add.u32 [data], 1;\nred.cta.add.u32 [data], 1;\nred.sys.add.u32 [data], 1;\n"
      "l: ld.volatile.u32 r0, [data]; setp.eq.u32 p0, r0, 0; @p0 bra l;\nst.u32 [data], 7;");
  std::vector<std::array<bool, 3>> ways;
  ways.reserve(rig.touches.size());
  for (const Touch& each : rig.touches) ways.push_back({each.strong, each.system, each.polls});
  EXPECT_EQ(ways, (decltype(ways){
                      {true, false, false}, {}, {true, true, false}, {true, true, true}, {}}));
  EXPECT_EQ(rig.touches.back().constant, 7);
}

TEST(Waits, ForTheHostAreTakenBackAndThenGoOn) {
  alignas(16) std::array<uint32_t, 4> shared{};
  Rig rig;
  const uint64_t data =
      rig.machine.adopt(0, sizeof shared, {reinterpret_cast<std::byte*>(&shared)}, "data");
  const std::string body =
      "red.add.u32 [data], 1; l: ld.volatile.u32 r0, [data+4]; setp.eq.u32 p0, r0, 0; @p0 bra l;";
  rig.launch.runs_alone = false;
  // Another thread writes the same page while it runs.
  rig.blocks = 2;
  rig.launch.progress = [&](uint64_t started) { shared[2] += started; };
  EXPECT_THROW(rig.run_at(body, data), MustWait);
  EXPECT_THAT(shared, ElementsAre(0, 0, 1, 0));

  rig.launch.wait_until = [&](const auto& holds) { return holds(); };
  EXPECT_THAT(rig.run_at(body, data).findings.at(0).text, HasSubstr("deadlock"));
  rig.launch.wait_until = [&](const auto& holds) { return shared[1] = shared[0], holds(); };
  EXPECT_THAT(rig.run_at(body, data).findings, testing::IsEmpty());
  EXPECT_EQ(shared[1], 4);
}

TEST(Clocks, SkipOnlyLoopsThatDoNothingButWait) {
  Rig rig;
  rig.launch.skips_delays = true;
  rig.launch.budget = 100000;
  rig.clean("l: setp.lt.u64 p0, %clock64, 9000000000; @p0 bra l;");
  EXPECT_THAT(rig.run("l: ld.volatile.u32 r0, [data]; setp.lt.u64 p0, %clock64, 900000; @p0 bra l;")
                  .unfinished,
              HasSubstr("budget"));
}

}  // namespace
}  // namespace adjudge::emulator
