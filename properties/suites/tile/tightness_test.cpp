#include "device/launch/cuda_implementation.hpp"
#include "properties/judge/judge.hpp"
#include "properties/suites/tile/suites.hpp"
#include "reference/reference.hpp"
#include "testing/gate.hpp"

namespace adjudge::properties::tile {
namespace {

using testing::Gate;

std::map<std::string, double> worst_ratios(const Gate& gate) {
  EXPECT_EQ(gate.finished().status, 0) << gate.finished().out << gate.finished().err;
  std::map<std::string, double> worst;
  for (const JsonNode& result : gate.results("pass")) {
    for (const auto& [name, accuracy] : result.at("tensors").members()) {
      worst[name] = std::max(worst[name], accuracy.at("max_ratio").number());
    }
  }
  return worst;
}

// A bound that no right kernel comes near would hide a wrong one.
TEST(TileBounds, AreWithinAFactorOf32OfTheWorstError) {
  for (const std::string variant :
       {"matmul/f32", "matmul/f32.tf32", "matmul/f16", "matmul/cf32", "cholesky/f32",
        "lower_solve/f32", "cholesky_solve/f64", "block_cholesky/f32"}) {
    const auto worst = worst_ratios(Gate({"tile." + variant + "/random"}));
    EXPECT_GE(worst.size(), 3) << variant;
    for (const auto& [name, ratio] : worst) {
      if (name.starts_with("no answer")) continue;
      EXPECT_GE(ratio, 1.0 / 32) << variant << " " << name;
    }
  }
}

/// `right` must pass, and fail with a gross error in any one of its tensors.
void expect_gross_errors_to_fail(const reference::Expected& expected, Outputs right) {
  ASSERT_EQ(judge(expected, right).verdict, Verdict::pass);
  for (auto& [name, tensor] : expected.grads.empty() ? right.outputs : right.grads) {
    const Tensor kept = tensor;
    const auto changed = [&](double factor, double constant) {
      std::vector<double> scalars = kept.scalars();
      for (double& x : scalars) x = x == 0 ? 0 : factor * x + constant;
      return Tensor::of(kept.dtype(), kept.shape(), scalars);
    };
    std::vector wrong{changed(0, 12345), changed(1.01, 0)};
    if (kept.rank() == 3 && kept.extent(1) == kept.extent(2)) wrong.push_back(flipped(kept));
    for (const Tensor& each : wrong) {
      tensor = each;
      EXPECT_EQ(judge(expected, right).verdict, Verdict::fail) << name;
    }
    tensor = kept;
  }
}

Outputs emulated(Case& c) {
  validate(c);
  return device::open_cuda(device::open_emulator())->run(c);
}

void expect_gross_errors_to_fail(Case& c) {
  const Outputs ours = emulated(c);
  expect_gross_errors_to_fail(reference::expect(c, ours.profile), ours);
}

// No tile is so large, so the exact gradient stands in for a kernel's.
TEST(TileBounds, JudgeTheGradientOfAFactorOf256Rows) {
  Random random(1);
  const Tensor a = symmetric_matrices(random, DType::f32, 1, spectrum(256, 100));
  Case c{.op = kCholesky, .inputs = {{"a", a}}};
  c.seeds = {{"l", make_tensor(random, DType::f32, a.shape(), Style::uniform)}};
  validate(c);
  reference::Expected expected = reference::expect(c);
  expect_gross_errors_to_fail(expected, {.grads = {{"a", expected.grads.at("a").values()}}});
}

TEST(TileBounds, JudgeAFactorAndASolutionOf256Rows) {
  Random random(1);
  Case c{.op = kBlockCholesky,
         .inputs = {{"a", symmetric_matrices(random, DType::f32, 1, spectrum(256, 100))}}};
  c.inputs["b"] = make_tensor(random, DType::f32, {1, 256, 2}, Style::uniform);
  expect_gross_errors_to_fail(c);
}

TEST(TileBounds, JudgeLongSumsByTheirDeclaredDepth) {
  Random random(1);
  Case sum{.op = kSum,
           .inputs = {{"a", make_tensor(random, DType::f32, {1, 30000}, Style::uniform)}}};
  expect_gross_errors_to_fail(sum);
  Case c = product_case({}, {512, 16, 16, 16}, Style::uniform, random);
  c.wants = {"alpha", "beta"};
  expect_gross_errors_to_fail(c);
  // One matrix is dropped.
  const reference::Expected expected = reference::expect(c, emulated(c).profile);
  for (int64_t at = 0; at < 16 * 16; ++at) c.seeds->at("out").set(at, 0);
  for (const auto& [name, accuracy] : judge(expected, emulated(c)).tensors)
    EXPECT_GT(accuracy.max_ratio, 1) << name;
}

}  // namespace
}  // namespace adjudge::properties::tile
