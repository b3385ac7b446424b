#include "device/emulator/instructions/async/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// `r0` becomes the thread's word in the other block of two, and `r1` that block's `full`.
const std::string kOther =
    "xor.b32 r2, rank, 1; mapa.shared::cluster.u32 r0, own, r2; mapa.shared::cluster.u32 r1, full, "
    "r2;";

TEST(Cluster, NumbersItsBlocks) {
  Machine machine;
  const uint64_t address = machine.allocate(4 * 24, "data");
  std::vector<std::byte> argument(sizeof address);
  std::memcpy(argument.data(), &address, sizeof address);
  const Module module(without(
      kernel_around(
          "mad.lo.u32 r0, %ctaid.y, 4, bid; mad.wide.u32 mine, r0, 4, data;"
          "mad.lo.u32 r0, %clusterid.y, 10, %clusterid.x; mad.lo.u32 r0, r0, 10, %nclusterid.x;"
          "mad.lo.u32 r0, r0, 10, %cluster_ctaid.y; mad.lo.u32 r0, r0, 10, %cluster_nctarank;"
          "getctarank.shared::cluster.u32 r1, smem; mad.lo.u32 r0, r0, 10, r1;"
          "mov.pred p0, %is_explicit_cluster; @p0 st.global.u32 [mine], r0;",
          ".target sm_90"),
      "arg) {", "arg) .explicitcluster .reqnctapercluster 2, 3, 1 {"));
  Launch launch{.entry = "k", .grid = {4, 6, 1}, .arguments = {&argument, 1}, .architecture = 90};
  EXPECT_THAT(machine.launch(module, launch).findings, testing::IsEmpty());
  Words data(24);
  machine.read(address, std::as_writable_bytes(std::span(data)));
  EXPECT_EQ(data, words(24, [](uint32_t i) {
              const uint32_t x = i % 4, y = i / 4;
              return y / 3 * 100000 + x / 2 * 10000 + 2060 + y % 3 * 100 + y % 3 * 2 + x % 2;
            }));
  launch.grid = {4, 4, 1};
  EXPECT_THAT([&] { machine.launch(module, launch); },
              ThrowsMessage<Error>(HasSubstr("does not divide")));
  launch.cluster = {2, 2, 1};
  EXPECT_THAT([&] { machine.launch(module, launch); },
              ThrowsMessage<Error>(HasSubstr("requires a cluster of 2 x 3")));
}

TEST(Cluster, SharesMemoryBetweenItsBarriers) {
  HopperRig rig(64, 2);
  rig.blocks = 4;
  const std::string read = "ld.shared::cluster.u32 r3, [r0]; st.global.u32 [mine], r3;";
  const std::string kernel =
      kOther + "st.shared.u32 [own], bid;" + kClusterSync + read + kClusterSync;
  EXPECT_EQ(rig.right(kernel, Words(256)), words(256, [](uint32_t i) { return i / 64 ^ 1; }));
  rig.right(without(
      kernel, "ld.shared::cluster.u32 r3, [r0];",
      "cvt.u64.u32 d0, own; cvta.shared.u64 d0, d0; mapa.u64 d0, d0, r2;"
      "isspacep.shared p0, d0; @p0 trap; isspacep.shared::cluster p0, d0; @p0 ld.u32 r3, [d0];"));
  rig.right(without(kernel, "barrier.cluster.arrive;",
                    "fence.acq_rel.cluster; barrier.cluster.arrive.relaxed;"));
  rig.wrong(without(kernel, "arrive;", "arrive.relaxed;"), "a cluster.sync() between them");
  rig.wrong(without(kernel, "barrier.cluster.arrive;",
                    "fence.acq_rel.cta; barrier.cluster.arrive.relaxed;"),
            "data race");
  rig.wrong(without(kernel, read + kClusterSync, read), "shared memory that may have gone");
  rig.wrong(without(kernel, "ld.shared::cluster", "ld.shared"), "only .shared::cluster");
  rig.wrong(without(kernel, "rank, 1", "rank, 2"), "the cluster has only 2 blocks");
}

TEST(Cluster, ANeighbourMustHaveStarted) {
  HopperRig rig(64, 2);
  const std::string started = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;";
  const std::string kernel = kOther + started + "st.shared::cluster.u32 [r0], tid;" + kClusterSync;
  rig.right(kernel);
  rig.wrong(without(kernel, started), "that block need not have started");
}

TEST(Cluster, ItsBarrierNeedsEveryThreadThatIsLeft) {
  HopperRig rig(64, 2);
  rig.right("setp.eq.u32 p0, bid, 1; @p0 ret;" + kClusterSync);
  rig.wrong("barrier.cluster.wait;", "where it has not arrived itself");
  rig.wrong("barrier.cluster.arrive;" + kClusterSync, "a second arrival");
  rig.wrong("setp.gt.u32 p0, tid, 31; @p0 bar.sync 0;\n" + kClusterSync,
            "at the cluster's barrier for thread (32,0,0) of block (0,0,0), which waits at k.cu:1");
}

