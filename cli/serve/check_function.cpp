#include "cli/serve/check_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/io/description_json.hpp"
#include "core/io/tensor_json.hpp"
#include "core/ops/graph/graph.hpp"
#include "oracles/protocol.hpp"
#include "properties/judge/precision.hpp"
#include "properties/suites/case_files.hpp"
#include "properties/suites/generate.hpp"
#include "properties/suites/graph/sizes.hpp"

namespace adjudge::cli {
namespace {

/// What Python needs of a case's graph.
Json interface_of(const Case& c) {
  const graph::Graph graph = graph::graph_of(c);
  const std::vector<bool> varies = graph.varying();
  Json outputs = Json::object();
  for (const auto& [name, number] : graph.outputs) {
    const graph::Node& node = graph.nodes[number];
    outputs.add(
        name,
        Json::object({{"dtype", node.dtype}, {"shape", node.shape}, {"varies", varies[number]}}));
  }
  Json ranges = Json::object();
  for (const graph::Node& node : graph.nodes) {
    if (node.op == graph::Primitive::input)
      ranges.add(node.name, Json::list({node.low, node.high}));
  }
  return Json::object({{"outputs", outputs}, {"ranges", ranges}});
}

}  // namespace

PythonFunction::PythonFunction(Client& client, const JsonNode& call, const Message& whole)
    : client_(client),
      description_(call.at("description").as<Description>()),
      tier_(properties::parse_tier(call.at("tier").text())),
      files_(call.at("cases").items()) {
  description_.capabilities = {.buffers = true, .launch = true};
  properties::declare(profile_, call.at("precision"));
  for (const auto& [axis, choice] : call.at("sizes").members()) {
    function_.sizes[axis] = {choice.at("low").as<int64_t>(), choice.at("high").as<int64_t>(),
                             choice.at("listed").integers()};
  }
  for (const auto& [name, node] : call.at("given").members()) {
    const Tensor values = oracles::reading_from(whole).read(node.at("values"));
    function_.given[name] =
        values.with_layout(node.at("strides").integers(), node.at("offset").integer());
  }
  function_.trace = std::bind_front(&PythonFunction::trace, this);
  call.at("contiguous").read(function_.contiguous);
  function_.contiguous_seeds = call.at("contiguous_seeds").flag();
}

std::vector<std::string> PythonFunction::variants() {
  const Message reply = client_.ask(json_message({{"call", "variants"}}));
  return JsonNode::parse(reply.header).at("variants").texts();
}

std::vector<properties::Property> PythonFunction::next_suites() {
  std::vector<properties::Property> suites;
  if (replays_) {
    for (const JsonNode& item : std::exchange(files_, {}))
      suites.push_back(replay(item.at("file").text(), item.at("variant").text()));
    // Files of two folders may share a name.
    for (size_t i = 0; suites.size() > 1 && i < suites.size(); ++i)
      suites[i].name = fmt::format("{}-{}", i + 1, suites[i].name);
    return suites;
  }
  for (const std::string& variant : variants()) {
    const auto [begun, is_new] = begun_.try_emplace(variant, function_);
    if (!is_new) continue;
    properties::TensorFunction& function = begun->second;
    function.name = variant;
    // Each device's first configuration gets every suite. No check's own name has this in it.
    function.brief = variant.find(".config") != std::string::npos;
    suites = properties::suites_of(function);
    std::erase_if(suites, [&](const auto& suite) { return suite.tier > tier_; });
    break;
  }
  return suites;
}

properties::Property PythonFunction::replay(const std::filesystem::path& file,
                                            const std::string& variant) {
  return properties::property_of_file(file.stem(), file, [&](Case& c) {
    const properties::Sizes sizes = properties::sizes_of(c);
    if (!std::ranges::equal(std::views::keys(sizes), std::views::keys(function_.sizes))) {
      throw InputError(fmt::format("it has the sizes {}, but this check has {}",
                                   std::views::keys(sizes), std::views::keys(function_.sizes)));
    }
    const properties::Trace traced = properties::trace_for(c, function_, sizes);
    for (const auto& [name, constant] : traced.constants) c.inputs[name] = constant;
    c.params.set("graph", traced.graph);
    c.params.set("name", variant);
    c.variant.clear();
  });
}

properties::Trace PythonFunction::trace(const properties::Sizes& sizes, const TensorMap& known) {
  Message call;
  call.header = Json::object({{"call", "trace"},
                              {"sizes", sizes},
                              {"known", Json::of(known, oracles::writing_to(call), "known")}})
                    .text();
  const Message reply = client_.ask(call);
  const JsonNode root = JsonNode::parse(reply.header);
  return {root.at("graph").text(), root.at("constants").as<TensorMap>(oracles::reading_from(reply)),
          root.at("needs").texts()};
}

Message PythonFunction::ask_to_run(const Case& c, bool watch) {
  if (!c.initial_grads.empty()) throw InputError("a tensor function takes no 'initial_grads'");
  Case plain = c;
  plain.params.set("graph", "");
  for (Tensor* tensor : properties::tensors_of(plain)) {
    if (tensor->is_lazy()) *tensor = tensor->contiguous();
    if (std::ranges::any_of(tensor->strides(), [](int64_t stride) { return stride < 0; }))
      throw InputError("PyTorch has no negative strides");
  }
  Message call;
  call.header = interface_of(c)
                    .add("call", "run")
                    .add("case", Json::of(plain, oracles::writing_to(call)))
                    .add("watch", watch)
                    .text();
  return client_.ask(call);
}

Outputs PythonFunction::run(const Case& c) {
  const Message message = ask_to_run(c, false);
  remarks_ = JsonNode::parse(message.header).at("remarks").texts();
  oracles::Reply reply = oracles::decode_reply(message);
  if (reply.error) std::rethrow_exception(reply.error);
  Outputs outputs = std::move(reply.outputs).value_or(Outputs());
  const bool atomics = outputs.profile.flushing_atomics;
  outputs.profile = profile_;
  outputs.profile.flushing_atomics |= atomics;
  return outputs;
}

std::set<DType> PythonFunction::narrow_types(const Case& c) {
  return JsonNode::parse(ask_to_run(c, true).header).at("narrow").as<std::set<DType>>();
}

}  // namespace adjudge::cli
