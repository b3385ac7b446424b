#include "reference/bounds/tape.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "reference/bounds/primitive.hpp"

namespace adjudge::reference::traced {
namespace {

using Kind = Expectation::Kind;
constexpr DType kF32 = DType::f32;

bool allows(const Expectation& e, double got) {
  return e.kind == Kind::open || got == e.value || std::abs(got - e.value - e.residual) <= e.bound;
}

TEST(Tape, SmallIntegersAreExactBothWays) {
  Tape tape;
  const Number a = tape.input(7, kF32);
  const Number b = tape.input(2, kF32);
  const Number y = fmod(a, b) + a * b / 4;
  EXPECT_EQ(tape.expect(y).value, 4.5);
  EXPECT_EQ(tape.expect(y).bound, 0);
  tape.seed(y, 2);
  tape.backward();
  EXPECT_EQ(tape.gradient(a).value, 3);
  EXPECT_EQ(tape.gradient(b).value, -2.5);
  EXPECT_EQ(tape.gradient(b).bound, 0);
}

TEST(Tape, ASumHoldsInAnyOrder) {
  Tape tape;
  const Number big = tape.input(0x1p30, kF32);
  const Number one = tape.input(1, kF32);
  EXPECT_EQ((big - big).error(), 0);
  const Expectation sum = tape.expect(big - big + one);
  EXPECT_TRUE(allows(sum, 0));
  EXPECT_LT(sum.bound, 260);
}

TEST(Tape, AProductHoldsInAnyOrderThoughOneOrderBeginsExactly) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::uniform_real_distribution<float> uniform(1, 2);
  double worst = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const float x = uniform(random);
    Tape tape;
    const Number exact_part = tape.input(3, kF32) * tape.input(1.75, kF32);
    EXPECT_EQ(exact_part.error(), 0);
    const Expectation product = tape.expect(exact_part * tape.input(x, kF32));
    const Expectation quotient = tape.expect(exact_part / tape.input(x, kF32));
    EXPECT_TRUE(allows(product, x * 1.75F * 3)) << x;
    EXPECT_TRUE(allows(quotient, 1.75F / x * 3)) << x;
    worst = std::max(worst, std::abs(x * 1.75F * 3 - product.value) / product.bound);
  }
  EXPECT_GT(worst, 0.5) << "one rounding would have been enough";
}

TEST(Tape, BoundsHoldFloatArithmeticAndStayTight) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::uniform_real_distribution<float> uniform(0.5F, 2);
  double worst = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const float x = uniform(random);
    const float y = uniform(random);
    Tape tape;
    const Number a = tape.input(x, kF32);
    const Number b = tape.input(y, kF32);
    const Number result = sin(a * b) / sqrt(a + 0.1);
    tape.seed(result, 1);
    tape.backward();
    const float root = std::sqrt(x + 0.1F);
    const Expectation gradient = tape.gradient(a);
    const float by_x = y * std::cos(x * y) / root - std::sin(x * y) / (2 * root * root * root);
    EXPECT_TRUE(allows(tape.expect(result), std::sin(x * y) / root));
    EXPECT_TRUE(allows(gradient, by_x));
    worst = std::max(worst, gradient.bound);
  }
  EXPECT_LT(worst, 40 * 0x1p-24);
}

TEST(Tape, DerivativesAgreeWithDifferences) {
  for (Number (*function)(Number) : std::initializer_list<Number (*)(Number)>{
           sqrt, cbrt, exp, log, log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
           erf, erfc, erfinv, erfcinv}) {
    for (const double at : {0.125, 0.875}) {
      Tape tape;
      const Number x = tape.input(at, DType::f64);
      const double difference = ((function(x + 0x1p-50) - function(x - 0x1p-50)) * 0x1p49).value();
      tape.seed(function(x), 1);
      tape.backward();
      EXPECT_DOUBLE_EQ(tape.gradient(x).value, difference);
    }
  }
}

TEST(Tape, InverseErrorFunctionsInvertToTheEndOfTheRange) {
  Tape tape;
  for (const double y : {5e-324, 1e-30, 0.3, 0.5, 0.75, 1.25, 2 - 0x1p-52})
    EXPECT_LT(std::abs((erfc(erfcinv(y)) / y - 1).value()), 1e-60) << y;
  EXPECT_LT(std::abs((erf(erfinv(1e-300)) / 1e-300 - 1).value()), 1e-60);
}

