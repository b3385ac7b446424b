// Faults in norms, softmax and losses that only some data or a sharp bound shows. Each fails, and
// its right twin passes, whether the formula is spelled out or uses a primitive.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "api/op.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

/// One warp takes each row.
constexpr const char* kRowKernels = R"(
#ifndef EPS
#define EPS 1e-5f
#endif
#ifndef GAIN
#define GAIN 1
#endif
#ifndef FIRST_MAX
#define FIRST_MAX minus_infinity
#endif
#define EACH for (int i = threadIdx.x; i < n; i += 32)
#define ROW(pointer) pointer += blockIdx.x * n
#define minus_infinity __int_as_float(0xff800000)
__device__ float other(float x, int lane) { return __shfl_xor_sync(~0u, x, lane); }
__device__ float total(float x) {
  for (int lane = 16; lane > 0; lane /= 2) x += other(x, lane);
  return x;
}
__device__ float2 moments(const float* x, int n) {
  float mean = 0, squares = 0;
#ifdef WELFORD
  float count = 0;
  EACH {
    const float step = x[i] - mean;
    mean += step / ++count;
    squares += step * (x[i] - mean);
  }
  for (int lane = 16; lane > 0; lane /= 2) {
    const float more = other(count, lane), step = other(mean, lane) - mean;
    const float share = more / fmaxf(count + more, 1);
    squares += other(squares, lane) + step * step * count * share;
    mean += step * share;
    count += more;
  }
  return {__shfl_sync(~0u, mean, 0), __shfl_sync(~0u, squares, 0) / n};
#else
  EACH mean += x[i];
  mean = total(mean) / n;
#ifdef MEAN_OF_SQUARES
  EACH squares += x[i] * x[i];
  return {mean, fmaxf(total(squares) / n - mean * mean, 0)};
#else
  EACH squares += (x[i] - mean) * (x[i] - mean);
  return {mean, total(squares) / n};
#endif
#endif
}
__global__ void normalize(float* y, const float* x, int n) {
  ROW(x), ROW(y);
  const float2 m = moments(x, n);
  EACH y[i] = (x[i] - m.x) * (1 / sqrtf(m.y + EPS));
}
__global__ void normalize_back(float* dx, const float* g, const float* x, int n) {
  ROW(x), ROW(g), ROW(dx);
  const float2 m = moments(x, n);
  const float r = 1 / sqrtf(m.y + EPS);
  float plain = 0, along = 0;
  EACH plain += g[i], along += g[i] * ((x[i] - m.x) * r);
  plain = total(plain) / n, along = total(along) / n;
  EACH dx[i] += (g[i] - plain - (x[i] - m.x) * r * along) * r * GAIN;
}
__device__ float rstd(const float* x, int n) {
  float squares = 0;
  EACH squares += x[i] * x[i];
  return rsqrtf(total(squares) / n + EPS);
}
__global__ void rms(float* y, const float* x, int n) {
  ROW(x), ROW(y);
  const float r = rstd(x, n);
  EACH y[i] = x[i] * r;
}
__global__ void rms_back(float* dx, const float* g, const float* x, int n) {
  ROW(x), ROW(g), ROW(dx);
  const float r = rstd(x, n);
  float along = 0;
  EACH along += g[i] * (x[i] * r);
  along = total(along) / n;
  EACH dx[i] += r * (g[i] - x[i] * r * along) * GAIN;
}
/// The maximum, and the sum of exp(x - maximum).
__device__ float2 mass(const float* x, int n) {
  float top = FIRST_MAX, sum = 0;
#ifdef ONLINE
  const auto join = [&](float their_top, float their_sum) {
    const float both = fmaxf(top, their_top);
#ifndef UNGUARDED
    if (both == minus_infinity) return;
#endif
    sum = sum * expf(top - both) + their_sum * expf(their_top - both);
    top = both;
  };
  EACH join(x[i], 1);
  for (int lane = 16; lane > 0; lane /= 2) join(other(top, lane), other(sum, lane));
  return {top, sum};
#else
  EACH top = fmaxf(top, x[i]);
  for (int lane = 16; lane > 0; lane /= 2) top = fmaxf(top, other(top, lane));
  EACH sum += expf(x[i] - top);
  return {top, total(sum)};
#endif
}
__global__ void softmax(float* y, const float* x, int n) {
  ROW(x), ROW(y);
  const float2 m = mass(x, n);
  EACH y[i] = expf(x[i] - m.x) / m.y * GAIN;
}
__global__ void softmax_back(float* dx, const float* g, const float* x, int n) {
  ROW(x), ROW(g), ROW(dx);
  const float2 m = mass(x, n);
  float along = 0;
  EACH along += g[i] * (expf(x[i] - m.x) / m.y);
  along = total(along);
  EACH dx[i] += expf(x[i] - m.x) / m.y * (g[i] - along);
}
// The class of row r is r % n.
__global__ void loss(float* y, const float* x, int n) {
  ROW(x);
  const float2 m = mass(x, n);
  if (threadIdx.x == 0) y[blockIdx.x] = m.x + logf(m.y) - x[blockIdx.x % n];
}
__global__ void loss_back(float* dx, const float* g, const float* x, int n) {
  ROW(x), ROW(dx);
  const float2 m = mass(x, n);
  EACH dx[i] += g[blockIdx.x] * (expf(x[i] - m.x) / m.y - (i == blockIdx.x % n)) * GAIN;
})";

