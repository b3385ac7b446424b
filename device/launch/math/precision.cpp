#include "device/launch/math/precision.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "device/kernels/math/limits.hpp"

namespace adjudge::device::math {
namespace {

using adjudge::math::Call;
using adjudge::math::Kind;
using adjudge::math::Type;

/// Whether a far component sends all of an f32 item's arithmetic to f64.
bool can_widen(const Call& call, Direction direction) {
  // These take some steps in f32 at any size, as most builtins of scalars do.
  static const std::set<std::string_view> partly_narrow{
      "mod", "norm_l1", "quat_from_axis_angle", "quat_from_euler", "svd2", "svd3", "qr3", "eig3"};
  static const std::set<std::string_view> scalar_formulas{"lerp", "smoothstep", "div",
                                                          "div_approx"};
  static const std::set<std::string_view> scalar_adjoints{"atan", "atan2", "log2", "log10"};
  const std::string& name = call.builtin->name;
  if (std::ranges::any_of(call.arguments, [](const Type& type) { return type.count() > 1; }))
    return !partly_narrow.contains(name);
  return scalar_formulas.contains(name) ||
         (direction == Direction::adjoint && scalar_adjoints.contains(name));
}

/// Whether the builtin's formula sees this component of an operand or a seed. Others are only
/// copied or added.
bool is_in_formula(const Call& call, Direction direction, std::string_view tensor, const Type& type,
                   int component) {
  const std::string& name = call.builtin->name;
  const int row = component / type.columns;
  const int column = component % type.columns;
  const bool moves_point = name == "transform_point" && direction == Direction::forward;
  if (name == "trace") return row == column;
  if (!name.starts_with("transform_") && name != "quat_from_matrix") return true;
  if (type.kind == Kind::matrix) return row < 3 && (column < 3 || moves_point);
  const bool only_rotates = name == "transform_point" || name == "transform_vector" ||
                            name == "transform_to_matrix" || name == "transform_from_matrix";
  if (type.kind == Kind::transform && only_rotates) return row >= 3 || moves_point;
  return tensor != "position";
}

/// Whether no formula takes `x` as ordinary, whatever its degree.
bool is_far(double x) {
  constexpr int kExponent = kernels::math::kOrdinaryExponent / kernels::math::kBilinear;
  constexpr auto kLimit = static_cast<double>(int64_t{1} << kExponent);
  return std::abs(x) >= 4 * kLimit || (x != 0 && std::abs(x) <= 1 / kLimit);
}

bool is_widened(const Case& c, const Call& call, int64_t item) {
  const auto has_far = [&](const TensorMap& tensors, const std::string& name, const Type& type) {
    const auto found = tensors.find(name);
    if (found == tensors.end() || found->second.dtype() != DType::f32) return false;
    for (int i = 0; i < type.count(); ++i) {
      if (is_far(found->second.at(item * type.count() + i)) &&
          is_in_formula(call, c.direction(), name, type, i))
        return true;
    }
    return false;
  };
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (has_far(c.inputs, call.overload->parameters[i].name, call.arguments[i])) return true;
  }
  for (size_t i = 0; c.seeds && i < call.results.size(); ++i) {
    if (has_far(*c.seeds, call.overload->results[i].name, call.results[i])) return true;
  }
  return false;
}

bool runs_in_f64(const Case& c, const Call& call) {
  const int64_t count = adjudge::math::count_of(c);
  if (count == 0 || !can_widen(call, c.direction())) return false;
  for (int64_t item = 0; item < count; ++item) {
    if (!is_widened(c, call, item)) return false;
  }
  return true;
}

}  // namespace

Profile profile_for(const Case& c, const Call& call) {
  Profile profile{.whole_range = true, .exact_approximations = true};
  if (call.dtype == DType::f16) profile.accumulator = DType::f32;
  if (call.dtype == DType::f32 && runs_in_f64(c, call)) profile.accumulator = DType::f64;
  return profile;
}

}  // namespace adjudge::device::math
