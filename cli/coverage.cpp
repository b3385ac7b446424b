#include "cli/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/io/json.hpp"
#include "core/io/text.hpp"
#include "core/ops/op.hpp"

namespace adjudge::cli {
namespace {

constexpr std::string_view kRegistryVersion = "1.17.0";

struct WarpGroup {
  std::string_view name;
  std::string_view builtins;
};

/// Every builtin that Warp documents. A test holds this against the installed registry.
constexpr WarpGroup kRegistry[] = {
    {"Scalar Math",
     "abs acos asin atan atan2 cbrt ceil clamp copysign cos cosh degrees erf erfc erfcinv erfinv "
     "exp floor frac isfinite isinf isnan log log10 log2 max min nonzero pow radians rint round "
     "sign sin sinh sqrt step tan tanh trunc"},
    {"Vector Math",
     "argmax argmin cross cw_div cw_mul ddot determinant diag dot eig3 get_diag identity inverse "
     "inverse_approx length length_sq matrix matrix_from_cols matrix_from_rows norm_huber "
     "norm_l1 norm_l2 norm_pseudo_huber normalize outer qr3 skew smooth_normalize svd2 svd3 "
     "trace transpose vector"},
    {"Quaternion Math",
     "quat_from_axis_angle quat_from_euler quat_from_matrix quat_identity quat_inverse "
     "quat_rotate quat_rotate_inv quat_rpy quat_slerp quat_to_axis_angle quat_to_euler "
     "quat_to_matrix quat_to_rpy quat_twist quat_twist_angle quat_twist_angle_signed quaternion"},
    {"Transformations",
     "transform_compose transform_decompose transform_from_matrix transform_get_rotation "
     "transform_get_translation transform_identity transform_inverse transform_multiply "
     "transform_point transform_set_rotation transform_set_translation transform_to_matrix "
     "transform_vector transformation"},
    {"Spatial Math",
     "spatial_adjoint spatial_bottom spatial_cross spatial_cross_dual spatial_dot spatial_top "
     "spatial_vector transform_twist transform_wrench velocity_at_point"},
    {"Tile Primitives",
     "tile tile_arange tile_argmax tile_argmin tile_assign tile_astype tile_atomic_add "
     "tile_atomic_add_indexed tile_axpy tile_broadcast tile_bvh_query_aabb tile_bvh_query_next "
     "tile_bvh_query_ray tile_cholesky tile_cholesky_inplace tile_cholesky_solve "
     "tile_cholesky_solve_inplace tile_diag_add tile_dot tile_empty tile_extract tile_fft "
     "tile_from_thread tile_full tile_ifft tile_load tile_load_indexed tile_lower_solve "
     "tile_lower_solve_inplace tile_map tile_matmul tile_max tile_mesh_query_aabb "
     "tile_mesh_query_aabb_next tile_min tile_ones tile_query_valid tile_randf tile_randi "
     "tile_reduce tile_reshape tile_scan_exclusive tile_scan_inclusive tile_scan_max_inclusive "
     "tile_scan_min_inclusive tile_scatter_add tile_scatter_masked tile_slice_indexed tile_sort "
     "tile_squeeze tile_stack tile_stack_clear tile_stack_count tile_stack_pop tile_stack_push "
     "tile_store tile_store_indexed tile_sum tile_transpose tile_upper_solve "
     "tile_upper_solve_inplace tile_view tile_zeros untile"},
    {"Geometry",
     "bvh_get_group_root bvh_query_aabb bvh_query_aabb_tiled bvh_query_capsule bvh_query_next "
     "bvh_query_next_tiled bvh_query_ray bvh_query_ray_tiled bvh_query_sphere "
     "closest_point_edge_edge hash_grid_point_id hash_grid_query hash_grid_query_next "
     "intersect_tri_tri mesh_eval_face_normal mesh_eval_position mesh_eval_velocity mesh_get "
     "mesh_get_bvh mesh_get_group_root mesh_get_index mesh_get_point mesh_get_velocity "
     "mesh_query_aabb mesh_query_aabb_next mesh_query_aabb_next_tiled mesh_query_aabb_tiled "
     "mesh_query_furthest_point_no_sign mesh_query_next mesh_query_point "
     "mesh_query_point_no_sign mesh_query_point_sign_normal mesh_query_point_sign_parity "
     "mesh_query_point_sign_winding_number mesh_query_ray mesh_query_ray_anyhit "
     "mesh_query_ray_count_intersections mesh_query_sphere"},
    {"Volumes",
     "volume_index_to_world volume_index_to_world_dir volume_lookup volume_lookup_f "
     "volume_lookup_i volume_lookup_index volume_lookup_v volume_sample volume_sample_f "
     "volume_sample_grad volume_sample_grad_f volume_sample_grad_index volume_sample_i "
     "volume_sample_index volume_sample_v volume_store volume_store_f volume_store_i "
     "volume_store_v volume_voxel_count volume_world_to_index volume_world_to_index_dir"},
    {"Textures", "texture_sample"},
    {"Random",
     "curlnoise noise pnoise poisson rand_init randf randi randn randu sample_cdf "
     "sample_triangle sample_unit_cube sample_unit_disk sample_unit_hemisphere "
     "sample_unit_hemisphere_surface sample_unit_ring sample_unit_sphere "
     "sample_unit_sphere_surface sample_unit_square"},
    {"Utility",
     "array atomic_add atomic_and atomic_cas atomic_exch atomic_max atomic_min atomic_or "
     "atomic_sub atomic_xor block_dim breakpoint cast expect_near len lerp print printf select "
     "smoothstep tid where zeros"},
    {"Other", "lower_bound"},
    {"Operators",
     "add bit_and bit_or bit_xor div div_approx floordiv invert lshift mod mul neg pos rshift "
     "sub unot"},
    {"Code Generation", "static"},
};

struct WarpBuiltin {
  std::string name;
  /// Every op has a reference and a kernel. Null if there is none.
  const Op* op = nullptr;

