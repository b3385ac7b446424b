// Writing a graph as a formula.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/ops/graph/graph.hpp"

namespace adjudge::graph {

/// A node of a graph that is being built. An operation on it appends another, of f32.
struct Term {
  Graph* graph;
  int number;

  static Term input(Graph& graph, std::string name, DType dtype, Shape shape) {
    return {&graph, graph.add({.dtype = dtype,
                               .shape = std::move(shape),
                               .name = std::move(name),
                               .grad = !is_integer(dtype)})};
  }
  /// Makes it an output, stored in `dtype`.
  void output(const std::string& name, DType dtype) const {
    graph->outputs[name] =
        then({.op = Primitive::cast, .of = {number}, .dtype = dtype, .shape = shape()}).number;
  }

  Shape shape() const { return graph->nodes[number].shape; }
  Term then(Node node) const { return {graph, graph->add(std::move(node))}; }
  /// `op` of this and the others, with this one's shape.
  Term then(Primitive op, const std::vector<Term>& others = {}) const {
    Node node{.op = op, .of = {number}, .shape = shape()};
    for (const Term& other : others) node.of.push_back(other.number);
    return then(std::move(node));
  }
  Term filled(double value) const {
    return then({.op = Primitive::constant, .shape = shape(), .number = value});
  }
  Term view(Shape shape, Shape strides, int64_t offset = 0) const {
    return then({.op = Primitive::view,
                 .of = {number},
                 .dtype = graph->nodes[number].dtype,
                 .shape = std::move(shape),
                 .strides = std::move(strides),
                 .offset = offset});
  }
  Term reshaped(const Shape& shape) const { return view(shape, row_major_strides(shape)); }
  /// `op` gives one number for each row.
  Term reduced(Primitive op, double parameter = 0) const {
    Shape kept = shape();
    kept.back() = 1;
    return then({.op = op, .of = {number}, .shape = kept, .number = parameter});
  }
  /// The one number of each row, repeated to fill `like`.
  Term across(Term like) const {
    Shape strides = row_major_strides(shape());
    strides.back() = 0;
    return view(like.shape(), strides);
  }
  Term reversed() const {
    Shape strides = row_major_strides(shape());
    strides.back() = -1;
    return view(shape(), strides, std::max<int64_t>(shape().back() - 1, 0));
  }
  Term transposed() const {
    Shape turned = shape();
    Shape strides = row_major_strides(turned);
    std::swap(turned.end()[-1], turned.end()[-2]);
    std::swap(strides.end()[-1], strides.end()[-2]);
    return view(turned, strides);
  }
};

inline Term operator-(Term a) { return a.then(Primitive::negate); }
inline Term operator+(Term a, Term b) { return a.then(Primitive::add, {b}); }
inline Term operator-(Term a, Term b) { return a + -b; }
inline Term operator*(Term a, Term b) { return a.then(Primitive::multiply, {b}); }
inline Term operator/(Term a, Term b) { return a.then(Primitive::divide, {b}); }
inline Term operator+(double a, Term b) { return b.filled(a) + b; }
inline Term operator-(double a, Term b) { return b.filled(a) - b; }
inline Term operator*(double a, Term b) { return b.filled(a) * b; }
inline Term operator/(Term a, int64_t b) { return a / a.filled(static_cast<double>(b)); }

inline Term product(Term a, Term b) {
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  return a.then({.op = Primitive::matmul, .of = {a.number, b.number}, .shape = shape});
}

}  // namespace adjudge::graph
