// What a case of a math op calls: which overload of which builtin, on which types.
#pragma once

#include <string>
#include <vector>

#include "core/model/case.hpp"
#include "core/ops/math/builtins.hpp"

namespace adjudge::math {

inline constexpr std::string_view kPrefix = "math.";

struct Call {
  const Builtin* builtin = nullptr;
  const Overload* overload = nullptr;
  DType dtype = DType::f32;  ///< Of every argument that is not an integer.
  std::vector<Type> arguments;
  std::vector<Type> results;

  const Traits& traits() const { return overload->traits; }
  bool takes_only_scalars() const;
  bool has_gradient(size_t argument) const;
  DType dtype_of_argument(size_t i) const;
  DType dtype_of_result(size_t i) const;
  /// The variant: "f32.scalar-vec3".
  std::string name() const;
  /// The types of its arguments and results: "f32.scalar-vec3.f32.vec3".
  std::string signature() const;
  /// A case of it that has as yet no inputs.
  Case blank_case() const;
};

/// Throws InputError if the inputs fit no overload.
Call call_of(const Case& c);
/// The calls of every builtin that takes the arguments of `call`, in the table's order.
std::vector<Call> calls_taking(const Call& call);
/// Those of them that have its results too.
std::vector<Call> calls_like(const Call& call);
/// The number of items of a validated case.
int64_t count_of(const Case& c);
/// [count, ...]
Shape shape_of(const Type& type, int64_t count);

}  // namespace adjudge::math
