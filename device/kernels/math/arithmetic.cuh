// The operators, and the builtins that blend. Most take a scalar or any Small.
#pragma once

#include "plain.cuh"

namespace adjudge::kernels::math {

// clang-format off
template <class X> ADJUDGE_MATH X add(X a, X b) { return X(a + b); }
template <class X> ADJUDGE_MATH void adj_add(X, X, X& adj_a, X& adj_b, X g) { adj_a += g; adj_b += g; }
template <class X> ADJUDGE_MATH X sub(X a, X b) { return X(a - b); }
template <class X> ADJUDGE_MATH void adj_sub(X, X, X& adj_a, X& adj_b, X g) { adj_a += g; adj_b -= g; }
template <class X> ADJUDGE_MATH X pos(X x) { return x; }
template <class X> ADJUDGE_MATH void adj_pos(X, X& adj_x, X g) { adj_x += g; }
template <class T> ADJUDGE_MATH T value(T x) { return x; }
template <class T> ADJUDGE_MATH void adj_value(T, T& adj_x, T g) { adj_x += g; }
template <class X> ADJUDGE_MATH X neg(X x) { return X(-x); }
template <class X> ADJUDGE_MATH void adj_neg(X, X& adj_x, X g) { adj_x -= g; }
// clang-format on

template <class X>
ADJUDGE_MATH X cw_mul(X a, X b) {
  return plain::times(a, b);
}
template <class X>
ADJUDGE_MATH void adj_cw_mul(X a, X b, X& adj_a, X& adj_b, X g) {
  adj_a += plain::times(g, b);
  adj_b += plain::times(g, a);
}

template <class T, class = typename Layout<T>::IsScalar>
ADJUDGE_MATH T mul(T a, T b) {
  return T(a * b);
}
template <class T, class = typename Layout<T>::IsScalar>
ADJUDGE_MATH void adj_mul(T a, T b, T& adj_a, T& adj_b, T g) {
  adj_cw_mul(a, b, adj_a, adj_b, g);
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto mul(Small<T, K, R, C> a, T b) {
  return a * b;
}
template <class T, Kind K, int R, int C, class X>
ADJUDGE_MATH void adj_mul(Small<T, K, R, C> a, T b, X& adj_a, T& adj_b, X g) {
  const auto gradients = [](auto a, auto b, auto g) { return join(g * b, plain::dot(a, g)); };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto mul(T a, Small<T, K, R, C> b) {
  return b * a;
}
template <class T, Kind K, int R, int C, class X>
ADJUDGE_MATH void adj_mul(T a, Small<T, K, R, C> b, T& adj_a, X& adj_b, X g) {
  adj_mul(b, a, adj_b, adj_a, g);
}

/// Either operand may be a scalar, which then serves every component of the other.
template <class A, class B>
ADJUDGE_MATH auto div(A a, B b) {
  if constexpr (kSameType<A, ScalarOf<A>>) {
    return plain::over(filled<B>(a), b);
  } else {
    return build<A>([&](int i) { return a[i] / component(b, i); });
  }
}
template <class A, class B, class X>
ADJUDGE_MATH void adj_div(A a, B b, A& adj_a, B& adj_b, X g) {
  const auto gradients = [](auto a, auto b, auto g) {
    using Whole = decltype(g);
    const auto spread = [](auto x) { return build<Whole>([&](int i) { return component(x, i); }); };
    const Whole by_a = plain::over(g, spread(b));
    const Whole by_b = -plain::times(by_a, plain::over(spread(a), spread(b)));
    if constexpr (kCount<A> < kCount<B>) {
      return join(plain::sum(by_a), by_b);
    } else if constexpr (kCount<B> < kCount<A>) {
      return join(by_a, plain::sum(by_b));
    } else {
      return join(by_a, by_b);
    }
  };
  add_to(evaluate<4>(gradients, a, b, g), adj_a, adj_b);
}

// clang-format off
template <class X> ADJUDGE_MATH X cw_div(X a, X b) { return plain::over(a, b); }
template <class... X> ADJUDGE_MATH void adj_cw_div(X&&... all) { adj_div(all...); }
/// It may be approximate, and is not: an approximate reciprocal fails near the ends of the range.
template <class A, class B> ADJUDGE_MATH auto div_approx(A a, B b) { return math::div(a, b); }
template <class... X> ADJUDGE_MATH void adj_div_approx(X&&... all) { adj_div(all...); }
// clang-format on

template <class X>
ADJUDGE_MATH X mod(X a, X b) {
  return build<X>([&](int i) {
    if constexpr (kIsFloat<ScalarOf<X>>) {
      return plain::fmod(widen(component(a, i)), widen(component(b, i)));
    } else {
      return component(a, i) % component(b, i);
    }
  });
}

namespace detail {

/// `g` times the whole number of b's that `mod` takes from `a`.
template <class T>
ADJUDGE_MATH T times_quotient(T a, T b, T g) {
  const auto ratio = widen(a) / widen(b);
  auto whole = ::floor(::fabs(ratio));
  if constexpr (!kSameType<T, Float16>) {
    if (::isinf(ratio))
      return evaluate_wide([](auto a, auto b, auto g) { return g * (a / b); }, a, b, g);
  }
  // A ratio just short of a whole number may have been rounded up to it.
  if (::fma(whole, ::fabs(widen(b)), -::fabs(widen(a))) > 0) whole -= 1;
  return T(widen(g) * ::copysign(whole, ratio));
}

}  // namespace detail

template <class X>
ADJUDGE_MATH void adj_mod(X a, X b, X& adj_a, X& adj_b, X g) {
  adj_a += g;
  adj_b -= build<X>([&](int i) {
    return detail::times_quotient(component(a, i), component(b, i), component(g, i));
  });
}

template <class T>
ADJUDGE_MATH T floordiv(T a, T b) {
  if constexpr (kIsFloat<T>) {
    const auto ratio = widen(a) / widen(b);
    // A negative ratio that underflows still has the floor -1.
    const bool lost = ratio == 0 && widen(a) != 0 && widen(b) * 0 == 0;
    return T(lost && ::copysign(WorkingOf<T>(1), ratio) < 0 ? -1 : ::floor(ratio));
  } else {
    const T rest = T(a % b);
    return T(a / b - (rest != 0 && (rest > 0) != (b > 0) ? 1 : 0));
  }
}

template <class X>
ADJUDGE_MATH X lerp(X a, X b, ScalarOf<X> t) {
  return evaluate<kBilinear>([](auto a, auto b, auto t) { return a * (1 - t) + b * t; }, a, b, t);
}
template <class X, class T>
ADJUDGE_MATH void adj_lerp(X a, X b, T t, X& adj_a, X& adj_b, T& adj_t, X g) {
  const auto gradients = [](auto a, auto b, auto t, auto g) {
    return join(g * (1 - t), g * t, plain::dot(b - a, g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, t, g), adj_a, adj_b, adj_t);
}

template <class T>
ADJUDGE_MATH T smoothstep(T a, T b, T x) {
  const auto step = [](auto a, auto b, auto x) {
    using W = decltype(x);
    const W t = (x - a) / (b - a);
    return t < 1 ? (0 < t ? t * (t * (3 - 2 * t)) : W(0)) : W(1);
  };
  return evaluate<3>(step, a, b, x);
}
template <class T>
ADJUDGE_MATH void adj_smoothstep(T a, T b, T x, T& adj_a, T& adj_b, T& adj_x, T g) {
  const auto gradients = [](auto a, auto b, auto x, auto g) {
    const auto before = (x - a) / (b - a);
    const auto after = (b - x) / (b - a);
    const auto slope = 0 < before && 0 < after ? 6 * g / (b - a) * before * after : decltype(g)(0);
    return join(-slope * after, -slope * before, slope);
  };
  add_to(evaluate<6, kHalvesFit>(gradients, a, b, x, g), adj_a, adj_b, adj_x);
}

}  // namespace adjudge::kernels::math
