// The suites and the bounds together, on kernels that the host computes in real f32.
#include "properties/suites/graph/function.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/io/case_file.hpp"
#include "core/ops/graph/term.hpp"
#include "properties/judge/runner.hpp"
#include "properties/suites/generate.hpp"
#include "properties/suites/graph/sizes.hpp"
#include "testing/scratch.hpp"

namespace adjudge::properties {
namespace {

using graph::Graph;
using graph::Primitive;
using graph::Term;
using Floats = std::vector<float>;
/// The result of one row or, given its seed, its gradient.
using RowKernel = std::function<Floats(const Floats& x, const Floats* seed)>;

class HostRows final : public Implementation {
 public:
  explicit HostRows(RowKernel kernel) : kernel_(std::move(kernel)) {}

  Description describe() override { return {.name = "host"}; }
  Outputs run(const Case& c) override {
    const Tensor& x = c.input("x");
    const auto row_of = [&](const Tensor& tensor, int64_t row) {
      const std::vector<double> scalars = tensor.take(0, {row}).scalars();
      return Floats(scalars.begin(), scalars.end());
    };
    std::vector<double> all;
    for (int64_t row = 0; row < x.extent(0); ++row) {
      const Floats seed = c.seeds ? row_of(*c.seed("out"), row) : Floats();
      std::ranges::copy(kernel_(row_of(x, row), c.seeds ? &seed : nullptr),
                        std::back_inserter(all));
    }
    const Tensor result = Tensor::of(x.dtype(), x.shape(), all);
    return c.seeds ? Outputs{.grads = {{"x", result}}} : Outputs{.outputs = {{"out", result}}};
  }

 private:
  RowKernel kernel_;
};

TensorFunction of_rows(Primitive op, DType dtype, SizeChoice width) {
  return {.name = "rows",
          .sizes = {{"rows", {1, 2}}, {"width", std::move(width)}},
          .trace = [=](const Sizes& sizes, const TensorMap&) {
            Graph graph;
            const Term x = Term::input(graph, "x", dtype, {sizes.at("rows"), sizes.at("width")});
            x.then({.op = op, .of = {x.number}, .shape = x.shape(), .number = 1e-5})
                .output("out", dtype);
            return Trace{graph.json()};
          }};
}

/// The first failure; empty if there is none.
std::string failing(const TensorFunction& function, RowKernel kernel, uint64_t seed = 1) {
  HostRows host(std::move(kernel));
  for (const Property& property : suites_of(function)) {
    for (const Record& record : run(host, std::vector{property}, {.seed = seed, .jobs = 1})) {
      if (record.fails_gate())
        return record.id + " " + record.diagnostic.where + " " + record.diagnostic.lines.at(0);
    }
  }
  return "";
}

enum class Variance : uint8_t { two_passes, welford, of_squares };

RowKernel norm_kernel(Variance method, float eps = 1e-5F, float gradient_scale = 1,
                      float scale = 1) {
  return [=](const Floats& x, const Floats* seed) {
    const auto n = static_cast<float>(x.size());
    float mean = method == Variance::welford ? 0 : std::accumulate(x.begin(), x.end(), 0.0F) / n;
    float squares = 0;
    for (float count = 0; const float each : x) {
      const float apart = method == Variance::of_squares ? each : each - mean;
      if (method == Variance::welford) mean += apart / ++count;
      squares += apart * (method == Variance::welford ? each - mean : apart);
    }
    const float variance =
        std::max(squares / n - (method == Variance::of_squares ? mean * mean : 0), 0.0F);
    const float rstd = 1 / std::sqrt(variance + eps);
    Floats y = x;
    for (float& each : y) each = (each - mean) * rstd * (seed == nullptr ? scale : 1);
    if (seed == nullptr) return y;
    const float plain = std::accumulate(seed->begin(), seed->end(), 0.0F) / n;
    const float along = std::inner_product(y.begin(), y.end(), seed->begin(), 0.0F) / n;
    for (size_t i = 0; i < y.size(); ++i)
      y[i] = ((*seed)[i] - plain - y[i] * along) * rstd * gradient_scale;
    return y;
  };
}

struct Online {
  float start = -INFINITY;
  bool guarded = true;  ///< Against a start of -inf.
  bool in_base_2 = false;
  bool by_log = false;  ///< It gives exp(x - logsumexp).
  DType saved = DType::f32;
  float scale = 1;

