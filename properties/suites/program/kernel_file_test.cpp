// What a user's file leaves unjudged. Nothing is compiled here: the cases are only generated.
#include "properties/suites/program/kernel_file.hpp"

#include <gmock/gmock.h>

#include "properties/suites/generate.hpp"
#include "properties/suites/program/fitting.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::properties::program {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

/// The body starts on line 6.
std::string kernel_with(const std::string& body, const std::string& before = "N = 4",
                        const std::string& name = "k") {
  return "import warp as wp\n" + before + "\n@wp.kernel\ndef " + name +
         "(x: wp.array[float], v: wp.array[wp.vec3], c: wp.array[int], n: int, y: wp.array[float]):"
         "\n    i = wp.tid()\n    " +
         body + "\n";
}

std::vector<Case> cases_of(const Property& property) {
  std::vector<Case> cases;
  cases.reserve(property.cases);
  for (int number = 0; number < property.cases; ++number)
    cases.push_back(generate_case({property, Direction::forward, 1, number}));
  return cases;
}

class UsersFile : public ::testing::Test {
 protected:
  std::vector<Property> select(const std::string& source,
                               const std::vector<std::string>& patterns = {}) {
    file_.project = std::make_shared<language::Project>(scratch_.write("k.py", source));
    return properties_of(file_, patterns);
  }

  /// As "LINES: WHY", or "LINES (declined): WHY".
  static std::vector<std::string> gaps_of(const std::vector<Property>& properties) {
    std::vector<std::string> all;
    for (const Property& property : properties) {
      if (!property.gaps) continue;
      for (const Gap& gap : property.gaps(cases_of(property), Direction::forward)) {
        all.push_back(gap.what.substr(gap.what.rfind(':') + 1) +
                      (gap.declined ? " (declined): " : ": ") + gap.why);
      }
    }
    return all;
  }
  std::vector<std::string> gaps(const std::string& source) { return gaps_of(select(source)); }

  bool races(const std::string& body) {
    for (const Property& property : select(kernel_with(body))) {
      for (const Case& c : cases_of(property)) {
        if (!reference::program::expect_launch(c, {}).findings.empty()) return true;
      }
    }
    return false;
  }

  testing::Scratch scratch_;
  KernelFile file_;
};

TEST_F(UsersFile, GetsInputsThatReachGuardsAndRareBranches) {
  for (const std::string condition :
       {"i >= n", "i >= x.shape[0]", "i < n and i >= N * 300", "not x", "c[i] == -7 and n == 90",
        "(c[i] & 64) != 0", "0.0 < wp.length(v[i] - v[i + 1]) < 1.0e-5", "v[i] == v[i + 1]",
        "5.0 < x[i] * x[i + 1] < 5.01", "x[i] > 1.0e12",
        "x[i] + x[i + 1] * 0.3 + wp.length(v[i]) == 0.0", "wp.isnan(x[i])"}) {
    EXPECT_THAT(gaps(kernel_with("if " + condition + ":\n        return\n    y[i] = 1.0")),
                IsEmpty())
        << condition;
  }
}

TEST_F(UsersFile, NamesTheLinesThatNoInputReaches) {
  EXPECT_THAT(gaps(kernel_with("y[i] = 0.0\n    if x[i] * x[i] < -1.0:\n        a = x[i]\n"
                               "        y[i] = (a +\n            1.0)")),
              ElementsAre(AllOf(StartsWith("8-10: no generated input"), HasSubstr("--range"))));
  EXPECT_THAT(gaps(kernel_with("y[i] = x[0] if i < 0 else 1.0")),
              ElementsAre(StartsWith("6: `x[0]`: no generated input")));
  const std::string function =
      "@wp.func\ndef f(a: int):\n    if a < 0:\n        return 1.0\n    return 2.0";
  EXPECT_THAT(gaps(kernel_with("y[i] = f(i)", function)), ElementsAre(StartsWith("5: ")));
  file_.ranges["n"] = {1, 5};
  EXPECT_THAT(gaps(kernel_with("y[i] = 0.0\n    if n > 5:\n        y[i] = 1.0")),
              ElementsAre(StartsWith("8: ")));
}

