// Dense matrices of any number type, and the formulas of the tile ops.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

namespace adjudge::reference::tile {

template <class T>
struct Matrix {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<T> elements;

  Matrix() = default;
  Matrix(int64_t height, int64_t width) : rows(height), columns(width), elements(height * width) {}
  T& operator()(int64_t i, int64_t j) { return elements[i * columns + j]; }
  const T& operator()(int64_t i, int64_t j) const { return elements[i * columns + j]; }
};

/// The matrix of element(i, j).
template <class Function>
auto tabulate(int64_t rows, int64_t columns, const Function& element) {
  Matrix<decltype(element(rows, columns))> result(rows, columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) result(i, j) = element(i, j);
  }
  return result;
}

/// The matrix of function(x) for each element x.
template <class T, class Function>
auto each(const Matrix<T>& a, const Function& function) {
  return tabulate(a.rows, a.columns, [&](int64_t i, int64_t j) { return function(a(i, j)); });
}

template <class T, class U, class Function>
auto each(const Matrix<T>& a, const Matrix<U>& b, const Function& function) {
  return tabulate(a.rows, a.columns,
                  [&](int64_t i, int64_t j) { return function(a(i, j), b(i, j)); });
}

template <class T>
Matrix<T> transposed(const Matrix<T>& a) {
  return tabulate(a.columns, a.rows, [&](int64_t i, int64_t j) { return a(j, i); });
}

/// Zeros above the diagonal, whatever was there.
template <class T>
Matrix<T> lower_part(const Matrix<T>& a) {
  return tabulate(a.rows, a.columns, [&](int64_t i, int64_t j) { return j <= i ? a(i, j) : T{}; });
}

/// The symmetric matrix with this lower triangle.
template <class T>
Matrix<T> mirrored(const Matrix<T>& a) {
  return tabulate(a.rows, a.rows, [&](int64_t i, int64_t j) { return j <= i ? a(i, j) : a(j, i); });
}

template <class T>
Matrix<T> operator+(const Matrix<T>& a, const Matrix<T>& b) {
  return each(a, b, std::plus<T>());
}

template <class T>
Matrix<T> operator*(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<T> result(a.rows, b.columns);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t k = 0; k < a.columns; ++k) {
      for (int64_t j = 0; j < b.columns; ++j) result(i, j) += a(i, k) * b(k, j);
    }
  }
  return result;
}

enum class Side : uint8_t { lower, upper };

/// t^-1 b, reading only that side of t.
template <class T>
Matrix<T> solve(const Matrix<T>& t, Side side, Matrix<T> x) {
  const int64_t n = t.rows;
  const auto nth = [&](int64_t step) { return side == Side::lower ? step : n - 1 - step; };
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = nth(step);
    for (int64_t column = 0; column < x.columns; ++column) {
      for (int64_t earlier = 0; earlier < step; ++earlier) {
        x(i, column) -= t(i, nth(earlier)) * x(nth(earlier), column);
      }
      x(i, column) /= t(i, i);
    }
  }
  return x;
}

/// The l with l l^T = a, reading only the lower triangle. A pivot that is not positive gives NaN.
template <class T>
Matrix<T> cholesky(const Matrix<T>& a) {
  using std::sqrt;
  Matrix<T> l(a.rows, a.rows);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      T rest = a(i, j);
      for (int64_t k = 0; k < j; ++k) rest -= l(i, k) * l(j, k);
      if (j < i) {
        l(i, j) = rest / l(j, j);
      } else {
        l(i, i) = rest > 0 ? T(sqrt(rest)) : T(NAN);
      }
    }
  }
  return l;
}

/// The standard library leaves std::complex of other types unspecified.
template <class T>
struct Complex {
  T re{};
  T im{};

  Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  Complex operator*(const Complex& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  void operator+=(const Complex& z) { *this = *this + z; }
};

}  // namespace adjudge::reference::tile
