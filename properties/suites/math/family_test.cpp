#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "core/ops/op.hpp"
#include "device/kernels/math/math.cuh"
#include "properties/judge/trial.hpp"
#include "properties/suites/generate.hpp"
#include "properties/suites/math/exhaustive.hpp"
#include "properties/suites/math/generators.hpp"
#include "reference/math/definitions.hpp"
#include "reference/reference.hpp"
#include "testing/errors.hpp"
#include "testing/gate.hpp"

namespace adjudge::properties::math {
namespace {

namespace host = kernels::math;
using ::testing::HasSubstr;

Tensor one_item(const Shape& shape, const std::vector<double>& numbers) {
  Shape whole{1};
  whole.insert(whole.end(), shape.begin(), shape.end());
  return Tensor::of(DType::f32, whole, numbers);
}

std::vector<double> exact_gradient(Case c, const std::string& input) {
  validate(c);
  return reference::expect(c).grads.at(input).values().scalars();
}

TEST(MathReference, GivesGradientsThatAreKnownInClosedForm) {
  const TensorMap unit{{"out", one_item({}, {1})}};
  const TensorMap seven_two{{"a", one_item({}, {7})}, {"b", one_item({}, {2})}};
  EXPECT_THAT(exact_gradient({.op = "math.mod", .inputs = seven_two, .seeds = unit}, "b"),
              ::testing::ElementsAre(-3));
  const Case quotient{.op = "math.div",
                      .inputs = {{"a", one_item({}, {2})}, {"b", one_item({3}, {1, 2, 3})}},
                      .seeds = TensorMap{{"out", one_item({3}, {0, 1, 0})}}};
  EXPECT_THAT(exact_gradient(quotient, "b"), ::testing::ElementsAre(0, -0.5, 0));
  // The sum of the singular values is smooth at a rotation, and its gradient is that rotation.
  const Case nuclear{.op = "math.svd2",
                     .inputs = {{"A", one_item({2, 2}, {0, -2, 2, 0})}},
                     .seeds = TensorMap{{"sigma", one_item({2}, {1, 1})}}};
  EXPECT_THAT(exact_gradient(nuclear, "A"),
              ::testing::Pointwise(::testing::DoubleNear(1e-30), {0.0, -1.0, 1.0, 0.0}));
}

TEST(MathReference, SlerpBetweenEqualEndsHasItsSlopeAtAnyT) {
  const Tensor no_turn = Tensor::of(DType::f64, {1, 4}, {0, 0, 0, 1});
  const Case far{
      .op = "math.quat_slerp",
      .inputs = {{"a", no_turn}, {"b", no_turn}, {"t", Tensor::of(DType::f64, {1}, {1e200})}},
      .seeds = TensorMap{{"out", Tensor::of(DType::f64, {1, 4}, {0, 0, 1, 0})}}};
  EXPECT_THAT(exact_gradient(far, "b"), ::testing::ElementsAre(0, 0, 1e200, 0));
}

TEST(MathKernels, APowerNearTheEndsOfTheRangeIsNotTakenByItsRoots) {
  for (const double x : {0x1.fffffffffffffp1022, 0x1.3p1015, 0x1.3p-1015, 0x1.3p-1021}) {
    double adj_x = 0, adj_y = 0;
    host::adj_pow(x, 1.0, adj_x, adj_y, 1.0);
    EXPECT_EQ(adj_x, 1) << x;
  }
}

TEST(MathOps, NameTheShapesThatTheyTake) {
  Case c{.op = "math.cross",
         .inputs = {{"a", one_item({2}, {1, 2})}, {"b", one_item({2}, {1, 2})}}};
  EXPECT_THAT(testing::message_of([&] { validate(c); }), HasSubstr("(a [n,3], b [n,3])"));
}

TEST(MathSuites, HaveEveryBuiltinInTheQuickTierInFewKernels) {
  std::set<std::string> ops;
  std::set<std::string> variants;
  std::set<std::string> signatures;
  for (const Property& property : select({"math."}, Tier::quick)) {
    ops.insert(property.op);
    if (!variants.insert(property.op + property.variant).second) continue;
    const Case c = generate_case({property, Direction::forward, 1, 0});
    signatures.insert(call_of(c).signature());
  }
  EXPECT_EQ(ops.size(), builtins().size());
  EXPECT_LE(signatures.size(), 100U);
}

template <class X>
X load(const Tensor& tensor, int64_t item) {
  return host::build<X>([&](int i) { return tensor.at(item * host::kCount<X> + i); });
}
template <class X>
void store(Tensor& tensor, int64_t item, X value) {
  for (int i = 0; i < host::kCount<X>; ++i)
    tensor.set(item * host::kCount<X> + i, static_cast<double>(host::component(value, i)));
}

/// Runs one builtin of the header library, compiled by the host's compiler, on each item.
template <class Result, class... Arguments>
class OnHost final : public Implementation {
 public:
  OnHost(Result (*forward)(Arguments...), void (*adjoint)(Arguments..., Arguments&..., Result))
      : forward_(forward), adjoint_(adjoint) {}

