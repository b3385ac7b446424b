// Meshes, BVHs and hash grids in programs: what is judged, and what an order leaves open.
#include <gmock/gmock.h>

#include "core/ops/op.hpp"
#include "reference/program/launch.hpp"
#include "testing/errors.hpp"

namespace adjudge::reference::program {
namespace {

using ::testing::HasSubstr;

Tensor rows_of_three(const std::vector<double>& numbers) {
  return Tensor::of(DType::f32, {std::ssize(numbers) / 3, 3}, numbers);
}

/// One thread, with a unit square at z = 0, four unit boxes along x, and a grid of their corners.
Case among_objects(const std::string& body) {
  const Tensor corners = rows_of_three({0, 0, 0, 1, 0, 0, 2, 0, 0, 3, 0, 0});
  return {.op = "program.run",
          .params = {{"source", R"(import warp as wp
@wp.kernel
def k(mesh: wp.uint64, tree: wp.uint64, grid: wp.uint64, ids: wp.array[wp.uint64],
      x: wp.array[wp.vec3], w: wp.array[float], y: wp.array[float], n: wp.array[int]):
    j = int(0)
    every = wp.bvh_query_aabb(tree, wp.vec3(0.0), wp.vec3(9.0))
    )" + body + "\n"},
                     {"kernel", std::string("k")},
                     {"dim", int64_t{1}},
                     {"objects", Params::Words{"mesh=mesh", "tree=bvh", "grid=grid,x"}},
                     {"ids", Params::Words{"ids"}},
                     {"outputs", Params::Words{"y", "n"}},
                     {"differentiable", Params::Words{"y", "w", "mesh.points"}}},
          .inputs = {{"mesh.points", rows_of_three({0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0})},
                     {"mesh.indices", Tensor::of(DType::i32, {6}, {0, 1, 2, 0, 2, 3})},
                     {"tree.lowers", corners},
                     {"tree.uppers", rows_of_three({1, 1, 1, 2, 1, 1, 3, 1, 1, 4, 1, 1})},
                     {"tree.groups", Tensor::of(DType::i32, {4}, {5, 0, 5, 0})},
                     {"grid.cell_width", Tensor::of(DType::f64, {}, {1})},
                     {"grid.dims", Tensor::of(DType::i32, {3}, {3, 1, 1})},
                     {"ids", Tensor::of(DType::i64, {3}, {0, 1, 2})},
                     {"x", corners},
                     {"w", Tensor::of(DType::f32, {4}, {0.1, 0.7, 1.3, 2.9})},
                     {"y", Tensor::zeros(DType::f32, {5})},
                     {"n", Tensor::zeros(DType::i32, {5})}}};
}

/// Each element as its value to six digits, or as "open".
std::string results_in(Case c, const std::string& name) {
  validate(c);
  Expected expected = expect_launch(c, {});
  std::string text;
  (c.seeds ? expected.grads : expected.outputs).at(name).for_each([&](int64_t, Expectation& e) {
    const bool is_tight = e.kind == Expectation::Kind::bounded && e.high - e.low + e.bound < 2e-5;
    text += is_tight ? fmt::format("{:g} ", e.value + 0.0) : "open ";
  });
  return text;
}
std::string integers_after(const std::string& body) { return results_in(among_objects(body), "n"); }
std::string floats_after(const std::string& body) { return results_in(among_objects(body), "y"); }

std::string gradient_after(const std::string& body, const std::string& name) {
  Case c = among_objects(body);
  c.seeds = {{"y", Tensor::of(DType::f32, {5}, {1, 0, 0, 0, 0})}};
  return results_in(c, name);
}

std::string mistake_in(const Case& c) {
  return testing::message_of([&] { results_in(c, "n"); });
}

TEST(QueriesInPrograms, JudgeASumInAnyOrder) {
  const std::string sum = "while wp.bvh_query_next(every, j):\n        y[0] += w[j] * w[j]";
  EXPECT_EQ(floats_after(sum), "10.6 0 0 0 0 ");
  EXPECT_EQ(gradient_after(sum, "w"), "0.2 1.4 2.6 5.8 ");
}

TEST(QueriesInPrograms, LeaveAListOpenButNotItsLength) {
  EXPECT_EQ(integers_after(R"(count = int(0)
    while wp.bvh_query_next(every, j):
        if j != 1:
            n[count] = j
            count += 1
    n[4] = count)"),
            "open open open 0 3 ");
}

TEST(QueriesInPrograms, LeaveEveryElementOpenThatAnotherOrderCouldReach) {
  EXPECT_EQ(integers_after("wp.bvh_query_next(every, j)\n    n[j] = 1"),
            "open open open open open ");
  EXPECT_EQ(gradient_after("wp.bvh_query_next(every, j)\n    y[0] = w[j]", "w"),
            "open open open open ");
}

TEST(QueriesInPrograms, FindTheNearestOfBoxesThatAShrinkingLimitPrunes) {
  EXPECT_EQ(
      floats_after(R"(ray = wp.bvh_query_ray(tree, wp.vec3(9.0, 0.5, 0.5), wp.vec3(-1.0, 0.0, 0.0))
    t = float(100.0)
    while wp.bvh_query_next(ray, j, t):
        t = 8.5 - float(j)
    y[0] = t)"),
      "5.5 0 0 0 0 ");
}

TEST(QueriesInPrograms, LetAGridGivePointsBeyondItsRadius) {
  EXPECT_EQ(integers_after(R"(for j in wp.hash_grid_query(grid, wp.vec3(1.5, 0.0, 0.0), 0.75):
        n[0] += 1
        if wp.abs(x[j][0] - 1.5) < 0.75:
            n[1] += 1 << j)"),
            "open 6 0 0 0 ");
}

TEST(QueriesInPrograms, CountAGridsPointsByTheirCells) {
  EXPECT_EQ(integers_after("for i in range(4):\n        n[i] = wp.hash_grid_point_id(grid, i)"),
            "0 3 1 2 0 ");
}

TEST(QueriesInPrograms, KeepToTheGroupOfARoot) {
  const auto from = [](const std::string& root) {
    return "q = wp.bvh_query_sphere(tree, wp.vec3(0.0), 9.0, " + root +
           ")\n    while wp.bvh_query_next(q, j):\n        n[1] += 1 << j";
  };
  EXPECT_EQ(integers_after(from("wp.bvh_get_group_root(tree, 5)")), "0 5 0 0 0 ");
  EXPECT_EQ(integers_after("for i in range(2):\n        n[i] = wp.bvh_get_group_root(tree, i)"),
            "open -1 0 0 0 ");
  Case c = among_objects(from("n[0]"));
  EXPECT_EQ(results_in(c, "n"), "open open open open open ");
  c.params.set("roots", Params::Words{"n=tree"});
  EXPECT_EQ(results_in(c, "n"), "0 10 0 0 0 ");
}

TEST(QueriesInPrograms, GiveEachItemToOneLaneOfABlock) {
  Case c = among_objects(R"(q = wp.tile_bvh_query_aabb(tree, wp.vec3(1.5, 0.0, 0.0), wp.vec3(9.0))
    while wp.tile_query_valid(q):
        j = wp.untile(wp.tile_bvh_query_next(q))
        if j >= 0:
            wp.atomic_add(n, j, 1))");
  c.params.set("tile_block", int64_t{2});
  EXPECT_EQ(results_in(c, "n"), "0 1 1 1 0 ");
}

TEST(MeshesInPrograms, AssignToArgumentsOnlyOnAHit) {
  const auto within = [](const std::string& distance) {
    return "u, v, j = float(7.0), float(8.0), int(9)\n    wp.mesh_query_point_no_sign(ids[1], "
           "wp.vec3(0.25, 0.75, 1.0), " +
           distance + ", j, u, v)\n    for i in range(j):\n        y[0] += u + v";
  };
  EXPECT_EQ(floats_after(within("2.0")), "0.5 0 0 0 0 ");
  EXPECT_EQ(floats_after(within("0.5")), "135 0 0 0 0 ");
}

TEST(MeshesInPrograms, PassGradientsToTheirPoints) {
  EXPECT_EQ(gradient_after("y[0] = wp.mesh_eval_position(mesh, 1, 0.5, 0.125)[2]", "mesh.points"),
            "0 0 0.5 0 0 0 0 0 0.125 0 0 0.375 ");
}

TEST(ObjectsInPrograms, NameTheCauseOfABadIdOrInput) {
  EXPECT_THAT(mistake_in(among_objects("wp.mesh_get(ids[0])")), HasSubstr("gets the id 0"));
  EXPECT_THAT(mistake_in(among_objects("wp.mesh_get(ids[2])")),
              HasSubstr("needs a mesh, but 'tree' is a bvh"));
  EXPECT_THAT(mistake_in(among_objects("wp.mesh_eval_face_normal(mesh, 2)")),
              HasSubstr("out of range"));
  Case c = among_objects("pass");
  c.inputs.at("ids").set_integer(0, 4);
  EXPECT_THAT(mistake_in(c), HasSubstr("'ids' has the id 4, but the case has 3 objects"));
  c.inputs.at("mesh.indices").set_integer(5, 4);
  EXPECT_THAT(mistake_in(c), HasSubstr("'mesh.indices' has 4, but the mesh has 4 points"));
}

}  // namespace
}  // namespace adjudge::reference::program
