// Every builtin that a kernel may call must both compile and have a reference.
#include "core/language/builtins.hpp"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "core/ops/op.hpp"
#include "device/codegen/compiler.hpp"
#include "reference/program/launch.hpp"
#include "testing/errors.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kNoError = "(nothing was thrown)";

constexpr const char* kQueries = R"(j = int(0)
    boxes = wp.bvh_query_aabb(bvh, g, p)
    faces = wp.mesh_query_aabb(mesh, g, p)
    near = wp.hash_grid_query(grid, p, 1.0)
    tiled_boxes = wp.tile_bvh_query_aabb(bvh, g, p)
    tiled_faces = wp.tile_mesh_query_aabb(mesh, g, p)
    )";

/// A kernel's last line, after which every kind of operand is at hand.
std::string source_ending_in(const std::string& line) {
  return R"(import warp as wp
@wp.kernel
def k(x: wp.array[float], n: wp.array[int], tex: wp.Texture1D, f: wp.uint64, v: wp.uint64, i: wp.uint64,
      mesh: wp.uint64, bvh: wp.uint64, grid: wp.uint64):
    p = wp.vec3(x[0])
    g = wp.vec3()
    q = wp.transform()
    t = wp.tile_ones((2, 2), float)
    r = wp.tile_zeros(2, int)
    )" + std::string(line.find("query") == std::string::npos ? "" : kQueries) +
         line + "\n";
}

std::string error_in_compiler(const std::string& line) {
  return testing::message_of(
      [&] { Compiler(source_ending_in(line), "a.py", {.block_size = 2}).compile("k"); });
}

