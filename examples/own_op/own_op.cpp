// Adds an op: a forward reference, a generator and a launcher. The adjoint and bounds are derived.
#include <adjudge/gtest.hpp>
using namespace adjudge;

void swish(Formula& f) {
  const Numbers x = f.input("x"), y = f.output("y", x.shape());
  for (int i = 0; i < x.count(); ++i) y[i] = x[i] / (1 + exp(-x[i]));
}
Case generate(Draw& draw) {
  Random random = draw.stream();
  const Style style = draw.pick({Style::small_integers, Style::uniform, Style::extremes});
  return {.inputs = {{"x", make_tensor(random, DType::f32, {draw.integer(1, 300)}, style)}}};
}
const UserOp kSwish{"swish", swish, generate};

CudaKernel kernel(const std::string& adjoint_entry) {
  const auto forward = [](Call& call) {
    const DeviceArray x = call.input("x");
    call.launch("forward", call.threads(x.count()), call.output("y"), x, x.count());
  };
  const auto adjoint = [adjoint_entry](Call& call) {
    const DeviceArray x = call.input("x"), dx = call.gradient("x");
    call.launch(adjoint_entry, call.threads(x.count()), dx, call.seed("y"), x, x.count());
  };
  return {HERE "/swish.cu", forward, adjoint};
}

TEST(Swish, Conforms) { EXPECT_TRUE(conforms(kernel("adjoint<true>"), kSwish)); }

TEST(Swish, AMissingTermIsCaughtAndShrunk) {
  const CheckResult result = check(kernel("adjoint<false>"), kSwish);
  std::cout << result.summary;
  ASSERT_FALSE(result.failures.empty());
  EXPECT_EQ(result.failures[0].counterexample.input("x").count(), 1);
}
