#include "reference/random/definitions.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "core/io/files.hpp"
#include "core/io/npy.hpp"
#include "core/ops/op.hpp"
#include "reference/bounds/tape.hpp"
#include "reference/reference.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::reference::random {
namespace {

using ::testing::HasSubstr;

/// The draws of `count` streams.
std::vector<double> draws_of(const std::string& name, int64_t count, TensorMap others = {}) {
  Case c{.op = "random." + name, .inputs = std::move(others)};
  Tensor& states = c.inputs["state"] = Tensor::zeros(DType::u32, {count});
  for (int64_t i = 0; i < count; ++i) states.set_integer(i, Stream::from(1, i).state());
  validate(c);
  return expect(c).outputs.at("out").values().scalars();
}

TEST(RandomDefinitions, HaveTheMomentsOfTheirDistributions) {
  constexpr int64_t kCount = 1500;
  const auto rate = [](double lam) {
    return TensorMap{{"lam", Tensor::lazy(DType::f32, {kCount}, lam)}};
  };
  struct Moments {
    std::vector<double> draws;
    double mean;  ///< Of the last component.
    double variance;
  };
  for (const auto& [draws, mean, variance] :
       {Moments{draws_of("randn", kCount), 0, 1},
        {draws_of("poisson", kCount, rate(3)), 3, 3},
        {draws_of("poisson", kCount, rate(50)), 50, 50},
        {draws_of("sample_triangle", kCount), 1.0 / 3, 1.0 / 18},
        {draws_of("sample_unit_disk", kCount), 0, 0.25},
        {draws_of("sample_unit_sphere", kCount), 0, 0.2},
        {draws_of("sample_unit_hemisphere_surface", kCount), 0.5, 1.0 / 12}}) {
    const size_t width = draws.size() / kCount;
    double sum = 0;
    double squares = 0;
    for (size_t i = width - 1; i < draws.size(); i += width) {
      sum += draws[i];
      squares += (draws[i] - mean) * (draws[i] - mean);
    }
    EXPECT_NEAR(sum / kCount, mean, 4 * std::sqrt(variance / kCount));
    EXPECT_NEAR(squares / kCount, variance, 0.15 * variance);
  }
}

TEST(RandomDefinitions, CurlHasNoDivergence) {
  for (const size_t dimensions : {2, 3, 4}) {
    double divergence = 0;
    double size = 0;
    for (size_t axis = 0; axis < std::min<size_t>(dimensions, 3); ++axis) {
      traced::Tape tape;
      Numbers point(dimensions);
      for (double x = -1.375; Number& each : point) each = tape.input(x += 1.125, DType::f32);
      tape.seed(curl_noise(5, point, 2, 2, 0.5)[axis], 1);
      tape.backward();
      divergence += tape.gradient(point[axis]).value;
      size += std::abs(tape.gradient(point[axis]).value);
    }
    EXPECT_GT(size, 0.1);
    EXPECT_NEAR(divergence, 0, 1e-14);
  }
}

TEST(RandomDefinitions, GiveWarpsImageOfPeriodicNoise) {
  const auto file = testing::public_file("data/pnoise_golden.npy");
  if (!file) GTEST_SKIP() << "no public test data";
  const Tensor image = parse_npy(read_file(*file));
  const std::vector<Operand> periods{{16}, {16}};
  for (int64_t pixel = 0; pixel < image.count(); pixel += 97) {
    const traced::Tape tape;
    Numbers point;
    for (const int64_t index : {pixel % 256, pixel / 256})
      point.push_back(traced::constant((static_cast<double>(index) + 0.5) * 0.2F, DType::f32));
    const Number gray = (noise(Stream::from(42).state(), point, periods) + 1) / 2 * 255;
    // The machine that made it may have fused a coordinate's product with taking its whole part.
    EXPECT_NEAR(image.at(pixel), gray.value(), gray.error() + 255 * 0x1p-19) << pixel;
  }
}

TEST(RandomOps, NameWhatIsOutsideTheirDomain) {
  const auto error = [](const std::string& name, const TensorMap& others) {
    return testing::message_of([&] { draws_of(name, 1, others); });
  };
  const auto one = [](DType dtype, double value) { return Tensor::of(dtype, {1}, {value}); };
  const Tensor two = one(DType::i64, 2);
  EXPECT_THAT(error("randi", {{"low", two}, {"high", two}}), HasSubstr("it must exceed low"));
  EXPECT_THAT(error("randi", {{"low", two}}), HasSubstr("(state) or (state, low, high)"));
  EXPECT_THAT(error("poisson", {{"lam", one(DType::f32, NAN)}}), HasSubstr("a rate is 0 to"));
  EXPECT_THAT(error("pnoise", {{"x", one(DType::f32, 1)}, {"px", one(DType::i32, 0)}}),
              HasSubstr("a period is positive"));
  EXPECT_THAT(error("sample_cdf", {{"cdf", Tensor()}}), HasSubstr("has 0 bins"));
  EXPECT_THAT(error("curlnoise",
                    {{"xy", Tensor::zeros(DType::f32, {1, 2})}, {"octaves", one(DType::i32, 33)}}),
              HasSubstr("the limit is 32"));
}

}  // namespace
}  // namespace adjudge::reference::random
