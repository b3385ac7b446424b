// The types of the builtins on meshes, BVHs and hash grids.
#include <cmath>

#include "core/language/geometry.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

const Type& geometry_type(const char* name) { return geometry_types().at(name); }

struct GeometryParameter {
  Type type;
  Object fallback;
};

/// A name has one type in all of these builtins. `real` is that of a grid or of two triangles.
GeometryParameter geometry_parameter(const std::string& name, Scalar real) {
  static const std::map<std::string, Object> kFallbacks{
      {"root", Object::of_integer(-1)},
      {"n_sample", Object::of_integer(1)},
      {"perturbation_scale", Object::of_real(0.1)},
      {"epsilon", Object::of_real(1e-3)},
      {"accuracy", Object::of_real(2)},
      {"threshold", Object::of_real(0.5)}};
  const auto is_among = [&](std::string_view names) {
    return std::ranges::count(words_of(names), name) > 0;
  };
  const Type type = name == "id"                                 ? Type::of(Scalar::u64)
                    : is_among("face index group root n_sample") ? Type::of(Scalar::i32)
                    : is_among("point start dir low high center p1 q1 p2 q2 v0 v1 v2 u0 u1 u2")
                        ? Type::vector(real, 3)
                        : Type::of(real);
  const auto fallback = kFallbacks.find(name);
  return {type, fallback == kFallbacks.end() ? Object{} : fallback->second};
}

