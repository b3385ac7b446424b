#include <gmock/gmock.h>

#include <random>
#include <set>

#include "core/ops/tile/options.hpp"
#include "reference/bounds/real.hpp"
#include "reference/reference.hpp"
#include "reference/tile/batch.hpp"
#include "testing/errors.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;
using enum DType;
using Kind = Expectation::Kind;

/// Forward-mode differentiation, with the operations that the formulas use.
struct Dual {
  Real value;
  Real slope;

  Dual() = default;
  explicit Dual(const Real& x, const Real& dx = 0) : value(x), slope(dx) {}
  Dual operator+(const Dual& y) const { return Dual(value + y.value, slope + y.slope); }
  Dual operator-(const Dual& y) const { return Dual(value - y.value, slope - y.slope); }
  Dual operator*(const Dual& y) const {
    return Dual(value * y.value, slope * y.value + value * y.slope);
  }
  Dual operator/(const Dual& y) const {
    return Dual(value / y.value, (slope - value / y.value * y.slope) / y.value);
  }
  void operator+=(const Dual& y) { *this = *this + y; }
  void operator-=(const Dual& y) { *this = *this - y; }
  void operator/=(const Dual& y) { *this = *this / y; }
  bool operator>(int y) const { return value > y; }
  friend Dual sqrt(const Dual& x) { return Dual(sqrt(x.value), x.slope / (2 * sqrt(x.value))); }
};

using Inputs = std::map<std::string, Matrix<Complex<Dual>>>;

Tensor noise(DType dtype, const Shape& shape, std::mt19937& random) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t i = 0; i < tensor.scalar_count(); ++i)
    tensor.set(i, std::uniform_real_distribution(-1.0, 1.0)(random));
  return tensor;
}

Case valid(Case c) {
  validate(c);
  return c;
}

Matrix<Complex<Dual>> forward(const std::string& op, const Inputs& in) {
  if (op == kMatmul) {
    return each(in.at("a") * in.at("b"), in.at("c"), [&](const auto& product, const auto& old) {
      return in.at("alpha")(0, 0) * product + in.at("beta")(0, 0) * old;
    });
  }
  const auto real = [&](const std::string& name) {
    return each(in.at(name), [](const Complex<Dual>& z) { return z.re; });
  };
  const Matrix<Dual> t = real(matrix_name(op));
  Matrix<Dual> x = op == kCholesky
                       ? cholesky(t)
                       : solve(t, op == kUpperSolve ? Side::upper : Side::lower, real("b"));
  if (op == kCholeskySolve) x = solve(transposed(t), Side::upper, x);
  return each(x, [](const Dual& re) { return Complex<Dual>{re}; });
}

/// The derivative of the result, summed against its seed, along one scalar of one input.
Real derivative(const Case& c, const std::string& along, int64_t scalar) {
  Inputs inputs;
  for (const auto& [name, tensor] : c.inputs) {
    inputs[name] = each(matrix_of(tensor, 0, 0), matrix_of(tensor, 0, 1),
                        [](double re, double im) { return Complex<Dual>{Dual(re), Dual(im)}; });
  }
  const int parts = is_complex(c.input(along).dtype()) ? 2 : 1;
  Complex<Dual>& moved = inputs[along].elements[scalar / parts];
  (scalar % parts == 0 ? moved.re : moved.im).slope = 1;
  const Matrix<Complex<Dual>> result = forward(c.op, inputs);
  const Tensor& seed = c.seeds->begin()->second;
  Real sum = 0;
  for (int64_t at = 0; at < seed.scalar_count(); ++at) {
    const Complex<Dual>& z = result.elements[at / parts];
    sum += seed.at(at) * (at % parts == 0 ? z.re : z.im).slope;
  }
  return sum;
}

void expect_adjoint_is_the_derivative(const Case& c) {
  Expected expected = expect(c);
  for (const auto& input : c.inputs) {
    const std::string& name = input.first;
    expected.grads.at(name).for_each([&](int64_t scalar, const Expectation& e) {
      EXPECT_NEAR(to_double(derivative(c, name, scalar) - e.value - e.residual), 0, 1e-30)
          << c.op << " d " << name << " " << scalar;
    });
  }
}

TEST(TileReference, MatmulAdjointIsTheDerivative) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (const DType dtype : {f64, cf64}) {
    expect_adjoint_is_the_derivative(
        valid({.op = kMatmul,
               .inputs = {{"a", noise(dtype, {1, 2, 3}, random)},
                          {"b", noise(dtype, {1, 3, 4}, random)},
                          {"c", noise(dtype, {1, 2, 4}, random)},
                          {"alpha", noise(dtype, {1}, random)},
                          {"beta", noise(dtype, {1}, random)}},
               .seeds = TensorMap{{"out", noise(dtype, {1, 2, 4}, random)}}}));
  }
}

