// The op of users' tensor functions. Each case carries its own reference, as a graph.
#include "core/ops/graph/graph.hpp"

namespace adjudge::graph {
namespace {

Signature signature(const Case& c) {
  const Graph graph = graph_of(c);
  Signature result;
  for (const Node& node : graph.nodes) {
    if (node.op != Primitive::input) continue;
    require_dtype(c, node.name, {type_in_case(node.dtype)});
    require_shape(c, node.name, node.shape, "as the graph has it");
    if (node.grad) result.grads[node.name] = {node.dtype, node.shape};
  }
  for (const auto& [name, number] : graph.outputs)
    result.outputs[name] = {type_in_case(graph.nodes[number].dtype), graph.nodes[number].shape};
  return result;
}

}  // namespace

void add_ops(std::vector<Op>& ops) {
  ops.push_back({
      .name = std::string(kOp),
      .summary = "A function on tensors, as the Python package traces it from PyTorch",
      .params = {{.name = "name"},
                 {.name = "graph"},
                 {.name = "sizes", .optional = true},
                 {.name = "repeat", .optional = true}},
      .inputs = {{"*", "each input of the graph, by its name", true, true}},
      .outputs = {{"*", "each output of the graph, by its name", true, true}},
      .signature = signature,
      .variant_name = [](const Case& c) { return c.params.text("name"); },
  });
}

}  // namespace adjudge::graph
