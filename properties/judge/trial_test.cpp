// Each check of the judge and of the laws, shown to fail.
#include "properties/judge/trial.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "core/model/error.hpp"
#include "core/ops/texture/options.hpp"
#include "properties/judge/vacuity.hpp"
#include "properties/suites/draw.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties {
namespace {

using reference::Expectation;
using reference::Expected;
using reference::ExpectedTensor;
using ::testing::HasSubstr;

Expected expecting(const std::vector<Expectation>& values, DType dtype = DType::f32) {
  Expected expected;
  ExpectedTensor& out =
      expected.outputs.emplace("out", TensorType{dtype, {std::ssize(values)}}).first->second;
  for (size_t i = 0; i < values.size(); ++i) out[static_cast<int64_t>(i)] = values[i];
  return expected;
}

Outputs giving(const std::vector<double>& values, DType dtype = DType::f32) {
  return {.outputs = {{"out", Tensor::of(dtype, {std::ssize(values)}, values)}}};
}

Verdict verdict(const Expectation& expected, double got) {
  return judge(expecting({expected}), giving({got})).verdict;
}

TEST(Judge, PassesUpToTheBoundAndNoFurther) {
  const Judgement near = judge(expecting({{.value = 1, .bound = 0x1p-21}}), giving({1 + 0x1p-22}));
  EXPECT_EQ(near.verdict, Verdict::pass);
  EXPECT_EQ(near.tensors.at("out").max_ulp, 2);
  EXPECT_EQ(near.tensors.at("out").max_ratio, 0.5);
  EXPECT_EQ(verdict({.value = 1, .bound = 0x1p-21}, 1 - 0x1p-21), Verdict::pass);
  EXPECT_EQ(verdict({.value = 1, .bound = 0x1p-21}, 1 + 0x1p-21 + 0x1p-23), Verdict::fail);
  EXPECT_EQ(verdict({}, -0.0), Verdict::pass);
  EXPECT_EQ(verdict({}, 1e-45), Verdict::fail);
}

TEST(Judge, NamesTheWorstElement) {
  const Judgement judgement =
      judge(expecting({{.value = 1, .bound = 0.25}, Expectation::exactly(10)}), giving({2, 0}));
  EXPECT_EQ(judgement.diagnostic, (Diagnostic{"out[1]", {"got 0   expected 10   exact case"}}));
}

TEST(Judge, ComparesNonFiniteNumbersByClass) {
  EXPECT_EQ(verdict(Expectation::exactly(NAN), NAN), Verdict::pass);
  EXPECT_EQ(verdict(Expectation::exactly(INFINITY), -INFINITY), Verdict::fail);
  EXPECT_EQ(verdict({.value = 1, .bound = 1e30}, NAN), Verdict::fail);
  EXPECT_EQ(verdict(Expectation::non_finite(INFINITY), NAN), Verdict::pass);
  EXPECT_EQ(verdict(Expectation::non_finite(INFINITY), 3e38), Verdict::fail);
}

TEST(Judge, AVacuousElementIsNoPassButCanStillFail) {
  EXPECT_EQ(verdict({.value = 1, .bound = 2}, 0), Verdict::unconstrained);
  EXPECT_EQ(verdict({.value = 1, .bound = 2}, 4), Verdict::fail);
  EXPECT_EQ(verdict(Expectation::open(0), NAN), Verdict::unconstrained);
  EXPECT_EQ(verdict({.value = 5, .low = -1, .high = 2, .kind = Expectation::Kind::loose}, 7.5),
            Verdict::fail);
}

TEST(Judge, SeesTheLastBitOfAnI64) {
  Outputs got = giving({0}, DType::i64);
  got.outputs.at("out").set_integer(0, INT64_MAX - 1);
  EXPECT_EQ(judge(expecting({Expectation::integer(INT64_MAX - 1)}, DType::i64), got).verdict,
            Verdict::pass);
  EXPECT_EQ(judge(expecting({Expectation::integer(INT64_MAX)}, DType::i64), got).verdict,
            Verdict::fail);
}

TEST(Judge, AChoiceTakesOnlyAWholeAnswer) {
  const auto pair = [](double a, double b) {
    return std::vector{Expectation::exactly(a), Expectation::exactly(b)};
  };
  Expected expected = expecting(pair(1, 2));
  expected.choices = {
      {{{false, "out", 0}, {false, "out", 1}}, {{true, pair(5, 6)}, {false, pair(3, 4)}}}};
  EXPECT_EQ(judge(expected, giving({3, 4})).verdict, Verdict::pass);
  EXPECT_EQ(judge(expected, giving({5, 6})).verdict, Verdict::convention);
  EXPECT_EQ(judge(expected, giving({1, 4})).verdict, Verdict::fail);
}

TEST(Judge, FailsAMissingOrMisshapenResult) {
  EXPECT_THAT(judge(expecting({{}}), {}).diagnostic.lines.at(0), HasSubstr("got nothing"));
  EXPECT_THAT(judge(expecting({{}}), giving({0, 0})).diagnostic.lines.at(0),
              HasSubstr("got f32 [2]   expected f32 [1]"));
}

TEST(Judge, EvenAnOpenElementMustBeWritten) {
  const Outputs got{.outputs = {{"out", Tensor::from_bytes(DType::f32, {1}, poison(DType::f32))}}};
  EXPECT_THAT(judge(expecting({Expectation::open(0)}), got, true).diagnostic.lines.at(0),
              HasSubstr("never written"));
}

TEST(Judge, FindsAStrayWriteInALazyResult) {
  const TensorType type{DType::f32, {int64_t{1} << 33}};
  Expected expected;
  expected.outputs.emplace("out", ExpectedTensor::sparse(type, Expectation{})).first->second[0] =
      Expectation::exactly(1);
  Outputs got{.outputs = {{"out", Tensor::lazy(type.dtype, type.shape)}}};
  got.outputs.at("out").set(0, 1);
  EXPECT_EQ(judge(expected, got).tensors.at("out").elements, 2) << "the fill counts once";
  got.outputs.at("out").set(5'000'000'000, 2);
  EXPECT_EQ(judge(expected, got).diagnostic.where, "out[5000000000]");
}

TEST(Judge, HoldsResidualsToTheirBounds) {
  Expected expected = expecting({Expectation::open(2)});
  expected.residuals = [](const Outputs& got) {
    return std::vector<reference::Residual>{
        {"square", {0}, std::pow(got.outputs.at("out").at(0), 2) - 4, {.bound = 0.1}}};
  };
  EXPECT_EQ(judge(expected, giving({-2})).verdict, Verdict::pass);
  EXPECT_EQ(judge(expected, giving({3})).diagnostic.where, "square[0]");
}

TEST(Judge, AResidualOfSomeElementsLeavesALooseResultUnjudged) {
  for (const bool covers : {true, false}) {
    Expected expected = expecting({{.value = 1, .bound = 2}});
    expected.residuals = [covers](const Outputs&) {
      return std::vector<reference::Residual>{{"sum", {}, 0, {.bound = 0.1}, covers}};
    };
    EXPECT_EQ(judge(expected, giving({1})).tensors.at("out").evidence == Evidence::judged, covers);
  }
}

TEST(Sharpness, AResultScaledByMoreFails) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const DType dtype = random.pick({DType::bf16, DType::f16, DType::f32, DType::f64});
    const double value = random.sign() * std::exp2(random.real(-16, 10));
    const double room = std::abs(value) * std::exp2(random.real(-30, -2));
    const double got = format_of(dtype).round(value + room * random.real(-1, 1));
    Expected expected = expecting({{.value = value,
                                    .bound = std::abs(got - value) * random.real(1, 2),
                                    .high = random.pick({0.0, room})}},
                                  dtype);
    if (random.one_in(2))
      expected.choices = {{{{false, "out", 0}}, {{false, {{.value = got * 1.1, .bound = room}}}}}};
    const double best = judge(expected, giving({got}, dtype)).sharpness.at("out").best;
    for (const double e : {best, -best, best * random.real(1, 4)})
      ASSERT_EQ(judge(expected, giving({got * (1 + 1.01 * e)}, dtype)).verdict, Verdict::fail);
  }
}

