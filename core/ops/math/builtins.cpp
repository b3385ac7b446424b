#include "core/ops/math/builtins.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace adjudge::math {
namespace {

struct Row {
  std::string_view names;
  /// Overloads, between bars. An overload with a T stands for one with each of the `generic`.
  std::string_view signatures;
  std::string_view summary;
  std::string_view generic;
};

constexpr std::string_view kAny = "s vN mRC q x";

// clang-format off
constexpr Row kRows[] = {
    {"add sub", "a:T b:T -> T", "Arithmetic, component by component", kAny},
    {"pos neg", "x:T -> T", "Arithmetic, component by component", "s vN mRC q"},
    {"mul", "a:s b:s -> s | a:T b:s -> T | a:s b:T -> T | a:mRC b:vC -> vR | a:vR b:mRC -> vC |"
            "a:mRK b:mKC -> mRC | a:q b:q -> q | a:x b:x -> x",
     "Scales, or multiplies matrices, quaternions or transforms", "vN mRC q x"},
    {"div div_approx", "a:s b:s -> s | a:T b:s -> T | a:s b:T -> T", "Divides by a scalar, or into one", "vN mRC q"},
    {"mod", "a:T b:T -> T", "The remainder of a truncated division", "s vN"},
    {"floordiv", "a:s b:s -> s", "The floor of a quotient"},
    {"cw_mul cw_div", "a:T b:T -> T", "Arithmetic, component by component", "vN mRC"},

    {"min max", "a:T b:T -> T | a:vN -> s", "The least or greatest; a NaN is ignored", "s vN"},
    {"argmin argmax", "a:vN -> i", "The first least or greatest component; a NaN is ignored"},
    {"clamp", "x:s low:s high:s -> s", "min(max(low, x), high)"},
    {"abs sign", "x:T -> T", "The size or sign; 0 counts as positive", "s vN"},
    {"copysign", "x:s y:s -> s", "x with the sign bit of y"},
    {"step nonzero", "x:s -> s", "1 if x is negative, or not zero; else 0"},
    {"round rint trunc floor ceil frac", "x:s -> s", "A whole or fractional part"},
    {"isfinite isnan isinf", "a:T -> i", "Whether all components are finite, or any is NaN or infinite", "s vN mRC q"},
    {"where", "cond:i value_if_true:T value_if_false:T -> T", "One of two values", kAny},
    {"lerp", "a:T b:T t:s -> T", "a (1 - t) + b t", kAny},
    {"smoothstep", "a:s b:s x:s -> s", "A cubic step from 0 at a to 1 at b"},
    {"float16 float32 float64", "a:s -> s", "A conversion"},

    {"sqrt cbrt exp log log2 log10 sin cos tan atan sinh cosh tanh erf erfc erfinv erfcinv",
     "x:s -> s", "The function of the C or CUDA library"},
    {"asin acos", "x:s -> s", "The function of the C library, with x clamped to [-1, 1]"},
    {"atan2", "y:s x:s -> s", "The angle of the point (x, y)"},
    {"pow", "x:s y:s -> s", "x to the power y"},
    {"degrees radians", "x:s -> s", "An angle in the other unit"},

    {"vector", "x:s y:s -> v2 | x:s y:s z:s -> v3 | x:s y:s z:s w:s -> v4", "A vector from its components"},
    {"dot", "a:T b:T -> s", "The sum of the components' products", "vN q"},
    {"cross", "a:v3 b:v3 -> v3", "The cross product"},
    {"length length_sq", "a:T -> s", "The Euclidean length, or its square", "vN q"},
    {"normalize", "a:T -> T", "Scales to length 1; a zero vector stays, and a zero quaternion is the identity", "vN q"},
    {"norm_l1 norm_l2", "v:vN -> s", "A norm"},
    {"norm_huber norm_pseudo_huber", "v:vN delta:s -> s", "A norm that is smooth at zero"},
    {"smooth_normalize", "v:vN delta:s -> vN", "v over its pseudo-Huber norm"},

    {"matrix_from_rows", "a:vN b:vN -> m2N | a:vN b:vN c:vN -> m3N | a:vN b:vN c:vN d:vN -> m4N", "A matrix from its rows"},
    {"matrix_from_cols", "a:vN b:vN -> mN2 | a:vN b:vN c:vN -> mN3 | a:vN b:vN c:vN d:vN -> mN4", "A matrix from its columns"},
    {"ddot", "a:mRC b:mRC -> s", "The sum of the entries' products"},
    {"outer", "a:vR b:vC -> mRC", "The outer product"},
    {"skew", "vec:v3 -> m33", "The matrix of a cross product with vec"},
    {"transpose", "a:mRC -> mCR", "The transpose"},
    {"trace", "a:mNN -> s", "The sum of the diagonal"},
    {"diag", "vec:vN -> mNN", "A diagonal matrix"},
    {"get_diag", "mat:mNN -> vN", "The diagonal"},
    {"determinant", "a:T -> s", "The determinant", "m22 m33 m44"},
    {"inverse inverse_approx", "a:T -> T", "The inverse; zero for a singular matrix", "m22 m33 m44"},
    {"svd2", "A:m22 -> U:m22 sigma:v2 V:m22", "A = U diag(sigma) V^T"},
    {"svd3", "A:m33 -> U:m33 sigma:v3 V:m33", "A = U diag(sigma) V^T"},
    {"qr3", "A:m33 -> Q:m33 R:m33", "A = Q R"},
    {"eig3", "A:m33 -> Q:m33 d:v3", "A = Q diag(d) Q^T, for a symmetric A"},

    {"quaternion", "x:s y:s z:s w:s -> q | ijk:v3 real:s -> q", "A quaternion from its parts"},
    {"quat_inverse", "quat:q -> q", "The conjugate"},
    {"quat_rotate quat_rotate_inv", "quat:q vec:v3 -> v3", "Rotates a vector, or rotates it back"},
    {"quat_from_axis_angle", "axis:v3 angle:s -> q", "A rotation about an axis"},
    {"quat_to_axis_angle", "quat:q -> axis:v3 angle:s", "The axis, and the angle from 0 to pi"},
    {"quat_from_matrix", "mat:T -> q", "The quaternion of a rotation matrix", "m33 m44"},
    {"quat_to_matrix", "quat:q -> m33", "The rotation matrix"},
    {"quat_rpy", "roll:s pitch:s yaw:s -> q", "A rotation about x, then y, then z"},
    {"quat_to_rpy", "q:q -> v3", "Roll, pitch and yaw"},
    {"quat_from_euler", "e:v3 i:i j:i k:i -> q", "A rotation about the axes i, j and k in turn"},
    {"quat_to_euler", "q:q i:i j:i k:i -> v3", "The angles about the axes i, j and k"},
    {"quat_slerp", "a:q b:q t:s -> q", "Interpolates along the shorter arc"},
    {"quat_twist", "axis:v3 q:q -> q", "The part of a rotation that is about an axis"},
    {"quat_twist_angle quat_twist_angle_signed", "axis:v3 q:q -> s", "The angle of a rotation about an axis"},

    {"transformation", "p:v3 q:q -> x", "A transform from its parts"},
    {"transform_get_translation", "xform:x -> v3", "A transform's translation"},
    {"transform_get_rotation", "xform:x -> q", "A transform's rotation"},
    {"transform_set_translation", "xform:x p:v3 -> x", "A transform with another translation"},
    {"transform_set_rotation", "xform:x q:q -> x", "A transform with another rotation"},
    {"transform_multiply", "a:x b:x -> x", "b, then a"},
    {"transform_inverse", "xform:x -> x", "The inverse of a transform"},
    {"transform_point", "xform:x point:v3 -> v3 | mat:m44 point:v3 -> v3", "Rotates and translates"},
    {"transform_vector", "xform:x vec:v3 -> v3 | mat:m44 vec:v3 -> v3", "Rotates, and does not translate"},
    {"transform_from_matrix", "mat:m44 -> x", "The transform of a rigid 4x4 matrix"},
    {"transform_to_matrix", "xform:x -> m44", "The 4x4 matrix of a transform"},
    {"transform_compose", "position:v3 rotation:q scale:v3 -> m44", "Scales, rotates and translates"},
    {"transform_decompose", "m:m44 -> position:v3 rotation:q scale:v3", "The parts of a 4x4 matrix"},

    {"spatial_vector", "w:v3 v:v3 -> v6", "A spatial vector from its halves"},
    {"spatial_top spatial_bottom", "svec:v6 -> v3", "Half of a spatial vector"},
    {"spatial_dot", "a:v6 b:v6 -> s", "The dot product of spatial vectors"},
    {"spatial_cross spatial_cross_dual", "a:v6 b:v6 -> v6", "The cross product with a motion, or with a force"},
    {"spatial_adjoint", "r:m33 s:m33 -> m66", "The blocks [r 0; s r]"},
    {"velocity_at_point", "qd:v6 r:v3 -> v3", "The velocity of a point of a moving body"},
    {"transform_twist transform_wrench", "t:x x:v6 -> v6", "A motion or a force in another frame"},
};
// clang-format on

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

Overload parse(std::string_view signature, const std::string& generic) {
  Overload overload;
  std::vector<Parameter>* side = &overload.parameters;
  for (const std::string& word : split(signature, ' ')) {
    if (word == "->") {
      side = &overload.results;
      continue;
    }
    const std::vector<std::string> parts = split(word, ':');
    side->push_back(
        {parts.size() == 1 ? "out" : parts[0], parts.back() == "T" ? generic : parts.back()});
  }
  return overload;
}

Builtin builtin_of(const std::string& name, const Row& row) {
  Builtin builtin{.name = name, .summary = std::string(row.summary)};
  for (const std::string& signature : split(row.signatures, '|')) {
    const bool is_generic = signature.find(":T") != std::string::npos;
    for (const std::string& generic : split(is_generic ? row.generic : "T", ' '))
      builtin.overloads.push_back(parse(signature, generic));
  }
  builtin.differentiable = builtin.overloads.front().results.front().kind() != Kind::integer;
  if (name.starts_with("float")) builtin.converts_to = parse_dtype("f" + name.substr(5));
  return builtin;
}

using Extents = std::map<char, int>;

Type type_of(const Parameter& parameter, const Extents& extents) {
  const auto extent = [&](size_t axis) {
    const char letter = parameter.pattern.at(axis + 1);
    return letter <= '9' ? letter - '0' : extents.at(letter);
  };
  switch (parameter.kind()) {
    case Kind::vector:
      return vector_type(extent(0));
    case Kind::matrix:
      return matrix_type(extent(0), extent(1));
    case Kind::quaternion:
      return kQuaternion;
    case Kind::transform:
      return kTransform;
    default:
      return {parameter.kind()};
  }
}

}  // namespace

