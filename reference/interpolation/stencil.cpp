#include "reference/interpolation/stencil.hpp"

#include <algorithm>

namespace adjudge::reference::interpolation {
namespace {

/// The sign of a - b.
double compare(const DoubleDouble& a, double b) { return a.high == b ? a.low : a.high - b; }

}  // namespace

Axis Axis::around(int64_t index, const DoubleDouble& fraction, double error) {
  Axis axis{.position = error < 1 ? Position::near : Position::anywhere,
            .cells = {Cell{{index, index + 1}, fraction}},
            .error = error,
            .is_exact = error == 0 && fraction.low == 0};
  if (axis.position != Position::near) return axis;
  if (compare(fraction, error) < 0 || fraction.high == 0)
    axis.cells.push_back({{index - 1, index}, {1}, error == 0});
  if (compare(1 - fraction, error) <= 0) axis.cells.push_back({{index + 1, index + 2}, {0}});
  return axis;
}

std::pair<double, double> Stencil::weight_range(int corner, int axes) const {
  std::pair range{1.0, 1.0};
  for (int axis = 0; axis < dims; ++axis) {
    if (((axes >> axis) & 1) != 0) continue;
    const double fraction = to_double(fractions[axis]);
    const double weight = ((corner >> axis) & 1) != 0 ? fraction : 1 - fraction;
    range.first *= std::max(weight - errors[axis], 0.0);
    range.second *= std::min(weight + errors[axis], 1.0);
  }
  return range;
}

double Stencil::steepest(Corners<double> values, int axes) const {
  for (int axis = 0; axis < dims; ++axis) {
    const int bit = axes & (1 << axis);
    for (int corner = 0; bit != 0 && corner < corners(); ++corner) {
      if ((corner & bit) == 0) values[corner] = values[corner | bit] - values[corner];
    }
  }
  // A multilinear function has its extremes at corners.
  double largest = 0;
  for (int corner = 0; corner < corners(); ++corner) {
    if ((corner & axes) == 0) largest = std::max(largest, std::abs(values[corner]));
  }
  return largest;
}

double Stencil::drift(const Corners<double>& values, int axes) const {
  double drift = 0;
  // A derivative is constant along its own axes.
  for (int axis = 0; axis < dims; ++axis) {
    if (errors[axis] > 0 && ((axes >> axis) & 1) == 0)
      drift += errors[axis] * steepest(values, axes | 1 << axis);
  }
  return drift;
}

Sample::Sample(const std::array<Axis, 3>& axes, int dims,
               const std::function<int64_t(const Index&)>& place_of) {
  size_t choices = 1;
  for (const Axis& axis : axes) {
    position = std::max(position, axis.position);
    choices *= axis.cells.size();
  }
  stencils.resize(position == Position::near ? choices : 1, {.dims = dims});
  for (size_t choice = 0; Stencil& stencil : stencils) {
    Corners<Index> indices{};
    Corners<Index> bystanders{};
    size_t digits = choice++;
    for (int k = 0; k < 3; ++k) {
      const Axis::Cell& cell = axes[k].cells[digits % axes[k].cells.size()];
      digits /= axes[k].cells.size();
      for (int corner = 0; corner < stencil.corners(); ++corner) {
        const int side = (corner >> k) & 1;
        indices[corner][k] = cell.indices[side];
        bystanders[corner][k] = side == 1 ? cell.bystander : cell.indices[0];
      }
      stencil.convention = stencil.convention || cell.convention;
      if (k >= dims) continue;
      stencil.fractions[k] = cell.fraction;
      stencil.errors[k] = axes[k].error;
      stencil.flat_axes |= cell.indices[0] == cell.indices[1] ? 1 << k : 0;
      stencil.weight_lowest_bit +=
          axes[k].is_exact ? std::min(lowest_bit(cell.fraction.high), 0) : -kNoBit;
    }
    stencil.lowest = indices[0];
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      stencil.places[corner] = position == Position::open ? kNowhere : place_of(indices[corner]);
      stencil.bystanders[corner] = bystanders[corner] == indices[corner]
                                       ? stencil.places[corner]
                                       : place_of(bystanders[corner]);
    }
  }
}

boost::container::small_vector<int64_t, 8> Sample::places() const {
  boost::container::small_vector<int64_t, 8> all;
  for (const Stencil& stencil : stencils) {
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      for (const int64_t place : {stencil.places[corner], stencil.bystanders[corner]}) {
        if (place != kNowhere && std::ranges::find(all, place) == all.end()) all.push_back(place);
      }
    }
  }
  return all;
}

}  // namespace adjudge::reference::interpolation