TEST(Sharpness, IsOfTheBestAndTheMedianElement) {
  const Expected expected = expecting(
      {{.value = 4, .bound = 0.004}, {}, {.value = -2, .bound = 0.2}, Expectation::open(3)});
  const Sharpness sharpness = judge(expected, giving({4, 0, -2, 3})).sharpness.at("out");
  EXPECT_NEAR(sharpness.best, 0.001, 1e-6);
  EXPECT_NEAR(sharpness.typical, 0.1, 1e-6);
  EXPECT_EQ(sharpness.elements, 3);
}

TEST(SameFault, HasTheSameSizeAndKind) {
  const auto got = [](double value, const Expectation& other = {}) {
    return judge(expecting({{.value = 1, .bound = 1e-7}, other}), giving({value, 0}));
  };
  EXPECT_TRUE(is_same_fault(got(1.00001), got(0.9999)));
  EXPECT_TRUE(is_same_fault(got(1.01), got(0)));
  EXPECT_FALSE(is_same_fault(got(1.00001), got(0)));
  EXPECT_FALSE(is_same_fault(got(0), got(1.00001)));
  EXPECT_FALSE(is_same_fault(got(0), got(NAN)));
  EXPECT_FALSE(is_same_fault(got(0), got(0, Expectation::open(NAN))));
  const auto said = [](const char* where, const char* line, Verdict verdict = Verdict::fail) {
    return Judgement{verdict, {}, {where, {line}}};
  };
  const Judgement race = said("", "k.cu:3: data race: write of x[4]");
  EXPECT_TRUE(is_same_fault(race, said("", "k.cu:3: data race: read of x[0]")));
  EXPECT_FALSE(is_same_fault(race, said("", "k.cu:3: out-of-bounds read of x[4]")));
  EXPECT_FALSE(
      is_same_fault(said("a", "the input was changed"), said("b", "the input was changed")));
  const Judgement crash = said("", "IndexError: 7 is too large", Verdict::crash);
  EXPECT_TRUE(is_same_fault(crash, said("", "IndexError: 2 is too large", Verdict::crash)));
  EXPECT_FALSE(is_same_fault(crash, said("", "Segmentation fault", Verdict::crash)));
}

