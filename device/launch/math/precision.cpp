#include "device/launch/math/precision.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "device/kernels/math/limits.hpp"

namespace adjudge::device::math {
namespace {

/// What sends all of an f32 item's formulas to f64.
enum class Widening : uint8_t { never, one_far_component, all_far_components };

Widening widening_of(const adjudge::math::Call& call) {
  using adjudge::math::Kind;
  using adjudge::math::Type;
  // Like the builtins of scalars, these take some steps in f32 at any size.
  static const std::set<std::string_view> partly_narrow{
      "mod", "norm_l1", "quat_from_axis_angle", "quat_from_euler", "svd2", "svd3", "qr3", "eig3"};
  const std::string& name = call.builtin->name;
  const auto is_compound = [](const Type& type) { return type.count() > 1; };
  if (partly_narrow.contains(name) || std::ranges::none_of(call.arguments, is_compound))
    return Widening::never;
  // These have a formula that sees only a part of the operands.
  const Type& first = call.arguments.front();
  const bool in_parts =
      name == "trace" || name == "velocity_at_point" ||
      (name == "quat_from_matrix" && first.rows == 4) ||
      (name == "mul" && first.kind == Kind::transform) ||
      (name.starts_with("transform_") && name != "transform_twist" && name != "transform_wrench");
  return in_parts ? Widening::all_far_components : Widening::one_far_component;
}

/// Whether no formula takes `x` as ordinary, whatever its degree.
bool is_far(double x) {
  constexpr int kExponent = kernels::math::kOrdinaryExponent / kernels::math::kBilinear;
  constexpr auto kLimit = static_cast<double>(int64_t{1} << kExponent);
  return std::abs(x) >= kLimit || (x != 0 && std::abs(x) <= 1 / kLimit);
}

bool is_widened(const Case& c, int64_t item, Widening widening) {
  bool any = false;
  bool all = true;
  const auto visit = [&](const TensorMap& tensors) {
    for (const auto& [name, tensor] : tensors) {
      const int64_t width = tensor.dtype() == DType::f32 ? tensor.count() / tensor.extent(0) : 0;
      for (int64_t i = 0; i < width; ++i) {
        const bool far = is_far(tensor.at(item * width + i));
        any = any || far;
        all = all && far;
      }
    }
  };
  visit(c.inputs);
  if (c.seeds) visit(*c.seeds);
  return widening == Widening::one_far_component ? any : all;
}

bool runs_in_f64(const Case& c, const adjudge::math::Call& call) {
  const Widening widening = widening_of(call);
  const int64_t count = adjudge::math::count_of(c);
  if (widening == Widening::never || count == 0) return false;
  for (int64_t item = 0; item < count; ++item) {
    if (!is_widened(c, item, widening)) return false;
  }
  return true;
}

}  // namespace

Profile profile_for(const Case& c, const adjudge::math::Call& call) {
  Profile profile{.whole_range = true};
  if (call.dtype == DType::f16) profile.accumulator = DType::f32;
  if (call.dtype == DType::f32 && runs_in_f64(c, call)) profile.accumulator = DType::f64;
  return profile;
}

}  // namespace adjudge::device::math
