#include "reference/bounds/settle.hpp"

#include <gtest/gtest.h>

namespace adjudge::reference {
namespace {

/// (1 + 2^-60 + 2^-130) - `subtrahend`, whose three terms do not fit a double-double.
Expectation less(const DoubleDouble& subtrahend, int& evaluations) {
  return settle(2, [&]<class Number>(const Number& zero) {
    ++evaluations;
    return Number(zero + widen<Number>({1, 0x1p-60}) + widen<Number>({0x1p-130, 0}) -
                  widen<Number>(subtrahend));
  });
}

TEST(Settle, AnOrdinarySumNeedsOnlyDoubleDoubles) {
  int evaluations = 0;
  const Expectation e = less({0.25, 0}, evaluations);
  EXPECT_EQ(evaluations, 1);
  EXPECT_EQ(e.value, 0.75);
  EXPECT_EQ(e.residual, 0x1p-60);
}

TEST(Settle, ASumThatCancelsIsWorkedOutAgainInFull) {
  int evaluations = 0;
  EXPECT_EQ(less({1, 0x1p-60}, evaluations).value, 0x1p-130);
  EXPECT_EQ(evaluations, 2);
}

TEST(Settle, NothingThatIsNotFiniteIsSettled) {
  EXPECT_FALSE(is_settled({INFINITY, 0}, INFINITY));
  EXPECT_FALSE(is_settled({NAN, 0}, 1));
}

}  // namespace
}  // namespace adjudge::reference