TEST(Cluster, ARemoteArrivalNeedsItsScopeToPassOnWrites) {
  HopperRig rig(32, 2);
  const std::string start =
      kOther + set_up("full", 32) +
      "fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;";
  const std::string arrive = "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r1];";
  const std::string waiting = wait_on("full", "0", ".acquire.cluster");
  const std::string kernel = start + "st.shared::cluster.u32 [r0], bid;" + arrive + waiting +
                             "ld.shared.u32 r3, [own]; st.global.u32 [mine], r3;";
  EXPECT_EQ(rig.right(kernel)[0], 1);
  rig.wrong(without(kernel, "arrive.release.cluster", "arrive"), "data race");
  rig.wrong(without(kernel, "fence.mbarrier_init.release.cluster;"), "early use of the mbarrier");
  rig.wrong(start + arrive, "may have gone");
}

TEST(Cluster, ScopeReachesItsOwnBlocksOnly) {
  HopperRig rig(1, 2);
  rig.blocks = 4;
  const auto flag = [](int reader, const std::string& scope) {
    return fmt::format(
        "setp.eq.u32 p0, bid, 0; @p0 st.global.u32 [data+4], 5; @p0 st.release.{1}.global.u32 "
        "[data], 1;"
        "setp.ne.u32 p0, bid, {0}; @p0 ret; spin: ld.acquire.{1}.global.u32 r0, [data];"
        "setp.eq.u32 p0, r0, 0; @p0 bra spin; ld.global.u32 r0, [data+4]; st.global.u32 [data+8], "
        "r0;",
        reader, scope);
  };
  EXPECT_EQ(rig.right(flag(1, "cluster"))[2], 5);
  rig.right(flag(2, "gpu"));
  rig.wrong(flag(2, "cluster"), "data race");
  rig.wrong(flag(1, "cta"), "data race");
}

TEST(Cluster, MulticastsAndWaitsForEveryReader) {
  HopperRig rig(32, 2);
  const auto round = [](const std::string& parity) {
    return "@first mbarrier.arrive.expect_tx.shared.b64 _, [full], 128; @first "
           "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
           "[r4], [d0], 64, [full], 3;" +
           wait_on("full", parity) + "ld.shared.u32 r3, [own]; st.global.u32 [mine+256], r3;";
  };
  const std::string remote = "mbarrier.arrive.shared::cluster.b64 _, [r1];";
  const std::string kernel =
      without(kOther, "full", "empty") + set_up("full", 1) + set_up("empty", 64) + kClusterSync +
      "mad.lo.u32 r4, rank, 64, big; mad.wide.u32 d0, rank, 64, data;" + round("0") +
      "mbarrier.arrive.shared.b64 _, [empty];" + remote + wait_on("empty") + round("1");
  EXPECT_EQ(rig.right(kernel, words(128, [](uint32_t i) { return i; })),
            words(128, [](uint32_t i) { return i < 64 ? i : i % 32; }));
  rig.wrong(without(without(kernel, remote), "[empty], 64", "[empty], 32"), "data race");
}

TEST(Cluster, StoresReducesAndCopiesToANeighbour) {
  HopperRig rig(4, 2);
  const auto send = [&](const std::string& how) {
    return kOther + set_up("full", 1) +
           "st.shared.u32 [own], 10; st.shared.u32 [own+16], bid; fence.proxy.async;" +
           kClusterSync + "@first mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;" + how +
           wait_on("full") + "ld.shared.u32 r3, [own]; st.global.u32 [mine], r3;";
  };
  const std::string manner = ".mbarrier::complete_tx::bytes";
  const std::string store =
      send("st.async.weak.shared::cluster" + manner + ".b32 [r0], bid, [r1];");
  EXPECT_EQ(rig.right(store, Words(8)), (Words{1, 1, 1, 1, 0, 0, 0, 0}));
  rig.wrong(without(store, wait_on("full"), kClusterSync), "before the wait for");
  rig.wrong(without(store, "bid, [r1]", "bid, [full]"), "not in the block that it writes to");
  EXPECT_EQ(rig.right(send("red.async.relaxed.cluster.shared::cluster" + manner +
                           ".add.u32 [r0], bid, [r1];"))[0],
            11);
  const std::string copy = send("@first cp.async.bulk.shared::cluster.shared::cta" + manner +
                                " [r0], [big+16], 16, [r1];");
  EXPECT_EQ(rig.right(copy + kClusterSync)[3], 1);
  rig.wrong(copy, "can exit before this copy has read it");
}

}  // namespace
}  // namespace adjudge::emulator
