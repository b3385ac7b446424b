#include "core/io/case_json.hpp"

#include <fmt/format.h>

namespace adjudge {
namespace {

constexpr int kCaseSchema = 1;

Params::Value read_param(const JsonNode& node) {
  if (node.is_flag()) return node.flag();
  if (node.is_integer()) return node.integer();
  if (node.is_number()) return node.number();
  if (node.is_text()) return node.text();
  if (node.is_list() && node.size() > 0 && node[0].is_integer()) {
    Params::Words extents;
    for (const JsonNode& item : node.items()) extents.push_back(std::to_string(item.integer()));
    return extents;
  }
  if (node.is_list()) return node.texts();
  node.fail("a param is true, false, a number, a string or a list of strings");
}

}  // namespace

Json param_to_json(const Params::Value& value) {
  if (const double* number = std::get_if<double>(&value)) return Json::real(*number);
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Json write_json(const Params& params) {
  Json json = Json::object();
  for (const auto& [name, value] : params.all()) json.add(name, param_to_json(value));
  return json;
}

void read_json(const JsonNode& node, Params& params) {
  for (const auto& [name, value] : node.members()) params.set(name, read_param(value));
}

Json write_json(const Range& window) { return Json::list({window.begin, window.end}); }

void read_json(const JsonNode& node, Range& window) {
  if (!node.is_list() || node.size() != 2) node.fail("a window is [begin, end]");
  window = {node[0].integer(), node[1].integer()};
}

Json write_json(const TensorMap& tensors, const TensorCodec& codec, std::string_view group) {
  Json json = Json::object();
  for (const auto& [name, tensor] : tensors)
    json.add(name, codec.write(fmt::format("{}.{}", group, name), tensor));
  return json;
}

void read_json(const JsonNode& node, TensorMap& tensors, const TensorCodec& codec,
               std::string_view) {
  for (const auto& [name, tensor] : node.members()) tensors.emplace(name, codec.read(tensor));
}

void json_fields(JsonFields& field, LaunchOptions& launch) {
  field.optional("block", launch.block, Within{0, 1024});
  field.optional("grid", launch.grid, Within{INT64_MIN, INT64_MAX});
  field.optional("schedule", launch.schedule);
  field.optional("fuse", launch.fuse);
  field.optional("windows", launch.windows);
  field.refuse_others();
}

void json_fields(JsonFields& field, Case& c, const TensorCodec& codec) {
  field.schema(kCaseSchema);
  field.always("op", c.op);
  field.optional("variant", c.variant);
  field.optional("params", c.params);
  field.always("inputs", c.inputs, codec, "inputs");
  field.optional("seeds", c.seeds, codec, "seeds");
  field.optional("wants", c.wants);
  field.optional("initial_grads", c.initial_grads, codec, "initial_grads");
  field.optional("launch", c.launch);
  field.ignored("expect");
  field.refuse_others();
}

}  // namespace adjudge
