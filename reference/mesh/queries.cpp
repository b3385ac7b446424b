#include "reference/mesh/queries.hpp"

#include "reference/bounds/primitive.hpp"

namespace adjudge::reference::mesh {
namespace {

using adjudge::mesh::Kind;

Point point_at(const Row& row, int column) {
  return {row[3 * column], row[3 * column + 1], row[3 * column + 2]};
}

Row row_of(const Point& p) { return {p.begin(), p.end()}; }

Number truth(bool holds) { return holds ? 1 : 0; }

SignRule rule_of(const Case& c) {
  using enum SignRule::Method;
  const auto param = [&](const char* name) { return adjudge::mesh::number_of(c, name); };
  if (c.params.has("epsilon")) return {.method = normal, .epsilon = param("epsilon")};
  if (c.params.has("n_sample")) {
    return {.method = parity,
            .n_sample = static_cast<int>(param("n_sample")),
            .perturbation_scale = param("perturbation_scale")};
  }
  if (c.params.has("accuracy"))
    return {
        .method = winding_number, .accuracy = param("accuracy"), .threshold = param("threshold")};
  return {.method = c.op == "mesh.query_point" ? rays : none};
}

}  // namespace

Queries::Queries(const Case& c)
    : builtin_(adjudge::mesh::builtin_of(c)),
      mesh_(builtin_.has_mesh() ? Mesh(c.input("points").scalars(), c.input("indices").scalars())
                                : Mesh({}, {})),
      // No gradient depends on a sign.
      rule_(c.seeds ? SignRule{} : rule_of(c)) {}

Query Queries::closest_point(const Row& inputs) const {
  const PointCandidates found =
      builtin_.seeks_furthest() ? furthest_candidates(mesh_, point_at(inputs, 0), inputs[3])
                                : closest_candidates(mesh_, point_at(inputs, 0), inputs[3], rule_);
  Query query{.open = found.open};
  query.distance = {found.least_distance, found.most_distance};
  query.signs = found.signs;
  for (const Feature& feature : found.features)
    query.outcome.insert(query.outcome.end(), {1.0 * feature.face, 1.0 * feature.corners});
  query.answer = [this, found](const Row& row, const Vertices& vertices) {
    const PointAnswer hit = any_answer(mesh_, vertices, point_at(row, 0), found);
    Row outputs{truth(hit.result), Number(hit.face), hit.u, hit.v, hit.sign};
    outputs.resize(builtin_.outputs.size());
    return outputs;
  };
  return query;
}

Query Queries::ray(const Row& inputs) const {
  const bool counts = builtin_.inputs.size() == 2;
  const RayCandidates found = ray_candidates(mesh_, Ray{point_at(inputs, 0), point_at(inputs, 1)},
                                             counts ? Number(INFINITY) : inputs[6]);
  const auto answer = [this, found, counts](const Row& row, const Vertices& vertices) -> Row {
    if (counts) return {Number(any_count(found))};
    if (builtin_.outputs.size() == 1) return {truth(any_anyhit(found))};
    const RayAnswer hit =
        any_answer(mesh_, vertices, Ray{point_at(row, 0), point_at(row, 1)}, found);
    const Number sign = !hit.result ? 0 : hit.sign < 0 ? -1 : 1;
    return {truth(hit.result), Number(hit.face), hit.u,        hit.v, sign, hit.t,
            hit.normal[0],     hit.normal[1],    hit.normal[2]};
  };
  Query query{answer, found.open};
  query.outcome = {1.0 * found.least_count, 1.0 * found.most_count};
  if (!counts) query.outcome.assign(found.faces.begin(), found.faces.end());
  return query;
}

Query Queries::prepare(const Row& inputs) const {
  if (builtin_.kind == Kind::point) return closest_point(inputs);
  if (builtin_.kind == Kind::ray) return ray(inputs);
  if (builtin_.kind == Kind::evaluation) {
    return {[this](const Row& row, const Vertices& vertices) {
      const Corners corners = mesh_.corners(static_cast<int>(row[0].value()), vertices);
      return row_of(row.size() == 1 ? face_normal(corners) : interpolate(corners, row[1], row[2]));
    }};
  }
  if (builtin_.kind == Kind::triangles) {
    const auto answer = [](const Row& row, const Vertices&) -> Row {
      const auto at = [&](int column) { return point_at(row, column); };
      return {truth(intersect_tri_tri({at(0), at(1), at(2)}, {at(3), at(4), at(5)}))};
    };
    const int before = traced::uncertain_branches();
    const double meets = answer(inputs, {})[0].value();
    return {.answer = answer, .outcome = {meets, 1.0 * (traced::uncertain_branches() - before)}};
  }
  const auto ends_of = [](const Row& row) {
    return Ends{point_at(row, 0), point_at(row, 1), point_at(row, 2), point_at(row, 3)};
  };
  const SegmentCandidates found = segment_candidates(ends_of(inputs), inputs[12]);
  const auto answer = [ends_of](const Row& row, const Vertices&) {
    const auto [p1, q1, p2, q2] = ends_of(row);
    return row_of(closest_point_edge_edge(p1, q1, p2, q2, row[12]));
  };
  Query query{answer, found.pairs.empty(), std::pair(found.least_distance, found.most_distance)};
  for (const SegmentCandidates::Pair& pair : found.pairs)
    query.outcome.insert(query.outcome.end(),
                         {1.0 * static_cast<int>(pair.first), 1.0 * static_cast<int>(pair.second)});
  return query;
}

}  // namespace adjudge::reference::mesh
