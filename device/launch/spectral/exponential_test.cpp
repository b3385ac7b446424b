// With one material and one energy, all of them 1, the signal is the kernels' exp alone.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/ops/op.hpp"
#include "device/launch/cuda_implementation.hpp"

namespace adjudge::device::spectral {
namespace {

Tensor transmissions(const std::vector<double>& depths) {
  const Tensor one = Tensor::of(DType::f32, {1}, {1});
  Case c{.op = "spectral.signal",
         .inputs = {{"paths", Tensor::of(DType::f64, {1, std::ssize(depths)}, depths)},
                    {"coefficients", Tensor::of(DType::f32, {1, 1}, {1})},
                    {"weights", one},
                    {"response", one}}};
  validate(c);
  return open_cuda(open_emulator())->run(c).outputs.at("out");
}

TEST(SpectralExp, KeepsTheErrorThatTheBoundsAssume) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::vector<double> depths(1 << 18);
  for (double& depth : depths) depth = std::uniform_real_distribution(-709.7, 746.0)(random);
  const Tensor got = transmissions(depths);
  long double worst = 0;
  for (int64_t i = 0; i < got.count(); ++i) {
    const long double exact = std::exp(-static_cast<long double>(depths[i]));
    worst = std::max(worst, std::abs(got.at(i) - exact) / (0x1p-52L * exact + 0x1p-1075L));
  }
  EXPECT_LT(worst, 1);
  EXPECT_GT(worst, 0.5);
}

TEST(SpectralExp, TheEndsOfTheRange) {
  const Tensor got = transmissions({0, 745, 746, 1e300, INFINITY, -710, -1e300, NAN});
  const std::vector<double> expected{1, 0x1p-1074, 0, 0, 0, INFINITY, INFINITY};
  for (int64_t i = 0; i < std::ssize(expected); ++i) EXPECT_EQ(got.at(i), expected[i]) << i;
  EXPECT_TRUE(std::isnan(got.at(7)));
}

}  // namespace
}  // namespace adjudge::device::spectral
