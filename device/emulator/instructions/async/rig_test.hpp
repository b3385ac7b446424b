// Runs a few lines of PTX for sm_90.
#pragma once

#include <fmt/format.h>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {

/// Beside what Rig has: `big` is 8 KiB of shared memory and `own` the thread's word of it, `full`
/// and `empty` are mbarriers, `first` holds in thread 0, and `rank` is the block's in its cluster.
struct HopperRig : Rig {
  explicit HopperRig(uint32_t count, uint32_t cluster = 1) : Rig{count, cluster} {
    before =
        ".target sm_90a .shared .align 1024 .b8 stage[8192]; .shared .b64 full; "
        ".shared .b64 empty;";
    launch.architecture = 90;
    if (cluster > 1) launch.cluster = {cluster, 1, 1};
  }

  static std::string whole(const std::string& body) {
    return ".reg .pred first; .reg .b32 big, own, rank; setp.eq.u32 first, tid, 0; "
           "mov.u32 big, stage; mad.lo.u32 own, tid, 4, big; mov.u32 rank, %cluster_ctarank;" +
           body;
  }

  /// It must have no finding under any schedule. Gives the buffer.
  Words right(const std::string& body, const Words& data = Words(2048)) {
    Words result;
    for (const uint64_t schedule : {3, 2, 1, 0}) {
      launch.schedule = schedule;
      result = clean(whole(body), data);
    }
    return result;
  }

  /// It must have a finding under every schedule, and one with these words in the natural one.
  void wrong(const std::string& body, const std::string& words, const Words& data = Words(2048)) {
    for (const uint64_t schedule : {3, 2, 1}) {
      launch.schedule = schedule;
      EXPECT_THAT(run(whole(body), data).findings, testing::Not(testing::IsEmpty())) << body;
    }
    launch.schedule = 0;
    EXPECT_THAT(run(whole(body), data).texts(), testing::Contains(testing::HasSubstr(words)))
        << body;
  }
};

inline std::string set_up(const std::string& barrier, int count) {
  return fmt::format("@first mbarrier.init.shared.b64 [{}], {};", barrier, count);
}

inline std::string wait_on(const std::string& barrier, const std::string& parity = "0",
                           const std::string& order = "") {
  return fmt::format(
      "{{ .reg .pred done; again: mbarrier.try_wait.parity{}.shared.b64 done, [{}], {}; "
      "@!done bra again; }}",
      order, barrier, parity);
}

inline std::string without(std::string text, const std::string& part,
                           const std::string& with = "") {
  const size_t at = text.find(part);
  EXPECT_NE(at, text.npos) << part;
  return at == text.npos ? text : text.replace(at, part.size(), with);
}

inline const std::string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;";

}  // namespace adjudge::emulator
