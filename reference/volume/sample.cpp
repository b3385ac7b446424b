#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cfloat>

#include "reference/volume/volume.hpp"

namespace adjudge::reference::volume {
namespace {

using interpolation::Axis;
using interpolation::Field;
using interpolation::Operand;
using interpolation::Position;

Axis locate(const Field& field, Operand x) {
  if (!std::isfinite(x.size())) return {.position = Position::open};
  // Beyond the range of i32 there is only background.
  if (std::abs(x.value) - x.error > 0x1p32) x = {std::copysign(0x1p32, x.value)};
  if (x.size() > 0x1p53) return {.position = Position::open};
  if (field.linear && field.sums.flushes() && std::abs(x.value) < FLT_MIN)
    x.error = std::max(x.error, std::abs(x.value));
  const double lowest = field.linear ? std::floor(x.value) : std::round(x.value);
  const DoubleDouble fraction = DoubleDouble::sum(x.value, -lowest);
  if (field.linear) return Axis::around(static_cast<int64_t>(lowest), fraction, x.error);
  // Halves go away from zero, so the cells of `closest` are mirrored there.
  const int64_t sign = x.value < 0 ? -1 : 1;
  Axis axis = Axis::around(std::abs(static_cast<int64_t>(lowest)),
                           fraction * static_cast<double>(sign) + DoubleDouble{0.5}, x.error);
  for (Axis::Cell& cell : axis.cells) cell.indices[0] *= sign;
  return axis;
}

std::array<double, 3> position_in(const Tensor& uvw, int64_t row) {
  return {uvw.at(3 * row), uvw.at(3 * row + 1), uvw.at(3 * row + 2)};
}

interpolation::Sample sample_in(const Field& field, const VoxelMap& map, const Tensor& uvw,
                                int64_t row) {
  const auto [u, v, w] = position_in(uvw, row);
  return sample_at(field, {{{u}, {v}, {w}}}, [&](const Voxel& at) { return map.place_of(at); });
}

/// How many scalars of a tensor belong to each sample; 0 for a sum over all of them.
int64_t width_of(const Element& element, int channels) {
  if (element.gradient) return element.tensor == "uvw" ? 3 : 0;
  return element.tensor == "grad" ? 3 * channels : channels;
}

std::string explain(const Case& c, const Field& field, const Element& element) {
  const Tensor& uvw = c.input("uvw");
  const int64_t width = width_of(element, field.channels);
  if (width == 0 && uvw.extent(0) != 1) return fmt::format("a sum over {} samples", uvw.extent(0));
  const int64_t row = width == 0 ? 0 : element.scalar / width;
  const int64_t component = element.tensor == "grad" ? element.scalar / 3 : element.scalar;
  const int channel = element.tensor == "uvw" ? 0 : static_cast<int>(component % field.channels);
  const VoxelMap map(c);
  const interpolation::Stencil stencil = sample_in(field, map, uvw, row).stencils.front();
  std::vector<std::string> corners;
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    Voxel voxel = stencil.lowest;
    for (int axis = 0; axis < 3; ++axis) voxel[axis] += (corner >> axis) & 1;
    if (!field.linear || map.place_of(voxel) != kBackground)
      corners.push_back(map.describe(voxel, channel));
  }
  if (std::ssize(corners) < stencil.corners())
    corners.push_back(fmt::format("the background, {:.7g}", map.at(kBackground, channel)));
  return fmt::format("uvw ({:.9g}) reads{} {}", fmt::join(position_in(uvw, row), ", "),
                     field.channels > 1 ? fmt::format(", in component {},", channel) : "",
                     fmt::join(corners, ", "));
}

/// Plots a sample's own results against how far it is from the origin.
Placing placing_of(const Tensor& uvw, int channels) {
  const auto place = [=](const Element& element) -> std::optional<Placing::Place> {
    const int64_t width = width_of(element, channels);
    if (width == 0) return std::nullopt;
    double distance = 1;
    for (const double x : position_in(uvw, element.scalar / width))
      distance = std::fmax(distance, std::abs(x));
    return Placing::Place{static_cast<int64_t>(std::min(distance, 0x1p32)), 0};
  };
  return {{{.name = "voxels from the origin"}}, place};
}

}  // namespace

Field field_of(const Options& options, Profile profile) {
  // No texture unit reads a volume.
  profile.weight_bits = 0;
  Field field(profile, options.type.dtype, options.type.channels, 3, options.linear);
  field.has_jacobian = options.has_jacobian();
  return field;
}

interpolation::Sample sample_at(const Field& field, const std::array<Operand, 3>& uvw,
                                const std::function<int64_t(const Voxel&)>& place_of) {
  return {{locate(field, uvw[0]), locate(field, uvw[1]), locate(field, uvw[2])},
          field.linear ? 3 : 0,
          place_of};
}

Expected expect_samples(const Case& c, const Profile& profile) {
  const VoxelMap map(c);
  const Tensor& uvw = c.input("uvw");
  const Field bare = field_of(adjudge::volume::options_of(c), profile);
  Field field = bare;
  field.read = [&](int64_t place, int channel) { return Operand{map.at(place, channel)}; };
  if (is_integer(field.stored)) field.read_integer = std::bind_front(&VoxelMap::exactly, &map);
  Expected expected =
      interpolation::expect_samples({c, field, "uvw", "values", adjudge::volume::judged_items(c),
                                     [&](int64_t row) { return sample_in(field, map, uvw, row); }});
  expected.placing = placing_of(uvw, field.channels);
  expected.explain = [c, bare](const Element& element) { return explain(c, bare, element); };
  return expected;
}

}  // namespace adjudge::reference::volume