TEST_F(UsersFile, OwesNothingForWhatConstantsRuleOut) {
  for (const std::string heading :
       {"if N > 4", "if wp.static(N == 1)", "if N < 0 and x[i] > 0.0", "for j in range(N - 4)",
        "if wp.static(x.dtype == wp.float64)", "m = N * 2\n    if m == 3",
        "for j in range(N):\n      if j == 7"}) {
    EXPECT_THAT(gaps(kernel_with("y[i] = 0.0\n    " + heading + ":\n        y[i] = 1.0")),
                IsEmpty())
        << heading;
  }
  const std::string function =
      "@wp.func\ndef f(a: bool):\n    if a:\n        return 1.0\n    return 2.0";
  EXPECT_THAT(gaps(kernel_with("y[i] = f(False)", function)), IsEmpty());
  // It only looks like a constant.
  EXPECT_THAT(gaps(kernel_with("m = int(0)\n    if i > 2:\n        m = 1\n    y[i] = 0.0\n"
                               "    if m == 2:\n        y[i] = 1.0")),
              ElementsAre(StartsWith("11: ")));
}

TEST_F(UsersFile, TellsWhatTheReferenceLacks) {
  const std::string lacking = "wp.dense_subs(i, x, x, y)";
  EXPECT_THAT(gaps(kernel_with("y[i] = 0.0\n    if x[i] < 0.0:\n        " + lacking)),
              ElementsAre(AllOf(StartsWith("8: "), HasSubstr("wp.dense_subs is not supported"))));
  const std::vector<Property> whole = select(kernel_with(lacking));
  EXPECT_EQ(whole.at(0).cases, 0);
  EXPECT_THAT(gaps_of(whole), ElementsAre(AllOf(StartsWith("4-6: "), HasSubstr("wp.dense_subs"))));
}

TEST_F(UsersFile, DropsNoKernelInSilence) {
  const std::string right = kernel_with("y[i] = x[i]");
  const std::string plain = "def f(y: wp.array[float]):\n    y[0] = 1.0\n";
  for (const std::string& more :
       {plain + "gs = [wp.kernel(h) for h in (f,)]",
        plain + "from warp import kernel as K\ng = K(f)",
        "mine = wp.kernel(enable_backward=False)\n@mine\n" + plain,
        std::string("@theirs.mark\ndef f(y: wp.array[float]):\n    y[wp.tid()] = 1.0"), right,
        kernel_with("pass", "", "idle")}) {
    EXPECT_THAT(gaps(right + more + "\n"), ElementsAre(Not(HasSubstr("declined")))) << more;
  }
  EXPECT_THAT(
      gaps(right + "mark = wp.kernel\n@mark\n" + plain + "def g(kernel: wp.Kernel): pass\n"),
      IsEmpty());
  for (const char* call : {"wp.kernel(f)", "wp.Kernel(func=f)", "wp.kernel(module='unique')(f)"}) {
    const std::vector<Property> made = select(right + plain + "g = " + call + "\n", {"g"});
    EXPECT_GT(made.at(0).cases, 0) << call;
    EXPECT_THAT(gaps_of(made), IsEmpty()) << call;
  }
  EXPECT_THAT(gaps(right + "if N > 4:\n    @wp.kernel\n    def k(): pass\n"),
              ElementsAre(StartsWith("9 (declined): ")));
}

TEST_F(UsersFile, ListsFastMathAsLeftOut) {
  const std::string option = "wp.set_module_options({'fast_math': ";
  EXPECT_THAT(gaps(kernel_with("y[i] = 1.0", option + "True})")),
              ElementsAre(StartsWith("2 (declined): ")));
  EXPECT_THAT(gaps(kernel_with("y[i] = 1.0", option + "False})")), IsEmpty());
  EXPECT_THAT(gaps(kernel_with("y[i] = 1.0", "fast_math = True\n" + option + "fast_math})")),
              ElementsAre(StartsWith("3 (declined): ")));
}

TEST_F(UsersFile, ShowsRacesInRareCodeAndBesideACounter) {
  const std::string slot = "y[wp.atomic_add(c, 0, 1)] = x[i]";
  EXPECT_FALSE(races(slot));
  EXPECT_THAT(gaps(kernel_with(slot)), IsEmpty());
  EXPECT_TRUE(races(slot + "\n    v[0] = v[0] * x[i]"));
  EXPECT_TRUE(races(
      "y[i] = 0.0\n    if x[i] < 0.0:\n        v[wp.atomic_add(c, 0, 1) // 2] = v[99] * x[i]"));
  EXPECT_TRUE(races("y[i] = 0.0\n    if x[i] > 500.0:\n        v[0] = wp.vec3(float(i))"));
  EXPECT_FALSE(races("y[0] = 1.0"));
  EXPECT_FALSE(races("y[i] = wp.atomic_add(x, 0, 1.0)"));
  // Only the stride that was made up to reach the branch makes the threads collide.
  EXPECT_FALSE(races("y[i * n] = x[i]\n    if n == 0:\n        return"));
}

