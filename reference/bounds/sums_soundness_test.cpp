// Long sums, in the orders that hurt most, must lie inside their bounds, and come close to them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "reference/bounds/tape.hpp"

namespace adjudge::reference::traced {
namespace {

/// The worst error of `add` on long sums of one sign, over the bound of a profile.
double worst_sum(const Profile& profile, float (*add)(std::span<const float>)) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  double worst = 0;
  for (int trial = 0; trial < 8; ++trial) {
    // Equal terms round the same way again and again.
    const std::vector<float> terms(1024, std::uniform_real_distribution<float>(1, 2)(random));
    Tape tape(profile);
    Number sum;
    for (const float term : terms) sum += tape.input(term, DType::f32);
    const Expectation e = tape.expect(sum);
    worst = std::max(worst, std::abs(add(terms) - e.value) / e.bound);
  }
  return worst;
}

float in_a_row(std::span<const float> terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0F);
}

/// 32 threads add 32 terms each, and one adds their sums: 62 roundings deep.
float by_threads(std::span<const float> terms) {
  float sum = 0;
  for (size_t first = 0; first < terms.size(); first += 32)
    sum += in_a_row(terms.subspan(first, 32));
  return sum;
}

float by_kahan(std::span<const float> terms) {
  float sum = 0;
  float lost = 0;
  for (const float term : terms) {
    const float before = std::exchange(sum, sum + (term - lost));
    lost = (sum - before) - (term - lost);
  }
  return sum;
}

TEST(Soundness, ADeclaredWayOfAddingPassesAndNoWorseOne) {
  EXPECT_LE(worst_sum({}, in_a_row), 1);
  EXPECT_LE(worst_sum({.summation_depth = 62}, by_threads), 1);
  EXPECT_GT(worst_sum({.summation_depth = 62}, in_a_row), 1);
  EXPECT_LE(worst_sum({.compensated_sums = true}, by_kahan), 1);
  EXPECT_GT(worst_sum({.compensated_sums = true}, in_a_row), 1);
}

template <class T>
Expectation users_sum(const std::vector<T>& terms, DType dtype, Author author = Author::user) {
  Tape tape({}, {}, author);
  Number sum;
  for (const T term : terms) sum += tape.input(static_cast<double>(term), dtype);
  return tape.expect(sum);
}

/// The worst error over the bound: as written, by rising and by falling size, and in random trees.
template <class T>
double worst_order(std::vector<T> terms, DType dtype, std::mt19937& random) {
  const Expectation e = users_sum(terms, dtype);
  double worst = 0;
  const auto judge = [&](T sum) {
    worst = std::max(worst, std::abs(static_cast<double>(sum) - e.value) / e.bound);
  };
  const auto add = [](T a, T b) {
    return static_cast<T>(static_cast<double>(a) + static_cast<double>(b));
  };
  judge(std::accumulate(terms.begin(), terms.end(), T{0}, add));
  std::ranges::sort(terms, {}, [](T term) { return std::abs(static_cast<double>(term)); });
  judge(std::accumulate(terms.begin(), terms.end(), T{0}, add));
  judge(std::accumulate(terms.rbegin(), terms.rend(), T{0}, add));
  for (std::vector<T> left = terms; left.size() > 1;) {
    std::swap(left[random() % left.size()], left.back());
    const T taken = left.back();
    left.pop_back();
    T& other = left[random() % left.size()];
    other = add(other, taken);
    if (left.size() == 1) judge(left[0]);
  }
  return worst;
}

template <class T>
void expect_sound_on_any_sizes(DType dtype) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto real = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const int precision = format_of(dtype).precision;
  for (int trial = 0; trial < 200; ++trial) {
    // A few large terms, and many that lie around the size at which they are lost.
    std::vector<T> terms(65 + random() % 600);
    const double small = std::exp2(-precision + real(-4, trial % 2 == 0 ? 4 : precision));
    const double spread = trial % 3 == 0 ? 0 : real(0, 4);
    for (T& term : terms) {
      const double sign = trial % 5 == 0 && random() % 2 == 0 ? -1 : 1;
      term = static_cast<T>(sign * small * std::exp2(real(-spread, spread)));
    }
    for (int peaks = trial % 4; peaks >= 0; --peaks)
      terms[random() % terms.size()] = static_cast<T>(real(1, 2));
    EXPECT_LE(worst_order(terms, dtype, random), 1) << trial;
  }
}

TEST(Soundness, OfLongSumsOfAnySizes) {
  expect_sound_on_any_sizes<float>(DType::f32);
  expect_sound_on_any_sizes<_Float16>(DType::f16);
}

