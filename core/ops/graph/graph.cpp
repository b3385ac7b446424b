#include "core/ops/graph/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/io/tensor_json.hpp"

namespace adjudge::graph {
namespace {

/// The primitives that a graph's text may name, in their order.
constexpr auto kNames = std::to_array<std::string_view>(
    {"input",    "constant",    "iota",    "view",        "concatenate", "index",   "gather",
     "scatter",  "scatter_add", "cast",    "detach",      "negate",      "abs",     "floor",
     "ceil",     "round",       "sqrt",    "rsqrt",       "exp",         "expm1",   "log",
     "log1p",    "sin",         "cos",     "tan",         "asin",        "acos",    "atan",
     "sinh",     "cosh",        "tanh",    "erf",         "erfc",        "sigmoid", "softplus",
     "add",      "multiply",    "divide",  "power",       "atan2",       "maximum", "less",
     "equal",    "bit_and",     "bit_xor", "where",       "sum",         "cumsum",  "mean",
     "variance", "normalize",   "softmax", "log_softmax", "logsumexp",   "argsort", "sorted",
     "matmul",   "attention"});
static_assert(kNames.size() == static_cast<size_t>(Primitive::seed));

/// `shape`, with its last extents replaced.
Shape ending(Shape shape, const Shape& last) {
  std::ranges::copy_backward(last, shape.end());
  return shape;
}

class Checker {
 public:
  Checker(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  /// Whether the node fits its operands.
  bool fits() const {
    using enum Primitive;
    const Primitive op = node_.op;
    const Shape& shape = node_.shape;
    if (op <= iota) return node_.of.empty();
    if (op == view) return takes(1) && stays_inside();
    if (op == concatenate) return joins();
    if (op == gather) return takes(2) && counts(1) && of(1) == shape;
    if (op == scatter || op == scatter_add)
      return takes(3) && counts(1) && of(0) == shape && of(1) == of(2);
    if (op <= where) {
      const auto is_alike = [&](int operand) { return graph_.nodes[operand].shape == shape; };
      return takes(op == where ? 3 : op >= add ? 2 : 1) && std::ranges::all_of(node_.of, is_alike);
    }
    const auto has_rank = [&](int operand) {
      return graph_.nodes[operand].shape.size() == shape.size();
    };
    if (shape.size() < (op >= matmul ? 2U : 1U) || !std::ranges::all_of(node_.of, has_rank))
      return false;
    if (op == sum || op == mean || op == variance || op == logsumexp)
      return takes(1) && shape == ending(of(0), {1});
    if (op == argsort)
      return takes(1) && shape == ending(of(0), {shape.back()}) && shape.back() <= of(0).back();
    if (op == sorted) {
      return takes(2) && graph_.nodes[node_.of[1]].op == argsort &&
             graph_.nodes[node_.of[1]].of[0] == node_.of[0] && shape == of(1);
    }
    if (op < matmul) return takes(1) && shape == of(0);
    const int64_t rows = shape.end()[-2];
    if (op == matmul) {
      return takes(2) && of(0) == ending(shape, {of(0).back()}) &&
             of(1) == ending(shape, {of(0).back(), shape.back()});
    }
    if (!takes(3) && !takes(4)) return false;
    const int64_t keys = of(1).end()[-2];
    return of(0) == ending(shape, {of(1).back()}) && of(1) == ending(shape, {keys, of(0).back()}) &&
           of(2) == ending(shape, {keys, shape.back()}) &&
           (takes(3) || of(3) == ending(shape, {rows, keys}));
  }

 private:
  bool takes(size_t operands) const { return node_.of.size() == operands; }
  const Shape& of(int operand) const { return graph_.nodes[node_.of[operand]].shape; }
  bool counts(int operand) const { return is_integer(graph_.nodes[node_.of[operand]].dtype); }

  bool stays_inside() const {
    if (node_.strides.size() != node_.shape.size()) return false;
    // Doubles cannot wrap, and hold every position that is inside exactly.
    auto least = static_cast<double>(node_.offset);
    double greatest = least;
    for (size_t axis = 0; axis < node_.shape.size(); ++axis) {
      (node_.strides[axis] < 0 ? least : greatest) +=
          static_cast<double>(node_.strides[axis]) * static_cast<double>(node_.shape[axis] - 1);
    }
    return count_of(node_.shape) == 0 ||
           (least >= 0 && greatest < static_cast<double>(count_of(of(0))));
  }

  bool joins() const {
    if (node_.axis >= std::ssize(node_.shape)) return false;
    int64_t total = 0;
    for (const int operand : node_.of) {
      Shape part = graph_.nodes[operand].shape;
      if (part.size() != node_.shape.size()) return false;
      total += std::exchange(part[node_.axis], node_.shape[node_.axis]);
      if (part != node_.shape) return false;
    }
    return total == node_.shape[node_.axis];
  }

  const Graph& graph_;
  const Node& node_;
};

}  // namespace

std::string_view name_of(Primitive primitive) { return kNames.at(static_cast<size_t>(primitive)); }

void json_fields(JsonFields& field, Node& node) {
  field.required("op", node.op, kNames.size());
  field.optional("of", node.of);
  field.required("dtype", node.dtype);
  field.required("shape", node.shape);
  field.optional("name", node.name);
  field.optional("number", node.number);
  field.optional("strides", node.strides, Within{-(int64_t{1} << 53)});
  field.optional("offset", node.offset);
  field.optional("axis", node.axis);
  field.optional("inner", node.inner);
  field.optional("grad", node.grad);
  field.optional("captured", node.captured);
  if (field.source() != nullptr || std::isfinite(node.low)) field.always("low", node.low);
  if (field.source() != nullptr || std::isfinite(node.high)) field.always("high", node.high);
  field.optional("safe", node.safe);
  field.optional("causal", node.causal);
  field.optional("descending", node.descending);
  field.optional("stable", node.stable);
  field.optional("any_order", node.any_order);
  field.refuse_others();
}

Graph Graph::parse(const std::string& json) {
  const JsonNode root = JsonNode::parse(json);
  root.allow_keys({"nodes", "outputs"});
  Graph graph;
  for (const JsonNode& item : root.at("nodes").items()) {
    const auto node = item.as<Node>();
    item.blame([&] { return count_of(node.shape); });
    if (is_complex(node.dtype)) item.fail("a graph has no complex numbers");
    if (std::ranges::any_of(node.of, [&](int of) { return of >= std::ssize(graph.nodes); }))
      item.fail("its operands must come before it");
    if (!Checker(graph, node).fits())
      item.fail(fmt::format("this {} does not fit its operands", name_of(node.op)));
    graph.add(node);
  }
  root.at("outputs").read(graph.outputs, Within{0, std::ssize(graph.nodes) - 1});
  return graph;
}

std::string Graph::json() const {
  return Json::object({{"nodes", nodes}, {"outputs", outputs}}).text();
}

int Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

std::vector<bool> Graph::varying() const {
  std::vector<bool> varies;
  varies.reserve(nodes.size());
  for (const Node& node : nodes) {
    varies.push_back(
        !is_integer(node.dtype) && node.op != Primitive::detach &&
        (node.grad || std::ranges::any_of(node.of, [&](int of) { return varies[of]; })));
  }
  return varies;
}

Graph graph_of(const Case& c) {
  try {
    return Graph::parse(c.params.text("graph"));
  } catch (const InputError& error) {
    throw InputError(fmt::format("param 'graph': {}", error.what()));
  }
}

}  // namespace adjudge::graph
