// A user's kernels against our ops.
#include <gmock/gmock.h>

#include <atomic>

#include "api/gtest.hpp"
#include "core/io/files.hpp"
#include "device/runtime/compiler.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::HasSubstr;
using testing::message_of;

/// A thread for each row. The macros plant faults.
constexpr const char* kRowSums = R"(
#include <adjudge/kernels/common/numbers.cuh>
#include "beside.cuh"
extern "C" __global__ void sum(float* out, const float* a, int rows, int n, longlong2 strides) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows + BEYOND) return;
  float total = 0;
  for (int i = 0; i < n; ++i) total += a[row * strides.x + i * strides.y];
  out[row] = total;
}
__global__ void spread(float* da, const float* seeds, int rows, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; row < rows && i < n; ++i) da[row * n + i] ADD seeds[row];
})";

class OwnKernel : public ::testing::Test {
 protected:
  OwnKernel() {
    kernel_.source = scratch_.write("sums.cu", kRowSums);
    scratch_.write("beside.cuh",
                   "#ifndef BEYOND\n#define BEYOND 0\n#endif\n"
                   "#ifndef ADD\n#define ADD +=\n#endif\n");
  }

  static void forward(Call& call) {
    const DeviceArray a = call.input("a");
    call.launch("sum", call.threads(a.extent(0)), call.output("out"), a, a.extent(0), a.extent(1),
                std::array{a.strides[0], a.strides[1]});
  }
  static void adjoint(Call& call) {
    const DeviceArray a = call.input("a");
    call.launch("spread", call.threads(a.extent(0)), call.gradient("a"), call.seed("out"),
                a.extent(0), a.extent(1));
  }
  CheckResult run(const std::string& suite = "") const {
    return check(kernel_, "tile.sum/f32/" + suite, options_);
  }
  std::string error_from(const Launcher& launcher) {
    kernel_.forward = launcher;
    return message_of([&] { run("boundary/ties"); });
  }

  testing::Scratch scratch_;
  CudaKernel kernel_{.forward = forward, .adjoint = adjoint};
  CheckOptions options_{.out = scratch_.path()};
};

TEST_F(OwnKernel, ARightOnePassesInBothDirections) {
  const CheckResult result = run();
  EXPECT_TRUE(result.ok()) << result.summary;
  kernel_.adjoint = nullptr;
  EXPECT_LT(run().passed, result.passed / 2 + 1);
  EXPECT_THAT(result.summary, ::testing::ContainsRegex("DECLINED.*tile.sum/f32/far/index"));
}

TEST_F(OwnKernel, ItMayBePtx) {
  const auto as_ptx = [&, cuda = kernel_.source](const std::string& option) {
    const device::Source source{.name = cuda,
                                .text = kRowSums,
                                .include_dirs = {cuda.parent_path(), installation_root() / "share"},
                                .options = {option}};
    kernel_.source = scratch_.write("sums.ptx", device::compile(source).ptx);
  };
  as_ptx("-DBEYOND=0");
  EXPECT_TRUE(run("random").ok());
  as_ptx("-DBEYOND=1");
  EXPECT_THAT(run("random").summary, HasSubstr("sums.cu:8: out-of-bounds read"));
}

TEST_F(OwnKernel, TheCheckersNameItsLine) {
  kernel_.options = {"-DBEYOND=1"};
  const ::testing::AssertionResult verdict = conforms(kernel_, "tile.sum/f32/random", options_);
  EXPECT_FALSE(verdict);
  EXPECT_THAT(verdict.message(), HasSubstr("sums.cu:8: out-of-bounds read"));
}

TEST_F(OwnKernel, ItIsHeldToWhatItClaims) {
  kernel_.options = {"-DADD=="};
  EXPECT_FALSE(run("laws/accumulate").ok());
  kernel_.adds_to_gradients = false;
  EXPECT_TRUE(run("laws/accumulate").ok());

  // Only the forward kernel follows strides.
  kernel_ = {.source = kernel_.source, .forward = forward, .adjoint = adjoint, .strided = true};
  const CheckResult views = run("laws/views");
  ASSERT_EQ(views.failures.size(), 1);
  EXPECT_EQ(views.failures[0].direction, Direction::adjoint);
}

TEST_F(OwnKernel, AForgottenGradientFailsUnlessItIsDeclined) {
  kernel_.adjoint = [](Call&) {};
  EXPECT_EQ(run("boundary/ties").failures.size(), 1);
  kernel_.declined_grads = {"a"};
  EXPECT_TRUE(run("boundary/ties").ok());
}

TEST_F(OwnKernel, ASavedFailureReplays) {
  kernel_.options = {"-DADD=-="};
  const Failure failure = run("random/typical").failures.at(0);
  EXPECT_EQ(failure.counterexample.input("a").count(), 1);
  EXPECT_THAT(failure.message, HasSubstr("{.cases = {\"" + failure.file.string()));
  options_.cases = {failure.file};
  EXPECT_FALSE(run().ok());
  kernel_.options = {};
  EXPECT_EQ(run().passed, 2);
  EXPECT_THAT(message_of([&] { check(kernel_, "tile.min", options_); }), HasSubstr("not cover"));
}

