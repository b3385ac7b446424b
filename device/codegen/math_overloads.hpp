// The signatures of the math builtins and the operators.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace adjudge::codegen {

enum class Domain : uint8_t { floats, numbers, integers };
enum class Slope : uint8_t { curved, flat };

/// In a signature all operands have one scalar type. A lower-case shape is fixed: scalar, int,
/// bool, quat, xform, vec3, mat33. A capital stands for any extent, the same throughout. `T` is
/// each of `shapes` in turn. `name:shape=1` has a default.
struct Overload {
  const char* names;
  const char* parameters;
  const char* results;
  const char* shapes = "";
  Domain domain = Domain::floats;
  Slope slope = Slope::curved;
};

/// The overloads that one header of the kernels folder defines.
struct MathHeader {
  const char* path;
  std::span<const Overload> overloads;
};

std::vector<MathHeader> math_headers();

}  // namespace adjudge::codegen
