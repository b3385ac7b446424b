// The primitives of core/language/geometry.hpp.
#include <fmt/ranges.h>

#include "core/io/text.hpp"
#include "device/codegen/builtins.hpp"

namespace adjudge::codegen {
namespace {

/// `@` stands for the primitive's name, and `*` for its operands after the first.
const std::map<std::string, Rule>& geometry_rules() {
  static const auto kRules = [] {
    std::map<std::string, Rule> rules;
    const auto add = [&](std::string_view names, const Rule& rule) {
      for (const std::string& name : language::words_of(names)) rules[name] = rule;
    };
    const auto on_vertices = [](const char* forward, const char* adjoint) {
      return Rule{.forward = forward, .adjoint = {adjoint}, .guarded = true, .reads_object = true};
    };
    const char* plain = "mesh::@(mesh_at($0), *)";
    const char* point_hit = "unpack(mesh::@(mesh_at($0), *), $r0, $r1, $r2, $r3, $r4)";
    add("mesh_get", {.forward = "@($0, $r0, $r1, $r2)", .reads_object = true});
    add("mesh_get_bvh", {"$0"});
    add("mesh_get_index", {"mesh_at($0).indices[$1]"});
    add("mesh_get_point",
        on_vertices("at_corner(mesh_at($0), mesh_at($0).points, $1)",
                    "adj_at_corner(mesh_at($0), mesh_at($0).adj_points, $1, $g0)"));
    add("mesh_get_velocity",
        on_vertices("at_corner(mesh_at($0), mesh_at($0).velocities, $1)",
                    "adj_at_corner(mesh_at($0), mesh_at($0).adj_velocities, $1, $g0)"));
    add("mesh_eval_position mesh_eval_velocity",
        on_vertices(plain, "mesh::adj_@(mesh_at($0), *, $d2, $d3, $g0)"));
    add("mesh_eval_face_normal", on_vertices(plain, "mesh::adj_@(mesh_at($0), $1, $g0)"));
    add("mesh_query_point mesh_query_point_no_sign mesh_query_point_sign_normal "
        "mesh_query_point_sign_parity mesh_query_point_sign_winding_number",
        on_vertices(
            point_hit,
            "mesh::adj_mesh_query_point(mesh_at($0), $1, {$r0, 0, $r2, $r3, $r4}, $d1, $g3, "
            "$g4)"));
    add("mesh_query_furthest_point_no_sign", {point_hit});
    add("mesh_query_ray",
        on_vertices("unpack(mesh::@(mesh_at($0), *), $r0, $r1, $r2, $r3, $r4, $r5, $r6)",
                    "mesh::adj_@(mesh_at($0), $2, {$r0, $r1, $r2, $r3, $r4, $r5, $r6}, $d1, $d2, "
                    "$g3, $g4, $g5, $g6)"));
    add("mesh_query_ray_anyhit mesh_query_ray_count_intersections", {plain});
    add("closest_point_edge_edge",
        {"mesh::@($0, *)", {"mesh::adj_@($0, *, $d0, $d1, $d2, $d3, $g0)"}, true});
    add("intersect_tri_tri", {"mesh::@($0, *)"});
    add("bvh_get_group_root hash_grid_point_id", {"@($0, $1)"});
    add("bvh_query_aabb", {"tree_query(TreeQuery::kBox, $0, $1, $2, 0, $3)"});
    add("bvh_query_ray", {"tree_query(TreeQuery::kRay, $0, $1, $2, 0, $3)"});
    add("bvh_query_capsule", {"tree_query(TreeQuery::kRay, $0, *)"});
    add("bvh_query_sphere", {"tree_query(TreeQuery::kBall, $0, $1, {}, $2, $3)"});
    add("mesh_query_aabb", {"tree_query(TreeQuery::kBox, $0, $1, $2, 0, -1)"});
    add("mesh_query_sphere", {"tree_query(TreeQuery::kBallOnFaces, $0, $1, {}, $2, -1)"});
    add("hash_grid_query", {"@($0, *)"});
    add("query_next", {"query_next<TreeQuery>($0, *, $r0, $r1, $r2)"});
    add("hash_grid_query_next", {"query_next<GridQuery>($0, *, $r0, $r1, $r2)"});
    add("query_next_lane", {"@($0, task.index % kBlock, kBlock, $r0, $r1, $r2)"});
    return rules;
  }();
  return kRules;
}

}  // namespace

std::optional<Operand> lower_geometry(const Call& call) {
  const auto found = geometry_rules().find(call.node.text);
  if (found == geometry_rules().end()) return std::nullopt;
  call.builder.include("program/geometry.cuh");
  std::vector<std::string> rest;
  for (size_t i = 1; i < call.operands.size(); ++i) rest.push_back(fmt::format("${}", i));
  const auto fill = [&](std::string& text) {
    text = replace_all(replace_all(text, "@", call.node.text), "*",
                       fmt::to_string(fmt::join(rest, ", ")));
  };
  Rule rule = found->second;
  fill(rule.forward);
  for (std::string& statement : rule.adjoint) fill(statement);
  return call.emit(Op::compute, rule);
}

}  // namespace adjudge::codegen
