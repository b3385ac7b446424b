#include "reference/math/factors.hpp"

#include <algorithm>
#include <cmath>

namespace adjudge::reference::math {
namespace {

/// Beside the matrix, what is smaller than this is only our own rounding.
constexpr Size kNegligible = 0x1p-235;
/// A difference quotient over this step is right to about 100 of the 256 bits.
constexpr int kStepExponent = -110;

Real root(const Real& x) { return Real::of(mpfr_sqrt, x); }

Real inner(const Square& a, int i, const Square& b, int j) {
  Real sum;
  for (int row = 0; row < a.n; ++row) sum = sum + a(row, i) * b(row, j);
  return sum;
}

/// Sets the last column to the one that makes `q` a rotation.
void complete(Square& q) {
  for (int i = 0; i < q.n; ++i) {
    const int next = (i + 1) % q.n;
    const int last = (i + 2) % q.n;
    q(i, q.n - 1) = q.n == 3 ? q(next, 0) * q(last, 1) - q(last, 0) * q(next, 1)
                    : i == 0 ? -q(1, 0)
                             : q(0, 0);
  }
}

/// Gram and Schmidt's. An axis stands in for a column that the earlier ones span.
Square orthonormal_basis(Square a) {
  const Size negligible = a.norm() * 0x1p-125;
  for (int j = 0; j + 1 < a.n; ++j) {
    for (int axis = -1; axis < a.n; ++axis) {
      for (int row = 0; axis >= 0 && row < a.n; ++row) a(row, j) = row == axis ? 1 : 0;
      const Real shadow = j == 0 ? 0 : inner(a, 0, a, j);
      for (int row = 0; row < a.n; ++row) a(row, j) = a(row, j) - shadow * a(row, 0);
      const Real length = root(inner(a, j, a, j));
      if (length.size() <= (axis < 0 ? negligible : 0.5)) continue;
      for (int row = 0; row < a.n; ++row) a(row, j) = a(row, j) / length;
      break;
    }
  }
  complete(a);
  return a;
}

/// Turns columns p and q of `m` by an angle.
void turn(Square& m, int p, int q, const Real& cosine, const Real& sine) {
  for (int row = 0; row < m.n; ++row) {
    const Real x = m(row, p);
    m(row, p) = cosine * x - sine * m(row, q);
    m(row, q) = sine * x + cosine * m(row, q);
  }
}

/// The eigenvectors of a symmetric matrix by falling value: Jacobi's method, from `start`.
Square eigenvectors(const Square& symmetric, const Square& start) {
  Square basis = start;
  Square a = transposed(start) * symmetric * start;
  const Size negligible = a.norm() * kNegligible;
  const auto rotate = [&](int p, int q, const Real& cosine, const Real& sine) {
    turn(basis, p, q, cosine, sine);
    turn(a, p, q, cosine, sine);
    a = transposed(a);
    turn(a, p, q, cosine, sine);
  };
  for (bool moved = true; moved;) {
    moved = false;
    for (int p = 0; p < a.n; ++p) {
      for (int q = p + 1; q < a.n; ++q) {
        if (a(p, q).size() > negligible) {
          const Real cotangent = (a(q, q) - a(p, p)) / (2 * a(p, q));
          const Real hypotenuse = root(cotangent * cotangent + 1);
          const Real tangent =
              1 / (cotangent < 0 ? cotangent - hypotenuse : cotangent + hypotenuse);
          const Real cosine = 1 / root(tangent * tangent + 1);
          rotate(p, q, cosine, tangent * cosine);
          moved = true;
        }
        if (a(p, p) < a(q, q) && (a(q, q) - a(p, p)).size() > negligible) {
          rotate(p, q, 0, 1);
          moved = true;
        }
      }
    }
  }
  return basis;
}

Square only_diagonal(Square a) {
  for (int i = 0; i < a.n * a.n; ++i) {
    if (i / a.n != i % a.n) a.at[i] = 0;
  }
  return a;
}

/// Starting from a nearby matrix's vectors keeps their signs.
Factors factorise_from(Factorisation kind, const Square& a, const Square& start) {
  if (kind == Factorisation::qr) {
    const Square q = orthonormal_basis(a);
    Square r = transposed(q) * a;
    for (int i = 0; i < a.n * a.n; ++i) {
      if (i / a.n > i % a.n) r.at[i] = 0;
    }
    return {q, r, start};
  }
  const Square right = eigenvectors(kind == Factorisation::svd ? transposed(a) * a : a, start);
  const Square left = kind == Factorisation::svd ? orthonormal_basis(a * right) : right;
  return {left, only_diagonal(transposed(left) * a * right), right};
}

}  // namespace

Square Square::identity(int n) {
  Square result{n};
  for (int i = 0; i < n; ++i) result(i, i) = 1;
  return result;
}

Size Square::norm() const {
  Size sum = 0;
  for (const Real& x : at) sum += x.size() * x.size();
  return std::sqrt(sum);
}

Square transposed(const Square& a) {
  Square result{a.n};
  for (int i = 0; i < a.n * a.n; ++i) result.at[i] = a(i % a.n, i / a.n);
  return result;
}

Square operator*(const Square& a, const Square& b) {
  const Square rows = transposed(a);
  Square result{a.n};
  for (int i = 0; i < a.n * a.n; ++i) result.at[i] = inner(rows, i / a.n, b, i % a.n);
  return result;
}

Square operator-(Square a, const Square& b) {
  for (int i = 0; i < a.n * a.n; ++i) a.at[i] = a.at[i] - b.at[i];
  return a;
}

Factors factorise(Factorisation kind, const Square& a) {
  return factorise_from(kind, a, Square::identity(a.n));
}

std::vector<Factors> derivatives(Factorisation kind, const Square& a, const Factors& base) {
  const Real step = Real::of(mpfr_exp2, kStepExponent + (a.norm() == 0 ? 0 : std::ilogb(a.norm())));
  std::vector<Factors> slopes;
  for (int entry = 0; entry < a.n * a.n; ++entry) {
    Square moved = a;
    const int mirror = kind == Factorisation::eig ? entry % a.n * a.n + entry / a.n : entry;
    for (const int i : {entry, mirror}) moved.at[i] = moved.at[i] + step / 2;
    Factors& slope = slopes.emplace_back(factorise_from(kind, moved, base.right));
    for (Square Factors::* part : {&Factors::left, &Factors::middle, &Factors::right}) {
      slope.*part = slope.*part - base.*part;
      for (Real& x : (slope.*part).at) x = x / step;
    }
  }
  return slopes;
}

}  // namespace adjudge::reference::math
