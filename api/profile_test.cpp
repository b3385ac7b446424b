// What a kernel declares, and what it need not, holds for a user's op.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <boost/pfr/core.hpp>
#include <boost/pfr/core_name.hpp>
#include <cmath>
#include <span>
#include <utility>

#include "api/op.hpp"
#include "reference/bounds/tape.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

/// The bounds of formulas that do everything that a profile speaks of.
std::vector<double> bounds_under(const Profile& profile) {
  reference::traced::Tape tape(profile, {}, reference::Author::user);
  const auto x = [&](double value, DType dtype = DType::f32) {
    return tape.input(format_of(dtype).round(value), dtype);
  };
  Number dot;
  for (int i = 0; i < 64; ++i) dot += x(0.1 * i) * x(0.7);
  const Numbers texels("texels", {3});
  for (int i = 0; i < texels.count(); ++i) texels[i] = x(0.3 * i, DType::f16);
  const Sampler sampler{.address = {AddressMode::clamp}, .normalized = true};
  const Numbers matrix = texels.reshaped({1, 3});
  std::vector<double> bounds;
  for (const Number y :
       {dot, x(1e-40) + x(1e-41), exp(x(0.3)), sqrt(x(1e30) * x(1e30)), x(1) / approximated(x(3)),
        sample_texture(texels, {x(0.41)}, sampler)[0], matrix.matmul(matrix.transposed())[0]})
    bounds.push_back(tape.expect(y).bound);
  const Number factor = x(0.3);
  tape.seed(factor * x(0.7), 1);
  tape.backward();
  bounds.push_back(tape.gradient(factor).bound);
  return bounds;
}

void change(bool& field) { field = !field; }
void change(int& field) { field = 8; }
void change(double& field) { field *= 8; }
void change(std::optional<DType>& field) { field = DType::bf16; }

TEST(Profiles, EveryFieldMovesABoundOfAUsersFormula) {
  const auto names = boost::pfr::names_as_array<Profile>();
  for (size_t chosen = 0; chosen < names.size(); ++chosen) {
    if (names[chosen] == "truncating_floordiv") continue;  // A formula has no integers.
    const Profile plain{.truncation_bits = names[chosen] == "promotion_interval" ? 13 : 0};
    Profile profile = plain;
    boost::pfr::for_each_field(profile, [&](auto& field, size_t index) {
      if (index == chosen) change(field);
    });
    EXPECT_NE(bounds_under(profile), bounds_under(plain)) << names[chosen] << " has no effect";
  }
}

/// As an H100 adds products of fp8: 32 at a time, and all cut to 13 fraction bits of the largest.
float fp8_dot(const std::vector<double>& products, size_t interval) {
  const auto cut = [](double x, double largest) {
    const double step = largest == 0 ? 1 : std::ldexp(1.0, std::ilogb(largest) - 13);
    return std::trunc(x / step) * step;
  };
  float total = 0;
  double partial = 0;
  for (size_t first = 0; first < products.size(); first += 32) {
    const auto step = std::span(products).subspan(first, 32);
    double largest = std::abs(partial);
    for (const double each : step) largest = std::max(largest, std::abs(each));
    partial = cut(partial, largest);
    for (const double each : step) partial += cut(each, largest);
    partial = cut(partial, partial);
    if ((first + 32) % interval == 0) total += static_cast<float>(std::exchange(partial, 0));
  }
  return total;
}

TEST(Profiles, Fp8TensorCoresMustPromoteAsOftenAsIsDeclared) {
  constexpr size_t kTerms = 2048;
  const auto conforms = [](size_t interval, const Profile& profile) {
    reference::traced::Tape tape(profile, {}, reference::Author::user);
    Random random(1);
    std::vector<double> products;
    Number dot;
    while (products.size() < kTerms) {
      const double a = format_of(DType::f8e4m3).round(random.real(0.5, 2));
      const double b = format_of(DType::f8e4m3).round(random.real(0.5, 2));
      products.push_back(a * b);
      dot += tape.input(a, DType::f8e4m3) * tape.input(b, DType::f8e4m3);
    }
    const reference::Expectation expected = tape.expect(dot);
    return std::abs(fp8_dot(products, interval) - expected.value) <= expected.bound;
  };
  const Profile promoting{.truncation_bits = 13, .promotion_interval = 128};
  EXPECT_TRUE(conforms(128, promoting));
  EXPECT_FALSE(conforms(kTerms, promoting));
  EXPECT_FALSE(conforms(kTerms, {.truncation_bits = 24}));
  EXPECT_TRUE(conforms(kTerms, {.truncation_bits = 13}));
}

