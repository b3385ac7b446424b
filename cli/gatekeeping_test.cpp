// Baselines, waivers, shards and interruptions, through the program.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kGatedRamp = "texture.sample/1d.f32x1.linear.border/";
constexpr const char* kPlane = "texture.sample/2d.f32x1.linear.border/";
constexpr const char* kLerp =
    "fmaf(taps[axis].fraction, values[corner + (1 << axis)] - values[corner], values[corner]);";

class Gatekeeping : public UsersFolder {
 protected:
  /// Kernels whose coordinate gradient is twice what it should be.
  std::string broken() const {
    return changed_kernels(scratch_, {{"texture/sample.cuh", "gradient[axis] = slope *",
                                       "gradient[axis] = 2 * slope *"}});
  }
  std::string waivers(const std::string& pattern, const std::string& device = "emulator") const {
    return scratch_.write("waivers.json", R"({"waivers": [{"pattern": ")" + pattern +
                                              R"(", "implementation": "cuda", "device": ")" +
                                              device + R"(", "reason": "known slope"}]})");
  }
};

TEST_F(Gatekeeping, AnUnchangedKernelPassesItsBaselineOrItsReport) {
  EXPECT_THAT(against_baseline({kGatedRamp}), Exits(2));
  ASSERT_THAT(update_baseline({kGatedRamp, "--out", "first"}), Exits(0));
  EXPECT_THAT(against_baseline({kGatedRamp}), Exits(0));
  EXPECT_THAT(check({kGatedRamp, "--baseline", "first/report.json"}), Exits(0));
  EXPECT_THAT(against_baseline({std::string(kGatedRamp) + "random"}), Exits(0));
}

TEST_F(Gatekeeping, ALargerErrorInsideTheBoundFailsTheBaseline) {
  ASSERT_THAT(update_baseline({kPlane}), Exits(0));
  // Rounding toward zero doubles each lerp's error, and keeps exact cases exact.
  const std::string kernels =
      changed_kernels(scratch_, {{"texture/cell.cuh", kLerp,
                                  "__fmaf_rz(taps[axis].fraction, __fsub_rz(values[corner + (1 << "
                                  "axis)], values[corner]), values[corner]);"}});
  EXPECT_THAT(check({kPlane, "--kernels", kernels}), Exits(0));
  EXPECT_THAT(against_baseline({kPlane, "--kernels", kernels}),
              Exits(1, Prints("times the mean error")));
}

TEST_F(Gatekeeping, AnEquallyGoodFormulaPassesTheBaseline) {
  ASSERT_THAT(update_baseline({kPlane}), Exits(0));
  const std::string before = text_of("out/report.json");
  const std::string kernels =
      changed_kernels(scratch_, {{"texture/cell.cuh", kLerp,
                                  "fmaf(taps[axis].fraction, values[corner + (1 << axis)], "
                                  "fmaf(-taps[axis].fraction, values[corner], values[corner]));"}});
  EXPECT_THAT(against_baseline({kPlane, "--kernels", kernels}), Exits(0));
  EXPECT_NE(text_of("out/report.json").substr(text_of("out/report.json").find("\"results\"")),
            before.substr(before.find("\"results\"")));
}

TEST_F(Gatekeeping, OnlyNewFailuresFailTheBaseline) {
  const std::string kernels = broken();
  const std::string typical = std::string(kGatedRamp) + "random/typical";
  ASSERT_THAT(update_baseline({kGatedRamp}), Exits(0));
  EXPECT_THAT(against_baseline({typical, "--kernels", kernels}), Exits(1));
  ASSERT_THAT(update_baseline({typical, "--kernels", kernels}), Exits(0));
  EXPECT_THAT(against_baseline({typical, "--kernels", kernels}), Exits(0));
  EXPECT_THAT(text_of("base.json"), HasSubstr("random/edges"));
  EXPECT_THAT(against_baseline({kGatedRamp, "--kernels", kernels}), Exits(1));
}

TEST_F(Gatekeeping, AVanishedOrWeakerResultFailsTheBaseline) {
  const std::string declined = "*/1d.f32x1.linear.wrap.hardware/boundary/wrap-seam";
  ASSERT_THAT(update_baseline({kGatedRamp, declined}), Exits(0));
  replace_in("base.json", "random/edges", "random/gone");
  replace_in("base.json", "\"unsupported\"", "\"pass\"");
  EXPECT_THAT(against_baseline({kGatedRamp, declined}),
              Exits(1, Prints("random/gone", "no longer runs", "was pass and is now unsupported")));
}

