#include "reference/bounds/double_double.hpp"

#include <gtest/gtest.h>

#include <random>

#include "reference/bounds/real.hpp"

namespace adjudge::reference {
namespace {

Real real_of(const DoubleDouble& x) { return Real(x.high) + x.low; }

TEST(DoubleDouble, KeepsItsStatedErrors) {
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  std::uniform_real_distribution<double> unit(-1, 1);
  const auto draw = [&](double largest) {
    const double high = largest * unit(engine);
    return DoubleDouble::sum(high, high * 0x1p-53 * unit(engine));
  };
  for (int i = 0; i < 4000; ++i) {
    const DoubleDouble a = draw(i % 2 == 0 ? 600 : std::ldexp(1.0, -(i % 40)));
    const DoubleDouble b = i % 3 == 0 ? DoubleDouble{-a.high, a.low / 3} : draw(1);
    const Real x = real_of(a);
    const Real y = real_of(b);
    ASSERT_LE(to_double(abs(real_of(a + b) - (x + y)) / (abs(x) + abs(y))), 0x1p-104);
    ASSERT_LE(to_double(abs(real_of(a * b.high) / (x * b.high) - 1)), 0x1p-104);
    ASSERT_LE(to_double(abs(real_of(a * b) / (x * y) - 1)), 0x1p-102);
    ASSERT_LE(to_double(abs(real_of(exp(a)) / exp(x) - 1)), 0x1p-93) << a.high;
  }
}

TEST(DoubleDouble, ExpOfZeroIsExactlyOne) {
  EXPECT_EQ(exp(DoubleDouble{}).high, 1);
  EXPECT_EQ(exp(DoubleDouble{}).low, 0);
}

}  // namespace
}  // namespace adjudge::reference
