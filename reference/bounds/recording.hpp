// What a Tape holds: one node for each Number. Only this folder needs it.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "reference/bounds/library.hpp"
#include "reference/bounds/primitive.hpp"

namespace adjudge::reference::traced {

/// The type of a Number that holds one of `dtype`.
inline DType computed_in(DType dtype) { return is_8_bits(format_of(dtype)) ? DType::f32 : dtype; }

/// A result that only passes `x` on, and so ends any sum that `x` is part of.
inline Ball passed_on(const Real& value, const Ball& x) {
  Ball result = x.is_unbounded() ? Ball::open(value) : Ball(value, x.error);
  result.may_be_infinite = x.may_be_infinite;
  return result;
}

enum class Operation : uint8_t {
  weighted,  ///< Its derivatives are the weights of its edges.
  multiply,
  divide,
  square_root,
  function,
  power,
  angle,
  remainder,
  primitive,  ///< The first result of one. The others follow it, with no edges.
};

/// From a result to one operand.
struct Edge {
  Number operand;
  float weight = 0;
  /// The range of weights: those that rounding may choose or, at a `tie`, that a convention may.
  float least = weight;
  float greatest = weight;
  bool tie = false;
};

struct Node {
  Ball ball;
  std::array<Edge, 2> edges;
  Operation operation = Operation::weighted;
  const Function* function = nullptr;
  DType dtype = DType::f64;
  std::optional<DType> stored_in;  ///< Of an input or a conversion: the type that it names.
  bool is_literal = false;
  bool varies = false;  ///< It depends on an input.
  uint32_t terms = 1;   ///< Of a sum, as it is written: zeros count, unless they are literals.
};

struct Primitive {
  std::vector<Number> operands;
  size_t results;
  Pullback pullback;
};

struct Recording {
  Recording(const Profile& declared, std::vector<int> flipped, Author author);

  /// Throws std::logic_error if this thread has no Tape.
  static Recording& current();
  static uint32_t index_of(Number x) { return x.node_; }

  const Node& operator[](Number x) const { return nodes.at(x.node_); }
  /// How numbers of this type are rounded, which the profile's accumulator may override.
  const Rounding& rounding(DType dtype, bool reverse = false) const;
  /// `x` as an operand of an operation in `dtype`.
  Ball operand(Number x, DType dtype) const;
  /// A node that has the type of an operation on these edges, and as yet no value.
  Node result_of(const Edge& first, const Edge& second = {}) const;
  Number add(const Node& node);
  /// Counts an uncertain branch, and gives the outcome that this run takes.
  bool uncertain_branch(bool exact_outcome);

  Profile profile;
  std::vector<Rounding> roundings;
  std::deque<Node> nodes;
  std::map<size_t, Primitive> primitives;  ///< By the node of the first result.
  uint32_t additions = 0;
  std::vector<int> flips;
  int uncertain_branches = 0;
  /// If they repeat: by the bits of the test, and of each side's value and error.
  std::optional<std::map<std::array<uint64_t, 5>, bool>> outcomes;
  std::vector<std::pair<Number, Ball>> seeds;
  std::vector<Ball> adjoints;
  bool any_ties = false;
  bool met_tie = false;
};

}  // namespace adjudge::reference::traced
