#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

// A bound that no right kernel comes near would hide a wrong one.
TEST(TextureBounds, AreWithinAFactorOf32OfTheWorstError) {
  for (const std::string dims : {"1d", "2d", "3d"}) {
    std::map<std::string, double> worst;
    const Gate gate({"texture.sample/" + dims + ".f32x1.linear.border/random/spikes",
                     "texture.sample/" + dims + ".f32x1.linear.border/random/typical"});
    for (const JsonNode& result : gate.results("pass")) {
      for (const auto& [name, accuracy] : result.at("tensors").members())
        worst[name] = std::max(worst[name], accuracy.at("max_ratio").number());
    }
    for (const char* name : {"out", "d coords", "d texels"})
      EXPECT_GE(worst[name], 1.0 / 32) << dims << " " << name;
  }
}

}  // namespace
}  // namespace adjudge::testing
