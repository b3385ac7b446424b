// What the reference allows where the answer is known by hand.
#include <gmock/gmock.h>

#include <set>

#include "reference/bounds/tape.hpp"
#include "reference/mesh/points.hpp"
#include "reference/mesh/rays.hpp"

namespace adjudge::reference::mesh {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

class MeshCandidates : public ::testing::Test {
 protected:
  static Point exactly(double x, double y, double z) {
    return {traced::constant(x, DType::f32), traced::constant(y, DType::f32),
            traced::constant(z, DType::f32)};
  }
  static std::vector<int> hits_from_above(const Mesh& mesh, double x, double y) {
    return ray_candidates(mesh, PlainRay{{x, y, 5}, {0, 0, -1}}).faces;
  }
  /// The unit square, cut along x = y, with its last corner where this says.
  static Mesh square(double x = 0, double y = 1, double z = 0) {
    return {std::vector<double>{0, 0, 0, 1, 0, 0, 1, 1, 0, x, y, z},
            std::vector<double>{0, 1, 2, 0, 2, 3}};
  }

  traced::Tape tape_;
};

TEST_F(MeshCandidates, ARayMayMissAtARimOrAFoldButNotAtASeam) {
  EXPECT_THAT(hits_from_above(square(), 0.5, 0.25), ElementsAre(0));
  EXPECT_THAT(hits_from_above(square(), 0.5, 0.5), UnorderedElementsAre(0, 1));
  EXPECT_THAT(hits_from_above(square(), 0.5, 0), ElementsAre(0, -1));
  EXPECT_THAT(hits_from_above(square(), 0.5, -1e-4), ElementsAre(-1));
  EXPECT_THAT(hits_from_above(square(1, 0, -1), 0.5, 0.5), UnorderedElementsAre(0, 1, -1));
}

TEST_F(MeshCandidates, FacesThatShareTheClosestPointTie) {
  const auto faces = [](const Point& point, double max_dist) {
    std::set<int> all;
    for (const Feature& feature : closest_candidates(square(), point, max_dist).features)
      all.insert(feature.face);
    return all;
  };
  EXPECT_THAT(faces(exactly(0.5, 0.49, 1), 9), ElementsAre(0));
  EXPECT_THAT(faces(exactly(2, 2, 1), 9), ElementsAre(0, 1));
  EXPECT_THAT(faces(exactly(0.5, 0.25, 1), 1), ElementsAre(-1, 0));
  EXPECT_THAT(faces(exactly(0.5, 0.25, 1), 0.9999), ElementsAre(-1));
}

TEST_F(MeshCandidates, ASquareFillsASixthOfTheViewFromItsCubesCentre) {
  const auto signs = [](double threshold) {
    const SignRule rule{
        .method = SignRule::Method::winding_number, .accuracy = 1000, .threshold = threshold};
    return closest_candidates(square(), exactly(0.5, 0.5, -0.5), 9, rule).signs;
  };
  EXPECT_THAT(signs(1.0 / 6 - 1e-4), ElementsAre(-1));
  EXPECT_THAT(signs(1.0 / 6), UnorderedElementsAre(-1, 1));
  EXPECT_THAT(signs(1.0 / 6 + 1e-4), ElementsAre(1));
}

TEST_F(MeshCandidates, AnUncertainPointWidensThem) {
  const Point blurred{traced::about(0.5, 0.02), 0.49, 0};
  const Ray ray{blurred, exactly(0, 0, 1)};
  EXPECT_THAT(ray_candidates(square(), ray, 9).faces, UnorderedElementsAre(0, 1, -1));
  EXPECT_GT(closest_candidates(square(), blurred, 9).features.size(), 2);
}

}  // namespace
}  // namespace adjudge::reference::mesh