/// The parameter says whether formulas use the primitives.
class Rows : public ::testing::TestWithParam<bool> {
 protected:
  static Numbers normalized(const Numbers& x) {
    if (GetParam()) return x.normalize(1e-5);
    const Numbers y("y", x.shape());
    const int n = x.extent(1);
    for (int row = 0; row < x.extent(0); ++row) {
      Number mean, squares;
      for (int i = 0; i < n; ++i) mean += x(row, i);
      mean /= n;
      for (int i = 0; i < n; ++i) y(row, i) = x(row, i) - mean;
      for (int i = 0; i < n; ++i) squares += y(row, i) * y(row, i);
      const Number rstd = 1 / sqrt(squares / n + 1e-5);
      for (int i = 0; i < n; ++i) y(row, i) *= rstd;
    }
    return y;
  }

  /// The softmax, or with `loss` the cross entropy.
  static Numbers of_scores(const Numbers& x, bool loss) {
    const int n = x.extent(1);
    const Numbers y("y", x.shape()), classes("classes", {x.extent(0)});
    for (int row = 0; row < classes.count(); ++row) classes[row] = row % n;
    if (GetParam()) return loss ? x.cross_entropy(classes) : x.softmax();
    const Numbers losses("losses", classes.shape());
    for (int row = 0; row < x.extent(0); ++row) {
      Number top = x(row, 0), sum;
      for (int i = 1; i < n; ++i) top = max(top, x(row, i));
      for (int i = 0; i < n; ++i) sum += y(row, i) = exp(x(row, i) - top);
      for (int i = 0; i < n && !loss; ++i) y(row, i) /= sum;
      if (loss) losses[row] = top + log(sum) - x(row, row % n);
    }
    return loss ? losses : y;
  }

