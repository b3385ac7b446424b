#include "reference/graph/gradient.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>
#include <optional>

#include "core/ops/graph/term.hpp"

namespace adjudge::reference::graph {
namespace {

using adjudge::graph::Graph;
using adjudge::graph::Node;
using adjudge::graph::Primitive;
using adjudge::graph::Term;

/// The gradient of a view's operand, which has `shape`.
Term unviewed(Term gradient, const Node& view, const Shape& shape) {
  const Term zeros = gradient.then({.op = Primitive::constant, .shape = shape});
  if (count_of(view.shape) == 0) return zeros;
  // The axes that move through the operand come first, by falling stride, and then the broadcast.
  std::vector<size_t> axes(view.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase_if(axes, [&](size_t axis) { return view.shape[axis] == 1; });
  std::ranges::stable_sort(axes, std::greater(),
                           [&](size_t axis) { return std::abs(view.strides[axis]); });
  const Shape dense = row_major_strides(view.shape);
  Shape extents;
  Shape steps;
  Shape kept;
  Shape strides;
  for (const size_t axis : axes) {
    const bool moves = view.strides[axis] != 0;
    if (!moves && extents.size() > kept.size() && steps.back() == dense[axis] * view.shape[axis]) {
      extents.back() *= view.shape[axis];
      steps.back() = dense[axis];
      continue;
    }
    extents.push_back(view.shape[axis]);
    steps.push_back(dense[axis]);
    if (!moves) continue;
    kept.push_back(view.shape[axis]);
    strides.push_back(view.strides[axis]);
  }
  gradient = gradient.view(extents, steps);
  if (extents.size() > kept.size()) {
    Shape rows = kept;
    rows.push_back(count_of(extents) / count_of(kept));
    if (rows != extents) gradient = gradient.reshaped(rows);
    gradient = gradient.reduced(Primitive::sum).reshaped(kept);
  }
  if (strides == row_major_strides(kept) && count_of(kept) == count_of(shape))
    return gradient.reshaped(shape);
  const Term positions =
      gradient.then({.op = Primitive::iota, .dtype = DType::i64, .shape = shape});
  return zeros.then(Primitive::scatter_add, {positions.view(kept, strides, view.offset), gradient});
}

/// The 16-bit type of each node that is an output, but for views and casts.
std::map<int, DType> narrow_outputs(const Graph& graph) {
  std::map<int, DType> types;
  for (auto [name, number] : graph.outputs) {
    const DType dtype = graph.nodes[number].dtype;
    if (size_of(dtype) != 2 || is_integer(dtype)) continue;
    while (graph.nodes[number].op == Primitive::view || graph.nodes[number].op == Primitive::cast)
      number = graph.nodes[number].of[0];
    types[number] = dtype;
  }
  return types;
}

class Differentiation {
 public:
  Differentiation(const Graph& forward, const Precision& precision)
      : forward_(forward),
        graph_{forward.nodes},
        varies_(forward.varying()),
        saves_narrow_(precision.saved.has_value()),
        saves_narrower_(precision.saves_narrower()),
        is_eager_(precision.profile.intermediates.has_value()),
        adjoints_(forward.nodes.size()) {
    // Whatever type is declared for the rest, an output is saved in its own.
    if (precision.profile.saved) stored_ = narrow_outputs(forward);
    for (int number = 0; number < std::ssize(forward.nodes); ++number) recall(number);
  }

  Graph run(const std::set<std::string>& seeded) {
    for (const auto& [name, number] : forward_.outputs) {
      if (!seeded.contains(name)) continue;
      const Node& output = forward_.nodes[number];
      give(number, term(graph_.add({.op = Primitive::seed,
                                    .dtype = output.dtype,
                                    .shape = output.shape,
                                    .name = name})));
    }
    for (int number = std::ssize(forward_.nodes); number-- > 0;) {
      const Node& node = forward_.nodes[number];
      if (node.op == Primitive::input && node.grad) {
        graph_.outputs[node.name] = adjoints_[number].value_or(term(number).filled(0)).number;
      } else if (adjoints_[number]) {
        pull_back(number, *adjoints_[number]);
      }
    }
    return std::move(graph_);
  }

 private:
  Term term(int number) { return {&graph_, number}; }
  Term narrowed(Term x) const { return saves_narrow_ ? x.then(Primitive::saved) : x; }
  bool may_round(int number) const { return saves_narrow_ || stored_.contains(number); }
  /// A forward tensor, as the backward pass may find it in memory.
  Term kept(int number) {
    const Term x = term(number);
    if (!stored_.contains(number)) return narrowed(x);
    const Term output = x.then({.op = Primitive::as_output,
                                .of = {number},
                                .dtype = stored_.at(number),
                                .shape = x.shape()});
    return saves_narrow_ ? narrowed(x).then(Primitive::either, {output}) : output;
  }

  /// Notes how a backward pass may come by a forward tensor: computed again from what was saved
  /// before it, or saved itself. Taking the worse of the two counts one rounding on each path.
  void recall(int number) {
    using enum Primitive;
    Node node = forward_.nodes[number];
    const bool is_kept =
        node.op == matmul || node.op == attention || node.op == argsort || node.op == sorted;
    for (int& operand : node.of) operand = is_kept ? operand : saved_[operand].number;
    const bool is_same = node.of == forward_.nodes[number].of;
    const bool only_moves = node.op == input
                                ? !saves_narrower_
                                : node.op <= scatter || node.op == detach || node.op == negate;
    const Term again = recomputed_.emplace_back(term(is_same ? number : graph_.add(node)));
    const bool is_held = !node.inner || stored_.contains(number);
    if (!may_round(number) || !is_held || only_moves || is_integer(node.dtype)) {
      saved_.push_back(again);
    } else {
      saved_.push_back(is_same ? kept(number) : again.then(either, {kept(number)}));
    }
  }

  void give(int operand, Term share) {
    if (varies_[operand])
      adjoints_[operand] = adjoints_[operand] ? *adjoints_[operand] + share : share;
  }

  void pull_back(int number, Term g) {
    using enum Primitive;
    const Node& node = forward_.nodes[number];
    if (node.op <= scatter_add) return of_movement(node, g);
    if (node.op >= matmul) return of_product(number, g);
    if (node.op >= softmax && node.op <= logsumexp && is_eager_)
      return give(node.of[0], through_maximum(term(node.of[0]), of_rows(number, g)));
    if (node.op >= sum) return give(node.of[0], of_rows(number, g));
    if (node.op >= add) return of_operator(number, g);
    if (node.op < floor || node.op > round) give(node.of[0], of_function(number, g));
  }

  void of_movement(const Node& node, Term g) {
    using enum Primitive;
    const Term x = term(node.of[0]);
    if (node.op == view) return give(x.number, unviewed(g, node, x.shape()));
    if (node.op == concatenate) {
      const Shape strides = row_major_strides(node.shape);
      for (int64_t offset = 0; const int part : node.of) {
        give(part, g.view(term(part).shape(), strides, offset));
        offset += term(part).shape()[node.axis] * strides[node.axis];
      }
      return;
    }
    const Term at = term(node.of[1]);
    if (node.op == gather) return give(x.number, x.filled(0).then(scatter_add, {at, g}));
    give(x.number, node.op == scatter ? g.then(scatter, {at, at.filled(0)}) : g);
    give(node.of[2], g.then({.op = gather, .of = {g.number, at.number}, .shape = at.shape()}));
  }

  Term of_function(int number, Term g) {
    using enum Primitive;
    const Node& node = forward_.nodes[number];
    const Term x = saved_[node.of[0]];
    const Term y = saved_[number];
    switch (node.op) {
      case cast:  // The gradient of a 16-bit tensor has its type.
        return size_of(node.dtype) == 2 ? g.then({.op = cast,
                                                  .of = {g.number},
                                                  .dtype = node.dtype,
                                                  .shape = node.shape,
                                                  .inner = true})
                                        : g;
      case negate:
        return -g;
      case abs:
        return g * x.then(slope, {-x}) - g * (-x).then(slope, {x});
      case sqrt:
        return 0.5 * g / y;
      case rsqrt:
        return -0.5 * g * y * y * y;
      case exp:
        return g * y;
      case expm1:
        return g * (1 + y);
      // Outside their domain these have no value, and so no gradient.
      case log:
        return g / x + 0 * y;
      case log1p:
        return g / (1 + x) + 0 * y;
      case sin:
        return g * x.then(cos);
      case cos:
        return -g * x.then(sin);
      case tan:
        return g * (1 + y * y);
      case asin:
        return g * (1 - x * x).then(rsqrt);
      case acos:
        return -g * (1 - x * x).then(rsqrt);
      case atan:
        return g / (1 + x * x);
      case sinh:
        return g * x.then(cosh);
      case cosh:
        return g * x.then(sinh);
      case tanh:
        return g * (1 - y * y);
      case erf:
        return g * (2 * std::numbers::inv_sqrtpi * (-(x * x)).then(exp));
      case erfc:
        return g * (-2 * std::numbers::inv_sqrtpi * (-(x * x)).then(exp));
      case sigmoid:
        return g * y * (1 - y);
      default:
        return g * x.then(sigmoid);
    }
  }

  /// One of a product's two factors. Where the other is a norm's reciprocal, a backward pass may
  /// have the saved result in its place.
  Term factor(int product, int side) {
    using enum Primitive;
    const std::vector<int>& of = forward_.nodes[product].of;
    const Node* other = &forward_.nodes[of[1 - side]];
    const bool is_repeated = other->op == view;
    while (other->op == view || other->op == cast) other = &forward_.nodes[other->of[0]];
    const bool is_reciprocal =
        other->op == rsqrt || (other->op == divide && !varies_[other->of[0]]);
    if (!may_round(product) || !is_repeated || !is_reciprocal) return saved_[of[side]];
    return saved_[of[side]].then(either, {kept(product) / term(of[1 - side])});
  }

  void of_operator(int number, Term g) {
    using enum Primitive;
    const Node& node = forward_.nodes[number];
    const Term a = saved_[node.of[0]];
    const Term b = saved_[node.of[1]];
    const Term y = saved_[number];
    const auto shares = [&](Term first, Term second) {
      give(node.of.end()[-2], first);
      give(node.of.end()[-1], second);
    };
    switch (node.op) {
      case add:
        return shares(g, g);
      case multiply:
        return shares(g * factor(number, 1), g * factor(number, 0));
      case divide:
        return shares(g / b, -(g * y / b));
      case power:
        return shares(g * b * a.then(power, {-1 + b}), g * y * a.then(log));
      case atan2:
        return shares(g * b / (a * a + b * b), -(g * a / (a * a + b * b)));
      case maximum:
        return shares(g * a.then(slope, {b}), g * b.then(slope, {a}));
      default:
        return shares(a.then(where, {g, g.filled(0)}), a.then(where, {g.filled(0), g}));
    }
  }

  Term of_rows(int number, Term g) {
    using enum Primitive;
    const Node& node = forward_.nodes[number];
    const Term x = saved_[node.of[0]];
    const Term y = saved_[number];
    const int64_t n = x.shape().back();
    const Term p =
        x.then({.op = probabilities, .of = {x.number}, .shape = x.shape(), .safe = node.safe});
    // Another way to a forward tensor matters only where that may have been saved in 16 bits.
    const auto or_else = [&](Term first, Term second) {
      return may_round(number) ? first.then(either, {second}) : first;
    };
    switch (node.op) {
      case sum:
        return g.across(x);
      case cumsum:
        return g.reversed().then(cumsum).reversed();
      case mean:
        return (g / n).across(x);
      case variance:
        return (x - narrowed(x.reduced(mean)).across(x)) * (2 * g / n).across(x);
      case normalize: {
        const Term r = narrowed(x.reduced(rstd, node.number)).across(x);
        const Term unit = or_else(y, (x - narrowed(x.reduced(mean)).across(x)) * r);
        const auto less_mean = [&](Term terms) { return (-(terms.reduced(sum) / n)).across(x); };
        const Term gradient = (g + less_mean(g) + unit * less_mean(g * unit)) * r;
        // Autograd takes the mean off last, with the roundings of every element in it.
        return is_eager_ ? gradient + x.filled(0).then(either, {less_mean(gradient)}) : gradient;
      }
      case softmax: {
        const Term weights = or_else(p, y);
        return weights * (g + (-(weights * g).reduced(sum)).across(x));
      }
      case log_softmax:
        return g + or_else(p, y.then(exp)) * (-g.reduced(sum)).across(x);
      case logsumexp:
        return g.across(x) * or_else(p, (x - y.across(x)).then(exp));
      default:
        return term(node.of[0]).then(sorted_gradient, {term(node.of[1]), g});
    }
  }

  /// Autograd also passes through the maximum that is taken off the scores. That share is zero but
  /// for the rounding of all the others.
  static Term through_maximum(Term x, Term gradient) {
    using enum Primitive;
    if (x.shape().back() == 0) return gradient;
    const Term total = gradient.reduced(sum);
    const Term top = x.then({.op = argsort,
                             .of = {x.number},
                             .dtype = DType::i64,
                             .shape = total.shape(),
                             .descending = true});
    return gradient + x.then(sorted_gradient, {top, total.filled(0).then(either, {total})});
  }

  void of_product(int number, Term g) {
    Node node = forward_.nodes[number];
    // An operand of a product is rounded there, saved or not.
    const std::vector<int> operands = node.of;
    for (int& operand : node.of) operand = (saves_narrower_ ? saved_ : recomputed_)[operand].number;
    if (node.op == Primitive::matmul) {
      give(operands[0], product(g, term(node.of[1]).transposed()));
      give(operands[1], product(term(node.of[0]).transposed(), g));
      return;
    }
    node.op = Primitive::attention_gradient;
    node.grad = operands.size() > 3 && varies_[operands[3]];
    node.of.insert(node.of.end(), {kept(number).number, g.number});
    const Term all = g.then(node);
    for (int i = 0; i < std::ssize(operands); ++i) {
      give(operands[i], g.then({.op = Primitive::part,
                                .of = {all.number},
                                .shape = term(operands[i]).shape(),
                                .axis = i}));
    }
  }

  const Graph& forward_;
  Graph graph_;
  std::vector<bool> varies_;
  bool saves_narrow_;
  bool saves_narrower_;
  bool is_eager_;
  std::map<int, DType> stored_;
  std::vector<Term> recomputed_;
  std::vector<Term> saved_;
  std::vector<std::optional<Term>> adjoints_;
};

}  // namespace

Graph differentiate(const Graph& forward, const std::set<std::string>& seeded,
                    const Precision& precision) {
  return Differentiation(forward, precision).run(seeded);
}

}  // namespace adjudge::reference::graph
