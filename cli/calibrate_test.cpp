// The stand-in driver answers as the emulator does. That tests the command, and confirms nothing.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Calibrate : public UsersFolder {
 protected:
  Finished with_driver(const std::string& file) const {
    const Variable driver("ADJUDGE_CUDA_DRIVER", file);
    return adjudge({"calibrate"});
  }
  /// Replays the stand-in's answers, with the first answer of one probe changed to these bits.
  Finished replay_with(const std::string& probe, const std::function<uint32_t(uint32_t)>& change,
                       int architecture = 80) const {
    EXPECT_THAT(with_driver(stand_in_driver()), Exits(0));
    std::string text = text_of("out/answers.json");
    const size_t at = text.find(": \"", text.find('"' + probe + '#')) + 3;
    text.replace(at, 8, fmt::format("{:08x}", change(std::stoul(text.substr(at, 8), nullptr, 16))));
    text.replace(text.find("\": 80"), 5, "\": " + std::to_string(architecture));
    return adjudge({"calibrate", "--replay", scratch_.write("changed.json", text)});
  }
};

TEST_F(Calibrate, CannotRunWithoutAGpu) {
  EXPECT_THAT(with_driver("/no/such/libcuda.so"), Exits(3));
}

TEST_F(Calibrate, TheEmulatorKeepsEveryAssumptionAndTheStandInIsNamed) {
  EXPECT_THAT(with_driver(stand_in_driver()), Exits(0));
  const JsonNode report = json_of("out/calibration.json");
  EXPECT_THAT(report.at("device").text(), HasSubstr("stand-in"));
  for (const JsonNode& probe : report.at("probes").items()) {
    const auto name = probe.at("probe").as<std::string>();
    const bool later = ::testing::Value(name, ContainsRegex("^(wgmma|stmatrix|tensor-copy|mma-f)"));
    EXPECT_EQ(probe.at("status").text(), later ? "skipped" : "confirmed") << name;
  }
}

TEST_F(Calibrate, SaysWhatASkippedProbeNeeds) {
  EXPECT_THAT(with_driver(stand_in_driver()).out,
              ContainsRegex("skipped +wgmma-bits [^\n]*\n +It needs a GPU with sm_90a"));
}

TEST_F(Calibrate, OneOtherBitRefutesAnExactModel) {
  const Finished finished = replay_with("filter-f16", [](uint32_t bits) { return bits ^ 1; });
  EXPECT_THAT(finished, Exits(1));
  EXPECT_THAT(finished.out, ContainsRegex("refuted +filter-f16"));
}

TEST_F(Calibrate, AnApproximationMayDifferOnlyWithinItsError) {
  const Finished near = replay_with("ex2.approx", [](uint32_t bits) { return bits + 1; });
  EXPECT_THAT(near, Exits(0, Prints("1 of 1024 answers differ")));
  EXPECT_THAT(replay_with("ex2.approx", [](uint32_t bits) { return bits + 4; }), Exits(1));
}

TEST_F(Calibrate, ALaterTensorCoreIsHeldToTheBoundAlone) {
  EXPECT_THAT(
      replay_with("tensor-core-f16-bits", [](uint32_t bits) { return bits ^ 1; }, 100), Exits(0));
  EXPECT_THAT(replay_with(
                  "tensor-core-f16-bound", [](uint32_t bits) { return bits ^ 1 << 20; }, 100),
              Exits(1));
}

TEST_F(Calibrate, TheEmulatorAgreesWithEveryRecordedGpu) {
  int recorded = 0;
  for (const auto& entry : fs::directory_iterator(source_root() / "ci/hardware")) {
    const fs::path& file = entry.path();
    if (file.extension() != ".json") continue;
    EXPECT_THAT(adjudge({"calibrate", "--replay", file}), Exits(0)) << file;
    ++recorded;
  }
  EXPECT_GT(recorded, 0);
}

}  // namespace
}  // namespace adjudge::testing
