#include "properties/suites/graph/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace adjudge::properties {
namespace {

/// Each register of a tile has its own mask, so a ragged edge must fall in many places of one.
constexpr int64_t kSpreadSizes = 32;
constexpr int64_t kTile = 2 * kSpreadSizes;

int64_t spread_sizes(const SizeChoice& choice) {
  const int64_t others = choice.high - choice.low + 1 - std::ssize(edge_sizes(choice));
  return choice.listed.empty() ? std::min(kSpreadSizes, others) : 0;
}

}  // namespace

int64_t allowed_size(const SizeChoice& choice, int64_t size) {
  if (choice.listed.empty()) return std::clamp(size, choice.low, choice.high);
  int64_t best = std::ranges::min(choice.listed);
  for (const int64_t listed : choice.listed) best = listed <= size ? std::max(best, listed) : best;
  return best;
}

std::vector<int64_t> edge_sizes(const SizeChoice& choice) {
  std::set<int64_t> sizes(choice.listed.begin(), choice.listed.end());
  if (sizes.empty()) {
    sizes = {choice.low, choice.high};
    for (int64_t power = 2; power <= choice.high + 1; power *= 2) {
      for (const int64_t size : {power - 1, power, power + 1})
        sizes.insert(allowed_size(choice, size));
    }
  }
  return {sizes.begin(), sizes.end()};
}

int sizes_to_try(const SizeChoice& choice) {
  return static_cast<int>(std::ssize(edge_sizes(choice)) + spread_sizes(choice));
}

int64_t size_to_try(const SizeChoice& choice, int64_t number, Random& random) {
  const std::vector<int64_t> edges = edge_sizes(choice);
  if (number < std::ssize(edges)) return edges[number];
  if (!choice.listed.empty()) return random.pick(choice.listed);
  const int64_t range = choice.high - choice.low + 1;
  const int64_t others = range - std::ssize(edges);
  if (others == 0) return random.pick(edges);
  const int64_t part = (number - std::ssize(edges)) % spread_sizes(choice);
  if (others <= kSpreadSizes) {
    // There is a case for every size, so count them off, passing over the edges.
    int64_t size = choice.low + part;
    for (const int64_t edge : edges) size += edge <= size ? 1 : 0;
    return size;
  }
  // One in each equal part of the range, and each in another pair of places of a tile.
  const int64_t size = choice.low + (part * range + random.integer(0, range - 1)) / kSpreadSizes;
  int64_t placed = size / kTile * kTile + part * 14 % kTile + random.integer(0, 1);
  if (placed > choice.high) placed -= kTile;
  if (placed < choice.low) placed += kTile;
  return placed >= choice.low && placed <= choice.high ? placed : size;
}

std::vector<int64_t> short_sizes(const SizeChoice& choice) {
  const std::vector<int64_t> edges = edge_sizes(choice);
  std::vector<int64_t> sizes;
  if (!choice.listed.empty() || sizes_to_try(choice) > choice.high - choice.low) return sizes;
  for (int64_t size = 0; size < kTile; size += 2) {
    const auto is_new = [&](int64_t each) {
      return each == allowed_size(choice, each) && !std::ranges::binary_search(edges, each);
    };
    if (is_new(size) && is_new(size + 1)) sizes.push_back(size + size / 2 % 2);
  }
  return sizes;
}

int64_t common_size(const SizeChoice& choice, int64_t size) {
  if (!choice.listed.empty() || size <= 3 || size >= choice.high) return allowed_size(choice, size);
  int64_t best = 3;
  for (int64_t next = 7; next <= size;
       next = next % 2 == 1 ? (next * 5 / 2) / 16 * 16 : next * 2 + 5)
    best = next;
  const int64_t near_top = (choice.high - choice.high / 8 - 1) | 1;
  return allowed_size(choice, near_top <= size ? std::max(best, near_top) : best);
}

int64_t any_size(const SizeChoice& choice, Random& random) {
  if (!choice.listed.empty()) return random.pick(choice.listed);
  const auto low = static_cast<double>(allowed_size(choice, choice.high > 4 ? 3 : 1));
  const double top = std::max(static_cast<double>(choice.high) + 1, low + 1);
  return common_size(choice,
                     static_cast<int64_t>(std::max(low, 1.0) *
                                          std::pow(top / std::max(low, 1.0), random.real(0, 1))));
}

double cost_of(const graph::Graph& graph) {
  // Tensor cores, or their emulation, do about this many multiplications for one plain step.
  constexpr double kProducts = 64;
  const auto count = [&](int number) {
    return static_cast<double>(count_of(graph.nodes[number].shape));
  };
  double cost = 0;
  for (int number = 0; number < std::ssize(graph.nodes); ++number) {
    const graph::Node& node = graph.nodes[number];
    double own = node.op == graph::Primitive::view ? 0 : count(number);
    if (node.op == graph::Primitive::matmul)
      own *= 1 + static_cast<double>(graph.nodes[node.of[0]].shape.back()) / kProducts;
    if (node.op == graph::Primitive::attention) {
      const auto keys = static_cast<double>(graph.nodes[node.of[1]].shape.end()[-2]);
      own *= keys * (1 / std::max<double>(node.shape.back(), 1) + 2 / kProducts);
    }
    cost = std::max(cost, node.op == graph::Primitive::constant ? 0 : own);
  }
  return cost;
}

Params::Words words_of(const Sizes& sizes) {
  Params::Words words;
  for (const auto& [name, size] : sizes) words.push_back(fmt::format("{}={}", name, size));
  return words;
}

Sizes sizes_of(const Case& c) {
  Sizes sizes;
  for (const std::string& word : c.params.words("sizes"))
    sizes[word.substr(0, word.rfind('='))] = std::stoll(word.substr(word.rfind('=') + 1));
  return sizes;
}

}  // namespace adjudge::properties
