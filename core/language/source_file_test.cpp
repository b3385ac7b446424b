// What the front end makes of host code, and the shape of the typed tree.
#include "core/language/source_file.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace adjudge::language {
namespace {

using ::testing::HasSubstr;

/// The kernel `k`, whose body starts on the third line after the host code.
struct Checked {
  Checked(const std::string& host, const std::string& body, const std::string& after = "",
          const std::map<std::string, std::string>& binds = {})
      : file("import math, warp as wp\n" + host +
                 "\n@wp.kernel\ndef k(x: wp.array[float], d: wp.array[wp.float64]):\n    " + body +
                 "\n" + after,
             "a.py", binds),
        kernel(file.check(file.find("k"), file.parameters_of(file.find("k")), 1)) {}

  /// What the first statement assigns.
  const Node& value() const {
    const Node& node = *kernel.body.at(0).value;
    if (node.refusal) throw *node.refusal;
    return node[0];
  }
  double constant() const { return value().components.at(0).real; }

  SourceFile file;
  const Function& kernel;
};

double constant_after(const std::string& host) { return Checked(host, "d[0] = A").constant(); }

TEST(HostCode, HasPythonsMeaning) {
  EXPECT_EQ(constant_after("A = math.sinh(0.5)"), std::sinh(0.5));
  EXPECT_EQ(constant_after("A = float(-7 // 2 + -7 % 4)"), -3);
  EXPECT_EQ(constant_after("A = float(wp.int32(-7) % wp.int32(2))"), -1);
  EXPECT_EQ(constant_after("A = {'a': 1.0, 'b': open('x'), 'c': 3.0}['c']"), 3);
  EXPECT_EQ(constant_after("A = ((1.0, 2.0) + (3.0,))[::-1][0]"), 3);
  EXPECT_EQ(constant_after("_, B, C = range(3)\nA = float(10 * B + C)"), 12);
  EXPECT_EQ(constant_after("A = float(list(reversed(range(4, 11, 3)))[1] + len(range(5)))"), 12);
  EXPECT_EQ(constant_after("A = 1.0 if float == wp.float32 else 2.0"), 2);
  EXPECT_EQ(constant_after("N = 2.0\ndef f(): return N\nA = f()\nN = 3.0"), 2);
  EXPECT_EQ(constant_after("N = 2.0\nclass C:\n    M = N\nN = 3.0\nA = C.M"), 2);
}

TEST(HostCode, KnowsEnums) {
  const std::string enums = R"(from enum import IntEnum, IntFlag, auto
class E(IntEnum):
    A = 3
    B = auto()
    @property
    def twice(self): return 2 * self.value if self != self.A else 0
class F(IntFlag):
    X = auto()
    Y = auto()
    Z = auto()
A = float()";
  for (const auto& [value, expected] : std::map<std::string, double>{{"E.B", 4},
                                                                     {"E['B'].value", 4},
                                                                     {"E(4).twice", 8},
                                                                     {"E.A.twice", 0},
                                                                     {"len(F)", 3},
                                                                     {"F.Z", 4},
                                                                     {"~F.Y", 5},
                                                                     {"~(F.X | F.Y)", 4},
                                                                     {"~int(F.Y)", -3},
                                                                     {"sum(2 * e for e in E)", 14}})
    EXPECT_EQ(constant_after(enums + value + ")"), expected) << value;
}

TEST(HostCode, KnowsNumPysConstantsAndRecords) {
  const std::string np = "import numpy as np, dataclasses\n";
  EXPECT_EQ(constant_after(np + "A = float(np.finfo(np.float32).eps)"), 0x1p-23);
  EXPECT_EQ(constant_after(np + "A = float(np.finfo(np.float32).eps / 3)"), 0x1p-23F / 3);
  EXPECT_EQ(constant_after(np + "A = np.finfo(float).tiny"), 0x1p-1022);
  EXPECT_EQ(constant_after(np + "A = float(np.finfo(np.float16).max)"), 65504);
  EXPECT_EQ(constant_after(np + "A = float(np.iinfo(np.int16).min)"), -32768);
  EXPECT_EQ(constant_after(np + "A = (np.array([1.0, 2.0]) + 2 * np.eye(2)[1])[1]"), 4);
  EXPECT_EQ(
      constant_after(np + "@dataclasses.dataclass\nclass C:\n    a: float\n    b: float = 2.0\n"
                          "A = C(1.0).b + C(3.0, b=40.0).b + C(a=500.0).a + C.b"),
      544);
  EXPECT_EQ(constant_after("def f(): return 1.0\nf.b = 2.0\nA = f() + f.b + getattr(f, 'c', 4.0)"),
            7);
  EXPECT_EQ(constant_after("match 1 + 1:\n  case 1: A = 1.0\n  case 2: A = 2.0\n  case _: A = 3.0"),
            2);
  EXPECT_EQ(constant_after("L = [1.0]\nfor i in range(1, 4):\n  s = 0\n  for j in range(i): s += j "
                           "+ 1\n  L.append(s)\nA = sum(L)"),
            11);
  EXPECT_EQ(constant_after("D = {**{'a': 1.0}, 'b': 2.0}\nD['a'] = 5.0\nA = sum(D.values())"), 7);
}

TEST(HostCode, LooksThroughOnlyTheDecoratorsThatChangeNothing) {
  const auto decorated = [](const std::string& result) {
    return "S = {}\ndef keep(f):\n    def wrapper(*a):\n        if a not in S:\n"
           "            S[a] = f(*a)\n        return " +
           result + "\n    return wrapper\n@keep\ndef g(x): return x\nA = g(2.0)";
  };
  EXPECT_EQ(constant_after(decorated("S[a]")), 2);
  EXPECT_THROW(constant_after(decorated("2 * S[a]")), Refusal);
}

TEST(HostCode, IsTakenAsTheFileIsImported) {
  const std::string script = "if __name__ == '__main__':\n    A = 2.0\n";
  EXPECT_EQ(Checked("A = 1.0", "d[0] = A", script).constant(), 1);
  EXPECT_EQ(Checked("", "d[0] = A", script).constant(), 2);
  EXPECT_EQ(constant_after("try:\n    import numpy as np\nexcept E:\n    np = None\nA = np.pi"),
            M_PI);
}

TEST(HostCode, BindsReplaceConstantsButNotTheArgumentsOfACall) {
  EXPECT_EQ(Checked("n = 1.0\ndef f(n): return n\nA = f(2.0) + n", "d[0] = A", "", {{"n", "10.0"}})
                .constant(),
            12);
}

TEST(HostCode, LeavesWarpsOwnArithmeticToTheKernel) {
  const Checked scaled("A = wp.normalize(wp.vec3(3, 0, 4)) * 2", "v = A");
  EXPECT_EQ(scaled.value().text, "mul");
  EXPECT_EQ(scaled.value()[0].text, "normalize");
  EXPECT_EQ(scaled.value()[0].where.line, 2);
}

TEST(HostCode, ASubclassOfAVectorOrMatrixIsThatType) {
  EXPECT_EQ(Checked("class V(\n  wp.types.vector(length=5, dtype=float)):\n    pass", "v = V()")
                .value()
                .type,
            Type::vector(Scalar::f32, 5));
  EXPECT_EQ(
      Checked("class M(wp.types.matrix((2, 3), wp.float64)): pass\nclass N(M): pass", "v = N()")
          .value()
          .type,
      Type::matrix(Scalar::f64, 2, 3));
}

TEST(Options, AreReadHoweverTheyAreSpelled) {
  const auto line_of = [](const std::string& host) {
    const Checked checked(host, "pass");
    const auto setting = checked.file.option(checked.file.find("k"), "fast_math");
    return setting && setting->value.integer != 0 ? setting->where.line : 0;
  };
  EXPECT_EQ(line_of("wp.set_module_options({\n  'fast_math' : True})"), 3);
  EXPECT_EQ(line_of("wp.set_module_options(dict(fast_math = True))"), 2);
  EXPECT_EQ(line_of("fast_math = True\nwp.set_module_options({'fast_math': fast_math})"), 3);
  EXPECT_EQ(line_of("wp.config.fast_math = True"), 2);
  EXPECT_EQ(line_of("# wp.set_module_options({'fast_math': True})"), 0);
  EXPECT_EQ(line_of("if 1 > 2:\n    wp.set_module_options({'fast_math': True})"), 0);
}

TEST(TypedTree, HasAFileAndALineOnEveryNode) {
  const Checked checked(
      "V = wp.vec2(1.0) * 2.0\n@wp.func\ndef f(a: float, b: float = 2.0): return a",
      R"(u, s, v = wp.svd2(wp.mat22(x[0]))
    for i in range(2):
        s[i] += wp.static(1.0 + i) * V.y
    while x.shape[0] > 1 and not s.x:
        x[1:][0] = f(a=1.0) if x else s[0])");
  int nodes = 0;
  for (const Statement& statement : checked.kernel.body) {
    EXPECT_FALSE(statement.has([&](const Node& node) {
      ++nodes;
      return node.refusal || node.where.file != &checked.file.module() || node.where.line == 0;
    }));
  }
  EXPECT_GT(nodes, 40);
}

TEST(TypedTree, KeepsARefusalWhereItArises) {
  const Checked checked("",
                        "if x[0] > 0.0:\n        a = wp.dense_subs(1)\n    else:\n        a = 1.0\n"
                        "    x[0] = a\n    a = 1");
  const Refusal& beyond = checked.kernel.body.at(0).body.at(0).value->refusal.value();
  EXPECT_TRUE(beyond.is_lack);
  EXPECT_THAT(beyond.what(), HasSubstr("a.py:6:13: error: in 'k': the builtin wp.dense_subs"));
  EXPECT_FALSE(checked.kernel.body.at(1).value->refusal);
  const Refusal& mistake = checked.kernel.body.at(2).value->refusal.value();
  EXPECT_FALSE(mistake.is_lack);
  EXPECT_THAT(mistake.what(), HasSubstr("'a' is float32, and cannot take int32"));
}

TEST(TypedTree, DoesNotTakeARangeForTheTupleOfItsLimits) {
  for (const char* body : {"a, b, c = range(3)", "a = range(4, 9)[1]", "a = len(range(9))"})
    EXPECT_TRUE(Checked("", body).kernel.body.at(0).value->refusal) << body;
}

TEST(TypedTree, TakesWhatWarpTakes) {
  const Checked checked(R"(@wp.func
def f(t: tuple[float, int], m: wp.array2d[float]) -> tuple[wp.float64, float]:
    view = m[1:]
    view = view[0]
    return 0.1, view[t[1]]
@wp.kernel
def other(m: wp.array2d[float]):
    a, b = f((1.0, 2), m))",
                        "pass");
  const Kernel& other = checked.file.find("other");
  const Function& typed = checked.file.check(other, checked.file.parameters_of(other), 1);
  const Function& callee = *(*typed.body.at(0).value)[0].callee;
  EXPECT_EQ(callee.result.name(), "tuple[float64, float32]");
  EXPECT_EQ(callee.variables.back().type.name(), "array[float32]");
}

TEST(TypedTree, UnrollsOnlyALoopThatNeedsItsIndexAsAConstant) {
  const auto copies = [](const std::string& value) {
    return Checked("T = (1.0, 2.0)", "for j in range(2):\n        x[j] = " + value)
        .kernel.body.at(0)
        .copies;
  };
  EXPECT_EQ(copies("float(j)"), 1);
  EXPECT_EQ(copies("T[j]"), 2);
  EXPECT_EQ(copies("wp.static(j / 2)"), 2);
}

}  // namespace
}  // namespace adjudge::language
