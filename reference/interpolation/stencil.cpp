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
  std::array<size_t, 3> chosen{};
  for (Stencil& stencil : stencils) {
    const std::array cells{&axes[0].cells[chosen[0]], &axes[1].cells[chosen[1]],
                           &axes[2].cells[chosen[2]]};
    for (int k = 0; k < 3 && ++chosen[k] == axes[k].cells.size(); ++k) chosen[k] = 0;
    int bystanding = 0;
    for (int k = 0; k < 3; ++k) {
      const Axis::Cell& cell = *cells[k];
      stencil.lowest[k] = cell.indices[0];
      stencil.convention = stencil.convention || cell.convention;
      if (k >= dims) continue;
      stencil.fractions[k] = cell.fraction;
      stencil.errors[k] = axes[k].error;
      stencil.flat_axes |= cell.indices[0] == cell.indices[1] ? 1 << k : 0;
      bystanding |= cell.bystander != cell.indices[1] ? 1 << k : 0;
      stencil.weight_lowest_bit +=
          axes[k].is_exact ? std::min(lowest_bit(cell.fraction.high), 0) : -kNoBit;
    }
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      Index index{cells[0]->indices[corner & 1], cells[1]->indices[corner >> 1 & 1],
                  cells[2]->indices[corner >> 2]};
      stencil.bystanders[corner] = stencil.places[corner] =
          position == Position::open ? kNowhere : place_of(index);
      if ((corner & bystanding) == 0 || position == Position::open) continue;
      for (int k = 0; k < dims; ++k)
        index[k] = (corner >> k & 1) != 0 ? cells[k]->bystander : index[k];
      stencil.bystanders[corner] = place_of(index);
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