TEST_F(Gatekeeping, SaysWhyABaselineIsNotAlike) {
  ASSERT_THAT(update_baseline({kGatedRamp}), Exits(0));
  EXPECT_THAT(against_baseline({kGatedRamp, "--seed", "2", "--tier", "full"}),
              Exits(2, Complains("seed 1, not 2; tier quick, not full")));
}

TEST_F(Gatekeeping, AWaiverExcusesOnlyWhatItNames) {
  const std::string kernels = broken();
  const std::string typical = std::string(kGatedRamp) + "random/typical";
  EXPECT_THAT(check({typical, "--kernels", kernels, "--waivers", waivers("*/random")}), Exits(0));
  EXPECT_THAT(text_of("out/report.json"),
              AllOf(HasSubstr("\"verdict\":\"waived\""), HasSubstr("known slope")));
  EXPECT_THAT(check({typical, "--kernels", kernels, "--waivers", waivers("*/exact")}), Exits(1));
  EXPECT_THAT(check({typical, "--kernels", kernels, "--waivers", waivers("*/random", "gpu")}),
              Exits(1));
}

TEST_F(Gatekeeping, AWaiverThatIsNoLongerNeededFails) {
  const std::string random = std::string(kGatedRamp) + "random";
  EXPECT_THAT(check({kGatedRamp, "--waivers", waivers(random)}),
              Exits(1, Prints("remove the waiver")));
  EXPECT_THAT(check({kGatedRamp, "--waivers", waivers("volume")}), Exits(0));
  // What the run left out may still need it.
  EXPECT_THAT(check({random + "/typical", "--waivers", waivers(random)}), Exits(0));
  EXPECT_THAT(check({random, "--waivers", waivers("*/1d.f32x1.linear.border/random/typical")}),
              Exits(1));
  // Only the merge sees all of a waiver's results.
  for (const char* shard : {"1", "2"})
    EXPECT_THAT(check({kGatedRamp, "--waivers", waivers(random), "--shard",
                       std::string(shard) + "/2", "--out", shard}),
                Exits(0));
  EXPECT_THAT(adjudge({"report", "1", "2"}), Exits(1));
}

TEST_F(Gatekeeping, RefusesAWaiverWithoutAReasonOrADevice) {
  const Finished blank =
      check({kGatedRamp, "--waivers",
             scratch_.write(
                 "w.json",
                 R"([{"pattern": "*", "implementation": "*", "device": "*", "reason": " "}])")});
  EXPECT_THAT(blank, Exits(2, Complains("w.json", "reason")));
  EXPECT_THAT(check({kGatedRamp, "--waivers", waivers("*", "cuda")}),
              Complains("matches no device"));
}

TEST_F(Gatekeeping, MergedShardsEqualOneRun) {
  const std::string kernels = broken();
  ASSERT_THAT(check({kGatedRamp, "--kernels", kernels, "--out", "whole"}), Exits(1));
  for (const char* shard : {"1", "2", "3"})
    check({kGatedRamp, "--kernels", kernels, "--shard", std::string(shard) + "/3", "--out", shard});
  ASSERT_THAT(adjudge({"report", "3/report.json", "1/report.json", "2", "--out", "merged"}),
              Exits(1));
  for (const char* file : {"report.json", "results.csv"})
    EXPECT_EQ(text_of(std::string("merged/") + file), text_of(std::string("whole/") + file));
  for (const auto& saved : fs::directory_iterator(path("whole/cases"))) {
    EXPECT_EQ(text_of("merged/cases/" + saved.path().filename().string()), read_file(saved.path()));
  }
}

TEST_F(Gatekeeping, AMissingRepeatedOrForeignShardIsAnError) {
  for (const char* shard : {"1", "2"})
    check({kGatedRamp, "--shard", std::string(shard) + "/2", "--out", shard});
  check({kGatedRamp, "--shard", "2/2", "--seed", "3", "--out", "other"});
  const std::vector<std::pair<Words, std::string>> uses{
      {{"report", "1"}, "shard 2/2 is missing"},
      {{"report", "1", "2", "1"}, "shard 1/2 is given twice"},
      {{"report", "1", "other"}, "seeds differ"}};
  for (const auto& [arguments, cause] : uses) {
    EXPECT_THAT(adjudge(arguments), Exits(2, Complains(cause)));
  }
  EXPECT_FALSE(exists("out/report.json"));
}

