// The named, fixed cases of texture.sample.
#include <cfloat>
#include <cmath>

#include "properties/suites/data.hpp"
#include "properties/suites/texture/generators.hpp"

namespace adjudge::properties::texture {
namespace {

using Points = std::vector<double>;
using enum Address;

Case with_samples(const Options& options, const Tensor& texels, const Points& coords) {
  const auto samples = std::ssize(coords) / options.dims();
  Points seeds(samples * options.channels);
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = static_cast<double>(1 + i % 3);
  Case c = options.blank_case();
  c.inputs = {{"texels", texels},
              {"coords", Tensor::of(DType::f32, {samples, options.dims()}, coords)}};
  c.seeds = {{"out", Tensor::of(DType::f32, {samples, options.channels}, seeds)}};
  return c;
}

/// Positions, in texels, on [10,20,30,40].
Case on_ramp(const Options& options, Points positions) {
  for (double& x : positions) x = coordinate_of(options, x, 4);
  return with_samples(options, Tensor::of(DType::f32, {4, 1}, {10, 20, 30, 40}), positions);
}

/// Distinct, positive and not linear in the index, so that no wrong texel or slope can pass for the
/// right one.
Tensor uneven_texels(const Options& options, const std::vector<int64_t>& sizes) {
  Tensor texels = Tensor::zeros(options.dtype, texels_shape(options, sizes));
  for (int64_t i = 0; i < texels.count(); ++i)
    texels.set(i, static_cast<double>(1 + (i * i * 7 + i * 29 + 11) % 127));
  return texels;
}

/// Each axis in turn goes through `coordinates`, while the others stay inside a texel.
Case sweep(const Options& options, const std::vector<int64_t>& sizes,
           const std::function<Points(int64_t size)>& coordinates) {
  Points coords;
  for (int moving = 0; moving < options.dims(); ++moving) {
    for (const double coordinate : coordinates(sizes[moving])) {
      for (int axis = 0; axis < options.dims(); ++axis)
        coords.push_back(axis == moving ? coordinate : coordinate_of(options, 0.75, sizes[axis]));
    }
  }
  return with_samples(options, uneven_texels(options, sizes), coords);
}

/// first, first + 1, ... to just past the texture, each with the floats on either side.
std::function<Points(int64_t)> whole_steps(const Options& options, double first) {
  return [=](int64_t size) {
    Points points;
    for (int64_t i = 0; i <= size + 2; ++i) {
      for (const int steps : {0, -1, 1})
        points.push_back(coordinate_of(options, first + static_cast<double>(i), size, steps));
    }
    return points;
  };
}

std::function<Points(int64_t)> both_signs(const Points& coordinates) {
  return [=](int64_t /*size*/) {
    Points points = coordinates;
    for (const double coordinate : coordinates) points.push_back(-coordinate);
    return points;
  };
}

/// The corners and the middle of a lazy texture whose offsets pass 2^31 elements and 2^32 bytes.
Case far_texels(const Options& options, const std::vector<int64_t>& sizes) {
  Tensor texels = Tensor::lazy(options.dtype, texels_shape(options, sizes), 3);
  Points coords;
  for (int corner = 0; corner <= 1 << options.dims(); ++corner) {
    int64_t texel = 0;
    int64_t pitch = 1;
    for (int axis = 0; axis < options.dims(); pitch *= sizes[axis++]) {
      const int64_t index = corner == 1 << options.dims()
                                ? sizes[axis] / 2
                                : ((corner >> axis) & 1) * (sizes[axis] - 1);
      coords.push_back(static_cast<double>(index) + (index == 0 ? 0.75 : 0.25));
      texel += index * pitch;
    }
    for (int channel = 0; channel < options.channels; ++channel)
      texels.set(texel * options.channels + channel, 10 + 8 * corner + channel);
  }
  return with_samples(options, texels, coords);
}

void add_ramp_cases(Catalogue& catalogue, bool hardware) {
  const auto options = [&](bool linear, Address mode, bool normalized) {
    return Options{
        .linear = linear, .address = {mode}, .normalized = normalized, .hardware = hardware};
  };
  for (const bool normalized : {false, true}) {
    catalogue.add_boundary("border-half-texel", on_ramp(options(true, border, normalized),
                                                        {0.25, 3.75, -0.25, 4.25, -0.75, 4.75, 2}));
    catalogue.add_boundary("closest-zero-grad", on_ramp(options(false, clamp, normalized),
                                                        {0.25, 1.25, 1.75, 2.5, 3.75}));
    catalogue.add_boundary("last-centre", on_ramp(options(true, clamp, normalized), {3.5, 0.5}));
  }
  catalogue.add_boundary("last-centre",
                         on_ramp(options(true, mirror, true), {3.5, 0.5, -0.5, 4.5, 7.5}));
  catalogue.add_boundary("wrap-seam",
                         on_ramp(options(true, wrap, true), {0, 0.25, 3.75, 4, -0.25, 8.25}));
  catalogue.add_boundary("wrap-seam",
                         on_ramp(options(false, wrap, true), {0.25, -0.25, 3.75, 4.25, -4.25}));
  // The texture unit declines this one, and the report says so.
  catalogue.add_boundary("wrap-seam",
                         on_ramp(options(true, wrap, false), {0, 0.25, 3.75, 4, -0.25, 8.25}));

  const Options plane{.address = {border, border}, .hardware = hardware};
  catalogue.add_boundary("empty-texture",
                         with_samples(plane, Tensor::zeros(DType::f32, {0, 0, 1}), {}));
  // Here a float-to-int cast saturates, and the next texel's index then overflows.
  catalogue.add_boundary("saturating-index", with_samples(plane, uneven_texels(plane, {64, 48}),
                                                          {7e7, 3.25, 2.25, 7e7, 0x1p31, 1.25, 1.25,
                                                           0x1p31, -0x1p31, 1.25, 1.25, 2.25}));
}

}  // namespace

void add_boundary_sweeps(Catalogue& catalogue, const Options& options) {
  std::vector<int64_t> sizes{4, 3, 2};
  sizes.resize(options.dims());
  catalogue.add_boundary("texel-centres", sweep(options, sizes, whole_steps(options, -1.5)));
  catalogue.add_boundary("texel-edges", sweep(options, sizes, whole_steps(options, -1)));
  catalogue.add_boundary("size-one", sweep(options, std::vector<int64_t>(options.dims(), 1),
                                           both_signs({0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2.25})));
  catalogue.add_boundary(
      "tiny-coordinates",
      sweep(options, sizes, both_signs({0, FLT_TRUE_MIN, FLT_MIN, 0x1p-26, 0x1p-24})));
  catalogue.add_boundary("huge-coordinates",
                         sweep(options, sizes,
                               both_signs({0.25, 0x1p23, 0x1p24 + 2, 7e7, 0x1p30, 0x1p31, 0x1p32,
                                           0x1p63, 1e30, FLT_MAX})));
  catalogue.add_boundary("non-finite-coordinates",
                         sweep(options, sizes, both_signs({0.25, NAN, INFINITY})));
  catalogue.add_boundary("no-samples", with_samples(options, uneven_texels(options, sizes), {}));

  if (!is_integer(options.dtype)) return;
  // The two least signed values both decode to -1.
  const auto [least, greatest] = range_of(options.dtype);
  Case extremes = sweep(options, sizes, whole_steps(options, -0.75));
  Tensor& texels = extremes.inputs.at("texels");
  const std::array<int64_t, 7> values{least,        greatest, least + 1,       0,
                                      greatest - 1, 1,        greatest / 2 + 1};
  for (int64_t i = 0; i < texels.count(); ++i) texels.set_integer(i, values.at(i % values.size()));
  catalogue.add_boundary("integer-range", extremes);

  // The gradient is in range, but a raw integer texel times this seed is not.
  Tensor& seeds = extremes.seeds->at("out");
  for (int64_t i = 0; i < seeds.count(); ++i) seeds.set(i, i % options.channels == 0 ? 0x1p122 : 0);
  catalogue.add_boundary("large-seed", extremes);
}

void add_boundary_cases(Catalogue& catalogue) {
  add_ramp_cases(catalogue, false);
  add_ramp_cases(catalogue, true);
  for (const bool linear : {false, true}) {
    catalogue.add_boundary(
        "far-texels", far_texels({.linear = linear, .address = {clamp, clamp}}, {65536, 32769}));
    catalogue.add_boundary("far-texels", far_texels({.dtype = DType::u8,
                                                     .channels = 4,
                                                     .linear = linear,
                                                     .address = {border, border, border}},
                                                    {1025, 1024, 1027}));
  }
}

}  // namespace adjudge::properties::texture
