#include "core/model/pattern.hpp"

#include <gtest/gtest.h>

namespace adjudge {
namespace {

TEST(Pattern, MatchesGlobsAndWholePrefixes) {
  const std::string id = "texture.sample/1d.f32x1.linear/random/edges";
  for (const char* pattern : {"texture", "texture.", "texture.sample/", "texture.sample/1d", "*",
                              "*/random", "*.linear/*/edge?", "*/[12]d"}) {
    EXPECT_TRUE(matches(pattern, id)) << pattern;
  }
  for (const char* pattern :
       {"", "text", "sample", "texture/", "texture.sample/1", "*/exact", "*/edge"}) {
    EXPECT_FALSE(matches(pattern, id)) << pattern;
  }
}

TEST(Pattern, AnIdMatchesItselfWhateverItHolds) {
  EXPECT_TRUE(matches("a/b/case/run[1]", "a/b/case/run[1]"));
}

// Saved baselines rest on this value: it seeds every case.
TEST(StableHash, NeverChanges) { EXPECT_EQ(stable_hash("a"), 0xaf63dc4c8601ec8cU ^ 0xaf63dc4cU); }

}  // namespace
}  // namespace adjudge
