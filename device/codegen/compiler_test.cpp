// What the compiler accepts, and how it refuses the rest.
#include "device/codegen/compiler.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "device/codegen/module.hpp"
#include "testing/errors.hpp"

namespace adjudge::codegen {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kDefinitions = R"(import warp as wp
from typing import Any
@wp.struct
class Body:
    mass: float
    at: wp.vec3
@wp.func
def scaled(x: float, by: float = 2.0):
    return x * by
@wp.func
def first(a: wp.array(dtype=float)):
    return a[0]
@wp.func
def first(a: wp.array(dtype=int)):
    return wp.vec2(float(a[0]))
@wp.func
def again(x: float):
    return again(x)
def on_host(x):
    return x
@wp.kernel
def k(x: wp.array(dtype=float), n: wp.array(dtype=int), d: wp.array(dtype=wp.float64)):
    i = wp.tid()
)";

std::string code_of(const std::string& source, const Options& options = {}) {
  Compiler compiler(source, "a.py", options);
  return write_module({compiler.compile("k")}, options.target, Launching::by_user);
}

std::string with_body(const std::string& body) { return kDefinitions + ("    " + body) + "\n"; }

std::string refusal_of(const std::string& source, const Options& options = {}) {
  return testing::message_of([&] { code_of(source, options); });
}

TEST(CompileError, ReadsLikeACompilers) {
  EXPECT_EQ(refusal_of(with_body("x[i] = (x[i], 2.0)")),
            "a.py:24:12: error: in 'k': a tuple or list cannot be used as a value\n"
            "    x[i] = (x[i], 2.0)\n"
            "           ^~~~~~~~~~~");
}

TEST(CompileError, NamesTheConstructOrTheTypes) {
  const std::vector<std::pair<std::string, std::string>> refused{
      {"t = [1.0, 2.0]", "a tuple or list cannot be used as a value"},
      {"x[i] = scaled((1.0, 2.0))", "no overload of 'scaled' takes (a tuple or list)"},
      {"x[i] = wp.length((1.0, 2.0))", "no overload of 'wp.length' takes (a tuple or list)"},
      {"f = lambda a: a", "a lambda is not supported"},
      {"with x: pass", "a with statement is not supported"},
      {"for a in (1, 2): pass", "a loop over a tuple or list is not supported"},
      {"wp.dense_subs(1, x, x, x)", "the builtin wp.dense_subs is not supported"},
      {"x[i] = wp.sin(n[i])", "no overload of 'wp.sin' takes (int32)"},
      {"x[i] = x[i] * d[i]", "no overload of 'wp.mul' takes (float32, float64)"},
      {"x[i] = first(d)", "no overload of 'first' takes (array[float64])"},
      {"x[i] = first(n)", "the value to store must be float32, not vec2f"},
      {"x[i] = scaled(1.0, x=2.0)", "'x' is given twice"},
      {"x[i] = scaled(by=2.0)", "'x' is missing"},
      {"x[i] = scaled(1.0, bye=2.0)", "it has no parameter 'bye'"},
      {"v = wp.vec3f(1.0, length=4)", "'length' contradicts the type vec3f"},
      {"v = wp.vec3f(1.0, dtype=wp.float64)", "'dtype' contradicts the type vec3f"},
      {"v = wp.vec3(1.0, 2.0)", "no overload of 'vec3f' takes (float32, float32)"},
      {"x[i] = wp.vec3()[3]", "index 3 is out of range for 3 items"},
      {"b = Body(1.0, weight=2.0)", "it has no parameter 'weight'"},
      {"x[i] = Body().weight", "Body has no field 'weight'"},
      {"x[i, 0] = 1.0", "array[float32] takes at most 1 indices"},
      {"x[i] = wp.OTHER * 2.0", "'wp.OTHER' has no value that is known while compiling"},
      {"x[i] = missing", "'missing' is not defined"},
      {"x[i] = again(1.0)", "in 'again': 'again' calls itself"},
      {"x[i] = on_host(1.0)", "it is not a @wp.func"},
      {"a, b, c, e, f = wp.tid()", "wp.tid() has 1 to 4 results, not 5"},
      {"a, b = wp.svd3(wp.mat33())", "3 values cannot be unpacked into 2"},
      {"return 1.0", "a kernel cannot return a value"},
      {"for j in range(n[0]): i = 1.0", "'i' is int32, and cannot take float32"},
      {"for j in range(n[0]): a = a + 1", "'a' is read before it is assigned"},
      {"x[i] = 1.0 if i > 0 else 1", "is float32 on one path and int32 on another"},
      {"x[i] = wp.static(i)", "is not known while compiling"},
      {"n[i] = 5000000000", "5000000000 does not fit in int32"},
      {"wp.printf('%s', i)", "conversion 1 of the format does not take int32"}};
  for (const auto& [body, message] : refused)
    EXPECT_THAT(refusal_of(with_body(body)), HasSubstr(message)) << body;
}

