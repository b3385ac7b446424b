// Faults of random numbers and noise that the gate must catch.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::vector<Fault> random_faults() {
  constexpr const char* kDraws = "random/draws.cuh";
  constexpr const char* kNoise = "random/noise.cuh";
  return {
      {"UniformFloatReachesOne",
       {{kDraws, "static_cast<float>(randu(state) >> 8) * 0x1p-24F",
         "static_cast<float>(randu(state)) * 0x1p-32F"}},
       {"random.randf/unit/boundary/extreme-draws"},
       1},
      {"StateIsNotAdvanced",
       {{kDraws, "return state = pcg(state);", "return pcg(state);"}},
       {"random.randu/all/random/typical"},
       1,
       "next"},
      {"NormalTakesTheLogarithmOfZero",
       {{kDraws, "randf(state) + 5.96e-8F", "randf(state)"}},
       {"random.randn/f32/boundary/extreme-draws"},
       1},
      {"PoissonAcceptsNegativeCandidatesAsZero",
       {{kDraws, "::floorf((2 * a / margin + b) * u + lam + 0.43F)",
         "::fmaxf(::floorf((2 * a / margin + b) * u + lam + 0.43F), 0)"}},
       {"random.poisson/f32/random"},
       2},
      {"SearchPassesAnEqualEntry",
       {{kDraws, "cdf[bin] < drawn", "cdf[bin] <= drawn"}},
       {"random.sample_cdf/f32/random/edges"}},
      {"NegativeCoordinatesTruncate",
       {{kNoise, "::floorf(math::component", "::truncf(math::component"}},
       {"random.noise/1d/random/typical"},
       2},
      {"UpperCornerDoesNotWrap",
       {{kNoise, "upper = (lower + 1) % period[axis];", "upper = lower + 1;"}},
       {"random.pnoise/2d/random/typical"},
       5},
      {"CurlAdjointOmitsTheFrequency",
       {{kNoise, "along.gradient * (weight[0] * frequency[0])", "along.gradient * weight[0]"}},
       {"random.curlnoise/2d/random/typical"},
       6,
       "d xy"},
  };
}

INSTANTIATE_TEST_SUITE_P(Random, PlantedFault, ::testing::ValuesIn(random_faults()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace adjudge::testing
