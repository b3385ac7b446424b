// What a graph does with each of its inputs, which says what data will be valid, and telling.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/graph/graph.hpp"

namespace adjudge::properties {

/// Runs of a tensor's row-major elements: `length` of them, `stride` apart.
struct Lines {
  int64_t stride = 1;
  int64_t length = 1;

  static Lines along(const Shape& shape, size_t axis) {
    return shape.empty() ? Lines() : Lines{row_major_strides(shape)[axis], shape[axis]};
  }
  /// The index of an element of one of them.
  int64_t element(int64_t line, int64_t place) const {
    return (line / stride * length + place) * stride + line % stride;
  }
};

struct Role {
  /// In rising order of interest, where an input has several.
  enum class Kind : uint8_t { other, summed, value, moments, bias, scores, key, query };
  Kind kind = Kind::other;
  std::optional<Lines>
      lines;              ///< Those that the graph reduces. Of keys and queries, their vectors.
  int64_t positions = 1;  ///< Of keys: how many a query sees.
  double scale = 1;       ///< The constants that multiply it on its way to the scores.
  bool positive = false;  ///< It goes straight into a logarithm or a root.

  bool packed = false;            ///< An integer whose bits are taken apart.
  std::optional<int64_t> extent;  ///< An index: into an axis of this size.
  bool distinct = false;          ///< An index that is written through, so none may repeat.
  std::optional<int64_t> length;  ///< It is compared with the positions along an axis of this size.
  std::vector<double> special;    ///< The constants that it is compared with, such as ignore_index.
  std::optional<bool> keeps;      ///< A mask of scores: the value that leaves one in.
};

struct Roles {
  explicit Roles(const graph::Graph& graph);

  bool has(Role::Kind kind) const;

  std::map<std::string, Role> inputs;
  double scale = 1;    ///< From the product of a query and a key, as they are given, to its score.
  double epsilon = 0;  ///< The least that is added under a root or to a divisor; 0 for none.
  bool by_position = false;  ///< Scores are also masked by where they stand.
};

}  // namespace adjudge::properties