  Floats operator()(Floats x, const Floats* seed) const {
    for (float& each : x) each *= in_base_2 ? std::numbers::log2e_v<float> : 1;
    const auto power = [&](float exponent) {
      return in_base_2 ? std::exp2(exponent) : std::exp(exponent);
    };
    float top = start;
    float total = 0;
    for (const float each : x) {
      const float next = std::max(top, each);
      const float base = guarded && next == -INFINITY ? 0 : next;
      total = total * power(top - base) + power(each - base);
      top = next;
    }
    const float whole = top + (in_base_2 ? std::log2(total) : std::log(total));
    for (float& each : x) each = (by_log ? power(each - whole) : power(each - top) / total) * scale;
    if (seed == nullptr) return x;
    for (float& each : x) each = static_cast<float>(format_of(saved).round(each));
    const float mean = std::inner_product(x.begin(), x.end(), seed->begin(), 0.0F);
    for (size_t i = 0; i < x.size(); ++i) x[i] *= (*seed)[i] - mean;
    return x;
  }
};

TEST(TensorFunctions, EveryStableNormPasses) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    const TensorFunction function = of_rows(Primitive::normalize, dtype, {1, 1500});
    for (const Variance method : {Variance::two_passes, Variance::welford})
      EXPECT_THAT(failing(function, norm_kernel(method), static_cast<int>(dtype)),
                  ::testing::IsEmpty());
  }
}

TEST(TensorFunctions, AWideNormFailsOnEachSmallFault) {
  const TensorFunction function = of_rows(Primitive::normalize, DType::f32, {4096, 4096});
  EXPECT_THAT(failing(function, norm_kernel(Variance::welford)), ::testing::IsEmpty());
  for (const uint64_t seed : {1, 2, 3}) {
    for (const DType dtype : {DType::f32, DType::bf16})
      EXPECT_FALSE(failing(of_rows(Primitive::normalize, dtype, {4096, 4096}),
                           norm_kernel(Variance::of_squares), seed)
                       .empty());
    EXPECT_FALSE(failing(function, norm_kernel(Variance::two_passes, 1.01e-5F), seed).empty());
    EXPECT_FALSE(
        failing(function, norm_kernel(Variance::two_passes, 1e-5F, 1, 1.00002F), seed).empty());
    EXPECT_FALSE(
        failing(function, norm_kernel(Variance::two_passes, 1e-5F, 1.00002F), seed).empty());
  }
}

TEST(TensorFunctions, EveryStableSoftmaxPasses) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    const TensorFunction function = of_rows(Primitive::softmax, dtype, {1, 1500});
    for (const Online& kernel :
         {Online{.saved = dtype}, Online{.in_base_2 = true}, Online{.by_log = true}})
      EXPECT_THAT(failing(function, kernel, static_cast<int>(dtype)), ::testing::IsEmpty());
  }
}

TEST(TensorFunctions, AWideSoftmaxFailsOnEachSmallFault) {
  const TensorFunction function = of_rows(Primitive::softmax, DType::f32, {8000, 8000});
  for (const Online& kernel : {Online{.start = -1e9}, Online{.guarded = false},
                               Online{.saved = DType::f16}, Online{.scale = 1.00002}})
    EXPECT_FALSE(failing(function, kernel).empty());
}

TEST(TensorFunctions, AFailureShrinksWithinItsSizes) {
  const TensorFunction function = of_rows(Primitive::softmax, DType::f32, {5, 3000});
  HostRows host([](const Floats& x, const Floats* seed) {
    Floats y = Online()(x, seed);
    if (x.size() > 64) y.back() = 0;
    return y;
  });
  const testing::Scratch scratch;
  const std::vector<Property> first{suites_of(function).front()};
  const Record record = run(host, first, {.out = scratch.path()}).front();
  ASSERT_EQ(record.verdict, Verdict::fail);
  EXPECT_EQ(sizes_of(load_case(scratch.path() / record.counterexample).value),
            (Sizes{{"rows", 1}, {"width", 65}}));
}

