// Interpolation in a cell of 2^dims corners. Bit k of a corner's number is its side on axis k.
// Templates, so that tests can differentiate them automatically.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace adjudge::reference {

template <class T>
using Corners = std::array<T, 8>;
template <class T>
using Fractions = std::array<T, 3>;

/// The weight of each corner, differentiated once along each axis in the bit set `axes`.
template <class T>
Corners<T> corner_weights(int dims, const Fractions<T>& fractions, int axes = 0) {
  Corners<T> weights;
  weights[0] = T{1};
  // Each axis splits the corners so far in two, so that they share their products.
  for (int axis = 0; axis < dims; ++axis) {
    const bool differentiated = ((axes >> axis) & 1) != 0;
    const T lower = 1 - fractions[axis];
    for (int corner = 0; corner < 1 << axis; ++corner) {
      const T weight = weights[corner];
      weights[corner] = differentiated ? T(-weight) : T(weight * lower);
      weights[corner | 1 << axis] = differentiated ? weight : T(weight * fractions[axis]);
    }
  }
  return weights;
}

/// The interpolated value, or with differentiated weights, its derivative.
template <class T, class Value>
T blend(int dims, const Corners<T>& weights, const Corners<Value>& values) {
  T sum{0};
  for (int corner = 0; corner < 1 << dims; ++corner) sum += weights[corner] * values[corner];
  return sum;
}

/// The largest absolute derivative along `axes` anywhere in the cell. It is found at a corner.
inline double steepest(int dims, const Corners<double>& values, int axes) {
  Corners<double> differences = values;
  double largest = 0;
  for (int axis = 0; axis < dims; ++axis) {
    const int bit = axes & (1 << axis);
    for (int corner = 0; bit != 0 && corner < 1 << dims; ++corner) {
      if ((corner & bit) == 0)
        differences[corner] = differences[corner | bit] - differences[corner];
    }
  }
  for (int corner = 0; corner < 1 << dims; ++corner) {
    if ((corner & axes) == 0) largest = std::max(largest, std::abs(differences[corner]));
  }
  return largest;
}

/// Roundings in one interpolated value, each relative to the whole stencil: nested lerps take four
/// an axis, and weights take three an axis and then the sum.
inline int blend_roundings(int dims) { return std::max(4 * dims, 3 * dims + (1 << dims) - 1); }

}  // namespace adjudge::reference
