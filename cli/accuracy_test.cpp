#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSweptRamp = "texture.sample/1d.f32x1.linear.border/";

class Sweep {
 public:
  explicit Sweep(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"accuracy", "--device", "emulator"});
    finished = run_adjudge(arguments, scratch_.path());
  }
  std::filesystem::path file(const std::string& name) const {
    return scratch_.path() / "out" / name;
  }
  JsonNode row(const std::string& result, const std::string& impl = "cuda") const {
    for (const JsonNode& row : JsonNode::load(file("accuracy.json")).at("by_op").items()) {
      if (row.at("result").text() == result && row.at("implementation").text() == impl) return row;
    }
    throw std::runtime_error("no row for " + result);
  }

  Finished finished;

 private:
  Scratch scratch_;
};

TEST(Accuracy, TheWorstInputReplaysToTheSameError) {
  const Sweep sweep({kSweptRamp});
  EXPECT_EQ(sweep.finished.status, 0);
  EXPECT_THAT(sweep.finished.out, HasSubstr("cuda on emulator"));
  for (const char* result : {"out", "d coords", "d texels"}) {
    const JsonNode row = sweep.row(result);
    EXPECT_GT(row.at("max_ulp").number(), row.at("p99_ulp").number());
    const Sweep replay({"--case", sweep.file(row.at("worst").at("case").text())});
    EXPECT_EQ(replay.row(result).at("max_ulp").number(), row.at("max_ulp").number());
    EXPECT_EQ(replay.row(result).at("worst").at("where").text(),
              row.at("worst").at("where").text());
  }
}

TEST(Accuracy, ASeedGivesTheSameFiguresAtAnyJobCount) {
  const auto figures = [](const char* seed, const char* jobs) {
    const Sweep sweep({"texture.sample/1d.f32x1", "--cases", "5", "--seed", seed, "--jobs", jobs});
    const std::string text = read_file(sweep.file("accuracy.json"));
    return text.substr(text.find("by_op"));
  };
  EXPECT_EQ(figures("4", "1"), figures("4", "3"));
  EXPECT_NE(figures("4", "1"), figures("5", "1"));
}

TEST(Accuracy, ImplementationsMeetTheSameCases) {
  if (!std::filesystem::exists(installation_root() / "bin/adjudge-torch"))
    GTEST_SKIP() << "no LibTorch";
  const Sweep sweep({kSweptRamp, "--impl", "cuda", "--impl", "torch", "--cases", "9"});
  EXPECT_EQ(sweep.finished.status, 0);
  EXPECT_EQ(sweep.row("out", "torch").at("elements").integer(),
            sweep.row("out").at("elements").integer());
  EXPECT_EQ(sweep.row("out", "torch").at("dtype").text(), "f64");
}

TEST(Accuracy, AWrongKernelIsAFinding) {
  const Scratch scratch;
  const std::string kernels = changed_kernels(
      scratch, {{"texture/address.cuh", "whole = floorf(position);", "whole = truncf(position);"}});
  const Sweep sweep({kSweptRamp, "--kernels", kernels});
  EXPECT_EQ(sweep.finished.status, 1);
  EXPECT_THAT(read_file(sweep.file("accuracy.md")), HasSubstr("OUT OF BOUNDS"));
  const JsonNode entrant = JsonNode::load(sweep.file("accuracy.json")).at("implementations")[0];
  const std::string saved = sweep.file(entrant.at("counterexample").text());
  EXPECT_EQ(Gate({"--case", saved, "--kernels", kernels}).finished().status, 1);
}

TEST(Accuracy, RefusesWhatItCannotMeasure) {
  EXPECT_EQ(Sweep({"--cases", "0"}).finished.status, 2);
  EXPECT_EQ(Sweep({"--impl", "cuda", "--impl", "cuda"}).finished.status, 2);
  EXPECT_EQ(Sweep({"*/boundary/*"}).finished.status, 3);
  EXPECT_EQ(Sweep({"*/1d.f32x1.linear.wrap.hardware/"}).finished.status, 3);
}

}  // namespace
}  // namespace adjudge::testing
