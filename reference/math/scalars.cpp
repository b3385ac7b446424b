// The builtins that work on scalars, or on each component alone.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/bounds/library.hpp"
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
  for (const char* name : {"pos", "value"})
    t.each(name, [](N x) { return x; }, {[](double x) { return x; }});
  t.each("neg", [](N x) { return -x; }, {[](double x) { return -x; }});
  t.each("cw_mul", [](N a, N b) { return a * b; });
  t.each("div", [](N a, N b) { return a / b; });
  t.each("cw_div", [](N a, N b) { return a / b; });
  t.each("div_approx", [](N a, N b) { return a / approximated(b); });
  t.each("mod", modulo);
  t.each("floordiv", [](N a, N b) { return floor(a / b); });
  t.add("lerp", lerp);
  t.add("smoothstep", smoothstep);
  // The constant is rounded, and then the product.
  t.each("degrees", [](N x) { return x * (180 / traced::pi()); },
         {[](double x) { return x * (180 / std::numbers::pi); }, 1});
  t.each("radians", [](N x) { return x * (traced::pi() / 180); },
         {[](double x) { return x * (std::numbers::pi / 180); }, 1});
  t.each("float16", [](N a) { return convert(a, DType::f16); });
  t.each("float32", [](N a) { return convert(a, DType::f32); }, {[](double a) { return a; }});
  t.each("float64", [](N a) { return convert(a, DType::f64); });
}

void add_selections(Table& t) {
  t.add("min", extreme<traced::min>);
  t.add("max", extreme<traced::max>);
  t.add("argmin", place_of_least<1>);
  t.add("argmax", place_of_least<-1>);
  t.add("clamp", clamp);
  t.add("where", +[](N cond, In if_true, In if_false) { return cond != 0 ? if_true : if_false; });
  t.each("abs", traced::abs, {std::fabs});
  t.each("copysign", traced::copysign);
  const auto exactly = [&](const char* name, auto formula) { t.each(name, formula, {formula}); };
  exactly("sign", []<class X>(X x) -> X { return x < 0 ? -1 : 1; });
  exactly("step", []<class X>(X x) -> X { return x < 0 ? 1 : 0; });
  exactly("nonzero", []<class X>(X x) -> X { return x == 0 ? 0 : 1; });
  exactly("frac", [](auto x) { return x - trunc(x); });
  t.each("round", traced::round, {std::round});
  t.each("rint", traced::rint, {std::nearbyint});
  t.each("trunc", traced::trunc, {std::trunc});
  t.each("floor", traced::floor, {std::floor});
  t.each("ceil", traced::ceil, {std::ceil});
  t.add("isfinite", +[](In a) { return 1 - any(a, [](N x) { return !x.is_finite(); }); });
  t.add("isnan", +[](In a) { return any(a, [](N x) { return std::isnan(x.value()); }); });
  t.add("isinf", +[](In a) { return any(a, [](N x) { return std::isinf(x.value()); }); });
}

template <double (*kFunction)(double)>
double within_one(double x) {
  return kFunction(std::clamp(x, -1.0, 1.0));
}

void add_library(Table& t) {
  const auto ulps = [](const traced::Function& function) { return function.ulp_f32 + 0.5; };
  t.each("sqrt", traced::sqrt, {std::sqrt, 0.5});
  t.each("cbrt", traced::cbrt, {std::cbrt, ulps(traced::kCbrt)});
  t.each("exp", traced::exp, {std::exp, ulps(traced::kExp)});
  t.each("log", traced::log, {std::log, ulps(traced::kLog)});
  t.each("log2", traced::log2, {std::log2, ulps(traced::kLog2)});
  t.each("log10", traced::log10, {std::log10, ulps(traced::kLog10)});
  t.each("pow", traced::pow);
  t.each("sin", traced::sin, {std::sin, ulps(traced::kSin)});
  t.each("cos", traced::cos, {std::cos, ulps(traced::kCos)});
  t.each("tan", traced::tan, {std::tan, ulps(traced::kTan)});
  t.each("asin", clamped_asin, {within_one<std::asin>, ulps(traced::kAsin)});
  t.each("acos", clamped_acos, {within_one<std::acos>, ulps(traced::kAcos)});
  t.each("atan", traced::atan, {std::atan, ulps(traced::kAtan)});
  t.each("atan2", traced::atan2);
  t.each("sinh", traced::sinh, {std::sinh, ulps(traced::kSinh)});
  t.each("cosh", traced::cosh, {std::cosh, ulps(traced::kCosh)});
  t.each("tanh", traced::tanh, {std::tanh, ulps(traced::kTanh)});
  t.each("erf", traced::erf, {std::erf, ulps(traced::kErf)});
  t.each("erfc", traced::erfc, {std::erfc, ulps(traced::kErfc)});
  t.each("erfinv", traced::erfinv, {.limit = ulps(traced::kErfinv), .refine = refine_erfinv});
  t.each("erfcinv", traced::erfcinv, {.limit = ulps(traced::kErfcinv), .refine = refine_erfcinv});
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
