// Reading kernels from projects on disk, and again from the params that a case keeps of them.
#include <gmock/gmock.h>

#include "core/language/project/reading.hpp"
#include "core/model/case.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::language {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

class Projects : public ::testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) {
    scratch_.write(name, "import warp as wp\n" + text + "\n");
  }

  Reading read(const std::string& main, const std::string& kernel, const Binds& binds = {}) {
    write("pkg/__init__.py", package_);
    write("pkg/sub/main.py", main);
    const auto project =
        std::make_shared<Project>(scratch_.path() / "pkg/sub/main.py", dependencies_);
    Reading reading = read_kernel(project, kernel, binds);
    params_ = {{"source", project->main().text()}, {"name", project->main().path()}};
    reading.store(params_);
    return reading;
  }

  /// What a kernel finds for `A`, with only the case to go by. Throws its refusal.
  double constant(const std::string& host, const Binds& binds = {}) {
    read(host + "\n@wp.kernel\ndef k(d: wp.array[wp.float64]):\n    d[0] = A", "k", binds);
    const SourceFile file(sources_of(params_), binds);
    const Node& node =
        *file.check(file.find("k"), file.parameters_of(file.find("k")), 1).body.at(0).value;
    if (node.refusal) throw *node.refusal;
    return node[0].components.at(0).real;
  }

  std::string stored(const std::string& module) const {
    return sources_of(params_)->find(module)->text();
  }

  testing::Scratch scratch_;
  std::string package_;
  Dependencies dependencies_;
  Params params_;
};

TEST_F(Projects, FollowEveryFormOfImport) {
  package_ = "from . import consts\nfrom .consts import B as C\nfrom .starred import *";
  write("pkg/consts.py", "from .sub.main import BACK\nA = 1.0\nB = 2.0\nD = BACK + 1.0");
  write("pkg/starred.py", "__all__ = ['S']\nS = 3.0\nA = 9.0");
  write("pkg/sub/near.py", "A = 4.0");
  write("beside.py", "A = 5.0");
  for (const auto& [host, expected] : std::map<std::string, double>{
           {"from pkg.consts import A", 1},
           {"import pkg.consts\nA = pkg.consts.A", 1},
           {"import pkg.consts as c\nA = c.B", 2},
           {"from .. import C as A", 2},
           {"from pkg import *\nA = S", 3},
           {"from ..consts import *\nfrom ..starred import *", 1},
           {"from . import near\nA = near.A", 4},
           {"from beside import A", 5},
           {"BACK = 5.0\nfrom ..consts import D as A", 6},
           {"def f():\n    from .near import A\n    return A\nA = f()", 4},
           {"import typing\nif typing.TYPE_CHECKING:\n    from .near import A", 4},
           {"import typing\nA = 7.0\nif typing.TYPE_CHECKING:\n    from .near import A", 7},
           {"try:\n    from .near import A\nexcept ImportError:\n    A = None", 4}})
    EXPECT_EQ(constant(host), expected) << host;
  EXPECT_EQ(constant("from pkg import C as A", {{"B", "8.0"}}), 8);
  EXPECT_THROW(constant("from ..consts import MISSING as A"), Refusal);
}

TEST_F(Projects, KeepOnlyWhatIsNeededOnItsOwnLines) {
  write("pkg/util.py",
        "SECRET = 1\nclass C:\n    def host(self): SECRET\n    N = 1.0 / 0\nprint('host')");
  write("pkg/broken.py", "no Python here");
  EXPECT_THAT(testing::message_of([&] { constant("from .. import util, broken\nA = util.C.N"); }),
              HasSubstr("pkg/util.py:5:9: error: division by zero"));
  EXPECT_THAT(stored("pkg.util"), Not(HasSubstr("SECRET")));
  EXPECT_THAT(stored("pkg.util"), Not(HasSubstr("host")));
  EXPECT_THAT(testing::message_of([&] { constant("from ..broken import A"); }),
              HasSubstr("pkg/broken.py:2"));
}

