#include "reference/spectral/signal.hpp"

#include <gmock/gmock.h>

#include <boost/math/differentiation/autodiff.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cfloat>

#include "core/ops/spectral/options.hpp"
#include "reference/spectral/formula.hpp"
#include "testing/spectral.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::Options;
using testing::beam_at_depths;
using ::testing::ElementsAre;
using testing::with_seeds;
using Kind = Expectation::Kind;
/// Autodiff's exp does not compile with MPFR numbers on the stack.
using Real = boost::multiprecision::cpp_bin_float_100;
using Dual = boost::math::differentiation::autodiff_fvar<Real, 1>;
using enum DType;

constexpr int64_t kMaterials = 2;
constexpr int64_t kEnergies = 3;

/// Every number differs from every other, and some are negative.
Case uneven_case(const Options& options, int64_t pixels) {
  double next = 0;
  const auto make = [&](DType dtype, const Shape& shape) {
    Tensor tensor = Tensor::zeros(dtype, shape);
    for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, 1 + 1.5 * std::sin(++next));
    return tensor;
  };
  const Shape by_bin{kEnergies, pixels};
  Case c = options.blank_case();
  c.inputs = {{"paths", make(options.path_type(), {kMaterials, pixels})},
              {"coefficients", make(f32, {kMaterials, kEnergies})},
              {"weights", make(f32, options.pixel_weights ? by_bin : Shape{kEnergies})},
              {"response", make(f32, options.pixel_response ? by_bin : Shape{kEnergies})}};
  c.seeds = {{"out", make(options.path_type(), options.bins ? by_bin : Shape{pixels})}};
  validate(c);
  return c;
}

/// The derivative of the seeded sum of the outputs by one scalar of one input.
Real automatic_derivative(const Case& c, const std::string& varied, int64_t scalar) {
  const int64_t pixels = c.input("paths").extent(1);
  const auto input = [&](const std::string& name, int64_t row, int64_t column) {
    const Tensor& tensor = c.input(name);
    const int64_t index = tensor.rank() == 1 ? row : row * tensor.extent(1) + column;
    return Dual(Real(tensor.at(index)), name == varied && index == scalar);
  };
  Dual total{0};
  for (int64_t bin = 0; bin < kEnergies * pixels; ++bin) {
    const int64_t k = bin / pixels;
    const int64_t p = bin % pixels;
    const std::vector paths{input("paths", 0, p), input("paths", 1, p)};
    const std::vector coefficients{input("coefficients", 0, k), input("coefficients", 1, k)};
    total += term_of(transmission_of(depth_of<Dual>(paths, coefficients)), input("weights", k, p),
                     input("response", k, p)) *
             Real(c.seed("out")->at(c.seed("out")->rank() == 2 ? bin : p));
  }
  return total.derivative(1);
}

/// Every status that the reference accepts, the stated one first.
std::vector<int> statuses(const Case& c) {
  Expected expected = expect_signal(c, {});
  std::vector<int> all{static_cast<int>(expected.outputs.at("status")[0].value)};
  for (const Choice& choice : expected.choices) {
    for (const Choice::Answer& answer : choice.answers)
      all.push_back(static_cast<int>(answer.values.front().value));
  }
  return all;
}

Expectation first_output(const Case& c, const Profile& profile = {}) {
  return expect_signal(c, profile).outputs.at("out")[0];
}

TEST(SpectralReference, AdjointsAgreeWithAutomaticDifferentiation) {
  for (int bits = 0; bits < 8; ++bits) {
    const Case c = uneven_case({(bits & 1) != 0, true, (bits & 2) != 0, (bits & 4) != 0}, 2);
    Expected expected = expect_signal(c, {});
    ASSERT_EQ(expected.grads.size(), 4U);
    for (auto& entry : expected.grads) {
      entry.second.for_each([&](int64_t scalar, const Expectation& e) {
        const Real derivative = automatic_derivative(c, entry.first, scalar);
        EXPECT_LT(static_cast<double>(abs((Real(e.value) + e.residual) / derivative - 1)), 0x1p-104)
            << bits << " " << entry.first << " " << scalar;
      });
    }
  }
}

TEST(SpectralReference, FastNumbersStayInsideTheRoundingOfTheBound) {
  Case c = uneven_case({.wide = true, .pixel_response = true, .shared_grads_f64 = true}, 600);
  // Some deep terms, and some that are too deep for the fast type.
  Tensor& paths = c.inputs.at("paths");
  for (int64_t i = 0; i < paths.count(); i += 7) paths.set(i, static_cast<double>(i % 220));
  for (const Case& pass : {c, c.forward()}) {
    Expected slow = expect_signal(pass, {}, Numbers::real);
    Expected fast = expect_signal(pass, {}, Numbers::fast);
    for (auto& entry : pass.seeds ? slow.grads : slow.outputs) {
      entry.second.for_each([&](int64_t scalar, const Expectation& e) {
        const Expectation& f = (pass.seeds ? fast.grads : fast.outputs).at(entry.first)[scalar];
        ASSERT_EQ(f.kind, Kind::bounded);
        // A negative depth takes some f32 gradients past their range.
        if (std::isinf(e.value) && f.value == e.value) return;
        EXPECT_LE(std::abs((f.value - e.value) + (f.residual - e.residual)), 0x1p-34 * e.bound);
        EXPECT_NEAR(f.bound, e.bound, 0x1p-40 * e.bound);
      });
    }
  }
}

TEST(SpectralReference, DepthZeroAndSmallIntegersAreExact) {
  const Expectation e = first_output(beam_at_depths(f64, {0}, {3, -5, 7}, 2));
  EXPECT_EQ(e.value, 10);
  EXPECT_EQ(e.bound, 0);
}