TEST(Vacuity, BlamesAnInputThatIsNotFiniteOnlyIfItIsTheCause) {
  Case c = texture::Options{.address = {texture::Address::clamp}}.blank_case();
  c.inputs = {{"texels", Tensor::of(DType::f32, {2, 1}, {1.1, 5.3})},
              {"coords", Tensor::of(DType::f32, {1, 1}, {NAN})}};
  EXPECT_THAT(why_vacuous(c, {}, "out"), HasSubstr("not finite"));
  c.inputs = {{"texels", Tensor::of(DType::f32, {5, 1}, {1.1, -1.1, 0, 0, NAN})},
              {"coords", Tensor::of(DType::f32, {1, 1}, {1 + 0x1p-23})}};
  EXPECT_THAT(why_vacuous(c, {}, "out"), HasSubstr("cancellation"));
}

/// Gives the right answer, and then misbehaves as told.
class Tampered final : public Implementation {
 public:
  explicit Tampered(std::function<void(const Case&, Outputs&)> tamper)
      : tamper_(std::move(tamper)) {}
  Description describe() override { return {}; }
  Outputs run(const Case& c) override {
    Outputs outputs{.deterministic = true, .inputs_after = c.inputs};
    for (auto& [name, tensor] : reference::expect(c).grads)
      outputs.grads[name] = tensor.values().cast(DType::f32);
    tamper_(c, outputs);
    return outputs;
  }

 private:
  std::function<void(const Case&, Outputs&)> tamper_;
};

Judgement tried(const std::function<void(const Case&, Outputs&)>& tamper) {
  Case c = texture::Options{.address = {texture::Address::clamp}}.blank_case();
  c.inputs = {{"texels", Tensor::of(DType::f32, {2, 1}, {1.1, 5.3})},
              {"coords", Tensor::of(DType::f32, {1, 1}, {0.9})}};
  c.seeds = {{"out", Tensor::of(DType::f32, {1, 1}, {1})}};
  c.initial_grads["texels"] = Tensor::zeros(DType::f32, {2, 1}).with_layout({2, 1}, 0);
  c.launch.schedule = 7;
  Tampered implementation(tamper);
  return try_case(implementation, {.buffers = true, .launch = true}, c);
}

TEST(Trial, PassesARightAnswer) {
  EXPECT_EQ(tried([](const Case&, Outputs&) {}).verdict, Verdict::pass);
}

TEST(Trial, FailsAChangedInput) {
  EXPECT_EQ(
      tried([](const Case&, Outputs& got) { got.inputs_after.at("coords").set(0, 0); }).diagnostic,
      (Diagnostic{"coords", {"the input was changed"}}));
}

TEST(Trial, FailsAWriteBetweenAViewsElements) {
  const auto spill = [](const Case&, Outputs& got) {
    const Tensor& right = got.grads.at("texels");
    got.grads["texels"] =
        Tensor::view(DType::f32, {2, 1}, {2, 1}, 0,
                     Tensor::of(DType::f32, {3}, {right.at(0), 0, right.at(1)}).storage());
  };
  EXPECT_THAT(tried(spill).diagnostic.lines.at(0), HasSubstr("between the view's elements"));
}

TEST(Trial, FailsABrokenPromiseOfDeterminism) {
  const auto wobble = [](const Case& c, Outputs& got) {
    Tensor& slope = got.grads.at("coords");
    if (c.launch.schedule != 0) slope.set(0, format_of(DType::f32).next(slope.at(0), 1));
  };
  EXPECT_THAT(tried(wobble).diagnostic.lines.at(0), HasSubstr("deterministic"));
}

TEST(Trial, TurnsFindingsAndExceptionsIntoVerdicts) {
  EXPECT_EQ(tried([](const Case&, Outputs& got) { got.findings = {"a race"}; }).verdict,
            Verdict::fail);
  EXPECT_EQ(tried([](const Case&, Outputs&) { throw Unsupported("no"); }).verdict,
            Verdict::unsupported);
  EXPECT_EQ(tried([](const Case&, Outputs&) { throw Crash("SIGSEGV"); }).verdict, Verdict::crash);
}

}  // namespace
}  // namespace adjudge::properties
