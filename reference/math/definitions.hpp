// What each math builtin means: one forward definition over traced numbers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/ops/math/builtins.hpp"
#include "reference/bounds/number.hpp"
#include "reference/math/factors.hpp"
#include "reference/math/screen.hpp"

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

struct Definition {
  /// `call` gives the results their types.
  std::function<std::vector<Value>(const std::vector<Value>&)> forward;
  std::optional<Factorisation> factorisation;
  Screen screen;  ///< Of a function of one scalar.
};
/// By the builtin's name.
using Definitions = std::map<std::string, Definition, std::less<>>;
const Definitions& definitions();
/// Throws CannotRun for a row that has none.
const Definition& definition_of(std::string_view name);

}  // namespace adjudge::reference::math