TEST(TileReference, FactorAndSolveAdjointsAreTheDerivative) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  Tensor matrix = noise(f64, {1, 4, 4}, random);
  for (int64_t i = 0; i < 4; ++i) matrix.set(5 * i, 4 + matrix.at(5 * i));
  expect_adjoint_is_the_derivative(
      valid({.op = kCholesky,
             .inputs = {{"a", matrix}},
             .seeds = TensorMap{{"l", noise(f64, {1, 4, 4}, random)}}}));
  for (const char* op : kSolves) {
    expect_adjoint_is_the_derivative(
        valid({.op = op,
               .inputs = {{matrix_name(op), matrix}, {"b", noise(f64, {1, 4, 3}, random)}},
               .seeds = TensorMap{{"x", noise(f64, {1, 4, 3}, random)}}}));
  }
}

Expectation dot(const std::vector<double>& a, const std::vector<double>& b,
                const Profile& profile = {}, double alpha = 1) {
  const int64_t k = std::ssize(a);
  return expect(valid({.op = kMatmul,
                       .inputs = {{"a", Tensor::of(f32, {1, 1, k}, a)},
                                  {"b", Tensor::of(f32, {1, k, 1}, b)},
                                  {"alpha", Tensor::of(f32, {1}, {alpha})}}}),
                profile)
      .outputs.at("out")[0];
}

TEST(TileReference, MatmulBoundFollowsTheProfile) {
  EXPECT_EQ(dot({1, 2}, {3, 4}).bound, 0);
  EXPECT_EQ(dot({1, 2}, {3, 4}, {.operand_bits = 11, .truncation_bits = 24}).bound, 0);
  // 2049 needs 12 bits.
  EXPECT_EQ(dot({2049}, {1}).bound, 0);
  EXPECT_GE(dot({2049}, {1}, {.operand_bits = 11}).bound, 1);
  // Two terms make two roundings, however many zeros come with them, and alpha may make a third.
  EXPECT_NEAR(dot({0.1, 0, 0.3, 0}, {0.7, 5, 0.1, 5}).bound / 0x1p-24, 0.2, 1e-5);
  EXPECT_NEAR(dot({0.1, 0.3}, {0.7, 0.1}, {}, 3).bound / 0x1p-24, 0.9, 1e-5);
  EXPECT_NEAR(dot({0.1, 0.3}, {0.7, 0.1}, {.truncation_bits = 24}).bound / 0x1p-24, 0.8, 1e-5);
}

TEST(TileReference, ANarrowAccumulatorAlsoRoundsAlpha) {
  const Profile half{.accumulator = f16};
  EXPECT_EQ(dot({1}, {3}, half, 0.5).bound, 0);
  EXPECT_NEAR(dot({1}, {3}, half, 0.7).bound / (2.1 * 0x1p-11), 3, 0.01);
  // In f16 this alpha is 0, and the other is infinite.
  EXPECT_GE(dot({128}, {128}, half, 0x1p-26).bound, 0x1p-12);
  EXPECT_EQ(dot({0}, {1}, half, 1e6).kind, Kind::open);
}

/// `body` has the tiles a, b and c, the numbers alpha and beta, and must leave a tile in c.
Case program_for(const Case& op, const std::string& body) {
  Case c{.op = "program.run", .inputs = op.inputs, .seeds = op.seeds};
  c.inputs["out"] = Tensor::zeros(f32, {1, 9, 9});
  c.params = {{"kernel", std::string("k")}, {"dim", int64_t{1}}, {"tile_block", int64_t{32}}};
  c.params.set("source", R"(import warp as wp
Tiles = wp.array3d(dtype=float)
Scalar = wp.array(dtype=float)
@wp.kernel
def k(a: Tiles, b: Tiles, c: Tiles, alpha: Scalar, beta: Scalar, out: Tiles):
    x = wp.tile_load(a[0], shape=(9, 9))
    y = wp.tile_load(b[0], shape=(9, 9))
    z = wp.tile_load(c[0], shape=(9, 9))
    )" + body + "\n");
  return valid(c);
}

/// A launch also lets each term of a gradient reach its buffer by an atomic addition of its own.
void expect_one_bound(ExpectedTensor of_op, ExpectedTensor of_program,
                      const std::optional<Rounding>& atomics = {}) {
  of_op.for_each([&](int64_t at, const Expectation& e) {
    const double joining = atomics ? atomics->relative_error({.count = 1.0 * e.additions}) : 0;
    EXPECT_EQ(of_program[at].value, e.value);
    EXPECT_NEAR(of_program[at].bound, e.bound + joining * e.magnitude, 1e-3 * e.bound);
  });
}

