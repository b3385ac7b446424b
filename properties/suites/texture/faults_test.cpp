// The catalogue's texture faults. Those with a letter and a number come from other projects'
// history.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kSample = "texture/sample.cuh";
constexpr const char* kAddress = "texture/address.cuh";
constexpr const char* kSlope = "gradient[axis] = slope * sampler.axes[axis].scale;";
constexpr const char* kRamp = "texture.sample/1d.f32x1.linear.border/";

/// Only generated, inexact cases of the plain linear configuration with this many dimensions.
std::string random_cases(int dims) {
  return "texture.sample/" + std::to_string(dims) + "d.f32x1.linear.border/random";
}

Fault slightly_off(int dims) {
  return {"one_part_in_100000_" + std::to_string(dims) + "d",
          {{kSample, kSlope, std::string(kSlope) + " gradient[axis] *= 1.00001F;"}},
          {random_cases(dims)}};
}

std::vector<Fault> faults() {
  const Edit x01{
      kSample, kSlope,
      std::string(kSlope) +
          " if (cell.taps[axis].lower < 0 || cell.taps[axis].upper < 0) gradient[axis] = 0;"};
  return {
      {"finer_level_has_the_weight_of_the_coarser",
       {{"texture/mipmap.cuh", "weight = 1 - fraction;", "weight = fraction;"}},
       {"texture.sample_lod/1d.f32x1.linear/random/typical"}},
      {"X01_no_slope_in_the_border_half_texel", {x01}, {kRamp}, 5, "the border (0)"},
      {"X01_in_three_dimensions", {x01}, {random_cases(3)}, 7},
      {"X02_no_scale_under_normalized_coordinates",
       {{kSample, kSlope, "gradient[axis] = slope;"}},
       {"texture.sample/2d.f32x1.linear.wrap.normalized/random"},
       12},
      {"X03_closest_has_the_linear_gradient",
       {{"texture/entries.cuh", "if (Linear && slopes", "if (slopes"},
        {"texture/entries.cuh", "samples.sampler, cell, seed)",
         "samples.sampler, Cell<Dims, true>(samples.sampler, load_row<Dims>(samples.coords, row)), "
         "seed)"}},
       {"*/1d.f32x1.closest.clamp/boundary/closest-zero-grad"},
       3,
       "expected 0"},
      {"T01_missing_neighbour_reads_as_zero",
       {{kAddress, "texel_of(upper, axis)",
         "position == axis.size - 1 ? kOutside : texel_of(upper, axis)"}},
       {"*/1d.f32x1.linear.mirror.normalized/boundary/last-centre"},
       3},
      {"T02_next_index_overflows",
       {{kAddress, "if (lies_in(index, axis.size - 1))",
         "if (index >= 0 && static_cast<int>(index + 1U) < axis.size)"}},
       {"texture.sample/2d.f32x1.linear.border/random/far"},
       0,
       "out-of-bounds"},
      {"T06_offsets_in_32_bits",
       {{"texture/fetch.cuh", "Offset offset = 0;", "int offset = 0;"}},
       {"*/2d*/boundary/far-texels"}},
      {"T10_no_coordinate_adjoint",
       {{kSample, kSlope, "gradient[axis] = 0 * slope;"}},
       {random_cases(1)},
       5},
      slightly_off(1),
      slightly_off(2),
      slightly_off(3),
      {"gradient_replaced_not_added",
       {{"common/rows.cuh", "values[i] += from[i * rows.column_stride];", "(void)from;"}},
       {std::string(kRamp) + "laws"}},
      {"plain_add_for_an_atomic",
       {{"texture/scatter.cuh",
         "atomicAdd(to + channel * gradient.channel_stride, values[channel]);",
         "to[channel * gradient.channel_stride] += values[channel];"}},
       {random_cases(1)}},
      {"last_sample_not_written",
       {{"texture/entries.cuh", "store_row(dense_if<Dense, Channels>(out), row, sample<",
         "if (row + 1 < samples.count) store_row(dense_if<Dense, Channels>(out), row, sample<"}},
       {random_cases(1)},
       0,
       "poison"},
      {"stride_ignored",
       {{"common/rows.cuh", "return load_vector<N>(rows.data + row * rows.row_stride,",
         "return load_vector<N>(rows.data + row * N,"}},
       {std::string(kRamp) + "laws/views"}},
      {"seed_cleared",
       {{"texture/entries.cuh", "if (gradients.texels.data != nullptr)",
         "const_cast<float*>(gradients.seeds.data)[row * gradients.seeds.row_stride] = 0; if "
         "(gradients.texels.data != nullptr)"}},
       {random_cases(1)},
       0,
       "the seed was changed"},
      {"unwanted_gradient_written",
       {{"texture/entries.cuh", "if (gradients.texels.data != nullptr)", ""}},
       {std::string(kRamp) + "laws/subsets"}},
      {"one_pass_of_the_grid",
       {{"common/warp.cuh", "item < count; item += stride)",
         "item < count; item += count + stride)"}},
       {std::string(kRamp) + "laws/launch-shape"}},
  };
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Texture, PlantedFault, ::testing::ValuesIn(faults()),
                         ::testing::PrintToStringParamName());

}  // namespace adjudge::testing
