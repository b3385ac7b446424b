// A function on tensors, as a graph of a few primitives. docs/graphs.md has the format.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/op.hpp"

namespace adjudge::graph {

/// The op whose cases carry a graph, as JSON text in the param `graph`.
inline constexpr std::string_view kOp = "tensor.function";

/// Nothing broadcasts by itself: a `view` does that. A row is a run of the last axis.
enum class Primitive : uint8_t {
  input,     ///< The case's tensor `name`.
  constant,  ///< `number` throughout.
  iota,      ///< Each element's own row-major index.

  view,         ///< `strides` and `offset` into the operand's row-major elements.
  concatenate,  ///< Along `axis`.
  index,        ///< An integer that must lie in [0, `number`), or that below 0, where it wraps.
  gather,       ///< (x, at): the elements of x at row-major positions.
  scatter,      ///< (x, at, values): x, with values at those positions. Any of several may win.
  scatter_add,  ///< The same, but they are added.

  cast,
  detach,  ///< Its operand, with no gradient.
  negate,
  abs,
  floor,
  ceil,
  round,  ///< Halves go to even.
  sqrt,
  rsqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  erf,
  erfc,
  sigmoid,
  softplus,

  add,
  multiply,
  divide,  ///< Of integers, it rounds down.
  power,
  atan2,
  maximum,
  less,
  equal,
  bit_and,
  bit_xor,
  where,  ///< (condition, if true, if false)

  // Of each row. Those that give one number keep the axis, with an extent of 1.
  sum,
  cumsum,
  mean,       ///< As a sum, or as a running mean.
  variance,   ///< Over n, in two passes or by Welford's method.
  normalize,  ///< (x - mean) / sqrt(variance + `number`)
  softmax,
  log_softmax,
  logsumexp,
  argsort,  ///< The positions of the least elements in rising order, as many as the shape holds.
  sorted,   ///< (x, an argsort of x): the elements at those positions.

  matmul,  ///< [..., m, k] times [..., k, n]
  /// (q, k, v) or (q, k, v, bias): softmax(`number` q k^T + bias) v. With a width of 0 for q and k,
  /// the bias is the scores.
  attention,

  // Only the graph of a gradient has these.
  seed,       ///< The case's seed of the output `name`.
  saved,      ///< Its operand, which may have been scaled and rounded when it was saved.
  as_output,  ///< Its operand, or just that rounded to nearest in `dtype`.
  either,     ///< The first of two ways to one value, with an error that holds for both.
  slope,      ///< (a, b): the derivative of maximum(a, b) by a, which is anything between at a tie.
  probabilities,       ///< softmax, as exp(x - logsumexp x).
  rstd,                ///< 1 / sqrt(variance + `number`)
  sorted_gradient,     ///< (x, argsort, gradient of sorted)
  attention_gradient,  ///< (q, k, v, [bias,] result, its gradient): those of the first, in a list.
  part,                ///< Item number `axis` of such a list.
};
std::string_view name_of(Primitive primitive);

struct Node {
  Primitive op = Primitive::input;
  std::vector<int> of;  ///< Its operands, which come before it.
  /// The reference's own type. It decides integer arithmetic and casts, but no other rounding.
  DType dtype = DType::f32;
  Shape shape;

  std::string name;
  double number = 0;
  Shape strides;
  int64_t offset = 0;
  int axis = 0;
  /// A step inside one of the reference's ops, which no kernel would save for its backward pass.
  bool inner = false;
  bool grad = false;  ///< input: it has a gradient.
  /// input: it is no argument, but a constant that the reference closes over or works out.
  bool captured = false;
  /// input: the range to draw it from, with both ends.
  double low = -INFINITY;
  double high = INFINITY;
  bool safe = false;        ///< softmax, attention: a row that is all -inf gives zeros.
  bool causal = false;      ///< attention: query i sees the keys up to i.
  bool descending = false;  ///< argsort: the greatest, in falling order.
  bool stable = false;      ///< argsort: equal elements keep their order.
  bool any_order = false;   ///< argsort: which are taken matters, but not their order.
};

struct Graph {
  std::vector<Node> nodes;
  /// By name. One that is named like an input is that input, updated in place.
  std::map<std::string, int> outputs;

  /// Throws InputError, naming the node, unless each fits its operands.
  static Graph parse(const std::string& json);
  std::string json() const;
  /// Appends a node, and gives its number.
  int add(Node node);
  /// For each node, whether a gradient flows from it to an input.
  std::vector<bool> varying() const;
};

/// A case holds bool as u8.
inline DType type_in_case(DType dtype) { return dtype == DType::boolean ? DType::u8 : dtype; }

/// The graph of a case of `kOp`.
Graph graph_of(const Case& c);

}  // namespace adjudge::graph