/// The primitive `name` of the arguments, less those that `skipped` names.
Checked of_arguments(const std::string& name, const Type& result, const Binding& given,
                     Scalar real = Scalar::f32, const std::vector<std::string>& skipped = {}) {
  std::vector<Object> operands;
  for (size_t i = 0; i < given.size(); ++i) {
    if (std::ranges::count(skipped, given.name(i)) > 0) continue;
    const auto [type, fallback] = geometry_parameter(given.name(i), real);
    const Checked operand = adapt(given.argument(i) != nullptr ? given[i] : fallback, type);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return primitive(name, result, operands);
}

Checked gives_vector(const Call& call, const Binding& given) {
  return of_arguments(call.name, Type::vector(Scalar::f32, 3), given);
}

Checked gives_integer(const Call& call, const Binding& given) {
  return of_arguments(call.name, Type::of(Scalar::i32), given);
}

Checked any_hit(const Call& call, const Binding& given) {
  return of_arguments(call.name, Type::of(Scalar::boolean), given);
}

Checked whole_mesh(const Call& call, const Binding& given) {
  return of_arguments(
      call.name, call.name == "mesh_get" ? geometry_type("Mesh") : Type::of(Scalar::u64), given);
}

Checked root_in_mesh(const Call& /*call*/, const Binding& given) {
  const Checked id = adapt(given["id"], Type::of(Scalar::u64));
  const Checked group = adapt(given["group"], Type::of(Scalar::i32));
  if (!id || !group) return std::nullopt;
  return primitive("bvh_get_group_root", group->type,
                   {primitive("mesh_get_bvh", id->type, {*id}), *group});
}

Checked two_triangles(const Call& call, const Binding& given) {
  return of_arguments(call.name, Type::of(Scalar::i32), given,
                      type_of(given[0]).scalar == Scalar::f64 ? Scalar::f64 : Scalar::f32);
}

/// Assigns, and yields the value.
Object assigned(const Object& target, const Object& value) {
  return make({Node::Kind::assignment, value.type}, {value, target});
}

/// A point or a ray query. Its other form gives the struct's fields to the arguments, on a hit.
Checked closest(const Call& call, const Binding& given) {
  static const std::map<std::string, std::string> kFields{
      {"inside", "sign"}, {"sign", "sign"}, {"face", "face"},    {"bary_u", "u"},
      {"bary_v", "v"},    {"t", "t"},       {"normal", "normal"}};
  std::vector<std::string> outs;
  for (const auto& field : kFields) {
    if (given.has(field.first)) outs.push_back(field.first);
  }
  const Type type =
      geometry_type(call.name == "mesh_query_ray" ? "MeshQueryRay" : "MeshQueryPoint");
  Checked query = of_arguments(call.name, type, given, Scalar::f32, outs);
  if (!query || outs.empty()) return query;
  if (call.function == nullptr) refuse("wp.{} can be called only in a kernel", call.name);

  std::vector<Variable>& variables = call.function->variables;
  const Object hit = make({.kind = Node::Kind::variable, .type = type, .index = variables.size()});
  variables.push_back({fmt::format("hit#{}", variables.size()), type});
  std::vector<Object> steps{assigned(hit, *query)};
  for (const std::string& name : outs) {
    const Object field = select(hit, kFields.at(name));
    const Checked old = adapt(given[name], field.type);
    if (!old) return std::nullopt;
    steps.push_back(assigned(assignable(*old),
                             primitive("where", field.type, {select(hit, "result"), field, *old})));
  }
  return select(items_of(runtime(Object::of_items(steps)))[0], "result");
}

Object state_of(const Object& query) { return select(query, "#state"); }

Checked start_query(const Call& call, const Binding& given) {
  const bool is_grid = call.name == "hash_grid_query";
  const Scalar real = is_grid ? type_of(given["point"]).scalar : Scalar::f32;
  if (!is_float(real)) return std::nullopt;
  const Checked state =
      of_arguments(call.name, Type::vector(Scalar::i32, kQueryWords), given, real);
  if (!state) return std::nullopt;
  const char* name = is_grid ? "HashGridQuery" : call.name[0] == 'b' ? "BvhQuery" : "MeshQuery";
  return make({Node::Kind::record, geometry_type(name)}, {*state});
}

Object advance(const Object& query, const Object& index, const Object& max_dist) {
  const Object state = assignable(state_of(query));
  const Type results = Type::tuple({Type::of(Scalar::boolean), index.type, state.type});
  const char* name =
      query.type == geometry_type("HashGridQuery") ? "hash_grid_query_next" : "query_next";
  return items_of(assigned(make({Node::Kind::record, results}, {{}, assignable(index), state}),
                           primitive(name, results, {state, index, max_dist})))[0];
}

Checked next_item(const Call& call, const Binding& given) {
  const char* name = call.name[0] == 'b'   ? "BvhQuery"
                     : call.name[0] == 'm' ? "MeshQuery"
                                           : "HashGridQuery";
  const Checked index = adapt(given["index"], Type::of(Scalar::i32));
  const Checked max_dist = adapt(
      given.has("max_dist") ? given["max_dist"] : Object::of_real(INFINITY), Type::of(Scalar::f32));
  if (type_of(given["query"]) != geometry_type(name) || !index || !max_dist) return std::nullopt;
  return advance(given["query"], *index, *max_dist);
}

const Type& tiled_type(const Call& call) {
  return geometry_type(call.name.find("mesh") == std::string::npos ? "BvhQueryTiled"
                                                                   : "MeshQueryAABBTiled");
}

/// Each thread of the block holds a copy of the plain iterator.
Checked start_tiled(const Call& call, const Binding& /*given*/) {
  const std::string plain = call.name.starts_with("tile_")
                                ? call.name.substr(5)
                                : call.name.substr(0, call.name.rfind('_'));
  return make({Node::Kind::record, tiled_type(call)},
              {state_of(call_builtin({plain, call.arguments})), Object::of_bool(true)});
}

Checked next_tile(const Call& call, const Binding& given) {
  const Object& query = given[0];
  if (type_of(query) != tiled_type(call)) return std::nullopt;
  const Object state = assignable(state_of(query));
  const Type results = Type::tuple({Type::of(Scalar::boolean), Type::of(Scalar::i32), state.type});
  const Object own =
      items_of(assigned(make({Node::Kind::record, results}, {select(query, "#valid"), {}, state}),
                        primitive("query_next_lane", results, {state})))[1];
  return call_builtin({"tile", {{"", own}}, 1, call.function, call.block_size});
}

Checked has_more_tiles(const Call& /*call*/, const Binding& given) {
  const Type type = type_of(given[0]);
  if (type != geometry_type("BvhQueryTiled") && type != geometry_type("MeshQueryAABBTiled"))
    return std::nullopt;
  return select(given[0], "#valid");
}

constexpr BuiltinRow kGeometryRows[] = {
    {"mesh_get mesh_get_bvh", "id", whole_mesh},
    {"mesh_get_point mesh_get_velocity", "id index", gives_vector},
    {"mesh_get_index hash_grid_point_id", "id index", gives_integer},
    {"mesh_eval_position mesh_eval_velocity", "id face bary_u bary_v", gives_vector},
    {"mesh_eval_face_normal", "id face", gives_vector},
    {"bvh_get_group_root", "id group", gives_integer},
    {"mesh_get_group_root", "id group", root_in_mesh},
    {"closest_point_edge_edge", "p1 q1 p2 q2 epsilon", gives_vector},
    {"intersect_tri_tri", "v0 v1 v2 u0 u1 u2", two_triangles},

    {"mesh_query_point", "id point max_dist | id point max_dist inside face bary_u bary_v",
     closest},
    {"mesh_query_point_no_sign", "id point max_dist | id point max_dist face bary_u bary_v",
     closest},
    {"mesh_query_furthest_point_no_sign",
     "id point min_dist | id point min_dist face bary_u bary_v", closest},
    {"mesh_query_point_sign_normal",
     "id point max_dist epsilon? | id point max_dist inside face bary_u bary_v epsilon?", closest},
    {"mesh_query_point_sign_parity",
     "id point max_dist n_sample? perturbation_scale? | "
     "id point max_dist inside face bary_u bary_v n_sample? perturbation_scale?",
     closest},
    {"mesh_query_point_sign_winding_number",
     "id point max_dist accuracy? threshold? | "
     "id point max_dist inside face bary_u bary_v accuracy? threshold?",
     closest},
    {"mesh_query_ray",
     "id start dir max_t root? | id start dir max_t t bary_u bary_v sign normal face root?",
     closest},
    {"mesh_query_ray_anyhit", "id start dir max_t root?", any_hit},
    {"mesh_query_ray_count_intersections", "id start dir root?", gives_integer},

    {"bvh_query_aabb", "id low high root?", start_query},
    {"bvh_query_ray", "id start dir root?", start_query},
    {"bvh_query_capsule", "id start dir radius root?", start_query},
    {"bvh_query_sphere", "id center radius root?", start_query},
    {"mesh_query_aabb", "id low high", start_query},
    {"mesh_query_sphere", "id center radius", start_query},
    {"hash_grid_query", "id point max_dist | id point max_dist group", start_query},
    {"bvh_query_next", "query index max_dist?", next_item},
    {"mesh_query_next mesh_query_aabb_next hash_grid_query_next", "query index", next_item},

    {"tile_bvh_query_aabb bvh_query_aabb_tiled tile_mesh_query_aabb mesh_query_aabb_tiled",
     "id low high", start_tiled},
    {"tile_bvh_query_ray bvh_query_ray_tiled", "id start dir", start_tiled},
    {"tile_bvh_query_next bvh_query_next_tiled tile_mesh_query_aabb_next "
     "mesh_query_aabb_next_tiled",
     "query", next_tile},
    {"tile_query_valid", "query", has_more_tiles},
};

}  // namespace

