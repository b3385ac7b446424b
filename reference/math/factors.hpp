// Exact factorisations of 2x2 and 3x3 matrices, and their derivatives.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "reference/bounds/real.hpp"

namespace adjudge::reference::math {

struct Square {
  int n = 0;
  std::array<Real, 9> at;

  static Square identity(int n);
  Real& operator()(int row, int column) { return at[row * n + column]; }
  const Real& operator()(int row, int column) const { return at[row * n + column]; }
  /// Frobenius's.
  Size norm() const;
};
Square transposed(const Square& a);
Square operator*(const Square& a, const Square& b);
Square operator-(Square a, const Square& b);

enum class Factorisation : uint8_t { svd, qr, eig };

/// left * middle * right^T. The middle is diagonal, but for QR, whose right is the identity.
struct Factors {
  Square left;
  Square middle;
  Square right;
};

/// The left and right are rotations, so only the last of the middle's diagonal can be negative.
/// Singular values fall in size, and eigenvalues fall.
Factors factorise(Factorisation kind, const Square& a);

/// The derivatives of `base`, the factors of `a`, by each entry of `a` in row-major order. An
/// eigenproblem's matrix stays symmetric: an entry and its mirror image each move half as far.
std::vector<Factors> derivatives(Factorisation kind, const Square& a, const Factors& base);

}  // namespace adjudge::reference::math
