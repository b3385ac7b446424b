#include "oracles/calls.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/io/profile_json.hpp"
#include "core/ops/math/call.hpp"
#include "core/ops/op.hpp"
#include "core/ops/volume/options.hpp"

namespace adjudge::oracles {
namespace {

Message ops() {
  std::vector<std::string> names;
  for (const Op& op : all_ops()) names.push_back(op.name);
  return {fmt::format(R"({{"ops": {}}})", json_quote_all(names)), ""};
}

std::string types_json(const TensorTypes& types) {
  std::vector<std::string> members;
  for (const auto& [name, type] : types) {
    members.push_back(fmt::format(R"({}: {{"dtype": "{}", "shape": {}}})", json_quote(name),
                                  name_of(type.dtype), to_string(type.shape)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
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
  return {
      fmt::format(R"({{"outputs": {}, "grads": {}, "seeded": {}}})", types_json(signature.outputs),
                  types_json(signature.grads), json_quote_all(seeded)),
      ""};
}

/// With a prefix, the grid is one of several arguments, and the case's params are not about it.
std::shared_ptr<const nanovdb::Grid> grid_of(const Case& c, const std::string& prefix) {
  Case own{.params = prefix.empty() ? c.params : Params()};
  for (const auto& [name, tensor] : c.inputs) {
    if (name.starts_with(prefix)) own.inputs.emplace(name.substr(prefix.size()), tensor);
  }
  if (auto grid = volume::file_grid(own)) return grid;
  return std::make_shared<nanovdb::Grid>(nanovdb::build_grid(
      volume::listed_voxels(own),
      {.transform = volume::listed_transform(own), .first_index = volume::first_index(own)}));
}

Message grid(const Case& c, const std::string& prefix) {
  const auto grid = grid_of(c, prefix);
  const bool holds_values = grid->voxels.kind == nanovdb::Kind::value;
  Message answer{
      fmt::format(R"({{"bytes": {}, "index_count": {}, "value_type": "{}"}})", grid->buffer.size(),
                  grid->index_count, holds_values ? grid->voxels.type().name() : ""),
      ""};
  for (const auto bytes :
       {std::as_bytes(std::span(grid->buffer)), std::as_bytes(std::span(grid->indices))})
    answer.payload.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return answer;
}

/// Every math builtin that takes the types of the case's arguments.
Message math_calls(const Case& c) {
  std::vector<std::string> calls;
  std::vector<std::string> in_warp;
  for (const math::Call& call : math::calls_taking(math::call_of(c))) {
    const auto listed = [&](const std::vector<math::Parameter>& parameters,
                            const std::vector<math::Type>& types, auto dtype_of) {
      std::vector<std::string> items(types.size());
      for (size_t i = 0; i < types.size(); ++i) {
        items[i] = json_quote_all(
            {parameters[i].name, types[i].name(), std::string(name_of((call.*dtype_of)(i)))});
      }
      return fmt::format("[{}]", fmt::join(items, ", "));
    };
    const math::Traits& traits = call.traits();
    in_warp.push_back(fmt::format(
        R"({{"expression": {}, "constructs": {}, "in_place": {}, "only_f32": {}, "glibc_ulp": {}}})",
        json_quote(traits.warp), traits.has(math::kConstructs), traits.has(math::kInPlace),
        traits.has(math::kWarpOnlyF32), traits.glibc_ulp));
    calls.push_back(fmt::format(
        "[{}, {}, {}]", json_quote(call.builtin->name),
        listed(call.overload->parameters, call.arguments, &math::Call::dtype_of_argument),
        listed(call.overload->results, call.results, &math::Call::dtype_of_result)));
  }
  return {fmt::format(R"({{"calls": [{}], "warp": [{}]}})", fmt::join(calls, ", "),
                      fmt::join(in_warp, ", ")),
          ""};
}

}  // namespace

std::optional<Message> answer_common_call(const JsonNode& call, const Case* c) {
  const std::string what = call.at("call").text();
  if (what == "ops") return ops();
  if (what == "profile") {
    profile_from_json(call.at("PROFILE"));
    return Message{"{}", ""};
  }
  if (what != "types" && what != "grid" && what != "math_calls") return std::nullopt;
  if (c == nullptr) call.fail("no case is being run");
  if (what == "math_calls") return math_calls(*c);
  return what == "types" ? types(*c) : grid(*c, call.at("prefix").text());
}

}  // namespace adjudge::oracles