TEST(Soundness, NegligibleTermsCostTheirOwnSizeAndNoLess) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (const size_t peak : {0, 2000, 3999}) {
    std::vector terms(4000, 0x1p-28F);
    terms[peak] = 1;
    const double worst = worst_order(terms, DType::f32, random);
    EXPECT_LE(worst, 1);
    EXPECT_GT(worst, 0.99);
    EXPECT_GT(users_sum(terms, DType::f32, Author::adjudge).bound,
              15 * users_sum(terms, DType::f32).bound);
  }
}

TEST(Soundness, AnAdditionErrsByHalfAnUlpOfItsOwnPartialSum) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (const int count : {1024, 1500, 2047}) {
    // Each partial sum is rounded up to an integer, by nearly half an ULP.
    std::vector<float> terms;
    terms.reserve(count);
    for (int sum = 0; sum < count; ++sum)
      terms.push_back(static_cast<float>(1 - 0.49 * format_of(DType::f32).ulp(sum + 0.5)));
    const double worst = worst_order(terms, DType::f32, random);
    EXPECT_LE(worst, 1);
    EXPECT_GT(worst, 0.95);
  }
}

TEST(Soundness, APartialSumThatIsUsedAgainErrsEachTime) {
  Tape tape({}, {}, Author::user);
  Number sum = tape.input(1, DType::f32) + tape.input(0x1p-24, DType::f32);
  for (int doubling = 0; doubling < 80; ++doubling) sum += sum;
  EXPECT_GE(sum.error(), 0x1p56);
}

TEST(Soundness, AUsersAdjointMayTakeItsSeedOutOfASum) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::uniform_real_distribution<float> uniform(1, 2);
  const auto worst_for = [&](Author author) {
    double worst = 0;
    for (int trial = 0; trial < 500; ++trial) {
      const float p = uniform(random) / 1024;
      const float seed = uniform(random);
      Tape tape({}, {}, author);
      const Number x = tape.input(1, DType::f32);
      tape.seed(x * constant(p, DType::f32) + x, seed);
      tape.backward();
      const Expectation e = tape.gradient(x);
      worst = std::max(worst, std::abs(seed * (p + 1) - e.value) / e.bound);
    }
    return worst;
  };
  EXPECT_LE(worst_for(Author::user), 1);
  EXPECT_GT(worst_for(Author::adjudge), 1);
}

TEST(Soundness, AMeanThatIsSubtractedMayBeARunningOne) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (int trial = 0; trial < 400; ++trial) {
    Tape tape({}, {}, Author::user);
    const int count = 2 + static_cast<int>(random() % (trial % 2 == 0 ? 4 : 127));
    Number sum;
    float mean = 0;
    for (int seen = 1; seen <= count; ++seen) {
      const int step = trial % 3 == 0 && seen > 2 ? 0 : static_cast<int>(random() % 17) - 8;
      const auto x = static_cast<float>(step + (trial % 5 == 0 ? 1000 : 0));
      sum += tape.input(x, DType::f32);
      mean += (x - mean) / static_cast<float>(seen);
    }
    const Expectation e = tape.expect(tape.input(0, DType::f32) - sum / count);
    EXPECT_LE(std::abs(-mean - e.value), e.bound) << trial;
    EXPECT_LE(tape.expect(sum / count).bound, 0x1.01p-24 * std::abs(e.value)) << "a mean by itself";
  }
}

TEST(Soundness, AWiderSumKeepsTheRoundingsOfANarrowOne) {
  Tape tape;
  const Number narrow = tape.input(1, DType::f16) + tape.input(0x1p-11, DType::f16);
  EXPECT_GE((narrow + tape.input(1, DType::f32)).error(), 0x1p-11);
}

TEST(Soundness, PastANarrowAccumulatorsRangeAResultIsFiniteOrAFault) {
  for (const Author author : {Author::adjudge, Author::user}) {
    Tape tape({.accumulator = DType::f16}, {}, author);
    const Number large = tape.input(60000, DType::f32) + tape.input(50000, DType::f32);
    const Expectation mean = tape.expect(large / 2, DType::f16);
    EXPECT_EQ(mean.kind == Expectation::Kind::open, author == Author::adjudge);
    if (author == Author::adjudge) continue;
    EXPECT_LT(mean.bound, 100);
    EXPECT_EQ(tape.expect(large, DType::f16).kind, Expectation::Kind::non_finite);
    // Each of these turns an infinity into a number, which is then no fault.
    const Number small = large * 0x1p-17;
    for (const auto& [y, from_infinity] : {std::pair{1 / small, 0.0},
                                           {tanh(small), 1},
                                           {exp(-small), 0},
                                           {1 / sqrt(abs(small)), 0},
                                           {1 / log(large), 0}}) {
      const Expectation e = tape.expect(y);
      EXPECT_EQ(e.kind, Expectation::Kind::bounded);
      EXPECT_LE(std::abs(from_infinity - e.value), e.bound);
    }
    EXPECT_EQ(tape.expect(min(small, 2)).kind, Expectation::Kind::open);
  }
}

}  // namespace
}  // namespace adjudge::reference::traced
