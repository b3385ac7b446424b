// The catalogue's tile faults. Those with a letter and a number come from other projects' history.
#include <gmock/gmock.h>

#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kMatmul = "tile/matmul.cuh";
constexpr const char* kCholesky = "tile/cholesky.cuh";
constexpr const char* kTypical = "tile.matmul/f32/random/typical";

const Edit kAlwaysScale{kMatmul, "overwrites = is_zero(beta);", "overwrites = false;"};

const Fault kM04{"M04_no_barrier_before_scaling_the_gradient",
                 {{kMatmul, "__syncthreads(); // Both products", "// Both products"}},
                 {"tile.matmul/f32/laws/launch-shape"},
                 0,
                 "race"};

const Fault kC03{
    "C03_pivot_overwritten_while_others_read_it",
    {{kCholesky, "if (threadIdx.x == 0) a(j, j) = root;", ""},
     {kCholesky, "const int rest =", "if (threadIdx.x == 0) a(j, j) = root; const int rest ="}},
    {"tile.cholesky/f32/random/several-warps"},
    0,
    "race"};

std::vector<Fault> faults() {
  return {
      {"M01_returning_form_scales_its_uninitialised_output", {kAlwaysScale}, {kTypical}, 5},
      {"M02_copies_ignore_the_row_pitch",
       {{"tile/transfer.cuh", "from.address(row, chunk * kChunk<T>)",
         "from.address(0, row * tile.columns + chunk * kChunk<T>)"}},
       {"tile.matmul/f32/exact/layouts"}},
      {"M02_views_of_a_tile_ignore_its_pitch",
       {{"tile/tile.cuh", "height, width, row_stride, column_stride}",
         "height, width, width < columns && column_stride == 1 && row_stride > width ? width : "
         "row_stride, column_stride}"}},
       {"tile.matmul/f16/boundary/repeated-accumulation"}},
      {"M03_gradients_are_replaced",
       {{"tile/global.cuh", "get<T>(row, column) + value", "value"}},
       {"tile.matmul/f32/laws/accumulate"},
       5},
      kM04,
      {"M05_old_output_scaled_at_beta_zero",
       {kAlwaysScale, {"tile/matmul_entries.cuh", "if (!is_zero(beta))", "if (product.c.data)"}},
       {"tile.matmul/f32/random/non-finite"},
       5,
       "got nan"},
      kC03,
      {"R01_idle_warps_contribute",
       {{"tile/reduce.cuh", "min(tile.rows * tile.columns, static_cast<int>(blockDim.x))",
         "blockDim.x"}},
       {"tile.min/f32/exact"},
       2,
       "got 0"},
      {"X06_gradient_scaled_before_the_products",
       {{kMatmul, "Sum dalpha{};",
         "Sum dalpha{}; for_each_element(g.rows, g.columns, [&](int i, int j) { g(i, j) *= beta; "
         "});"
         "__syncthreads(); beta = 1;"}},
       {kTypical},
       5},
      {"X07_adjoint_without_alpha",
       {{kMatmul, "factor = conjugate(alpha);", "factor = {1};"}},
       {kTypical},
       5},
      {"L03_byte_offsets_in_32_bits",
       {{"tile/global.cuh", "static_cast<Stored*>(data) + offset(row, column)",
         "(Stored*)((char*)data + (int)(offset(row, column) * sizeof(Stored)))"}},
       {"tile.matmul/f32/far", "tile.sum/f32/far"},
       0,
       "out-of-bounds"},
      {"f32_quietly_in_tf32",
       {{kMatmul, "kIs16Bit<T> || P == Precision::tf32", "kIs16Bit<T> || kSame<T, float>"}},
       {kTypical},
       5,
       "a [1,1,1] times b [1,1,1]"},
      {"adjoint_without_the_conjugate",
       {{kMatmul, "<P, Conjugate::a>", "<P, Conjugate::neither>"}},
       {"tile.matmul/cf32/random/typical"},
       10},
      {"blocks_from_256_on_keep_their_shares",
       {{"tile/matmul_entries.cuh", "threadIdx.x != 0", "threadIdx.x != blockIdx.x / 256 * 256"}},
       {"tile.matmul/f32/boundary/large-batch"}},
      {"copies_not_awaited",
       {{"tile/transfer.cuh", "\"cp.async.wait_all;\"", "\"\""}},
       {"tile.sum/f32/random/typical"}},
      {"negative_pivot_in_silence",
       {{kCholesky, "pivot = a(j, j);", "pivot = fabs(a(j, j));"}},
       {"tile.cholesky/f32/random/no-answer"},
       0,
       "no answer exists"},
      {"solve_off_by_one_part_in_100000",
       {{"tile/solve.cuh", "value / l(row, row)", "value / l(row, row) * T(1.00001)"}},
       {"tile.upper_solve/f32/random/ill-conditioned"},
       2},
  };
}

INSTANTIATE_TEST_SUITE_P(Tile, PlantedFault, ::testing::ValuesIn(faults()),
                         ::testing::PrintToStringParamName());

// A race is found from the order of accesses, so no seed or schedule can hide it.
TEST(TileRaces, AreCaughtOnEveryRun) {
  for (const Fault& fault : {kM04, kC03}) {
    const Scratch scratch;
    const std::string kernels = changed_kernels(scratch, fault.edits);
    for (int seed = 1; seed <= 5; ++seed) {
      const Gate gate(
          {fault.patterns.front(), "--kernels", kernels, "--seed", std::to_string(seed)});
      EXPECT_EQ(gate.finished().status, 1) << fault.name << ", seed " << seed;
      EXPECT_THAT(gate.finished().out, ::testing::HasSubstr("race"))
          << fault.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace adjudge::testing
