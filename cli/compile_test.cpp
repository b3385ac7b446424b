// adjudge compile and adjudge lint.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "testing/scratch.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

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

TEST(Compile, WritesCudaThatNeedsNoOtherFile) {
  const Scratch scratch;
  std::string saved_on_windows = "\xef\xbb\xbf";
  for (const char c : std::string_view(kTwoKernels))
    saved_on_windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  scratch.write("my \"model\".py", saved_on_windows);
  const Finished compiled = run_adjudge(
      {"compile", "my \"model\".py", "--emit", "cuda", "--bind", "step=0.5", "-o", "model.cu"},
      scratch.path());
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  EXPECT_THAT(read_file(scratch.path() / "model.cu"),
              HasSubstr("// 10: wp.atomic_add(x, 0, step)"));
  const Finished launched = run_adjudge({"launch", "model.cu", "--entry", "make_bump_adjoint",
                                         "--grid", "1", "--block", "1", "--device", "emulator"},
                                        scratch.path());
  EXPECT_THAT(launched.err, HasSubstr("make_bump_adjoint takes 1 arguments"));
}

TEST(Compile, WritesNothingIfAKernelIsRefused) {
  const Scratch scratch;
  const std::string file = scratch.write("a.py", kTwoKernels);
  const Finished refused = run_adjudge({"compile", file, "--emit", "cpu"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("a.py:10:29: error: in 'make.bump': 'step' is an argument"));

  const Finished partly = run_adjudge({"compile", file, "--keep-going"});
  EXPECT_EQ(partly.status, 2);
  EXPECT_THAT(partly.out, HasSubstr("square_adjoint"));

  const Finished chosen = run_adjudge({"compile", file, "--entry", "square", "--include-headers"});
  EXPECT_EQ(chosen.status, 0);
  EXPECT_THAT(chosen.out, HasSubstr("#include \"math/vector.cuh\""));
  EXPECT_THAT(chosen.out, Not(HasSubstr("bump")));
}

TEST(Compile, BadUsageIsStatus2) {
  const Scratch scratch;
  scratch.write("a.py", kTwoKernels);
  scratch.write("empty.py", "");
  scratch.write("stray.py", "import warp as wp\ndef f(): pass\nk = wp.kernel(f)\n");
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"compile", "none.py"}, "none.py"},
      {{"compile", "empty.py"}, "has no function with @wp.kernel"},
      {{"lint", "empty.py"}, "has no function with @wp.kernel"},
      {{"lint", "a.py"}, "1 of 2 kernels did not compile"},
      {{"compile", "a.py", "--emit", "ptx"}, "ptx"},
      {{"compile", "a.py", "--bind", "step"}, "expected NAME=VALUE"},
      {{"compile", "a.py", "--bind", "stpe=1.0"}, "has no name 'stpe'"},
      {{"compile", "a.py", "--entry", "square", "--bind", "step=1.0"},
       "no selected kernel depends"},
      {{"lint", "stray.py"}, "stray.py:3:5: error: a kernel is made here"},
      {{"compile", "a.py", "--entry", "cube"}, "the file has square, make.bump"},
      {{"compile", "a.py", "--tile-block", "0"}, "1 to 1024 threads"}};
  for (const auto& [arguments, message] : mistakes) {
    const Finished finished = run_adjudge(arguments, scratch.path());
    EXPECT_EQ(finished.status, 2) << message;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
}

TEST(Lint, TakesAGenericArrayToHoldFloats) {
  const Scratch scratch;
  const std::string head =
      "import warp as wp, typing\n@wp.kernel\ndef k(x: wp.array[typing.Any]):\n";
  EXPECT_EQ(run_adjudge({"lint", scratch.write("a.py", head + "    x[0] *= x[1]\n")}).status, 1);
  const Finished refused =
      run_adjudge({"lint", scratch.write("b.py", head + "    x[0].y = 1.0\n")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("was taken as array[float32]; give its type with --bind x="));
}

TEST(Lint, WarnsOfALoopInEachDefinitionThatRuns) {
  const Scratch scratch;
  const auto product = [](const std::string& indent) {
    return indent + "@wp.kernel\n" + indent + "def k(x: wp.array[float], y: wp.array[float]):\n" +
           "        p = float(1.0)\n        for j in range(len(x)):\n            p *= x[j]\n" +
           "        y[0] = p\n";
  };
  const std::string last = "@wp.kernel\ndef k(): pass\n";
  const Finished replaced =
      run_adjudge({"lint", scratch.write("a.py", "import warp as wp\n" + product("") + last)});
  EXPECT_EQ(replaced.status, 1);
  EXPECT_THAT(replaced.out, HasSubstr("a.py:5:9: warning: in 'k': Warp's reverse pass"));
  const std::string ruled_out = "import warp as wp\n" + last + "if 1 > 2:\n" + product("    ");
  EXPECT_EQ(run_adjudge({"lint", scratch.write("b.py", ruled_out)}).status, 0);
}

TEST(Lint, AWarningIsStatus1) {
  const Scratch scratch;
  const Finished quiet =
      run_adjudge({"lint", scratch.write("a.py", kTwoKernels), "--bind", "step=1.0"});
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.out + quiet.err, "");

  const std::string file = scratch.write("b.py", kAtomicOnATape);
  const Finished warned = run_adjudge({"lint", file});
  EXPECT_EQ(warned.status, 1);
  EXPECT_THAT(warned.out, HasSubstr("b.py:9:5: warning: in 'bump': the array 'x' is written"));
  // The same file shows up an analysis that does not count atomics as writes.
  EXPECT_EQ(run_program({installation_root() / "tests/adjudge-G09", "lint", file}).status, 0);
}

}  // namespace
}  // namespace adjudge::testing
