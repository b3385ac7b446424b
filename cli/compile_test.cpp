// adjudge compile and adjudge lint.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using Compile = UsersFolder;
using Lint = UsersFolder;

constexpr const char* kTwoKernels = R"(import warp as wp

@wp.kernel
def square(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    y[0] = x[0] / wp.length(wp.vec2(x[0], 1.0))

def make(step):
    @wp.kernel
    def bump(x: wp.array(dtype=float)):
        wp.atomic_add(x, 0, step)
    return bump
)";

constexpr const char* kAtomicOnATape = R"(import warp as wp

@wp.kernel
def square(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    y[0] = x[0] * x[0]

@wp.kernel
def bump(x: wp.array(dtype=float)):
    wp.atomic_add(x, 0, 1.0)

with wp.Tape():
    wp.launch(square, 1, [a, b])
    wp.launch(bump, 1, [a])
)";

TEST_F(Compile, WritesCudaThatNeedsNoOtherFile) {
  std::string saved_on_windows = "\xef\xbb\xbf";
  for (const char c : std::string_view(kTwoKernels))
    saved_on_windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  scratch_.write("my \"model\".py", saved_on_windows);
  const Finished compiled = adjudge(
      {"compile", "my \"model\".py", "--emit", "cuda", "--bind", "step=0.5", "-o", "model.cu"});
  ASSERT_THAT(compiled, Exits(0));
  EXPECT_THAT(text_of("model.cu"), HasSubstr("// 10: wp.atomic_add(x, 0, step)"));
  const Finished launched = adjudge({"launch", "model.cu", "--entry", "make_bump_adjoint", "--grid",
                                     "1", "--block", "1", "--device", "emulator"});
  EXPECT_THAT(launched, Complains("make_bump_adjoint takes 1 arguments"));
}

TEST_F(Compile, WritesNothingIfAKernelIsRefused) {
  const std::string file = scratch_.write("a.py", kTwoKernels);
  const Finished refused = adjudge({"compile", file, "--emit", "cpu"});
  EXPECT_THAT(refused, Exits(2));
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused, Complains("a.py:10:29: error: in 'make.bump': 'step' is an argument"));

  EXPECT_THAT(adjudge({"compile", file, "--keep-going"}), Exits(2, Prints("square_adjoint")));

  const Finished chosen = adjudge({"compile", file, "--entry", "square", "--include-headers"});
  EXPECT_THAT(chosen, Exits(0, Prints("#include \"math/vector.cuh\"")));
  EXPECT_THAT(chosen.out, Not(HasSubstr("bump")));
}

TEST_F(Compile, BadUsageIsStatus2) {
  scratch_.write("a.py", kTwoKernels);
  scratch_.write("empty.py", "");
  scratch_.write("stray.py", "import warp as wp\ndef f(): pass\nk = [wp.kernel(f)]\n");
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"compile", "none.py"}, "none.py"},
      {{"compile", "empty.py"}, "has no function with @wp.kernel"},
      {{"lint", "empty.py"}, "has no function with @wp.kernel"},
      {{"compile", "a.py", "--emit", "ptx"}, "ptx"},
      {{"compile", "a.py", "--bind", "step"}, "expected NAME=VALUE"},
      {{"compile", "a.py", "--bind", "stpe=1.0"}, "has no name 'stpe'"},
      {{"compile", "a.py", "--entry", "square", "--bind", "step=1.0"},
       "no selected kernel depends"},
      {{"compile", "stray.py"}, "stray.py:3:6: error: a kernel is made here"},
      {{"compile", "a.py", "--entry", "cube"}, "the file has square, make.bump"},
      {{"compile", "a.py", "--tile-block", "0"}, "1 to 1024 threads"}};
  for (const auto& [arguments, message] : mistakes) {
    EXPECT_THAT(adjudge(arguments), Exits(2, Complains(message)));
  }
}

TEST_F(Lint, TakesAGenericArrayToHoldFloats) {
  const std::string head =
      "import warp as wp, typing\n@wp.kernel\ndef k(x: wp.array[typing.Any]):\n";
  EXPECT_THAT(adjudge({"lint", scratch_.write("a.py", head + "    x[0] *= x[1]\n")}), Exits(1));
  EXPECT_THAT(adjudge({"lint", scratch_.write("b.py", head + "    x[0].u = 1.0\n")}),
              Exits(2, Complains("was taken as array[float32]; give its type with --bind x=")));
}

TEST_F(Lint, WarnsOfALoopInEachDefinitionThatRuns) {
  const auto product = [](const std::string& indent) {
    return indent + "@wp.kernel\n" + indent + "def k(x: wp.array[float], y: wp.array[float]):\n" +
           "        p = float(1.0)\n        for j in range(len(x)):\n            p *= x[j]\n" +
           "        y[0] = p\n";
  };
  const std::string last = "@wp.kernel\ndef k(): pass\n";
  const Finished replaced =
      adjudge({"lint", scratch_.write("a.py", "import warp as wp\n" + product("") + last)});
  EXPECT_THAT(replaced, Exits(1, Prints("a.py:5:9: warning: in 'k': Warp's reverse pass")));
  const std::string ruled_out = "import warp as wp\n" + last + "if 1 > 2:\n" + product("    ");
  EXPECT_THAT(adjudge({"lint", scratch_.write("b.py", ruled_out)}), Exits(0));
}

TEST_F(Lint, TakesAPackageAndGoesOnPastWhatItCannotRead) {
  scratch_.write("pkg/__init__.py", "");
  scratch_.write("pkg/odd.py", "import warp as wp\n@wp.kernel\ndef odd():\n    lambda: 0\n");
  scratch_.write("pkg/steps.py", R"(import warp as wp
def make(n: int):
    @wp.kernel
    def step(x: wp.array[float], y: wp.array[float]):
        y[0] = x[0] * x[n]
    return step
)");
  const std::string package = scratch_.path() / "pkg";
  EXPECT_THAT(adjudge({"lint", package}), Exits(3, Complains("1 of 2 kernels did not compile")));
  const std::string sim = scratch_.write("pkg/sim.py", R"(import warp as wp
from . import steps
with wp.Tape():
    for t in range(9):
        wp.launch(steps.make(1), 1, [s[t % 2], s[(t + 1) % 2]])
)");
  for (const std::string& path : {package, sim}) {
    EXPECT_THAT(adjudge({"lint", path}), Exits(1, Prints("steps.py:5:9: warning")));
    EXPECT_THAT(adjudge({"lint", path}), Exits(1, Prints("sim.py:5:19: note: launched here")));
  }
}

TEST_F(Lint, AWarningIsStatus1) {
  const Finished quiet =
      adjudge({"lint", scratch_.write("a.py", kTwoKernels), "--bind", "step=1.0"});
  EXPECT_THAT(quiet, Exits(0));
  EXPECT_EQ(quiet.out + quiet.err, "");

  const std::string file = scratch_.write("b.py", kAtomicOnATape);
  EXPECT_THAT(adjudge({"lint", file}),
              Exits(1, Prints("b.py:9:5: warning: in 'bump': the array 'x' is written")));
  // The same file shows up an analysis that does not count atomics as writes.
  EXPECT_THAT(run_program({installation_root() / "tests/adjudge-G09", "lint", file}), Exits(0));
}

}  // namespace
}  // namespace adjudge::testing
