// The builder, and the kernels' traversal of its trees as a plain C++ compiler reads it.
#include "device/launch/mesh/tree.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "device/kernels/mesh/mesh.cuh"

namespace adjudge::device::mesh {
namespace {

namespace library = kernels::mesh;
using library::Vec3;

int depth_of(const Tree& tree, int node) {
  const int link = tree.nodes[node].link;
  return link < 0 ? 0 : 1 + std::max(depth_of(tree, link), depth_of(tree, link + 1));
}

TEST(MeshTree, ACursorFindsWhatAScanDoesInEachGroup) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto any = [&] { return static_cast<float>(random() % 64); };
  std::vector<Box> boxes;
  std::vector<int> groups;
  for (int item = 0; item < 300; ++item) {
    const std::array lower{any(), any(), any()};
    boxes.push_back({lower, {lower[0] + any() / 4, lower[1] + any() / 4, lower[2]}});
    groups.push_back(static_cast<int>(random() % 5) * 7);
  }
  Tree tree = build_tree(boxes, groups);
  ASSERT_EQ(tree.group_roots.size(), 5);
  tree.group_roots[-1] = -1;
  const library::Bvh bvh{tree.nodes.data()};
  for (const auto& [group, root] : tree.group_roots) {
    const float x = 16 + any() / 2;
    std::vector<int> scanned;
    for (int item = 0; item < std::ssize(boxes); ++item) {
      if ((group < 0 || groups[item] == group) && boxes[item].lower[0] <= x &&
          x <= boxes[item].upper[0])
        scanned.push_back(item);
    }
    const auto holds_x = [&](Vec3 lower, Vec3 upper) { return lower[0] <= x && x <= upper[0]; };
    std::vector<int> found;
    library::Cursor cursor = library::begin(bvh, root);
    for (int item = 0; (item = library::next(bvh, cursor, holds_x)) >= 0;) found.push_back(item);
    EXPECT_THAT(found, ::testing::UnorderedElementsAreArray(scanned));
    EXPECT_FALSE(found.empty());
  }
}

TEST(MeshTree, StaysWithinTheKernelsStack) {
  // Each cut by area takes only the largest few off.
  std::vector<Box> boxes;
  for (int exponent = -120; exponent < 120; ++exponent) {
    const float x = std::ldexp(1.0F, exponent);
    boxes.push_back({{x, 0, 0}, {x, x, x}});
  }
  const int depth = depth_of(build_tree(boxes), 0);
  EXPECT_GT(depth, library::kMostDepth - 4);
  EXPECT_LE(depth, library::kMostDepth);
  EXPECT_EQ(depth_of(build_tree(std::vector(256, boxes[0])), 0), 8);
}

}  // namespace
}  // namespace adjudge::device::mesh
