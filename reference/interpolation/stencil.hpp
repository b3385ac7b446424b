// The cell that a sample reads, and those that rounding or a tie-break could give it instead.
// A cell has 2^dims corners, and bit k of a corner's number is its side on axis k.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <functional>

#include "reference/bounds/settle.hpp"

namespace adjudge::reference::interpolation {

template <class T>
using Corners = std::array<T, 8>;
template <class T>
using Fractions = std::array<T, 3>;
using Index = std::array<int64_t, 3>;

/// A place is where a corner's values are: from 0 on, a row of the field's array.
inline constexpr int64_t kNowhere = -1;  ///< It reads as 0, and has no gradient.
inline constexpr int64_t kBackground = -2;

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

/// What is known of where a sample lands.
enum class Position : uint8_t {
  near,      ///< In one of the cells listed.
  anywhere,  ///< Its error is a cell or more.
  open,      ///< It is not finite, or may overflow on the way.
};

/// Where one coordinate lands.
struct Axis {
  struct Cell {
    std::array<int64_t, 2> indices{};  ///< `closest` reads only the first.
    /// The upper corner's weight, at this cell's point nearest the coordinate. It is exact.
    DoubleDouble fraction;
    bool convention = false;  ///< Only another tie-break gets here.
    /// An index that may be read, with weight 0, in place of the upper one.
    int64_t bystander = indices[1];
  };

  /// For a computed position within `error` of `index + fraction`.
  static Axis around(int64_t index, const DoubleDouble& fraction, double error);

  Position position = Position::near;
  /// The cell of the exact position comes first.
  boost::container::static_vector<Cell, 3> cells{Cell()};
  double error = 0;      ///< In cells.
  bool is_exact = true;  ///< Every allowed evaluation gets the fraction exactly.
};

/// One choice of cell on each axis. `closest` has no dimensions: one corner of weight 1.
struct Stencil {
  int dims = 0;
  Index lowest{};
  Corners<int64_t> places{};
  Corners<int64_t> bystanders{};  ///< The places, with each cell's bystander as its upper index.
  Fractions<DoubleDouble> fractions;
  Fractions<double> errors{};  ///< Of the position on each axis.
  int flat_axes = 0;           ///< A bit for each axis whose two indices are the same.
  bool convention = false;
  int weight_lowest_bit = 0;  ///< At most -kNoBit, unless the fractions are exact.

  int corners() const { return 1 << dims; }
  template <class Number>
  Corners<Number> weights(int axes = 0) const {
    Fractions<Number> widened;
    for (int axis = 0; axis < dims; ++axis) widened[axis] = widen<Number>(fractions[axis]);
    return corner_weights(dims, widened, axes);
  }
  /// The least and greatest size that position errors allow a corner's differentiated weight.
  std::pair<double, double> weight_range(int corner, int axes = 0) const;
  /// The largest absolute derivative along `axes` anywhere in the cell.
  double steepest(Corners<double> values, int axes) const;
  /// How far position errors can move the derivative along `axes`.
  double drift(const Corners<double>& values, int axes) const;
};

struct Sample {
  /// `dims` is that of the stencils.
  Sample(const std::array<Axis, 3>& axes, int dims,
         const std::function<int64_t(const Index&)>& place_of);

  /// Every place of every stencil, once.
  boost::container::small_vector<int64_t, 8> places() const;

  Position position = Position::near;
  /// The stencil of the exact position comes first.
  boost::container::small_vector<Stencil, 1> stencils;
};

}  // namespace adjudge::reference::interpolation
