#include "core/io/case_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/io/tensor_json.hpp"

namespace adjudge {
namespace {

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

LaunchOptions read_launch(const JsonNode& node) {
  node.allow_keys({"block", "grid", "schedule", "fuse", "windows"});
  LaunchOptions launch;
  if (const auto block = node.find("block"))
    launch.block = static_cast<int>(block->integer(0, 1024));
  if (const auto grid = node.find("grid")) launch.grid = grid->integer();
  if (const auto schedule = node.find("schedule")) launch.schedule = schedule->unsigned_integer();
  if (const auto fuse = node.find("fuse")) launch.fuse = fuse->flag();
  if (const auto windows = node.find("windows")) {
    for (const JsonNode& window : windows->items()) {
      if (!window.is_list() || window.size() != 2) window.fail("a window is [begin, end]");
      launch.windows.push_back({window[0].integer(), window[1].integer()});
    }
  }
  return launch;
}

struct ParamText {
  std::string operator()(bool value) const { return fmt::to_string(value); }
  std::string operator()(int64_t value) const { return fmt::to_string(value); }
  std::string operator()(double value) const { return number_text(value); }
  std::string operator()(const std::string& value) const { return json_quote(value); }
  std::string operator()(const Params::Words& value) const { return json_quote_all(value); }
};

std::string params_text(const Params& params) {
  std::vector<std::string> members;
  for (const auto& [name, value] : params.all()) {
    members.push_back(json_quote(name) + ": " + std::visit(ParamText(), value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string launch_text(const LaunchOptions& launch) {
  std::vector<std::string> members;
  if (launch.block != 0) members.push_back(fmt::format(R"("block": {})", launch.block));
  if (launch.grid != 0) members.push_back(fmt::format(R"("grid": {})", launch.grid));
  if (launch.schedule != 0) members.push_back(fmt::format(R"("schedule": {})", launch.schedule));
  if (launch.fuse) members.emplace_back(R"("fuse": true)");
  std::vector<std::string> windows;
  windows.reserve(launch.windows.size());
  for (const Range& window : launch.windows) {
    windows.push_back(fmt::format("[{}, {}]", window.begin, window.end));
  }
  if (!windows.empty())
    members.push_back(fmt::format(R"("windows": [{}])", fmt::join(windows, ", ")));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

}  // namespace

TensorMap tensors_from_json(const JsonNode& parent, std::string_view key,
                            const TensorReader& read) {
  TensorMap tensors;
  if (const std::optional<JsonNode> object = parent.find(key)) {
    for (const auto& [name, node] : object->members()) tensors.emplace(name, read(node));
  }
  return tensors;
}

std::string tensors_to_json(const std::string& key, const TensorMap& tensors,
                            const TensorWriter& write) {
  if (tensors.empty()) return json_quote(key) + ": {}";
  std::vector<std::string> lines;
  for (const auto& [name, tensor] : tensors) {
    lines.push_back(json_quote(name) + ": " + write(fmt::format("{}.{}", key, name), tensor));
  }
  return fmt::format("{}: {{\n  {}\n }}", json_quote(key), fmt::join(lines, ",\n  "));
}

Case case_from_json(const JsonNode& node, const TensorReader& read) {
  node.allow_keys({"schema", "op", "variant", "params", "inputs", "seeds", "wants", "initial_grads",
                   "launch", "expect"});
  Case c;
  if (const auto op = node.find("op")) c.op = op->text();
  if (const auto variant = node.find("variant")) c.variant = variant->text();
  if (const auto params = node.find("params")) {
    for (const auto& [name, value] : params->members()) c.params.set(name, read_param(value));
  }
  if (const auto launch = node.find("launch")) c.launch = read_launch(*launch);
  if (const auto wants = node.find("wants")) {
    const std::vector<std::string> names = wants->texts();
    c.wants.emplace(names.begin(), names.end());
  }
  c.inputs = tensors_from_json(node, "inputs", read);
  if (node.find("seeds")) c.seeds = tensors_from_json(node, "seeds", read);
  c.initial_grads = tensors_from_json(node, "initial_grads", read);
  return c;
}

std::string case_to_json(const Case& c, const TensorWriter& write) {
  std::vector<std::string> members{fmt::format(R"("schema": {})", kCaseSchema),
                                   R"("op": )" + json_quote(c.op)};
  if (!c.variant.empty()) members.push_back(R"("variant": )" + json_quote(c.variant));
  if (!c.params.all().empty()) members.push_back(R"("params": )" + params_text(c.params));
  members.push_back(tensors_to_json("inputs", c.inputs, write));
  if (c.seeds) members.push_back(tensors_to_json("seeds", *c.seeds, write));
  if (c.wants)
    members.push_back(R"("wants": )" + json_quote_all({c.wants->begin(), c.wants->end()}));
  if (!c.initial_grads.empty()) {
    members.push_back(tensors_to_json("initial_grads", c.initial_grads, write));
  }
  if (c.launch != LaunchOptions()) members.push_back(R"("launch": )" + launch_text(c.launch));
  return fmt::format("{{\n {}\n}}\n", fmt::join(members, ",\n "));
}

}  // namespace adjudge
