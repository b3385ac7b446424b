#include <gmock/gmock.h>

#include "core/io/json.hpp"
#include "testing/scratch.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

TEST(List, ShowsInputsOutputsAndSuites) {
  const Finished finished = run_adjudge({"list", "texture"});
  EXPECT_EQ(finished.status, 0);
  for (const char* word :
       {"texture.sample", "coords", "out", "closest | linear", "border-half-texel"})
    EXPECT_THAT(finished.out, HasSubstr(word));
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
    const Finished finished = run_adjudge({command, "--help"});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, HasSubstr(std::string("  adjudge ") + command + " "));
  }
  EXPECT_EQ(run_adjudge({}).status, 2);
  EXPECT_EQ(run_adjudge({"chekc"}).status, 2);
}

}  // namespace
}  // namespace adjudge::testing
