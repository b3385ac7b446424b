// The faults that the gate must catch in the pivoted factorisations, the Fourier transforms and the
// blocked adjoint.
#include <gmock/gmock.h>

#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::vector<Fault> factor_faults() {
  constexpr const char* kEntries = "tile/factor_entries.cuh";
  return {
      {"fft_adjoint_conjugated",
       {{kEntries, "-transform.sign", "transform.sign"}},
       {"tile.fft/cf32/random/typical", "tile.ifft/cf32/random/typical"}},
      // As a running product of twiddle factors makes it.
      {"fft_twiddle_error_grows_with_the_length",
       {{"tile/fft.cuh", "step * static_cast<T>(k)",
         "step * static_cast<T>(k) * (1 + span * T(1e-7))"}},
       {"tile.fft/cf32/random/impulses"}},
      {"lu_pivots_on_the_signed_value",
       {{"tile/pivoting.cuh", "fabs(element(index))", "fmax(element(index), T(1e-30))"}},
       {"tile.lu/f32/random/dense"}},
      {"lu_adjoint_leaves_the_first_swap",
       {{"tile/pivoting.cuh", "exchange(x(k, column),", "if (k > 0) exchange(x(k, column),"}},
       {"tile.lu/f32/random/dense"}},
      {"ldlt_threshold_of_one_half",
       {{"tile/ldlt.cuh", "0.6403882032022076", "0.5"}},
       {"tile.ldlt/f32/random/dense"}},
      {"blocked_adjoint_drops_the_solution",
       {{"tile/block_cholesky.cuh", "g.template get<T>(row, column) - s", "-s"}},
       {"tile.block_cholesky/f32/random/tiny"}},
  };
}

INSTANTIATE_TEST_SUITE_P(Factors, PlantedFault, ::testing::ValuesIn(factor_faults()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace adjudge::testing
