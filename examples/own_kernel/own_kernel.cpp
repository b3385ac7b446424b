// Judges a kernel of your own signature against one of adjudge's ops.
#include <adjudge/gtest.hpp>

const std::string kOp = "texture.sample/1d.f32x1.linear.clamp/";

adjudge::CudaKernel ramp(const std::string& entry) {
  return {.source = HERE "/ramp.cu", .forward = [entry](adjudge::Call& call) {
            const auto x = call.input("coords");
            const auto texels = call.input("texels");
            call.launch(entry, call.threads(x.count()), call.output("out"), x, x.count(), texels,
                        texels.count());
          }};
}

TEST(Ramp, Conforms) { EXPECT_TRUE(adjudge::conforms(ramp("ramp<true>"), kOp)); }

TEST(Ramp, AMissingHalfTexelIsCaughtAndShrunk) {
  const adjudge::CheckResult result = adjudge::check(ramp("ramp<false>"), kOp + "random/typical");
  std::cout << result.summary;
  ASSERT_EQ(result.failures.size(), 1);
  EXPECT_EQ(result.failures[0].counterexample.input("texels").count(), 2);
  EXPECT_EQ(result.failures[0].counterexample.input("coords").count(), 1);
}
