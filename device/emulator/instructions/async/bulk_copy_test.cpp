#include "device/emulator/instructions/async/rig_test.hpp"

namespace adjudge::emulator {
namespace {

const std::string kExpect = "@first mbarrier.arrive.expect_tx.shared.b64 _, [full], 256;";
const std::string kLoad =
    "@first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [big], [data], 256, "
    "[full];";
const std::string kUse = "ld.shared.u32 r1, [own]; st.global.u32 [mine+1024], r1;";
const std::string kStore = "@first cp.async.bulk.global.shared::cta.bulk_group [data], [big], 256;";
const std::string kCommit = "cp.async.bulk.commit_group;";
const std::string kWaitForReads = "cp.async.bulk.wait_group.read 0;";
const std::string kProxyFence = "fence.proxy.async.shared::cta;";

Words counting() {
  return words(2048, [](uint32_t i) { return i + 1; });
}

TEST(BulkCopy, ATileIsReadOnlyAfterItsWait) {
  HopperRig rig(64);
  const std::string kernel =
      set_up("full", 1) + "bar.sync 0;" + kExpect + kLoad + "\n" + wait_on("full") + kUse;
  EXPECT_EQ(rig.right(kernel, counting())[256 + 63], 64);
  rig.wrong(without(kernel, wait_on("full"), "bar.sync 0;"),
            "it comes before the wait for the asynchronous copy at k.cu:1");
  rig.wrong(without(kernel, wait_on("full"), wait_on("empty", "1")), "not initialised");
  rig.wrong(without(kernel, wait_on("full"),
                    "bar.sync 0; mbarrier.try_wait.parity.shared.b64 p0, [full], 0;"),
            "data race");
}

TEST(BulkCopy, TheTransactionCountMustBeThatOfTheCopies) {
  HopperRig rig(64);
  const std::string kernel = set_up("full", 1) + "bar.sync 0;" + kExpect + kLoad + wait_on("full");
  rig.right(without(kernel, kExpect + kLoad, kLoad + kExpect));
  rig.wrong(without(kernel, "[full], 256", "[full], 512"),
            "expects 512 bytes, but copies bring 256");
  rig.wrong(without(kernel, "[full], 256", "[full], 128"),
            "expects 128 bytes, but copies bring 256");
  rig.wrong(without(kernel, kLoad, kLoad + without(kLoad, "[big]", "[big+256]")),
            "this copy may count in phase 0 or 1");
}

TEST(BulkCopy, AStageIsRefilledOnlyAfterItsReaders) {
  HopperRig rig(64);
  const std::string release = "mbarrier.arrive.shared.b64 _, [empty];";
  const std::string acquire = "xor.b32 r3, r2, 1;" + wait_on("empty", "r3");
  const std::string kernel =
      set_up("full", 1) + set_up("empty", 32) +
      "bar.sync 0; mov.u32 r0, 0; setp.lt.u32 p0, tid, 32; next: and.b32 r2, r0, 1; @!p0 bra take;"
      "@!first ret;" +
      acquire + kExpect + kLoad + "bra step; take:" + wait_on("full", "r2") + kUse + release +
      "step: add.u32 r0, r0, 1; setp.lt.u32 p1, r0, 5; @p1 bra next;";
  rig.right(kernel);
  rig.wrong(without(kernel, kUse + release, release + kUse), "the reader must release them first");
  rig.wrong(without(kernel, acquire), "uncertain phase");
  rig.wrong(without(kernel, release),
            "deadlock: an endless wait for phase 0 of the mbarrier at offset 0 of shared 'empty'");
}

TEST(BulkCopy, AStoreNeedsAFenceBeforeAndAWaitAfter) {
  HopperRig rig(64);
  const std::string fill = "st.shared.u32 [own], tid;\n";
  const std::string kernel = fill + kProxyFence + "bar.sync 0;" + kStore + kCommit + kWaitForReads;
  EXPECT_EQ(rig.right(kernel, Words(64)), words(64, [](uint32_t i) { return i; }));
  rig.right(without(kernel, kProxyFence + "bar.sync 0;", "bar.sync 0; @first " + kProxyFence));
  rig.right(kernel + "bar.sync 0;" + fill);
  rig.right(without(kernel, "@first cp", "setp.lt.u32 p0, tid, 32; @p0 cp"));
  rig.wrong(without(kernel, kProxyFence), "a fence.proxy.async must follow the write at k.cu:1");
  rig.wrong(without(kernel, fill + kProxyFence, kProxyFence + fill), "missing proxy fence");
  rig.wrong(without(kernel, kProxyFence, "@first " + kProxyFence), "missing proxy fence");
  rig.wrong(without(kernel, kProxyFence, "fence.proxy.async.global;"), "missing proxy fence");
  rig.wrong(without(kernel, "bar.sync 0;"), "data race");
  rig.wrong(without(kernel, kWaitForReads), "can exit before this copy has read it");
  rig.wrong(without(kernel, kCommit), "can exit before this copy has read it");
  rig.wrong(without(kernel, ".read 0", ".read 1") + "bar.sync 0;" + fill, "wait_group.read");
  rig.wrong(kernel + fill, "data race");
  rig.wrong(without(kernel, fill), "its source in shared memory holds no value");
}

TEST(BulkCopy, WhatAStoreWritesIsThereOnlyAfterAFullWait) {
  HopperRig rig(64);
  const std::string kernel = "st.shared.u32 [own], tid;" + kProxyFence + "bar.sync 0;" + kStore +
                             kCommit +
                             "cp.async.bulk.wait_group 0; bar.sync 0; ld.global.u32 r0, [mine];"
                             "st.global.u32 [mine+256], r0;";
  EXPECT_EQ(rig.right(kernel)[127], 63);
  rig.wrong(without(kernel, "wait_group", "wait_group.read"), "without .read");
  rig.blocks = 2;
  rig.wrong(kernel, "data race");
}

TEST(BulkCopy, AWriteToGlobalMemoryNeedsAFenceBeforeItIsLoaded) {
  HopperRig rig(64);
  const std::string kernel = set_up("full", 1) +
                             "st.global.u32 [mine], tid; fence.proxy.async.global; bar.sync 0;" +
                             kExpect + kLoad + wait_on("full") + kUse;
  EXPECT_EQ(rig.right(kernel)[256 + 9], 9);
  rig.wrong(without(kernel, "async.global", "async.shared::cta"), "missing proxy fence");
}

TEST(BulkCopy, Reduces) {
  HopperRig rig(4);
  rig.blocks = 3;
  const auto reduce = [&](const std::string& operation, uint32_t old, uint32_t value) {
    return rig.right(
        fmt::format("st.shared.u32 [own], {};{} bar.sync 0; @first "
                    "cp.reduce.async.bulk.global.shared::cta.bulk_group.{} [data], [big], 16;{}{}",
                    value, kProxyFence, operation, kCommit, kWaitForReads),
        Words(4, old))[3];
  };
  EXPECT_EQ(reduce("add.u32", 1, 5), 16);
  EXPECT_EQ(reduce("add.f32", 0x3F800000, 0x3F800000), 0x40800000);
  EXPECT_EQ(reduce("min.s32", 1, -5), -5U);
  EXPECT_EQ(reduce("max.f16", 0x4000BC00, 0x3C003C00), 0x40003C00);
  EXPECT_EQ(reduce("xor.b32", 1, 6), 7);
}

TEST(BulkCopy, FaultsOnBadSizesAndAddresses) {
  HopperRig rig(1);
  const std::string kernel = set_up("full", 1) + kExpect + kLoad + wait_on("full");
  rig.wrong(without(kernel, "[data], 256", "[data], 24"), "a multiple of 16");
  rig.wrong(without(kernel, "[data]", "[data+8]"), "misaligned asynchronous read at offset 8");
  rig.wrong(without(kernel, "[big]", "[big+8064]"),
            "out-of-bounds asynchronous write at offset 8192");
  rig.wrong(without(kernel, "[data], 256", "[data], -16"), "more than the block's shared memory");
}

/// One product of the first 2 KiB of `big` with themselves.
const std::string kProduct =
    "cvt.u64.u32 d0, big; bfe.u64 d0, d0, 4, 14; or.b64 d0, d0, 0x1000080000;"
    "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r4, r5, r6, r7},"
    "d0, d0, 0, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;";
const std::string kWaitForProduct = "wgmma.wait_group.sync.aligned 0;";

TEST(WgmmaTiles, NeedABarrierAndAProxyFenceAfterStores) {
  HopperRig rig(128);
  const std::string fill = "mad.lo.u32 r0, tid, 16, big; st.shared.v4.u32 [r0], {0, 0, 0, 0};";
  const std::string kernel = fill + kProxyFence + "bar.sync 0;" + kProduct + kWaitForProduct;
  rig.right(kernel + fill);
  rig.right(without(kernel, kProxyFence + "bar.sync 0;", "bar.sync 0;" + kProxyFence));
  rig.wrong(without(kernel, kProxyFence), "missing proxy fence");
  rig.wrong(without(kernel, "bar.sync 0;"), "each warp of the warpgroup");
  rig.wrong(without(kernel, kWaitForProduct, "bar.sync 0;" + fill + kWaitForProduct),
            "the wait for the wgmma");
}

TEST(WgmmaTiles, OneThreadMayRefillThemAfterTheWait) {
  HopperRig rig(128);
  const std::string refill = without(kExpect, "256", "2048") + without(kLoad, "256", "2048");
  const std::string start = set_up("full", 1) + "bar.sync 0;" + refill;
  rig.right(start + wait_on("full") + kProduct + kWaitForProduct + refill + wait_on("full", "1"));
  rig.wrong(start + wait_on("full") + kProduct + refill + kWaitForProduct + wait_on("full", "1"),
            "the wait for the wgmma");
  rig.wrong(start + kProduct + kWaitForProduct + wait_on("full"),
            "the wait for the asynchronous copy");
}

}  // namespace
}  // namespace adjudge::emulator