TEST_F(UsersFile, MendsIndexArraysThatAloneMakeThreadsRace) {
  for (const char* body :
       {"for j in range(6):\n        y[c[i] + j] = x[i]", "y[c[i]] = y[c[i]] + y[i + 1]",
        "for j in range(c[i + 1] - c[i] + 1):\n        v[c[i] * 2 + j * 2][0] = x[i]"}) {
    const bool overlaps_for_any_table = std::string_view(body).find("+ 1):") != std::string::npos;
    EXPECT_EQ(races(body), overlaps_for_any_table) << body;
    EXPECT_THAT(gaps(kernel_with(body)), IsEmpty()) << body;
  }
  // Stores of one value are no race, but their adjoints would be.
  for (const Case& c :
       cases_of(select(kernel_with("for j in range(3):\n        y[c[i] + j] = x[c[i] + j]")).at(0)))
    EXPECT_FALSE(reference::program::rehearse(c).contested);
  // No table keeps these apart.
  EXPECT_TRUE(races("y[c[i // 2]] = x[i]"));
  EXPECT_TRUE(races("y[c[i] + 1] = x[i]\n    y[0] = x[i]"));
}

TEST_F(UsersFile, LaunchesNothingThatTheReferenceCouldNotFollowToItsEnd) {
  // Rounding decides each comparison, and the last line needs a longer array.
  const std::vector<Property> suites = select(kernel_with(
      "for j in range(12):\n        if wp.sin(x[i] + float(j)) > wp.sin(x[i] + float(j)):\n"
      "            y[i] += 1.0\n    y[i + 99] = 1.0"));
  EXPECT_EQ(suites.at(0).cases, 0);
  EXPECT_THAT(gaps_of(suites).at(0), HasSubstr("more than 256 ways"));
}

TEST_F(UsersFile, GivesALoopOverParentsATree) {
  EXPECT_THAT(gaps(kernel_with("j = i\n    while j >= 0:\n        y[i] += x[j]\n        j = c[j]")),
              IsEmpty());
}

TEST_F(UsersFile, RefusesANameThatMatchesNothing) {
  const std::string two = kernel_with("y[i] = float(N)") +
                          "M = 1\n@wp.kernel\ndef other(z: wp.array[int]):\n    z[0] = M\n";
  const auto refusal = [&](const std::vector<std::string>& patterns) {
    return testing::message_of([&] { select(two, patterns); });
  };
  EXPECT_THAT(refusal({"k", "othre"}), HasSubstr("'othre'"));
  file_.binds = {"M=2"};
  EXPECT_EQ(select(two, {"other"}).size(), 2);
  EXPECT_THAT(refusal({"k"}), HasSubstr("--bind names 'M'"));
  file_.binds = {"n=2"};
  EXPECT_THAT(refusal({}), HasSubstr("--bind names 'n'"));
  file_ = {.shapes = {{"z", {3}}}};
  EXPECT_THAT(refusal({"k"}), HasSubstr("--shape names 'z'"));
  file_ = {.ranges = {{"z", {1, 2}}}};
  EXPECT_THAT(refusal({"k"}), HasSubstr("--range names 'z'"));
}

TEST_F(UsersFile, OwesWhatNoneOfTheGivenCasesReaches) {
  file_.project = std::make_shared<language::Project>(scratch_.write(
      "k.py", kernel_with("if x[i] > 0.0:\n        y[i] = 1.0\n    else:\n        y[i] = 2.0")));
  const auto gaps_with = [&](const std::vector<double>& values) {
    std::vector<Case> cases;
    std::vector<Property> properties;
    for (const double x : values) {
      cases.push_back(complete(file_, {.inputs = {{"x", Tensor::of(DType::f32, {1}, {x})}}}));
      properties.push_back(property_of_case(std::to_string(x), cases.back()));
    }
    return gaps_of(select_cases(file_, properties, cases, {"k"}));
  };
  EXPECT_THAT(gaps_with({1, 2}), ElementsAre(StartsWith("9: no given case")));
  EXPECT_THAT(gaps_with({1, -1}), IsEmpty());
}

}  // namespace
}  // namespace adjudge::properties::program
