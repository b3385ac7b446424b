// The catalogue's faults of generated kernels, and what the random programs are worth.
#include <gmock/gmock.h>

#include "core/io/case_file.hpp"
#include "properties/suites/generate.hpp"
#include "properties/suites/program/fitting.hpp"
#include "properties/suites/program/text.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::vector<Fault> faults_of_programs() {
  std::vector<Fault> faults;
  for (const auto& [name, kernel] : std::map<std::string, std::string>{{"G01", "component_store"},
                                                                       {"G02", "add_in_place"},
                                                                       {"G05", "chosen_element"},
                                                                       {"G07", "sum_then_scale"},
                                                                       {"G08", "overloads"},
                                                                       {"L01", "early_return"},
                                                                       {"L02", "far_tasks"}}) {
    faults.emplace_back(program_fault(name)).patterns = {"program.run/" + kernel};
  }
  return faults;
}

INSTANTIATE_TEST_SUITE_P(Program, PlantedFault, ::testing::ValuesIn(faults_of_programs()),
                         ::testing::PrintToStringParamName());

TEST(RandomPrograms, FindAFaultOfTheCompilerAndShrinkToAFewLines) {
  const std::string faulty = program_fault("G05").program;
  const Gate gate({"program.run/branches/random"}, faulty);
  ASSERT_EQ(gate.results("fail").size(), 1) << gate.finished().out << gate.finished().err;
  const std::string saved = gate.counterexample(gate.results("fail")[0]);
  const std::string source = load_case(saved).value.params.text("source");
  EXPECT_LE(properties::program::lines_of(source).size(), 8) << source;
  EXPECT_THAT(source, ::testing::HasSubstr(" else "));
  EXPECT_EQ(Gate({"--case", saved}, faulty).finished().status, 1);
  EXPECT_EQ(Gate({"--case", saved}).finished().status, 0);
}

TEST(RandomPrograms, DifferAndAreNearlyAllDetermined) {
  constexpr int kEach = 15;
  std::set<std::string> sources;
  int fair = 0;
  const auto themes = properties::select({"program.run/*/random"}, properties::Tier::quick);
  for (const auto& property : themes) {
    for (int number = 0; number < kEach; ++number) {
      const Case c = properties::generate_case({property, Direction::forward, 3, number});
      sources.insert(c.params.text("source"));
      fair += properties::program::is_fair(c) ? 1 : 0;
    }
  }
  EXPECT_EQ(sources.size(), themes.size() * kEach);
  EXPECT_GE(fair, themes.size() * kEach * 95 / 100);
}

}  // namespace
}  // namespace adjudge::testing
