#include "device/launch/mesh/tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/model/error.hpp"

namespace adjudge::device::mesh {
namespace {

using kernels::mesh::Corner;
using kernels::mesh::kMostDepth;
using Position = std::array<float, 3>;

constexpr Box kNoBox{{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

/// It also holds a box whose ends are the wrong way round, and passes over a NaN.
void grow(Box& box, const Position& p) {
  for (int axis = 0; axis < 3; ++axis) {
    box.lower[axis] = std::min(box.lower[axis], p[axis]);
    box.upper[axis] = std::max(box.upper[axis], p[axis]);
  }
}

void merge(Box& box, const Box& other) {
  for (int axis = 0; axis < 3; ++axis) {
    box.lower[axis] = std::min(box.lower[axis], other.lower[axis]);
    box.upper[axis] = std::max(box.upper[axis], other.upper[axis]);
  }
}

double half_area(const Box& box) {
  const auto side = [&](int axis) { return double{box.upper[axis]} - box.lower[axis]; };
  return side(0) * side(1) + side(1) * side(2) + side(2) * side(0);
}

class Builder {
 public:
  Builder(std::span<const Box> items, std::span<const int> groups)
      : items_(items), groups_(groups) {}

  Tree build() && {
    if (items_.empty()) return {};
    std::vector<int> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int item) { return group_of(item); });
    tree_.nodes.resize(1);
    fill(0, -1, order, 0);
    return std::move(tree_);
  }

 private:
  int group_of(int item) const { return groups_.empty() ? 0 : groups_[item]; }

  double centre(int item, int axis) const {
    const double sum = double{items_[item].lower[axis]} + items_[item].upper[axis];
    return std::isfinite(sum) ? sum : 0;
  }

  /// Where the group of the middle item starts or ends, whichever is more even.
  size_t split_groups(std::span<int> items) const {
    const auto [first, last] = std::ranges::equal_range(
        items, group_of(items[items.size() / 2]), {}, [&](int item) { return group_of(item); });
    const size_t before = first - items.begin();
    const size_t after = items.end() - last;
    return before > after ? before : items.size() - after;
  }

  /// The cheapest cut between bins of centres, on any axis; the middle if there is none.
  size_t split_by_area(std::span<int> items) const {
    constexpr int kBins = 16;
    double least = INFINITY;
    std::function<bool(int)> goes_left;
    for (int axis = 0; axis < 3; ++axis) {
      const auto at = [this, axis](int item) { return centre(item, axis); };
      const auto [first, last] = std::ranges::minmax(items, {}, at);
      if (at(first) == at(last)) continue;
      const auto bin_of = [at, low = at(first), width = at(last) - at(first)](int item) {
        return std::min(static_cast<int>((at(item) - low) / width * kBins), kBins - 1);
      };
      std::array<Box, kBins> boxes;
      boxes.fill(kNoBox);
      std::array<int, kBins> counts{};
      for (const int item : items) {
        merge(boxes[bin_of(item)], items_[item]);
        ++counts[bin_of(item)];
      }
      std::array<double, kBins> right_costs{};
      Box box = kNoBox;
      for (int bin = kBins - 1, count = 0; bin > 0; --bin) {
        merge(box, boxes[bin]);
        count += counts[bin];
        right_costs[bin] = half_area(box) * count;
      }
      box = kNoBox;
      for (int bin = 1, count = 0; bin < kBins; ++bin) {
        merge(box, boxes[bin - 1]);
        count += counts[bin - 1];
        const double cost = half_area(box) * count + right_costs[bin];
        if (!(cost < least)) continue;
        least = cost;
        goes_left = [bin_of, bin](int item) { return bin_of(item) < bin; };
      }
    }
    if (!goes_left) return items.size() / 2;
    return std::ranges::stable_partition(items, goes_left).begin() - items.begin();
  }

  Box fill(int index, int skip, std::span<int> items, int depth) {
    if (depth > kMostDepth) throw Unsupported("the groups are too many and too uneven for a tree");
    const bool one_group = group_of(items.front()) == group_of(items.back());
    if (one_group && !groups_.empty()) tree_.group_roots.emplace(group_of(items.front()), index);
    Box box = items_[items.front()];
    int link = ~items.front();
    if (items.size() > 1) {
      // Halving takes over in time to stay within the depth.
      const bool is_deep = depth + static_cast<int>(std::bit_width(items.size())) >= kMostDepth;
      const size_t cut = !one_group ? split_groups(items)
                         : is_deep  ? items.size() / 2
                                    : split_by_area(items);
      link = static_cast<int>(tree_.nodes.size());
      tree_.nodes.resize(link + 2);
      box = kNoBox;
      merge(box, fill(link, link + 1, items.first(cut), depth + 1));
      merge(box, fill(link + 1, skip, items.subspan(cut), depth + 1));
    }
    kernels::mesh::Node& node = tree_.nodes[index];
    node = {.link = link, .skip = skip};
    std::ranges::copy(box.lower, node.lower);
    std::ranges::copy(box.upper, node.upper);
    Box held = kNoBox;
    grow(held, box.lower);
    grow(held, box.upper);
    return held;
  }

  std::span<const Box> items_;
  std::span<const int> groups_;
  Tree tree_;
};

/// Twice its area is less than a millionth of the sum of its squared edges.
bool is_sliver(const Position& a, const Position& b, const Position& c) {
  double area = 0;
  double edges = 0;
  for (int i = 0; i < 3; ++i) {
    const auto from_a = [&](const Position& p, int step) {
      return double{p[(i + step) % 3]} - a[(i + step) % 3];
    };
    area = std::hypot(area, from_a(b, 1) * from_a(c, 2) - from_a(b, 2) * from_a(c, 1));
    edges += std::pow(from_a(b, 0), 2) + std::pow(from_a(c, 0), 2) +
             std::pow(from_a(b, 0) - from_a(c, 0), 2);
  }
  return area <= 1e-6 * edges;
}

Corner corner_at(const Position& p) { return {{p[0], p[1], p[2]}}; }

}  // namespace

Tree build_tree(std::span<const Box> items, std::span<const int> groups) {
  return Builder(items, groups).build();
}

std::map<int, int> prepare_queries(kernels::mesh::Mesh& mesh, std::span<const double> points,
                                   std::span<const double> indices, const Upload& upload,
                                   std::span<const int> groups) {
  const auto position = [&](size_t corner) {
    Position p;
    std::copy_n(&points[3 * static_cast<size_t>(indices[corner])], 3, p.begin());
    return p;
  };
  std::vector<Box> boxes(indices.size() / 3, kNoBox);
  std::vector<Corner> corners;
  // By position, so that faces which repeat their vertices still close each other.
  std::map<std::pair<Position, Position>, int> runs;
  double lengths = 0;
  for (size_t corner = 0; corner < indices.size(); ++corner) {
    const Position from = position(corner);
    const Position to = position(corner % 3 == 2 ? corner - 2 : corner + 1);
    grow(boxes[corner / 3], from);
    for (const float x : from) mesh.extent = std::max(mesh.extent, std::abs(x));
    corners.push_back(corner_at(from));
    if (corner % 3 == 0)
      corners.back().handicap = is_sliver(from, to, position(corner + 2)) ? INFINITY : 0;
    lengths +=
        std::hypot(double{to[0]} - from[0], double{to[1]} - from[1], double{to[2]} - from[2]);
    if (from == to) continue;
    const auto edge = runs.try_emplace(std::minmax(from, to)).first;
    edge->second += from < to ? 1 : -1;
    if (edge->second == 0) runs.erase(edge);
  }
  std::vector<Corner> rim;
  for (const auto& [ends, count] : runs) {
    for (int i = 0; i < std::abs(count); ++i) {
      rim.push_back(corner_at(count > 0 ? ends.first : ends.second));
      rim.push_back(corner_at(count > 0 ? ends.second : ends.first));
    }
  }

  const auto place = [&]<class T>(const std::vector<T>& items, const char* label) {
    return items.empty() ? nullptr
                         : static_cast<const T*>(upload(std::as_bytes(std::span(items)), label));
  };
  Tree tree = build_tree(boxes, groups);
  mesh.bvh = {place(tree.nodes, "the mesh's tree")};
  mesh.corners = place(corners, "the mesh's corners");
  mesh.rim = place(rim, "the mesh's rim");
  mesh.rim_edges = static_cast<int>(rim.size() / 2);
  mesh.average_edge_length =
      static_cast<float>(lengths / static_cast<double>(std::max<size_t>(indices.size(), 1)));
  return std::move(tree.group_roots);
}

}  // namespace adjudge::device::mesh
