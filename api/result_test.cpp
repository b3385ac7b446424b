// What a check tells its user: the shrunk failure, the sharpness of a pass, the cause of vacuity.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "api/op.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;

constexpr const char* kTotal = R"(
#include <cuda_bf16.h>
template <class T> __global__ void total(T* y, const T* x, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += float(x[i]);
  *y = RESULT;
})";

class Total : public ::testing::Test {
 protected:
  /// `result` is an expression in the right `sum`, and `n`.
  CheckResult run(const std::string& result) {
    const auto forward = [&](Call& call) {
      const DeviceArray x = call.input("x");
      ++launches_;
      call.launch(x.dtype == DType::f32 ? "total<float>" : "total<__nv_bfloat16>", {},
                  call.output("y"), x, x.count());
    };
    const auto source = scratch_.write("total.cu", "#define RESULT " + result + kTotal);
    launches_ = 0;
    return check({source, forward, nullptr, profile_}, op_, {.jobs = 1, .out = scratch_.path()});
  }
  void give(const std::vector<double>& x, DType dtype = DType::f32) {
    op_.generate = [=](Draw&) {
      return Case{.inputs = {{"x", Tensor::of(dtype, {std::ssize(x)}, x)}}};
    };
  }
  std::string cause() { return run("sum").summary.substr(0, 200); }

  static void add_up(Formula& f) {
    const Numbers x = f.input("x"), y = f.output("y", {1});
    for (int i = 0; i < x.count(); ++i) y[0] += x[i];
  }

  testing::Scratch scratch_;
  Profile profile_;
  int launches_ = 0;
  UserOp op_{.name = "total", .reference = add_up, .cases = 4};
};

TEST_F(Total, AShrunkCaseIsOneThatTheGeneratorGives) {
  op_.generate = [](Draw& draw) {
    Random random = draw.stream();
    std::vector<double> x(3 * draw.integer(1, 50));
    for (double& each : x) each = random.real(0.8125, 0.875);
    std::ranges::sort(x);
    return Case{.inputs = {{"x", Tensor::of(DType::f32, {std::ssize(x)}, x)}}};
  };
  // The smallest sizes have another fault, which is gross.
  const CheckResult result = run("n < 7 ? 0 : sum * 1.0001f");
  const auto typical =
      std::ranges::find(result.failures, "total/default/random/typical", &Failure::id);
  ASSERT_NE(typical, result.failures.end());
  const std::vector<double> x = typical->counterexample.input("x").scalars();
  EXPECT_EQ(x.size(), 9);
  EXPECT_THAT(x, Each(AllOf(Ge(0.8125), Le(0.875))));
  EXPECT_TRUE(std::ranges::is_sorted(x));
}

TEST_F(Total, ALargeFailureIsShownFirstAndGetsFewTrials) {
  op_.generate = [](Draw& draw) {
    Random random = draw.stream();
    for (int choice = 0; choice < 100; ++choice)
      random = Random(random.bits() + draw.integer(0, 9));
    return Case{.inputs = {{"x", make_tensor(random, DType::f32, {8000}, Style::positive)}}};
  };
  ::testing::internal::CaptureStderr();
  const CheckResult result = run("2 * sum");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::ContainsRegex("FAIL total/.*forward, y.*got .*shrinking it"));
  EXPECT_LT(launches_, 20 * std::ssize(result.failures));
}

TEST_F(Total, APassSaysWhatErrorWouldHaveFailed) {
  give(std::vector(1000, 0.3));
  const CheckResult result = run("sum");
  const double best = result.sharpness.at("y").best;
  EXPECT_THAT(result.summary, HasSubstr(fmt::format("y {:.2g} / ", best)));
  EXPECT_TRUE(run(fmt::format("sum * {}", 1 + best / 2)).ok());
  EXPECT_FALSE(run(fmt::format("sum * {}", 1 + best)).ok());
  EXPECT_FALSE(run(fmt::format("sum * {}", 1 - best)).ok());
}

TEST_F(Total, AVacuousResultNamesItsCause) {
  give(std::vector(768, 0.3), DType::bf16);
  EXPECT_THAT(cause(), AllOf(HasSubstr("in bf16 by default"), HasSubstr("declare `accumulator`")));
  profile_.accumulator = DType::bf16;
  EXPECT_THAT(cause(), HasSubstr(R"(the declared precision, {"accumulator": "bf16"})"));
  profile_.accumulator = DType::f32;
  EXPECT_TRUE(run("sum").ok());
  give({1e30, 1.5, -1e30}, DType::bf16);
  EXPECT_THAT(cause(), HasSubstr("cancellation"));
  profile_ = {};
  give({3e38, -3e38, 3e38});
  EXPECT_THAT(cause(), HasSubstr("overflow"));
  give(std::vector(8, 0.1));
  op_.reference = [](Formula& f) {
    const Numbers x = f.input("x"), y = f.output("y", {1});
    for (int i = 0; i < x.count(); ++i) y[0] += x[i] * 3 / 3 > x[i] ? x[i] : 2 * x[i];
  };
  EXPECT_THAT(cause(), HasSubstr("branches"));
}

}  // namespace
}  // namespace adjudge
