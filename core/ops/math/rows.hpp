// The table of the math builtins. docs/math.md shows how to add one.
#pragma once

#include "core/ops/math/builtins.hpp"

namespace adjudge::math {

/// A later row of the same name adds overloads that are in another header.
struct Row {
  std::string_view header;  ///< In device/kernels/math, less ".cuh".
  std::string_view names;
  /// Overloads, between bars. A parameter is `name:pattern`, then perhaps `/domain` or
  /// `/low..high`, and `=fallback`. An overload with a T stands for one with each of the patterns
  /// after "for".
  std::string_view signatures;
  std::string_view summary;
  Traits traits;
};

// clang-format off
inline constexpr uint32_t kCopies = kLinear | kExact;
inline constexpr uint32_t kSteps = kFlat | kExact;
inline constexpr uint32_t kSelects = kExact | kKinks | kIntegers;
constexpr Degree inexact(int factors) { return {factors, true}; }

inline constexpr std::string_view kByParts = "Arithmetic, component by component";
inline constexpr std::string_view kOfLibrary = "The function of the C or CUDA library";

inline constexpr Row kRows[] = {
    {"arithmetic", "add sub", "a:T b:T -> T for s vN mRC q x", kByParts, {.flags = kLinear | kIntegers | kEveryDType, .torch = "*"}},
    {"arithmetic", "pos neg", "x:T -> T for s vN mRC q", kByParts, {.flags = kCopies | kIntegers, .torch = "positive neg"}},
    {"arithmetic", "value", "x:s -> s", "A float as it is", {.flags = kCopies, .torch = "positive"}},
    {"arithmetic", "mul", "a:s b:s -> s | a:T b:s -> T | a:s b:T -> T for vN mRC q x",
     "Scales, or multiplies matrices, quaternions or transforms", {kIntegers | kEveryOverload}},
    {"arithmetic", "div", "a:s b:s -> s | a:T b:s -> T | a:s b:T -> T for vN mRC q", "Divides by a scalar, or into one",
     {kDivides | kByComponent | kIntegers | kWidens | kEveryOverload, {0}, {4}, "*"}},
    {"arithmetic", "div_approx", "a:s b:s -> s | a:T b:s -> T | a:s b:T -> T for vN mRC q", "Divides by a scalar, or into one",
     {kDivides | kByComponent | kIntegers | kWidens, {2}, {4}}},
    {"arithmetic", "mod", "a:T b:T -> T for s vN", "The remainder of a truncated division", {kSelects | kByComponent | kStaysNarrow, {0}, {3}}},
    {"arithmetic", "floordiv", "a:s b:s -> s", "The floor of a quotient", {kFlat | kIntegers}},
    {"arithmetic", "cw_mul", "a:T b:T -> T for vN mRC", kByParts, {.flags = kIntegers, .torch = "mul"}},
    {"arithmetic", "cw_div", "a:T b:T -> T for vN mRC", kByParts, {kDivides | kByComponent | kIntegers, {0}, {4}, "div"}},

    {"selection", "min max", "a:T b:T -> T | a:vN -> s for s vN", "The least or greatest; a NaN is ignored", {kSelects | kEveryOverload}},
    {"selection", "argmin argmax", "a:vN -> i", "The first least or greatest component; a NaN is ignored", {kSteps | kIntegers}},
    {"selection", "clamp", "x:s/-2..2 low:s/-2..-0.25 high:s/0.25..2 -> s", "min(max(low, x), high)", {kSelects | kEveryDType}},
    {"selection", "abs", "x:T -> T for s vN", "The size; 0 counts as positive", {.flags = kSelects, .torch = "*"}},
    {"selection", "sign", "x:T -> T for s vN", "The sign; 0 counts as positive", {kSteps | kIntegers}},
    {"selection", "copysign", "x:s y:s -> s", "x with the sign bit of y", {kExact | kKinks}},
    {"selection", "step nonzero", "x:s -> s", "1 if x is negative, or not zero; else 0", {kSteps | kIntegers}},
    {"selection", "round", "x:s -> s", "The nearest whole number; halves go away from 0", {kSteps}},
    {"selection", "rint trunc floor ceil", "x:s -> s", "A whole part", {.flags = kSteps, .torch = "round trunc floor ceil"}},
    {"selection", "frac", "x:s -> s", "The fractional part", {.flags = kExact, .torch = "*"}},
    {"selection", "isfinite isnan isinf", "a:T -> i/truth for s vN mRC q", "Whether all components are finite, or any is NaN or infinite", {kSteps}},
    {"selection", "where", "cond:i/truth value_if_true:T value_if_false:T -> T for s vN mRC q x", "One of two values", {kExact | kIntegers}},
    {"arithmetic", "lerp", "a:T b:T t:s/-0.25..1.25 -> T for s vN mRC q x", "a (1 - t) + b t", {kWidens, {2}, {2}}},
    {"arithmetic", "smoothstep", "a:s/-2..-0.25 b:s/0.25..2 x:s/-2..2 -> s", "A cubic step from 0 at a to 1 at b",
     {kKinks | kDivides | kWidens, {0}, inexact(8)}},
    {"selection", "float16 float32 float64", "a:s -> s", "A conversion", {kLinear | kConstructs}},

    {"functions", "sqrt", "x:s/positive -> s", kOfLibrary, {.torch = "*"}},
    {"functions", "cbrt", "x:s -> s", kOfLibrary, {.adjoint = {2}, .glibc_ulp = 4}},
    {"functions", "exp", "x:s -> s", kOfLibrary, {.torch = "*"}},
    {"functions", "log", "x:s/positive -> s", kOfLibrary, {.flags = kDivides, .torch = "*"}},
    {"functions", "log2", "x:s/positive -> s", kOfLibrary, {kDivides | kAdjointWidens, {0}, {2}, "*"}},
    {"functions", "log10", "x:s/positive -> s", kOfLibrary, {.flags = kDivides | kAdjointWidens, .adjoint = {2}, .torch = "*", .glibc_ulp = 2}},
    {"functions", "sin cos tan", "x:s/angle -> s", kOfLibrary, {.flags = kEveryDType, .torch = "*"}},
    {"functions", "atan", "x:s -> s", kOfLibrary, {.flags = kDivides | kAdjointWidens, .torch = "*"}},
    {"functions", "sinh", "x:s -> s", kOfLibrary},
    {"functions", "cosh", "x:s -> s", kOfLibrary, {.glibc_ulp = 2}},
    {"functions", "tanh", "x:s -> s", kOfLibrary, {.torch = "*", .glibc_ulp = 2}},
    {"functions", "erf erfc", "x:s -> s", kOfLibrary, {.torch = "*"}},
    {"functions", "erfinv", "x:s/-1..1 -> s", kOfLibrary, {.torch = "*"}},
    {"functions", "erfcinv", "x:s/0..2 -> s", kOfLibrary},
    {"functions", "asin acos", "x:s/-1..1 -> s", "The function of the C library, with x clamped to [-1, 1]", {kKinks}},
    {"functions", "atan2", "y:s x:s -> s", "The angle of the point (x, y)", {kKinks | kDivides | kAdjointWidens, {0}, {4}, "*"}},
    {"functions", "pow", "x:s/positive y:s -> s", "x to the power y", {.adjoint = {3}, .torch = "*"}},
    {"functions", "degrees radians", "x:s -> s", "An angle in the other unit", {.flags = kLinear, .torch = "rad2deg deg2rad"}},

    {"vector", "vector", "x:s y:s -> v2 | x:s y:s z:s -> v3 | x:s y:s z:s w:s -> v4", "A vector from its components", {kCopies | kIntegers | kConstructs}},
    {"vector", "dot", "a:T b:T -> s for vN q", "The sum of the components' products", {kIntegers}},
    {"vector", "cross", "a:v3 b:v3 -> v3", "The cross product", {kIntegers | kEveryDType}},
    {"vector", "length", "a:T -> s for vN q", "The Euclidean length", {kKinks | kEveryDType, {0}, {3}}},
    {"vector", "length_sq", "a:T -> s for vN q", "The square of the Euclidean length", {kIntegers, {0}, {2}}},
    {"vector", "normalize", "a:T -> T for vN q", "Scales to length 1; a zero vector stays, and a zero quaternion is the identity",
     {kKinks | kDivides | kEveryOverload | kEveryDType, {2}, inexact(6)}},
    {"vector", "norm_l1", "v:vN -> s", "The sum of the components' sizes", {kKinks | kWarpOnlyF32 | kStaysNarrow}},
    {"vector", "norm_l2", "v:vN -> s", "The Euclidean length", {kKinks | kWarpOnlyF32, {0}, {3}}},
    {"vector", "norm_huber", "v:vN delta:s/0.5..3=1 -> s", "A norm that is smooth at zero", {kWarpOnlyF32, {0}, {4}}},
    {"vector", "norm_pseudo_huber", "v:vN delta:s/0.5..3=1 -> s", "A norm that is smooth at zero", {kKinks | kWarpOnlyF32, {4}, inexact(6)}},
    {"vector", "smooth_normalize", "v:vN delta:s/0.5..3=1 -> vN", "v over its pseudo-Huber norm", {kKinks | kDivides | kWarpOnlyF32, {4}, inexact(6)}},

    {"matrix", "mul", "a:mRC b:vC -> vR | a:vR b:mRC -> vC | a:mRK b:mKC -> mRC", "", {kIntegers | kEveryOverload}},
    {"matrix", "matrix", "a:s b:s c:s d:s -> m22", "A matrix from its entries, row by row", {kCopies | kIntegers | kConstructs}},
    {"matrix", "matrix_from_rows", "a:vN b:vN -> m2N | a:vN b:vN c:vN -> m3N | a:vN b:vN c:vN d:vN -> m4N", "A matrix from its rows", {kCopies | kIntegers}},
    {"matrix", "matrix_from_cols", "a:vN b:vN -> mN2 | a:vN b:vN c:vN -> mN3 | a:vN b:vN c:vN d:vN -> mN4", "A matrix from its columns", {kCopies | kIntegers}},
    {"matrix", "ddot", "a:mRC b:mRC -> s", "The sum of the entries' products", {kIntegers}},
    {"matrix", "outer", "a:vR b:vC -> mRC", "The outer product", {kIntegers}},
    {"matrix", "skew", "vec:v3 -> m33", "The matrix of a cross product with vec", {kCopies | kIntegers}},
    {"matrix", "transpose", "a:mRC -> mCR", "The transpose", {.flags = kCopies | kIntegers, .torch = "mT"}},
    {"matrix", "trace", "a:mNN -> s", "The sum of the diagonal", {kLinear | kIntegers | kUsesDiagonal}},
    {"matrix", "diag", "vec:vN -> mNN", "A diagonal matrix", {kCopies | kIntegers}},
    {"matrix", "get_diag", "mat:mNN -> vN", "The diagonal", {kCopies | kIntegers}},
    {"matrix", "determinant", "a:T -> s for m22 m33 m44", "The determinant", {kEveryOverload, {4}, {4}}},
    {"matrix", "inverse inverse_approx", "a:T -> T for m22 m33 m44", "The inverse; zero for a singular matrix",
     {kKinks | kDivides | kEveryOverload, {4}, inexact(8)}},
    {"factors", "svd2", "A:m22 -> U:m22 sigma:v2 V:m22", "A = U diag(sigma) V^T", {kOutArguments | kStaysNarrow | kEveryDType, {4}, {6}}},
    {"factors", "svd3", "A:m33 -> U:m33 sigma:v3 V:m33", "A = U diag(sigma) V^T", {kOutArguments | kStaysNarrow, {4}, {6}}},
    {"factors", "qr3", "A:m33 -> Q:m33 R:m33", "A = Q R", {kOutArguments | kStaysNarrow, {2}, {6}}},
    {"factors", "eig3", "A:m33/symmetric -> Q:m33 d:v3", "A = Q diag(d) Q^T, for a symmetric A", {kOutArguments | kStaysNarrow, {2}, {4}}},

    {"quaternion", "mul", "a:q b:q -> q", "", {kEveryOverload}},
    {"quaternion", "quaternion", "x:s y:s z:s w:s -> q | ijk:v3 real:s -> q", "A quaternion from its parts", {kCopies | kConstructs}},
    {"quaternion", "quat_inverse", "quat:q -> q", "The conjugate", {kCopies | kDivides}},
    {"quaternion", "quat_rotate quat_rotate_inv", "quat:q vec:v3 -> v3", "Rotates a vector, or rotates it back", {kEveryDType, {3}, {3}}},
    {"quaternion", "quat_from_axis_angle", "axis:v3/unit angle:s/angle -> q", "A rotation about an axis", {kStaysNarrow, {0}, {3}}},
    {"quaternion", "quat_to_axis_angle", "quat:q -> axis:v3 angle:s", "The axis, and the angle from 0 to pi",
     {kKinks | kDivides | kByComponent | kOutArguments, {2}, inexact(6)}},
    {"quaternion", "quat_from_matrix", "mat:T/rotation -> q for m33 m44", "The quaternion of a rotation matrix", {kUsesRotation, {2}, inexact(6)}},
    {"quaternion", "quat_to_matrix", "quat:q -> m33", "The rotation matrix", {0, {2}, {2}}},
    {"euler", "quat_rpy", "roll:s/angle pitch:s/angle yaw:s/angle -> q", "A rotation about x, then y, then z", {0, {3}, {4}}},
    {"euler", "quat_to_rpy", "q:q -> v3", "Roll, pitch and yaw", {kKinks | kDivides | kWarpOnlyF32, {2}, inexact(6)}},
    {"euler", "quat_from_euler", "e:v3/angle i:i/axis j:i/axis k:i/axis -> q", "A rotation about the axes i, j and k in turn",
     {kWarpOnlyF32 | kStaysNarrow, {3}, {4}}},
    {"euler", "quat_to_euler", "q:q i:i/axis j:i/axis k:i/axis -> v3", "The angles about the axes i, j and k",
     {kKinks | kDivides | kWarpOnlyF32, {2}, inexact(6)}},
    {"quaternion", "quat_slerp", "a:q b:q t:s/-0.25..1.25 -> q", "Interpolates along the shorter arc", {kKinks | kEveryDType, {4}, inexact(8)}},
    {"quaternion", "quat_between_vectors", "a:v3 b:v3 -> q", "The shortest rotation from the direction of a to that of b",
     {kKinks | kDivides | kWarpOnlyF32, inexact(6), inexact(10)}},
    {"quaternion", "quat_twist", "axis:v3/unit q:q -> q", "The part of a rotation that is about an axis",
     {kKinks | kDivides | kWarpOnlyF32, inexact(6), inexact(10)}},
    {"quaternion", "quat_twist_angle quat_twist_angle_signed", "axis:v3/unit q:q -> s", "The angle of a rotation about an axis",
     {kKinks | kDivides | kWarpOnlyF32, {2}, inexact(6)}},

    {"transform", "transformation", "p:v3 q:q -> x", "A transform from its parts", {kCopies | kConstructs}},
    {"transform", "transform_get_translation", "xform:x -> v3", "A transform's translation", {kCopies}},
    {"transform", "transform_get_rotation", "xform:x -> q", "A transform's rotation", {kCopies}},
    {"transform", "transform_set_translation", "xform:x p:v3 -> x", "A transform with another translation", {kCopies | kInPlace}},
    {"transform", "transform_set_rotation", "xform:x q:q -> x", "A transform with another rotation", {kCopies | kInPlace}},
    {"transform", "mul transform_multiply", "a:x b:x -> x", "b, then a", {kEveryOverload, {3}, {3}}},
    {"transform", "transform_inverse", "xform:x -> x", "The inverse of a transform", {0, {3}, {3}}},
    {"transform", "transform_point", "xform:x point:v3 -> v3 | mat:m44 point:v3 -> v3", "Rotates and translates",
     {kUsesRotation | kUsesTranslation | kEveryOverload, {3}, {3}}},
    {"transform", "transform_vector", "xform:x vec:v3 -> v3 | mat:m44 vec:v3 -> v3", "Rotates, and does not translate", {kUsesRotation, {3}, {3}}},
    {"transform", "transform_from_matrix", "mat:m44/rotation -> x", "The transform of a rigid 4x4 matrix", {kUsesRotation, {2}, inexact(6)}},
    {"transform", "transform_to_matrix", "xform:x -> m44", "The 4x4 matrix of a transform", {kUsesRotation, {2}, {2}}},
    {"transform", "transform_compose", "position:v3 rotation:q scale:v3 -> m44", "Scales, rotates and translates", {kUsesRotation, {3}, {3}}},
    {"transform", "transform_decompose", "m:m44/scaled_rotation -> position:v3 rotation:q scale:v3", "The parts of a 4x4 matrix",
     {kKinks | kDivides | kUsesRotation, {2}, inexact(6)}},

    {"spatial", "spatial_vector", "w:v3 v:v3 -> v6", "A spatial vector from its halves", {kCopies | kWarpOnlyF32}},
    {"spatial", "spatial_top spatial_bottom", "svec:v6 -> v3", "Half of a spatial vector", {kCopies}},
    {"spatial", "spatial_dot", "a:v6 b:v6 -> s", "The dot product of spatial vectors"},
    {"spatial", "spatial_cross spatial_cross_dual", "a:v6 b:v6 -> v6", "The cross product with a motion, or with a force"},
    {"spatial", "spatial_adjoint", "r:m33 s:m33 -> m66", "The blocks [r 0; s r]", {kCopies}},
    {"spatial", "velocity_at_point", "qd:v6 r:v3 -> v3", "The velocity of a point of a moving body", {kWarpOnlyF32}},
    {"spatial", "transform_twist transform_wrench", "t:x x:v6 -> v6", "A motion or a force in another frame", {kWarpOnlyF32, {4}, {4}}},
};
// clang-format on

}  // namespace adjudge::math
