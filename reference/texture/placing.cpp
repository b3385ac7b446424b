#include <algorithm>
#include <cmath>

#include "reference/texture/texture.hpp"

namespace adjudge::reference::texture {
namespace {

constexpr int64_t kInside = 3;

/// Within half a texel of an edge, a blend takes in what the address mode gives.
PlotAxis axis_named(std::string name) {
  return {std::move(name),
          {"below -½", "-½ to 0", "0 to ½", "inside", "N-½ to N", "N to N+½", "above N+½"}};
}

int64_t band_of(double position, double size) {
  const std::array edges{-0.5, 0.0, 0.5, size - 0.5, size, size + 0.5};
  return std::ranges::upper_bound(edges, position) - edges.begin();
}

}  // namespace

Placing placing_of(const Case& c) {
  const adjudge::texture::Options options = adjudge::texture::options_of(c);
  const int dims = options.dims();
  Placing placing{.axes = {axis_named("u, in texels")}};
  if (dims > 1)
    placing.axes.push_back(axis_named(dims == 2 ? "v, in texels" : "v, or w where v is inside"));
  placing.place = [options, dims, texels = c.input("texels"), coords = c.input("coords")](
                      const Element& element) -> std::optional<Placing::Place> {
    if (element.tensor == "texels") return std::nullopt;
    const int64_t row = element.scalar / (element.gradient ? dims : options.channels);
    std::array<int64_t, 3> bands{0, 0, kInside};
    for (int axis = 0; axis < dims; ++axis) {
      const double coordinate = coords.at(row * dims + axis);
      if (std::isnan(coordinate)) return std::nullopt;
      const auto size = static_cast<double>(adjudge::texture::axis_size(texels, axis));
      bands.at(axis) = band_of(options.normalized ? coordinate * size : coordinate, size);
    }
    return Placing::Place{bands[0], bands[1] == kInside ? bands[2] : bands[1]};
  };
  return placing;
}

}  // namespace adjudge::reference::texture
