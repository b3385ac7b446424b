#include "reference/graph/chains.hpp"

#include <algorithm>

namespace adjudge::reference::graph {

std::vector<std::array<int, 2>> roundings_in_chains(const adjudge::graph::Graph& graph) {
  using enum adjudge::graph::Primitive;
  const auto& nodes = graph.nodes;
  const auto links = [&](size_t number) {
    const auto op = nodes[number].op;
    return !is_integer(nodes[number].dtype) &&
           (op == add || op == multiply || op == negate || op == view || op == concatenate ||
            op == scatter || op == gather || op == cast);
  };
  const auto additions = [&](size_t number) { return nodes[number].op == add ? 1 : 0; };
  // The most additions on a way to each node, itself included, and on a way on from it.
  std::vector<int> before(nodes.size());
  std::vector<int> after(nodes.size());
  for (size_t number = 0; number < nodes.size(); ++number) {
    if (!links(number)) continue;
    for (const int of : nodes[number].of)
      before[number] = std::max(before[number], before[of] + additions(number));
  }
  std::vector<std::array<int, 2>> roundings(nodes.size());
  for (size_t number = nodes.size(); number-- > 0;) {
    if (!links(number)) continue;
    for (size_t side = 0; const int of : nodes[number].of) {
      after[of] = std::max(after[of], after[number] + additions(number));
      // An addition and a product for each link.
      if (additions(number) > 0)
        roundings[number][side++] = before[of] > 0 ? 0 : 2 * (before[number] + after[number]);
    }
  }
  return roundings;
}

}  // namespace adjudge::reference::graph
