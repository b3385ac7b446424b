#include "oracles/calls.hpp"

#include <algorithm>

#include "core/io/profile_json.hpp"
#include "core/ops/math/call.hpp"
#include "core/ops/op.hpp"
#include "core/ops/volume/options.hpp"

namespace adjudge::oracles {
namespace {

Json types_json(const TensorTypes& types) {
  Json json = Json::object();
  for (const auto& [name, type] : types)
    json.add(name, Json::object({{"dtype", type.dtype}, {"shape", type.shape}}));
  return json;
}

Message types(const Case& c) {
  const Signature signature = signature_of(c);
  const std::vector<TensorSpec>& specs = find_op(c.op).outputs;
  std::vector<std::string> seeded;
  for (const auto& [name, type] : signature.outputs) {
    const auto spec = std::ranges::find(specs, name, &TensorSpec::name);
    if (spec == specs.end() ? !is_integer(type.dtype) : spec->differentiable)
      seeded.push_back(name);
  }
  return json_message({{"outputs", types_json(signature.outputs)},
                       {"grads", types_json(signature.grads)},
                       {"seeded", seeded}});
}

/// With a prefix, the grid is one of several arguments, and the case's params are not about it.
std::shared_ptr<const nanovdb::Grid> grid_of(const Case& c, const std::string& prefix) {
  Case own{.params = prefix.empty() ? c.params : Params()};
  for (const auto& [name, tensor] : c.inputs) {
    if (name.starts_with(prefix)) own.inputs.emplace(name.substr(prefix.size()), tensor);
  }
  if (!prefix.empty() && !own.has_input("values"))
    own.params.set("grid_type", std::string("on_index"));
  if (auto grid = volume::file_grid(own)) return grid;
  return std::make_shared<nanovdb::Grid>(nanovdb::build_grid(
      volume::listed_voxels(own),
      {.transform = volume::listed_transform(own), .first_index = volume::first_index(own)}));
}

Message grid(const Case& c, const std::string& prefix) {
  const auto grid = grid_of(c, prefix);
  const bool holds_values = grid->voxels.kind == nanovdb::Kind::value;
  const auto offsets =
      holds_values && !prefix.empty() ? nanovdb::value_offsets(*grid) : std::vector<int64_t>();
  Message answer = json_message({{"offsets", offsets},
                                 {"bytes", grid->buffer.size()},
                                 {"index_count", grid->index_count},
                                 {"value_type", holds_values ? grid->voxels.type().name() : ""}});
  for (const auto bytes :
       {std::as_bytes(std::span(grid->buffer)), std::as_bytes(std::span(grid->indices))})
    answer.payload.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return answer;
}

/// Every math builtin that takes the types of the case's arguments.
Message math_calls(const Case& c) {
  Json calls = Json::list();
  Json in_warp = Json::list();
  for (const math::Call& call : math::calls_taking(math::call_of(c))) {
    const auto listed = [&](const std::vector<math::Parameter>& parameters,
                            const std::vector<math::Type>& types, auto dtype_of) {
      Json items = Json::list();
      for (size_t i = 0; i < types.size(); ++i)
        items.push(Json::list({parameters[i].name, types[i].name(), (call.*dtype_of)(i)}));
      return items;
    };
    const math::Traits& traits = call.traits();
    in_warp.push(Json::object({{"expression", traits.warp},
                               {"constructs", traits.has(math::kConstructs)},
                               {"in_place", traits.has(math::kInPlace)},
                               {"only_f32", traits.has(math::kWarpOnlyF32)},
                               {"glibc_ulp", traits.glibc_ulp}}));
    calls.push(Json::list(
        {call.builtin->name,
         listed(call.overload->parameters, call.arguments, &math::Call::dtype_of_argument),
         listed(call.overload->results, call.results, &math::Call::dtype_of_result)}));
  }
  return json_message({{"calls", calls}, {"warp", in_warp}});
}

}  // namespace

std::optional<Message> answer_common_call(const JsonNode& call, const Case* c) {
  const std::string what = call.at("call").text();
  if (what == "ops") return json_message({{"ops", Json::list_of(all_ops(), &Op::name)}});
  if (what == "profile") {
    call.at("PROFILE").as<Profile>();  // For its errors.
    return json_message();
  }
  if (what != "types" && what != "grid" && what != "math_calls") return std::nullopt;
  if (c == nullptr) call.fail("no case is being run");
  if (what == "math_calls") return math_calls(*c);
  return what == "types" ? types(*c) : grid(*c, call.at("prefix").text());
}

}  // namespace adjudge::oracles
