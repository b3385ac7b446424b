#include <gmock/gmock.h>

#include <boost/math/differentiation/autodiff.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <numeric>
#include <random>

#include "core/ops/volume/options.hpp"
#include "reference/interpolation/stencil.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference {
namespace {

using namespace interpolation;
using Wide = boost::multiprecision::cpp_bin_float_100;
using adjudge::volume::Job;
using adjudge::volume::Options;
using Numbers = std::vector<double>;
using ::testing::ElementsAre;

const Numbers kValues{0.3, -1.7, 2.9, 0.11, 5.3, -0.7};
constexpr double kBackground = 1.9;

/// Six corners of the cell from (7,7,7), in corner order. The last two are the background.
Case cell_case(Job job, bool linear, const Numbers& uvw, DType dtype = DType::f64,
               const Numbers& values = kValues) {
  Case c = Options{job, {}, linear}.blank_case();
  c.inputs = {{"ijk", Tensor::of(DType::i32, {6, 3},
                                 {7, 7, 7, 8, 7, 7, 7, 8, 7, 8, 8, 7, 7, 7, 8, 8, 7, 8})},
              {"values", Tensor::of(dtype, {6, 1}, values)},
              {"background", Tensor::of(dtype, {1}, {values == kValues ? kBackground : 0})},
              {"uvw", Tensor::of(DType::f32, {1, 3}, uvw)}};
  validate(c);
  return c;
}

void expect_equal(const Expectation& got, const Wide& wanted) {
  EXPECT_LT(static_cast<double>(abs(Wide(got.value) + got.residual - wanted)), 1e-30) << got.value;
}

TEST(VolumeReference, AdjointsAreTheDerivativesOfTheBlend) {
  namespace autodiff = boost::math::differentiation;
  const Numbers uvw{7.3F, 7.55F, 7.9F};
  const std::array seeds{0.7, -1.3, 0.2, 2.1};
  Case c = cell_case(Job::sample_grad_index, true, uvw);
  Expected forward = expect(c);
  c.seeds = {{"out", Tensor::of(DType::f64, {1, 1}, {seeds[0]})},
             {"grad", Tensor::of(DType::f64, {1, 1, 3}, {seeds[1], seeds[2], seeds[3]})}};
  Expected adjoint = expect(c);

  // The blend, as a function of a step along one axis and of a step of one input.
  using Dual = autodiff::autodiff_fvar<Wide, 1, 1>;
  const auto steps = autodiff::make_ftuple<Wide, 1, 1>(0, 0);
  const auto blended = [&](int axis, int input) {
    Fractions<Dual> fractions;
    Corners<Dual> corners;
    for (int i = 0; i < 3; ++i) fractions[i] = Dual(uvw[i] - 7);
    for (int i = 0; i < 8; ++i) {
      corners[i] = Dual(i < 6 ? kValues[i] : kBackground);
      if (input == 3 + std::min(i, 6)) corners[i] += std::get<1>(steps);
    }
    fractions[axis] += std::get<0>(steps);
    if (input < 3) fractions[input] += std::get<1>(steps);
    return blend(3, corner_weights(3, fractions), corners);
  };
  expect_equal(forward.outputs.at("out")[0], blended(0, 0).derivative(0, 0));
  for (int axis = 0; axis < 3; ++axis)
    expect_equal(forward.outputs.at("grad")[axis], blended(axis, 0).derivative(1, 0));
  for (int input = 0; input < 10; ++input) {
    Wide wanted = seeds[0] * blended(0, input).derivative(0, 1);
    for (int axis = 0; axis < 3; ++axis)
      wanted += seeds[1 + axis] * blended(axis, input).derivative(1, 1);
    expect_equal(input < 3   ? adjoint.grads.at("uvw")[input]
                 : input < 9 ? adjoint.grads.at("values")[input - 3]
                             : adjoint.grads.at("background")[0],
                 wanted);
  }
}

TEST(VolumeReference, DyadicCasesAreExactAndOtherSidesAreConventions) {
  const Numbers values{1, 2, 4, 8, 16, 32};
  Expected kink = expect(cell_case(Job::sample_grad, true, {7, 7.5, 7.25}, DType::f32, values));
  EXPECT_THAT(kink.outputs.at("grad").values().scalars(), ElementsAre(3.875, -1.75, 5.5));
  kink.outputs.at("grad").for_each([](int64_t, const Expectation& e) { EXPECT_EQ(e.bound, 0); });
  ASSERT_EQ(kink.choices.size(), 1U);
  EXPECT_TRUE(kink.choices[0].answers.at(0).convention);

  Expected tie = expect(cell_case(Job::sample, false, {7.5, 7, 7}, DType::f32, values));
  EXPECT_EQ(tie.outputs.at("out")[0].value, 2);
  EXPECT_TRUE(tie.choices.at(0).answers.at(0).convention);
  EXPECT_EQ(tie.choices[0].answers[0].values.at(0).value, 1);
}

TEST(VolumeReference, AProfileWithF32WeightsWidensOnlyF64Bounds) {
  const auto bound = [](DType dtype, const Profile& profile) {
    return expect(cell_case(Job::sample, true, {7.3, 7.55, 7.9}, dtype), profile)
        .outputs.at("out")[0]
        .bound;
  };
  EXPECT_LT(bound(DType::f64, {}), 1e-13);
  EXPECT_NEAR(bound(DType::f64, {.weights = DType::f32}) / bound(DType::f32, {}), 1, 1e-6);
  EXPECT_EQ(bound(DType::f32, {.weights = DType::f32}), bound(DType::f32, {}));
}

TEST(VolumeReference, FarIsBackgroundAndNonFiniteIsOpen) {
  const auto out = [](double x) {
    return expect(cell_case(Job::sample, true, {x, 7.5, 7.5})).outputs.at("out")[0];
  };
  EXPECT_EQ(out(-3e38).value, kBackground);
  EXPECT_FALSE(out(0x1p32).is_vacuous());
  EXPECT_EQ(out(NAN).kind, Expectation::Kind::open);
}

/// The gradient of the background, from samples that read nothing else. Seeds change sign in turn.
Expectation background_gradient(int64_t samples, const Profile& profile = {}) {
  Case c = cell_case(Job::sample_index, true, {0, 0, 0}, DType::f32);
  c.inputs["uvw"] = Tensor::of(DType::f32, {samples, 3}, Numbers(3 * samples, 0.3));
  c.seeds = {{"out", Tensor::zeros(DType::f32, {samples, 1})}};
  for (int64_t i = 0; i < samples; ++i) c.seeds->at("out").set(i, i % 2 == 0 ? 1 : -1);
  return expect(c, profile).grads.at("background")[0];
}

TEST(VolumeReference, TheBackgroundIsChargedOnceForASampleAndByTheDepthOfItsSum) {
  constexpr double kU = 0x1p-24;
  EXPECT_NEAR(background_gradient(1).bound, (9 + 8) * kU, 0.1 * kU);
  // Of 1,001 seeds, the 501 positive ones bound each of 8,008 additions.
  EXPECT_NEAR(background_gradient(1001).bound / kU, 9 * 1001 + 8009 * 501, 8009);
  EXPECT_NEAR(background_gradient(1001, {.summation_depth = 50}).bound / kU, (9 + 51) * 1001, 50);
}

// Reverse lerps have absolute errors, and an atomic for each corner is the deepest sum.
TEST(VolumeReference, TheBackgroundsBoundHoldsForLerpsAndWeights) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto draw = [&] {
    return std::ldexp(static_cast<float>(random() >> 8) / 0x1p24F, -static_cast<int>(random() % 3));
  };
  double worst = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    // In these cells four corners, or all eight, are the background. Below 0, fractions round.
    const bool is_outside = trial % 2 == 0;
    const std::array uvw{is_outside ? -draw() : 7 + draw() / 2, is_outside ? -draw() : 7.3F,
                         is_outside ? draw() : 6 + draw() / 2};
    const float seed = 1 + draw();
    Case c = cell_case(Job::sample_index, true, {uvw.begin(), uvw.end()}, DType::f32);
    c.seeds = {{"out", Tensor::of(DType::f32, {1, 1}, {seed})}};
    const Expectation expected = expect(c).grads.at("background")[0];
    for (const bool lerps : {false, true}) {
      Corners<float> shares{seed};
      for (int axis = 0; axis < 3; ++axis) {
        const float fraction = uvw[axis] - std::floor(uvw[axis]);
        for (int corner = 0; corner < 1 << axis; ++corner) {
          const float upper = shares[corner | 1 << axis] = shares[corner] * fraction;
          shares[corner] = lerps ? shares[corner] - upper : shares[corner] * (1 - fraction);
        }
      }
      const float sum =
          std::accumulate(shares.begin(), shares.begin() + (is_outside ? 8 : 4), 0.0F);
      worst = std::max(worst, std::abs(sum - expected.value) / expected.bound);
    }
  }
  EXPECT_LE(worst, 1);
  EXPECT_GT(worst, 0.1);
}