  CheckResult run(const std::string& entry, std::vector<std::string> options, uint64_t seed = 1) {
    const auto formula = [entry](Formula& f) {
      const Numbers x = f.input("x");
      f.output("y", entry == "normalize" ? normalized(x)
                    : entry == "rms"     ? x.rms_norm(1e-5)
                                         : of_scores(x, entry == "loss"));
    };
    const auto generate = [&](Draw& draw) {
      Random random = draw.stream();
      const Shape shape{draw.integer(1, rows_), draw.integer(narrowest_, widest_)};
      return Case{.inputs = {{"x", make_tensor(random, DType::f32, shape, draw.pick(styles_))}}};
    };
    const Launcher forward = [&](Call& call) {
      const DeviceArray x = call.input("x");
      call.launch(entry, {{x.extent(0)}, {32}}, call.output("y"), x, x.extent(1));
    };
    const Launcher adjoint = [&](Call& call) {
      const DeviceArray x = call.input("x");
      call.launch(entry + "_back", {{x.extent(0)}, {32}}, call.gradient("x"), call.seed("y"), x,
                  x.extent(1));
    };
    return check({.source = source_,
                  .forward = forward,
                  .adjoint = has_adjoint_ ? adjoint : nullptr,
                  .options = std::move(options)},
                 {.name = entry, .reference = formula, .generate = generate, .cases = cases_},
                 {.seed = seed, .jobs = 1, .out = scratch_.path()});
  }
  void expect_right(const std::string& entry, const std::vector<std::string>& options = {}) {
    const char* seeds = std::getenv("ADJUDGE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
    for (int seed = seeds == nullptr ? 1 : std::stoi(seeds); seed > 0; --seed) {
      const CheckResult result = run(entry, options, seed);
      EXPECT_TRUE(result.ok()) << fmt::format("{}\n", fmt::join(options, " ")) << result.summary;
    }
  }
  bool fails(const std::string& entry, const std::vector<std::string>& options) {
    return !run(entry, options).failures.empty();
  }
  /// Few cases, of one row.
  void widen(int64_t width, std::vector<Style> styles, int cases) {
    rows_ = 1;
    narrowest_ = widest_ = width;
    styles_ = std::move(styles);
    cases_ = cases;
  }

  testing::Scratch scratch_;
  std::filesystem::path source_ = scratch_.write("rows.cu", kRowKernels);
  int64_t rows_ = 4;
  int64_t narrowest_ = 1;
  int64_t widest_ = 80;
  int cases_ = 40;
  bool has_adjoint_ = true;
  std::vector<Style> styles_{Style::small_integers, Style::uniform,         Style::positive,
                             Style::sparse,         Style::nearly_constant, Style::scaled,
                             Style::mixed_scales};
};

INSTANTIATE_TEST_SUITE_P(, Rows, ::testing::Bool(),
                         [](const auto& with) { return with.param ? "Primitives" : "SpelledOut"; });

TEST_P(Rows, AVarianceMayTakeTwoPassesOrWelfordsMethod) {
  expect_right("normalize");
  expect_right("normalize", {"-DWELFORD"});
}

TEST_P(Rows, TheMeanOfSquaresFailsOnAWideRow) {
  widen(768, {Style::nearly_constant}, 8);
  has_adjoint_ = false;
  expect_right("normalize", {"-DWELFORD"});
  EXPECT_TRUE(fails("normalize", {"-DMEAN_OF_SQUARES"}));
}

TEST_P(Rows, AWideNormShowsAWrongEpsilonAndAGradientThatIsSlightlyOff) {
  // Welford's method rounds for zeros too, so a primitive is sharpest where eps hides the variance.
  widen(4096, {GetParam() ? Style::faint : Style::sparse}, 4);
  expect_right("normalize");
  EXPECT_TRUE(fails("normalize", {"-DGAIN=1.0001f"}));
  has_adjoint_ = false;
  EXPECT_TRUE(fails("normalize", {"-DEPS=1e-6f"}));
}

TEST_P(Rows, ALongSoftmaxIsSharpOnAPeakedRow) {
  widen(8192, {Style::peaked}, 1);
  has_adjoint_ = false;
  EXPECT_LT(run("softmax", {}).sharpness.at("y").best, 1e-5);
  expect_right("softmax", {"-DONLINE"});
  EXPECT_TRUE(fails("softmax", {"-DGAIN=1.00002f"}));
}

TEST_P(Rows, ARunningMaximumMustStartAtMinusInfinityAndSurviveAMask) {
  narrowest_ = 2;
  has_adjoint_ = false;
  styles_ = {Style::uniform, Style::scaled};
  EXPECT_TRUE(fails("loss", {"-DFIRST_MAX=-5e4f"}));
  styles_ = {Style::uniform, Style::masked, Style::far_below_zero};
  narrowest_ = 32;
  expect_right("softmax", {"-DONLINE"});
  styles_ = {Style::uniform, Style::non_finite};
  EXPECT_TRUE(fails("softmax", {"-DONLINE", "-DUNGUARDED"}));
}

TEST_P(Rows, AnAdjointMayTakeTheSeedOutOfItsSum) {
  expect_right("softmax");
  expect_right("loss");
  widest_ = 3;
  cases_ = 200;
  styles_ = {Style::small_integers};
  expect_right("loss");
  EXPECT_TRUE(fails("loss", {"-DGAIN=1.00001f"}));
}

class PrimitiveRows : public Rows {};
INSTANTIATE_TEST_SUITE_P(, PrimitiveRows, ::testing::Values(true));

TEST_P(PrimitiveRows, AnRmsNormShowsAWrongEpsilonAndGradient) {
  expect_right("rms");
  cases_ = 8;
  styles_ = {Style::near_epsilon};
  EXPECT_TRUE(fails("rms", {"-DEPS=1.001e-5f"}));
  EXPECT_TRUE(fails("rms", {"-DGAIN=1.0001f"}));
}

TEST_P(PrimitiveRows, AnOnlineSoftmaxPassesOnAnyData) {
  styles_.insert(styles_.end(), {Style::extremes, Style::non_finite, Style::peaked, Style::masked,
                                 Style::far_below_zero});
  expect_right("softmax", {"-DONLINE"});
  expect_right("loss", {"-DONLINE"});
}

}  // namespace
}  // namespace adjudge