  Description describe() override { return {}; }
  Outputs run(const Case& c) override { return run(c, std::index_sequence_for<Arguments...>()); }

 private:
  template <size_t... kPlace>
  Outputs run(const Case& c, std::index_sequence<kPlace...> /*places*/) {
    const Call call = call_of(c);
    const auto name = [&](size_t place) { return call.overload->parameters[place].name; };
    Outputs got{.grads = c.inputs};
    got.outputs["out"] = Tensor::zeros(call.dtype, signature_of(c).outputs.at("out").shape);
    got.profile.whole_range = true;
    if (call.dtype == DType::f16) got.profile.accumulator = DType::f32;
    for (int64_t item = 0; item < count_of(c); ++item) {
      store(got.outputs["out"], item, forward_(load<Arguments>(c.input(name(kPlace)), item)...));
      if (!c.seeds) continue;
      std::tuple<Arguments...> gradients{};
      adjoint_(load<Arguments>(c.input(name(kPlace)), item)..., std::get<kPlace>(gradients)...,
               load<Result>(*c.seed("out"), item));
      (store(got.grads[name(kPlace)], item, std::get<kPlace>(gradients)), ...);
    }
    return got;
  }

  Result (*forward_)(Arguments...);
  void (*adjoint_)(Arguments..., Arguments&..., Result);
};

void expect_to_pass(Implementation&& implementation, const std::string& variant) {
  for (const Property& property : select({variant + "/random"}, Tier::quick)) {
    for (const Direction direction : {Direction::forward, Direction::adjoint}) {
      const Judgement judgement =
          try_case(implementation, {}, generate_case({property, direction, 1, 0}));
      EXPECT_EQ(judgement.verdict, Verdict::pass)
          << property.id() << ::testing::PrintToString(judgement.diagnostic.lines);
    }
  }
}

TEST(MathHeaders, PassTheirSuitesOnTheHost) {
  using Half = host::Float16;
  using Vec = host::Vec<double, 3>;
  using Quat = host::Quat<float>;
  using Mat = host::Mat<float, 3, 3>;
  // Half precision and the inverse error functions have code of their own there.
  expect_to_pass(OnHost<Half, Half, Half>(host::atan2, host::adj_atan2), "math.atan2/f16");
  expect_to_pass(OnHost<float, float>(host::erfinv, host::adj_erfinv), "math.erfinv/f32");
  expect_to_pass(OnHost<double, double>(host::erfcinv, host::adj_erfcinv), "math.erfcinv/f64");
  expect_to_pass(OnHost<double, double>(host::exp, host::adj_exp), "math.exp/f64");
  expect_to_pass(OnHost<Vec, Vec>(host::normalize, host::adj_normalize), "math.normalize/f64.vec3");
  expect_to_pass(OnHost<Mat, Mat>(host::inverse, host::adj_inverse), "math.inverse/f32.mat3x3");
  expect_to_pass(OnHost<Quat, Quat, Quat, float>(host::quat_slerp, host::adj_quat_slerp),
                 "math.quat_slerp/f32.quat-quat-scalar");
}

TEST(MathFactors, ALargerBackwardErrorCanBeDeclared) {
  const Tensor identity = one_item({2, 2}, {1, 0, 0, 1});
  const Case c{.op = "math.svd2", .inputs = {{"A", identity}}};
  const Outputs got{
      .outputs = {{"U", identity}, {"sigma", one_item({2}, {1 + 0x1p-16, 1})}, {"V", identity}}};
  EXPECT_EQ(judge(reference::expect(c), got).verdict, Verdict::fail);
  EXPECT_EQ(judge(reference::expect(c, {.library_ulp = 128}), got).verdict, Verdict::pass);
}

TEST(MathFactors, AGradientNeedNotComeFromTheVeryFactorsThatAreReturned) {
  using Wide = host::Mat<double, 3, 3>;
  using Mat = host::Mat<float, 3, 3>;
  using Vec = host::Vec<float, 3>;
  for (const Property& property : select({"math.svd3/f32.mat3x3/random"}, Tier::quick)) {
    if (!property.adjoint) continue;
    const Case c = generate_case({property, Direction::adjoint, 1, 0});
    const TensorMap& g = *c.seeds;
    Outputs got{.outputs = g, .grads = c.inputs, .profile = {.whole_range = true}};
    for (int64_t i = 0; i < count_of(c); ++i) {
      const Mat a = load<Mat>(c.input("A"), i);
      Mat u, v, gradient{};
      Vec sigma;
      host::svd3(a, u, sigma, v);
      host::adj_svd3(a, gradient, load<Mat>(g.at("U"), i), load<Vec>(g.at("sigma"), i),
                     load<Mat>(g.at("V"), i));
      store(got.grads["A"], i, gradient);
      // The best factors that f32 can hold leave the least room. They must have the same signs.
      Wide best_u, best_v;
      host::Vec<double, 3> best_sigma;
      host::svd3(host::cast<double>(a), best_u, best_sigma, best_v);
      const bool alike = host::largest_size(host::join(host::cast<float>(best_u) - u,
                                                       host::cast<float>(best_v) - v)) < 0.01;
      store(got.outputs["U"], i, alike ? host::cast<float>(best_u) : u);
      store(got.outputs["V"], i, alike ? host::cast<float>(best_v) : v);
      store(got.outputs["sigma"], i, alike ? host::cast<float>(best_sigma) : sigma);
    }
    const Judgement judgement = judge(reference::expect(c, got.profile), got);
    EXPECT_EQ(judgement.verdict, Verdict::pass) << property.id();
  }
}

TEST(MathScreen, ClearsRoundedResultsAndNothingThatTheReferenceFails) {
  Random random(1);
  for (const Builtin& builtin : builtins()) {
    const Call call{&builtin, &builtin.overloads.front(), DType::f32, {Type{}}, {Type{}}};
    const reference::math::Screen& screen = reference::math::definition_of(builtin.name).screen;
    if (!is_unary(builtin)) continue;
    int tried = 0;
    int cleared = 0;
    for (const Aim aim : {Aim::typical, Aim::scales, Aim::edges}) {
      const Case c = make_case(random, call, aim, 60).forward();
      reference::Expected expected = reference::expect(c);
      expected.outputs.at("out").for_each([&](int64_t i, const reference::Expectation& e) {
        const auto x = static_cast<float>(c.inputs.begin()->second.at(i));
        ++tried;
        for (int steps = -6; steps <= 6; ++steps) {
          auto got = static_cast<float>(e.value);
          for (int n = 0; n < std::abs(steps); ++n) got = std::nextafter(got, steps * INFINITY);
          if (!screen.clear(x, got)) continue;
          cleared += steps == 0 ? 1 : 0;
          EXPECT_TRUE(e.kind == reference::Expectation::Kind::open || got == e.value ||
                      std::isnan(e.value) || std::abs(got - e.value) <= e.bound)
              << builtin.name << "(" << x << ") = " << got;
        }
      });
    }
    const bool has_screen = screen.estimate != nullptr || screen.refine != nullptr;
    EXPECT_EQ(cleared > 0.9 * tried, has_screen) << builtin.name;
  }
}

TEST(MathExhaustive, FindsOneWrongInputAndMergesItsShards) {
  const testing::Scratch scratch;
  const std::string kernels = testing::changed_kernels(
      scratch, {{"math/selection.cuh", "T(::ceil(widen(x)))",
                 "T(::ceil(widen(x)) + (widen(x) == 0x1.00beeep-2F ? 1 : 0))"}});
  const auto shard = [&](const std::string& part) {
    return testing::run_adjudge({"accuracy", "math.ceil/f32/exhaustive/[+-]2^-2", "--exhaustive",
                                 "--device", "emulator", "--kernels", kernels, "--shard",
                                 part + "/2", "--out", scratch.path() / part});
  };
  const testing::Finished positive = shard("1");
  EXPECT_EQ(positive.status, 1);
  EXPECT_THAT(positive.out, HasSubstr("got 2   expected 1"));
  const testing::Finished negative = shard("2");
  EXPECT_EQ(negative.status, 0);
  EXPECT_THAT(negative.out, HasSubstr("math.ceil: 8388608 inputs, 0 not correctly rounded"));
  const testing::Finished merged =
      testing::run_adjudge({"report", scratch.path() / "1/report.json",
                            scratch.path() / "2/report.json", "--out", scratch.path() / "all"});
  EXPECT_THAT(merged.out, HasSubstr("1 passed, 1 failed"));
  EXPECT_EQ(testing::run_adjudge({"accuracy", "math.pow", "--exhaustive"}).status, 2);
}

}  // namespace
}  // namespace adjudge::properties::math
