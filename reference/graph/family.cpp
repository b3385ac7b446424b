// From a case's graph to what its results must be.
#include <algorithm>
#include <cstring>

#include "reference/graph/gradient.hpp"
#include "reference/graph/interpreter.hpp"
#include "reference/graph/ties.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::graph {
namespace {

using adjudge::graph::Graph;
using adjudge::graph::Node;

/// What is computed from a 16-bit output may start from the stored one, as a norm may from the sum
/// that it returns beside its result.
Graph with_stored_outputs(const Graph& graph) {
  std::vector<int> uses(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const int operand : node.of) ++uses[operand];
  }
  std::map<int, DType> stored;
  for (const auto& [name, output] : graph.outputs) {
    int source = output;
    int others = uses[source];
    while (graph.nodes[source].op == Primitive::view || graph.nodes[source].op == Primitive::cast) {
      source = graph.nodes[source].of[0];
      others += uses[source] - 1;
    }
    const DType dtype = graph.nodes[output].dtype;
    const Node& node = graph.nodes[source];
    if (others > 0 && size_of(dtype) == 2 && !is_integer(dtype) && !is_integer(node.dtype) &&
        !node.of.empty())
      stored[source] = dtype;
  }
  Graph result;
  std::vector<int> renumbered;
  for (Node node : graph.nodes) {
    for (int& operand : node.of) operand = renumbered[operand];
    int number = result.add(node);
    if (const auto type = stored.find(std::ssize(renumbered)); type != stored.end())
      number = result.add({.op = Primitive::cast,
                           .of = {number},
                           .dtype = type->second,
                           .shape = node.shape,
                           .inner = true});
    renumbered.push_back(number);
  }
  for (const auto& [name, output] : graph.outputs) result.outputs[name] = renumbered[output];
  return result;
}

/// A node with the elements of `number` before any last cast to `stored`, which the store makes.
int before_storing(Graph& graph, int number, DType stored) {
  using enum Primitive;
  Node node = graph.nodes[number];
  if (is_integer(stored) || (node.dtype != stored && node.op != view)) return number;
  if (node.op == cast && !is_integer(graph.nodes[node.of[0]].dtype))
    return before_storing(graph, node.of[0], stored);
  if (node.op != view && node.op != concatenate && node.op != where && node.op != gather)
    return number;
  for (int& operand : node.of) operand = before_storing(graph, operand, stored);
  return node.of == graph.nodes[number].of ? number : graph.add(node);
}

template <class T>
Balls<T> balls_of(const Arithmetic<T>& arithmetic, const Tensor& given) {
  const Tensor tensor = given.contiguous();
  const DType dtype = tensor.dtype();
  const bool is_f32 = dtype == DType::f32;
  const bool is_plain = !arithmetic.profile().flush_to_zero && !arithmetic.profile().accumulator &&
                        (dtype != DType::f64 || arithmetic.is_double());
  Balls<T> balls(tensor.shape());
  const std::byte* bytes = tensor.storage().data();
  for_each_index(tensor.count(), 1, [&](int64_t i) {
    if (is_integer(dtype)) {
      balls[i] = {wrapped<T>(tensor.integer_at(i), dtype), 0};
      return;
    }
    float single = 0;
    if (is_f32) std::memcpy(&single, bytes + i * sizeof single, sizeof single);
    const double value = is_f32 ? single : tensor.at(i);
    balls[i] = is_plain && !std::isnan(value) ? Near<T>{value, 0} : arithmetic.given(value, 1);
  });
  const std::optional<FloatFormat>& narrow = arithmetic.precision().narrow;
  balls.is_narrow = narrow && !is_integer(dtype) && format_of(dtype).precision <= narrow->precision;
  return balls;
}

template <class T>
Expectation expectation_of(Near<T> x, const Rounding& rounding) {
  const auto value = static_cast<double>(x.value);
  const FloatFormat& format = rounding.stored();
  if (x.is_open()) return Expectation::open(value);
  const Expectation stored =
      x.error == 0
          ? Expectation::exactly(format.round(value))
          : rounding.store({.value = value, .residual = static_cast<double>(x.value - value)},
                           static_cast<double>(x.error));
  // Conversions to fp8 differ on whether they saturate.
  const bool saturates = format.precision < format_of(DType::bf16).precision;
  return saturates && std::isinf(stored.value) ? Expectation::open(value) : stored;
}

