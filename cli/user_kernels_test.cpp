#include <gmock/gmock.h>

#include "core/io/case_file.hpp"
#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kOrdinaryFile = R"(import warp as wp
import a_module_that_is_not_installed

Floats = wp.array(dtype=float)
Integers = wp.array(dtype=int)

@wp.kernel
def sparse_product(starts: Integers, columns: Integers, values: Floats, x: Floats, y: Floats):
    row = wp.tid()
    total = float(0.0)
    for k in range(starts[row], starts[row + 1]):
        total += values[k] * x[columns[k]]
    y[row] = total

@wp.kernel
def scatter(where: Integers, x: wp.array2d(dtype=float), width: int, y: Floats):
    i, j = wp.tid()
    y[where[i] * width + j] = x[i + 1, j] * x[i, j]

@wp.kernel
def late_threads(x: Floats, y: Floats):
    if wp.tid() < 256:
        return
    y[wp.tid()] = x[0] * x[1]

if __name__ == "__main__":
    wp.launch(scatter, dim=read_the_size())
)";

constexpr const char* kFactory = R"(import warp as wp
def make(power):
    @wp.kernel
    def raised(x: wp.array(dtype=float), y: wp.array(dtype=float)):
        y[wp.tid()] = x[wp.tid()] ** float(power)
    return raised
)";

class KernelFiles : public ::testing::Test {
 protected:
  Gate check(std::string_view source, const Words& more = {}) {
    return Gate(
        joined(more, {"--impl", "cuda", "--kernel", scratch_.write("my kernels.py", source)}));
  }
  /// Of a kernel with these statements.
  Gate check_body(const std::string& body, const Words& more = {}) {
    return check(
        "import warp as wp\n@wp.kernel\ndef k(x: wp.array(dtype=float), n: int, "
        "y: wp.array(dtype=float)):\n    i = wp.tid()\n    " +
            body + "\n",
        more);
  }
  static std::string refusal(const Gate& gate) {
    EXPECT_THAT(gate.finished(), Exits(2));
    return gate.finished().err;
  }

  Scratch scratch_;
};

TEST_F(KernelFiles, PassInBothDirectionsOnInferredInputs) {
  const Gate gate = check(kOrdinaryFile);
  ASSERT_THAT(gate.finished(), Exits(0));
  EXPECT_EQ(gate.results("pass").size(), 3 * 2 * 2);
  for (const JsonNode& result : gate.results()) EXPECT_GT(result.at("elements").integer(), 0);
  EXPECT_EQ(check(kOrdinaryFile, {"scatter"}).results().size(), 4);
}

TEST_F(KernelFiles, MayHaveAByteOrderMarkAndWindowsLineEnds) {
  std::string saved = "\xef\xbb\xbf";
  for (const char c : std::string_view(kFactory)) saved += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_THAT(check(saved).finished(), Exits(0, Complains("is judged with power=")));
  EXPECT_EQ(check(saved, {"--bind", "power=2"}).results("pass").size(), 4);
  EXPECT_THAT(refusal(check(saved, {"--bind", "pwoer=2"})), HasSubstr("'pwoer'"));
}

TEST_F(KernelFiles, FailAnOverwriteWithACaseThatReplaysUntilItIsMended) {
  const Gate gate = check_body("y[i] = x[i] * x[i]\n    x[i] = 5.0");
  ASSERT_THAT(gate.finished(), Exits(1, Prints("kernels.py:6 writes 'x' after reading it")));
  for (const JsonNode& failure : gate.results("fail")) {
    EXPECT_EQ(failure.at("direction").text(), "adjoint");
  }
  const std::string saved = gate.counterexample(gate.results("fail").at(0));
  EXPECT_EQ(load_case(saved).value.input("x").count(), 1);
  EXPECT_THAT(Gate({"--case", saved, "--impl", "cuda"}).finished(), Exits(1));
  EXPECT_THAT(check_body("y[i] = x[i] * x[i]", {"--case", saved}).finished(), Exits(0));
}

TEST_F(KernelFiles, ShowAFailureAndThenShrinkItWithinWhatIsGiven) {
  const Gate gate = check_body("y[i] = x[i] * x[i]\n    x[i] = 5.0",
                               {"--range", "x=0.8:0.9", "--shape", "x=6", "--dim", "3"});
  EXPECT_THAT(gate.finished().err, AllOf(HasSubstr("FAIL "), HasSubstr("shrinking it")));
  const Case saved = load_case(gate.counterexample(gate.results("fail").at(0))).value;
  EXPECT_THAT(saved.params.words("dim"), ::testing::ElementsAre("3"));
  EXPECT_EQ(saved.input("x").count(), 6);
  EXPECT_THAT(saved.input("x").scalars(), ::testing::Each(::testing::DoubleNear(0.85, 0.0501)));
}

