// Makes up the values of a kernel's arguments.
#pragma once

#include <optional>
#include <set>

#include "core/language/type.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties::program {

using language::Scalar;
using language::Type;

/// Both ends are included.
struct Interval {
  double low = 0;
  double high = 0;
};

/// An integer may be an index, a count, an offset or a flag, and its type does not say which.
enum class Integers : uint8_t {
  counting,  ///< 0, 1, 2, ...: distinct and in order, which suits most uses.
  from_one,
  shuffled,
  repeated,
  ascending,  ///< By steps of 0 to 3, as the offsets of rows do.
  bits,
};

enum class Reals : uint8_t {
  positive,
  either_sign,
  small_integers,  ///< For exact results, ties and zeros.
  near_literals,   ///< Around the source's own numbers, which is where its branches part.
};

struct Recipe {
  Integers integers = Integers::counting;
  Reals reals = Reals::positive;
  /// What an integer argument that is no array may be.
  std::vector<int64_t> single_integers;
  std::vector<double> literals;
  /// Arrays that hold a tree instead: each element's parent comes before it, and a root has -1.
  std::set<std::string> trees;
  bool flags_vary = false;  ///< Otherwise a bool that is no array is true.
};

/// `element` is numeric and not generic. `extents` are empty for an argument that is no array.
Tensor make_argument(Random& random, const Type& element, const Shape& extents,
                     const Recipe& recipe, const std::optional<Interval>& range);

/// Gives each row the parents of a tree: a chain for the plainest integers.
void make_tree(Tensor& parents, Random& random, Integers style);

/// Adds the inputs of a small volume around the origin, with some voxels missing.
void add_volume(TensorMap& inputs, const std::string& name, const Type& voxel, Random& random);

}  // namespace adjudge::properties::program
