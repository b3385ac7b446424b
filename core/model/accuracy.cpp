#include "core/model/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

namespace adjudge {
namespace {

void merge_without_plots(Accuracy& total, const Accuracy& part) {
  total.elements += part.elements;
  total.vacuous += part.vacuous;
  total.evidence = std::max(total.evidence, part.evidence);
  total.max_ulp = std::max(total.max_ulp, part.max_ulp);
  total.max_ratio = std::max(total.max_ratio, part.max_ratio);
  total.ratio_sum += part.ratio_sum;
  total.ratio_square_sum += part.ratio_square_sum;
  for (size_t bin = 0; bin < total.ulps.size(); ++bin) {
    total.ulps[bin] += part.ulps[bin];
    total.ratios[bin] += part.ratios[bin];
  }
}

double nearest_of_two_digits(double value) {
  const std::string text = fmt::format("{:.1e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

double rounded_up(double value) {
  if (value == 0 || !std::isfinite(value)) return value;
  const double nearest = nearest_of_two_digits(value);
  if (nearest >= value) return nearest;
  return nearest_of_two_digits(nearest + std::pow(10.0, std::floor(std::log10(value)) - 1));
}

size_t bin_of(double value, int first_exponent) {
  using Limits = std::numeric_limits<double>;
  if (value == 0) return 0;
  // The exponent of the double just below, plus 1, is log2 rounded up.
  const auto below = static_cast<int>((std::bit_cast<uint64_t>(value) - 1) >> (Limits::digits - 1));
  const int exponent = below - (Limits::max_exponent - 1) + 1;
  return std::clamp(exponent - first_exponent + 1, 1, static_cast<int>(Histogram().size()) - 1);
}

std::string_view name_of(Evidence evidence) {
  static constexpr std::array<std::string_view, kEvidences> kNames{"blank", "vacuous", "judged"};
  return kNames.at(static_cast<size_t>(evidence));
}

bool Accuracy::is_wholly_vacuous() const {
  return evidence == Evidence::vacuous ||
         (evidence == Evidence::blank && elements > 0 && vacuous == elements);
}

void PlotCell::merge(const PlotCell& other) {
  elements += other.elements;
  max_ratio = std::max(max_ratio, other.max_ratio);
  max_ulp = std::max(max_ulp, other.max_ulp);
}

void Accuracy::merge(const Accuracy& other) {
  merge_without_plots(*this, other);
  if (why_vacuous.empty()) why_vacuous = other.why_vacuous;
  for (const auto& [axes, cells] : other.plots) {
    Plot& plot = plots[axes];
    for (const auto& [bins, cell] : cells) plot[bins].merge(cell);
  }
}

Accuracy total_of(const Accuracies& accuracies) {
  Accuracy total;
  for (const auto& entry : accuracies) merge_without_plots(total, entry.second);
  return total;
}

Sharpness pooled(std::vector<Sharpness> parts) {
  std::ranges::sort(parts, {}, &Sharpness::typical);
  Sharpness all{.best = std::ranges::min(parts, {}, &Sharpness::best).best};
  for (const Sharpness& part : parts) all.elements += part.elements;
  int64_t below = 0;
  for (const Sharpness& part : parts) {
    all.typical = part.typical;
    below += part.elements;
    if (2 * below > all.elements) break;
  }
  return all;
}

}  // namespace adjudge
