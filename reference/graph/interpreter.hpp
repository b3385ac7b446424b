// Takes a graph's nodes in turn, each by its rule.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reference/graph/attention.hpp"
#include "reference/graph/chains.hpp"
#include "reference/graph/movement.hpp"
#include "reference/graph/order.hpp"
#include "reference/graph/ties.hpp"

namespace adjudge::reference::graph {

template <class T>
class Interpreter {
 public:
  using Ball = Near<T>;
  using Graph = adjudge::graph::Graph;
  using Node = adjudge::graph::Node;
  /// Gives the tensor of an input's or a seed's node.
  using Load = std::function<Balls<T>(const Node&)>;

  Interpreter(const Graph& graph, const Arithmetic<T>& arithmetic, Load load, const Chosen& chosen)
      : graph_(graph),
        arithmetic_(arithmetic),
        load_(std::move(load)),
        chosen_(chosen),
        chains_(roundings_in_chains(graph)) {}

  /// Computes only what the outputs need, and keeps each tensor only until its last use.
  std::map<std::string, Balls<T>> run() {
    const int count = std::ssize(graph_.nodes);
    std::vector<int> last_use(count, -1);
    for (const auto& [name, number] : graph_.outputs) last_use[number] = count;
    for (int number = count; number-- > 0;) {
      if (last_use[number] < 0) continue;
      for (const int of : graph_.nodes[number].of) last_use[of] = std::max(last_use[of], number);
    }
    results_.resize(count);
    for (int number = 0; number < count; ++number) {
      const Node& node = graph_.nodes[number];
      const bool is_loaded = node.op == Primitive::input || node.op == Primitive::seed;
      is_data_.push_back(is_loaded ? !is_integer(node.dtype)
                                   : std::ranges::any_of(node.of, [&](int of) {
                                       return is_data_[of] && !is_integer(node.dtype);
                                     }));
      if (last_use[number] < 0) continue;
      Operands x;
      x.reserve(node.of.size());
      for (const int of : node.of)
        x.push_back(results_[of][node.op == Primitive::part ? node.axis : 0]);
      for (const int of : node.of) {
        if (last_use[of] == number) results_[of].clear();
      }
      results_[number] = evaluate(number, x);
    }
    std::map<std::string, Balls<T>> outputs;
    for (const auto& [name, number] : graph_.outputs)
      outputs[name] = results_[number][0].contiguous();
    return outputs;
  }

 private:
  using Operands = std::vector<Balls<T>>;

  /// Room for an elementwise result. An operand that nothing else needs saves fresh pages.
  static Balls<T> room_for(const Operands& x) {
    for (const Balls<T>& operand : x) {
      if (!operand.is_shared() && operand.is_contiguous()) return operand;
    }
    return Balls<T>(x[0].shape());
  }

  Operands evaluate(int number, const Operands& x) const {
    using enum Primitive;
    const Node& node = graph_.nodes[number];
    if (node.op == part) return x;
    if (node.op == attention_gradient)
      return Attention<T>(arithmetic_, node, {x.begin(), x.end() - 2})
          .gradients(x.end()[-2], x.back());
    if (node.op == input || node.op == seed) return {load_(node)};
    if (node.op == argsort || node.op == sorted || node.op == sorted_gradient)
      return {in_order(number, x)};
    if (std::optional<Balls<T>> result = without_rounding(node, x)) return {*result};
    const Balls<T> result = with_rounding(number, x);
    if (is_integer(node.dtype))
      return {map([&](Ball each) { return as_integer(each, node.dtype); }, result)};
    const std::optional<DType>& intermediates = arithmetic_.profile().intermediates;
    return {intermediates ? Arithmetic<T>::maybe_rounded(result, format_of(*intermediates))
                          : result};
  }

