// The figures that reports show, on errors that are known.
#include "properties/judge/error_distribution.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace adjudge::properties {
namespace {

using reference::Expectation;
using reference::Expected;

constexpr double kUlp = 0x1p-23;  // Of an f32 between 1 and 2.

class Errors : public ::testing::Test {
 protected:
  void add(const Expectation& expected, double got, int times = 1) {
    elements_.insert(elements_.end(), times, {expected, got});
  }
  /// An element near `value` that is this many ULP further from zero.
  void add_off_by(double ulps, int times = 1, double value = 1.5) {
    const double outward = std::copysign(kUlp, value) * ulps;
    add({.value = value - outward, .bound = 1024 * kUlp}, value, times);
  }

  Accuracy judged(const reference::Placing& placing = {}, const Observer& observer = {}) {
    const TensorType type{DType::f32, {std::ssize(elements_)}};
    Expected expected{.placing = placing};
    Outputs got{.outputs = {{"out", Tensor::zeros(type.dtype, type.shape)}}};
    reference::ExpectedTensor& out = expected.outputs.emplace("out", type).first->second;
    for (int64_t i = 0; i < std::ssize(elements_); ++i) {
      out[i] = elements_[i].first;
      got.outputs.at("out").set(i, elements_[i].second);
    }
    return judge(expected, got, false, observer).tensors.at("out");
  }

  SweepRow summary(int64_t elements_in_a_case = 1) {
    ErrorDistribution errors;
    judged({}, [&](const Observation& seen) {
      errors.add(seen, seen.element.scalar / elements_in_a_case);
    });
    SweepRow row;
    errors.summarise(row);
    return row;
  }

 private:
  std::vector<std::pair<Expectation, double>> elements_;
};

TEST_F(Errors, FallInBinsThatIncludeTheirUpperEnds) {
  for (const double ulps : {0.0, 0.01, 0.5, 0.51, 1.0, 1024.0, 1025.0}) add_off_by(ulps);
  add(Expectation::open(1), 7);
  const Accuracy accuracy = judged();
  EXPECT_EQ(accuracy.ulps, (Histogram{1, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1}));
  EXPECT_EQ(accuracy.ratios, accuracy.ulps) << "the bound is 1024 ULP";
  EXPECT_EQ(bin_of(INFINITY, 0), 13U);
  EXPECT_EQ(bin_of(5e-324, 0), 1U);
}

TEST_F(Errors, ArePlottedWhereTheReferencePlacesThem) {
  for (const double ulps : {0.0, 1.0, 2.0, 3.0, 1025.0, 9.0}) add_off_by(ulps);
  const reference::Placing placing{
      {{.name = "K"}}, [](const reference::Element& element) {
        return element.scalar == 5 ? std::nullopt
                                   : std::optional(reference::Placing::Place{element.scalar, 0});
      }};
  EXPECT_EQ(judged(placing).plots.at(placing.axes), (Plot{{{0, 0}, {1, 0, 0}},
                                                          {{1, 0}, {1, 0.00098, 1}},
                                                          {{2, 0}, {1, 0.002, 2}},
                                                          {{3, 0}, {2, 1.1, 1100}}}));
}

TEST_F(Errors, GiveTheirMeanAndPercentiles) {
  for (int ulps = 1; ulps <= 100; ++ulps) add_off_by(ulps);
  const SweepRow row = summary();
  EXPECT_EQ(std::tie(row.median_ulp, row.mean_ulp, row.p99_ulp, row.max_ulp),
            std::tuple(50.0, 50.5, 99.0, 100.0));
}

TEST_F(Errors, AreNotFlatteredByZerosOrVacuousElements) {
  add_off_by(2, 10);
  add({}, 0, 500);
  add(Expectation::exactly(INFINITY), INFINITY);
  add({.value = 1e-9, .bound = 1}, 0.5, 20);
  const SweepRow row = summary();
  EXPECT_EQ(std::tuple(row.measured(), row.trivial, row.vacuous), std::tuple(10, 501, 20));
  EXPECT_EQ(row.mean_ulp, 2);
  EXPECT_NEAR(row.max_ratio, 0.5, 1e-6);
}

TEST_F(Errors, ShowTruncationAsBiasDespiteAnOutlier) {
  add_off_by(-0.5, 100, 1.5);
  add_off_by(-0.5, 100, -1.5);
  add_off_by(1000);
  const SweepRow row = summary();
  EXPECT_EQ(row.bias_ulp, -0.5);
  EXPECT_EQ(row.upward_bias_ulp, 0);
  EXPECT_EQ(row.max_ulp, 1000);
}

TEST_F(Errors, AreNoSurerOfABiasForRepeatsWithinACase) {
  for (int source = 0; source < 9; ++source) add_off_by(source == 0 ? 10 : 1, 1000);
  EXPECT_EQ(summary(1000).bias_ulp, 2);
  EXPECT_EQ(summary(1000).bias_standard_error, 1);
  EXPECT_EQ(summary(3000).bias_standard_error, INFINITY);
}

}  // namespace
}  // namespace adjudge::properties
