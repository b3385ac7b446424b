#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/model/error.hpp"
#include "core/ops/mesh/builtins.hpp"

namespace adjudge::mesh {
namespace {

/// The reference tries every face for every query.
constexpr int64_t kMostRows = int64_t{1} << 24;
constexpr int64_t kMostRays = 1 << 10;

Column real(const char* name) { return {name}; }
Column integer(const char* name) { return {name, 1, DType::i32}; }
Column smooth(const char* name, int width = 1) { return {name, width, DType::f32, true}; }

std::vector<Builtin> all_builtins() {
  const std::vector place{integer("face"), smooth("bary_u"), smooth("bary_v")};
  const std::vector vector{smooth("out", 3)};
  const std::vector point{smooth("point", 3), real("max_dist")};
  const std::vector found{integer("result"), integer("face"), smooth("u"), smooth("v")};
  std::vector with_sign = found;
  with_sign.push_back(real("sign"));
  std::vector hit = with_sign;
  hit.insert(hit.end(), {smooth("t"), smooth("normal", 3)});
  const Column start{"start", 3};
  const Column dir{"dir", 3};
  const auto param = [](const char* name, Params::Value fallback) {
    return ParamSpec{.name = name, .fallback = std::move(fallback)};
  };
  // clang-format off
  return {
      {"eval_position", "A point on a face", Kind::evaluation, place, vector, {}, "points"},
      {"eval_velocity", "The velocity at a point on a face", Kind::evaluation, place, vector, {}, "velocities"},
      {"eval_face_normal", "The unit normal of a face", Kind::evaluation, {integer("face")}, vector, {}, "points"},
      {"query_point_no_sign", "The closest point of a mesh", Kind::point, point, found, {}, "points"},
      {"query_point", "The closest point, signed by three rays", Kind::point, point, with_sign, {}, "points"},
      {"query_point_sign_normal", "The closest point, signed by the pseudonormal", Kind::point, point, with_sign,
       {param("epsilon", 1e-3)}, "points"},
      {"query_point_sign_parity", "The closest point, signed by counts of crossings", Kind::point, point, with_sign,
       {param("n_sample", int64_t{1}), param("perturbation_scale", 0.1)}, "points"},
      {"query_point_sign_winding_number", "The closest point, signed by the winding number", Kind::point, point, with_sign,
       {param("accuracy", 2.0), param("threshold", 0.5)}, "points"},
      {"query_furthest_point_no_sign", "The furthest point of a mesh", Kind::point,
       {smooth("point", 3), real("min_dist")}, found, {}, "points"},
      {"query_ray", "The first hit of a ray", Kind::ray, {smooth("start", 3), smooth("dir", 3), real("max_t")}, hit, {}, "points"},
      {"query_ray_anyhit", "Whether a ray hits", Kind::ray, {start, dir, real("max_t")}, {integer("out")}},
      {"query_ray_count_intersections", "How many faces a ray hits", Kind::ray, {start, dir}, {integer("out")}},
      {"closest_point_edge_edge", "The closest points of two segments, and their distance", Kind::segments,
       {smooth("p1", 3), smooth("q1", 3), smooth("p2", 3), smooth("q2", 3), real("epsilon")}, vector},
      {"intersect_tri_tri", "Whether two triangles meet", Kind::triangles,
       {{"v0", 3}, {"v1", 3}, {"v2", 3}, {"u0", 3}, {"u1", 3}, {"u2", 3}}, {integer("out")}},
  };
  // clang-format on
}

const char* form_of(const Column& column) { return column.width == 1 ? "[n]" : "[n,3]"; }

void require_few_rows(const Case& c, std::string_view input) {
  if (c.input(input).extent(0) > kMostRows) {
    throw InputError(
        fmt::format("input '{}' has {} rows; the limit is 2^24", input, c.input(input).extent(0)));
  }
}

void require_indices(std::span<const double> indices, size_t count, const char* input,
                     const char* things) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= 0 && indices[i] < static_cast<double>(count)) continue;
    throw InputError(fmt::format("element {} of '{}' is {}, but the mesh has {} {}", i, input,
                                 indices[i], count, things));
  }
}

void check_mesh_of(const Case& c, const Builtin& builtin) {
  require_dtype(c, "points", {DType::f32});
  require_shape(c, "points", {-1, 3}, "[vertices,3]");
  require_dtype(c, "indices", {DType::i32});
  require_shape(c, "indices", {-1, 3}, "[faces,3]");
  require_few_rows(c, "points");
  require_few_rows(c, "indices");
  check_mesh(c.input("points").scalars(), c.input("indices").scalars());
  if (builtin.vertices == "velocities") {
    require_dtype(c, "velocities", {DType::f32});
    require_shape(c, "velocities", c.input("points").shape(), "[vertices,3]");
  }
  if (builtin.kind == Kind::evaluation)
    require_indices(c.input("face").scalars(), c.input("indices").extent(0), "face", "faces");
}

