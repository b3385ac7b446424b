// The types of the texture and volume builtins.
#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

Checked sample_texture(const Call& call, const Binding& given) {
  const Object& texture = given["tex"];
  if (!texture.is_value_of(Type::Kind::texture) || !given["dtype"].is(Kind::type))
    return std::nullopt;
  const Type scalar = Type::of(Scalar::f32);
  const int dims = texture.type.rank;
  const Type whole = dims == 1 ? scalar : Type::vector(Scalar::f32, dims);
  const size_t count = given.size() - 3;
  std::vector<Object> parts;
  for (size_t i = 1; i <= count; ++i) {
    if (auto part = adapt(given[i], count == 1 ? whole : scalar)) parts.push_back(*part);
  }
  if (parts.size() != count || (count > 1 && std::cmp_not_equal(count, dims))) return std::nullopt;
  const Type& type = given["dtype"].type;
  if (type != scalar && type != Type::vector(Scalar::f32, 2) &&
      type != Type::vector(Scalar::f32, 4))
    refuse("a texture is sampled as float, vec2f or vec4f, not {}", type.name());
  const Object point = count == 1 ? parts[0] : primitive("compose", whole, parts);
  if (!given.has("lod")) return primitive(call.name, type, {texture, point});
  return primitive("texture_sample_lod", type,
                   {texture, point, require(given["lod"], scalar, "'lod'")});
}

/// The id, then the position and the mode, or the voxel. Empty if one has another type.
std::vector<Object> place_in_volume(const Binding& given) {
  std::vector<Object> operands;
  for (const std::string& name : words_of("id uvw sampling_mode i j k")) {
    if (!given.has(name)) continue;
    const Checked operand = adapt(given[name], name == "id"    ? Type::of(Scalar::u64)
                                               : name == "uvw" ? Type::vector(Scalar::f32, 3)
                                                               : Type::of(Scalar::i32));
    if (!operand) return {};
    operands.push_back(*operand);
  }
  return operands;
}

/// What the end of the builtin's name stands for, or else `stated`.
Type voxel_type(const Call& call, const Type& stated) {
  if (call.name.ends_with("_f")) return Type::of(Scalar::f32);
  if (call.name.ends_with("_i")) return Type::of(Scalar::i32);
  if (call.name.ends_with("_v")) return Type::vector(Scalar::f32, 3);
  const Scalar scalar = stated.scalar;
  const bool is_vector = stated.is(Type::Kind::vector) && stated.rows() >= 3 && stated.rows() <= 4;
  const bool is_real = scalar == Scalar::f32 || scalar == Scalar::f64;
  const bool is_whole = scalar == Scalar::i32 || scalar == Scalar::u32 || scalar == Scalar::i64;
  if (!(is_vector && is_real) && !(stated.is(Type::Kind::scalar) && (is_real || is_whole)))
    refuse("no volume holds values of type {}", stated.name());
  return stated;
}

Checked sample_volume(const Call& call, const Binding& given) {
  std::vector<Object> operands = place_in_volume(given);
  const Object& values = given["voxel_data"];
  const bool indexed = call.name.ends_with("_index");
  if (operands.size() != (call.name.ends_with("_i") ? 2U : 3U) ||
      (indexed && (!values.is_value_of(Type::Kind::array) || values.type.rank != 1)))
    return std::nullopt;
  operands.resize(3, Object::of_integer(0));
  const Type type = voxel_type(call, indexed ? *values.type.element : given["dtype"].type);
  if (indexed)
    operands.insert(operands.end(), {values, require(given["background"], type, "the background")});
  const char* name = indexed ? "volume_sample_index" : "volume_sample";
  if (!given.has("grad")) return primitive(name, type, operands);

  if (!is_float(type.scalar)) refuse("a volume of integers has no gradient");
  const Type jacobian = type.is_composite() ? Type::matrix(type.scalar, type.rows(), 3)
                                            : Type::vector(type.scalar, 3);
  const Type both = Type::tuple({type, jacobian});
  const Object targets = make({Node::Kind::record, both},
                              {{}, assignable(require(given["grad"], jacobian, "'grad'"))});
  return items_of(
      make({Node::Kind::assignment, both}, {primitive(name, both, operands), targets}))[0];
}

Checked access_voxel(const Call& call, const Binding& given) {
  std::vector<Object> operands = place_in_volume(given);
  if (operands.size() != 4) return std::nullopt;
  if (call.name == "volume_lookup_index")
    return primitive(call.name, Type::of(Scalar::i32), operands);
  if (call.name.starts_with("volume_lookup"))
    return primitive("volume_lookup", voxel_type(call, given["dtype"].type), operands);
  const Object& value = given["value"];
  operands.push_back(require(value, voxel_type(call, type_of(value)), "the value to store"));
  return primitive("volume_store", Type::nothing(), operands);
}

Checked count_voxels(const Call& call, const Binding& given) {
  const std::vector<Object> id = place_in_volume(given);
  return id.empty() ? Checked() : primitive(call.name, Type::of(Scalar::i32), id);
}

Checked transform_point(const Call& call, const Binding& given) {
  const Checked id = adapt(given["id"], Type::of(Scalar::u64));
  const Type type = type_of(given[1]);
  if (!id || (type != Type::vector(Scalar::f32, 3) && type != Type::vector(Scalar::f64, 3)))
    return std::nullopt;
  return primitive(call.name, type, {*id, given[1]});
}

constexpr BuiltinRow kSamplingRows[] = {
    {"texture_sample",
     "tex u dtype lod? | tex uv dtype lod? | tex u v dtype lod? | tex uvw dtype lod? | "
     "tex u v w dtype lod?",
     sample_texture},
    {"volume_sample", "id uvw sampling_mode dtype", sample_volume},
    {"volume_sample_f volume_sample_v", "id uvw sampling_mode", sample_volume},
    {"volume_sample_i", "id uvw", sample_volume},
    {"volume_sample_grad", "id uvw sampling_mode grad dtype", sample_volume},
    {"volume_sample_grad_f", "id uvw sampling_mode grad", sample_volume},
    {"volume_sample_index", "id uvw sampling_mode voxel_data background", sample_volume},
    {"volume_sample_grad_index", "id uvw sampling_mode voxel_data background grad", sample_volume},
    {"volume_lookup", "id i j k dtype", access_voxel},
    {"volume_lookup_f volume_lookup_v volume_lookup_i volume_lookup_index", "id i j k",
     access_voxel},
    {"volume_store volume_store_f volume_store_v volume_store_i", "id i j k value", access_voxel},
    {"volume_voxel_count", "id", count_voxels},
    {"volume_index_to_world volume_index_to_world_dir", "id uvw", transform_point},
    {"volume_world_to_index volume_world_to_index_dir", "id xyz", transform_point},
};

}  // namespace

std::span<const BuiltinRow> sampling_builtins() { return kSamplingRows; }

}  // namespace adjudge::language