std::span<const BuiltinRow> geometry_builtins() { return kGeometryRows; }

const std::map<std::string, Type>& geometry_types() {
  static const auto kTypes = [] {
    const Type flag = Type::of(Scalar::boolean);
    const Type integer = Type::of(Scalar::i32);
    const Type real = Type::of(Scalar::f32);
    const Type vector = Type::vector(Scalar::f32, 3);
    // No name in a kernel can spell the fields that start with '#'.
    const Fields::value_type state{"#state", Type::vector(Scalar::i32, kQueryWords)};
    std::map<std::string, Type> types;
    const auto add = [&](std::string_view names, const Fields& fields) {
      const std::vector<std::string> all = words_of(names);
      for (const std::string& name : all) types[name] = Type::structure(all[0], fields);
    };
    add("Mesh", {{"points", Type::array(vector, 1)},
                 {"velocities", Type::array(vector, 1)},
                 {"indices", Type::array(integer, 1)}});
    add("MeshQueryPoint mesh_query_point_t",
        {{"result", flag}, {"sign", real}, {"face", integer}, {"u", real}, {"v", real}});
    add("MeshQueryRay mesh_query_ray_t", {{"result", flag},
                                          {"sign", real},
                                          {"face", integer},
                                          {"t", real},
                                          {"u", real},
                                          {"v", real},
                                          {"normal", vector}});
    add("BvhQuery bvh_query_t", {state});
    add("MeshQuery MeshQueryAABB mesh_query_aabb_t", {state});
    add("HashGridQuery HashGridQueryH HashGridQueryD hash_grid_query_t", {state});
    add("BvhQueryTiled", {state, {"#valid", flag}});
    add("MeshQueryAABBTiled", {state, {"#valid", flag}});
    return types;
  }();
  return kTypes;
}

bool is_iterator(const Type& type) {
  return type.fields().size() == 1 && type.fields()[0].first == "#state";
}

Object next_of(const Object& query, const Object& index) {
  return advance(query, index, runtime(Object::of_real(INFINITY)));
}

bool assigns_arguments(std::string_view name) {
  return is_builtin(name) && (name.ends_with("_next") || name.starts_with("mesh_query_"));
}

}  // namespace adjudge::language
