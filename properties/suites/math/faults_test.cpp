// The catalogue's math faults, and others of their kinds.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::vector<Fault> math_faults() {
  constexpr const char* kOperators = "math/arithmetic.cuh";
  constexpr const char* kSelection = "math/selection.cuh";
  const Edit b01{kOperators, "plain::times(by_a, plain::over(spread(a), spread(b)))",
                 "(kCount<A> < kCount<B> ? plain::over(plain::over(spread(b), spread(a)), g) "
                 ": plain::times(by_a, plain::over(spread(a), spread(b))))"};
  const Edit b04{kSelection, "kGreatest ? ::fmax(x, y) : ::fmin(x, y)",
                 "(kGreatest ? x > y : x < y) ? x : y"};
  // Keeps 11 bits of one term of a factorisation's gradient.
  const auto cut = [](const std::string& term) {
    return Edit{"math/factors.cuh", term, "with_bits_of<W>(bits_of(W(" + term + ")) >> 13 << 13)"};
  };
  const auto cut_in = [&](const char* name, const char* builtin, const std::string& term) {
    return Fault{name,
                 {cut(term)},
                 {std::string(builtin) + "/f32.mat3x3/random/one-f*"},
                 9,
                 "gradient of A"};
  };
  return {
      {"B01_scalar_over_vector", {b01}, {"math.div/*/boundary/scalar-over-vector"}, 4, "div(a = "},
      {"B01_in_generated_cases", {b01}, {"math.div/f32.scalar-quat/random/typical"}, 5},
      {"B04_nan_wins_by_position", {b04}, {"math.m[ia][nx]/*/boundary/nan-second"}, 2, "nan"},
      {"B04_in_generated_cases", {b04}, {"math.max/f32.scalar-scalar/random/non-finite"}, 2},
      {"B04_among_components_and_gradients",
       {{kSelection, "a == a && !(kGreatest ? a <= b : a >= b)", "kGreatest ? a > b : a < b"}},
       {"math.min/f32.vec3/random/non-finite", "math.min/f32.scalar-scalar/random/non-finite"},
       3},
      {"RemainderHasNoGradientByItsDivisor",
       {{kOperators, "::copysign(whole, ratio)", "0"}},
       {"math.mod/*/boundary/seven-by-two"},
       2},
      {"AdjointReplacesItsGradient",
       {{"math/vector.cuh", "adj_b += a * g;", "adj_b = a * g;"}},
       {"math.dot/f32.vec3-vec3/laws"},
       6},
      {"InverseAdjointIsTransposed",
       {{"math/matrix.cuh", "plain::product(plain::product(back, g), back)",
         "plain::transpose(plain::product(plain::product(back, g), back))"}},
       {"math.inverse/f32.mat2x2/random/typical"},
       4},
      {"LengthOverflowsOnTheWay",
       {{"math/vector.cuh", "evaluate<3>([](auto a) { return plain::length(a); }, a)",
         "ScalarOf<X>(plain::length(widen(a)))"}},
       {"math.length/f32.vec3/random/scales"},
       3},
      {"SlerpLosesItsGradientBetweenEqualEnds",
       {{"math/quaternion.cuh", "t * reciprocal(step.cosine)", "t * 0"}},
       {"math.quat_slerp/f32.quat-quat-scalar/random/degenerate"},
       9},
      {"JacobiStopsAfterOneSweep",
       {{"math/factors.cuh", "kMostSweeps = 10", "kMostSweeps = 1"}},
       {"math.eig3/f32.mat3x3/random/typical"},
       9,
       "Q diag(d) Q^T - A"},
      {"GradientIsOfOtherEigenvectors",
       {{"math/factors.cuh", "g_q, g_d, g_q)", "-g_q, g_d, g_q)"}},
       {"math.eig3/f32.mat3x3/random/typical"},
       9,
       "gradient of A"},
      cut_in("SvdGapTermHas11Bits", "math.svd3", "over(left + right, f.values[q] - f.values[p])"),
      cut_in("SvdSumTermHas11Bits", "math.svd3", "over(left - right, f.values[q] + f.values[p])"),
      cut_in("EigProductHas11Bits", "math.eig3", "f.left(i, k) * middle(k, j)"),
  };
}

INSTANTIATE_TEST_SUITE_P(Math, PlantedFault, ::testing::ValuesIn(math_faults()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace adjudge::testing
