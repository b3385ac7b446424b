// What the gate must do with each entry of the fault catalogue.
#include <gmock/gmock.h>

#include "core/io/case_file.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {

TEST_P(PlantedFault, IsCaughtAndShrunkAndReplays) {
  const Fault& fault = GetParam();
  const Scratch scratch;
  const std::string kernels = changed_kernels(scratch, fault.edits);
  std::vector<std::string> arguments = fault.patterns;
  arguments.insert(arguments.end(), {"--kernels", kernels});
  const Gate gate(arguments, fault.program);
  ASSERT_EQ(gate.finished().status, 1) << gate.finished().out << gate.finished().err;
  EXPECT_THAT(gate.finished().out, ::testing::HasSubstr(fault.diagnostic));

  const std::vector<JsonNode> failures = gate.results("fail");
  ASSERT_FALSE(failures.empty());
  for (const JsonNode& failure : failures) {
    int64_t numbers = 0;
    for (const auto& input : load_case(gate.counterexample(failure)).value.inputs)
      numbers += input.second.scalar_count();
    EXPECT_TRUE(fault.most_numbers == 0 || numbers <= fault.most_numbers)
        << failure.at("id").text() << " shrank only to " << numbers << " numbers";
  }
  const std::string saved = gate.counterexample(failures.front());
  EXPECT_EQ(Gate({"--case", saved, "--kernels", kernels}, fault.program).finished().status, 1);
  const Gate shipped({"--case", saved});
  EXPECT_THAT(shipped.results("fail"), ::testing::IsEmpty()) << shipped.finished().out;
}

}  // namespace adjudge::testing
