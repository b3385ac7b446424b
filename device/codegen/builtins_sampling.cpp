// The texture and volume builtins.
#include <algorithm>

#include "device/codegen/builtins.hpp"
#include "device/codegen/selection.hpp"

namespace adjudge::codegen {
namespace {

Type float32() { return Type::of(Scalar::f32); }

std::optional<Object> sample_texture(Call& call) {
  Builder& builder = call.builder;
  for (const char* point : {"u", "uv", "u v", "uvw", "u v w"}) {
    const Binding given = call.bind(fmt::format("tex {} dtype lod?", point));
    const Object& texture = given["tex"];
    if (!given || !texture.is_value_of(Type::Kind::texture) || !given["dtype"].is(Kind::type))
      continue;
    const int dims = texture.type.rank;
    const Type whole = dims == 1 ? float32() : Type::vector(Scalar::f32, dims);
    const size_t count = given.size() - 3;
    std::vector<Object> parts;
    for (size_t i = 0; i < count; ++i) {
      if (auto part = builder.adapt(given.argument(1 + i)->object, count == 1 ? whole : float32()))
        parts.push_back(*part);
    }
    if (parts.size() != count || (count > 1 && std::cmp_not_equal(count, dims))) continue;
    if (given.has("lod")) refuse("a level of detail is not supported");
    const Type& type = given["dtype"].type;
    if (type != float32() && type != Type::vector(Scalar::f32, 2) &&
        type != Type::vector(Scalar::f32, 4))
      refuse("a texture is sampled as float, vec2f or vec4f, not {}", name_of(type));
    builder.include("program/texture.cuh");
    return builder.emit(Op::compute,
                        {fmt::format("texture_sample<{}>($0, $1)", spelling_of(type)),
                         {"adj_texture_sample($0, $1, $d1, $g0)"},
                         true},
                        {texture, count == 1 ? parts[0] : join(builder, whole, parts)}, type);
  }
  return std::nullopt;
}

/// One call of a volume builtin, whose parameters have the same types in all of them.
class VolumeCall {
 public:
  VolumeCall(Call& call, const std::string& parameters)
      : given(call.bind("id " + parameters)), builder_(call.builder) {
    builder_.include("program/volume.cuh");
    for (const std::string& name : words_of("id uvw sampling_mode i j k")) {
      if (!given || given.argument(name) == nullptr) continue;
      const Type type = name == "id"    ? Type::of(Scalar::u64)
                        : name == "uvw" ? Type::vector(Scalar::f32, 3)
                                        : Type::of(Scalar::i32);
      const std::optional<Object> operand = builder_.adapt(given[name], type);
      fits_ = fits_ && operand;
      if (operand) operands.push_back(*operand);
    }
  }

  explicit operator bool() const { return given && fits_; }

  Binding given;
  std::vector<Object> operands;  ///< The id, then the position and the mode, or the voxel.

