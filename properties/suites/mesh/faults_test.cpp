// Faults that geometry kernels commonly have.
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::vector<Fault> mesh_faults() {
  constexpr const char* kRays = "mesh/rays.cuh";
  constexpr const char* kPoints = "mesh/points.cuh";
  constexpr const char* kSigns = "mesh/signs.cuh";
  return {
      {"ray_slips_between_boxes",
       {{kRays, "0x1p-20F * (largest_size(start) + mesh.extent)", "0"}},
       {"mesh.query_ray_anyhit/f32/random/watertight"},
       0,
       "got 0   expected 1"},
      {"ray_slips_between_triangles",
       {{kRays, "if (least(w) < 0 && greatest(w) > 0)", "if (least(w) <= 0 && greatest(w) >= 0)"}},
       {"mesh.query_ray/f32/boundary/through-shared-edges"},
       0,
       "and no miss"},
      {"direction_gradient_lacks_t",
       {{kRays, "adj_dir += g * hit.t;", "adj_dir += g;"}},
       {"mesh.query_ray/f32/boundary/through-shared-edges"}},
      {"weights_of_another_face",
       {{kPoints, "if (rank >= best) return;",
         "if (rank >> 32 == best >> 32) best = rank;"
         "if (rank >= best) return;"}},
       {"mesh.query_point_no_sign/f32/random/lattice"}},
      {"vertices_do_not_tilt_the_face",
       {{kPoints, "height * dot(slopes[k], g) - g * w[k]", "-g * w[k]"}},
       {"mesh.query_point_no_sign/f32/boundary/seven-regions"},
       0,
       "d points"},
      {"normals_not_weighted_by_angle",
       {{kSigns, "first == last ? upper_angle(area, dot(t[1] - t[0], t[2] - t[0])) : 1", "1"}},
       {"mesh.query_point_sign_normal/f32/random/typical",
        "mesh.query_point_sign_normal/f32/random/sign-verge"}},
      {"winding_number_ignores_the_rim",
       {{kSigns, "crossings - curtains * (1 / kTurn)", "crossings"}},
       {"mesh.query_point_sign_winding_number/f32/boundary/under-the-rim"}},
      {"segment_not_clamped_again",
       {{"mesh/pairs.cuh", "if (t == 0 || t == 1)", "if (by_second == 0)"}},
       {"mesh.closest_point_edge_edge/f32/boundary/parallel"}},
  };
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Mesh, PlantedFault, ::testing::ValuesIn(mesh_faults()),
                         ::testing::PrintToStringParamName());

}  // namespace adjudge::testing
