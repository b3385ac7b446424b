// Which uint64 stands for which object follows from how the kernel uses it.
#include <gmock/gmock.h>

#include "properties/suites/program/case_maker.hpp"

namespace adjudge::properties::program {
namespace {

TEST(MadeUpObjects, FollowFromWhereEachIdGoes) {
  const Given given{.partial = case_of_kernel(R"(import warp as wp
@wp.struct
class Shape:
    source: wp.uint64
    key: wp.uint64
@wp.func
def corner(id: wp.uint64, index: int):
    return wp.mesh_get_point(id, index)
@wp.kernel
def k(seed: wp.uint64, shapes: wp.array[Shape], field: wp.uint64, grid: wp.uint64, tree: wp.uint64,
      roots: wp.array[int], v: wp.array[wp.vec3d], x: wp.array[wp.vec3d], y: wp.array[wp.vec3]):
    i = wp.tid()
    shape = shapes[i]
    if shape.source != wp.uint64(0):
        y[i] = corner(shape.source, 200) * float(seed + shape.key)
    y[i] += wp.volume_lookup_v(field, 0, 0, 0)
    for j in wp.hash_grid_query(grid, x[i], wp.float64(0.5)):
        y[i] += wp.vec3(v[j] + x[j])
    wp.bvh_query_aabb(tree, wp.vec3(), wp.vec3(), roots[i])
)",
                                              "k.py", "k")};
  const Case c = fit(given, reference::program::Program::of(given.partial.params)->leaves(), {4},
                     {.single_integers = {7}}, 1, kFewSteps)
                     .launch;
  using ::testing::ElementsAre;
  EXPECT_THAT(c.params.words("objects"),
              ElementsAre("mesh1=mesh", "mesh2=mesh", "field=volume", "grid=grid,x", "tree=bvh"));
  EXPECT_THAT(c.params.words("ids"), ElementsAre("shapes.source", "field", "grid", "tree"));
  EXPECT_THAT(c.params.words("roots"), ElementsAre("roots=tree"));
  EXPECT_THAT(c.input("shapes.source").scalars(), ElementsAre(1, 2, 1, 2));
  EXPECT_EQ(c.input("seed").integer_at(0), 7);
  EXPECT_GT(c.input("mesh2.indices").count(), 200);
  EXPECT_EQ(c.input("field.background").count(), 3);
}

}  // namespace
}  // namespace adjudge::properties::program
