#include "reference/texture/sample.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace adjudge::reference::texture {
namespace {

using adjudge::texture::axis_size;

/// Weights enter every product, so the coarser of their type and the accumulator's sets the error.
Rounding rounding_of(const Profile& profile) {
  const Rounding rounding(profile, DType::f32, DType::f32);
  const FloatFormat weights = format_of(profile.weights.value_or(DType::f32));
  return weights.precision < rounding.working().precision ? rounding.in(weights) : rounding;
}

}  // namespace

std::pair<double, double> Stencil::weight_range(int corner) const {
  std::pair range{1.0, 1.0};
  for (int axis = 0; axis < dims; ++axis) {
    const double fraction = to_double(fractions[axis]);
    const double weight = ((corner >> axis) & 1) != 0 ? fraction : 1 - fraction;
    range.first *= std::max(weight - errors[axis], 0.0);
    range.second *= std::min(weight + errors[axis], 1.0);
  }
  return range;
}

Texture::Texture(const Case& c, const Profile& profile)
    : options(adjudge::texture::options_of(c)),
      profile(profile),
      rounding(rounding_of(profile)),
      divisor(is_integer(options.dtype) ? static_cast<double>(range_of(options.dtype).max) : 1),
      texels_(c.input("texels")),
      coords_(c.input("coords")) {}

double Texture::scale(int axis) const {
  return options.normalized ? static_cast<double>(axis_size(texels_, axis)) : 1;
}

double Texture::raw(double stored) const {
  return divisor == 1 ? stored : std::max(stored, -divisor);
}

Stencil Texture::stencil(const std::array<AxisReach, 3>& reach,
                         const std::array<size_t, 3>& cells) const {
  Stencil stencil{.dims = options.linear ? options.dims() : 0, .weight_lowest_bit = 0};
  int64_t pitch = 1;
  const auto advance = [&](int64_t& texel, int64_t index) {
    texel = index == kBorder || texel == kBorder ? kBorder : texel + index * pitch;
  };
  for (int axis = 0; axis < options.dims(); ++axis) {
    const Cell& cell = reach[axis].cells[cells[axis]];
    for (int corner = 0; corner < stencil.corners(); ++corner) {
      const bool upper = ((corner >> axis) & 1) != 0;
      advance(stencil.texels[corner], cell.texels[upper ? 1 : 0]);
      advance(stencil.bystanders[corner], upper ? cell.bystander : cell.texels[0]);
    }
    pitch *= axis_size(texels_, axis);
    stencil.fractions[axis] = cell.fraction;
    stencil.errors[axis] = reach[axis].error;
    stencil.convention = stencil.convention || cell.convention;
    if (!reach[axis].exact) stencil.weight_lowest_bit.reset();
    if (stencil.weight_lowest_bit)
      *stencil.weight_lowest_bit += std::min(lowest_bit(to_double(cell.fraction)), 0);
  }
  if (stencil.weight_lowest_bit && !rounding.holds(1, *stencil.weight_lowest_bit))
    stencil.weight_lowest_bit.reset();
  return stencil;
}

Sample Texture::sample(int64_t row) const {
  Sample sample;
  std::array<AxisReach, 3> reach;
  std::array<size_t, 3> counts{1, 1, 1};
  bool outside = false;
  for (int axis = 0; axis < options.dims(); ++axis) {
    reach[axis] = locate(coords_.at(row * options.dims() + axis), axis_size(texels_, axis),
                         options.address[axis], options, profile);
    counts[axis] = reach[axis].cells.size();
    sample.kind = std::max(sample.kind, reach[axis].kind);
    outside = outside || reach[axis].outside;
  }
  if (outside && sample.kind == AxisReach::Kind::anywhere) sample.kind = AxisReach::Kind::near;
  if (sample.kind != AxisReach::Kind::near) counts = {1, 1, 1};
  for (size_t w = 0; w < counts[2]; ++w) {
    for (size_t v = 0; v < counts[1]; ++v) {
      for (size_t u = 0; u < counts[0]; ++u) sample.stencils.push_back(stencil(reach, {u, v, w}));
    }
  }
  return sample;
}

Values Texture::values(const Stencil& stencil, int channel) const {
  const bool flushable = profile.flush_to_zero && divisor == 1;
  Values values;
  int finest = kNoBit;
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    if (stencil.texels[corner] == kBorder) continue;
    values.raw[corner] = raw(texels_.at(stencil.texels[corner] * options.channels + channel));
    const double size = std::abs(values.raw[corner]);
    values.magnitude += size / divisor;
    finest = std::min(finest, lowest_bit(size));
    if (const int64_t bystander = stencil.bystanders[corner]; bystander != stencil.texels[corner]) {
      values.tainted = values.tainted ||
                       rounding.may_overflow(
                           2 * std::abs(texels_.at(bystander * options.channels + channel)) + size);
    }
    if (flushable && size < format_of(options.dtype).min_normal())
      values.flushed = std::max(values.flushed, size);
  }
  if (values.flushed == 0 && (divisor == 1 || values.magnitude == 0)) values.lowest_bit = finest;
  return values;
}

std::pair<double, double> Texture::hull(int channel) const {
  auto& hull = hulls_.at(channel);
  if (hull) return *hull;
  hull = {INFINITY, -INFINITY};
  bool finite = true;
  const auto include = [&](double stored) {
    finite = finite && std::isfinite(stored);
    hull = {std::min(hull->first, raw(stored) / divisor),
            std::max(hull->second, raw(stored) / divisor)};
  };
  if (std::ranges::count(options.address, Address::border) > 0) include(0);
  if (texels_.is_lazy()) {
    include(texels_.fill());
    for (const auto& patch : texels_.patches()) include(texels_.at(patch.first));
  } else {
    for (int64_t i = channel; i < texels_.count(); i += options.channels) include(texels_.at(i));
  }
  if (!finite) hull = {NAN, NAN};
  return *hull;
}

std::string Texture::describe(int64_t row) const {
  const Stencil stencil = sample(row).stencils.front();

  std::vector<std::string> point;
  point.reserve(options.dims());
  for (int axis = 0; axis < options.dims(); ++axis) {
    point.push_back(fmt::format("{} = {}", "uvw"[axis],
                                static_cast<float>(coords_.at(row * options.dims() + axis))));
  }
  const Shape grid(texels_.shape().begin(), texels_.shape().end() - 1);
  std::vector<std::string> corners;
  corners.reserve(stencil.corners());
  for (int corner = 0; corner < stencil.corners(); ++corner) {
    const int64_t texel = stencil.texels[corner];
    std::vector<float> decoded(texel == kBorder ? 1 : options.channels);
    for (int channel = 0; channel < std::ssize(decoded); ++channel)
      decoded[channel] = static_cast<float>(values(stencil, channel).raw[corner] / divisor);
    corners.push_back(fmt::format(
        "{} ({})", texel == kBorder ? "the border" : "texel " + to_string(unravel(texel, grid)),
        fmt::join(decoded, " ")));
  }
  return fmt::format("texels {}, {}: {} {}", to_string(texels_.shape()), fmt::join(point, ", "),
                     options.linear ? "blends" : "reads",
                     fmt::join(corners, corners.size() == 2 ? " with " : ", "));
}

double surely_positive_weight(const Profile& profile) {
  const int bits = profile.weight_bits > 0
                       ? profile.weight_bits
                       : format_of(profile.weights.value_or(DType::f32)).precision;
  return std::ldexp(16.0, -bits);
}

}  // namespace adjudge::reference::texture
