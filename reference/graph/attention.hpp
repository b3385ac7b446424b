// Attention, a band of queries at a time, so that its scores are never held whole.
#pragma once

#include <optional>
#include <vector>

#include "reference/graph/moments.hpp"
#include "reference/graph/product.hpp"
#include "reference/graph/softmax.hpp"

namespace adjudge::reference::graph {

template <class T>
class Attention {
 public:
  using Ball = Near<T>;

  /// `operands` are q, k, v and any bias.
  Attention(const Arithmetic<T>& arithmetic, const adjudge::graph::Node& node,
            std::vector<Balls<T>> operands)
      : arithmetic_(arithmetic),
        node_(node),
        operands_(std::move(operands)),
        scale_(arithmetic.given(node.number, 2)),
        scaled_(arithmetic.profile().scaled_operands),
        queries_(operands_[0].shape().end()[-2]),
        keys_(operands_[1].shape().end()[-2]) {}

  Balls<T> forward() const {
    const Balls<T> result(operands_[0].with_width(operands_[2].width()));
    // The total may be that of the rounded weights.
    const std::optional<FloatFormat>& narrow = arithmetic_.precision().narrow;
    const T of_total = narrow ? narrow->unit_roundoff() + keys_ * narrow->min_subnormal() / 2 : 0;
    for_each_head([&](int64_t head) {
      const Factor<T> k = factor(operands_[1].matrix(head));
      const Factor<T> v = factor(operands_[2].matrix(head).transposed());
      for (int64_t first = 0; first < queries_; first += kBand) {
        const Balls<T> p =
            map_rows(scores(head, first, k), keys_, [&](Row<T> s, Row<T> out, int64_t) {
              Softmax<T>(arithmetic_, s, out).write_softmax(node_.safe, true);
            });
        const auto divided = [&](Ball x) {
          return x.is_nothing() ? x : arithmetic_.rounded(x.value, x.error, of_total);
        };
        band(result, head, first).assign(map(divided, products(arithmetic_, factor(p), v)));
      }
    });
    return result;
  }

  /// Those of q, k, v and, if the node has `grad`, the bias. `stored` is the result, as saved.
  std::vector<Balls<T>> gradients(const Balls<T>& stored, const Balls<T>& seed) const {
    std::vector<Balls<T>> result;
    result.reserve(operands_.size());
    for (size_t i = 0; i < (node_.grad ? 4U : 3U); ++i) result.emplace_back(operands_[i].shape());
    const auto add = [&](Ball a, Ball b) { return arithmetic_.add(a, b); };
    const auto scale = [&](Ball x) { return arithmetic_.multiply(x, scale_); };
    for_each_head([&](int64_t head) {
      const Factor<T> k = factor(operands_[1].matrix(head));
      const Factor<T> columns_of_k = factor(operands_[1].matrix(head).transposed(), scaled_);
      const Factor<T> v = factor(operands_[2].matrix(head));
      Balls<T> dk = Balls<T>::filled(operands_[1].matrix(head).shape(), {0, 0});
      Balls<T> dv = Balls<T>::filled(operands_[2].matrix(head).shape(), {0, 0});
      for (int64_t first = 0; first < queries_; first += kBand) {
        const Balls<T> g = band(seed, head, first);
        const Balls<T> p =
            map_rows(scores(head, first, k), keys_, [&](Row<T> s, Row<T> out, int64_t) {
              Softmax<T>(arithmetic_, s, out).write_probabilities(node_.safe);
            });
        const Balls<T> ds =
            of_scores(p, products(arithmetic_, factor(g), v), g, band(stored, head, first));
        if (node_.grad) band(result[3], head, first).assign(ds);
        const int64_t others = queries_ - g.rows();
        // A key's gradient may be stored in parts, as for each head of a group, which rounds each
        // term once more at worst.
        dv = map(add, dv,
                 products(arithmetic_, factor(as_weights(maybe_saved(p)).transposed()),
                          factor(g.transposed()), others));
        if (k.width == 0) continue;
        const Balls<T> operand = as_operand(ds);
        band(result[0], head, first)
            .assign(map(scale, products(arithmetic_, factor(operand), columns_of_k)));
        const Factor<T> q = factor(band(operands_[0], head, first).transposed(), scaled_);
        dk = map(add, dk,
                 products(arithmetic_, factor(maybe_saved(operand).transposed()), q, others));
      }
      result[1].matrix(head).assign(map(scale, dk));
      result[2].matrix(head).assign(dv);
    });
    return result;
  }

 private:
  static constexpr int64_t kBand = 64;

