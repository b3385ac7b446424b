// The builtins that choose, round, convert or classify. Many take a scalar or any Small.
#pragma once

#include "types.cuh"

namespace adjudge::kernels::math {

/// Whether min, or max if `kGreatest`, takes `a`. A NaN loses, and `b` wins a tie.
template <bool kGreatest, class T>
ADJUDGE_MATH bool prefers(T a, T b) {
  return a == a && !(kGreatest ? a <= b : a >= b);
}

template <bool kGreatest, class X>
ADJUDGE_MATH X choose(X a, X b) {
  return build<X>([&](int i) {
    const auto x = widen(component(a, i));
    const auto y = widen(component(b, i));
    if constexpr (kIsFloat<ScalarOf<X>>) {
      return kGreatest ? ::fmax(x, y) : ::fmin(x, y);
    } else {
      return prefers<kGreatest>(x, y) ? x : y;
    }
  });
}
template <bool kGreatest, class X>
ADJUDGE_MATH void adj_choose(X a, X b, X& adj_a, X& adj_b, X g) {
  for_each<X>([&](int i) {
    if (prefers<kGreatest>(component(a, i), component(b, i))) {
      component(adj_a, i) += component(g, i);
    } else {
      component(adj_b, i) += component(g, i);
    }
  });
}

/// The first place of the least or greatest component, and that component.
template <bool kGreatest, class T, int N>
ADJUDGE_MATH T extreme(Vec<T, N> a, int& place) {
  T best = a[0];
  place = 0;
  ADJUDGE_UNROLL
  for (int i = 1; i < N; ++i) {
    if (!prefers<kGreatest>(a[i], best)) continue;
    best = a[i];
    place = i;
  }
  return best;
}
template <class T, int N>
ADJUDGE_MATH void add_at(Vec<T, N>& to, int place, T value) {
  // A constant index keeps the vector in registers.
  for_each<Vec<T, N>>([&](int i) { to[i] = i == place ? to[i] + value : to[i]; });
}

// clang-format off
template <class X> ADJUDGE_MATH X min(X a, X b) { return choose<false>(a, b); }
template <class X> ADJUDGE_MATH X max(X a, X b) { return choose<true>(a, b); }
template <class X> ADJUDGE_MATH void adj_min(X a, X b, X& adj_a, X& adj_b, X g) { adj_choose<false>(a, b, adj_a, adj_b, g); }
template <class X> ADJUDGE_MATH void adj_max(X a, X b, X& adj_a, X& adj_b, X g) { adj_choose<true>(a, b, adj_a, adj_b, g); }
template <class X> ADJUDGE_MATH int argmin(X a) { int place; extreme<false>(a, place); return place; }
template <class X> ADJUDGE_MATH int argmax(X a) { int place; extreme<true>(a, place); return place; }
template <class X> ADJUDGE_MATH auto min(X a) { int place; return extreme<false>(a, place); }
template <class X> ADJUDGE_MATH auto max(X a) { int place; return extreme<true>(a, place); }
template <class X> ADJUDGE_MATH void adj_min(X a, X& adj_a, ScalarOf<X> g) { add_at(adj_a, argmin(a), g); }
template <class X> ADJUDGE_MATH void adj_max(X a, X& adj_a, ScalarOf<X> g) { add_at(adj_a, argmax(a), g); }
// clang-format on

template <class T>
ADJUDGE_MATH T clamp(T x, T low, T high) {
  return math::min(math::max(low, x), high);
}
template <class T>
ADJUDGE_MATH void adj_clamp(T x, T low, T high, T& adj_x, T& adj_low, T& adj_high, T g) {
  if (prefers<false>(math::max(low, x), high)) {
    adj_max(low, x, adj_low, adj_x, g);
  } else {
    adj_high += g;
  }
}

template <class X>
ADJUDGE_MATH X abs(X x) {
  return build<X>([&](int i) {
    const auto value = widen(component(x, i));
    if constexpr (kIsFloat<ScalarOf<X>>) {
      return ::fabs(value);
    } else {
      return value < ScalarOf<X>{} ? ScalarOf<X>(0 - value) : value;
    }
  });
}
template <class X>
ADJUDGE_MATH void adj_abs(X x, X& adj_x, X g) {
  adj_x += build<X>(
      [&](int i) { return widen(component(x, i)) < 0 ? -component(g, i) : component(g, i); });
}

template <class T>
ADJUDGE_MATH T copysign(T x, T y) {
  return T(::copysign(widen(x), widen(y)));
}
template <class T>
ADJUDGE_MATH void adj_copysign(T x, T y, T& adj_x, T&, T g) {
  const WorkingOf<T> one = 1;
  adj_x += T(widen(g) * ::copysign(one, widen(x)) * ::copysign(one, widen(y)));
}

template <class X>
ADJUDGE_MATH X sign(X x) {
  return build<X>([&](int i) { return WorkingOf<X>(component(x, i) < ScalarOf<X>{} ? -1 : 1); });
}

// clang-format off
template <class T> ADJUDGE_MATH T step(T x) { return T(WorkingOf<T>(x < T{} ? 1 : 0)); }
template <class T> ADJUDGE_MATH T nonzero(T x) { return T(WorkingOf<T>(x == T{} ? 0 : 1)); }
template <class T> ADJUDGE_MATH T round(T x) { return T(::round(widen(x))); }
template <class T> ADJUDGE_MATH T rint(T x) { return T(::rint(widen(x))); }
template <class T> ADJUDGE_MATH T trunc(T x) { return T(::trunc(widen(x))); }
template <class T> ADJUDGE_MATH T floor(T x) { return T(::floor(widen(x))); }
template <class T> ADJUDGE_MATH T ceil(T x) { return T(::ceil(widen(x))); }
template <class T> ADJUDGE_MATH T frac(T x) { return x - math::trunc(x); }
template <class T> ADJUDGE_MATH void adj_frac(T, T& adj_x, T g) { adj_x += g; }

// These are flat wherever they have a slope.
template <class... X> ADJUDGE_MATH void adj_floordiv(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_sign(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_step(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_nonzero(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_round(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_rint(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_trunc(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_floor(const X&...) {}
template <class... X> ADJUDGE_MATH void adj_ceil(const X&...) {}

template <class T> ADJUDGE_MATH Float16 float16(T a) { return Float16(a); }
template <class T> ADJUDGE_MATH float float32(T a) { return float(a); }
template <class T> ADJUDGE_MATH double float64(T a) { return double(a); }
template <class T> ADJUDGE_MATH void adj_float16(T, T& adj_a, Float16 g) { adj_a += T(g); }
template <class T> ADJUDGE_MATH void adj_float32(T, T& adj_a, float g) { adj_a += T(g); }
template <class T> ADJUDGE_MATH void adj_float64(T, T& adj_a, double g) { adj_a += T(g); }

template <class X> ADJUDGE_MATH X bit_and(X a, X b) { return build<X>([&](int i) { return component(a, i) & component(b, i); }); }
template <class X> ADJUDGE_MATH X bit_or(X a, X b) { return build<X>([&](int i) { return component(a, i) | component(b, i); }); }
template <class X> ADJUDGE_MATH X bit_xor(X a, X b) { return build<X>([&](int i) { return component(a, i) ^ component(b, i); }); }
template <class X> ADJUDGE_MATH X lshift(X a, X b) { return build<X>([&](int i) { return component(a, i) << component(b, i); }); }
template <class X> ADJUDGE_MATH X rshift(X a, X b) { return build<X>([&](int i) { return component(a, i) >> component(b, i); }); }
template <class X> ADJUDGE_MATH X invert(X a) { return build<X>([&](int i) { return ~component(a, i); }); }
// clang-format on

template <class X, class Test>
ADJUDGE_MATH bool any_component(X a, Test test) {
  bool found = false;
  for_each<X>([&](int i) { found |= test(widen(component(a, i))); });
  return found;
}

// clang-format off
template <class X> ADJUDGE_MATH bool isnan(X a) { return any_component(a, [](auto x) { return x != x; }); }
template <class X> ADJUDGE_MATH bool isinf(X a) { return any_component(a, [](auto x) { return ::isinf(x) != 0; }); }
template <class X> ADJUDGE_MATH bool isfinite(X a) { return !any_component(a, [](auto x) { return !::isfinite(x); }); }
// clang-format on

template <class Condition, class X>
ADJUDGE_MATH X where(Condition cond, X value_if_true, X value_if_false) {
  return cond ? value_if_true : value_if_false;
}
template <class Condition, class X>
ADJUDGE_MATH void adj_where(Condition cond, X, X, X& adj_true, X& adj_false, X g) {
  if (cond) {
    adj_true += g;
  } else {
    adj_false += g;
  }
}

}  // namespace adjudge::kernels::math