 private:
  Builder& builder_;
  bool fits_ = true;
};

/// The type that the end of a builtin's name stands for, if any.
std::optional<Type> suffix_type(const std::string& name) {
  if (name.ends_with("_f")) return float32();
  if (name.ends_with("_i")) return Type::of(Scalar::i32);
  if (name.ends_with("_v")) return Type::vector(Scalar::f32, 3);
  return std::nullopt;
}

Type grid_type(const Type& type) {
  const bool is_vector = type.is(Type::Kind::vector) && (type.count() == 3 || type.count() == 4);
  const bool is_real = type.scalar == Scalar::f32 || type.scalar == Scalar::f64;
  const bool is_whole =
      type.scalar == Scalar::i32 || type.scalar == Scalar::u32 || type.scalar == Scalar::i64;
  if (!(is_vector && is_real) && !(type.is(Type::Kind::scalar) && (is_real || is_whole)))
    refuse("no volume holds values of type {}", name_of(type));
  return type;
}

Type value_type(const Call& call, const Binding& given) {
  const Object& dtype = given["dtype"];
  return grid_type(suffix_type(call.name).value_or(dtype.is(Kind::type) ? dtype.type : Type{}));
}

std::optional<Object> sample_volume(Call& call) {
  Builder& builder = call.builder;
  const bool indexed = call.name.ends_with("_index");
  const bool with_jacobian = call.name.starts_with("volume_sample_grad");
  VolumeCall volume(
      call, fmt::format("uvw{}{}{}{}", call.name.ends_with("_i") ? "" : " sampling_mode",
                        indexed ? " voxel_data background" : "", with_jacobian ? " grad" : "",
                        indexed || suffix_type(call.name) ? "" : " dtype"));
  const Object& values = volume.given["voxel_data"];
  if (!volume || (indexed && (!values.is(Kind::value) || !values.type.is(Type::Kind::array) ||
                              values.type.rank != 1)))
    return std::nullopt;
  const Type type = indexed ? grid_type(values.type.element()) : value_type(call, volume.given);
  const std::string spelled = spelling_of(type);
  std::vector<Object>& operands = volume.operands;
  if (!type.is_differentiable() &&
      (with_jacobian ||
       (operands.size() == 3 && builder.folded(operands[2]) != Object::of_integer(0))))
    refuse("a volume of integers can be sampled only with wp.Volume.CLOSEST");
  if (operands.size() == 2) operands.push_back(builder.index(0));
  if (indexed) {
    // The array comes first, as in any load.
    operands.insert(operands.begin(), values);
    operands.push_back(require(builder, volume.given["background"], type, "the background"));
  }

  const std::string field = indexed ? fmt::format("Indexed<{}>($1, $0, $4), $2", spelled)
                                    : fmt::format("values_of<{}>($0), $1", spelled);
  const std::string place = field + (indexed ? ", $3" : ", $2");
  const std::string seeds = with_jacobian ? "$g0, $g1" : "$g0";
  Rule rule{
      .forward = with_jacobian ? fmt::format("volume_sample_grad({}, $r0, $r1)", place)
                               : fmt::format("volume_sample<{}>({})", spelled, place),
      .adjoint = {fmt::format("adj_volume_sample({}, $d{}, {})", place, indexed ? 2 : 1, seeds)},
      .guarded = true};
  if (indexed)
    rule.adjoint.push_back(fmt::format("adj_volume_values($1, $0, $2, $3, $d4, {})", seeds));
  if (!type.is_differentiable()) rule = {fmt::format("volume_closest<{}>({})", spelled, field)};
  std::vector<Type> types{type};
  if (with_jacobian)
    types.push_back(type.is_composite() ? Type::matrix(type.scalar, type.count(), 3)
                                        : Type::vector(type.scalar, 3));
  const std::vector<Object> results =
      builder.emit({.op = indexed ? Op::load : Op::compute, .rule = rule}, operands, types);
  if (with_jacobian) {
    require(builder, volume.given["grad"], types[1], "'grad'");
    call.write_back(*volume.given.argument("grad"), results[1]);
  }
  return results[0];
}

std::optional<Object> look_up(Call& call) {
  const bool of_index = call.name == "volume_lookup_index";
  const VolumeCall volume(call, of_index || suffix_type(call.name) ? "i j k" : "i j k dtype");
  if (!volume) return std::nullopt;
  const Type type = of_index ? Type::of(Scalar::i32) : value_type(call, volume.given);
  const std::string function =
      of_index ? call.name : fmt::format("volume_lookup<{}>", spelling_of(type));
  return call.builder.emit(Op::compute, {function + "($0, $1, $2, $3)"}, volume.operands, type);
}

std::optional<Object> store_voxel(Call& call) {
  VolumeCall volume(call, "i j k value");
  if (!volume) return std::nullopt;
  const Object& value = volume.given["value"];
  volume.operands.push_back(require(call.builder, value,
                                    grid_type(suffix_type(call.name).value_or(type_of(value))),
                                    "the value to store"));
  call.builder.emit({.op = Op::effect, .rule = {"volume_store($0, $1, $2, $3, $4)"}},
                    volume.operands, {});
  return Object{};
}

std::optional<Object> transform(Call& call) {
  const bool inverse = call.name.starts_with("volume_world");
  const Binding given = call.bind(inverse ? "id xyz" : "id uvw");
  if (!given) return std::nullopt;
  const std::optional<Object> id = call.builder.adapt(given["id"], Type::of(Scalar::u64));
  const Object& point = given.argument(1)->object;
  const Type type = type_of(point);
  if (!id || (type != Type::vector(Scalar::f32, 3) && type != Type::vector(Scalar::f64, 3)))
    return std::nullopt;
  call.builder.include("program/volume.cuh");
  return call.builder.emit(
      Op::compute,
      {fmt::format("volume_transform<{}, {}>($0, $1)", inverse, !call.name.ends_with("_dir")),
       {fmt::format("adj_volume_transform<{}>($0, $d1, $g0)", inverse)}},
      {*id, point}, type);
}

}  // namespace

void add_sampling_builtins(Builtins& table) {
  const auto add = [&](const char* names, const Builtin& builtin) {
    for (const std::string& name : words_of(names)) table["volume_" + name] = builtin;
  };
  table["texture_sample"] = sample_texture;
  add("sample sample_f sample_v sample_i sample_grad sample_grad_f sample_index sample_grad_index",
      sample_volume);
  add("lookup lookup_f lookup_v lookup_i lookup_index", look_up);
  add("store store_f store_v store_i", store_voxel);
  add("index_to_world index_to_world_dir world_to_index world_to_index_dir", transform);
}

}  // namespace adjudge::codegen
