#include <gmock/gmock.h>

#include <cmath>

#include "core/model/error.hpp"
#include "core/ops/graph/term.hpp"
#include "properties/suites/draw.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::graph {
namespace {

using adjudge::graph::Graph;
using adjudge::graph::Primitive;
using adjudge::graph::Term;
using Kind = Expectation::Kind;
using Formula = std::function<Term(Term x, Term y)>;
using enum Primitive;

/// The case of `formula` on two inputs, with its result stored in `stored`, or as the first is.
Case case_of(const Formula& formula, const Tensor& x, const Tensor& y = {},
             std::optional<DType> stored = {}) {
  Graph graph;
  const Term first = Term::input(graph, "x", x.dtype(), x.shape());
  const Term second = Term::input(graph, "y", y.count() > 0 ? y.dtype() : x.dtype(), y.shape());
  formula(first, second).output("out", stored.value_or(x.dtype()));
  Case c{.op = std::string(adjudge::graph::kOp),
         .params = {{"name", "test"}, {"graph", graph.json()}},
         .inputs = {{"x", x}, {"y", y.count() > 0 ? y : y.cast(x.dtype())}}};
  validate(c);
  return c;
}

std::vector<Expectation> listed(const ExpectedTensor& tensor) {
  std::vector<Expectation> all;
  tensor.read([&](int64_t, const Expectation& each) { all.push_back(each); });
  return all;
}
std::vector<Expectation> result_of(const Case& c, const Profile& profile = {}) {
  return listed(expect(c, profile).outputs.at("out"));
}
Tensor row(const std::vector<double>& values, DType dtype = DType::f32) {
  return Tensor::of(dtype, {1, std::ssize(values)}, values);
}
Formula unary(Primitive op) {
  return [op](Term x, Term) { return x.then(op); };
}
Term order_of(Term x, int64_t count, bool stable = false) {
  return x.then({.op = argsort,
                 .of = {x.number},
                 .dtype = DType::i64,
                 .shape = {x.shape()[0], count},
                 .descending = true,
                 .stable = stable});
}
Term top(Term x, int64_t count) {
  const Term order = order_of(x, count, true);
  return x.then({.op = sorted, .of = {x.number, order.number}, .shape = order.shape()});
}
Term integers(Primitive op, Term x, Term y) {
  return x.then({.op = op,
                 .of = {x.number, y.number},
                 .dtype = x.graph->nodes[x.number].dtype,
                 .shape = x.shape()});
}

std::vector<Formula> differentiable_formulas() {
  std::vector<Formula> all;
  for (const Primitive op :
       {negate, abs,     sqrt,     rsqrt,  exp,     expm1,       log,      log1p, sin,
        cos,    tan,     asin,     acos,   atan,    sinh,        cosh,     tanh,  erf,
        erfc,   sigmoid, softplus, cumsum, softmax, log_softmax, normalize})
    all.push_back(unary(op));
  for (const Primitive op : {add, multiply, divide, power, atan2, maximum})
    all.emplace_back([op](Term x, Term y) { return x.then(op, {y}); });
  for (const Primitive op : {sum, mean, variance, logsumexp})
    all.emplace_back([op](Term x, Term) { return x.reduced(op); });
  const auto positions = [](Term x) {
    return x.then({.op = iota, .dtype = DType::i64, .shape = {16}}).view({4, 4}, {2, 1}, 1);
  };
  all.insert(
      all.end(),
      {[](Term x, Term y) { return integers(less, x, y).then(detach).then(where, {x * y, y}); },
       [](Term x, Term y) { return product(x.transposed(), y); },
       [](Term x, Term) { return top(x, 2); },
       [](Term x, Term) { return x.view({2, 3, 2, 3}, {0, 4, 0, -1}, 3); },
       [](Term x, Term) { return x.view({3, 3}, {1, 2}); },
       [](Term x, Term y) {
         return x.then({.op = concatenate,
                        .of = {x.number, y.number, x.number},
                        .shape = {4, 12},
                        .axis = 1});
       },
       [=](Term x, Term) { return x.then(gather, {positions(x)}); },
       [=](Term x, Term y) { return x.then(scatter_add, {positions(x), y}); },
       [](Term x, Term y) {
         const Term at = x.then({.op = iota, .dtype = DType::i64, .shape = {16}}).view({4}, {5});
         return x.then(scatter, {at, y.view({4}, {1})});
       },
       [](Term x, Term y) {
         return x.then({.op = attention,
                        .of = {x.number, y.number, (x * y).number, (x + y).number},
                        .shape = {4, 4},
                        .number = 0.7,
                        .causal = true});
       }});
  return all;
}

TEST(Graphs, EachGradientIsTheSlopeOfItsValuesAndHasATightBound) {
  properties::Random random(5);
  const auto drawn = [&](const Shape& shape) {
    std::vector<double> values(count_of(shape));
    for (double& value : values) value = random.real(0.1, 0.9);
    return Tensor::of(DType::f64, shape, values);
  };
  for (int number = 0; const Formula& formula : differentiable_formulas()) {
    SCOPED_TRACE(number++);
    Case c = case_of(formula, drawn({4, 4}), drawn({4, 4}));
    const Tensor seed = drawn(signature_of(c).outputs.at("out").shape);
    const auto loss = [&](const std::string& name, int64_t i, double step) {
      Case moved = c.forward();
      moved.inputs.at(name).set(i, c.input(name).at(i) + step);
      double total = 0;
      for (int64_t at = 0; const Expectation& each : result_of(moved))
        total += each.value * seed.at(at++);
      return total;
    };
    c.seeds = {{"out", seed}};
    for (const auto& [name, gradient] : expect(c).grads) {
      for (int64_t i = 0; const Expectation& each : listed(gradient)) {
        EXPECT_NEAR(each.value, (loss(name, i, 1e-6) - loss(name, i, -1e-6)) / 2e-6, 1e-7)
            << name << i;
        EXPECT_LT(each.bound, 1e-12);
        EXPECT_EQ(each.kind, Kind::bounded);
        ++i;
      }
    }
  }
}

TEST(Graphs, APeakedRowIsAsSharpWhenItIsLong) {
  const auto bound_of_peak = [](int64_t length, double rest) {
    std::vector<double> scores(length, rest);
    scores[1] = 0;
    const Expectation peak = result_of(case_of(unary(softmax), row(scores)))[1];
    return peak.bound / peak.value;
  };
  EXPECT_LT(bound_of_peak(50000, -40), 2 * bound_of_peak(50, -40));
  EXPECT_LT(bound_of_peak(50000, -40), 3e-6);
  EXPECT_GT(bound_of_peak(50000, -0.1), 50000 * 0x1p-24);
}

TEST(Graphs, MaskedScoresGiveExactZerosAndARowOfThemIsOpen) {
  const std::vector<Expectation> some =
      result_of(case_of(unary(softmax), row({-INFINITY, -1e11, -2e11})));
  EXPECT_EQ(some[0].bound, 0);
  EXPECT_EQ(some[1].value, 1);
  EXPECT_LT(some[1].bound, 1e-5);
  EXPECT_EQ(result_of(case_of(unary(softmax), row({-INFINITY, -INFINITY})))[0].kind, Kind::open);
}

TEST(Graphs, ANarrowTypeRoundsOnlyTheOutputUnlessMoreIsDeclared) {
  const Case c = case_of([](Term x, Term y) { return x.then(exp) * y + x; },
                         row({0.3}, DType::bf16), row({0.9}, DType::bf16));
  EXPECT_NEAR(result_of(c)[0].bound, 0x1p-8, 1e-5);
  EXPECT_GT(result_of(c, {.intermediates = DType::bf16})[0].bound, 3 * 0x1p-8);
}

TEST(Graphs, TF32CutsOnlyOperandsThatHaveMoreBits) {
  const auto growth = [](DType dtype) {
    const Case c = case_of([](Term x, Term y) { return product(x, y.transposed()); },
                           row({0.3, 0.7}, dtype), row({0.9, 0.2}, dtype), DType::f32);
    return result_of(c, {.operand_bits = 11})[0].bound / result_of(c)[0].bound;
  };
  EXPECT_EQ(growth(DType::f16), 1);
  EXPECT_GT(growth(DType::f32), 1000);
}

TEST(Graphs, ThereIsNoGradientWhereThereIsNoValue) {
  Case c = case_of(unary(log), row({-2, 2}));
  c.seeds = {{"out", row({1, 1})}};
  const auto gradient = listed(expect(c).grads.at("x"));
  EXPECT_EQ(gradient[0].kind, Kind::open);
  EXPECT_EQ(gradient[1].kind, Kind::bounded);
}

TEST(Graphs, AConversionOfDataIsExact) {
  const Formula same = [](Term x, Term) { return x; };
  const auto converted =
      result_of(case_of(same, row({1.0625, 1.1875, 447, 500}), {}, DType::f8e4m3));
  EXPECT_THAT((std::vector{converted[0].value, converted[1].value, converted[2].value}),
              ::testing::ElementsAre(1, 1.25, 448));
  EXPECT_EQ(converted[0].bound, 0);
  EXPECT_EQ(converted[3].kind, Kind::open);
}

TEST(Graphs, ANarrowAccumulatorDoesNotExcuseAnOverflow) {
  const Case c =
      case_of([](Term x, Term) { return x.reduced(sum) / 4; }, row({4e4, 4e4, 4e4}, DType::f16));
  EXPECT_EQ(result_of(c, {.accumulator = DType::f16})[0].kind, Kind::bounded);
  EXPECT_EQ(result_of(case_of(unary(exp), row({89})))[0].kind, Kind::open);
}

TEST(Graphs, FastMathAllowsAnAbsoluteErrorNearAZero) {
  const Case c = case_of(unary(expm1), row({1e-6}));
  EXPECT_LT(result_of(c)[0].bound, 1e-12);
  EXPECT_GT(result_of(c, {.fast_math = true})[0].bound, 0x1p-23);
}

TEST(Graphs, IntegersWrapAndKeepAllTheirBits) {
  const auto of = [](Primitive op, DType dtype, double x, double y) {
    return result_of(case_of(std::bind_front(integers, op), row({x}, dtype), row({y}, dtype)))[0];
  };
  EXPECT_EQ(of(add, DType::i8, 100, 100).value, -56);
  EXPECT_EQ(of(divide, DType::i32, -7, 2).value, -4);
  const Expectation large = of(multiply, DType::i64, 0x1p31 + 1, 0x1p31 + 1);
  EXPECT_EQ(static_cast<int64_t>(large.value) + static_cast<int64_t>(large.residual),
            (int64_t{1} << 62) + (int64_t{1} << 32) + 1);
  EXPECT_EQ(large.bound, 0);
}

TEST(Graphs, AComparisonThatRoundingCouldFlipAllowsBothBranches) {
  const Formula step = [](Term x, Term y) {
    const Term below = x.then({.op = less,
                               .of = {(x * x).number, y.number},
                               .dtype = DType::boolean,
                               .shape = x.shape()});
    return below.then(where, {x.filled(5), x.filled(7)});
  };
  const auto results = result_of(case_of(step, row({0.1, 0.1}), row({0.1F * 0.1F, 1})));
  EXPECT_GE(results[0].bound, 2);
  EXPECT_EQ(results[1].bound, 0);
}

TEST(Graphs, AnyOrderOfTiesPassesButNoOtherOrder) {
  const auto passes = [](const std::vector<double>& chosen, bool stable) {
    const Case c = case_of([&](Term x, Term) { return order_of(x, 3, stable); },
                           row({1, 3, 3, 1, 0}), {}, DType::i64);
    const Tensor got = row(chosen, DType::i64);
    const auto expected = listed(expect(c).given({.outputs = {{"out", got}}}).outputs.at("out"));
    return std::ranges::equal(expected, chosen, [](const Expectation& each, double index) {
      return each.kind == Kind::open || each.value == index;
    });
  };
  EXPECT_TRUE(passes({2, 1, 3}, false));
  EXPECT_TRUE(passes({1, 2, 0}, true));
  EXPECT_FALSE(passes({2, 1, 0}, true));
  EXPECT_FALSE(passes({1, 2, 3}, true));
  EXPECT_FALSE(passes({1, 1, 0}, false));
  EXPECT_FALSE(passes({1, 0, 2}, false));
  EXPECT_FALSE(passes({1, 2, 4}, false));
}

TEST(Graphs, TiedMaximaMayShareAGradientThatNoOtherGets) {
  Case c = case_of([](Term x, Term) { return top(x, 1); }, row({2, 1, 2}));
  c.seeds = {{"out", row({1})}};
  const auto gradient = listed(expect(c).grads.at("x"));
  EXPECT_GE(gradient[0].bound, 1);
  EXPECT_EQ(gradient[1].bound, 0);
  EXPECT_GE(gradient[2].bound, 1);
  const auto adds_up = [&](const std::vector<double>& shares) {
    const Residual total = expect(c).residuals({.grads = {{"x", row(shares)}, {"y", {}}}}).at(0);
    return std::abs(total.got) <= total.expected.bound;
  };
  EXPECT_TRUE(adds_up({0.5, 0, 0.5}));
  EXPECT_TRUE(adds_up({0, 0, 1}));
  EXPECT_FALSE(adds_up({1, 0, 1}));
  EXPECT_FALSE(adds_up({0, 0, 0}));
}

TEST(Graphs, ABadGraphOrIndexIsRefusedByName) {
  const auto refuses = [](const Formula& formula, const std::string& words) {
    EXPECT_THAT([&] { result_of(case_of(formula, row({1, 2}), row({0, 2}, DType::i32))); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(words)));
  };
  refuses([](Term x, Term) { return x.view({3}, {1}); }, "this view does not fit");
  refuses([](Term x, Term) { return product(x, x); }, "this matmul does not fit");
  refuses([](Term x, Term y) { return x.then(gather, {y}); }, "takes element 2 of 2");
}

}  // namespace
}  // namespace adjudge::reference::graph