  std::optional<Balls<T>> without_rounding(const Node& node, const Operands& x) const {
    using enum Primitive;
    const bool integers = is_integer(node.dtype);
    switch (node.op) {
      case constant:
        if (integers)
          return Balls<T>::filled(node.shape, as_integer<T>({node.number, 0}, node.dtype));
        return Balls<T>::filled(node.shape, literal(node.number));
      case iota: {
        Balls<T> result(node.shape);
        for (int64_t i = 0, count = result.count(); i < count; ++i) result[i] = {T(i), 0};
        return result;
      }
      case view:
        return x[0].view(node.shape, node.strides, node.offset);
      case concatenate:
        return graph::concatenate(x, node.shape, node.axis);
      case index:
        return map([&](Ball at) { return checked_index(at, static_cast<int64_t>(node.number)); },
                   x[0]);
      case gather:
        return graph::gather(x[0], x[1]);
      case scatter:
        return graph::scatter(x[0], x[1], x[2]);
      case cast:
        return converted(node, x[0]);
      case detach:
        return x[0];
      case negate:
        if (integers) return std::nullopt;
        return map([](Ball a) { return -a; }, x[0]);
      case floor:
        return map([](Ball a) { return stepped(a, [](T v) { return std::floor(v); }); }, x[0]);
      case ceil:
        return map([](Ball a) { return stepped(a, [](T v) { return std::ceil(v); }); }, x[0]);
      case round:
        return map([](Ball a) { return stepped(a, [](T v) { return std::nearbyint(v); }); }, x[0]);
      case maximum:
        return map([](Ball a, Ball b) { return greater_of(a, b); }, x[0], x[1]);
      case less:
        return map([](Ball a, Ball b) { return truth(a.value < b.value, a, b); }, x[0], x[1]);
      case equal:
        // A number differs from itself only if it is NaN.
        if (node.of[0] == node.of[1])
          return map(
              [](Ball a) {
                return Ball{std::isnan(a.value) ? T{0} : T{1}, a.is_open() ? T{1} : T{0}};
              },
              x[0]);
        return map([](Ball a, Ball b) { return truth(a.value == b.value, a, b); }, x[0], x[1]);
      case where:
        return map([](Ball c, Ball a, Ball b) { return choose(c, a, b); }, x[0], x[1], x[2]);
      case saved: {
        const Precision& precision = arithmetic_.precision();
        return x[0].is_narrow && !precision.saves_narrower()
                   ? x[0]
                   : Arithmetic<T>::maybe_rounded(x[0], *precision.saved);
      }
      case as_output:
        return map([&, format = format_of(node.dtype)](
                       Ball a) { return arithmetic_.maybe_stored(a, format); },
                   x[0]);
      case either:
        return map([](Ball a, Ball b) { return graph::either(a, b); }, x[0], x[1]);
      case slope:
        return map([](Ball a, Ball b) { return slope_of(a, b); }, x[0], x[1]);
      default:
        if (!integers || node.op < add || node.op > bit_xor) return std::nullopt;
        return map([&](Ball a, Ball b) { return integer_operation(node.op, node.dtype, a, b); },
                   x[0], x[1]);
    }
  }

  Balls<T> with_rounding(int number, const Operands& x) const {
    using enum Primitive;
    const Node& node = graph_.nodes[number];
    const Arithmetic<T>& r = arithmetic_;
    const bool integers = is_integer(node.dtype);
    const auto data = std::ranges::count_if(node.of, [&](int of) { return is_data_[of]; });
    const Exact exact = data == 0 ? Exact::always : data == 1 ? Exact::at_zero : Exact::never;
    switch (node.op) {
      case scatter_add:
        return graph::scatter_add(r, x[0], x[1], x[2], integers);
      case negate:
        return map([](Ball a) { return -a; }, x[0]);
      case abs:
        return map([](Ball a) { return Ball{std::abs(a.value), a.error}; }, x[0]);
      case add: {
        const auto beyond = [&](int side) {
          return std::max(chains_[number][side] - kRegrouping, 0) * r.u();
        };
        const auto regrouped = [&, of_a = beyond(0), of_b = beyond(1)](Ball a, Ball b) {
          Ball sum = r.add(a, b, exact);
          if (sum.error != 0 && !sum.is_open())
            sum.error += of_a * a.greatest() + of_b * b.greatest();
          return sum;
        };
        return map_to(room_for(x), regrouped, x[0], x[1]);
      }
      case multiply:
        return map_to(
            room_for(x), [&](Ball a, Ball b) { return r.multiply(a, b, exact); }, x[0], x[1]);
      case divide:
        return map_to(room_for(x), [&](Ball a, Ball b) { return r.divide(a, b); }, x[0], x[1]);
      case power:
        return map([&](Ball a, Ball b) { return graph::power(r, a, b); }, x[0], x[1]);
      case atan2:
        return map([&](Ball a, Ball b) { return angle(r, a, b); }, x[0], x[1]);
      case matmul:
        return graph::matmul(r, x[0], x[1], integers);
      case attention:
        return Attention<T>(r, node, x).forward();
      default:
        if (node.op <= softplus) return map(Function<T>(r, node.op), x[0]);
        return map_rows(x[0], node.shape.back(),
                        [&](Row<T> row, Row<T> out, int64_t) { write_row(node, row, out); });
    }
  }

