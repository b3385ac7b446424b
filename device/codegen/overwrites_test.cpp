// The overwrite analysis, within a kernel and across the launches of a file's tapes.
#include "device/codegen/overwrites.hpp"

#include <gmock/gmock.h>

#include "device/codegen/host_tapes.hpp"

namespace adjudge::codegen {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> warnings_in_kernel(const std::string& body) {
  const std::string source = R"(import warp as wp
@wp.struct
class Pair:
    a: wp.array(dtype=float)
    b: wp.array(dtype=float)
@wp.func
def get(a: wp.array(dtype=float), i: int):
    return a[i] * a[i]
@wp.func
def put(a: wp.array(dtype=float), i: int):
    a[i] = 1.0
@wp.func
def row(a: wp.array2d(dtype=float), i: int):
    return a[i]
@wp.kernel
def k(x: wp.array(dtype=float), y: wp.array(dtype=float), m: wp.array2d(dtype=float),
      v: wp.array(dtype=wp.vec3), p: Pair, n: int):
    i = wp.tid()
    )";
  return lint(*Compiler(source + body + "\n", "a.py", {}).compile("k").function);
}

TEST(Lint, NamesTheArrayKernelFileAndLine) {
  EXPECT_THAT(warnings_in_kernel("y[0] = x[0] * x[0] * 1.0\n    x[0] = 5.0"),
              ElementsAre("a.py:20:5: warning: in 'k': the array 'x' is written after it is read "
                          "on line 19, which corrupts the reverse pass\n"
                          "    x[0] = 5.0\n"
                          "    ^~~~"));
}

TEST(Lint, FollowsEveryRouteToAnArray) {
  const std::vector<std::pair<std::string, std::string>> unsafe{
      {"x", "y[i] = x[i] * x[i]; wp.atomic_add(x, i, 1.0)"},
      {"x", "y[i] = x[i] * x[i]; wp.atomic_max(x, i, 1.0)"},
      {"x", "y[i] = x[i] * x[i]; x[i] += 1.0"},
      {"x", "x[i] *= y[i]"},
      {"x", "x[i] = x[i] + x[i] * y[i]"},
      {"x", "x[i] = x[i + 1] + 1.0"},
      {"x", "a = x; y[i] = a[i] * a[i]; x[i] = 0.0"},
      {"x", "a = x if n > 0 else y; m[0, 0] = get(x, i); a[i] = 0.0"},
      {"x", "y[i] = get(x, i); put(x, i)"},
      {"x", "y[i] = get(x, i); wp.tile_store(x, wp.tile_zeros(4))"},
      {"x", "t = wp.tile_load(x, 4); wp.tile_store(y, t * t); x[0] = 1.0"},
      {"x", "for j in range(n):\n        x[j] = 1.0\n        y[j] = get(x, j + 1)"},
      {"x", "if n > 0: y[i] = get(x, i)\n    if n > 1: x[i] = 0.0"},
      {"m", "y[i] = get(m[i], 0); m[1:, 0][i] = 0.0"},
      {"m", "y[i] = m[i, 0] * m[i, 1]; put(row(m, i), 0)"},
      {"v", "y[i] = wp.length(v[i]); v[i].y = 0.0"},
      {"p.a", "y[i] = get(p.a, i); p.a[i] = 0.0"}};
  for (const auto& [array, body] : unsafe) {
    EXPECT_THAT(warnings_in_kernel(body), ElementsAre(HasSubstr("the array '" + array + "'")))
        << body;
  }
}

TEST(Lint, IsQuietWhereTheReversePassIsSafe) {
  for (const char* body :
       {"x[i] += 1.0", "x[i] -= y[i] * y[i]", "x[i] = x[i] + y[i] * y[i]", "x[i] = 2.0 + x[i]",
        "x[i + 1] = x[i + 1] - y[i]", "v[i].x += y[i]", "m[i][0] = m[i][0] + 1.0",
        "x[i] = 1.0; y[i] = get(x, i)", "for j in range(n): x[i] += get(y, j)",
        "if n > 0: y[i] = get(x, i)\n    else: x[i] = 0.0",
        "if n > 0:\n        y[i] = get(x, i)\n        return\n    x[i] = 0.0",
        "y[i] = float(x.shape[0]); x[i] = 0.0", "p.b[i] = get(p.a, i)"})
    EXPECT_THAT(warnings_in_kernel(body), IsEmpty()) << body;
}

