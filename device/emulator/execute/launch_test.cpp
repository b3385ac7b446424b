// Loading, launching, and the promise that threads of the host change nothing.
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <bit>
#include <random>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

TEST(Loading, TakesAShortPointerToAParameter) {
  EXPECT_EQ(Rig{}.clean(R"(mov.b32 r0, arg; ld.param.b64 d0, [r0]; st.b32 [d0], 7;
      cvt.u64.u32 d1, r0; cvta.param.u64 d1, d1; ld.b64 d1, [d1]; st.b32 [d1+4], 8;)",
                        Words(2)),
            (Words{7, 8}));
}

TEST(Loading, NamesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"multimem.st;", "multimem.st: the emulator does not know this instruction"},
      {"add.rq.f32 r0, r0, r0;", "does not know the modifier .rq"},
      {"add.s32 r0, r0;", "too few operands"},
      {"add.s32 r0, r0, r0, r0;", "too many operands"},
      {"add.s32 r32, r0, r0;", "'r32' is not a declared register"},
      {"add.s64 r0, d0, d0;", "'r0' is a .b32 register, where .s64 is needed"},
      {"mov.u32 r0, %pm9;", "'%pm9' is not declared"},
      {"bra nowhere;", "'nowhere' is not a declared label"},
      {"ld.param.u64 d0, [arg+4];", "beyond the parameters"},
      {"ld.v4.b32 {r0, r1}, [data];", "a vector of 4"},
      {"mov.u32 r0, 12ab;", "'12ab' is not a number"},
      {"mov.u32 r0 1;", "expected ';', found '1'"},
  };
  for (const auto& [code, cause] : cases) {
    EXPECT_THAT([&] { Module(kernel_around(code)); },
                ThrowsMessage<Error>(testing::AllOf(HasSubstr("PTX line 8: "), HasSubstr(cause))));
  }
  EXPECT_THAT(
      [] {
        Module(
            "\x7f"
            "ELF");
      },
      ThrowsMessage<Error>(HasSubstr("cannot appear in PTX")));
  EXPECT_THAT([] { Module(""); }, ThrowsMessage<Error>(HasSubstr("'.version'")));
}

