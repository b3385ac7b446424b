// The texture and volume primitives.
#include "device/codegen/builtins.hpp"

namespace adjudge::codegen {
namespace {

Operand sample_volume(const Call& call) {
  const bool indexed = call.node.text == "volume_sample_index";
  const bool with_jacobian = call.node.type.is(Type::Kind::tuple);
  const Type& type = with_jacobian ? call.node.type.fields()[0].second : call.node.type;
  const std::string spelled = spelling_of(type);
  std::vector<Operand> operands = call.operands;
  if (!type.is_differentiable() && call.builder.integer_of(operands[2]) != 0)
    refuse("a volume of integers can be sampled only with wp.Volume.CLOSEST");
  // The array comes first, as in any load.
  if (indexed) std::rotate(operands.begin(), operands.begin() + 3, operands.begin() + 4);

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
  return call.builder.emit(indexed ? Op::load : Op::compute, rule, operands, call.node.type);
}

}  // namespace

std::optional<Operand> lower_sampling(const Call& call) {
  const std::string& name = call.node.text;
  const std::string type = spelling_of(call.node.type);
  if (name == "texture_sample") {
    call.builder.include("program/texture.cuh");
    return call.emit(Op::compute, {fmt::format("texture_sample<{}>($0, $1)", type),
                                   {"adj_texture_sample($0, $1, $d1, $g0)"},
                                   true});
  }
  if (name == "texture_sample_lod") {
    call.builder.include("program/texture.cuh");
    return call.emit(Op::compute, {fmt::format("texture_sample_lod<{}>($0, $1, $2)", type),
                                   {"adj_texture_sample_lod($0, $1, $2, $d1, $d2, $g0)"},
                                   true});
  }
  if (!name.starts_with("volume_")) return std::nullopt;
  call.builder.include("program/volume.cuh");
  if (name.starts_with("volume_sample")) return sample_volume(call);
  if (name == "volume_lookup")
    return call.emit(Op::compute, {fmt::format("volume_lookup<{}>($0, $1, $2, $3)", type)});
  if (name == "volume_lookup_index") return call.emit(Op::compute, {name + "($0, $1, $2, $3)"});
  if (name == "volume_voxel_count") return call.emit(Op::compute, {name + "($0)"});
  if (name == "volume_store") return call.emit(Op::effect, {name + "($0, $1, $2, $3, $4)"});
  const bool inverse = name.starts_with("volume_world_to_index");
  if (!inverse && !name.starts_with("volume_index_to_world")) return std::nullopt;
  return call.emit(Op::compute, {fmt::format("volume_transform<{}, {}>($0, $1)", inverse,
                                             !name.ends_with("_dir")),
                                 {fmt::format("adj_volume_transform<{}>($0, $d1, $g0)", inverse)}});
}

}  // namespace adjudge::codegen
