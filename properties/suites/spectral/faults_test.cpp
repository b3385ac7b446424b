// The catalogue's spectral faults.
#include "device/launch/cuda_implementation.hpp"
#include "properties/judge/runner.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kArithmetic = "spectral/arithmetic.cuh";
constexpr const char* kPixels = "spectral/pixels.cuh";
constexpr const char* kRange = "spectral/range.cuh";
constexpr const char* kSplitSums = "spectral/split_sums.cuh";

std::string narrow(const char* name) {
  return std::string("spectral.signal/narrow.shared-shared/") + name;
}
std::string wide(const char* name) {
  return std::string("spectral.signal/wide.shared-shared.f64-grads/") + name;
}

/// Gives one sum of a kernel no compensation.
std::vector<Edit> plain_sum(const char* file, const std::string& before, const std::string& after) {
  return {{kArithmetic, "class CompensatedSum {",
           "struct PlainSum { double sum = 0; __device__ void add(double a, double b) { sum += a * "
           "b; } "
           "__device__ double total() const { return sum; } }; class CompensatedSum {"},
          {file, before, after}};
}

std::vector<Fault> faults() {
  const Edit x08{"spectral/exponential.cuh", "Reduced::of(-depths[i])",
                 "Reduced::of(-static_cast<float>(depths[i]))"};
  return {
      {"X08_depth_narrowed_to_f32", {x08}, {narrow("boundary/depth-50")}, 7, "at depth"},
      {"X08_in_generated_cases", {x08}, {narrow("random/typical")}},
      {"X09_no_compensation_over_energies",
       plain_sum(kPixels, "CompensatedSum signal;", "PlainSum signal;"),
       {wide("random/long-spectrum")}},
      {"X09_in_the_paths_gradient",
       plain_sum(kPixels, "Array<CompensatedSum,", "Array<PlainSum,"),
       {wide("random/long-spectrum")}},
      {"X10_pixel_stride_wraps",
       {{"common/warp.cuh", "item < count; item += stride)",
         "item < count; item = static_cast<int>(item + stride))"}},
       {narrow("boundary/2^31-1-pixels")},
       0,
       "out-of-bounds"},
      {"X10_in_the_split_sums_alone",
       {{kSplitSums, "for_each_item(beam.pixels,", "for_each_pixel(beam.pixels,"},
        {kSplitSums, "__device__ inline double& partial(",
         "template <class Body> __device__ void for_each_pixel(int count, Body body) { "
         "for (int p = blockIdx.x * kLanes + threadIdx.x; p < count; p += gridDim.x * kLanes) "
         "body(p); } __device__ inline double& partial("}},
       {narrow("boundary/2^31-1-pixels")},
       0,
       "out-of-bounds"},
      {"row_offsets_in_32_bits",
       {{"spectral/beam.cuh", "rows.data[row * rows.row_stride + column * rows.column_stride]",
         "rows.data[static_cast<int>(row * rows.row_stride + column * rows.column_stride)]"}},
       {"spectral.bin_counts/*/boundary/far-rows"}},
      {"subnormal_transmission_not_flagged",
       {{kRange, "lowered(least, seed) <= kMinNormal", "lowered(least, seed) == 0"}},
       {wide("boundary/lifted-from-735")}},
      {"underflowing_gradient_product_not_flagged",
       {{kSplitSums, ": LastFactor::path", ": LastFactor::none"}},
       {wide("random/underflow")},
       0,
       "flags that must be set: 4"},
      {"faint_seed_gets_no_second_look",
       {{kPixels, "suspect |= is_faint<Model>(seed);", ""}},
       {wide("random/underflow")},
       0,
       "flags that must be set: 4"},
      {"a_zero_factor_flagged_as_underflow",
       {{kRange, "factor == 0 ? least : ", ""}},
       {wide("random/underflow")},
       0,
       "that may be: 0"},
      {"overflow_checked_before_the_narrowing",
       {{kArithmetic, "isfinite(rounded)", "isfinite(value)"}},
       {narrow("random/overflow")},
       0,
       "flags that must be set: 2"},
      {"last_group_left_out",
       {{kSplitSums, "group < partials.groups;", "group < max(1, partials.groups - 1);"}},
       {narrow("boundary/257-pixels")}},
      {"negative_zero_refused",
       {{"spectral/validate.cuh", "|| value >= 0)", "|| !signbit(value))"}},
       {"spectral.validate/f32.nonnegative/"},
       1},
  };
}

INSTANTIATE_TEST_SUITE_P(Spectral, PlantedFault, ::testing::ValuesIn(faults()),
                         ::testing::PrintToStringParamName());

// These need ten thousand pixels to show, so shrinking them would only use up its budget.
TEST(SpectralFaults, X09IsCaughtOverPixelsAndOverGroups) {
  for (const auto& edits : {plain_sum(kSplitSums, "Vector<CompensatedSum,", "Vector<PlainSum,"),
                            std::vector<Edit>{{kSplitSums, "sum + lost", "sum"}}}) {
    const Scratch scratch;
    const auto kernels =
        device::open_cuda(device::open_emulator(), changed_kernels(scratch, edits));
    const auto records = properties::run(
        *kernels, properties::select({wide("random/long-rows")}, properties::Tier::quick), {});
    EXPECT_EQ(records.at(0).verdict, Verdict::fail) << edits.back().after;
    EXPECT_GT(total_of(records.at(0).tensors).max_ratio, 1) << edits.back().after;
  }
}

}  // namespace
}  // namespace adjudge::testing
