#include "reference/graph/ties.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace adjudge::reference::graph {
namespace {

using adjudge::graph::Graph;
using adjudge::graph::Node;
using adjudge::graph::Primitive;

/// Adds to `chosen` the argsort that a tensor of integers shows, through casts and views.
void trace_choice(const Graph& graph, int number, std::vector<int64_t> shown, Chosen& chosen) {
  const Node& node = graph.nodes[number];
  if (node.op == Primitive::argsort)
    chosen[number] = std::move(shown);
  else if (node.op == Primitive::cast && node.dtype != DType::boolean)
    trace_choice(graph, node.of[0], std::move(shown), chosen);
  else if (node.op == Primitive::view &&
           std::ssize(shown) == count_of(graph.nodes[node.of[0]].shape)) {
    std::vector<int64_t> before(shown.size(), -1);
    for (int64_t i = 0; i < std::ssize(shown); ++i) {
      const Shape position = unravel(i, node.shape);
      before[std::inner_product(position.begin(), position.end(), node.strides.begin(),
                                node.offset)] = shown[i];
    }
    if (std::ranges::count(before, -1) == std::ranges::count(shown, -1))
      trace_choice(graph, node.of[0], std::move(before), chosen);
  }
}

bool only_shows_inputs(const Graph& graph, int number) {
  const Node& node = graph.nodes[number];
  const auto shows = [&](int operand) { return only_shows_inputs(graph, operand); };
  return is_integer(node.dtype) || ((node.op <= Primitive::gather || node.op == Primitive::cast) &&
                                    std::ranges::all_of(node.of, shows));
}

}  // namespace

void free_unused_orders(Graph& graph) {
  std::vector<bool> is_used(graph.nodes.size());
  for (const auto& [name, number] : graph.outputs) is_used[number] = true;
  for (size_t number = graph.nodes.size(); number-- > 0;) {
    Node& node = graph.nodes[number];
    node.stable = node.stable && is_used[number];
    for (const int operand : node.of)
      is_used[operand] = is_used[operand] || node.op != Primitive::sorted;
  }
}

bool may_show_choices(const Graph& graph) {
  const auto counts = [&](const auto& output) {
    return is_integer(graph.nodes[output.second].dtype);
  };
  return std::ranges::count(graph.nodes, Primitive::argsort, &Node::op) > 0 &&
         std::ranges::any_of(graph.outputs, counts);
}

Chosen chosen_in(const Graph& graph, const TensorMap& outputs) {
  Chosen chosen;
  for (const auto& [name, number] : graph.outputs) {
    const auto got = outputs.find(name);
    if (got == outputs.end() || !is_integer(got->second.dtype()) ||
        got->second.shape() != graph.nodes[number].shape)
      continue;
    std::vector<int64_t> shown(got->second.count());
    for (int64_t i = 0; i < std::ssize(shown); ++i) shown[i] = got->second.integer_at(i);
    trace_choice(graph, number, std::move(shown), chosen);
  }
  return chosen;
}

Chosen stated_ties(const Graph& graph) {
  Chosen stated;
  for (int number = 0; number < std::ssize(graph.nodes); ++number) {
    const Node& node = graph.nodes[number];
    // Such a kink would have its own share in the sum.
    if (node.op == Primitive::maximum || node.op == Primitive::abs) return {};
    if (node.op != Primitive::argsort) continue;
    if (!only_shows_inputs(graph, node.of[0])) return {};
    stated[number] = {};
  }
  return stated;
}

std::vector<Residual> shares_of_ties(const ExpectedTensors& any, const ExpectedTensors& stated,
                                     const TensorMap& got) {
  Residual total{.name = "the gradient of tied elements, less its share", .covers_results = false};
  for (const auto& [name, gradient] : stated) {
    if (!got.contains(name)) return {};
    const FloatFormat format = format_of(gradient.type().dtype);
    gradient.read([&](int64_t i, const Expectation& one) {
      const Expectation& loose = *any.at(name).find(i);
      if (loose.kind == one.kind && loose.bound == one.bound) return;
      const double share = got.at(name).at(i);
      total.got += share - one.value;
      // Any of them may carry the stated one's error, and each share is divided, added and stored.
      total.expected.bound += loose.kind != Expectation::Kind::bounded
                                  ? INFINITY
                                  : 2 * one.bound + 4 * format.ulp(share);
    });
  }
  const bool says_something =
      total.expected.bound > 0 && std::isfinite(total.expected.bound + total.got);
  return says_something ? std::vector{total} : std::vector<Residual>();
}

}  // namespace adjudge::reference::graph
