// Counts are tested by value. Times are not: only that they are taken, and of what.
#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSampler = "texture.sample/2d.f32x1.coherent/counts";

class Bench : public UsersFolder {
 protected:
  Finished bench(const Words& arguments) const { return adjudge(joined({"bench"}, arguments)); }

  JsonNode figure(const std::string& id) const {
    for (const JsonNode& one : json_of("out/bench.json").at("figures").items()) {
      if (one.at("id").text() == id) return one;
    }
    throw std::runtime_error("no figure " + id);
  }
};

TEST_F(Bench, ListsWithoutRunning) {
  const Finished finished = bench({"--list", "tile"});
  EXPECT_THAT(finished, Exits(0, Prints("tile.matmul/f16.16/counts\ntile.matmul/f16.32/counts\n")));
  EXPECT_THAT(finished.out, Not(HasSubstr("texture")));
  EXPECT_FALSE(exists("out"));
}

TEST_F(Bench, SaysWhatCannotRun) {
  EXPECT_THAT(bench({"textures"}), Exits(3, Complains("no benchmark matches 'textures'")));
  EXPECT_THAT(bench({"*/gpu", "--device", "emulator"}), Exits(3, Complains("need a GPU")));
  EXPECT_THAT(bench({kSampler, "--update-baseline"}), Exits(2));
  EXPECT_THAT(bench({"harness", "--baseline", "counts.json"}), Exits(2));
}

TEST_F(Bench, AProductMovesEachSectorOnce) {
  ASSERT_THAT(bench({"tile.matmul/f16.32", "--device", "emulator"}),
              Exits(0, Prints("No GPU: the kernels' times are not measured.")));
  const std::string id = "tile.matmul/f16.32/forward/";
  EXPECT_EQ(figure(id + "sectors").at("value").number(), 3 * 32 * 32 * 2 / 32);
  EXPECT_EQ(figure(id + "bank-conflicts").at("target").text(), "met");
  EXPECT_EQ(figure(id + "spills").at("target").text(), "met");
  EXPECT_GT(figure(id + "registers").at("value").number(), 16);
  EXPECT_THAT(text_of("out/bench.md"), HasSubstr("GPU: not measured"));
}

TEST_F(Bench, ARightButCostlierKernelFailsAgainstTheBaseline) {
  ASSERT_THAT(bench({kSampler, "--baseline", "counts.json", "--update-baseline"}), Exits(0));
  EXPECT_THAT(bench({kSampler, "--baseline", "counts.json"}), Exits(0));
  const std::string scalar_loads =
      changed_kernels(scratch_, {{"common/numbers.cuh", "if (packed)", "if (false)"}});
  const Finished worse = bench({kSampler, "--baseline", "counts.json", "--kernels", scalar_loads});
  EXPECT_THAT(worse, Exits(1));
  EXPECT_THAT(worse.out, ContainsRegex("WORSE [^ ]*/forward/sectors rose from"));
  EXPECT_THAT(bench({kSampler, "--baseline", "counts.json", "--seed", "2"}),
              Exits(2, Complains("from seed 1")));
}

TEST_F(Bench, AWrongKernelGetsNoFigures) {
  const Finished finished =
      bench({kSampler, "--kernels",
             changed_kernels(scratch_, {{"texture/address.cuh", "-0.5F", "-0.25F"}})});
  EXPECT_THAT(finished, Exits(1, Prints(std::string("WRONG ") + kSampler)));
  EXPECT_THAT(finished.out, Not(HasSubstr("instructions")));
}

TEST_F(Bench, AMissingPeerIsNotMeasuredAndNotMet) {
  ASSERT_THAT(bench({"harness/reference.spectral", "--python", "/bin/false"}), Exits(0));
  const JsonNode measured = figure("harness/reference.spectral");
  EXPECT_GT(measured.at("value").number(), 0);
  EXPECT_EQ(measured.at("target").text(), "not measured");
  EXPECT_FALSE(measured.find("advantage"));
}

}  // namespace
}  // namespace adjudge::testing