constexpr const char* kTensorProduct = R"(
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;
template <class T, class Operand, int Depth>
__global__ void product(float* c, const T* a, const T* b, int k) {
  fragment<matrix_a, 16, 16, Depth, Operand, row_major> left;
  fragment<matrix_b, 16, 16, Depth, Operand, row_major> right;
  fragment<accumulator, 16, 16, Depth, float> sum;
  fill_fragment(sum, 0);
  for (int at = 0; at < k; at += Depth) {
    load_matrix_sync(left, a + at, k);
    load_matrix_sync(right, b + at * 16, 16);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c, sum, 16, mem_row_major);
})";

bool product_conforms(DType dtype, const Profile& profile) {
  const auto formula = [](Formula& f) {
    const Numbers a = f.input("a"), b = f.input("b"), c = f.output("c", {16, 16}, DType::f32);
    for (int at = 0; at < c.count(); ++at) {
      for (int k = 0; k < a.extent(1); ++k)
        c[at] += convert(a(at / 16, k), DType::f32) * convert(b(k, at % 16), DType::f32);
    }
  };
  const auto generate = [dtype](Draw& draw) {
    Random random = draw.stream();
    const auto matrix = [&] {
      return make_tensor(
          random, dtype, {16, 16},
          draw.pick({Style::small_integers, Style::sparse, Style::mixed_scales, Style::extremes}));
    };
    return Case{.inputs = {{"a", matrix()}, {"b", matrix()}}};
  };
  const auto forward = [dtype](Call& call) {
    call.launch(
        dtype == DType::f16 ? "product<half, half, 16>" : "product<float, precision::tf32, 8>",
        {{1}, {32}}, call.output("c"), call.input("a"), call.input("b"), 16);
  };
  const testing::Scratch scratch;
  return check({.source = scratch.write("product.cu", kTensorProduct),
                .forward = forward,
                .profile = profile},
               {"product", formula, generate}, {.out = scratch.path()})
      .ok();
}

TEST(Profiles, TensorCoresPassOnlyWhereTheyAreDeclared) {
  EXPECT_TRUE(product_conforms(DType::f32, {.operand_bits = 11, .truncation_bits = 24}));
  EXPECT_FALSE(product_conforms(DType::f32, {.truncation_bits = 24}));
  EXPECT_TRUE(product_conforms(DType::f16, {.truncation_bits = 24}));
}

struct Elementwise {
  std::string expression;  ///< In a kernel, of `a` and `b`.
  std::function<Number(Number, Number)> formula;
  std::vector<Style> styles{Style::uniform, Style::small_integers, Style::near_epsilon};
  DType dtype = DType::f32;
  std::string type = "float";

  CheckResult run(const Profile& profile) const {
    const auto reference = [&](Formula& f) {
      const Numbers a = f.input("a"), b = f.input("b"), y = f.output("y", a.shape());
      for (int i = 0; i < y.count(); ++i) y[i] = formula(a[i], b[i]);
    };
    const auto generate = [&](Draw& draw) {
      Random random = draw.stream();
      const auto tensor = [&] { return make_tensor(random, dtype, {64}, draw.pick(styles)); };
      return Case{.inputs = {{"a", tensor()}, {"b", tensor()}}};
    };
    const auto forward = [](Call& call) {
      call.launch("each", {{1}, {64}}, call.output("y"), call.input("a"), call.input("b"));
    };
    const testing::Scratch scratch;
    const auto source = scratch.write("each.cu", fmt::format(R"(
      #include <cuda_bf16.h>
      #include <cuda_fp16.h>
      #include <cuda_fp8.h>
      using T = {};
      __global__ void each(T* y, const T* first, const T* second) {{
        const float a(first[threadIdx.x]), b(second[threadIdx.x]);
        y[threadIdx.x] = T({});
      }})",
                                                             type, expression));
    return check({source, forward, nullptr, profile}, {"each", reference, generate, {}, 12},
                 {.out = scratch.path()});
  }
};