TEST(VolumeReference, AnInverseIsOpenOnlyWhereRoundingCanMakeItSingular) {
  const auto inverse = [](double gap, double scale) {
    Case c = Options{Job::world_to_index_dir}.blank_case();
    c.inputs = {
        {"points", Tensor::of(DType::f64, {1, 3}, {1, 0, 0})},
        {"matrix", Tensor::of(DType::f64, {3, 3},
                              {0.3, 0.3 * scale, 0, 0.3, (0.3 + gap) * scale, 0, 0, 0, 1})}};
    validate(c);
    return expect(c).outputs.at("out")[0];
  };
  EXPECT_FALSE(inverse(1e-14, 1).is_vacuous());
  EXPECT_EQ(inverse(1e-16, 1).kind, Expectation::Kind::open);
  // The scale of a column does not count as ill-conditioning.
  EXPECT_NEAR(inverse(0.1, 0x1p70).bound / inverse(0.1, 1).bound, 1, 1e-9);
}

// A transform is affine, so a step of 1 gives its derivative exactly.
TEST(VolumeReference, TransformAdjointsAreTheDerivativesOfTheTransforms) {
  const Numbers seed{0.7, -1.3, 0.2};
  for (const Job job : {Job::index_to_world, Job::index_to_world_dir, Job::world_to_index,
                        Job::world_to_index_dir}) {
    Case c = Options{job}.blank_case();
    c.inputs = {
        {"points", Tensor::of(DType::f64, {4, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0})},
        {"matrix", Tensor::of(DType::f64, {3, 3}, {0.3, 1.1, -0.2, 0.9, 0.1, 0.4, -0.5, 0.6, 2.3})},
        {"translation", Tensor::of(DType::f64, {3}, {0.1, 0.2, 0.3})}};
    validate(c);
    ExpectedTensor out = expect(c).outputs.at("out");
    c.seeds = {{"out", Tensor::zeros(DType::f64, {4, 3})}};
    for (int row = 0; row < 3; ++row) c.seeds->at("out").set(row, seed[row]);
    Expected adjoint = expect(c);
    const auto real = [&](int scalar) { return Wide(out[scalar].value) + out[scalar].residual; };
    for (int axis = 0; axis < 3; ++axis) {
      Wide wanted = 0;
      for (int row = 0; row < 3; ++row)
        wanted += seed[row] * (real(3 * axis + row) - real(9 + row));
      expect_equal(adjoint.grads.at("points")[axis], wanted);
    }
  }
}

}  // namespace
}  // namespace adjudge::reference
