// The builtins that work on scalars, or on each component alone.
#include <algorithm>
#include <cmath>

#include "reference/math/table.hpp"

namespace adjudge::reference::math {
namespace {

/// asin or acos, flat outside [-1, 1].
N clamped(N (*function)(N), N x) {
  if (std::isnan(x.value())) return traced::unspecified(function(x));
  const traced::Comparison edge = compare(abs(x), 1);
  if (!edge.certain || std::is_lt(edge.order)) return function(x);
  const N end = function(traced::constant(std::copysign(1, x.value()), x.dtype()));
  return std::is_eq(edge.order) ? end + kink(x, 0, -INFINITY, INFINITY) : end;
}

N clamp(N x, N low, N high) { return min(max(low, x), high); }

N modulo(N a, N b) {
  const N rest = fmod(a, b);
  if (!is_exactly(rest, 0) || a.value() == 0) return rest;
  // It jumps here, and on the other side the quotient is one nearer to zero.
  const double step = (a.value() < 0) == (b.value() < 0) ? 1 : -1;
  return rest + kink(b, 0, std::min(step, 0.0), std::max(step, 0.0));
}

N smoothstep(N a, N b, N x) {
  const N ratio = (x - a) * (1 / (b - a));
  if (!a.is_finite() || !b.is_finite() || std::isnan(ratio.value())) return unspecified(ratio);
  // An adjoint may divide by the cube of the width.
  if (a.value() != b.value() && std::isinf((1 / ((b - a) * (b - a) * (b - a))).error()))
    return unspecified(ratio);
  const N t = clamp(ratio, 0, 1);
  return t * t * (3 - 2 * t);
}

Value lerp(In a, In b, N t) {
  return zip(a, b, [=](N x, N y) { return either(x * (1 - t) + y * t, x + (y - x) * t); });
}

/// Of two values, or of one vector's components, where the first of equals is chosen.
template <N (*kChoose)(N, N)>
Value extreme(const Values& all) {
  if (all.size() == 2) return zip(all[0], all[1], kChoose);
  N chosen = all[0][0];
  for (int i = 1; i < all[0].type.count(); ++i) chosen = kChoose(all[0][i], chosen);
  return vec({chosen});
}

template <int kSign>
N place_of_least(In a) {
  int place = 0;
  for (int i = 1; i < a.type.count(); ++i) {
    if (std::isnan(a[i].value())) continue;
    if (std::isnan(a[place].value()) || a[i] * kSign < a[place] * kSign) place = i;
  }
  return place;
}

/// 1 if any component is of a class. Whether an overflow happens is as open as its result.
N any(In a, bool (*is_of_class)(N)) {
  const N found = std::ranges::any_of(a.at, is_of_class) ? 1 : 0;
  const bool unsure = std::ranges::any_of(a.at, [](N x) { return std::isinf(x.error()); });
  return unsure ? traced::unspecified(found) : found;
}

void add_arithmetic(Table& t) {
  t.each("add", [](N a, N b) { return a + b; });
  t.each("sub", [](N a, N b) { return a - b; });
  t.each("pos", [](N x) { return x; });
  t.each("neg", [](N x) { return -x; });
  t.each("cw_mul", [](N a, N b) { return a * b; });
  t.each("div", [](N a, N b) { return a / b; }, {0, 4});
  t.each("cw_div", [](N a, N b) { return a / b; }, {0, 4});
  t.each("div_approx", [](N a, N b) { return a / approximated(b); }, {2, 4});
  t.each("mod", modulo, {0, 3});
  t.each("floordiv", [](N a, N b) { return floor(a / b); });
  t.add("lerp", lerp, {2, 2});
  t.add("smoothstep", smoothstep, {0, 8});
  t.each("degrees", [](N x) { return x * (180 / traced::pi()); });
  t.each("radians", [](N x) { return x * (traced::pi() / 180); });
  t.each("float16", [](N a) { return convert(a, DType::f16); });
  t.each("float32", [](N a) { return convert(a, DType::f32); });
  t.each("float64", [](N a) { return convert(a, DType::f64); });
}

void add_selections(Table& t) {
  t.add("min", extreme<traced::min>);
  t.add("max", extreme<traced::max>);
  t.add("argmin", place_of_least<1>);
  t.add("argmax", place_of_least<-1>);
  t.add("clamp", clamp);
  t.add("where", +[](N cond, In if_true, In if_false) { return cond != 0 ? if_true : if_false; });
  t.each("abs", traced::abs);
  t.each("copysign", traced::copysign);
  t.each("sign", [](N x) -> N { return x < 0 ? -1 : 1; });
  t.each("step", [](N x) -> N { return x < 0 ? 1 : 0; });
  t.each("nonzero", [](N x) -> N { return x == 0 ? 0 : 1; });
  t.each("round", traced::round);
  t.each("rint", traced::rint);
  t.each("trunc", traced::trunc);
  t.each("floor", traced::floor);
  t.each("ceil", traced::ceil);
  t.each("frac", [](N x) { return x - trunc(x); });
  t.add("isfinite", +[](In a) { return 1 - any(a, [](N x) { return !x.is_finite(); }); });
  t.add("isnan", +[](In a) { return any(a, [](N x) { return std::isnan(x.value()); }); });
  t.add("isinf", +[](In a) { return any(a, [](N x) { return std::isinf(x.value()); }); });
}

void add_library(Table& t) {
  t.each("sqrt", traced::sqrt);
  t.each("cbrt", traced::cbrt, {0, 2});
  t.each("exp", traced::exp);
  t.each("log", traced::log);
  t.each("log2", traced::log2, {0, 2});
  t.each("log10", traced::log10, {0, 2});
  t.each("pow", traced::pow, {0, 3});
  t.each("sin", traced::sin);
  t.each("cos", traced::cos);
  t.each("tan", traced::tan);
  t.each("asin", clamped_asin);
  t.each("acos", clamped_acos);
  t.each("atan", traced::atan);
  t.each("atan2", traced::atan2, {0, 4});
  t.each("sinh", traced::sinh);
  t.each("cosh", traced::cosh);
  t.each("tanh", traced::tanh);
  t.each("erf", traced::erf);
  t.each("erfc", traced::erfc);
  t.each("erfinv", traced::erfinv);
  t.each("erfcinv", traced::erfcinv);
}

}  // namespace

Number clamped_asin(Number x) { return clamped(traced::asin, x); }
Number clamped_acos(Number x) { return clamped(traced::acos, x); }

void add_scalars(Table& table) {
  add_arithmetic(table);
  add_selections(table);
  add_library(table);
}

}  // namespace adjudge::reference::math