  void write_row(const Node& node, Row<T> x, Row<T> out) const {
    using enum Primitive;
    const Arithmetic<T>& r = arithmetic_;
    switch (node.op) {
      case sum:
        out[0] = sum_of(r, x, is_integer(node.dtype));
        return;
      case cumsum:
        return running_sums(r, x, out, is_integer(node.dtype));
      case mean:
        out[0] = Moments<T>(r, x).mean();
        return;
      case variance:
        out[0] = Moments<T>(r, x).variance();
        return;
      case rstd:
        out[0] = Moments<T>(r, x).rstd(node.number);
        return;
      case normalize:
        return normalize_row<T>(r, x, out, node.number);
      case softmax:
        return Softmax<T>(r, x, out).write_softmax(node.safe);
      case probabilities:
        return Softmax<T>(r, x, out).write_probabilities(node.safe);
      case log_softmax:
        return Softmax<T>(r, x, out).write_log_softmax();
      case logsumexp: {
        std::vector<Ball> terms(x.size);
        out[0] = Softmax<T>(r, x, {terms.data(), 1, x.size}).logsumexp();
        return;
      }
      default:
        throw InputError(fmt::format("a graph has a {} of floats", name_of(node.op)));
    }
  }

  Balls<T> in_order(int number, const Operands& x) const {
    const Node& node = graph_.nodes[number];
    const int64_t width = node.shape.back();
    const auto chosen = chosen_.find(number);
    return map_rows(x[0], width, [&](Row<T> row, Row<T> out, int64_t i) {
      const Keys<T> keys(node.op == Primitive::argsort ? node : graph_.nodes[node.of[1]], row);
      if (node.op == Primitive::sorted) return keys.write_sorted(x[1].row(i), out);
      if (node.op == Primitive::sorted_gradient)
        return keys.write_gradient(x[1].row(i), x[2].row(i), out);
      if (chosen == chosen_.end()) return keys.write_order(out, std::nullopt);
      const std::span all(chosen->second);
      keys.write_order(out, all.empty() ? all : all.subspan(i * width, width));
    });
  }

  /// A constant may come from an expression, such as 1 - p, and so round twice.
  Ball literal(double number) const {
    const Ball ball = arithmetic_.given(number, 2);
    const std::optional<DType>& type = arithmetic_.profile().intermediates;
    if (!type || ball.is_open()) return ball;
    const FloatFormat format = format_of(*type);
    return Arithmetic<T>::maybe_rounded(ball, format, format.unit_roundoff(),
                                        format.min_subnormal());
  }

  Balls<T> converted(const Node& node, const Balls<T>& x) const {
    const DType from = graph_.nodes[node.of[0]].dtype;
    if (node.dtype == DType::boolean)
      return map([](Ball a) { return truth(a.value != 0, a, {0, 0}); }, x);
    if (is_integer(node.dtype)) {
      const IntegerRange range = range_of(node.dtype);
      return map(
          [&](Ball a) {
            a = stepped(a, [](T v) { return std::trunc(v); });
            // A float out of range may wrap or saturate.
            const bool fits = is_integer(from) || (a.value >= range.min && a.value <= range.max);
            return fits ? as_integer(a, node.dtype) : Ball::open(0);
          },
          x);
    }
    const FloatFormat format = format_of(node.dtype);
    if (format.precision >= arithmetic_.rounding().working().precision && size_of(node.dtype) > 2)
      return is_integer(from) ? Arithmetic<T>::maybe_rounded(x, arithmetic_.rounding().working())
                              : x;

    // A kernel may keep more bits than the reference, unless rounding is the point: in fp8, or of
    // data to a type that no input or output has.
    const std::optional<FloatFormat>& narrow = arithmetic_.precision().narrow;
    const bool is_storage = narrow && format.precision >= narrow->precision;
    const auto round = [&](T v) { return T{format.round(static_cast<double>(v))}; };
    Balls<T> result = map(
        [&](Ball a) {
          if (a.is_open() || (std::isinf(a.value) && format.has_infinity)) return a;
          if (std::isinf(round(a.greatest()))) return Ball::open(a.value);
          if (size_of(node.dtype) == 1 || (a.error == 0 && !is_storage && !node.inner))
            return stepped(a, round);
          return Arithmetic<T>::maybe_rounded(a, format, format.unit_roundoff(),
                                              T{format.min_subnormal()} / 2);
        },
        x);
    result.is_narrow = narrow && format.precision <= narrow->precision;
    return result;
  }

  const Graph& graph_;
  const Arithmetic<T>& arithmetic_;
  Load load_;
  const Chosen& chosen_;
  std::vector<std::array<int, 2>> chains_;
  std::vector<Operands> results_;
  std::vector<bool> is_data_;  ///< It is a float that follows from a float input.
};

}  // namespace adjudge::reference::graph
