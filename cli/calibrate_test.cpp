// The stand-in driver answers as the emulator does. That tests the command, and confirms nothing.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

fs::path stand_in_driver() { return installation_root() / "tests/libstand_in_driver.so"; }

class Calibrate : public UsersFolder {
 protected:
  Finished with_driver(const fs::path& driver) const {
    return run_program({"env", "ADJUDGE_CUDA_DRIVER=" + driver.string(),
                        installation_root() / "bin/adjudge", "calibrate"},
                       scratch_.path());
  }
  /// Replays the stand-in's answers, with the first answer of one probe changed to these bits.
  Finished replay_with(const std::string& probe, const std::function<uint32_t(uint32_t)>& change,
                       int architecture = 80) const {
    EXPECT_EQ(with_driver(stand_in_driver()).status, 0);
    std::string text = text_of("out/answers.json");
    const size_t at = text.find(": \"", text.find('"' + probe + '#')) + 3;
    std::array<char, 9> digits{};
    std::snprintf(digits.data(), digits.size(), "%08x",
                  change(std::stoul(text.substr(at, 8), nullptr, 16)));
    text.replace(at, 8, digits.data());
    text.replace(text.find("\": 80"), 5, "\": " + std::to_string(architecture));
    return adjudge({"calibrate", "--replay", scratch_.write("changed.json", text)});
  }
};

TEST_F(Calibrate, CannotRunWithoutAGpu) { EXPECT_EQ(with_driver("/no/such/libcuda.so").status, 3); }

TEST_F(Calibrate, TheEmulatorKeepsEveryAssumptionAndTheStandInIsNamed) {
  const Finished finished = with_driver(stand_in_driver());
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  const JsonNode report = JsonNode::load(scratch_.path() / "out/calibration.json");
  EXPECT_THAT(report.at("device").text(), HasSubstr("stand-in"));
  for (const JsonNode& probe : report.at("probes").items())
    EXPECT_EQ(probe.at("status").text(), "confirmed") << probe.at("probe").text();
}

TEST_F(Calibrate, OneOtherBitRefutesAnExactModel) {
  const Finished finished = replay_with("filter-f16", [](uint32_t bits) { return bits ^ 1; });
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, ContainsRegex("refuted +filter-f16"));
}

TEST_F(Calibrate, AnApproximationMayDifferOnlyWithinItsError) {
  const Finished near = replay_with("ex2.approx", [](uint32_t bits) { return bits + 1; });
  EXPECT_EQ(near.status, 0);
  EXPECT_THAT(near.out, HasSubstr("1 of 1024 answers differ"));
  EXPECT_EQ(replay_with("ex2.approx", [](uint32_t bits) { return bits + 4; }).status, 1);
}

TEST_F(Calibrate, ALaterTensorCoreIsHeldToTheBoundAlone) {
  EXPECT_EQ(
      replay_with("tensor-core-f16-bits", [](uint32_t bits) { return bits ^ 1; }, 100).status, 0);
  EXPECT_EQ(replay_with(
                "tensor-core-f16-bound", [](uint32_t bits) { return bits ^ 1 << 20; }, 100)
                .status,
            1);
}

TEST_F(Calibrate, TheEmulatorAgreesWithEveryRecordedGpu) {
  int recorded = 0;
  for (const auto& entry : fs::directory_iterator(source_root() / "ci/hardware")) {
    const fs::path& file = entry.path();
    if (file.extension() != ".json") continue;
    const Finished finished = adjudge({"calibrate", "--replay", file});
    EXPECT_EQ(finished.status, 0) << file << finished.out;
    ++recorded;
  }
  EXPECT_GT(recorded, 0);
}

}  // namespace
}  // namespace adjudge::testing
