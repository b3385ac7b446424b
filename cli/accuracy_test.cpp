#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSweptRamp = "texture.sample/1d.f32x1.linear.border/";

class Accuracy : public UsersFolder {
 protected:
  Finished sweep(const Words& arguments) const {
    return adjudge(joined({"accuracy", "--device", "emulator"}, arguments));
  }
  JsonNode row(const std::string& result, const std::string& impl = "cuda",
               const std::string& out = "out") const {
    for (const JsonNode& row : json_of(out + "/accuracy.json").at("by_op").items()) {
      if (row.at("result").text() == result && row.at("implementation").text() == impl) return row;
    }
    throw std::runtime_error("no row for " + result);
  }
};

TEST_F(Accuracy, TheWorstInputReplaysToTheSameError) {
  EXPECT_THAT(sweep({kSweptRamp}), Exits(0, Prints("cuda on emulator")));
  for (const std::string result : {"out", "d coords", "d texels"}) {
    const JsonNode swept = row(result);
    EXPECT_GT(swept.at("max_ulp").number(), swept.at("p99_ulp").number());
    const std::string out = "replay of " + result;
    sweep({"--case", "out/" + swept.at("worst").at("case").text(), "--out", out});
    const JsonNode replayed = row(result, "cuda", out);
    EXPECT_EQ(replayed.at("max_ulp").number(), swept.at("max_ulp").number());
    EXPECT_EQ(replayed.at("worst").at("where").text(), swept.at("worst").at("where").text());
  }
}

TEST_F(Accuracy, ASeedGivesTheSameFiguresAtAnyJobCount) {
  const auto figures = [&](const char* seed, const char* jobs) {
    EXPECT_THAT(sweep({"texture.sample/1d.f32x1", "--cases", "5", "--seed", seed, "--jobs", jobs}),
                Exits(0));
    const std::string text = text_of("out/accuracy.json");
    return text.substr(text.find("by_op"));
  };
  EXPECT_EQ(figures("4", "1"), figures("4", "3"));
  EXPECT_NE(figures("4", "1"), figures("5", "1"));
}

TEST_F(Accuracy, ImplementationsMeetTheSameCases) {
  if (!std::filesystem::exists(installation_root() / "bin/adjudge-torch"))
    GTEST_SKIP() << "no LibTorch";
  EXPECT_THAT(sweep({kSweptRamp, "--impl", "cuda", "--impl", "torch", "--cases", "9"}), Exits(0));
  EXPECT_EQ(row("out", "torch").at("elements").integer(), row("out").at("elements").integer());
  EXPECT_EQ(row("out", "torch").at("dtype").text(), "f64");
}

TEST_F(Accuracy, AWrongKernelIsAFinding) {
  const std::string kernels = changed_kernels(
      scratch_,
      {{"texture/address.cuh", "whole = floorf(position);", "whole = truncf(position);"}});
  EXPECT_THAT(sweep({kSweptRamp, "--kernels", kernels}), Exits(1));
  EXPECT_THAT(text_of("out/accuracy.md"), HasSubstr("OUT OF BOUNDS"));
  const JsonNode entrant = json_of("out/accuracy.json").at("implementations")[0];
  const std::string saved = "out/" + entrant.at("counterexample").text();
  EXPECT_THAT(check({"--case", saved, "--kernels", kernels}), Exits(1));
}

TEST_F(Accuracy, RefusesWhatItCannotMeasure) {
  EXPECT_THAT(sweep({"--cases", "0"}), Exits(2));
  EXPECT_THAT(sweep({"--impl", "cuda", "--impl", "cuda"}), Exits(2));
  EXPECT_THAT(sweep({"*/boundary/*"}), Exits(3));
  EXPECT_THAT(sweep({"*/1d.f32x1.linear.wrap.hardware/"}), Exits(3));
}

}  // namespace
}  // namespace adjudge::testing
