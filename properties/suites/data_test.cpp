#include "properties/suites/data.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace adjudge::properties {
namespace {

using Scalars = std::vector<double>;
using Maker = Tensor (*)(Random&, DType, const Shape&, Style);

/// Of 200 rows of 64.
double share_of_rows(Maker make, Style style, const std::function<bool(const Scalars&)>& holds,
                     DType dtype = DType::f32) {
  int count = 0;
  Random random(1);
  for (int row = 0; row < 200; ++row)
    count += holds(make(random, dtype, {1, 64}, style).scalars()) ? 1 : 0;
  return count / 200.0;
}

std::function<bool(const Scalars&)> all_within(double low, double high) {
  return [=](const Scalars& row) {
    return std::ranges::all_of(row, [=](double x) { return x >= low && x <= high; });
  };
}

bool is_one_hot(const Scalars& row) { return std::ranges::count(row, 0) == 63; }
bool is_balanced(const Scalars& row) {
  return std::ranges::count(row, 0) == 62 && std::accumulate(row.begin(), row.end(), 0.0) == 0;
}
bool is_masked(const Scalars& row) {
  const auto masked = std::ranges::count(row, -INFINITY);
  return masked > 0 && masked < 64 && all_within(-INFINITY, 1)(row);
}
bool has_a_large_mean(const Scalars& row) {
  const auto [least, greatest] = std::ranges::minmax(row);
  const auto add = [](float sum, double x) { return sum + static_cast<float>(x); };
  return greatest > least && greatest - least < least / 512 &&
         std::accumulate(row.begin(), row.end(), 0.0F, add) ==
             std::accumulate(row.begin(), row.end(), 0.0);
}

TEST(Styles, ShapeEveryRow) {
  EXPECT_EQ(share_of_rows(make_tensor, Style::one_hot, is_one_hot), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::balanced, is_balanced), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::masked, is_masked), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::large_mean, has_a_large_mean), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::far_below_zero, all_within(-3e30, -200)), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::near_epsilon, all_within(-0x1p-7, 0x1p-7)), 1);
  EXPECT_EQ(share_of_rows(make_tensor, Style::faint, all_within(-0x1p-12, 0x1p-12)), 1);
  EXPECT_DOUBLE_EQ(share_of_rows(make_tensor, Style::one_sign, all_within(0, 1)) +
                       share_of_rows(make_tensor, Style::one_sign, all_within(-1, 0)),
                   1);
  const auto is_peaked = [](Scalars row) {
    std::ranges::sort(row, std::greater());
    return row[3] <= row[0] - 30;
  };
  EXPECT_EQ(share_of_rows(make_tensor, Style::peaked, is_peaked), 1);
}

TEST(Styles, OfRowsFitEveryType) {
  for (const DType dtype : {DType::f8e4m3, DType::f8e5m2, DType::f16, DType::bf16, DType::f64}) {
    const double max = format_of(dtype).max();
    for (auto style = static_cast<int>(Style::one_hot); style <= static_cast<int>(Style::faint);
         ++style) {
      const bool masks =
          static_cast<Style>(style) == Style::masked && format_of(dtype).has_infinity;
      EXPECT_EQ(share_of_rows(make_tensor, static_cast<Style>(style),
                              all_within(masks ? -INFINITY : -max, max), dtype),
                1)
          << name_of(dtype) << " " << style;
    }
  }
}

TEST(Styles, VariedOnesOftenTakeSpecialForms) {
  const auto reaches = [](Style style, const std::function<bool(const Scalars&)>& form) {
    return share_of_rows(make_tensor, style, form) < 0.05 &&
           share_of_rows(make_varied_tensor, style, form) > 0.08;
  };
  EXPECT_TRUE(reaches(Style::sparse, is_one_hot));
  EXPECT_TRUE(reaches(Style::sparse, is_balanced));
  EXPECT_TRUE(reaches(Style::non_finite, is_masked));
  EXPECT_TRUE(reaches(Style::scaled, all_within(-INFINITY, -5e4)));
  EXPECT_TRUE(reaches(Style::extremes, all_within(-INFINITY, -5e4)));
  EXPECT_GT(share_of_rows(make_varied_tensor, Style::nearly_constant, has_a_large_mean), 0.5);
}

TEST(Styles, VariedOnesKeepTheirDomains) {
  EXPECT_EQ(share_of_rows(make_varied_tensor, Style::sparse, all_within(-1, 1)), 1);
  EXPECT_EQ(share_of_rows(make_varied_tensor, Style::nearly_constant, all_within(0.99, 100.01)), 1);
  for (const Style style : {Style::scaled, Style::mixed_scales, Style::extremes})
    EXPECT_EQ(share_of_rows(make_varied_tensor, style, all_within(-0x1p128, 0x1p128)), 1);
  for (const Style style : {Style::small_integers, Style::uniform, Style::positive}) {
    Random first(1);
    Random second(1);
    EXPECT_EQ(make_varied_tensor(first, DType::f32, {9}, style),
              make_tensor(second, DType::f32, {9}, style));
  }
}

}  // namespace
}  // namespace adjudge::properties
