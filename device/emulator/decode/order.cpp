// Orders basic blocks for reconvergence: topologically, with each loop in one piece.
#include <algorithm>

#include "device/emulator/decode/draft.hpp"

namespace adjudge::emulator {
namespace {

constexpr int kNone = ptx::Graph::kNone;
constexpr int kMaxLoopDepth = 256;

class Orderer {
 public:
  explicit Orderer(Draft& draft) : draft_(draft), nodes_(graph_of(draft).blocks) {
    // Each loop has its own head and adds at most one latch.
    for (std::vector<int>* by_node : {&region_, &number_, &low_})
      by_node->resize(2 * nodes_.size());
    place_region(0, 0, 0);
  }

  void rewrite() {
    std::vector<Step> steps;
    steps.reserve(draft_.steps.size() + order_.size());
    std::vector<int64_t> start(nodes_.size());
    for (size_t i = 0; i < order_.size(); ++i) {
      const auto& node = nodes_[order_[i]];
      start[order_[i]] = steps.size();
      for (int s = node.first; s <= node.last; ++s) steps.push_back(std::move(draft_.steps[s]));
      if (node.taken != kNone) steps.back().instruction.immediate = node.taken;
      if (node.next == kNone || (i + 1 < order_.size() && order_[i + 1] == node.next)) continue;
      const Instruction& last = steps.back().instruction;
      steps.push_back({{.control = Control::branch,
                        .immediate = node.next,
                        .line = last.line,
                        .location = last.location}});
    }
    for (size_t i = 0; i < steps.size(); ++i) {
      Instruction& in = steps[i].instruction;
      if (in.control == Control::branch) in.immediate = start[in.immediate] - int64_t(i);
    }
    draft_.steps = std::move(steps);
  }

 private:
  /// The strongly connected components that `head` reaches within a region, last first, each with
  /// the node by which it was entered at its back (Tarjan). Inside a loop, edges to `head` are cut.
  std::vector<std::vector<int>> components(int head, int region) {
    std::vector<std::vector<int>> found;
    std::vector<int> open;
    std::vector<std::pair<int, int>> path;  // A node, and how many of its edges are done.
    const int first_number = numbers_ + 1;
    const auto enter = [&](int node) {
      number_[node] = low_[node] = ++numbers_;
      open.push_back(node);
      path.emplace_back(node, 0);
    };
    enter(head);
    while (!path.empty()) {
      const int node = path.back().first;
      if (const int edge = path.back().second++; edge < 2) {
        const int to = edge == 0 ? nodes_[node].taken : nodes_[node].next;
        if (to == kNone || region_[to] != region || (region != 0 && to == head)) continue;
        if (number_[to] < first_number) {
          enter(to);
        } else {
          low_[node] = std::min(low_[node], number_[to]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty()) low_[path.back().first] = std::min(low_[path.back().first], low_[node]);
      if (low_[node] != number_[node]) continue;
      std::vector<int>& component = found.emplace_back();
      ++regions_;
      do {
        component.push_back(open.back());
        region_[open.back()] = regions_;
        open.pop_back();
      } while (component.back() != node);
    }
    return found;
  }

  void place_region(int head, int region, int depth) {
    if (depth > kMaxLoopDepth) {
      reject(draft_.steps[nodes_[head].first].instruction.line, "loops are nested too deeply");
    }
    const std::vector<std::vector<int>> found = components(head, region);
    for (size_t i = found.size(); i-- > 0;) {
      const int entry = found[i].back();
      if (found[i].size() == 1) {
        order_.push_back(entry);
      } else {
        place_region(entry, region_[entry], depth + 1);
        add_latch(found[i], entry);
      }
    }
  }

  /// Makes the lanes that go round a loop early wait at its end for the rest.
  void add_latch(const std::vector<int>& loop, int head) {
    const auto returns_early = [&](int node) {
      return node != order_.back() && (nodes_[node].taken == head || nodes_[node].next == head);
    };
    if (std::ranges::none_of(loop, returns_early)) return;
    const int latch = int(nodes_.size());
    for (const int node : loop) {
      if (nodes_[node].taken == head) nodes_[node].taken = latch;
      if (nodes_[node].next == head) nodes_[node].next = latch;
    }
    nodes_.push_back({.next = head});
    order_.push_back(latch);
  }

  Draft& draft_;
  std::vector<ptx::Graph::BasicBlock> nodes_;
  std::vector<int> order_;
  std::vector<int> region_, number_, low_;
  int regions_ = 0;
  int numbers_ = 0;
};

}  // namespace

ptx::Graph graph_of(const Draft& draft) {
  const auto exits_of = [&](int i) -> ptx::Graph::Exits {
    const Instruction& in = draft.steps[i].instruction;
    return {in.control == Control::branch ? i + int(in.immediate) : kNone, falls_through(in)};
  };
  return {int(draft.steps.size()), exits_of};
}

void order_for_convergence(Draft& draft) { Orderer(draft).rewrite(); }

}  // namespace adjudge::emulator