TEST_F(Projects, AskADependencyOnlyForWhatAKernelNeeds) {
  std::vector<std::string> asked;
  dependencies_.constant = [&](const std::string& path, const std::set<std::string>& project) {
    EXPECT_THAT(project, ElementsAre("pkg"));
    asked.push_back(path);
    return "-2.5";
  };
  EXPECT_EQ(constant("import dep\nB = dep.B\n@dep.mark\ndef f(): pass\nA = dep.Kind.A"), -2.5);
  EXPECT_THAT(asked, ElementsAre("dep.Kind.A"));
}

constexpr const char* kFactory = R"(
def make(n: int, f, config: Config, wide: bool = False):
    size = config.size + len(open('x').read())
    @wp.kernel
    def k(x: wp.array[float]):
        x[n] = f(x[size])
        if wp.static(config.kind.value == 1):
            x[0] = 0.0
    return k
)";

TEST_F(Projects, GiveAFactoryWhatItsCallersDoOrElsePlainValues) {
  write("pkg/kinds.py",
        "import enum\nclass Kind(enum.Enum):\n    ONE = 1\n"
        "class Config:\n    kind: Kind\n    size: int");
  write("pkg/host.py", R"(from .sub import main
@wp.func
def half(x: float): return 0.5 * x
class Solver:
    def __init__(self, config, f=None):
        self.f = f or half
        self.k = main.make(7, config=config, f=self.f))");
  const Reading reading = read(std::string("from ..kinds import Config") + kFactory, "make.k");
  EXPECT_EQ(reading.faults(), 0);
  EXPECT_THAT(reading.arguments(),
              ElementsAre(Pair("config.kind", "pkg.kinds.Kind.ONE"), Pair("f", "pkg.host.half"),
                          Pair("n", "7"), Pair("size", "4")));
  EXPECT_THAT(stored("pkg.host"), Not(HasSubstr("Solver")));
  EXPECT_FALSE(read(std::string("from ..kinds import Config") + kFactory, "make.k", {{"n", "2"}})
                   .arguments()
                   .contains("n"));
}

TEST_F(Projects, GiveAGenericKernelTheTypesOfItsCallsOrElseOnesThatSuitIt) {
  const auto type_with = [&](const std::string& body, const std::string& host) {
    const Reading reading = read(
        "from typing import Any\n@wp.struct\nclass S:\n    a: float\n@wp.kernel\n"
        "def k(x: wp.array[Any]):\n    " +
            body + "\n" + host,
        "k");
    return example_of(reading.file()->parameters_of(reading.kernel()).at(0)).element->name();
  };
  EXPECT_EQ(type_with("x[0] = x[1]", ""), "float32");
  EXPECT_EQ(type_with("x[0] = x[1]", "wp.overload(k, [wp.array[wp.vec2d]])"), "vec2d");
  EXPECT_EQ(type_with("x[0] = x[1]", "wp.overload(k, {'x': wp.array(dtype=S)})"), "S");
  EXPECT_EQ(type_with("x[0] = x[1]", "@wp.overload\ndef k(x: wp.array[int]): ..."), "int32");
  EXPECT_EQ(type_with("x[0] = x[1]", "a = wp.zeros(4, dtype=wp.mat22)\nwp.launch(k, 4, [a])"),
            "mat22f");
  EXPECT_EQ(type_with("x[0] = wp.normalize(x[1])", ""), "vec3f");
  EXPECT_EQ(type_with("x[0].a = 1.0", ""), "S");
}

TEST_F(Projects, FindACustomGradientInAnotherFile) {
  write("pkg/f.py", "@wp.func\ndef f(x: float): return x");
  write("pkg/grads.py", "from .f import f\n@wp.func_grad(f)\ndef adj(x: float, g: float): pass");
  read("from ..f import f\nimport pkg.grads\n@wp.kernel\ndef k(x: float):\n    f(x)", "k");
  const SourceFile file(sources_of(params_), {});
  const Function& kernel = file.check(file.find("k"), file.parameters_of(file.find("k")), 1);
  EXPECT_TRUE(kernel.body.at(0).value->callee->has_custom_gradient);
}

}  // namespace
}  // namespace adjudge::language