TEST(Profiles, ApproximationsPassOnlyWithFastMath) {
  const Elementwise op{
      "__fdividef(__sinf(a), __expf(b)) + (__expf(a) - __expf(-a)) / 2 * __logf(1 + b * b)",
      [](Number a, Number b) { return sin(a) / exp(b) + sinh(a) * log(1 + b * b); }};
  EXPECT_FALSE(op.run({}).ok());
  EXPECT_TRUE(op.run({.fast_math = true}).ok());
  EXPECT_FALSE(Elementwise("1.0001f * __expf(a)", [](Number a, Number) { return exp(a); })
                   .run({.fast_math = true})
                   .ok());
}

TEST(Profiles, RoundedStepsPassOnlyWithIntermediates) {
  const Elementwise op{
      "float(half(float(half(float(half(a * b)) + a)) + b)) * float(half(expf(a)))",
      [](Number a, Number b) { return (a * b + a + b) * exp(a); },
      {Style::uniform}};
  EXPECT_FALSE(op.run({}).ok());
  EXPECT_TRUE(op.run({.intermediates = DType::f16}).ok());
  EXPECT_FALSE(Elementwise("float(__nv_bfloat16(a * b))", std::multiplies())
                   .run({.intermediates = DType::f16})
                   .ok());
}

TEST(Profiles, ANarrowAccumulatorIsNoExcuseForAnOverflow) {
  const Profile narrow{.accumulator = DType::f16};
  const auto formula = [](Number a, Number b) { return (a * 60000 + b * 60000) / 4; };
  const std::vector styles{Style::positive};
  const CheckResult overflowing =
      Elementwise("(half(a * 60000) + half(b * 60000)) * half(0.25f)", formula, styles).run(narrow);
  EXPECT_THAT(overflowing.summary, ::testing::HasSubstr("got inf"));
  EXPECT_TRUE(Elementwise("half(a * 15000) + half(b * 15000)", formula, styles).run(narrow).ok());
}

TEST(Profiles, AnOverflowThatALaterStepAbsorbsIsNoFault) {
  const Elementwise sigmoid{"half(1) / (half(1) + hexp(half(a * 2)))",
                            [](Number a, Number) { return 1 / (1 + exp(a * 2)); },
                            {Style::small_integers}};
  EXPECT_TRUE(sigmoid.run({.accumulator = DType::f16}).ok());
}

TEST(Profiles, EightBitFloatsAreComputedInF32AndMaySaturate) {
  for (const auto& [dtype, type] :
       {std::pair{DType::f8e4m3, "__nv_fp8_e4m3"}, {DType::f8e5m2, "__nv_fp8_e5m2"}}) {
    Elementwise op{"a * b + a",
                   [](Number a, Number b) { return a * b + a; },
                   {Style::uniform, Style::small_integers, Style::extremes},
                   dtype,
                   type};
    const CheckResult right = op.run({});
    EXPECT_TRUE(right.ok()) << right.summary;
    op.expression = "float(T(a * b)) + a";
    EXPECT_FALSE(op.run({}).ok());
    op.formula = [dtype](Number a, Number b) { return convert(a * b, dtype) + a; };
    EXPECT_TRUE(op.run({}).ok());
  }
}

/// Whether a kernel that sums subnormal numbers by `body` conforms, with nothing declared.
bool faint_sum_conforms(const std::string& body) {
  const auto formula = [](Formula& f) {
    const Numbers x = f.input("x"), y = f.output("y", {1});
    y[0] = x[0] + x[1];
  };
  const auto generate = [](Draw& draw) {
    return Case{
        .inputs = {{"x", Tensor::of(DType::f32, {2}, {draw.pick({0x1p-140, 1.0}), 0x1p-141})}}};
  };
  const auto forward = [](Call& call) {
    call.launch("sum", {}, call.output("y", Tensor::zeros(DType::f32, {1})), call.input("x"));
  };
  const testing::Scratch scratch;
  return check({scratch.write("sum.cu",
                              "__global__ void sum(float* y, const float* x) {" + body + "}"),
                forward},
               {"faint", formula, generate}, {.out = scratch.path()})
      .ok();
}

TEST(Profiles, AtomicsMayFlushWithoutADeclarationAndNothingElseMay) {
  EXPECT_TRUE(faint_sum_conforms("atomicAdd(y, x[0]); atomicAdd(y, x[1]);"));
  EXPECT_FALSE(faint_sum_conforms("*y = x[0] < 1e-38f ? 0 : x[0] + x[1];"));
}

}  // namespace
}  // namespace adjudge