TEST(TensorFunctions, AnAxisEndsInEveryPairOfPlacesOfATile) {
  for (const SizeChoice& choice : {SizeChoice{1, 130}, {1, 160}, {50, 150}}) {
    Random random(1);
    std::set<int64_t> pairs;
    for (int number = 0; number < sizes_to_try(choice); ++number) {
      const int64_t size = size_to_try(choice, number, random);
      EXPECT_EQ(size, allowed_size(choice, size));
      pairs.insert(size % 64 / 2);
    }
    EXPECT_EQ(pairs.size(), 32U) << choice.high;
  }
}

TEST(TensorFunctions, AShortRangeIsTriedInFull) {
  const SizeChoice choice{33, 69};
  Random random(1);
  std::set<int64_t> sizes;
  for (int number = 0; number < sizes_to_try(choice); ++number)
    sizes.insert(size_to_try(choice, number, random));
  EXPECT_EQ(sizes.size(), 37U);
  EXPECT_EQ(*sizes.rbegin(), 69);
  EXPECT_THAT(short_sizes(choice), ::testing::IsEmpty());
}

TEST(TensorFunctions, ShortSizesAndEdgesEndInEveryPairOfPlacesOfTheFirstTile) {
  std::set<int64_t> pairs;
  for (const auto sizes : {short_sizes, edge_sizes}) {
    for (const int64_t size : sizes({1, 1000})) {
      if (size < 64) pairs.insert(size / 2);
    }
  }
  EXPECT_EQ(pairs.size(), 32U);
}

TEST(TensorFunctions, CasesKeepToTheirRangesAndReachEveryEdge) {
  const TensorFunction function{
      .name = "lookup",
      .sizes = {{"entries", {2, 70}}, {"count", {.listed = {3, 40}}}},
      .contiguous = {"at"},
      .trace = [](const Sizes& sizes, const TensorMap&) {
        Graph graph;
        const Term table = Term::input(graph, "table", DType::bf16, {sizes.at("entries")});
        graph.nodes[0].low = 0.3;
        graph.nodes[0].high = 0.7;
        const Term at = Term::input(graph, "at", DType::i64, {sizes.at("count")});
        const Term checked = at.then({.op = Primitive::index,
                                      .of = {at.number},
                                      .dtype = DType::i64,
                                      .shape = at.shape(),
                                      .number = static_cast<double>(sizes.at("entries"))});
        at.then(
              {.op = Primitive::gather, .of = {table.number, checked.number}, .shape = at.shape()})
            .output("out", DType::bf16);
        return Trace{graph.json()};
      }};
  std::set<int64_t> entries;
  std::set<Shape> seed_strides;
  bool took_the_last = false;
  for (const Property& property : suites_of(function)) {
    for (int number = 0; number < property.cases; ++number) {
      const Case c = generate_case({property, Direction::adjoint, 1, number});
      const int64_t size = c.input("table").count();
      entries.insert(size);
      seed_strides.insert(c.seed("out")->strides());
      took_the_last = took_the_last ||
                      std::ranges::max(c.input("at").scalars()) == static_cast<double>(size - 1);
      EXPECT_THAT(c.input("at").count(), ::testing::AnyOf(3, 40));
      EXPECT_TRUE(c.input("at").is_contiguous());
      EXPECT_THAT(c.input("at").scalars(),
                  ::testing::Each(::testing::AllOf(::testing::Ge(0), ::testing::Lt(size))));
      EXPECT_THAT(c.input("table").scalars(),
                  ::testing::Each(::testing::AllOf(::testing::Ge(0.3), ::testing::Le(0.7))));
    }
  }
  EXPECT_THAT(entries, ::testing::IsSupersetOf({2, 3, 31, 32, 33, 63, 64, 65, 70}));
  EXPECT_THAT(entries, ::testing::Each(::testing::AllOf(::testing::Ge(2), ::testing::Le(70))));
  EXPECT_THAT(seed_strides, ::testing::IsSupersetOf({Shape{0}, Shape{1}}));
  EXPECT_TRUE(took_the_last);
}

}  // namespace
}  // namespace adjudge::properties
