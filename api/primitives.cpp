// The primitives on a formula's tensors. Each is a small graph, whose bounds reference/graph
// derives.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/graph_step.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

using graph::Primitive;
using graph::Term;
using Operands = std::vector<Term>;

std::string described(const Numbers& x) { return x.name() + " " + to_string(x.shape()); }

/// All but the last `axes` extents.
Shape leading(const Numbers& x, int axes, std::string_view op) {
  if (std::ssize(x.shape()) < axes)
    throw InputError(
        fmt::format("{} has too few axes for {}, which needs {}", described(x), op, axes));
  return {x.shape().begin(), x.shape().end() - axes};
}

Shape followed_by(Shape shape, const Shape& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

Numbers of_each_row(const Numbers& x, Primitive op, bool reduces, double number = 0) {
  const Shape rows = leading(x, 1, name_of(op));
  const auto formula = [&](const Operands& of) {
    return reduces
               ? of[0].reduced(op)
               : of[0].then({.op = op, .of = {of[0].number}, .shape = x.shape(), .number = number});
  };
  const Numbers result =
      api::graph_step(fmt::format("{}({})", name_of(op), x.name()), {{x}}, formula);
  return reduces ? result.reshaped(rows) : result;
}

void check_eps(double eps) {
  if (!(eps >= 0 && std::isfinite(eps)))
    throw InputError(fmt::format("a norm's eps is {}; it must be finite, and not negative", eps));
}

/// `x`, which nothing else shares, times a weight and plus a bias.
Numbers affine(Numbers x, const std::optional<Numbers>& weight,
               const std::optional<Numbers>& bias) {
  const auto apply = [&](const Numbers& other, auto operation) {
    const Numbers each = other.broadcast(x.shape());
    std::ranges::transform(x.elements(), each.elements(), x.elements().begin(), operation);
  };
  if (weight) apply(*weight, std::multiplies());
  if (bias) apply(*bias, std::plus());
  return x;
}

/// Keys or values, with a matrix for each of the queries' `batch`, whose last axis is the heads.
Numbers for_each_head(const Numbers& x, const Shape& batch) {
  Shape own = leading(x, 2, "attention");
  const Shape matrix(x.shape().end() - 2, x.shape().end());
  const bool grouped = !own.empty() && !batch.empty() && own.back() > 1 &&
                       batch.back() > own.back() && batch.back() % own.back() == 0;
  if (!grouped) return x.broadcast(followed_by(batch, matrix));
  Shape groups = batch;
  groups.back() = own.back();
  groups.push_back(batch.back() / own.back());
  own.push_back(1);
  return x.reshaped(followed_by(own, matrix))
      .broadcast(followed_by(groups, matrix))
      .reshaped(followed_by(batch, matrix));
}

}  // namespace

Numbers Numbers::sum() const { return of_each_row(*this, Primitive::sum, true); }
Numbers Numbers::mean() const { return of_each_row(*this, Primitive::mean, true); }
Numbers Numbers::variance() const { return of_each_row(*this, Primitive::variance, true); }
Numbers Numbers::logsumexp() const { return of_each_row(*this, Primitive::logsumexp, true); }
Numbers Numbers::softmax() const { return of_each_row(*this, Primitive::softmax, false); }
Numbers Numbers::log_softmax() const { return of_each_row(*this, Primitive::log_softmax, false); }

Numbers Numbers::cross_entropy(const Numbers& targets, int64_t ignore_index) const {
  if (targets.shape() != leading(*this, 1, "cross_entropy")) {
    throw InputError(fmt::format("cross_entropy needs one target for each row of {}, but got {}",
                                 described(*this), described(targets)));
  }
  const int64_t classes = shape_.back();
  const Numbers logs = log_softmax();
  const Numbers losses("cross_entropy(" + name_ + ")", targets.shape());
  for (int row = 0; row < targets.count(); ++row) {
    const double target = targets[row].value();
    if (target == static_cast<double>(ignore_index)) continue;
    if (!(target >= 0 && target < static_cast<double>(classes)) || target != std::floor(target)) {
      throw InputError(fmt::format("{}[{}] is {}, which is no class of {}", targets.name(), row,
                                   target, described(*this)));
    }
    losses[row] = -logs[row * classes + static_cast<int64_t>(target)];
  }
  return losses;
}

Numbers Numbers::normalize(double eps) const {
  check_eps(eps);
  return of_each_row(*this, Primitive::normalize, false, eps);
}

Numbers Numbers::layer_norm(double eps, const Numbers& weight,
                            const std::optional<Numbers>& bias) const {
  return affine(normalize(eps), weight, bias);
}

Numbers Numbers::rms_norm(double eps, const std::optional<Numbers>& weight) const {
  check_eps(eps);
  leading(*this, 1, "rms_norm");
  const auto formula = [&](const Operands& of) {
    const Term x = of[0];
    const Term mean_square = (x * x).reduced(Primitive::sum) / shape_.back();
    return x * (eps + mean_square).then(Primitive::rsqrt).across(x);
  };
  return affine(api::graph_step("rms_norm(" + name_ + ")", {{*this}}, formula), weight,
                std::nullopt);
}

Numbers Numbers::matmul(const Numbers& other) const {
  Shape batch = leading(*this, 2, "matmul");
  Shape theirs = leading(other, 2, "matmul");
  const int64_t m = shape_.end()[-2];
  const int64_t k = shape_.back();
  const int64_t n = other.shape_.back();
  if (other.shape_.end()[-2] != k)
    throw InputError(
        fmt::format("matmul cannot multiply {} by {}", described(*this), described(other)));
  if (batch.size() < theirs.size()) std::swap(batch, theirs);
  std::transform(theirs.rbegin(), theirs.rend(), batch.rbegin(), batch.rbegin(),
                 [](int64_t a, int64_t b) { return b == 1 ? a : b; });
  return api::graph_step(fmt::format("matmul({}, {})", name_, other.name_),
                         {{broadcast(followed_by(batch, {m, k})), n},
                          {other.broadcast(followed_by(batch, {k, n})), m}},
                         [](const Operands& of) { return product(of[0], of[1]); });
}

Numbers Numbers::attention(const Numbers& keys, const Numbers& values,
                           const Attention& options) const {
  const Shape batch = leading(*this, 2, "attention");
  const Numbers k = for_each_head(keys, batch);
  const Numbers v = for_each_head(values, batch);
  const int64_t m = shape_.end()[-2];
  const int64_t n = k.shape_.end()[-2];
  const int64_t depth = shape_.back();
  if (k.shape_.back() != depth || v.shape_.end()[-2] != n) {
    throw InputError(
        fmt::format("attention got queries {}, keys {} and values {}; it needs [..., m, d], [..., "
                    "n, d] and [..., n, e]",
                    to_string(shape_), to_string(keys.shape_), to_string(values.shape_)));
  }
  std::vector<api::StepOperand> operands{{*this, n}, {k, m}, {v, m}};
  if (options.bias) operands.push_back({options.bias->broadcast(followed_by(batch, {m, n}))});
  graph::Node node{.op = Primitive::attention,
                   .shape = followed_by(batch, {m, v.shape_.back()}),
                   .number = options.scale.value_or(1 / std::sqrt(std::max<double>(depth, 1))),
                   .safe = true,
                   .causal = options.causal};
  return api::graph_step("attention(" + name_ + ")", operands, [&](const Operands& of) {
    for (const Term operand : of) node.of.push_back(operand.number);
    return of[0].then(node);
  });
}

Numbers Numbers::attention(const Numbers& keys, const Numbers& values) const {
  return attention(keys, values, {});
}

}  // namespace adjudge
