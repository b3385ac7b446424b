// What each math builtin means: one forward definition over traced numbers.
#pragma once

#include <string_view>
#include <vector>

#include "core/ops/math/builtins.hpp"
#include "reference/bounds/number.hpp"

namespace adjudge::reference::math {

using adjudge::math::Kind;
using adjudge::math::Type;
using traced::Number;

struct Value {
  Type type;
  /// Row-major. A quaternion is x, y, z, w, and a transform is its translation, then its rotation.
  std::vector<Number> at;

  Number operator[](int i) const { return at[i]; }
  Number operator()(int row, int column) const { return at[row * type.columns + column]; }
};

/// The results of a builtin, on the current tape. Throws InputError if there is no such builtin, or
/// no overload for these types. The factors of svd2, svd3, qr3 and eig3 are not unique, so here
/// they are unspecified.
std::vector<Value> call(std::string_view name, const std::vector<Value>& arguments);

/// The most operands, or their reciprocals, in one product that an evaluation may form. 0 where the
/// definition itself shows every intermediate.
struct Degrees {
  int forward = 0;
  int adjoint = 0;  ///< With the seed.
  /// Each component is an operand of its own. Otherwise a value counts by its largest.
  bool by_component = false;
};
Degrees degrees_of(std::string_view name);

}  // namespace adjudge::reference::math
