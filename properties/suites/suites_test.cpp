// Every op's suites as tests, with what must hold of any family's catalogue.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "core/ops/graph/graph.hpp"
#include "core/ops/op.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "properties/judge/runner.hpp"
#include "properties/suites/generate.hpp"
#include "reference/reference.hpp"
#include "reports/terminal.hpp"
#include "testing/gate.hpp"

namespace adjudge::properties {
namespace {

/// One for each op. Each test is a process, so a family of many small ops has one for all.
std::vector<std::string> op_patterns() {
  constexpr int kManyOps = 32;
  std::vector<std::string> patterns;
  for (const Op& op : all_ops()) {
    if (op.name == graph::kOp) continue;  // Its suites come from a user's function.
    const std::string family = op.name.substr(0, op.name.find('.') + 1);
    const auto is_kin = [&](const Op& other) { return other.name.starts_with(family); };
    const bool many = std::ranges::count_if(all_ops(), is_kin) > kManyOps;
    const std::string pattern = many ? family : op.name + "/";
    if (std::ranges::count(patterns, pattern) == 0) patterns.push_back(pattern);
  }
  return patterns;
}

std::string test_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param.substr(0, info.param.size() - 1);
  std::ranges::replace(name, '.', '_');
  return name;
}

/// Gives zeros of the right shapes, whatever it is asked.
class AllZero final : public Implementation {
 public:
  Description describe() override { return {}; }
  Outputs run(const Case& c) override {
    const Signature signature = signature_of(c);
    Outputs outputs;
    for (const auto& [name, type] : signature.outputs)
      outputs.outputs[name] = Tensor::lazy(type.dtype, type.shape);
    for (const auto& [name, type] : signature.grads)
      outputs.grads[name] = Tensor::lazy(type.dtype, type.shape);
    return outputs;
  }
};

/// Whether the first case's exact answer has an ordinary number in it that is not zero.
bool expects_something(const Property& property, Direction direction) {
  Case c = generate_case({property, direction, 1, 0});
  c.initial_grads.clear();
  reference::Expected expected = reference::expect(c);
  bool found = false;
  for (auto& entry : direction == Direction::forward ? expected.outputs : expected.grads) {
    entry.second.for_each([&](int64_t, const reference::Expectation& e) {
      found = found || (std::abs(e.value) > 1e-20 && e.kind != reference::Expectation::Kind::open);
    });
  }
  return found;
}

class OpSuites : public ::testing::TestWithParam<std::string> {
 protected:
  std::vector<Property> quick_ = select({GetParam()}, Tier::quick);
};

// The gate in .ci/run uses seed 1, so another seed adds to it.
TEST_P(OpSuites, PassOnTheShippedKernels) {
  const auto kernels = device::open_cuda(device::open_emulator());
  std::map<std::string, int> passed;
  for (const Record& record : run(*kernels, quick_, {.seed = 2})) {
    passed[record.op] += record.verdict == Verdict::pass ? 1 : 0;
    EXPECT_THAT(record.verdict,
                ::testing::AnyOf(Verdict::pass, Verdict::unconstrained, Verdict::unsupported))
        << reports::diagnostic_of(record);
  }
  EXPECT_THAT(passed, ::testing::Each(::testing::Pair(::testing::_, ::testing::Gt(0))));
}

TEST_P(OpSuites, FailAllZeroResults) {
  AllZero zero;
  // Extreme inputs can leave a whole property open, but never a whole suite of a variant.
  std::map<std::string, bool> suites;
  const std::vector<Task> tasks = plan(quick_, {});
  const std::vector<Record> records = run(zero, tasks, {});
  for (size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const std::string suite =
        record.id.substr(0, record.id.rfind('/')) + " " + std::string(name_of(record.direction));

    if (record.verdict == Verdict::fail) {
      suites[suite] = true;
    } else if (!suites.contains(suite) && record.verdict == Verdict::pass &&
               expects_something(*tasks[i].property, record.direction)) {
      suites[suite] = false;
    }
  }
  EXPECT_THAT(suites, ::testing::AllOf(::testing::Not(::testing::IsEmpty()),
                                       ::testing::Each(::testing::Pair(::testing::_, true))));
}

#ifdef ADJUDGE_HAS_TORCH
// LibTorch declares f64, so this holds the reference to about 1e-15.
TEST_P(OpSuites, AgreeWithLibTorch) {
  const testing::Gate gate({GetParam(), "--impl", "torch"});
  if (gate.results("unsupported").size() == gate.results().size())
    GTEST_SKIP() << "LibTorch has no " << GetParam();
  EXPECT_EQ(gate.finished().status, 0) << gate.finished().out << gate.finished().err;
}
#endif

INSTANTIATE_TEST_SUITE_P(Ops, OpSuites, ::testing::ValuesIn(op_patterns()), test_name);

TEST(Catalogue, IdsAreUniqueAndHaveFourParts) {
  std::set<std::string> ids;
  for (const Property& property : catalogue().properties) {
    ASSERT_TRUE(ids.insert(property.id()).second) << property.id();
    ASSERT_EQ(std::ranges::count(property.id(), '/'), 3) << property.id();
  }
}

}  // namespace
}  // namespace adjudge::properties