std::string error_in_reference(const std::string& line) {
  Case c{.op = "program.run",
         .params = {{"source", source_ending_in(line)},
                    {"kernel", std::string("k")},
                    {"dim", int64_t{1}},
                    {"tile_block", int64_t{2}},
                    {"samplers", Params::Words{"tex=linear,clamp"}}},
         .inputs = {{"x", Tensor::zeros(DType::f32, {512})},
                    {"n", Tensor::zeros(DType::i32, {1})},
                    {"tex", Tensor::zeros(DType::f32, {2, 1})}}};
  for (const auto& [name, dtype, width] :
       {std::tuple("f.", DType::f32, 1), {"v.", DType::f32, 3}, {"i.", DType::i32, 1}}) {
    c.inputs[name + std::string("ijk")] = Tensor::zeros(DType::i32, {1, 3});
    c.inputs[name + std::string("values")] = Tensor::zeros(dtype, {1, width});
    c.inputs[name + std::string("background")] = Tensor::zeros(dtype, {width});
  }
  c.params.set("objects", Params::Words{"mesh=mesh", "bvh=bvh", "grid=grid"});
  for (const char* name : {"mesh.points", "bvh.lowers", "bvh.uppers", "grid.points"})
    c.inputs[name] = Tensor::of(DType::f32, {3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  c.inputs["mesh.indices"] = Tensor::of(DType::i32, {3}, {0, 1, 2});
  c.inputs["grid.cell_width"] = Tensor::of(DType::f64, {}, {1});
  c.inputs["grid.dims"] = Tensor::of(DType::i32, {3}, {2, 2, 2});
  return testing::message_of([&] {
    validate(c);
    reference::program::rehearse(c);
  });
}

/// The arguments of one call, for the builtins that are not called as their math row says.
const std::map<std::string, std::string> kSampleArguments{
    {"tid block_dim quat_identity transform_identity transformation", ""},
    {"atomic_add atomic_sub atomic_min atomic_max atomic_exch atomic_and atomic_or atomic_xor",
     "n, 0, 1"},
    {"atomic_cas", "n, 0, 1, 2"},
    {"bit_and bit_or bit_xor lshift rshift expect_eq expect_neq vector range", "n[0], 1"},
    {"invert print copy tile", "n[0]"},
    {"where", "n[0], p, g"},
    {"rand_init bit_count unot", "n[0]"},
    {"randi randu randf randn sample_triangle sample_unit_ring sample_unit_disk sample_unit_square "
     "sample_unit_cube sample_unit_sphere sample_unit_sphere_surface sample_unit_hemisphere "
     "sample_unit_hemisphere_surface",
     "wp.rand_init(1)"},
    {"poisson noise", "wp.rand_init(1), x[0]"},
    {"pnoise", "wp.rand_init(1), p, 2, 3, 4"},
    {"curlnoise", "wp.rand_init(1), p"},
    {"sample_cdf", "wp.rand_init(1), x"},
    {"lower_bound", "x, 1.0"},
    {"cast", "x[0], int"},
    {"breakpoint", ""},
    {"grad", "wp.sin"},
    {"tile_randf tile_randi", "(2, 3), wp.rand_init(1)"},
    {"zeros empty", "(2, 3), float"},
    {"array", "x.ptr, (2, 3), wp.vec2"},
    {"len", "x"},
    {"reversed", "range(n[0])"},
    {"printf", "'%d', 1"},
    {"matrix", "1.0, shape=(2, 2)"},
    {"quaternion", "p, 1.0"},
    {"identity", "3, float"},
    {"matrix_from_rows matrix_from_cols expect_near", "p, g"},
    {"transform_set_translation", "q, p"},
    {"transform_set_rotation", "q, wp.quat()"},
    {"tile_zeros tile_ones tile_empty tile_arange slice", "2"},
    {"tile_from_thread", "2, x[0], 1"},
    {"tile_load_indexed", "x, r, 2"},
    {"tile_store_indexed tile_atomic_add_indexed", "n, r, r"},
    {"tile_view", "t, (1,)"},
    {"tile_slice_indexed", "t, (r,)"},
    {"tile_reshape tile_broadcast", "t, (1, 2, 2)"},
    {"tile_squeeze tile_argmin tile_argmax tile_scan_inclusive tile_scan_exclusive "
     "tile_scan_max_inclusive tile_scan_min_inclusive",
     "t"},
    {"tile_map", "wp.sin, t"},
    {"tile_reduce", "wp.mul, t"},
    {"tile_astype", "t, int"},
    {"tile_sort", "r, wp.tile_ones(2)"},
    {"tile_axpy", "2.0, t, t"},
    {"tile_diag_add", "t, wp.tile_ones(2)"},
    {"tile_scatter_add tile_scatter_masked", "r, 0, 1, True"},
    {"tile_stack", "2, int"},
    {"tile_stack_push", "wp.tile_stack(2, int), 1, True"},
    {"tile_stack_pop tile_stack_clear tile_stack_count", "wp.tile_stack(2, int)"},
    {"tile_full", "2, x[0]"},
    {"tile_load", "x, 2"},
    {"tile_store tile_atomic_add", "x, wp.tile_ones(2)"},
    {"tile_sum tile_min tile_max tile_transpose untile", "t"},
    {"tile_cholesky tile_cholesky_inplace tile_lu tile_ldlt", "t"},
    {"tile_lower_solve tile_upper_solve tile_cholesky_solve tile_lower_solve_inplace "
     "tile_upper_solve_inplace tile_cholesky_solve_inplace",
     "wp.tile_ones((2, 2)), t"},
    {"tile_fft tile_ifft", "wp.tile_zeros((2, 2), wp.vec2)"},
    {"tile_matmul tile_dot tile_assign", "t, t"},
    {"tile_extract", "t, 0, 1"},
    {"mesh_get mesh_get_bvh", "mesh"},
    {"mesh_get_point mesh_get_velocity mesh_get_index mesh_eval_face_normal mesh_get_group_root",
     "mesh, 0"},
    {"mesh_eval_position mesh_eval_velocity", "mesh, 0, 0.5, 0.25"},
    {"mesh_query_point mesh_query_point_no_sign mesh_query_furthest_point_no_sign "
     "mesh_query_point_sign_normal mesh_query_point_sign_parity "
     "mesh_query_point_sign_winding_number mesh_query_sphere",
     "mesh, p, 1.0"},
    {"mesh_query_ray mesh_query_ray_anyhit", "mesh, p, wp.vec3(1.0), 9.0"},
    {"mesh_query_ray_count_intersections mesh_query_aabb tile_mesh_query_aabb "
     "mesh_query_aabb_tiled",
     "mesh, p, wp.vec3(1.0)"},
    {"bvh_query_aabb bvh_query_ray tile_bvh_query_aabb tile_bvh_query_ray bvh_query_aabb_tiled "
     "bvh_query_ray_tiled",
     "bvh, p, wp.vec3(1.0)"},
    {"bvh_query_capsule", "bvh, p, wp.vec3(1.0), 1.0"},
    {"bvh_query_sphere", "bvh, p, 1.0"},
    {"bvh_get_group_root", "bvh, 0"},
    {"hash_grid_query", "grid, p, 1.0"},
    {"hash_grid_point_id", "grid, 0"},
    {"bvh_query_next", "boxes, j"},
    {"mesh_query_next mesh_query_aabb_next", "faces, j"},
    {"hash_grid_query_next", "near, j"},
    {"tile_bvh_query_next bvh_query_next_tiled tile_query_valid", "tiled_boxes"},
    {"tile_mesh_query_aabb_next mesh_query_aabb_next_tiled", "tiled_faces"},
    {"closest_point_edge_edge", "p, wp.vec3(1.0), g, wp.vec3(2.0), 0.001"},
    {"intersect_tri_tri", "p, p, p, g, g, g"},
    {"texture_sample", "tex, x[0], dtype=float"},
    {"volume_voxel_count", "f"},
    {"volume_sample", "f, p, 1, float"},
    {"volume_sample_f", "f, p, 1"},
    {"volume_sample_v", "v, p, 1"},
    {"volume_sample_i", "i, p"},
    {"volume_sample_grad", "f, p, 1, g, float"},
    {"volume_sample_grad_f", "f, p, 1, g"},
    {"volume_sample_index", "f, p, 1, x, 0.0"},
    {"volume_sample_grad_index", "f, p, 1, x, 0.0, g"},
    {"volume_lookup", "f, 0, 0, 0, float"},
    {"volume_lookup_f volume_lookup_index", "f, 0, 0, 0"},
    {"volume_lookup_v", "v, 0, 0, 0"},
    {"volume_lookup_i", "i, 0, 0, 0"},
    {"volume_store volume_store_f", "f, 0, 0, 0, 1.0"},
    {"volume_store_v", "v, 0, 0, 0, p"},
    {"volume_store_i", "i, 0, 0, 0, 1"},
    {"volume_index_to_world volume_index_to_world_dir volume_world_to_index "
     "volume_world_to_index_dir",
     "f, p"}};

std::string sample_of(const math::Parameter& parameter, const std::string& scalar,
                      size_t position) {
  const math::Type type = math::instance_of(parameter, 3, 2, 4, 2);
  std::string value = fmt::format("{}(n[0] + 1)", scalar);
  switch (type.kind) {
    case math::Kind::scalar:
      return value;
    case math::Kind::integer:
      return std::to_string(position % 3);
    case math::Kind::vector:
      return fmt::format("wp.vector({}, length={})", value, type.rows);
    case math::Kind::matrix:
      return fmt::format("wp.matrix({}, shape=({}, {}))", value, type.rows, type.columns);
    default:
      return fmt::format("wp.{}({})",
                         type.kind == math::Kind::quaternion ? "quaternion" : "transformation",
                         value);
  }
}

std::vector<std::string> sample_calls(const std::string& name) {
  for (const auto& [names, arguments] : kSampleArguments) {
    if (std::ranges::count(language::words_of(names), name) > 0)
      return {fmt::format("wp.{}({})", name, arguments)};
  }
  std::vector<std::string> calls;
  const math::Builtin* builtin = math::find_builtin(name);
  for (size_t i = 0; builtin != nullptr && i < builtin->overloads.size(); ++i) {
    const math::Overload& overload = builtin->overloads[i];
    for (const std::string scalar : {"float", "int"}) {
      if (scalar == "int" && !overload.traits.has(math::kIntegers)) continue;
      std::vector<std::string> arguments;
      arguments.reserve(overload.parameters.size());
      for (const math::Parameter& parameter : overload.parameters)
        arguments.push_back(sample_of(parameter, scalar, arguments.size()));
      calls.push_back(fmt::format("wp.{}({})", name, fmt::join(arguments, ", ")));
    }
  }
  return calls;
}

TEST(Builtins, EachCompilesAndHasAReference) {
  for (const std::string& name : language::builtin_names()) {
    const std::vector<std::string> calls = sample_calls(name);
    EXPECT_THAT(calls, ::testing::Not(::testing::IsEmpty())) << name << " needs sample arguments";
    for (const std::string& call : calls) {
      const std::string error = error_in_compiler(call);
      if (name == "zeros" || name == "empty" || name == "array") {
        EXPECT_THAT(error, ::testing::HasSubstr("is not supported"));
        EXPECT_EQ(error_in_reference(call), kNoError) << call;
        continue;
      }
      EXPECT_EQ(error, kNoError) << call;
      EXPECT_EQ(error_in_reference(call), kNoError) << call;
    }
  }
}

TEST(Builtins, TheCheckSeesWhatOnlyOneSideLacks) {
  const std::string no_code = "wp.atomic_cas(x, 0, 1.0, 2.0)";
  EXPECT_THAT(error_in_compiler(no_code), ::testing::HasSubstr("is not supported"));
  EXPECT_EQ(error_in_reference(no_code), kNoError);
}

}  // namespace
}  // namespace adjudge::codegen
