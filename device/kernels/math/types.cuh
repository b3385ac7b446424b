// Vectors, matrices, quaternions and transforms, and what is done to each component alone.
#pragma once

#include "float16.cuh"

namespace adjudge::kernels::math {

enum class Kind { vector, matrix, quaternion, transform };

/// An aggregate, so `{}` is zero. A matrix is row-major.
template <class T, Kind K, int R, int C>
struct Small {
  T at[R * C];

  ADJUDGE_MATH T& operator[](int i) { return at[i]; }
  ADJUDGE_MATH const T& operator[](int i) const { return at[i]; }
  ADJUDGE_MATH T& operator()(int row, int column) { return at[row * C + column]; }
  ADJUDGE_MATH const T& operator()(int row, int column) const { return at[row * C + column]; }
};

// clang-format off
template <class T, int N> using Vec = Small<T, Kind::vector, N, 1>;
template <class T, int R, int C> using Mat = Small<T, Kind::matrix, R, C>;
/// x, y, z, w.
template <class T> using Quat = Small<T, Kind::quaternion, 4, 1>;
/// A translation, then a quaternion.
template <class T> using Transform = Small<T, Kind::transform, 7, 1>;

/// A scalar counts as one component.
template <class X>
struct Layout {
  using Scalar = X;
  using IsScalar = void;  ///< Keeps a template for scalars from taking anything else.
  template <class U> using Of = U;
  static constexpr int kCount = 1, kColumns = 1;
};
template <class T, Kind K, int R, int C>
struct Layout<Small<T, K, R, C>> {
  using Scalar = T;
  template <class U> using Of = Small<U, K, R, C>;
  static constexpr int kCount = R * C, kColumns = C;
};
template <class X> using ScalarOf = typename Layout<X>::Scalar;
template <class X> inline constexpr int kCount = Layout<X>::kCount;

template <class A, class B> inline constexpr bool kSameType = false;
template <class A> inline constexpr bool kSameType<A, A> = true;
template <class T> inline constexpr bool kIsFloat =
    kSameType<T, Float16> || kSameType<T, float> || kSameType<T, double>;

/// The type in which T is computed.
template <class T> struct Working { using Type = T; };
template <> struct Working<Float16> { using Type = float; };
template <class X> using WorkingOf = typename Working<ScalarOf<X>>::Type;

template <class T> ADJUDGE_MATH T& component(T& x, int) { return x; }
template <class T, Kind K, int R, int C>
ADJUDGE_MATH T& component(Small<T, K, R, C>& x, int i) { return x[i]; }
template <class T, Kind K, int R, int C>
ADJUDGE_MATH const T& component(const Small<T, K, R, C>& x, int i) { return x[i]; }
// clang-format on

/// Calls `visit` with each index of an X.
template <class X, class Visit>
ADJUDGE_MATH void for_each(Visit visit) {
  ADJUDGE_UNROLL
  for (int i = 0; i < kCount<X>; ++i) visit(i);
}

/// The X whose component i is `make(i)`.
template <class X, class Make>
ADJUDGE_MATH X build(Make make) {
  X result;
  for_each<X>([&](int i) { component(result, i) = ScalarOf<X>(make(i)); });
  return result;
}

template <class X, class T>
ADJUDGE_MATH X filled(T value) {
  return build<X>([&](int) { return value; });
}

template <class U, class X>
ADJUDGE_MATH auto cast(const X& x) {
  return build<typename Layout<X>::template Of<U>>([&](int i) { return component(x, i); });
}

template <class X>
ADJUDGE_MATH auto widen(const X& x) {
  return cast<WorkingOf<X>>(x);
}

/// The X that starts at one component of `whole`.
template <class X, class Whole>
ADJUDGE_MATH X part_of(const Whole& whole, int first = 0) {
  return build<X>([&](int i) { return component(whole, first + i); });
}

/// The components of all the parts, as one vector.
template <class First, class... Rest>
ADJUDGE_MATH auto join(const First& first, const Rest&... rest) {
  Vec<ScalarOf<First>, (kCount<First> + ... + kCount<Rest>)> whole;
  for_each<First>([&](int i) { whole[i] = component(first, i); });
  if constexpr (sizeof...(Rest) > 0) {
    auto others = join(rest...);
    for_each<decltype(others)>([&](int i) { whole[kCount<First> + i] = others[i]; });
  }
  return whole;
}

/// The adjoint of `join`: adds consecutive components of `whole` to each part in turn.
template <class Whole, class... Parts>
ADJUDGE_MATH void add_to(const Whole& whole, Parts&... parts) {
  static_assert(kCount<Whole> == (kCount<Parts> + ...));
  int first = 0;
  ((parts += part_of<Parts>(whole, first), first += kCount<Parts>), ...);
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto operator+(const Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  return build<Small<T, K, R, C>>([&](int i) { return a[i] + b[i]; });
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto operator-(const Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  return build<Small<T, K, R, C>>([&](int i) { return a[i] - b[i]; });
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto operator-(const Small<T, K, R, C>& a) {
  return build<Small<T, K, R, C>>([&](int i) { return -a[i]; });
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto operator*(const Small<T, K, R, C>& a, typename Layout<T>::Scalar scale) {
  return build<Small<T, K, R, C>>([&](int i) { return a[i] * scale; });
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH auto operator/(const Small<T, K, R, C>& a, typename Layout<T>::Scalar divisor) {
  return build<Small<T, K, R, C>>([&](int i) { return a[i] / divisor; });
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH void operator+=(Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  a = a + b;
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH void operator-=(Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  a = a - b;
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH bool operator==(const Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  bool same = true;
  for_each<Small<T, K, R, C>>([&](int i) { same = same && a[i] == b[i]; });
  return same;
}

template <class T, Kind K, int R, int C>
ADJUDGE_MATH bool operator!=(const Small<T, K, R, C>& a, const Small<T, K, R, C>& b) {
  return !(a == b);
}

/// The matrix whose entries are `make(row, column)`.
template <class T, int R, int C, class Make>
ADJUDGE_MATH Mat<T, R, C> build_matrix(Make make) {
  return build<Mat<T, R, C>>([&](int i) { return make(i / C, i % C); });
}

template <class T, int R, int C>
ADJUDGE_MATH Vec<T, C> row(const Mat<T, R, C>& m, int i) {
  return part_of<Vec<T, C>>(m, i * C);
}

template <class T, int R, int C>
ADJUDGE_MATH Vec<T, R> column(const Mat<T, R, C>& m, int j) {
  return build<Vec<T, R>>([&](int i) { return m(i, j); });
}

template <class T, int R, int C>
ADJUDGE_MATH void set_row(Mat<T, R, C>& m, int i, const Vec<T, C>& values) {
  for_each<Vec<T, C>>([&](int j) { m(i, j) = values[j]; });
}

template <class T, int N>
ADJUDGE_MATH Mat<T, N, N> identity() {
  return build_matrix<T, N, N>([](int i, int j) { return i == j ? 1.0F : 0.0F; });
}

template <class T>
ADJUDGE_MATH Quat<T> quat_identity() {
  return {T(0.0F), T(0.0F), T(0.0F), T(1.0F)};
}

template <class T>
ADJUDGE_MATH Transform<T> transform_identity() {
  return part_of<Transform<T>>(join(Vec<T, 3>{}, quat_identity<T>()));
}

}  // namespace adjudge::kernels::math
