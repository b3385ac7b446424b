// Holds the table of builtins against their formulas and kernels.
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "core/io/files.hpp"
#include "properties/suites/generate.hpp"
#include "properties/suites/math/generators.hpp"
#include "reference/math/definitions.hpp"
#include "reference/reference.hpp"
#include "testing/scratch.hpp"

namespace adjudge::properties::math {
namespace {

TEST(MathRows, EachHasAFormulaAndAKernelAndTheReverse) {
  const std::filesystem::path kernels = testing::source_root() / "device/kernels";
  std::set<std::string> rows;
  std::set<std::string> adjoints{"choose", "twist_angle"};  // These two only serve others.
  for (const Builtin& builtin : builtins()) {
    rows.insert(builtin.name);
    if (builtin.differentiable) adjoints.insert(builtin.name);
    for (const Overload& overload : builtin.overloads)
      EXPECT_THAT(read_file(kernels / overload.header),
                  ::testing::HasSubstr(" " + builtin.name + "("));
  }
  std::set<std::string> found;
  for (const auto& entry : reference::math::definitions()) found.insert(entry.first);
  EXPECT_THAT(found, ::testing::ContainerEq(rows)) << "formulas";

  found.clear();
  const std::regex adjoint(R"(void adj_(\w+)\()");
  for (const auto& file : std::filesystem::directory_iterator(kernels / "math")) {
    const std::string text = read_file(file.path());
    for (std::sregex_iterator at(text.begin(), text.end(), adjoint), end; at != end; ++at)
      found.insert(at->str(1));
  }
  EXPECT_THAT(found, ::testing::ContainerEq(adjoints)) << "kernels";
}

std::vector<double> gradients_of(const Case& c) {
  std::vector<double> all;
  for (auto& entry : reference::expect(c).grads)
    entry.second.for_each(
        [&](int64_t, const reference::Expectation& e) { all.push_back(e.value); });
  return all;
}

TEST(MathRows, SayWhatTheirFormulasDo) {
  Random random(1);
  for (const Property& property : select({"math.*/f32*/random/typical"}, Tier::quick)) {
    SCOPED_TRACE(property.id());
    const Call call = call_of(generate_case({property, Direction::forward, 1, 0}));
    const Case c = make_case(random, call, Aim::typical, 12);
    for (auto& entry : reference::expect(c.forward()).outputs) {
      entry.second.for_each([&](int64_t, const reference::Expectation& e) {
        EXPECT_TRUE(e.bound == 0 || !call.traits().has(kExact));
      });
    }
    if (!c.seeds) continue;
    const std::vector<double> gradients = gradients_of(c);
    EXPECT_EQ(std::ranges::count(gradients, 0) == std::ssize(gradients), call.traits().has(kFlat));
    Case moved = make_case(random, call, Aim::typical, 12);
    moved.seeds = c.seeds;
    EXPECT_TRUE(gradients_of(moved) == gradients || !call.traits().has(kLinear));
    for (const reference::Choice& choice :
         reference::expect(make_case(random, call, Aim::exact, 40)).choices) {
      EXPECT_TRUE(call.traits().has(kKinks) ||
                  std::ranges::none_of(choice.answers, &reference::Choice::Answer::convention));
    }
  }
}

}  // namespace
}  // namespace adjudge::properties::math
