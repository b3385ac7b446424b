#include "api/graph_step.hpp"

#include <algorithm>
#include <set>

#include "reference/bounds/primitive.hpp"
#include "reference/graph/evaluate.hpp"

namespace adjudge::api {
namespace {

using reference::Ball;
using reference::Size;
using reference::graph::Enclosure;
using reference::graph::Enclosures;

constexpr const char* kResult = "result";

/// The widest type among the elements. Literals have none.
std::optional<DType> type_of(const Numbers& numbers) {
  std::optional<DType> widest;
  for (const Number x : numbers.elements()) {
    if (x.is_literal()) continue;
    const DType dtype = reference::traced::storage_type(x);
    if (!widest || size_of(dtype) > size_of(*widest)) widest = dtype;
  }
  return widest;
}

void append(Enclosure& enclosure, const Ball& x) {
  enclosure.values.push_back(x.value.to_long_double());
  // Only a value that has an error can have more bits than a Size.
  const bool is_cut = x.error > 0 && x.value.is_finite();
  enclosure.errors.push_back(x.is_open() ? INFINITY : x.error + (is_cut ? x.size * 0x1p-63 : 0));
}

void append(std::vector<Ball>& balls, const Enclosure& enclosure, int64_t terms) {
  for (size_t i = 0; i < enclosure.values.size(); ++i) {
    balls.emplace_back(enclosure.values[i], enclosure.errors[i]).sum.count =
        static_cast<uint32_t>(std::max<int64_t>(terms, 1));
  }
}

/// Its first nodes are the operands. The others have the working type: f32, or f64 for f64.
graph::Graph graph_of(const std::vector<StepOperand>& operands, const StepFormula& formula) {
  graph::Graph graph;
  std::vector<graph::Term> inputs;
  std::set<DType> types;
  for (const StepOperand& operand : operands) {
    const std::optional<DType> type = type_of(operand.numbers);
    if (type) types.insert(*type);
    inputs.push_back(graph::Term::input(graph, std::to_string(inputs.size()),
                                        type.value_or(DType::f32), operand.numbers.shape()));
    graph.nodes.back().grad = type.has_value();
  }
  graph.outputs[kResult] = formula(inputs).number;
  for (graph::Node& node : graph.nodes) {
    if (!node.grad) node.dtype = types == std::set{DType::f64} ? DType::f64 : DType::f32;
  }
  return graph;
}

}  // namespace

Numbers graph_step(std::string name, const std::vector<StepOperand>& operands,
                   const StepFormula& formula) {
  namespace traced = reference::traced;
  const graph::Graph graph = graph_of(operands, formula);
  const graph::Node& last = graph.nodes[graph.outputs.at(kResult)];
  Numbers result(std::move(name), last.shape);
  if (result.count() == 0) return result;

  Enclosures inputs;
  std::vector<Number> variables;
  std::vector<std::pair<std::string, int64_t>> gradients;
  for (size_t i = 0; i < operands.size(); ++i) {
    const graph::Node& node = graph.nodes[i];
    const std::span<const Number> elements = operands[i].numbers.elements();
    Enclosure& input = inputs[node.name];
    for (const Number x : elements) append(input, traced::ball_of(x, last.dtype));
    if (!node.grad) continue;
    variables.insert(variables.end(), elements.begin(), elements.end());
    gradients.emplace_back(node.name, operands[i].gradient_terms);
  }
  const Profile profile = traced::declared_profile();
  std::vector<Ball> values;
  values.reserve(result.count());
  append(values, reference::graph::enclose(graph, profile, inputs).at(kResult), 1);

  const size_t count = variables.size();
  auto pullback = [=, inputs = std::move(inputs)](std::span<const Ball> adjoints) {
    Enclosures seeds;
    Enclosure& seed = seeds[kResult];
    for (const Ball& adjoint : adjoints) append(seed, adjoint);
    const Enclosures found = reference::graph::enclose(graph, profile, inputs, &seeds);
    std::vector<Ball> shares;
    shares.reserve(count);
    for (const auto& [input, terms] : gradients) append(shares, found.at(input), terms);
    return shares;
  };
  std::ranges::copy(
      traced::primitive(std::move(variables), values, last.dtype, std::move(pullback)),
      result.elements().begin());
  return result;
}

}  // namespace adjudge::api
