#include "reference/graph/evaluate.hpp"

#include <ranges>

#include "reference/graph/gradient.hpp"
#include "reference/graph/interpreter.hpp"

namespace adjudge::reference::graph {

Enclosures enclose(const Graph& graph, const Profile& profile, const Enclosures& inputs,
                   const Enclosures* seeds) {
  const Precision precision(graph, profile);
  const Arithmetic<Size> arithmetic(precision, seeds != nullptr);
  const auto load = [&](const adjudge::graph::Node& node) {
    const Enclosure& given = (node.op == Primitive::seed ? *seeds : inputs).at(node.name);
    const Balls<Size> balls(node.shape);
    for (int64_t i = 0, count = balls.count(); i < count; ++i)
      balls[i] = {given.values.at(i), std::isnan(given.values[i]) ? INFINITY : given.errors.at(i)};
    return balls;
  };
  Graph wanted = graph;
  if (seeds != nullptr) {
    const auto names = std::views::keys(*seeds);
    wanted = differentiate(graph, {names.begin(), names.end()}, precision);
  }
  Enclosures results;
  for (const auto& [name, balls] : Interpreter<Size>(wanted, arithmetic, load, {}).run()) {
    Enclosure& result = results[name];
    for (int64_t i = 0, count = balls.count(); i < count; ++i) {
      result.values.push_back(balls[i].value);
      result.errors.push_back(balls[i].error);
    }
  }
  return results;
}

}  // namespace adjudge::reference::graph
