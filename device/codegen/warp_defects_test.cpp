// Each of these loops was also run in Warp 1.17.0, whose gradient is wrong for just the flagged
// ones.
#include "device/codegen/warp_defects.hpp"

#include <gmock/gmock.h>

#include "device/codegen/compiler.hpp"

namespace adjudge::codegen {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> defects_in(const std::string& body, const std::string& setting = "") {
  const std::string source = "import warp as wp\nN = 3; " + setting + R"(
@wp.func
def twice(a: float):
    return 2.0 * a
@wp.kernel
def k(x: wp.array[float], n: int, v: wp.array[wp.vec3], y: wp.array[float]):
    s = float(1.0)
    j = int(0)
    )" + body + "\n    y[0] = twice(s)\n";
  std::vector<std::string> found;
  const Kernel kernel = Compiler(source, "a.py", {.unrolls_as_warp = true}).compile("k");
  for (const WarpDefect& defect : warp_defects(*kernel.function))
    found.push_back(std::to_string(defect.span.line) + ": " + defect.message);
  return found;
}

TEST(WarpDefects, AreLoopsWhoseStateTheGradientNeeds) {
  for (const char* body :
       {"for j in range(n):\n        s *= x[j]", "for j in range(17):\n        s *= x[j]",
        "for j in range(N + 1):\n        s *= x[j]",
        "for j in reversed(range(3)):\n        s *= x[j]",
        "for j in range(n):\n        s += x[j]\n    s = s * s",
        "for j in range(n):\n        s = wp.max(s, x[j])",
        "for j in range(8):\n        if j >= n:\n            break\n        s += x[j]",
        "for j in range(n):\n     s += x[j]\n     if j == 1: continue\n     s += x[0]",
        "while j < n:\n        s += x[j]\n        j += 1",
        "while j < n:\n        s = s * 0.5 + x[j + 1]\n        j += 1"}) {
    EXPECT_THAT(defects_in(body), ElementsAre(HasSubstr("10: Warp's reverse pass does not replay")))
        << body;
  }
  EXPECT_THAT(defects_in("for j in range(N):\n        s *= x[j]", "wp.config.max_unroll = 2"),
              ElementsAre(HasSubstr("needs 's'")));
}

TEST(WarpDefects, AreNotSumsOrUnrolledLoops) {
  for (const char* body :
       {"for j in range(n):\n        s += x[j] * x[j]", "for j in range(N):\n        s *= x[j]",
        "for j in range(n):\n        s = s * 0.5 + x[j]",
        "for j in range(n):\n        s += x[j]\n    s = s / float(n + 1)",
        "for a in range(8):\n        for j in range(8):\n            s *= x[j]",
        "for j in range(n):\n        if j == 1:\n            continue\n        s += x[j]",
        "while j < n:\n        s += x[j + 1]\n        j += 1"}) {
    EXPECT_THAT(defects_in(body), IsEmpty()) << body;
  }
  EXPECT_THAT(
      defects_in("for j in range(n):\n        s *= x[j]", "wp.config.enable_backward = False"),
      IsEmpty());
}

TEST(WarpDefects, AreComponentsThatChangeInPlace) {
  EXPECT_THAT(defects_in("v[0].z += x[0]"), ElementsAre(HasSubstr("added to a component")));
  EXPECT_THAT(defects_in("w = wp.vec3(x[0])\n    w[1] = 0.5\n    v[0] = w"),
              ElementsAre(HasSubstr("11: Warp overwrites this component")));
  EXPECT_THAT(defects_in("w = wp.vec3()\n    w[1] = x[0]\n    v[0] += w"), IsEmpty());
}

TEST(WarpDefects, AreStatesThatMoveOnBeforeTheReversePass) {
  const std::string start = "r = wp.rand_init(n)\n    ";
  EXPECT_THAT(defects_in(start + "s = wp.noise(r, x[0])\n    s += wp.randf(r)"),
              ElementsAre(HasSubstr("12: Warp advances this state")));
  EXPECT_THAT(defects_in(start + "s = wp.randf(r) * x[0]\n    s += wp.noise(r, x[0])"), IsEmpty());
  EXPECT_THAT(defects_in(start + "s = wp.randf(r, 0.0, x[0])"), ElementsAre(HasSubstr("limits")));
}

}  // namespace
}  // namespace adjudge::codegen
