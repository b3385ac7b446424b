// Faults that gathers, scatters, scans and sorts are prone to.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

constexpr const char* kPlaces = "tile/places.cuh";
constexpr const char* kMoves = "tile/moves.cuh";
constexpr const char* kOrder = "tile/order.cuh";

std::vector<Fault> move_faults() {
  return {
      {"ragged_edge_one_too_far",
       {{kPlaces, "(!kIsArray || position < limit)", "(position <= limit)"}},
       {"tile.load/f32/random/typical"}},
      {"far_offsets_in_32_bits",
       {{kPlaces, "return {data + offset,", "return {data + static_cast<int>(offset),"}},
       {"tile.load/f32/far"},
       0,
       "out-of-bounds"},
      {"minus_one_reads_the_last_row",
       {{kPlaces, "kIsArray ? origin + given :", "false ? origin :"}},
       {"tile.load_indexed/f32/boundary/minus-one"}},
      {"mask_ignored",
       {{kPlaces, "placement.mask.data != nullptr &&", "false &&"}},
       {"tile.scatter_add/f32/boundary/all-masked"}},
      {"overwritten_elements_keep_their_gradient",
       {{kMoves, "if constexpr (A == Action::write) seed = T{};", ""}},
       {"tile.assign/f32/exact"}},
      {"every_tie_takes_the_seed",
       {{kMoves, "program::atomic::exchange(&seed, T{})", "seed"}},
       {"atomic.min/f32/boundary/tickets"}},
      {"a_warp_shares_one_ticket",
       {{kMoves, "*record = found;", "*record = __shfl_sync(__activemask(), found, 0);"}},
       {"atomic.add/f32/boundary/tickets"},
       0,
       "old["},
      {"negative_floats_ordered_as_integers",
       {{kMoves, "bits >= 0 ?", "true ?"}},
       {"atomic.max/f32/exact"}},
      {"scan_overwrites_what_others_read",
       {{kOrder, "total); __syncthreads(); if (joins)", "total); if (joins)"}},
       {"tile.scan_inclusive/f32/exact/ties"},
       0,
       "race"},
      {"sort_only_for_powers_of_two",
       {{kOrder, "half < count", "2 * half <= count"}},
       {"tile.sort/f32/exact/monotonic"}},
      {"equal_keys_lose_a_value",
       {{"tile/order_entries.cuh", "if (!(high < low)) return;",
         "if (high == low) value.data[i] = value.data[j]; if (!(high < low)) return;"}},
       {"tile.sort/f32/boundary/all-equal"},
       0,
       "moved["},
  };
}

INSTANTIATE_TEST_SUITE_P(Moves, PlantedFault, ::testing::ValuesIn(move_faults()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace adjudge::testing