std::vector<std::string> warnings_on_tape(const std::string& host_code) {
  Compiler compiler(R"(import warp as wp
@wp.kernel
def square(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    y[wp.tid()] = x[wp.tid()] * x[wp.tid()]
@wp.kernel
def bump(z: wp.array(dtype=float)):
    wp.atomic_add(z, 0, 1.0)
)" + host_code + "\n",
                    "a.py", {});
  const Kernel square = compiler.compile("square");
  const Kernel bump = compiler.compile("bump");
  return lint_host_tapes(compiler.file().module(), [&](const syntax::Expression& named) {
    return named.text == "square" ? &square : &bump;
  });
}

std::string on_tape(const std::string& lines) { return "with wp.Tape() as t:\n    " + lines; }

TEST(HostTape, CountsAnAtomicAsAWrite) {
  EXPECT_THAT(
      warnings_on_tape(on_tape("wp.launch(square, 4, [a], [b])\n    wp.launch(bump, 1, [a])")),
      ElementsAre(::testing::AllOf(
          HasSubstr("a.py:7:5: warning: in 'bump': the array 'z' is written after the launch of "
                    "'square' on line 9 read it as 'x' on line 4"),
          HasSubstr("a.py:10:15: note: launched here"))));
}

TEST(HostTape, FollowsLoopsNamesAndCalls) {
  for (const std::string& code :
       {on_tape("wp.launch(kernel=square, dim=4, inputs=[a, a])"),
        on_tape("for i in range(9):\n        wp.launch(square, 4, [a, b])\n        a, b = b, a"),
        on_tape("for t in range(n): wp.launch(square, 4, [s[t % 2], s[(t + 1) % 2]])"),
        on_tape("for t in range(a, b): wp.launch(square, 4, [s[t & 1], s[1 - (t & 1)]])"),
        "N = 5\ndef f():\n  " +
            on_tape("for t in range(n): wp.launch(square, 4, [s[t % N], s[(t + 1) % N]])"),
        on_tape("wp.launch(square, 4, [a, b]); a.zero_()"),
        on_tape("wp.launch(square, 4, [a, b]); wp.copy(a, b)"),
        "c = a\n" + on_tape("wp.launch(square, 4, [a, b]); wp.launch(bump, 1, [c])"),
        "def f(u):\n    wp.launch(bump, 1, [u])\n" + on_tape("wp.launch(square, 4, [a, b]); f(a)"),
        std::string(R"(class Model:
    def forward(self):
        wp.launch(square, 4, inputs=[self.a], outputs=[self.b])
    def step(self):
        self.record = wp.Tape()
        with self.record:
            self.forward()
            wp.launch(bump, 1, [self.a]))")})
    EXPECT_THAT(warnings_on_tape(code), ElementsAre(HasSubstr("is written after"))) << code;
}

TEST(HostTape, IsQuietWhereNothingIsOverwritten) {
  for (const std::string& code :
       {std::string("wp.launch(square, 4, [a, b]); wp.launch(bump, 1, [a])"),
        on_tape("wp.launch(square, 4, [a, b])\nwp.launch(bump, 1, [a])"),
        on_tape("wp.launch(bump, 1, [a]); wp.launch(bump, 1, [a]); wp.launch(square, 4, [a, b])"),
        on_tape("wp.launch(square, 4, [a, b], record_tape=False); wp.launch(bump, 1, [a])"),
        on_tape("for i in range(9): wp.launch(square, 4, [s[i], s[i + 1]])"),
        on_tape("for i in range(9):\n        b = wp.zeros(4)\n"
                "        wp.launch(square, 4, [a, b])\n        a = b"),
        on_tape("if flag: wp.launch(square, 4, [a, b])\n    else: wp.launch(bump, 1, [a])"),
        on_tape("for t in range(3): wp.launch(square, 4, [s[t % 4], s[(t + 1) % 4]])"),
        on_tape("for t in range(9, 0, -1): wp.launch(square, 4, [s[t], s[t - 1]])"),
        "class A:\n  @property\n  def u(self): return self.all[self.t]\n  def f(self):\n   " +
            on_tape("for _ in range(3): wp.launch(square, 4, [a, self.u]); wp.launch(square, 4, "
                    "[self.u, b]); self.t += 1"),
        "def f(): f()\n" + on_tape("f()")})
    EXPECT_THAT(warnings_on_tape(code), IsEmpty()) << code;
}

}  // namespace
}  // namespace adjudge::codegen
