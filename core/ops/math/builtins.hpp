// The math builtins: their signatures, as Warp has them, and their traits.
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

/// What callers pass. Only an `axis` is required to be one; the suites aim at the others.
enum class Domain : uint8_t {
  any,
  interval,
  positive,
  angle,
  unit,
  symmetric,
  rotation,
  scaled_rotation,
  axis,   ///< 0, 1 or 2.
  truth,  ///< Other integer results are indices.
};

struct Parameter {
  std::string name;
  /// s, i, q or x, for a scalar, an integer, a quaternion or a transform; or v or m, and then a
  /// digit or a letter for each extent. Within an overload, one letter is one extent.
  std::string pattern;
  Domain domain = Domain::any;
  double low = 0;  ///< Of an `interval`.
  double high = 0;
  std::optional<double> fallback;  ///< Where a program leaves the argument out.

  Kind kind() const;
};

enum Flag : uint32_t {
  // The function.
  kFlat = 1 << 0,         ///< Its gradient is 0 wherever it has one.
  kLinear = 1 << 1,       ///< In its float arguments together.
  kExact = 1 << 2,        ///< Its forward results are never rounded.
  kKinks = 1 << 3,        ///< Somewhere it has more than one subgradient.
  kDivides = 1 << 4,      ///< It or its adjoint divides by an operand, or by its length.
  kByComponent = 1 << 5,  ///< For its degrees, each component is an operand of its own.
  // In a program.
  kIntegers = 1 << 6,      ///< It also takes integers.
  kConstructs = 1 << 7,    ///< It is called by the name of its result's type.
  kInPlace = 1 << 8,       ///< Its result replaces its first argument.
  kOutArguments = 1 << 9,  ///< Its results may also be assigned to further arguments.
  kWarpOnlyF32 = 1 << 10,
  // Its f32 kernel. A far component sends all the arithmetic of vectors and matrices to f64, and
  // none of that of scalars, unless these say otherwise.
  kWidens = 1 << 11,
  kAdjointWidens = 1 << 12,
  kStaysNarrow = 1 << 13,
  kUsesDiagonal = 1 << 14,     ///< Other components are not looked at.
  kUsesRotation = 1 << 15,     ///< A translation is only copied.
  kUsesTranslation = 1 << 16,  ///< But the forward formula has it.
  // The quick tier has its first overload in f32, and also:
  kEveryOverload = 1 << 17,
  kEveryDType = 1 << 18,
};

/// The most operands, or their reciprocals, in one product that an evaluation may form. 0 where the
/// reference's formula shows every intermediate.
struct Degree {
  int factors = 0;
  /// Each factor may round, even where the reference's formula is exact.
  bool inexact = false;
};

struct Traits {
  uint32_t flags = 0;
  Degree forward;
  Degree adjoint;  ///< The seed is one of its factors.
  /// LibTorch's operator for each name of the row, or * for the same names; empty for none.
  std::string_view torch;
  /// Warp's expression, in which {x} is the argument x; empty for the builtin of the same name.
  std::string_view warp;
  /// glibc's error in f64, where it exceeds CUDA's. Warp calls glibc on the CPU.
  int glibc_ulp = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

struct Overload {
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  std::string header;  ///< Its kernel's: "math/vector.cuh".
  Traits traits;
};

struct Builtin {
  std::string name;
  std::string summary;
  std::vector<Overload> overloads;
  /// Whether a result is a float, so that there is an adjoint, even one that adds nothing.
  bool differentiable = true;
  /// Of a conversion's result. Other results have the type of the arguments.
  std::optional<DType> converts_to;
  std::string torch;  ///< LibTorch's operator, if one is the same function.

  const Traits& traits() const { return overloads.front().traits; }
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
