// Sorting and selection, where keys may tie or lie within each other's errors.
#pragma once

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "core/ops/graph/graph.hpp"
#include "reference/graph/discrete.hpp"

namespace adjudge::reference::graph {

/// The keys of one row of an argsort, turned so that the wanted order rises.
template <class T>
class Keys {
 public:
  using Ball = Near<T>;

  Keys(const adjudge::graph::Node& argsort, Row<T> x) : node_(argsort), x_(x) {
    for (int64_t i = 0; i < x.size; ++i) is_open_ = is_open_ || x[i].is_open();
  }

  /// A position is open where evaluations may differ on it. `chosen` is absent, or what an
  /// implementation gave: that is the answer if any evaluation could give it.
  void write_order(Row<T> out, std::optional<std::span<const int64_t>> chosen) const {
    if (chosen && std::ssize(*chosen) == out.size && allows(*chosen)) {
      for (int64_t place = 0; place < out.size; ++place) out[place] = {T((*chosen)[place]), 0};
      return;
    }
    std::vector<int64_t> order(x_.size);
    std::iota(order.begin(), order.end(), 0);
    if (!is_open_) std::ranges::stable_sort(order, {}, [&](int64_t i) { return key(i).value; });
    if (chosen && !is_open_) {
      // Where a wrong choice begins well, the first difference is then where it goes wrong.
      for (size_t place = 0; place < chosen->size() && allows(chosen->first(place + 1)); ++place) {
        const auto taken = std::ranges::find(order, (*chosen)[place]);
        std::rotate(order.begin() + place, taken, taken + 1);
      }
    }
    std::vector<Edge> least_after(x_.size + 1, kLast);
    for (int64_t place = x_.size; place-- > 0;)
      least_after[place] = std::min(least_after[place + 1], low(order[place]));
    Edge greatest_before = kFirst;
    for (int64_t place = 0; place < out.size; ++place) {
      const int64_t i = order[place];
      const bool is_sure = greatest_before < low(i) && high(i) < least_after[place + 1];
      // Against an order that no evaluation gives, the stated one stands.
      out[place] = !is_open_ && (is_sure || chosen) ? Ball{T(i), 0} : Ball::open(T(i));
      greatest_before = std::max(greatest_before, high(i));
    }
  }

  /// The k-th key lies between the k-th of their lower and of their upper ends.
  void write_sorted(Row<T> order, Row<T> out) const {
    std::vector<T> lows;
    std::vector<T> highs;
    for (int64_t place = 0; place < out.size; ++place) {
      const auto i = static_cast<int64_t>(order[place].value);
      out[place] = is_open_ ? Ball::open() : x_[i];
      if (is_open_ || order[place].error == 0 || std::isinf(x_[i].value)) continue;
      if (lows.empty()) {
        for (int64_t j = 0; j < x_.size; ++j) {
          lows.push_back(low(j).first);
          highs.push_back(high(j).first);
        }
        std::ranges::sort(lows);
        std::ranges::sort(highs);
      }
      out[place].error = std::max(highs[place] - key(i).value, key(i).value - lows[place]);
    }
  }

  /// A key whose place is in doubt may get the gradient of any such place, or a share, or none.
  void write_gradient(Row<T> order, Row<T> gradient, Row<T> out) const {
    for (int64_t i = 0; i < out.size; ++i) out[i] = is_open_ ? Ball::open() : Ball{0, 0};
    if (is_open_) return;
    std::vector<bool> is_placed(out.size);
    T least = 0;
    T most = 0;
    Edge last_in_doubt = kFirst;
    for (int64_t place = 0; place < order.size; ++place) {
      const auto i = static_cast<int64_t>(order[place].value);
      const Ball share = out[i] = gradient[place];
      is_placed[i] = order[place].error == 0;
      if (is_placed[i]) continue;
      least = share.is_open() ? -INFINITY : std::min(least, share.value - share.error);
      most = std::max(most, share.value + share.error);
      last_in_doubt = std::max(last_in_doubt, high(i));
    }
    for (int64_t i = 0; i < out.size; ++i) {
      if (is_placed[i] || last_in_doubt < low(i) || out[i].is_open()) continue;
      out[i].error = std::max(most - out[i].value, out[i].value - least);
    }
  }

 private:
  /// An end of a key's range. In a stable sort, its position breaks ties.
  using Edge = std::pair<T, int64_t>;
  static constexpr Edge kFirst{-INFINITY, -1};
  static constexpr Edge kLast{INFINITY, INT64_MAX};

  Ball key(int64_t i) const { return node_.descending ? -x_[i] : x_[i]; }
  Edge low(int64_t i) const { return {key(i).value - key(i).error, node_.stable ? i : 0}; }
  Edge high(int64_t i) const { return {key(i).value + key(i).error, node_.stable ? i : 0}; }

  bool allows(std::span<const int64_t> chosen) const {
    std::vector<bool> is_taken(x_.size);
    Edge greatest = kFirst;
    for (const int64_t i : chosen) {
      if (is_open_ || i < 0 || i >= x_.size || is_taken[i]) return false;
      if (!node_.any_order && high(i) < greatest) return false;
      is_taken[i] = true;
      greatest = std::max(greatest, low(i));
    }
    for (int64_t i = 0; i < x_.size; ++i) {
      if (!is_taken[i] && high(i) < greatest) return false;
    }
    return true;
  }

  const adjudge::graph::Node& node_;
  Row<T> x_;
  bool is_open_ = false;
};

}  // namespace adjudge::reference::graph
