// What the spectral kernels promise beyond their bounds.
#include <gmock/gmock.h>

#include <cmath>

#include "device/launch/cuda_implementation.hpp"
#include "properties/judge/runner.hpp"
#include "properties/judge/trial.hpp"
#include "properties/suites/spectral/generators.hpp"
#include "reference/reference.hpp"
#include "testing/spectral.hpp"

namespace adjudge::properties::spectral {
namespace {

using testing::beam_at_depths;

class SpectralKernels : public ::testing::Test {
 protected:
  Judgement judge_case(Case c) {
    validate(c);
    return try_case(*kernels_, kernels_->describe().capabilities, c);
  }

  /// The verdict on the kernels' results once `change` has been at them.
  Verdict verdict_after(const Case& c, const std::function<void(TensorMap&)>& change) {
    Outputs got = kernels_->run(c);
    change(got.outputs);
    return judge(reference::expect(c, got.profile), got).verdict;
  }

  std::unique_ptr<Implementation> kernels_ = device::open_cuda(device::open_emulator());
};

TEST_F(SpectralKernels, NarrowResultsWithoutCancellationAreWithinHalfAnUlpAndATrace) {
  Random random(1);
  for (const Options& options : {Options{}, Options{.bins = true, .pixel_response = true}}) {
    Case c = Setting{options, 3, 5}.styled_case(random, 1500, Style::positive);
    for (int64_t pixel = 0; pixel < 1500; ++pixel) set_depth(c, pixel, random.real(0, 45));
    for (const Case& pass : {c, c.forward()}) {
      const Judgement judgement = judge_case(pass);
      ASSERT_EQ(judgement.verdict, Verdict::pass);
      EXPECT_THAT(total_of(judgement.tensors).max_ulp,
                  ::testing::AllOf(::testing::Gt(0.49), ::testing::Lt(0.500001)));
    }
  }
}

TEST_F(SpectralKernels, EveryRunAndOrderOfWarpsGivesTheSameBits) {
  Random random(1);
  Case c = Setting{{.wide = true, .shared_grads_f64 = true}, 2, 3}.styled_case(random, 1300,
                                                                               Style::uniform);
  c.launch.grid = 3;
  validate(c);
  for (Case pass : {c, c.forward()}) {
    const Outputs first = kernels_->run(pass);
    EXPECT_TRUE(first.deterministic);
    for (const uint64_t schedule : {0, 1, 2, 3, 99}) {
      pass.launch.schedule = schedule;
      const Outputs again = kernels_->run(pass);
      EXPECT_TRUE(again.outputs == first.outputs && again.grads == first.grads) << schedule;
    }
  }
}

TEST_F(SpectralKernels, RecordsAreTheSameOnOneThreadAndOnMany) {
  const std::vector properties =
      select({"spectral.signal/wide.shared-shared.f64-grads/*/*-pixels"}, Tier::quick);
  EXPECT_TRUE(run(*kernels_, properties, {.jobs = 1}) == run(*kernels_, properties, {.jobs = 4}));
}

TEST_F(SpectralKernels, APlainAnswerAtDepth745PassesOnlyWithItsFlag) {
  const Case c = beam_at_depths(DType::f64, {745}, {0x1p127}, 0x1p127);
  const auto answer = [&](double out, int status) {
    return verdict_after(c, [=](TensorMap& outputs) {
      outputs.at("out").set(0, out);
      outputs.at("status").set(0, status);
    });
  };
  EXPECT_EQ(kernels_->run(c).outputs.at("status").at(0), 4);
  EXPECT_EQ(answer(0x1p-820, 4), Verdict::pass);
  EXPECT_EQ(answer(0x1p-820, 0), Verdict::fail);
  EXPECT_EQ(answer(std::exp(-372.5) * 0x1p254 * std::exp(-372.5), 0), Verdict::pass);
}

TEST_F(SpectralKernels, WhereOverflowIsOpenTheFlagMustMatchTheResult) {
  // exp(720) overflows, though the term does not.
  const Case c = beam_at_depths(DType::f64, {-720}, {0x1p-100});
  EXPECT_EQ(kernels_->run(c).outputs.at("out").at(0), INFINITY);
  EXPECT_EQ(verdict_after(c, [](TensorMap&) {}), Verdict::pass);
  EXPECT_EQ(verdict_after(c, [](TensorMap& got) { got.at("status").set(0, 0); }), Verdict::fail);
  EXPECT_EQ(verdict_after(c, [](TensorMap& got) { got.at("out").set(0, 1); }), Verdict::fail);
}

TEST_F(SpectralKernels, DeclineWhatTheyCannotLaunch) {
  Case c = beam_at_depths(DType::f32, {1});
  c.launch.block = 512;
  EXPECT_EQ(judge_case(c).verdict, Verdict::unsupported);
  // One block would stride over all of these.
  c.inputs["paths"] = Tensor::lazy(DType::f32, {1, int64_t{1} << 36});
  c.launch = {.grid = 1, .windows = {{0, 1}}};
  EXPECT_EQ(judge_case(c).verdict, Verdict::unsupported);
  Random random(1);
  EXPECT_EQ(judge_case(Setting{{}, 65, 1}.styled_case(random, 1, Style::positive)).verdict,
            Verdict::unsupported);
}

}  // namespace
}  // namespace adjudge::properties::spectral
