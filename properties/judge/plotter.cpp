#include "properties/judge/plotter.hpp"

#include <algorithm>
#include <bit>

namespace adjudge::properties {
namespace {

int bin_on(const PlotAxis& axis, int64_t place) {
  if (!axis.labels.empty())
    return static_cast<int>(std::clamp<int64_t>(place, 0, std::ssize(axis.labels) - 1));
  return place <= 0 ? 0 : 1 + std::bit_width(static_cast<uint64_t>(place - 1));
}

}  // namespace

void Plotter::add(const reference::Element& element, const PlotCell& cell) {
  const auto place = placing_.place ? placing_.place(element) : std::nullopt;
  if (!place) return;
  std::array<int, 2> bins{};
  for (size_t axis = 0; axis < placing_.axes.size(); ++axis)
    bins.at(axis) = bin_on(placing_.axes[axis], place->at(axis));
  plot_[bins].merge(cell);
}

void Plotter::finish(Accuracy& accuracy) {
  if (plot_.empty()) return;
  for (auto& [bins, cell] : plot_)
    cell = {cell.elements, rounded_up(cell.max_ratio), rounded_up(cell.max_ulp)};
  accuracy.plots[placing_.axes] = std::move(plot_);
}

}  // namespace adjudge::properties
