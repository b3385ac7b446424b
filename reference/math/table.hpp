// How definitions are listed, and the algebra that they are written in.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "reference/math/definitions.hpp"

namespace adjudge::reference::math {

using N = Number;
using Values = std::vector<Value>;
using In = const Value&;

/// A scalar, a vector of its components, or several results.
inline Values results_of(Number x) { return {{{}, {x}}}; }
inline Values results_of(Value x) { return {std::move(x)}; }
inline Values results_of(Values several) { return several; }

class Table {
 public:
  /// `forward` takes a Number for each scalar and a Value for anything else; or all the Values.
  template <class Result, class... Arguments>
  Definition& add(const std::string& name, Result (*forward)(Arguments...)) {
    const auto unpacked = [forward](const Values& all) {
      return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
        return results_of(forward(argument<Arguments>(all, kIndex)...));
      }(std::index_sequence_for<Arguments...>());
    };
    return definitions[name] = {unpacked};
  }
  /// Applies `forward` to each component. A scalar beside a larger value serves all of them.
  void each(const std::string& name, Number (*forward)(Number), Screen screen = {});
  void each(const std::string& name, Number (*forward)(Number, Number));

  Definitions definitions;

 private:
  template <class Argument>
  static Argument argument(const Values& all, size_t index) {
    if constexpr (std::is_same_v<Argument, Number>) {
      return all[index][0];
    } else if constexpr (std::is_same_v<Argument, In>) {
      return all[index];
    } else {
      return all;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the call.
    }
  }
};

void add_scalars(Table& table);
void add_linear_algebra(Table& table);
void add_rotations(Table& table);

Value vec(std::vector<Number> components);
Value mat(int rows, int columns, const std::function<Number(int, int)>& entry);
Value slice(In a, int first, int count);
Value join(In a, In b);
Value map(In a, const std::function<Number(Number)>& function);
Value zip(In a, In b, const std::function<Number(Number, Number)>& function);

Value operator+(In a, In b);
Value operator-(In a, In b);
Value operator*(In a, Number scale);
Number dot(In a, In b);
Value cross(In a, In b);
Number length(In a);
Value normalize(In a);
/// Of quaternions, and of transforms.
Value hamilton(In a, In b);
Value transform_multiply(In a, In b);
/// Warp's, which clamp.
Number clamped_asin(Number x);
Number clamped_acos(Number x);

bool is_exactly(Number x, double value);
bool is_finite(In a);
/// `result`, where anything is allowed of it and of the gradients of `a`.
Value unspecified(In result, In a);

}  // namespace adjudge::reference::math