Shape Type::shape() const {
  if (kind == Kind::scalar || kind == Kind::integer) return {};
  return kind == Kind::matrix ? Shape{rows, columns} : Shape{rows};
}

std::string Type::name() const {
  constexpr const char* kNames[] = {"scalar", "int", "vec", "mat", "quat", "transform"};
  std::string text = kNames[static_cast<int>(kind)];
  if (kind == Kind::vector || kind == Kind::matrix) text += std::to_string(rows);
  if (kind == Kind::matrix) text += "x" + std::to_string(columns);
  return text;
}

Kind Parameter::kind() const {
  return static_cast<Kind>(std::string_view("sivmqx").find(pattern.front()));
}

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> all = [] {
    std::vector<Builtin> table;
    for (const Row& row : kRows) {
      for (const std::string& name : split(row.names, ' ')) table.push_back(builtin_of(name, row));
    }
    return table;
  }();
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  const auto found = std::ranges::find(builtins(), name, &Builtin::name);
  return found == builtins().end() ? nullptr : &*found;
}

std::optional<Resolution> resolve(const Overload& overload, std::span<const Type> arguments) {
  if (!std::ranges::equal(arguments, overload.parameters, {}, &Type::kind, &Parameter::kind))
    return std::nullopt;
  Extents extents;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = overload.parameters[i];
    for (size_t axis = 1; axis < parameter.pattern.size(); ++axis)
      extents.emplace(parameter.pattern[axis],
                      axis == 1 ? arguments[i].rows : arguments[i].columns);
    if (type_of(parameter, extents) != arguments[i]) return std::nullopt;
  }
  Resolution resolution{&overload};
  for (const Parameter& result : overload.results)
    resolution.results.push_back(type_of(result, extents));
  return resolution;
}

std::optional<Resolution> resolve(const Builtin& builtin, std::span<const Type> arguments) {
  for (const Overload& overload : builtin.overloads) {
    if (std::optional<Resolution> resolution = resolve(overload, arguments)) return resolution;
  }
  return std::nullopt;
}

Type instance_of(const Parameter& parameter, int n, int r, int c, int k) {
  return type_of(parameter, {{'N', n}, {'R', r}, {'C', c}, {'K', k}});
}

}  // namespace adjudge::math
