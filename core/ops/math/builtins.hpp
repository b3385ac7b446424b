// The math builtins: their names and the types of their arguments and results, as Warp has them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/tensor.hpp"

namespace adjudge::math {

/// An `integer` also stands for a truth value. The other kinds hold floats.
enum class Kind : uint8_t { scalar, integer, vector, matrix, quaternion, transform };

struct Type {
  Kind kind = Kind::scalar;
  int rows = 1;  ///< A vector's length; 4 for a quaternion, and 7 for a transform.
  int columns = 1;

  int count() const { return rows * columns; }
  /// Of one value: [], [N] or [R,C].
  Shape shape() const;
  /// "scalar", "vec3", "mat2x3", "quat"
  std::string name() const;
  bool operator==(const Type&) const = default;
};

inline constexpr Type kInteger{Kind::integer};
inline constexpr Type kQuaternion{Kind::quaternion, 4};
inline constexpr Type kTransform{Kind::transform, 7};
constexpr Type vector_type(int length) { return {Kind::vector, length}; }
constexpr Type matrix_type(int rows, int columns) { return {Kind::matrix, rows, columns}; }

struct Parameter {
  std::string name;
  /// s, i, q or x, for a scalar, an integer, a quaternion or a transform; or v or m, and then a
  /// digit or a letter for each extent. Within an overload, one letter is one extent.
  std::string pattern;

  Kind kind() const;
};

struct Overload {
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
};

struct Builtin {
  std::string name;
  std::string summary;
  std::vector<Overload> overloads;
  /// Whether a result is a float, so that there is an adjoint, even one that adds nothing.
  bool differentiable = true;
  /// Of a conversion's result. Other results have the type of the arguments.
  std::optional<DType> converts_to;
};

const std::vector<Builtin>& builtins();
/// Null if there is none.
const Builtin* find_builtin(std::string_view name);

struct Resolution {
  const Overload* overload = nullptr;
  std::vector<Type> results;
};
/// The types of the results, if these arguments fit.
std::optional<Resolution> resolve(const Overload& overload, std::span<const Type> arguments);
std::optional<Resolution> resolve(const Builtin& builtin, std::span<const Type> arguments);

/// The type that a pattern has where its letters N, R, C and K have these extents.
Type instance_of(const Parameter& parameter, int n, int r, int c, int k);

}  // namespace adjudge::math
