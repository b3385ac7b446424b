#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "core/io/files.hpp"
#include "core/io/npy.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kRamp = "texture.sample/1d.f32x1.linear.border/";

std::string report_text(const std::vector<std::string>& arguments) {
  const Scratch scratch;
  std::vector<std::string> all{"check", kRamp, "--device", "emulator"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  run_adjudge(all, scratch.path());
  return read_file(scratch.path() / "out/report.json");
}

TEST(Check, WritesTheReportAndSaysWhichDeviceRan) {
  const Gate gate({"*/1d.f32x1.linear.border/boundary/border-half-texel", "--seed", "9"});
  EXPECT_EQ(gate.finished().status, 0);
  EXPECT_THAT(gate.finished().out,
              AllOf(HasSubstr("emulator"), HasSubstr("Seed 9"), HasSubstr("2 passed, 0 failed")));
  const JsonNode report = gate.report();
  EXPECT_EQ(report.at("schema").integer(), 1);
  EXPECT_EQ(report.at("device").text(), "emulator");
  EXPECT_EQ(report.at("implementation").text(), "cuda");
  EXPECT_EQ(report.at("seed").integer(), 9);
  EXPECT_GT(report.at("assumptions").size(), 0U);
  const JsonNode adjoint = report.at("results")[1];
  EXPECT_EQ(adjoint.at("direction").text(), "adjoint");
  EXPECT_EQ(adjoint.at("elements").integer(), 2 * (7 + 4));
  EXPECT_EQ(adjoint.at("max_ratio").number(), 0);
}

TEST(Check, ASeedGivesTheSameReportAtAnyJobCount) {
  const std::string one = report_text({"--jobs", "1", "--seed", "5"});
  EXPECT_EQ(one, report_text({"--jobs", "3", "--seed", "5"}));
  const std::string other = report_text({"--seed", "6"});
  EXPECT_NE(one.substr(one.find("results")), other.substr(other.find("results")));
}

TEST(Check, ShardsSplitTheResults) {
  std::multiset<std::string> whole;
  std::multiset<std::string> parts;
  const auto collect = [](const Gate& gate, std::multiset<std::string>& into) {
    for (const JsonNode& result : gate.results())
      into.insert(result.at("id").text() + result.at("direction").text());
  };
  collect(Gate({kRamp}), whole);
  for (const char* shard : {"1/3", "2/3", "3/3"}) collect(Gate({kRamp, "--shard", shard}), parts);
  EXPECT_EQ(parts, whole);
}

TEST(Check, TheEmulatorCanModelHopperAndRunItsOwnCode) {
  const Scratch scratch;
  const std::string swapped =
      changed_kernels(scratch, {{"texture/scatter.cuh", "{%1, %2, %3, %4}", "{%2, %1, %3, %4}"}});
  const std::string vectors = "texture.sample/2d.f32x4.linear.border/random/typical";
  EXPECT_EQ(Gate({vectors, "--kernels", swapped}).finished().status, 0);
  const Variable hopper("ADJUDGE_EMULATE", "sm_90");
  EXPECT_EQ(Gate({vectors, "--kernels", swapped}).finished().status, 1);
  const Gate right({vectors, "*x2.linear*/random/crowded", "tile.matmul/f16/random"});
  EXPECT_EQ(right.finished().status, 0);
  EXPECT_THAT(right.finished().out, HasSubstr("(sm_90)"));
  const Variable unknown("ADJUDGE_EMULATE", "sm_75");
  EXPECT_EQ(Gate({vectors}).finished().status, 2);
}

TEST(Check, AnIdOfALaterTierStillRuns) {
  EXPECT_EQ(Gate({"texture.sample/3d.f32x1.linear.mirror-border-wrap/random/typical"})
                .results("pass")
                .size(),
            2U);
}

TEST(Check, CannotRunWhenNothingIsSelectedOrPasses) {
  const Gate typo({kRamp, "textrue"});
  EXPECT_EQ(typo.finished().status, 3);
  EXPECT_THAT(typo.finished().err, HasSubstr("nothing matches 'textrue'"));
  const Gate declined({"*/1d.f32x1.linear.wrap.hardware/boundary/wrap-seam"});
  EXPECT_EQ(declined.finished().status, 3);
  EXPECT_EQ(declined.results("unsupported").size(), 2U);
}

TEST(Check, CannotRunWithoutAGpuWhenAskedForOne) {
  const Scratch scratch;
  const Finished finished =
      run_program({"env", "ADJUDGE_CUDA_DRIVER=/no/such/libcuda.so",
                   installation_root() / "bin/adjudge", "check", "--device", "gpu"},
                  scratch.path());
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("/no/such/libcuda.so"));
}

TEST(Check, RefusesBadUsage) {
  const std::vector<std::vector<std::string>> uses{{"--shard", "0/2"},
                                                   {"--shard", "3/2"},
                                                   {"--shard", "1"},
                                                   {"--seed", "-1"},
                                                   {"--tier", "slow"},
                                                   {"--kernels", "/no/such/folder"},
                                                   {"--case", "/no/such/case.json"},
                                                   {"--impl", "torch", "--kernels", "."}};
  for (const auto& arguments : uses) {
    const Gate gate(arguments);
    EXPECT_EQ(gate.finished().status, 2) << arguments[1];
    EXPECT_NE(gate.finished().err, "");
  }
}

TEST(Check, ShowsTheCompilersMessageAndLeavesNoOldReport) {
  const Scratch scratch;
  const std::string kernels =
      changed_kernels(scratch, {{"texture/address.cuh", "const float whole = floorf(position);",
                                 "const float whole = flor(position);"}});
  ASSERT_EQ(run_adjudge({"check", kRamp, "--device", "emulator"}, scratch.path()).status, 0);
  const auto old_report = scratch.path() / "out/report.json";
  const Finished finished =
      run_adjudge({"check", kRamp, "--kernels", kernels, "--device", "emulator"}, scratch.path());
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("address.cuh"), HasSubstr("\"flor\" is undefined")));
  EXPECT_FALSE(std::filesystem::exists(old_report));
}

TEST(Check, JudgesARealImageAtManyCoordinates) {
  const auto image = public_file("data/pnoise_golden.npy");
  if (!image) GTEST_SKIP() << "no public test data";
  constexpr int64_t kSamples = 100'000;
  Tensor coords = Tensor::zeros(DType::f32, {kSamples, 2});
  for (int64_t i = 0; i < coords.count(); ++i)
    coords.set(
        i,
        std::fmod(static_cast<double>(i) * (i % 2 == 0 ? 0.7548776662 : 0.5698402910), 1.2) - 0.1);
  const Scratch scratch;
  save_npy(coords, scratch.path() / "coords.npy");
  const auto file = scratch.write("noise.json", R"({"op": "texture.sample",
    "params": {"filter": "linear", "address": ["border", "mirror"], "normalized": true},
    "inputs": {"texels": {"file": )" + Json(*image).text() +
                                                    R"(}, "coords": {"file": "coords.npy"}},
    "seeds": {"out": {"dtype": "f32", "shape": [100000, 1], "fill": 1.5}}})");
  const Gate gate({"--case", file});
  const std::vector<JsonNode> passed = gate.results("pass");
  ASSERT_EQ(passed.size(), 2U) << gate.finished().out;
  EXPECT_EQ(passed[0].at("elements").integer(), kSamples);
  EXPECT_EQ(passed[1].at("elements").integer(), 2 * kSamples + 256 * 256);
  EXPECT_LT(passed[1].at("vacuous").integer(), kSamples / 10);
}

}  // namespace
}  // namespace adjudge::testing