TEST(Compiler, BindsCallsAsPythonDoes) {
  EXPECT_THAT(code_of(with_body("x[i] = scaled(by=3.0, x=4.0) + scaled(5.0)")),
              ::testing::AllOf(HasSubstr("forward_scaled(4.0f, 3.0f)"),
                               HasSubstr("forward_scaled(5.0f, 2.0f)")));
  for (const char* body : {"x[i] = wp.vec3f(1.0, 2.0, 3.0, length=3, dtype=wp.float32).y",
                           "x[i] = Body(at=wp.vec3(1.0), mass=2.0).at.z",
                           "x[i] = wp.float(wp.int(first(x)))", "t = (x[i], 1)\n    x[t[1]] = t[0]",
                           "x[i] = first(n).y", "x[i] = wp.clamp(high=1.0, x=x[i], low=0.0)"})
    EXPECT_NO_THROW(code_of(with_body(body))) << body;
}

TEST(Compiler, TypesLiteralsAsWarpDoes) {
  EXPECT_THAT(code_of(with_body("if d[i] < 0.1: n[i] *= 2654435761")),
              ::testing::AllOf(HasSubstr("< 0.1f"), HasSubstr("* -1640531535")));
}

TEST(Compiler, TakesFactoryArgumentsAndGenericTypesFromBinds) {
  const std::string source = R"py(from __future__ import annotations
import warp as wp
from typing import Any
def make(n, dtype=wp.float32):
    vec = wp.types.vector(n, dtype)
    @wp.kernel
    def k(a: "wp.array(dtype=vec)", b: wp.array(dtype=Any)):
        for j in range(wp.static(n - 1)):
            b[j] = b.dtype(a[0][j])
    return k
)py";
  EXPECT_THAT(refusal_of(source), HasSubstr("give its value with --bind n=VALUE"));
  EXPECT_THAT(refusal_of(source, {.binds = {{"n", "5"}}}), HasSubstr("--bind b=TYPE"));
  EXPECT_THAT(refusal_of(source, {.binds = {{"m", "5"}}}), HasSubstr("a.py has no name 'm'"));
  EXPECT_THAT(
      code_of(source, {.binds = {{"n", "5"}, {"dtype", "wp.float64"}, {"b", "wp.array[int]"}}}),
      HasSubstr("Array<Vec<double, 5>, 1>, Array<int, 1>"));
}

TEST(Compiler, PassesOverHostCodeButHeedsItsSettings) {
  const std::string kernel = R"(
class vec5(wp.types.vector(length=5, dtype=float)):
    pass
class Mode(enum.IntEnum):
    FAST = 7
sizes = [1, 2]
@wp.kernel
def k(x: wp.array[vec5]):
    x[Mode.FAST][sizes[1]] = 1.0
)";
  const std::string imports = "import warp as wp, enum\n";
  EXPECT_THAT(code_of(imports + "wp.config.quiet = True" + kernel), HasSubstr("k_adjoint"));
  for (const char* setting :
       {"wp.config.enable_backward = False", "wp.set_module_options({'enable_backward': False})"})
    EXPECT_THAT(code_of(fmt::format("{}{}{}", imports, setting, kernel)),
                Not(HasSubstr("k_adjoint")))
        << setting;
  EXPECT_THAT(refusal_of(imports + kernel + "sizes[1] = 4\n"), HasSubstr("--bind sizes=VALUE"));
  EXPECT_THAT(refusal_of(kernel), HasSubstr("'wp' is not defined"));
}