class Interruption : public Gatekeeping, public ::testing::WithParamInterface<std::string> {};

TEST_P(Interruption, KeepsFinishedRecordsAndLeavesNoPass) {
  ASSERT_THAT(check({kGatedRamp}), Exits(0));
  // A limit on file size stands in for a full disk.
  const std::string start = "\"$0\" check texture --tier soak --device emulator";
  const std::string script = GetParam() == "FULL"
                                 ? "trap '' XFSZ; ulimit -f 8; exec " + start
                                 : "set -m; " + start +
                                       " & until [ \"$(cat out/unfinished.jsonl 2>&- | wc -l)\" "
                                       "-gt 3 ]; do sleep 0.05; done; kill -" +
                                       GetParam() + " $!; wait $!";
  const Finished stopped = shell(script);
  EXPECT_GE(stopped.status, 3);
  if (GetParam() != "KILL") {
    EXPECT_THAT(stopped, Complains("unfinished.jsonl"));
  }
  for (const char* report : {"report.json", "junit.xml", "report.html", "summary.md"})
    EXPECT_FALSE(exists(std::string("out/") + report)) << report;

  EXPECT_THAT(adjudge({"report", "out", "--out", "partial"}), Exits(3));
  const JsonNode partial = report("partial");
  EXPECT_EQ(partial.at("outcome").text(), "incomplete");
  EXPECT_GE(partial.at("results").size(), 3U);
  EXPECT_THAT(adjudge({"report", "partial/report.json", "--out", "again"}), Exits(3));
}

INSTANTIATE_TEST_SUITE_P(By, Interruption, ::testing::Values("INT", "KILL", "FULL"),
                         [](const auto& info) { return info.param; });

TEST_F(Gatekeeping, TwoRunsShareAColdCache) {
  const std::string start =
      std::string("\"$0\" check --device emulator ") + kGatedRamp + " " + kPlane;
  const Variable cache("ADJUDGE_CACHE", "cache");
  EXPECT_THAT(shell(start + " --out a & " + start + " --out b && wait $!"), Exits(0));
  EXPECT_EQ(text_of("a/report.json"), text_of("b/report.json"));
}

// sbatch is replaced by a script that runs each job at once, here.
TEST_F(Gatekeeping, TheSlurmScriptShardsAndMerges) {
  const fs::path sbatch = scratch_.write("bin/sbatch", R"sh(#!/usr/bin/env bash
count=1
for ((; $# > 0; )); do [[ $1 == --array=* ]] && count=${1##*-}; [[ $1 == --* ]] || break; shift; done
for ((task = 1; task <= count; task++)); do
  SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=$count SLURM_CPUS_PER_TASK=1 "$@" >&2 || exit
done
echo 17
)sh");
  fs::permissions(sbatch, fs::perms::owner_all);
  const Finished finished =
      run_program({"env", "ADJUDGE=" + (installation_root() / "bin/adjudge").string(), "bash", "-c",
                   "PATH=$PWD/bin:$PATH \"$@\"", "bash", source_root() / "ci/templates/slurm.sh",
                   "3", "array", kGatedRamp, "--device", "emulator"},
                  scratch_.path());
  ASSERT_THAT(finished, Exits(0));
  check({kGatedRamp});
  EXPECT_EQ(text_of("array/merged/report.json"), text_of("out/report.json"));

  // Left to itself, it runs what ci/package makes. Here that is an archive of one script.
  fs::copy_file(source_root() / "ci/templates/slurm.sh",
                scratch_.write("ci/templates/slurm.sh", ""), fs::copy_options::overwrite_existing);
  for (const fs::path& script :
       {scratch_.write("top/bin/adjudge", "#!/bin/sh\necho portable $1\n"),
        scratch_.write("ci/package", "#!/bin/sh\ntar -cf all.tar top && echo all.tar\n")})
    fs::permissions(script, fs::perms::owner_all);
  EXPECT_THAT(shell("PATH=$PWD/bin:$PATH ci/templates/slurm.sh 1 portable"),
              Complains("portable check", "portable report"));
}

}  // namespace
}  // namespace adjudge::testing