void check_params(const Case& c, const Builtin& builtin) {
  for (const ParamSpec& param : builtin.params) number_of(c, param.name);
  if (c.params.has("n_sample") && std::abs(c.params.integer("n_sample")) > kMostRays) {
    throw InputError(fmt::format("param 'n_sample' is {}; the limit is {}",
                                 c.params.integer("n_sample"), kMostRays));
  }
}

Signature signature(const Case& c) {
  const Builtin& builtin = builtin_of(c);
  const Column& first = builtin.inputs.front();
  require_shape(c, first.name, first.shape(-1), form_of(first));
  require_few_rows(c, first.name);
  const int64_t count = count_of(c);
  const bool wide = builtin.kind == Kind::triangles && c.input(first.name).dtype() == DType::f64;
  Signature signature;
  for (const Column& input : builtin.inputs) {
    require_dtype(c, input.name, {wide ? DType::f64 : input.dtype});
    require_shape(c, input.name, input.shape(count), form_of(input));
    if (input.differentiable) signature.grads[input.name] = {input.dtype, input.shape(count)};
  }
  for (const Column& output : builtin.outputs)
    signature.outputs[output.name] = {output.dtype, output.shape(count)};
  if (builtin.has_mesh()) check_mesh_of(c, builtin);
  if (!builtin.vertices.empty())
    signature.grads[builtin.vertices] = {DType::f32, c.input("points").shape()};
  check_params(c, builtin);
  if (!c.launch.windows.empty()) throw InputError(c.op + " takes no launch.windows");
  return signature;
}

/// Warp's indices are one flat list, and NumPy's are i64.
void normalize(Case& c) {
  for (auto& [name, tensor] : c.inputs) {
    if ((name == "indices" || name == "face") && is_integer(tensor.dtype()) &&
        tensor.dtype() != DType::i32)
      convert(tensor, DType::i32, fmt::format("input '{}'", name));
    if (name == "indices" && tensor.rank() == 1 && tensor.count() % 3 == 0 && !tensor.is_lazy())
      tensor = Tensor::from_bytes(tensor.dtype(), {tensor.count() / 3, 3},
                                  tensor.contiguous().storage());
  }
}

}  // namespace

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> all = all_builtins();
  return all;
}

const Builtin& builtin_of(const Case& c) {
  return *std::ranges::find(builtins(), c.op.substr(kPrefix.size()), &Builtin::name);
}

int64_t count_of(const Case& c) { return c.input(builtin_of(c).inputs.front().name).extent(0); }

double number_of(const Case& c, std::string_view param) {
  const Params::Value& value = c.params.all().find(param)->second;
  if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* number = std::get_if<double>(&value)) return format_of(DType::f32).round(*number);
  throw InputError(fmt::format("param '{}' must be a number", param));
}

void check_mesh(std::span<const double> points, std::span<const double> indices) {
  const auto bad = std::ranges::find_if(points, [](double x) { return !std::isfinite(x); });
  if (bad != points.end())
    throw InputError(
        fmt::format("vertex {} of the mesh is not finite", (bad - points.begin()) / 3));
  require_indices(indices, points.size() / 3, "indices", "vertices");
}

void add_ops(std::vector<Op>& ops) {
  for (const Builtin& builtin : builtins()) {
    Op op{.name = builtin.op(),
          .summary = builtin.summary,
          .params = builtin.params,
          .normalize = normalize,
          .signature = signature,
          .variant_name = [&builtin](const Case& c) {
            const bool has_types = builtin.kind == Kind::triangles;
            return std::string(name_of(has_types ? c.input("v0").dtype() : DType::f32));
          }};
    if (builtin.has_mesh()) {
      op.inputs = {{"points", "[vertices,3] f32", builtin.vertices == "points"},
                   {"indices", "[faces,3] i32"}};
    }
    if (builtin.vertices == "velocities")
      op.inputs.push_back({"velocities", "[vertices,3] f32", true});
    const auto spec_of = [&](const Column& column) {
      const bool any_float = builtin.kind == Kind::triangles && column.dtype == DType::f32;
      return TensorSpec{column.name,
                        fmt::format("{} {}{}", form_of(column), name_of(column.dtype),
                                    any_float ? " or f64" : ""),
                        column.differentiable};
    };
    std::ranges::transform(builtin.inputs, std::back_inserter(op.inputs), spec_of);
    std::ranges::transform(builtin.outputs, std::back_inserter(op.outputs), spec_of);
    ops.push_back(std::move(op));
  }
}

}  // namespace adjudge::mesh
