// Counts are tested by value. Times are not: only that they are taken, and of what.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSampler = "texture.sample/2d.f32x1.coherent/counts";

class Bench : public UsersFolder {
 protected:
  Finished bench(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "bench");
    return adjudge(arguments);
  }

  JsonNode figure(const std::string& id) const {
    for (const JsonNode& one :
         JsonNode::load(scratch_.path() / "out/bench.json").at("figures").items()) {
      if (one.at("id").text() == id) return one;
    }
    throw std::runtime_error("no figure " + id);
  }
};

TEST_F(Bench, ListsWithoutRunning) {
  const Finished finished = bench({"--list", "tile"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.out, HasSubstr("tile.matmul/f16.16/counts\ntile.matmul/f16.32/counts\n"));
  EXPECT_THAT(finished.out, Not(HasSubstr("texture")));
  EXPECT_FALSE(fs::exists(scratch_.path() / "out"));
}

TEST_F(Bench, SaysWhatCannotRun) {
  const Finished unknown = bench({"textures"});
  EXPECT_EQ(unknown.status, 3);
  EXPECT_THAT(unknown.err, HasSubstr("no benchmark matches 'textures'"));
  const Finished timed = bench({"*/gpu", "--device", "emulator"});
  EXPECT_EQ(timed.status, 3);
  EXPECT_THAT(timed.err, HasSubstr("need a GPU"));
  EXPECT_EQ(bench({kSampler, "--update-baseline"}).status, 2);
  EXPECT_EQ(bench({"harness", "--baseline", "counts.json"}).status, 2);
}

TEST_F(Bench, AProductMovesEachSectorOnce) {
  const Finished finished = bench({"tile.matmul/f16.32", "--device", "emulator"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("No GPU: the kernels' times are not measured."));
  const std::string id = "tile.matmul/f16.32/forward/";
  EXPECT_EQ(figure(id + "sectors").at("value").number(), 3 * 32 * 32 * 2 / 32);
  EXPECT_EQ(figure(id + "bank-conflicts").at("target").text(), "met");
  EXPECT_EQ(figure(id + "spills").at("target").text(), "met");
  EXPECT_GT(figure(id + "registers").at("value").number(), 16);
  EXPECT_THAT(read_file(scratch_.path() / "out/bench.md"), HasSubstr("GPU: not measured"));
}

TEST_F(Bench, ARightButCostlierKernelFailsAgainstTheBaseline) {
  ASSERT_EQ(bench({kSampler, "--baseline", "counts.json", "--update-baseline"}).status, 0);
  EXPECT_EQ(bench({kSampler, "--baseline", "counts.json"}).status, 0);
  const std::string scalar_loads =
      changed_kernels(scratch_, {{"common/numbers.cuh", "if (packed)", "if (false)"}});
  const Finished worse = bench({kSampler, "--baseline", "counts.json", "--kernels", scalar_loads});
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.out, ContainsRegex("WORSE [^ ]*/forward/sectors rose from"));
  const Finished unlike = bench({kSampler, "--baseline", "counts.json", "--seed", "2"});
  EXPECT_EQ(unlike.status, 2);
  EXPECT_THAT(unlike.err, HasSubstr("from seed 1"));
}

TEST_F(Bench, AWrongKernelGetsNoFigures) {
  const Finished finished =
      bench({kSampler, "--kernels",
             changed_kernels(scratch_, {{"texture/address.cuh", "-0.5F", "-0.25F"}})});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr(std::string("WRONG ") + kSampler));
  EXPECT_THAT(finished.out, Not(HasSubstr("instructions")));
}

TEST_F(Bench, AMissingPeerIsNotMeasuredAndNotMet) {
  const Finished finished = bench({"harness/reference.spectral", "--python", "/bin/false"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  const JsonNode measured = figure("harness/reference.spectral");
  EXPECT_GT(measured.at("value").number(), 0);
  EXPECT_EQ(measured.at("target").text(), "not measured");
  EXPECT_FALSE(measured.find("advantage"));
}

}  // namespace
}  // namespace adjudge::testing