TEST(SpectralReference, TheNarrowBoundIsHalfAnUlpAndATrace) {
  const Expectation e = first_output(beam_at_depths(f32, {50.3}, {3, 5, 7}, 0.3));
  EXPECT_NEAR(e.bound / format_of(f32).ulp(e.value), 0.5, 1e-6);
}

TEST(SpectralReference, TheWideBoundFollowsTheDepth) {
  const auto roundings = [](double depth) {
    Case c = beam_at_depths(f64, {depth / 0.7}, {3}, 5);
    c.inputs.at("coefficients").set(0, 0.7);
    const Expectation e = first_output(c);
    return e.bound / e.value / 0x1p-53;
  };
  // One for the layer, two for the exponential, and two for the products.
  EXPECT_NEAR(roundings(2), 2 + 4, 0.01);
  EXPECT_NEAR(roundings(500), 500 + 4, 0.01);
}

TEST(SpectralReference, SumsAreCompensatedUnlessTheProfileNamesPlainOnes) {
  std::vector<double> weights(1000, 1e-17);
  weights[0] = 1;
  const Case c = beam_at_depths(f64, {0}, weights, 3);
  EXPECT_NEAR(first_output(c).bound / 3 / 0x1p-53, 4, 0.01);
  EXPECT_NEAR(first_output(c, {.accumulator = f64}).bound / 3 / 0x1p-53, 1001, 0.01);
  // A product by a power of two does not round.
  EXPECT_NEAR(first_output(beam_at_depths(f64, {0}, weights, 4)).bound / 4 / 0x1p-53, 3, 0.01);
}

TEST(SpectralReference, LostRangeIsForbiddenThenAllowedThenRequired) {
  EXPECT_THAT(statuses(beam_at_depths(f64, {708})), ElementsAre(0));
  EXPECT_THAT(statuses(beam_at_depths(f64, {709})), ElementsAre(0, 4));
  EXPECT_THAT(statuses(beam_at_depths(f64, {746})), ElementsAre(4));
  EXPECT_THAT(statuses(beam_at_depths(f64, {1e300}, {0})), ElementsAre(4));
  EXPECT_THAT(statuses(beam_at_depths(f64, {700}, {0x1p-100})), ElementsAre(4));
  EXPECT_THAT(statuses(beam_at_depths(f64, {700}, {0})), ElementsAre(0));
}

TEST(SpectralReference, OnlyAnF64ResultReportsLostRange) {
  Case narrow = beam_at_depths(f32, {800});
  EXPECT_THAT(statuses(narrow), ElementsAre(0));
  EXPECT_THAT(statuses(with_seeds(beam_at_depths(f64, {800}), {1}, "weights")), ElementsAre(0));
  narrow.params.set("shared_grads_f64", true);
  EXPECT_THAT(statuses(with_seeds(narrow, {1}, "paths")), ElementsAre(0));
  EXPECT_THAT(statuses(with_seeds(narrow, {1}, "weights")), ElementsAre(4));
}

TEST(SpectralReference, ASeedMayBeAppliedAfterTheSum) {
  // The second term times the seed is 0, but the sum times the seed is not.
  const Case c = beam_at_depths(f64, {1}, {1, 0x1p-140});
  EXPECT_THAT(statuses(with_seeds(c, {0x1p-1000}, "paths")), ElementsAre(0, 4));
}

TEST(SpectralReference, WithoutTheFlagASubnormalTransmissionMustBeHandled) {
  Expected expected = expect_signal(beam_at_depths(f64, {745, 1}, {0x1p127}, 0x1p127), {});
  const Expectation& e = expected.outputs.at("out")[0];
  EXPECT_NEAR(e.value, 8.17e-248, 0.005e-248);
  EXPECT_LT(e.bound, 1e-12 * e.value);
  // The flag opens that pixel, and no other.
  const Choice& choice = expected.choices.at(0);
  ASSERT_EQ(choice.elements.size(), 2U);
  EXPECT_EQ(choice.elements[1].scalar, 0);
  EXPECT_EQ(choice.answers.at(0).values[1].kind, Kind::open);
}

TEST(SpectralReference, AStoreThatOverflowsNeedsItsFlag) {
  const Case c = beam_at_depths(f32, {0}, {FLT_MAX}, 2);
  EXPECT_EQ(first_output(c).value, INFINITY);
  EXPECT_THAT(statuses(c), ElementsAre(2));
  EXPECT_THAT(statuses(beam_at_depths(f32, {0}, {FLT_MAX})), ElementsAre(0));
  EXPECT_THAT(statuses(beam_at_depths(f64, {NAN})), ElementsAre(2));
  EXPECT_THAT(statuses(beam_at_depths(f64, {-800})), ElementsAre(2));
}

TEST(SpectralReference, ASharedGradientIsOpenIfPixelsOutsideTheWindowsAddToIt) {
  const int64_t pixels = int64_t{1} << 31;
  Case c = beam_at_depths(f32, {0}, {3}, 5);
  c.inputs["paths"] = Tensor::lazy(f32, {1, pixels});
  c.seeds = {{"out", Tensor::lazy(f32, {pixels})}};
  c.seeds->at("out").set(pixels - 1, 2);
  c.launch.windows = {{pixels - 1, pixels}};
  validate(c);
  EXPECT_EQ(expect_signal(c, {}).grads.at("weights")[0].value, 10);
  EXPECT_EQ(expect_signal(c, {}).grads.at("paths")[pixels - 1].value, -30);
  c.seeds->at("out").set(12345, 1);
  EXPECT_EQ(expect_signal(c, {}).grads.at("weights")[0].kind, Kind::open);
}

}  // namespace
}  // namespace adjudge::reference::spectral
