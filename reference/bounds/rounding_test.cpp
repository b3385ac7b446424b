#include "reference/bounds/rounding.hpp"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

namespace adjudge::reference {
namespace {

TEST(Gamma, IsNeverBelowTheCompoundError) {
  EXPECT_EQ(gamma(0, 0x1p-24), 0);
  EXPECT_GE(gamma(2, 0x1p-24), 0x1p-23 + 0x1p-48);
  EXPECT_LT(gamma(2, 0x1p-24), 0x1p-23 * 1.000001);
  EXPECT_NEAR(gamma(2, 0.5), 1.25, 1e-15);
}

TEST(LowestBit, IsTheLowestSetBit) {
  EXPECT_EQ(lowest_bit(12), 2);
  EXPECT_EQ(lowest_bit(-0.375), -3);
  EXPECT_EQ(lowest_bit(DBL_TRUE_MIN), -1074);
  EXPECT_EQ(lowest_bit(0), kNoBit);
}

TEST(Rounding, HoldsWhatFitsItsSignificandAndRange) {
  const Rounding plain({}, DType::f32, DType::f32);
  EXPECT_TRUE(plain.holds(0x1p24 - 1, 0));
  EXPECT_FALSE(plain.holds(0x1p24 + 1, 0));
  EXPECT_TRUE(plain.holds(0x1p-140, -149));
  EXPECT_FALSE(Rounding({.flush_to_zero = true}, DType::f32, DType::f32).holds(0x1p-140, -149));
}

TEST(Rounding, ANarrowStoreAddsHalfAnUlpOrOverflows) {
  const Rounding narrow({}, DType::f64, DType::f32);
  EXPECT_EQ(narrow.store(Expectation::exactly(1.5), 0).bound, 0);
  EXPECT_NEAR(narrow.store(Expectation::exactly(1.1), 0).bound, 0x1p-24, 1e-16);
  EXPECT_EQ(narrow.store(Expectation::exactly(-1e39), 1e20).value, -INFINITY);
  EXPECT_EQ(narrow.store(Expectation::exactly(FLT_MAX), 1e35).kind, Expectation::Kind::open);
}

}  // namespace
}  // namespace adjudge::reference
