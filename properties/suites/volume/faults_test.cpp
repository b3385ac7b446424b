// The catalogue's volume faults. Those with a letter and a number come from other projects'
// history.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kSample = "volume/sample.cuh";
constexpr const char* kCell = "volume/cell.cuh";
constexpr const char* kField = "volume/field.cuh";
constexpr const char* kAddToRest = "rest[channel] += shares[corner * C + channel];";

std::vector<Fault> faults() {
  const Edit narrow_rows{"common/rows.cuh", "load_vector<N>(rows.data + row * rows.row_stride,",
                         "load_vector<N>(rows.data + static_cast<int>(row * rows.row_stride),"};
  return {
      {"adjoint_of_a_store_keeps_one_seed",
       {{"volume/entries.cuh", "atomicAdd(gradient + channel, seed[channel])",
         "gradient[channel] = seed[channel]"}},
       {"volume.store/f32x1/random/typical"}},
      {"V01_jacobian_not_transposed",
       {{kSample, "slopes[channel][axis]",
         "slopes[kChannels == 3 ? axis : channel][kChannels == 3 ? channel : axis]"}},
       {"volume.sample/f32x3.linear/random/typical", "*/boundary/jacobian-transpose"},
       15,
       "d uvw"},
      {"X04_transform_adjoint_not_transposed",
       {{"volume/transform.cuh", "{matrix_[0][axis], matrix_[1][axis], matrix_[2][axis]}",
         "matrix_[axis]"}},
       {"volume.index_to_world/f32/random/typical", "volume.world_to_index_dir/f64/random/typical"},
       15,
       "transpose"},
      {"X05_no_mixed_derivatives",
       {{kSample, "if (other == axis) continue;", "continue;"}},
       {"volume.sample_grad/f32x1.linear/random/typical", "*/boundary/mixed-derivatives"},
       13,
       "d uvw"},
      {"rounds_by_adding_a_half",
       {{kCell, "roundf(uvw[axis])", "floorf(uvw[axis] + 0.5F)"}},
       {"volume.sample/f32x1.closest/boundary/ties"},
       8},
      {"f64_differences_pass_through_f32",
       {{kCell, "fma(fractions_[axis], rise,", "fma(fractions_[axis], T(float(rise)),"}},
       {"volume.sample/f64x1.linear/random/typical"}},
      {"one_leaf_assumed_along_z",
       {{kCell, "| ((low.z & 7) == 7) << 2", ""}},
       {"volume.sample/f32x1.linear/random/junction"}},
      {"casts_saturate_beyond_the_index_space",
       {{kCell, "field.readable() && in_index_space()", "field.readable()"}},
       {"volume.sample/f32x1.linear/random/far"}},
      {"stores_change_tiles_and_the_background",
       {{kField, "if (block.step != 0)", "if (block.step != 0 || C != 4)"}},
       {"volume.store/f64x3/boundary/outside-leaves"},
       0,
       "outside the values of its leaves"},
      {"stores_ignore_the_value_type",
       {{kField, "if (!readable()) return;", ""}},
       {"volume.store/i32x1.unchecked"}},
      {"background_gets_no_gradient_of_its_own",
       {{kSample, "if (background.data == nullptr) return;",
         "if (values.data == nullptr || background.data == nullptr) return;"}},
       {"volume.sample_index/f32x1.linear.on_index/laws/subsets"},
       0,
       "d background"},
      {"background_shares_lose_six_bits",
       {{kSample, kAddToRest,
         "rest[channel] += T(__int_as_float(__float_as_int(shares[corner * C + channel]) & "
         "~63));"}},
       {"volume.sample_index/f32x1.linear.on_index/random/typical"},
       0,
       "d background"},
      {"background_shares_of_the_jacobian_lose_seven_bits",
       {{kSample, kAddToRest,
         "rest[channel] += "
         "T(__longlong_as_double(__double_as_longlong(shares[corner * C + channel]) & ~127LL));"}},
       {"volume.sample_grad_index/f64x3.linear.on_index/random/crowded"},
       0,
       "d background"},
      {"absent_gradient_is_written",
       {{kSample, "else if (values.data != nullptr)", "else"}},
       {"volume.sample_index/f32x1.closest.on_index/boundary/only-background"}},
      {"item_offsets_in_32_bits", {narrow_rows}, {"volume.index_to_world/f32/boundary/far-items"}},
      {"value_offsets_in_32_bits",
       {narrow_rows},
       {"volume.sample_index/f32x4.linear.on_index/boundary/far-values"}},
  };
}

INSTANTIATE_TEST_SUITE_P(Volume, PlantedFault, ::testing::ValuesIn(faults()),
                         ::testing::PrintToStringParamName());

// A bound that no right kernel comes near would hide a wrong one.
TEST(VolumeBounds, AreWithinAFactorOf32OfTheWorstError) {
  for (const char* pattern :
       {"volume.sample_index/f32x1.linear.on_index/random/spikes",
        "volume.sample_grad_index/f64x3.linear.on_index/random/spikes",
        "volume.index_to_world/f32/random/typical", "volume.world_to_index/f64/random/typical"}) {
    const std::vector<JsonNode> results = Gate({pattern, "--tier", "full"}).results("pass");
    EXPECT_EQ(results.size(), 2U) << pattern;
    for (const JsonNode& result : results) {
      for (const auto& [name, accuracy] : result.at("tensors").members()) {
        // Here these sum dozens of shares, whose errors mostly cancel.
        if (name == "d background" || name == "d values") continue;
        EXPECT_GE(accuracy.at("max_ratio").number(), 1.0 / 32) << pattern << " " << name;
      }
    }
  }
}

}  // namespace
}  // namespace adjudge::testing