template <class T>
ExpectedTensor stored(const Balls<T>& balls, const TensorType& type,
                      const Arithmetic<T>& arithmetic, bool is_gradient) {
  if (is_integer(type.dtype)) {
    return ExpectedTensor::computed(type, [balls](int64_t i) {
      if (balls[i].is_open()) return Expectation::open(static_cast<double>(balls[i].value));
      Expectation expected = Expectation::integer(static_cast<int64_t>(balls[i].value));
      expected.bound = static_cast<double>(balls[i].error);
      return expected;
    });
  }
  const Rounding rounding(arithmetic.profile(), arithmetic.precision().type, type.dtype);
  // For a gradient they may be a product and a quotient that undo each other, as in result / x.
  const T steps = (is_gradient ? 1 + kDivision : kUnwrittenSteps) * arithmetic.u();
  // Storing changes nothing of a result below this size, and most results are that.
  const double plain = rounding.stored().precision < rounding.working().precision ||
                               rounding.stored().max_exponent < rounding.working().max_exponent
                           ? 0
                           : rounding.stored().max() / 2;
  return ExpectedTensor::computed(type, [=](int64_t i) -> Expectation {
    auto [exact, error] = balls[i];
    if ((is_gradient || error != 0) && std::isfinite(exact)) error += steps * std::abs(exact);
    if (!(std::abs(exact) + error < plain)) return expectation_of<T>({exact, error}, rounding);
    const auto value = static_cast<double>(exact);
    return {.value = value,
            .residual = static_cast<double>(exact - value),
            .bound = static_cast<double>(error)};
  });
}

/// A loss may work out its gradient in the forward pass, save that in 16 bits, and scale it later.
template <class T>
Balls<T> saved_by_a_loss(const Balls<T>& gradient, const Case& c, const FloatFormat& saved) {
  T scale = 1;
  for (const auto& [name, seed] : *c.seeds) {
    if (seed.rank() >= std::ssize(gradient.shape())) return gradient;
    for (const double scalar : seed.scalars()) scale = std::max<T>(scale, std::abs(scalar));
  }
  const T u = saved.unit_roundoff();
  const T underflow = scale * saved.min_subnormal() / 2;
  return map(
      [&](Near<T> x) {
        return x.is_open() || x.is_nothing()
                   ? x
                   : Near<T>{x.value, x.error + u * x.greatest() + underflow};
      },
      gradient);
}

template <class T>
Expected expect_in(const Case& c, Graph graph, const Precision& precision, const Chosen& chosen) {
  const bool adjoint = c.direction() == Direction::adjoint;
  const Signature signature = signature_of(c);
  if (adjoint) {
    std::set<std::string> seeded;
    for (const auto& seed : *c.seeds) seeded.insert(seed.first);
    graph = differentiate(graph, seeded, precision);
    std::erase_if(graph.outputs, [&](const auto& entry) { return !c.wants_gradient(entry.first); });
  } else {
    for (auto& [name, number] : graph.outputs)
      number = before_storing(graph, number, graph.nodes[number].dtype);
  }
  const Arithmetic<T> arithmetic(precision, adjoint);
  const auto load = [&](const Node& node) {
    return balls_of(arithmetic,
                    node.op == Primitive::seed ? *c.seed(node.name) : c.input(node.name));
  };
  Expected expected;
  for (auto& [name, balls] : Interpreter<T>(graph, arithmetic, load, chosen).run()) {
    if (adjoint && precision.saved) balls = saved_by_a_loss(balls, c, *precision.saved);
    const TensorType& type = (adjoint ? signature.grads : signature.outputs).at(name);
    (adjoint ? expected.grads : expected.outputs)
        .emplace(name, stored(balls, type, arithmetic, adjoint));
  }
  return expected;
}

Expected expect_given(const Case& c, const Graph& graph, const Profile& profile,
                      const Chosen& chosen) {
  const Precision precision(graph, profile);
  try {
    if (profile.accumulator.value_or(precision.type) != DType::f64)
      return expect_in<double>(c, graph, precision, chosen);
  } catch (const NeedsMoreBits&) {  // NOLINT(bugprone-empty-catch): the wider type follows.
  }
  return expect_in<long double>(c, graph, precision, chosen);
}

Expected expect_graph(const Case& c, const Profile& profile) {
  Graph graph = with_stored_outputs(adjudge::graph::graph_of(c));
  free_unused_orders(graph);
  Expected expected = expect_given(c, graph, profile, {});
  if (const Chosen stated = stated_ties(graph); c.seeds && !stated.empty()) {
    expected.residuals = [c, graph, profile, stated, any = expected.grads](const Outputs& got) {
      return shares_of_ties(any, expect_given(c, graph, profile, stated).grads, got.grads);
    };
  }
  if (may_show_choices(graph)) {
    expected.given = [c, graph, profile](const Outputs& got) {
      return expect_given(c, graph, profile, chosen_in(graph, got.outputs));
    };
  }
  return expected;
}

}  // namespace

void add_references(References& references) {
  references.emplace(adjudge::graph::kOp, expect_graph);
}

}  // namespace adjudge::reference::graph