TEST(Compiler, IncludesOnlyTheHeadersThatAKernelNeeds) {
  EXPECT_THAT(code_of(with_body("x[i] += 2.0 * float(n[i])")), Not(HasSubstr("math/")));
  const std::string code = code_of(with_body("x[i] = wp.sin(float(i))"));
  EXPECT_THAT(code, HasSubstr("math/functions.cuh"));
  EXPECT_THAT(code, Not(HasSubstr("math/matrix.cuh")));
}

TEST(Compiler, WritesNoAdjointThatWouldBeWrong) {
  Compiler compiler(with_body("x[wp.atomic_add(n, 0, 1)] = float(d[i])"), "a.py", {});
  EXPECT_THAT(compiler.compile("k").irreversible.value_or(""),
              HasSubstr("the reverse pass needs the value that this atomic returned"));
}

TEST(Compiler, RefusesWhatWouldExhaustIt) {
  std::string exits = "pass";
  for (int i = 0; i < 200; ++i) exits += fmt::format("\n    if i == {}: return", i);
  EXPECT_THAT(refusal_of(with_body(exits + "\n    x[i] = 1.0")), HasSubstr("are nested here"));

  std::string doubling = "import warp as wp\ndef f0(): return 1\n";
  for (int i = 1; i < 60; ++i)
    doubling += fmt::format("def f{0}(): return f{1}() - f{1}()\n", i, i - 1);
  EXPECT_THAT(refusal_of(doubling + "N = f59()\n@wp.kernel\ndef k(n: wp.array[int]): n[0] = N\n"),
              HasSubstr("too many steps"));
}

/// Whatever parses must compile or be refused. Any other exception, or a crash, fails the test.
TEST(Compiler, SurvivesSwappedWords) {
  const std::string source = with_body(R"(b = Body(x[i], wp.vec3(1.0, x[0], 3.0))
    t = wp.tile_load(x, shape=(4,), offset=i)
    for j in range(1, n[i], 2):
        if j > 3 and b.mass < 2.0: continue
        b.at[j] += scaled(b.mass, by=x[1:][j]) if j else first(x)
        while b.at.x < 1.0:
            b.at.x *= wp.static(2.0)
            if i == 2: return
    u, s, v = wp.svd3(wp.mat33(b.mass))
    wp.tile_store(x, t * s[0], i)
    wp.atomic_add(x, i, wp.length(u * b.at) + wp.tile_sum(t)[0]))");
  std::vector<std::string> words;
  for (size_t at = 0; at < source.size();) {
    size_t end = at;
    while (end < source.size() && (std::isalnum(source[end]) != 0 || source[end] == '_')) ++end;
    words.push_back(source.substr(at, std::max(end, at + 1) - at));
    at += words.back().size();
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run tries the same
  const auto any_word = [&] {
    size_t index = 0;
    do index = random() % words.size();
    while (std::isalnum(words[index][0]) == 0);
    return index;
  };
  int compiled = 0;
  for (int round = 0; round < 600; ++round) {
    std::string changed;
    const size_t replaced = any_word();
    for (size_t i = 0; i < words.size(); ++i) changed += words[i == replaced ? any_word() : i];
    compiled += refusal_of(changed) == "(nothing was thrown)" ? 1 : 0;
  }
  EXPECT_EQ(refusal_of(source), "(nothing was thrown)");
  EXPECT_GT(compiled, 50);
  EXPECT_LT(compiled, 550);
}

}  // namespace
}  // namespace adjudge::codegen