TEST(Loading, RefusesOnlyTheKernelsThatCanReachWhatItDoesNotKnow) {
  const Module module(R"(.version 9.0 .target sm_80 .extern .global .b32 elsewhere;
      .func odd() { multimem.st; }
      .entry calls() { call odd; }
      .entry declares() { { .reg .b128 r; } }
      .entry names() { st.global.b32 [elsewhere], 0; }
      .entry whole() { })");
  EXPECT_THAT(Machine().launch(module, {.entry = "whole"}).findings, IsEmpty());
  for (const auto& [entry, cause] : {std::pair("calls", "PTX line 2: multimem.st"),
                                     {"declares", "PTX line 4: expected a known type"},
                                     {"names", "'elsewhere' is defined in another module"}}) {
    EXPECT_THAT([&] { Machine().launch(module, {.entry = entry}); },
                ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(Loading, DamagedTextIsRefusedOrRunsSafely) {
  const std::string body =
      R"(.local .b8 a[16]; .param .b32 x; l: add.u32 r0, r0, 1; st.local.b32 [a+4], r0;
      ld.shared.v2.b32 {r1, r2}, [smem+8]; shfl.sync.up.b32 r1|p1, r1, 1, 0, -1; st.param.b32 [x], r0; call f, (x);
      ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r1, r2}, [smem]; cp.async.ca.shared.global [slot], [mine], 4, 2;
      setp.lt.u32 p0, r0, 4; @p0 bra l; bar.sync 0; mov.b64 {r3, r4}, data; atom.add.u32 r5, [g+4], r3;)";
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must repeat.
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Rig rig{32, 1, ".global .u32 g[2] = {1, 2}; .func f(.param .b32 y) { ret; }"};
    rig.launch.budget = 10000;
    std::string damaged = body;
    damaged.replace(random() % body.size(), random() % 4,
                    body.substr(random() % body.size(), random() % 4));
    try {
      rig.run(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
  EXPECT_LT(refused, 1900);
}

TEST(Launching, RefusesWhatAGpuWould) {
  const Module module(R"(.version 9.0 .target sm_80
      .entry a(.param .u32 n) .maxntid 64, 2 { .shared .b8 s[1024]; st.shared.b8 [s], 0; }
      .entry b() .reqntid 32 { })");
  const std::vector<std::byte> word(4), wide(8);
  const auto refuses = [&](const Launch& launch, const char* cause) {
    EXPECT_THAT([&] { Machine().launch(module, launch); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  refuses({.entry = "c"}, "no kernel named 'c'; the module has a, b");
  refuses({.entry = "a"}, "takes 1 arguments");
  refuses({.entry = "a", .arguments = {&wide, 1}}, "takes 4 bytes, but was given 8");
  refuses({.entry = "a", .block = {129, 1, 1}}, "more than the 128 threads");
  refuses({.entry = "a", .grid = {0, 1, 1}}, "a grid of 0 x 1 x 1");
  refuses({.entry = "a", .grid = {1, 65536, 1}}, "a grid of");
  refuses({.entry = "b", .block = {16, 2, 1}}, "requires a block of 32 x 1 x 1");
  Launch most{.entry = "a",
              .shared_bytes = architecture_of(80).shared_bytes - 1024,
              .arguments = {&word, 1}};
  EXPECT_THAT(Machine().launch(module, most).findings, IsEmpty());
  ++most.shared_bytes;
  refuses(most, "bytes of shared memory");
  most.architecture = 90;
  most.shared_bytes = size_t{226} * 1024;
  EXPECT_THAT(Machine().launch(module, most).findings, IsEmpty());
  ++most.shared_bytes;
  refuses(most, "on sm_90 a block has at most 232448");
}

TEST(Launching, VariablesStartFromTheirInitialisersAndLastBetweenLaunches) {
  const Module module(kernel_around(
      R"(ld.global.u64 d0, [p]; atom.add.u32 r0, [d0], 1;
      ld.const.f32 r1, [c+4]; ld.global.u32 r2, [g+8]; st.v4.b32 [data], {r0, r1, r2, 0};)",
      ".global .u32 g[3] = {5, 7}; .global .u64 p = generic(g)+4; .const .f32 c[] = {1.0, 2.0};"));
  Machine machine;
  const uint64_t data = machine.allocate(16, "data");
  const auto bytes = std::as_bytes(std::span(&data, 1));
  const std::vector<std::byte> argument(bytes.begin(), bytes.end());
  for (const bool fuse : {false, true}) {
    EXPECT_THAT(
        machine.launch(module, {.entry = "k", .arguments = {&argument, 1}, .fuse = fuse}).findings,
        IsEmpty());
    Words got(3);
    machine.read(data, std::as_writable_bytes(std::span(got)));
    EXPECT_EQ(got, (Words{7U + fuse, 0x40000000, 0}));
  }
}

TEST(Launching, AHugeBufferCostsOnlyWhatTheChosenBlocksTouch) {
  Rig rig{256, 100 << 20};
  const uint32_t pattern = 5;
  const uint64_t data = rig.machine.allocate_filled(uint64_t{100} << 30,
                                                    std::as_bytes(std::span(&pattern, 1)), "big");
  const uint64_t far = 99 << 20;
  rig.launch.blocks = {{far, far + 8}, {0, 1}};
  EXPECT_THAT(rig.run_at("mad.wide.u32 d0, bid, 1024, data; mad.wide.u32 d0, tid, 4, d0;"
                         "ld.b32 r0, [d0]; add.u32 r0, r0, bid; st.b32 [d0], r0;",
                         data)
                  .findings,
              IsEmpty());
  EXPECT_EQ(rig.machine.touched(data), (std::vector<Interval>{{far * 1024, (far + 8) * 1024}}));
  Words edge(2);
  rig.machine.read(data + far * 1024 - 4, std::as_writable_bytes(std::span(edge)));
  EXPECT_EQ(edge, (Words{5, 5 + far}));
}

/// Large enough to be shared among cores.
Ran run_on(int cores, const std::string& body, uint64_t schedule = 0) {
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, cores);
  Rig rig{64, 600};
  rig.launch.schedule = schedule;
  rig.launch.count = true;
  return tbb::task_arena(cores).execute([&] {
    return rig.run("mov.u32 r9, 0; l: add.u32 r9, r9, 1; setp.lt.u32 p7, r9, 2; @p7 bra l;" + body);
  });
}

constexpr const char* kFloatSum =
    "mad.lo.u32 r0, bid, 77, tid; cvt.rn.f32.u32 r0, r0; sqrt.rn.f32 r0, r0; atom.add.f32 r1, "
    "[data], r0;";

TEST(Launching, ResultsAndFindingsAreTheSameOnAnyNumberOfCores) {
  const std::pair<const char*, size_t> kernels[] = {
      {kFloatSum, 0},
      {"ld.b32 r0, [mine]; add.u32 r0, r0, bid; st.b32 [mine], r0;", 0},
      {"atom.add.u32 r0, [data], 1; setp.ne.u64 p0, mine, data; @p0 st.b32 [mine], r0;", 0},
      {"st.b32 [mine], 4; red.add.u32 [mine], 3; ld.b32 r0, [mine]; mul.lo.u32 r0, r0, 2; st.b32 "
       "[mine], r0;",
       0},
      {"setp.eq.u32 p0, bid, 555; mov.u32 r0, 1; @p0 ld.b32 r0, [data]; ld.b32 r1, [mine]; add.u32 "
       "r1, r1, r0; "
       "st.b32 [mine], r1;",
       1},
      {"setp.eq.u32 p0, tid, bid; @p0 ret; st.shared.b32 [smem], 1; bar.sync 0; st.b32 [data], 3;",
       0},
      {"red.add.u32 [mine], 1; setp.eq.u32 p0, bid, 400; @p0 trap;", 1},
  };
  for (const auto& [body, findings] : kernels) {
    for (const uint64_t schedule : {0, 7}) {
      const Ran alone = run_on(1, body, schedule);
      const Ran shared = run_on(4, body, schedule);
      EXPECT_EQ(alone.findings.size(), findings) << body;
      EXPECT_EQ(shared.findings, alone.findings) << body;
      EXPECT_EQ(shared.notes, alone.notes) << body;
      EXPECT_TRUE(shared.data == alone.data) << body;
      EXPECT_EQ(shared.counts.instructions, alone.counts.instructions) << body;
    }
  }
}

TEST(Launching, TheScheduleReordersFloatAtomics) {
  EXPECT_NE(run_on(1, kFloatSum, 1).data[0], run_on(1, kFloatSum, 2).data[0]);
}

TEST(Atomics, KnownAnswers) {
  EXPECT_EQ(
      Rig{40}.clean(
          R"(red.inc.u32 [data], 6; red.dec.u32 [data+4], 6; sub.u32 r0, 5, tid; red.min.s32 [data+8], r0;
      red.xor.b32 [data+12], 8; red.add.noftz.f16x2 [data+16], 0x3c000001;)",
          Words(5)),
      (Words{5, 2, uint32_t(-34), 0, 0x51000028}));
}

TEST(Atomics, FlushSubnormalsInGlobalMemoryOnly) {
  EXPECT_EQ(
      Rig{}.clean(R"(red.add.f32 [data], 0f00000003; st.shared.b32 [smem], 1; cvt.u64.u32 d0, smem;
      cvta.shared.u64 d0, d0; red.add.f32 [d0], 0f00000003; ld.b32 r0, [d0]; st.b32 [data+4], r0;)",
                  {1, 0}),
      (Words{0, 4}));
}

TEST(Counting, InstructionsSectorsAndBankConflicts) {
  const auto counts = [](const std::string& body) {
    Rig rig{32};
    rig.launch.count = true;
    return rig.run(body, Words(1024)).counts;
  };
  const auto conflicts = [&](int stride, const std::string& load) {
    return counts("mad.lo.u32 r0, tid, " + std::to_string(stride) + ", smem; ld.shared." + load +
                  ", [r0];")
        .bank_conflicts;
  };
  EXPECT_EQ(counts("add.ftz.sat.f32 r0, r0, r0; ld.b32 r0, [data];").instructions,
            counts("").instructions + 2);
  EXPECT_EQ(counts("ld.b32 r0, [data];").sectors, 1U);
  EXPECT_EQ(counts("st.b32 [mine+4], 0;").sectors, 5U);
  EXPECT_EQ(counts("mad.wide.u32 d0, tid, 128, data; ld.b32 r0, [d0];").sectors, 32U);
  EXPECT_EQ(conflicts(0, "b32 r1"), 0U);
  EXPECT_EQ(conflicts(1, "b8 r1"), 0U);
  EXPECT_EQ(conflicts(12, "b32 r1"), 0U);
  EXPECT_EQ(conflicts(8, "b32 r1"), 1U);
  EXPECT_EQ(conflicts(128, "b32 r1"), 31U);
  EXPECT_EQ(conflicts(8, "b64 d1"), 0U);
  EXPECT_EQ(conflicts(16, "v2.b64 {d1, d2}"), 0U);
  EXPECT_EQ(conflicts(128, "v2.b64 {d1, d2}"), 28U);
}

}  // namespace
}  // namespace adjudge::emulator
