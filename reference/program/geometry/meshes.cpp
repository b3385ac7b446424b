// Hands the arguments of the builtins on meshes, segments and triangles to the formulas of
// reference/mesh. Vertices are loaded as from any array, so gradients reach them.
#include "reference/mesh/pairs.hpp"
#include "reference/mesh/points.hpp"
#include "reference/mesh/rays.hpp"
#include "reference/program/geometry/objects.hpp"

namespace adjudge::reference::program {
namespace {

mesh::Point point_of(const Data& vector) {
  return {vector.words[0].real, vector.words[1].real, vector.words[2].real};
}

Word single_of(Number x) { return {x.is_literal() ? convert(x, DType::f32) : x}; }
Data float_of(Number x) { return {Type::of(Scalar::f32), {single_of(x)}}; }
Data vector_of(const mesh::Point& p) {
  return {Type::vector(Scalar::f32, 3), {single_of(p[0]), single_of(p[1]), single_of(p[2])}};
}

class MeshCall {
 public:
  explicit MeshCall(const Call& call) : call_(call), items_(items_of(call, Object::Kind::mesh)) {}

  Value run() const {
    const std::string& name = call_.name;
    if (name == "mesh_get") return Record{{array("points"), array("velocities"), array("indices")}};
    if (name == "mesh_get_index") return Data::integer(vertex_at(call_.arguments[1].integer()));
    if (name.starts_with("mesh_query_ray")) return along_ray();
    if (name.starts_with("mesh_query_")) return nearest_or_furthest();
    const mesh::Vertices values = vertices(name.ends_with("velocity") ? "velocities" : "points");
    if (name.starts_with("mesh_get_"))
      return vector_of(values(vertex_at(call_.arguments[1].integer())));
    const int64_t face = call_.arguments[1].integer();
    vertex_at(3 * face + 2);
    const mesh::Corners corners = items_.mesh->corners(static_cast<int>(face), values);
    return vector_of(name == "mesh_eval_face_normal"
                         ? mesh::face_normal(corners)
                         : mesh::interpolate(corners, real(2), real(3)));
  }

 private:
  Number real(size_t argument) const { return call_.data(argument).words[0].real; }

  /// Empty if the mesh has no such part.
  Array array(std::string_view part) const {
    const Case& c = call_.thread.launch().given;
    const std::string name = items_.object.part(part);
    return {part == "indices" ? Type::of(Scalar::i32) : Type::vector(Scalar::f32, 3),
            name,
            0,
            {{c.has_input(name) ? c.input(name).extent(0) : 0, 1, 0}}};
  }

  /// Zeros if the mesh has none.
  mesh::Vertices vertices(std::string_view part) const {
    return [&thread = call_.thread, values = array(part)](int vertex) {
      return point_of(values.axes[0].extent == 0
                          ? Data::zeros(values.element)
                          : thread.load(element_of(values, {vertex})).data());
    };
  }

  int vertex_at(int64_t corner) const {
    if (corner < 0) fault("a negative face or index is out of range for '{}'", items_.object.name);
    return static_cast<int>(call_.thread.load(element_of(array("indices"), {corner})).integer());
  }

  void require_in_range(bool open) const {
    if (open) throw Undetermined(fmt::format("wp.{} could give any face", call_.name));
  }

  mesh::SignRule sign_rule() const {
    using Method = mesh::SignRule::Method;
    const std::string& name = call_.name;
    if (name.ends_with("_normal")) return {.method = Method::normal, .epsilon = real(3).value()};
    if (name.ends_with("_parity")) {
      return {.method = Method::parity,
              .n_sample = static_cast<int>(call_.arguments[3].integer()),
              .perturbation_scale = real(4).value()};
    }
    if (name.ends_with("_number")) {
      return {.method = Method::winding_number,
              .accuracy = real(3).value(),
              .threshold = real(4).value()};
    }
    return {name.ends_with("_no_sign") ? Method::none : Method::rays};
  }

  Record nearest_or_furthest() const {
    const mesh::Point point = point_of(call_.data(1));
    const mesh::PointCandidates candidates =
        call_.name.starts_with("mesh_query_furthest")
            ? furthest_candidates(*items_.mesh, point, real(2))
            : closest_candidates(*items_.mesh, point, real(2), sign_rule());
    require_in_range(candidates.open);
    const mesh::PointAnswer hit = any_answer(*items_.mesh, vertices("points"), point, candidates);
    return {{Data::truth(hit.result), float_of(hit.sign), Data::integer(hit.face), float_of(hit.u),
             float_of(hit.v)}};
  }

  Value along_ray() const {
    const bool counts = call_.name.ends_with("_intersections");
    const mesh::Ray ray{point_of(call_.data(1)), point_of(call_.data(2))};
    mesh::FaceFilter filter;
    if (const std::optional<int> group = group_at(call_, items_, call_.arguments.back().integer()))
      filter = [&, group](int face) { return items_.group_of(face) == *group; };
    const mesh::RayCandidates candidates =
        ray_candidates(*items_.mesh, ray, counts ? Number(INFINITY) : real(3), filter);
    require_in_range(candidates.open);
    if (counts) return Data::integer(any_count(candidates));
    if (call_.name.ends_with("_anyhit")) return Data::truth(any_anyhit(candidates));
    const mesh::RayAnswer hit = any_answer(*items_.mesh, vertices("points"), ray, candidates);
    if (!hit.result && call_.thread.is_traced())
      call_.thread.launch().demands.trace->missed_rays.insert(call_.thread.line);
    return Record{{Data::truth(hit.result), float_of(hit.sign), Data::integer(hit.face),
                   float_of(hit.t), float_of(hit.u), float_of(hit.v), vector_of(hit.normal)}};
  }

  const Call& call_;
  const Items& items_;
};

}  // namespace

std::optional<Value> call_on_mesh(const Call& call) {
  const auto point = [&](size_t argument) { return point_of(call.data(argument)); };
  if (call.name == "closest_point_edge_edge") {
    return vector_of(mesh::closest_point_edge_edge(point(0), point(1), point(2), point(3),
                                                   call.data(4).words[0].real));
  }
  if (call.name == "intersect_tri_tri") {
    return Data::integer(
        mesh::intersect_tri_tri({point(0), point(1), point(2)}, {point(3), point(4), point(5)})
            ? 1
            : 0);
  }
  if (!call.name.starts_with("mesh_")) return std::nullopt;
  return MeshCall(call).run();
}

}  // namespace adjudge::reference::program
