#include "properties/suites/pairwise.hpp"

#include <gtest/gtest.h>

#include <array>
#include <set>

namespace adjudge::properties {
namespace {

TEST(Pairwise, CoversEveryPairWithFewRows) {
  std::vector<std::vector<int>> rows(256);
  for (int i = 0; i < 256; ++i) rows[i] = {i % 4, i / 4 % 4, i / 16 % 4, i / 64};
  const std::vector<size_t> chosen = cover_pairs(rows);
  std::set<std::array<int, 4>> pairs;
  for (const size_t row : chosen) {
    for (int a = 0; a < 4; ++a) {
      for (int b = 0; b < a; ++b) pairs.insert({a, b, rows[row][a], rows[row][b]});
    }
  }
  EXPECT_EQ(pairs.size(), 6U * 16);
  EXPECT_LE(chosen.size(), 24U);
}

}  // namespace
}  // namespace adjudge::properties
