#include "properties/judge/plotter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace adjudge::properties {
namespace {

int bin_on(const PlotAxis& axis, int64_t place) {
  if (!axis.labels.empty())
    return static_cast<int>(std::clamp<int64_t>(place, 0, std::ssize(axis.labels) - 1));
  return place <= 0 ? 0 : 1 + std::bit_width(static_cast<uint64_t>(place - 1));
}

double nearest_of_two_digits(double value) {
  const std::string text = fmt::format("{:.1e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Never down, or a ratio just above 1 would look like a pass.
double rounded_up(double value) {
  if (value == 0 || !std::isfinite(value)) return value;
  const double nearest = nearest_of_two_digits(value);
  if (nearest >= value) return nearest;
  return nearest_of_two_digits(nearest + std::pow(10.0, std::floor(std::log10(value)) - 1));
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
