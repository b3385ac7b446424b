// The lives of buffers, borrowed memory, the heap, and alloca.
#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kHeapFunctions =
    ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);";

std::string heap_allocate(const std::string& into, int bytes) {
  return "{ .param .b64 n; .param .b64 r; st.param.b64 [n], " + std::to_string(bytes) +
         "; call (r), malloc, (n); ld.param.b64 " + into + ", [r]; }";
}

std::string heap_free(const std::string& address) {
  return "{ .param .b64 p; st.param.b64 [p], " + address + "; call free, (p); }";
}

TEST(Buffers, AFreedOneIsRememberedUntilItsAddressIsGivenOutAgain) {
  Rig rig;
  const uint64_t first = rig.machine.allocate(8, "first");
  rig.machine.free(first, "the test");
  rig.machine.release(first);
  const Result stale = rig.run_at("st.b32 [data+4], 1;", first);
  ASSERT_EQ(stale.findings.size(), 1);
  EXPECT_EQ(stale.findings[0].kind, "use-after-free");
  EXPECT_THAT(stale.findings[0].text, HasSubstr("offset 4 of 'first' (8 bytes)"));
  EXPECT_THAT(stale.findings[0].text, HasSubstr("freed by the test"));
  int others = 0;
  for (uint64_t next = 0; others < 100'000 && (next = rig.machine.allocate(1, "")) != first;
       ++others) {
    rig.machine.release(next);
  }
  EXPECT_EQ(others, 65536);
}

TEST(Buffers, EachLaneFindsItsPageUnwritten) {
  Rig rig{32};
  rig.initialised = false;
  const Ran ran = rig.run("mad.wide.u32 d0, tid, 4096, data; st.b32 [d0], tid;", Words(32 * 1024));
  EXPECT_EQ(ran.data, words(32 * 1024, [](uint32_t i) { return i % 1024 ? ~0U : i / 1024; }));
  EXPECT_THAT(rig.finding("mad.wide.u32 d0, tid, 4096, data; setp.eq.u32 p0, tid, 0;"
                          "@p0 st.b32 [d0], 1; ld.b32 r0, [d0]; st.b32 [d0], r0;",
                          Words(32 * 1024)),
              HasSubstr("uninitialised read of 4 bytes at offset 4096"));
}

TEST(Buffers, BorrowedMemoryHasExactBoundsAtTheHostsAddress) {
  Rig rig{4};
  alignas(16) std::array<uint32_t, 8> host{};
  const auto address = reinterpret_cast<uint64_t>(host.data());
  rig.machine.adopt(address, 16, {reinterpret_cast<std::byte*>(host.data())}, "host", 16);
  EXPECT_THAT(rig.run_at("st.b32 [mine], tid;", address).findings, IsEmpty());
  EXPECT_THAT(host, ElementsAre(0, 1, 2, 3, 0, 0, 0, 0));
  EXPECT_THAT(rig.run_at("st.b32 [mine+4], tid;", address).findings.at(0).text,
              HasSubstr("out-of-bounds write of 4 bytes at offset 16 of 'host' (16 bytes)"));
  rig.machine.release(address);
  EXPECT_THAT(rig.run_at("st.b32 [mine], tid;", address).findings.at(0).text,
              HasSubstr("pageable"));
}

TEST(Heap, ItsBlocksHaveExactBoundsAndLives) {
  Rig rig;
  rig.before = kHeapFunctions;
  const std::string taken = heap_allocate("d0", 6);
  const std::string freed = taken + "\n" + heap_free("d0") + "\n";
  EXPECT_THAT(rig.clean(taken + "st.b32 [d0], 7; ld.b32 r0, [d0]; st.b32 [data], r0;" +
                        heap_free("d0") + heap_free("0")),
              ElementsAre(7));
  EXPECT_THAT(rig.finding(taken + "st.b32 [d0+4], 7;"),
              HasSubstr("offset 4 of 'malloc at k.cu:1' (6 bytes)"));
  EXPECT_THAT(rig.finding(taken + "ld.b32 r0, [d0]; st.b32 [data], r0;"),
              HasSubstr("uninitialised"));
  EXPECT_THAT(rig.finding(freed + "st.b32 [d0], 7;"), HasSubstr("it was freed by free at k.cu:2"));
  EXPECT_THAT(rig.finding(freed + heap_free("d0")), HasSubstr("k.cu:3: double free"));
  EXPECT_THAT(rig.finding(heap_free("data")), HasSubstr("invalid free of 'data'"));
  EXPECT_THAT(rig.finding(taken + "add.u64 d0, d0, 4;" + heap_free("d0")),
              HasSubstr("invalid free at offset 4"));
}

TEST(Heap, ALaunchThatIsRunAgainKeepsTheBlocksOfItsFirstRun) {
  Rig rig{1, 3};
  rig.before = kHeapFunctions;
  rig.machine.limit_heap(48);
  // Each block replaces the heap's one live block, under a lock, which asks for a second order.
  const std::string body =
      "l: atom.acquire.gpu.cas.b32 r0, [data], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra l;" +
      heap_allocate("d0", 16) + "st.b32 [d0], bid; ld.b64 d1, [data+8]; st.b64 [data+8], d0;" +
      heap_free("d1") + "st.release.gpu.b32 [data], 0;";
  Words data(4);
  for (int launch = 0; launch < 4; ++launch) {
    data = rig.clean(body, data);
    Words held(1);
    rig.machine.read(uint64_t{data[3]} << 32 | data[2], std::as_writable_bytes(std::span(held)));
    EXPECT_THAT(held, ElementsAre(2));
  }
}

TEST(Stack, EachLaneHasWhatItAskedFor) {
  Rig rig{3};
  const std::string taken =
      "stacksave.u64 d2; mad.wide.u32 d0, tid, 4, 4; alloca.u64 d1, d0, 16; add.u64 d3, d1, d0;";
  EXPECT_THAT(rig.clean(taken + "alloca.u32 r1, 4; st.local.b32 [d3+-4], tid; st.local.b32 [r1], 9;"
                                "cvta.local.u64 d3, d3; ld.b32 r0, [d3+-4]; st.b32 [mine], r0;"),
              ElementsAre(0, 1, 2));
  EXPECT_THAT(rig.finding(taken + "st.local.b32 [d1+4], 0;"),
              HasSubstr("offset 4 of memory from alloca (4 bytes)"));
  EXPECT_THAT(rig.finding(taken + "stackrestore.u64 d2; st.local.b32 [d1], 0;"),
              HasSubstr("out-of-bounds"));
  rig.clean("mov.u32 r0, 0; l:" + taken +
            "stackrestore.u64 d2; add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 3000; @p0 bra l;");
}

}  // namespace
}  // namespace adjudge::emulator