  template <class Visit>
  void for_each_head(const Visit& visit) const {
    for_each_index(batch_of(operands_[0].shape()), 16 * queries_ * keys_, visit);
  }
  Balls<T> band(const Balls<T>& tensor, int64_t head, int64_t first) const {
    return tensor.matrix(head).band(first, std::min(kBand, queries_ - first));
  }
  Factor<T> factor(const Balls<T>& matrix, bool scaled = false) const {
    return {arithmetic_, matrix, scaled};
  }

  Balls<T> scores(int64_t head, int64_t first, const Factor<T>& k) const {
    const Balls<T> result =
        products(arithmetic_, factor(band(operands_[0], head, first), scaled_), k);
    // Eager code rounds the product, the scaled product and its sum with the bias.
    const T eager = k.width > 0 ? arithmetic_.eager_u() : 0;
    const auto step = [&](Ball x) {
      return eager == 0 || std::isinf(x.value) ? x : Ball{x.value, x.error + eager * x.greatest()};
    };
    const Balls<T> bias = operands_.size() > 3 ? band(operands_[3], head, first)
                                               : Balls<T>::filled(result.shape(), {0, 0});
    for (int64_t i = 0, rows = result.rows(); i < rows; ++i) {
      const Row<T> row = result.row(i);
      const Row<T> added = bias.row(i);
      for (int64_t j = 0; j < row.size; ++j) {
        const bool hidden =
            (node_.causal && j > first + i) || (added[j].value == -INFINITY && added[j].error == 0);
        const Ball score = step(arithmetic_.multiply(step(row[j]), scale_));
        row[j] = hidden                  ? Ball{-INFINITY, 0}
                 : added[j].is_nothing() ? score
                                         : step(arithmetic_.add(score, added[j]));
      }
    }
    return result;
  }

  /// p (dp - d), where d is the sum of p dp or, as in flash attention, of the seed times the
  /// result.
  Balls<T> of_scores(Balls<T> p, Balls<T> dp, const Balls<T>& seed, const Balls<T>& stored) const {
    p = maybe_saved(p);
    if (const auto& type = arithmetic_.profile().intermediates)
      dp = Arithmetic<T>::maybe_rounded(dp, format_of(*type));
    const auto multiply = [&](Ball a, Ball b) { return arithmetic_.multiply(a, b); };
    const auto dots = [&](const Balls<T>& a, const Balls<T>& b) {
      return map_rows(map(multiply, a, b), 1, [&](Row<T> terms, Row<T> out, int64_t) {
        out[0] = sum_of(arithmetic_, terms);
      });
    };
    const Balls<T> d = map(either<T>, dots(p, dp), dots(seed, stored));
    return map([&](Ball weight, Ball own,
                   Ball mean) { return multiply(weight, arithmetic_.add(own, -mean)); },
               p, dp, d.widened(keys_));
  }

  Balls<T> maybe_saved(const Balls<T>& x) const {
    const std::optional<FloatFormat>& saved = arithmetic_.precision().saved;
    return saved ? Arithmetic<T>::maybe_rounded(x, *saved) : x;
  }

  /// Rounds them as operands. A kernel may do that before or after it divides by a row's total, so
  /// only a weight that is 1 either way is known to lose nothing.
  Balls<T> as_weights(const Balls<T>& p) const {
    const std::optional<FloatFormat>& narrow = arithmetic_.precision().narrow;
    if (!narrow) return p;
    const T u = narrow->unit_roundoff();
    const auto sharpened = [&](Ball exact, Ball rounded) {
      const T apart = std::abs(1 - exact.value) + exact.error;
      return apart < u / 2 ? Ball{exact.value, 2 * apart} : rounded;
    };
    Balls<T> result = map(sharpened, p, Arithmetic<T>::maybe_rounded(p, *narrow));
    result.is_narrow = true;
    return result;
  }

  /// The scale may be applied before it is rounded, and then more of it underflows.
  Balls<T> as_operand(const Balls<T>& ds) const {
    const std::optional<FloatFormat>& narrow = arithmetic_.precision().narrow;
    if (!narrow || node_.number == 0) return ds;
    const T underflow = T{narrow->min_subnormal()} / 2 / std::abs(node_.number);
    return map([&](Ball x) { return x.is_nothing() ? x : Ball{x.value, x.error + underflow}; }, ds);
  }

  const Arithmetic<T>& arithmetic_;
  const adjudge::graph::Node& node_;
  std::vector<Balls<T>> operands_;
  Ball scale_;
  bool scaled_;
  int64_t queries_;
  int64_t keys_;
};

}  // namespace adjudge::reference::graph
