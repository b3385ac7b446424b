#include <gmock/gmock.h>

#include <boost/math/differentiation/autodiff.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>

#include "reference/reference.hpp"
#include "reference/texture/texture.hpp"

namespace adjudge::reference::texture {
namespace {

using namespace interpolation;
using Wide = boost::multiprecision::cpp_bin_float_100;
using Kind = Expectation::Kind;
using ::testing::ElementsAre;
using enum Address;

Case line_case(const Options& options, const std::vector<double>& texels,
               const std::vector<double>& coords, bool adjoint) {
  Case c = options.blank_case();
  const int64_t samples = std::ssize(coords);
  c.inputs = {{"texels", Tensor::of(options.dtype, {std::ssize(texels), 1}, texels)},
              {"coords", Tensor::of(DType::f32, {samples, 1}, coords)}};
  if (adjoint)
    c.seeds = {{"out", Tensor::of(DType::f32, {samples, 1}, std::vector<double>(samples, 1))}};
  validate(c);
  return c;
}

Expected on_ramp(const Options& options, const std::vector<double>& coords, bool adjoint = false,
                 const Profile& profile = {}) {
  return expect(line_case(options, {10, 20, 30, 40}, coords, adjoint), profile);
}

std::vector<double> values(ExpectedTensor& tensor) { return tensor.values().scalars(); }

TEST(TextureReference, ResolvesIndicesByMode) {
  const auto row = [](Address mode) {
    std::vector<int64_t> texels;
    for (int index = -4; index <= 6; ++index) texels.push_back(resolve(mode, index, 3));
    return texels;
  };
  EXPECT_THAT(row(wrap), ElementsAre(2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0));
  EXPECT_THAT(row(clamp), ElementsAre(0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2));
  EXPECT_THAT(row(mirror), ElementsAre(2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0));
  EXPECT_THAT(row(border), ElementsAre(-1, -1, -1, -1, 0, 1, 2, -1, -1, -1, -1));
}

TEST(TextureReference, TheBorderHalfTexelHasASlopeAndIsExact) {
  const std::vector<double> coords{0.25, 3.75, -0.75, 4.75};
  Expected forward = on_ramp({.address = {border}}, coords);
  Expected adjoint = on_ramp({.address = {border}}, coords, true);
  EXPECT_THAT(values(forward.outputs.at("out")), ElementsAre(7.5, 30, 0, 0));
  EXPECT_THAT(values(adjoint.grads.at("coords")), ElementsAre(10, -40, 0, 0));
  for (ExpectedTensor* tensor :
       {&forward.outputs.at("out"), &adjoint.grads.at("coords"), &adjoint.grads.at("texels")}) {
    tensor->for_each([](int64_t, const Expectation& e) { EXPECT_EQ(e.bound, 0); });
  }
}

TEST(TextureReference, DecodesIntegers) {
  Expected expected = expect(line_case({.dtype = DType::i8, .linear = false, .address = {clamp}},
                                       {-128, -127, 127, 64}, {0.5, 1.5, 2.5, 3.5}, false));
  EXPECT_THAT(values(expected.outputs.at("out")), ElementsAre(-1, -1, 1, 64.0 / 127));
}

TEST(TextureReference, OnAKinkTheOtherSlopeIsAConvention) {
  Expected expected = on_ramp({.address = {clamp}}, {3.5}, true);
  EXPECT_EQ(expected.grads.at("coords")[0].value, 0);
  ASSERT_EQ(expected.choices.size(), 1U);
  EXPECT_TRUE(expected.choices[0].answers.at(0).convention);
  EXPECT_EQ(expected.choices[0].answers.at(0).values.at(0).value, 10);
}

TEST(TextureReference, WithinRoundingOfAnEdgeEitherTexelPasses) {
  const Options options{.linear = false, .address = {clamp}, .normalized = true};
  const Expected forward = expect(line_case(options, {10, 20, 30}, {1.0 / 3}, false));
  ASSERT_EQ(forward.choices.size(), 1U);
  EXPECT_FALSE(forward.choices[0].answers.at(0).convention);
  Expected adjoint = expect(line_case(options, {10, 20, 30}, {1.0 / 3}, true));
  EXPECT_EQ(adjoint.grads.at("texels")[0].high, 1);
  EXPECT_EQ(adjoint.grads.at("texels")[1].low, -1);
  EXPECT_FALSE(adjoint.grads.at("texels")[2].is_vacuous());
}

TEST(TextureReference, HugeCoordinatesStayDecidedWhereTheyCanBe) {
  Expected edge = on_ramp({.address = {clamp}, .normalized = true}, {3e38, -3e38});
  EXPECT_THAT(values(edge.outputs.at("out")), ElementsAre(40, 10));
  EXPECT_FALSE(edge.outputs.at("out")[0].is_vacuous());
  // 2^100 mod 3 is 1, and `closest` does no rounding.
  Expected exact =
      expect(line_case({.linear = false, .address = {wrap}}, {10, 20, 30}, {0x1p100}, false));
  EXPECT_EQ(exact.outputs.at("out")[0].value, 20);
  EXPECT_EQ(exact.outputs.at("out")[0].bound, 0);

  const Expectation lost = on_ramp({.address = {wrap}}, {1e9}).outputs.at("out")[0];
  EXPECT_EQ(lost.kind, Kind::loose);
  EXPECT_EQ(lost.value + lost.low, 10);
  EXPECT_EQ(lost.value + lost.high, 40);
}

TEST(TextureReference, NonFiniteTexelsCountOnlyWithWeight) {
  Expected expected = expect(
      line_case({.address = {border}}, {1, NAN, 3, INFINITY}, {0.5, 1, 3, 0.25, NAN}, false));
  ExpectedTensor& out = expected.outputs.at("out");
  EXPECT_EQ(out[0].kind, Kind::open);
  EXPECT_TRUE(out[1].kind == Kind::bounded && std::isnan(out[1].value));
  EXPECT_EQ(out[2].kind, Kind::non_finite);
  EXPECT_EQ(out[3].value, 0.75);
  EXPECT_EQ(out[4].kind, Kind::open);
}

TEST(TextureReference, TheBoundFollowsTheProfile) {
  const auto bound = [](const Profile& profile) {
    return on_ramp({.address = {clamp}}, {1.3}, false, profile).outputs.at("out")[0].bound;
  };
  EXPECT_NEAR(bound({}), 4 * 0x1p-24 * 30, 1e-9);
  EXPECT_NEAR(bound({.weight_bits = 8}), 10.0 / 256, 1e-4);
  EXPECT_LT(bound({.accumulator = DType::f64, .results = DType::f64, .weights = DType::f64}),
            1e-13);
}

TEST(TextureReference, APriorGradientIsAddedAndCountsInTheBound) {
  Case c = line_case({.address = {clamp}}, {10, 20, 30, 40}, {1.25}, true);
  c.initial_grads["texels"] = Tensor::of(DType::f32, {4, 1}, {1000, 0, 0, 7});
  ExpectedTensor gradient = expect(c).grads.at("texels");
  EXPECT_THAT(values(gradient), ElementsAre(1000.25, 0.75, 0, 7));
  EXPECT_GE(gradient[0].bound, 1000 * 0x1p-24);
  EXPECT_EQ(gradient[3].bound, 0);
}

/// seed · out for one sample, with one coordinate or texel as the variable of differentiation.
using Dual = boost::math::differentiation::autodiff_fvar<Wide, 1>;
Wide differentiate(const Case& c, int variable_axis, int64_t variable_texel) {
  const Texture texture(adjudge::texture::options_of(c), c.input("texels"), {});
  const Field& field = texture.field;
  std::array<Operand, 3> point;
  for (int axis = 0; axis < field.coordinates; ++axis) point[axis] = {c.input("coords").at(axis)};
  const Stencil stencil = texture.sample(point).stencils.front();
  const Dual epsilon = boost::math::differentiation::make_fvar<Wide, 1>(0);
  Fractions<Dual> fractions;
  for (int axis = 0; axis < stencil.dims; ++axis) {
    fractions[axis] = Wide(stencil.fractions[axis].high) + stencil.fractions[axis].low +
                      epsilon * Wide(axis == variable_axis ? field.scales[axis] : 0);
  }
  Dual sum = 0;
  for (int channel = 0; channel < field.channels; ++channel) {
    Corners<Dual> texels;
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      const int64_t texel = stencil.places[corner];
      texels[corner] = Dual(0);
      if (texel == kNowhere) continue;
      texels[corner] = Wide(field.read(texel, channel).value) / field.divisor +
                       epsilon * Wide(texel * field.channels + channel == variable_texel ? 1 : 0);
    }
    sum += blend(stencil.dims, corner_weights(stencil.dims, fractions), texels) *
           Wide(c.seed("out")->at(channel));
  }
  return sum.derivative(1);
}

TEST(TextureReference, AdjointsEqualAutomaticDifferentiation) {
  for (int trial = 0; trial < 96; ++trial) {
    const int dims = 1 + trial % 3;
    Options options{.dtype = trial % 2 == 0 ? DType::f32 : DType::i16,
                    .channels = 2,
                    .linear = trial % 7 != 0,
                    .normalized = trial % 5 < 2};
    Shape shape{2};
    std::vector<double> coords;
    for (int axis = 0; axis < dims; ++axis) {
      options.address.push_back(static_cast<Address>((trial / 3 >> axis) % 4));
      shape.insert(shape.begin(), 2 + axis);
      coords.push_back((0.5 + 0.8 * std::sin(trial + 2.0 * axis)) *
                       (options.normalized ? 1 : 2 + axis));
    }
    Tensor texels = Tensor::zeros(options.dtype, shape);
    for (int64_t i = 0; i < texels.count(); ++i)
      texels.set(i, 1000 * std::cos(static_cast<double>(i * i + trial)));
    Case c = options.blank_case();
    c.inputs = {{"texels", texels}, {"coords", Tensor::of(DType::f32, {1, dims}, coords)}};
    c.seeds = {{"out", Tensor::of(DType::f32, {1, 2}, {0.7, -1.9})}};
    Expected expected = expect(c);
    for (const bool of_coords : {true, false}) {
      expected.grads.at(of_coords ? "coords" : "texels")
          .for_each([&](int64_t i, const Expectation& e) {
            const Wide automatic =
                differentiate(c, of_coords ? static_cast<int>(i) : -1, of_coords ? -1 : i);
            EXPECT_LE(static_cast<double>(abs(automatic - e.value - e.residual)),
                      1e-30 * std::abs(e.value) + 1e-60)
                << options.name() << " " << i;
          });
    }
  }
}

}  // namespace
}  // namespace adjudge::reference::texture