  bool has_adjoint() const { return op != nullptr && op->has_adjoint(); }
};

/// sin is math.sin, and tile_sum is tile.sum. So are its forms for one type, or in place.
const Op* op_for_builtin(std::string_view builtin) {
  std::string dotted(builtin);
  for (const std::string_view suffix : {"_f", "_v", "_i", "_inplace"}) {
    if (builtin.ends_with(suffix)) dotted.resize(builtin.size() - suffix.size());
  }
  if (const size_t gap = dotted.find('_'); gap != std::string::npos) dotted[gap] = '.';
  const std::string in_math = fmt::format("math.{}", builtin);
  const auto found = std::ranges::find_if(
      all_ops(), [&](const Op& op) { return op.name == in_math || op.name == dotted; });
  return found == all_ops().end() ? nullptr : &*found;
}

std::vector<WarpBuiltin> builtins_in(const WarpGroup& group) {
  std::vector<WarpBuiltin> builtins;
  for (const std::string& name : split(group.builtins, " "))
    builtins.push_back({name, op_for_builtin(name)});
  return builtins;
}

std::string wrapped_names(std::string_view label, const std::vector<std::string>& names) {
  constexpr size_t kWidth = 100;
  std::string text;
  std::string line = fmt::format("  {:<28}", label);
  const size_t indent = line.size();
  for (const std::string& name : names) {
    if (line.size() + name.size() >= kWidth)
      text.append(std::exchange(line, std::string(indent, ' '))).append("\n");
    line.append(" ").append(name);
  }
  return text + line + "\n";
}

}  // namespace

std::string coverage_as_text() {
  constexpr std::string_view kLabels[] = {"reference, kernel, adjoint", "reference, kernel",
                                          "not yet"};
  std::string text;
  size_t totals[3] = {};
  for (const WarpGroup& group : kRegistry) {
    std::map<int, std::vector<std::string>> by_level;
    for (const WarpBuiltin& builtin : builtins_in(group))
      by_level[builtin.has_adjoint() ? 0 : builtin.op != nullptr ? 1 : 2].push_back(builtin.name);
    text += fmt::format("{}\n", group.name);
    for (const auto& [level, names] : by_level) {
      text += wrapped_names(kLabels[level], names);
      totals[level] += names.size();
    }
  }
  return text + fmt::format(
                    "Of the {} builtins of Warp {}, {} have a reference and a kernel, {} of them "
                    "with an adjoint; {} have no op yet.\n",
                    totals[0] + totals[1] + totals[2], kRegistryVersion, totals[0] + totals[1],
                    totals[0], totals[2]);
}

std::string coverage_as_json() {
  Json all = Json::list();
  for (const WarpGroup& group : kRegistry) {
    for (const WarpBuiltin& builtin : builtins_in(group)) {
      const bool has_op = builtin.op != nullptr;
      all.push(Json::object({{"builtin", builtin.name},
                             {"group", group.name},
                             {"op", has_op ? Json(builtin.op->name) : Json()},
                             {"reference", has_op},
                             {"kernel", has_op},
                             {"adjoint", builtin.has_adjoint()}}));
    }
  }
  return all.document({.levels = 1, .spaced = true});
}

}  // namespace adjudge::cli