TEST(TileReference, AnOpAndItsBuiltinInAProgramHaveOneBound) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  Case op{.op = kMatmul, .seeds = TensorMap{{"out", noise(f32, {1, 9, 9}, random)}}};
  for (const char* name : {"a", "b", "c"}) op.inputs[name] = noise(f32, {1, 9, 9}, random);
  for (const char* name : {"alpha", "beta"}) op.inputs[name] = noise(f32, {1}, random);
  const std::string multiply =
      "wp.tile_matmul(x, y, z, alpha[0], beta[0])\n    wp.tile_store(out[0], z)";
  const Case product = program_for(op, multiply);
  const Case sum = program_for(op.forward(), "wp.tile_store(out[0, 0], wp.tile_sum(x))");
  const Case row =
      valid({.op = kSum, .inputs = {{"a", Tensor::of(f32, {1, 81}, op.input("a").scalars())}}});
  const auto out = [](const Case& c, const Profile& profile) {
    return expect(c.forward(), profile).outputs.at("out");
  };
  validate(op);
  std::set<double> bounds;
  for (const Profile& profile :
       {Profile{}, {.operand_bits = 11}, {.truncation_bits = 24}, {.summation_depth = 4}}) {
    expect_one_bound(out(op, profile), out(product, profile));
    expect_one_bound(out(row, profile), out(sum, profile));
    for (const auto& [name, gradient] : expect(op, profile).grads) {
      // Only the op's blocks add their shares apart from the declared depth.
      if (gradient.scalar_count() > 1 || profile.summation_depth == 0)
        expect_one_bound(gradient, expect(product, profile).grads.at(name),
                         Rounding(profile, f32, f32));
    }
    bounds.insert(out(product, profile)[0].bound);
  }
  EXPECT_EQ(bounds.size(), 4);
  // An operand's error counts, even where it cancels to nothing.
  EXPECT_GT(out(program_for(op, "x = x * 100.1 - x * 100.1\n    " + multiply), {})[0].bound,
            10 * out(op, {})[0].bound);
}

TEST(TileReference, OnlyASeedThatIsNotFiniteAboveTheDiagonalReachesAFactorsGradient) {
  const auto gradient = [](double above) {
    return expect(valid({.op = kCholesky,
                         .inputs = {{"a", Tensor::of(f32, {1, 2, 2}, {4, 0, 0, 4})}},
                         .seeds = TensorMap{{"l", Tensor::of(f32, {1, 2, 2}, {1, above, 0, 1})}}}))
        .grads.at("a")[0];
  };
  EXPECT_EQ(gradient(1e30).value, 0.25);
  EXPECT_EQ(gradient(1e30).bound, gradient(0).bound);
  EXPECT_EQ(gradient(NAN).kind, Kind::open);
}

TEST(TileReference, MatmulLeavesOpenOnlyWhatEvaluationsDisagreeOn) {
  const Expectation infinite = dot({INFINITY, 1}, {2, 3});
  EXPECT_EQ(infinite.kind, Kind::bounded);
  EXPECT_EQ(infinite.value, INFINITY);
  EXPECT_EQ(dot({INFINITY, 1}, {2, 3}, {}, 0).kind, Kind::open);
  EXPECT_EQ(dot({INFINITY, 3e38}, {2, -3}).kind, Kind::non_finite);
  EXPECT_EQ(dot({3e38, -3e38}, {2, 2}).kind, Kind::open);
}

/// Whether the residuals accept `l` as the factor of [[1, 1], [1, corner]].
bool accepts(double corner, const std::vector<double>& l) {
  const Expected expected = expect(
      valid({.op = kCholesky, .inputs = {{"a", Tensor::of(f32, {1, 2, 2}, {1, NAN, 1, corner})}}}));
  return std::ranges::all_of(
      expected.residuals({.outputs = {{"l", Tensor::of(f32, {1, 2, 2}, l)}}}),
      [](const Residual& r) {
        return r.expected.kind == Kind::non_finite ? !std::isfinite(r.got)
                                                   : std::abs(r.got) <= r.expected.bound;
      });
}

TEST(TileReference, CholeskyMayFailOnlyWithinItsBackwardErrorOfSingular) {
  EXPECT_TRUE(accepts(5, {1, 0, 1, 2}));
  EXPECT_FALSE(accepts(5, {1, 0, 1, NAN}));
  EXPECT_FALSE(accepts(5, {1, 0, 1, -2}));
  EXPECT_FALSE(accepts(5, {1, 0, 1, 2.00001}));
  EXPECT_FALSE(accepts(1.0001, {1, 0, 1, NAN}));
  for (const double corner : {1 - 0x1p-24, 1.0, 1 + 0x1p-23}) {
    EXPECT_TRUE(accepts(corner, {1, 0, 1, NAN}));
    EXPECT_TRUE(accepts(corner, {1, 0, 1, 0x1p-12}));
    EXPECT_FALSE(accepts(corner, {1, 0, 1, 0.01}));
    EXPECT_FALSE(accepts(corner, {1, 1e-9, 1, 0x1p-12}));
  }
  EXPECT_TRUE(accepts(0.9999, {1, 0, 1, NAN}));
  EXPECT_FALSE(accepts(0.9999, {1, 0, 1, 0}));
}

TEST(TileReference, RefusesWorkThatWouldTakeMinutes) {
  const Tensor huge = Tensor::lazy(f32, {1, 1024, 1024});
  EXPECT_THAT(testing::message_of(
                  [&] { expect(valid({.op = kMatmul, .inputs = {{"a", huge}, {"b", huge}}})); }),
              ::testing::HasSubstr("limit is 2^29"));
}

}  // namespace
}  // namespace adjudge::reference::tile
