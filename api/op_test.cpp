// A user's ops.
#include "api/op.hpp"

#include <gmock/gmock.h>

#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// y[i] = gain * scales[i] * the sum over j of table[picks[i], j] * w[j], where `scales` has no
/// gradient. Rows that pick one row of the table share its gradient.
void gather_and_project(Formula& f) {
  const Numbers table = f.input("table"), w = f.input("w"), picks = f.input("picks");
  const Numbers scales = f.input("scales"), y = f.output("y", picks.shape());
  for (int i = 0; i < picks.count(); ++i) {
    for (int j = 0; j < w.count(); ++j) y[i] += table(picks[i].value(), j) * w[j];
    y[i] = static_cast<double>(f.params().integer("gain")) * scales[i] * y[i];
  }
}

Case generate(Draw& draw) {
  Random random = draw.stream();
  const int64_t rows = draw.integer(1, 5), width = draw.integer(1, 9), n = draw.integer(1, 40);
  const Style style = draw.pick({Style::small_integers, Style::uniform});
  Tensor picks = Tensor::zeros(DType::i32, {n});
  for (int64_t i = 0; i < n; ++i) picks.set_integer(i, random.integer(0, rows - 1));
  return {.params = {{"gain", draw.integer(1, 3)}},
          .inputs = {{"table", make_tensor(random, DType::f32, {rows, width}, style)},
                     {"w", make_tensor(random, DType::f32, {width}, style)},
                     {"scales", make_tensor(random, DType::f32, {n}, style)},
                     {"picks", picks}}};
}

constexpr const char* kSource = R"(
struct Inputs { const float *table, *w, *scales; const int* picks; int n, width; float gain; };
__global__ void forward(Inputs in, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= in.n) return;
  float sum = 0;
  for (int j = in.width; j-- > 0;) sum += in.table[in.picks[i] * in.width + j] * KEEP(in.w[j]);
  y[i] = in.gain * in.scales[i] * sum;
}
__global__ void adjoint(Inputs in, const float* dy, float* dtable, float* dw) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; i < in.n && j < in.width; ++j) {
    const float g = in.gain * in.scales[i] * dy[i];
    ADD(dtable[in.picks[i] * in.width + j], g * in.w[j]);
    atomicAdd(dw + j, g * in.table[in.picks[i] * in.width + j]);
  }
})";

struct Inputs {
  const float *table, *w, *scales;
  const int* picks;
  int n, width;
  float gain;
};

Inputs inputs_of(Call& call) {
  return {call.input("table").pointer<float>(),
          call.input("w").pointer<float>(),
          call.input("scales").pointer<float>(),
          call.input("picks").pointer<int>(),
          call.input("picks").count(),
          call.input("w").count(),
          static_cast<float>(call.the_case().params.integer("gain"))};
}

class OwnOp : public ::testing::Test {
 protected:
  CheckResult run(const std::string& keep = "x", const std::string& add = "atomicAdd(&to, x)") {
    const auto forward = [](Call& call) {
      const Inputs in = inputs_of(call);
      call.launch("forward", call.threads(in.n), in, call.output("y"));
    };
    const auto adjoint = [](Call& call) {
      const Inputs in = inputs_of(call);
      call.launch("adjoint", call.threads(in.n), in, call.seed("y"), call.gradient("table"),
                  call.gradient("w"));
    };
    const std::string macros = "#define KEEP(x) " + keep + "\n#define ADD(to, x) " + add;
    return check({scratch_.write("project.cu", macros + kSource), forward, adjoint}, op_,
                 {.out = scratch_.path()});
  }
  std::string error() {
    return testing::message_of([&] { run(); });
  }

  testing::Scratch scratch_;
  UserOp op_{"project", gather_and_project, generate, {"scales"}};
};

TEST_F(OwnOp, ARightKernelPassesItsCasesAndTheLaws) {
  const CheckResult result = run();
  EXPECT_TRUE(result.ok()) << result.summary;
  EXPECT_EQ(result.passed, 11) << result.summary;
}

TEST_F(OwnOp, TheDerivedBoundSeesAFewLostBits) {
  const CheckResult result = run("__int_as_float(__float_as_int(x) & ~63)");
  ASSERT_FALSE(result.failures.empty());
  const Case& smallest = result.failures[0].counterexample;
  EXPECT_THAT(smallest.input("picks").shape(), ElementsAre(1));
  EXPECT_THAT(smallest.input("table").shape(), ElementsAre(1, 1));
}

TEST_F(OwnOp, ARaceInTheAdjointIsFound) {
  const CheckResult result = run("x", "to += x");
  EXPECT_THAT(result.summary, HasSubstr("race"));
  EXPECT_EQ(result.failures.at(0).counterexample.input("picks").count(), 2);
}

TEST_F(OwnOp, EveryFloatInputHasAGradientUnlessItIsAConstant) {
  op_.constants = {};
  EXPECT_THAT(run().summary, HasSubstr("d scales"));
}

TEST_F(OwnOp, MistakesAreErrorsThatNameTheCause) {
  op_.reference = [](Formula& f) { f.output("y", {1})[0] = f.input("w")[9]; };
  EXPECT_THAT(error(), HasSubstr("w [1] has no element 9"));
  op_.reference = [](Formula& f) { f.output("y", {1})[0] = f.input("table")(0); };
  EXPECT_THAT(error(), HasSubstr("table [1,1] has no element [0]"));
  op_.reference = [](Formula& f) { f.input("v"); };
  EXPECT_THAT(error(), HasSubstr("'v'"));
  op_.reference = [](Formula&) {};
  EXPECT_THAT(error(), HasSubstr("declares no output"));
  op_.constants = {"scale"};
  EXPECT_THAT(error(), HasSubstr("'scale'"));
  op_.name = "tile.sum";
  EXPECT_THAT(error(), HasSubstr("already has"));
  op_.name = "../up";
  EXPECT_THAT(error(), HasSubstr("expected letters"));
}

}  // namespace
}  // namespace adjudge
