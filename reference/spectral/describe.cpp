#include "reference/spectral/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/ops/spectral/options.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::sizes_of;

/// The terms behind an element that has a pixel.
struct Bins {
  int64_t pixel;
  Range energies;
};

std::optional<Bins> bins_of(const Case& c, const Element& element) {
  const bool has_pixel =
      element.gradient ? element.tensor != "coefficients" && c.input(element.tensor).rank() == 2
                       : element.tensor == "out";
  if (!has_pixel) return std::nullopt;
  const auto [materials, energies, pixels] = sizes_of(c);
  const bool is_one_bin =
      element.gradient ? element.tensor != "paths" : c.op == adjudge::spectral::kBinCounts;
  const int64_t row = element.scalar / pixels;
  return Bins{element.scalar % pixels, is_one_bin ? Range{row, row + 1} : Range{0, energies}};
}

double rough_depth(const Case& c, int64_t energy, int64_t pixel) {
  const Tensor& paths = c.input("paths");
  const Tensor& coefficients = c.input("coefficients");
  double depth = 0;
  for (int64_t m = 0; m < paths.extent(0); ++m) {
    depth += paths.at(m * paths.extent(1) + pixel) *
             coefficients.at(m * coefficients.extent(1) + energy);
  }
  return depth;
}

std::string explain(const Case& c, const Element& element) {
  const std::optional<Bins> terms = bins_of(c, element);
  if (!terms) return fmt::format("a sum over {} pixels", sizes_of(c).pixels);
  std::vector<double> depths;
  for (int64_t k = terms->energies.begin; k < terms->energies.end; ++k)
    depths.push_back(rough_depth(c, k, terms->pixel));
  if (depths.empty()) return "there are no energies";
  if (depths.size() == 1) return fmt::format("one term, at depth {:.6g}", depths.front());
  return fmt::format("a sum over {} energies, at depths from {:.6g} to {:.6g}", depths.size(),
                     std::ranges::min(depths), std::ranges::max(depths));
}

/// The depth of the middle energy, rounded up.
std::optional<Placing::Place> place(const Case& c, const Element& element) {
  const std::optional<Bins> terms = bins_of(c, element);
  if (!terms || terms->energies.begin == terms->energies.end) return std::nullopt;
  const double depth =
      std::abs(rough_depth(c, (terms->energies.begin + terms->energies.end) / 2, terms->pixel));
  if (!(depth < 1024)) return std::nullopt;
  return Placing::Place{static_cast<int64_t>(std::ceil(depth)), 0};
}

}  // namespace

void describe(const Case& c, const Flags& flags, Expected& expected) {
  expected.explain = [c, flags](const Element& element) {
    if (element.tensor != "status") return explain(c, element);
    return fmt::format("flags that must be set: {}; that may be: {}", flags.must, flags.may);
  };
  expected.placing = {{{.name = "depth"}},
                      [c](const Element& element) { return place(c, element); }};
}

}  // namespace adjudge::reference::spectral