TEST_F(OwnKernel, DecliningEverythingIsNoPass) {
  kernel_ = {.source = kernel_.source, .forward = [](Call&) { throw Unsupported("not today"); }};
  const CheckResult result = run();
  EXPECT_FALSE(result.ok());
  EXPECT_THAT(result.summary, HasSubstr("not today"));
}

TEST_F(OwnKernel, OneVariantGetsEverySuiteAndABroadPatternItsTier) {
  std::atomic<int> cases = 0;
  kernel_ = {.source = kernel_.source, .forward = [&](Call&) {
               ++cases;
               throw Unsupported("only counting");
             }};
  const auto count = [&](const std::string& pattern) {
    cases = 0;
    check(kernel_, pattern, options_);
    return cases.load();
  };
  EXPECT_GT(count("texture.sample/3d.i8x2.linear.wrap-mirror-clamp/"), 30);
  EXPECT_GT(count("tile.matmul/bf16xf16-f64/laws"), 4);
  EXPECT_LT(count("texture.sample/*/random/typical"), 2000);
}

TEST_F(OwnKernel, RunsThroughTheDriver) {
  const testing::Variable driver("ADJUDGE_CUDA_DRIVER",
                                 installation_root() / "tests/libstand_in_driver.so");
  options_.device = "gpu";
  const CheckResult result = run("random/typical");
  EXPECT_TRUE(result.ok()) << result.summary;
  EXPECT_THAT(result.summary, HasSubstr("stand-in driver"));

  // Each thread also adds 0 to the first gradient, which leaves every value right.
  kernel_.options = {"-DADD=+= (da[0] += 0, 0) +"};
  EXPECT_THAT(run("random/typical").summary, HasSubstr("data race"));
  options_.checks = false;
  EXPECT_THAT(run("random/typical").summary, ::testing::Not(HasSubstr("data race")));
}

TEST_F(OwnKernel, WhatNoBoundConstrainsDoesNotConformUntilItIsWaived) {
  options_.cases = {scratch_.write("c.json", R"({"op": "tile.sum", "seeds": {},
    "inputs": {"a": {"dtype": "f32", "data": [[1e30, 1.5, -1e30]]}}})")};
  const CheckResult result = run();
  EXPECT_EQ(result.passed, 1);
  EXPECT_FALSE(result.ok());
  EXPECT_THAT(result.not_judged,
              ::testing::ElementsAre(HasSubstr("out in tile.sum/f32/case/1-c forward")));
  options_.waivers = scratch_.write(
      "w.json",
      R"([{"pattern": "tile.sum", "implementation": "sums.cu", "device": "emulator", "reason": "known"}])");
  EXPECT_TRUE(run().ok());
}

TEST_F(OwnKernel, MistakesAreErrorsThatNameTheCause) {
  EXPECT_THAT(error_from([](Call& call) { call.input("b"); }),
              HasSubstr("the input 'b', but this case has only: a"));
  EXPECT_THAT(error_from([](Call& call) { call.output("sum"); }), HasSubstr("only: out"));
  EXPECT_THAT(error_from([](Call& call) { call.seed("out"); }), HasSubstr("only an adjoint"));
  EXPECT_THAT(error_from([](Call& call) { call.input("a").extent(2); }), HasSubstr("no axis 2"));
  EXPECT_THAT(error_from([](Call& call) { call.launch("absent", {}); }), HasSubstr("absent"));
  EXPECT_THAT(error_from([](Call& call) { call.launch("sum", {}, 1); }), HasSubstr("argument"));
  EXPECT_THAT(message_of<CannotRun>([&] { check(kernel_, "tile.total"); }), HasSubstr("nothing"));
  kernel_.declined_grads = {"A"};
  EXPECT_THAT(error_from(forward), HasSubstr("declined_grads names 'A'"));
  kernel_.declined_grads.clear();
  options_.device = "tpu";
  EXPECT_THAT(error_from(forward), HasSubstr("unknown device 'tpu'"));
  options_.device = "emulator";
  kernel_.source += ".missing";
  EXPECT_THAT(error_from(forward), HasSubstr("sums.cu.missing"));
}

TEST(Evaluate, GivesValuesAndGradients) {
  Results results =
      evaluate({.op = "texture.sample",
                .params = {{"filter", "linear"}, {"address", Params::Words{"border"}}},
                .inputs = {{"texels", Tensor::of(DType::f32, {4}, {10, 20, 30, 40})},
                           {"coords", Tensor::of(DType::f32, {1, 1}, {0.25})}},
                .seeds = TensorMap{{"out", Tensor::of(DType::f32, {1, 1}, {1})}}});
  EXPECT_EQ(results.outputs.at("out").at(0), 7.5);
  EXPECT_EQ(results.grads.at("coords").at(0), 10);
}

}  // namespace
}  // namespace adjudge
