#include <gmock/gmock.h>

#include "core/io/json.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

TEST(List, ShowsInputsOutputsAndSuites) {
  EXPECT_THAT(
      run_adjudge({"list", "texture"}),
      Exits(0, Prints("texture.sample", "coords", "out", "closest | linear", "border-half-texel")));
}

TEST(List, JsonHasEveryConfigurationForBothKernelVariants) {
  const JsonNode ops = JsonNode::parse(run_adjudge({"list", "texture.sample", "--json"}).out);
  ASSERT_EQ(ops.size(), 1U);
  EXPECT_EQ(ops[0].at("op").text(), "texture.sample");
  EXPECT_EQ(ops[0].at("variants").size(), 2U * 6048);
}

TEST(List, PrintsIds) {
  EXPECT_EQ(run_adjudge({"list", "*/1d.f32x1.closest.clamp/*/closest-zero-grad", "--ids"}).out,
            "texture.sample/1d.f32x1.closest.clamp/boundary/closest-zero-grad\n");
}

TEST(Help, OfEachCommandHasExamples) {
  for (const char* command : {"check", "list", "eval", "launch"}) {
    EXPECT_THAT(run_adjudge({command, "--help"}),
                Exits(0, Prints(std::string("  adjudge ") + command + " ")));
  }
  EXPECT_THAT(run_adjudge({}), Exits(2));
  EXPECT_THAT(run_adjudge({"chekc"}), Exits(2));
}

}  // namespace
}  // namespace adjudge::testing