TEST_F(KernelFiles, FailARaceThatAGuardCouldHide) {
  const Gate gate = check_body("if i < n:\n        y[0] = y[0] + x[i]");
  EXPECT_THAT(gate.finished(), Exits(1, Prints("data race")));
}

TEST_F(KernelFiles, GetArraysThatReachWhereOnlyRoundingLeads) {
  // Exactly, the two are equal. In f32 they often differ.
  const Gate gate = check_body(
      "if x[i] / 7.0 * 7.0 != x[i]:\n        y[i + 40] = x[i]\n    y[i] += 0.0", {"--dim", "30"});
  EXPECT_THAT(gate.finished(), Exits(0));
}

TEST_F(KernelFiles, AskByNameForWhatCannotBeInferred) {
  EXPECT_THAT(refusal(check_body("y[i] = x[x.shape[0] + n]")),
              AllOf(HasSubstr("out of range"), HasSubstr("--shape x="), HasSubstr("--range n=")));
  const std::string needs_twenty = "y[i] = wp.vec2(x[i], 1.0)[n - 20]";
  EXPECT_THAT(refusal(check_body(needs_twenty)), HasSubstr("--range n=LOW:HIGH"));
  EXPECT_THAT(check_body(needs_twenty, {"--range", "n=20:21", "--shape", "x=3"}).finished(),
              Exits(0));
}

TEST_F(KernelFiles, TakeTheInputsOfACaseAndMakeUpTheRest) {
  const std::string data = scratch_.write("data.json", R"({
    "inputs": {"x": {"dtype": "f32", "shape": [3], "data": [2, 3, 5]}},
    "seeds": {"y": {"dtype": "f32", "shape": [2], "data": [1, 1]}}})");
  const Gate gate = check_body("y[i] = x[i] * x[i + 1]", {"--case", data});
  ASSERT_EQ(gate.results("pass").size(), 2) << gate.finished().err;
  EXPECT_EQ(gate.results()[0].at("elements").integer(), 2);
}

TEST_F(KernelFiles, TellErrorsAsACompilerDoes) {
  EXPECT_THAT(refusal(check_body("y[i] = wp.cross(x[i], n)")),
              AllOf(HasSubstr("kernels.py:5:12: error: in 'k'"), HasSubstr("(float32, int32)"),
                    Not(HasSubstr("--range"))));
  EXPECT_THAT(refusal(check_body("pair = [x[i], 1.0]\n    y[i] = pair[0]")), HasSubstr("tuple"));
  EXPECT_THAT(refusal(check_body("y[i] = (")), HasSubstr("kernels.py:5:"));
  EXPECT_THAT(refusal(check("x = 1\n")), HasSubstr("no function marked @wp.kernel"));
  EXPECT_THAT(refusal(check_body("pass", {"--shape", "z=3"})), HasSubstr("x, y"));
  EXPECT_THAT(refusal(check_body("pass", {"--shape", "x=3,4"})), HasSubstr("2 extents"));
  EXPECT_THAT(refusal(check_body("pass", {"--dim", "-1"})), HasSubstr("--dim"));
  EXPECT_THAT(refusal(check_body("pass", {"--range", "n=3:1"})), HasSubstr("LOW:HIGH"));
  EXPECT_THAT(refusal(Gate({"--dim", "3"})), HasSubstr("--kernel"));
}

TEST_F(KernelFiles, DoNotPassAKernelThatWritesNothing) {
  const Gate gate = check_body("pass");
  EXPECT_THAT(gate.finished(), Exits(3, Prints("wrote to no array")));
}

TEST_F(KernelFiles, DoNotPassALineThatNothingReachesUnlessAWaiverAcceptsIt) {
  const std::string body = "y[i] = x[i]\n    if i < 0:\n        y[i] = 0.0";
  const Gate gate = check_body(body);
  EXPECT_THAT(gate.finished(), Exits(3, Prints("kernels.py:7 in program.run/k/")));
  const std::string waivers = scratch_.write("waivers.json", R"([{"pattern": "program.run/k",
      "implementation": "*", "device": "*", "saying": "kernels.py:7", "reason": "A guard."}])");
  EXPECT_THAT(check_body(body, {"--waivers", waivers}).finished(), Exits(0));
}

TEST_F(KernelFiles, DoNotPassAnAdjointThatOurCompilerCannotWrite) {
  const Gate gate = check_body("y[i] = x[i] * wp.atomic_add(x, i + 100, 1.0)");
  EXPECT_THAT(gate.finished(), Exits(3, Prints("kernel has no adjoint")));
}

}  // namespace
}  // namespace adjudge::testing