TEST(Tape, OnlyTheWholeRangeJudgesWhatMayOverflow) {
  for (const bool whole_range : {false, true}) {
    Tape tape({.whole_range = whole_range});
    const Number x = tape.input(0x1p1000, DType::f64);
    const Expectation length = tape.expect(sqrt(x * x));
    EXPECT_EQ(length.value, 0x1p1000);
    EXPECT_EQ(length.kind, whole_range ? Kind::bounded : Kind::open);
    EXPECT_EQ(tape.expect(x * x).value, INFINITY);
    EXPECT_EQ(tape.expect(x * x).kind, Kind::bounded);
  }
}

TEST(Tape, UnderflowGrowsByLaterFactors) {
  Tape tape;
  const Number tiny = tape.input(0x1p-100, kF32);
  EXPECT_TRUE(allows(tape.expect(tiny * tiny * tape.input(0x1p100, kF32)), 0));
}

TEST(Tape, AnUnderflowGrowsByFactorsThatAnotherOrderAppliesLater) {
  Tape tape;
  const float least = 0x1p-149F;
  const Expectation product =
      tape.expect(tape.input(16, kF32) * tape.input(1.25, kF32) * tape.input(least, kF32));
  EXPECT_TRUE(allows(product, 16 * (1.25F * least)));
  EXPECT_FALSE(allows(product, 0));
}

TEST(Tape, ThoseFactorsMayComeFromTwoProducts) {
  Tape tape;
  const auto x = [&](float value) { return tape.input(value, kF32); };
  const float least = 0x1p-149F;
  const Expectation product = tape.expect(x(64) * (x(64) * x(0x1p-12F)) * x(1024 * least));
  EXPECT_TRUE(allows(product, 64 * (64 * (0x1p-12F * (1024 * least)))));
}

TEST(Tape, AComparisonThatRoundingCouldFlipIsAnUncertainBranch) {
  for (const bool flipped : {false, true}) {
    Tape tape({}, flipped ? std::vector{0} : std::vector<int>{});
    const Number third = tape.input(1, kF32) / 3;
    EXPECT_TRUE(third < 0.5);
    EXPECT_EQ(tape.uncertain_branches(), 0);
    EXPECT_EQ(third * 3 < 1 + 0x1p-30, !flipped);
    EXPECT_EQ(tape.uncertain_branches(), 1);
  }
}

TEST(Tape, ATieHasAStatedSlopeAndOthers) {
  Tape tape;
  const Number a = tape.input(2, kF32);
  tape.seed(min(a, tape.input(2, kF32)), 4);
  tape.backward();
  EXPECT_TRUE(tape.met_tie());
  EXPECT_FALSE(allows(tape.gradient(a), 2));
  tape.backward(Ties::any);
  for (const double share : {0, 2, 4}) EXPECT_TRUE(allows(tape.gradient(a), share));
  EXPECT_FALSE(allows(tape.gradient(a), 4.1));
}

TEST(Tape, APrimitiveBringsItsOwnBoundsBothWays) {
  Tape tape;
  const Number x = tape.input(3, kF32);
  const std::vector<Number> y =
      primitive({x * 2}, std::array{Ball(36, 0.5), Ball(7)}, kF32, [](std::span<const Ball> g) {
        return std::vector{Ball(12 * g[0].value + g[1].value, 0.25)};
      });
  EXPECT_NEAR(tape.expect(y[0]).bound, 0.5, 1e-6);
  tape.seed(y[0] + 4 * y[1], 1);
  tape.backward();
  EXPECT_EQ(tape.gradient(x).value, 32);
  EXPECT_NEAR(tape.gradient(x).bound, 0.5, 1e-6);
}

TEST(Tape, AConversionRoundsBothWays) {
  Tape tape;
  const Number x = tape.input(0.1, DType::f64);
  const Number narrow = convert(x, DType::f16);
  EXPECT_TRUE(allows(tape.expect(narrow), format_of(DType::f16).round(0.1)));
  EXPECT_FALSE(allows(tape.expect(narrow), 0.1002));
  tape.seed(narrow * narrow, 1);
  tape.backward();
  EXPECT_TRUE(allows(tape.gradient(x), 2 * format_of(DType::f16).round(0.1)));
}

}  // namespace
}  // namespace adjudge::reference::traced
