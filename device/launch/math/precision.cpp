#include "device/launch/math/precision.hpp"

#include <algorithm>
#include <cmath>

#include "device/kernels/math/limits.hpp"

namespace adjudge::device::math {
namespace {

using namespace adjudge::math;

/// Whether a far component sends all of an f32 item's arithmetic to f64.
bool can_widen(const Call& call, Direction direction) {
  const Traits& traits = call.traits();
  if (std::ranges::any_of(call.arguments, [](const Type& type) { return type.count() > 1; }))
    return !traits.has(kStaysNarrow);
  return traits.has(kWidens) || (direction == Direction::adjoint && traits.has(kAdjointWidens));
}

/// Whether the builtin's formula sees this component of an operand or a seed. Others are only
/// copied or added.
bool is_in_formula(const Call& call, Direction direction, std::string_view tensor, const Type& type,
                   int component) {
  const int row = component / type.columns;
  const int column = component % type.columns;
  const bool translates = call.traits().has(kUsesTranslation) && direction == Direction::forward;
  if (call.traits().has(kUsesDiagonal)) return row == column;
  if (!call.traits().has(kUsesRotation)) return true;
  if (type.kind == Kind::matrix) return row < 3 && (column < 3 || translates);
  return type.kind == Kind::transform ? row >= 3 || translates : tensor != "position";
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
