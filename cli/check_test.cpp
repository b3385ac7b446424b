#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "core/io/npy.hpp"
#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kRamp = "texture.sample/1d.f32x1.linear.border/";

using Check = UsersFolder;

TEST_F(Check, WritesTheReportAndSaysWhichDeviceRan) {
  const Gate gate({"*/1d.f32x1.linear.border/boundary/border-half-texel", "--seed", "9"});
  EXPECT_THAT(gate.finished(), Exits(0, Prints("emulator", "Seed 9", "2 passed, 0 failed")));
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

TEST_F(Check, ASeedGivesTheSameReportAtAnyJobCount) {
  const auto report_text = [&](const Words& arguments) {
    EXPECT_THAT(check(joined({kRamp}, arguments)), Exits(0));
    return text_of("out/report.json");
  };
  const std::string one = report_text({"--jobs", "1", "--seed", "5"});
  EXPECT_EQ(one, report_text({"--jobs", "3", "--seed", "5"}));
  const std::string other = report_text({"--seed", "6"});
  EXPECT_NE(one.substr(one.find("results")), other.substr(other.find("results")));
}

TEST_F(Check, ShardsSplitTheResults) {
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

TEST_F(Check, TheEmulatorCanModelHopperAndRunItsOwnCode) {
  const std::string swapped =
      changed_kernels(scratch_, {{"texture/scatter.cuh", "{%1, %2, %3, %4}", "{%2, %1, %3, %4}"}});
  const std::string vectors = "texture.sample/2d.f32x4.linear.border/random/typical";
  EXPECT_THAT(Gate({vectors, "--kernels", swapped}).finished(), Exits(0));
  EXPECT_THAT(Gate({vectors, "--kernels", swapped, "--arch", "sm_90"}).finished(),
              Exits(1, Prints("--arch sm_90")));
  const Variable hopper("ADJUDGE_EMULATE", "sm_90");
  EXPECT_THAT(Gate({vectors, "--kernels", swapped}).finished(), Exits(1, Prints("--arch sm_90")));
  EXPECT_THAT(Gate({vectors, "--kernels", swapped, "--arch", "sm_80"}).finished(), Exits(0));
  const Gate right({vectors, "*x2.linear*/random/crowded", "tile.matmul/f16/random"});
  EXPECT_THAT(right.finished(), Exits(0, Prints("(sm_90)")));
  const Variable unknown("ADJUDGE_EMULATE", "sm_75");
  EXPECT_THAT(Gate({vectors}).finished(), Exits(2));
}

TEST_F(Check, BaselinesAndShardsAreOfOneArchitecture) {
  const Words ramp{std::string(kRamp) + "boundary"};
  const Words against = joined(ramp, {"--baseline", "base.json"});
  EXPECT_THAT(check(joined(against, {"--arch", "sm_90", "--update-baseline"})), Exits(0));
  EXPECT_EQ(json_of("out/report.json").at("architecture").text(), "sm_90");
  EXPECT_THAT(check(joined(against, {"--arch", "sm_90"})), Exits(0));
  EXPECT_THAT(check(against), Exits(2, Complains("architecture sm_90, not sm_80")));

  std::string older = text_of("base.json");
  const size_t line = older.find(" \"architecture\"");
  scratch_.write("base.json", older.erase(line, older.find('\n', line) - line));
  EXPECT_THAT(check(against), Exits(0));

  check(joined(ramp, {"--shard", "1/2", "--out", "one"}));
  check(joined(ramp, {"--shard", "2/2", "--out", "two", "--arch", "sm_90"}));
  EXPECT_THAT(adjudge({"report", "one/report.json", "two/report.json"}),
              Exits(2, Complains("architectures differ (sm_80 and sm_90)")));
  EXPECT_THAT(check({"--impl", "torch", "--arch", "sm_90"}), Exits(2, Complains("--arch is for")));
}

TEST_F(Check, AnIdOfALaterTierStillRuns) {
  EXPECT_EQ(Gate({"texture.sample/3d.f32x1.linear.mirror-border-wrap/random/typical"})
                .results("pass")
                .size(),
            2U);
}

TEST_F(Check, CannotRunWhenNothingIsSelectedOrPasses) {
  EXPECT_THAT(check({kRamp, "textrue"}), Exits(3, Complains("nothing matches 'textrue'")));
  const Gate declined({"*/1d.f32x1.linear.wrap.hardware/boundary/wrap-seam"});
  EXPECT_THAT(declined.finished(), Exits(3));
  EXPECT_EQ(declined.results("unsupported").size(), 2U);
}

TEST_F(Check, CannotRunWithoutAGpuWhenAskedForOne) {
  const Variable driver("ADJUDGE_CUDA_DRIVER", "/no/such/libcuda.so");
  EXPECT_THAT(adjudge({"check", "--device", "gpu"}), Exits(3, Complains("/no/such/libcuda.so")));
}

TEST_F(Check, RefusesBadUsage) {
  const std::vector<Words> uses{{"--shard", "0/2"},
                                {"--shard", "3/2"},
                                {"--shard", "1"},
                                {"--seed", "-1"},
                                {"--tier", "slow"},
                                {"--kernels", "/no/such/folder"},
                                {"--case", "/no/such/case.json"},
                                {"--impl", "torch", "--kernels", "."}};
  for (const auto& arguments : uses) {
    const Gate gate(arguments);
    EXPECT_THAT(gate.finished(), Exits(2)) << arguments[1];
    EXPECT_NE(gate.finished().err, "");
  }
}

TEST_F(Check, ShowsTheCompilersMessageAndLeavesNoOldReport) {
  const std::string kernels =
      changed_kernels(scratch_, {{"texture/address.cuh", "const float whole = floorf(position);",
                                  "const float whole = flor(position);"}});
  ASSERT_THAT(check({kRamp}), Exits(0));
  EXPECT_THAT(check({kRamp, "--kernels", kernels}),
              Exits(2, Complains("address.cuh", "\"flor\" is undefined")));
  EXPECT_FALSE(exists("out/report.json"));
}

TEST_F(Check, JudgesARealImageAtManyCoordinates) {
  const auto image = public_file("data/pnoise_golden.npy");
  if (!image) GTEST_SKIP() << "no public test data";
  constexpr int64_t kSamples = 100'000;
  Tensor coords = Tensor::zeros(DType::f32, {kSamples, 2});
  for (int64_t i = 0; i < coords.count(); ++i)
    coords.set(
        i,
        std::fmod(static_cast<double>(i) * (i % 2 == 0 ? 0.7548776662 : 0.5698402910), 1.2) - 0.1);
  save_npy(coords, path("coords.npy"));
  const auto file = scratch_.write("noise.json", R"({"op": "texture.sample",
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
