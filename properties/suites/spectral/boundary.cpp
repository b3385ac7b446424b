// The named, fixed cases of spectral.signal and spectral.bin_counts.
#include <cfloat>
#include <cmath>

#include "properties/suites/spectral/generators.hpp"

namespace adjudge::properties::spectral {
namespace {

Case positive_case(const Setting& setting, int64_t pixels) {
  Random random(pixels);
  return setting.styled_case(random, pixels, Style::positive);
}

/// One pixel for each depth, which all its energies have exactly.
Case at_depths(const Setting& setting, const std::vector<double>& depths) {
  Case c = positive_case(setting, std::ssize(depths));
  fill(factor(c, "coefficients"), 1);
  fill(factor(c, "paths"), 0);
  for (int64_t pixel = 0; pixel < std::ssize(depths); ++pixel)
    factor(c, "paths").set(pixel, depths[pixel]);
  return c;
}

Case with_factors(Case c, double weight, double response) {
  fill(factor(c, "weights"), weight);
  fill(factor(c, "response"), response);
  return c;
}

/// Depths that no f32 holds, whatever the type of the paths.
Case near_depth(const Setting& setting, double depth) {
  Case c = positive_case(setting, 8);
  for (int64_t pixel = 0; pixel < 8; ++pixel) set_depth(c, pixel, depth);
  return c;
}

Case thirty_decades(const Setting& setting) {
  Case c = positive_case(setting, 4);
  for (int64_t k = 0; k < setting.energies; ++k) {
    const double decades =
        30.0 * static_cast<double>(k) / static_cast<double>(setting.energies - 1);
    for (int64_t pixel = 0; pixel < 4; ++pixel)
      set_factor(c, "weights", k, pixel, std::pow(10, 15 - decades));
  }
  return c;
}

/// Equal pixels, whose seeds cancel but for the last. They meet in a warp, across warps and in a
/// lane's own sum.
Case cancelling_seeds(const Setting& setting) {
  constexpr int64_t kPixels = 290;
  Case c = with_factors(at_depths(setting, std::vector<double>(kPixels, 1.5)), 3, 0.75);
  fill(factor(c, "seed"), 0);
  for (int64_t k = 0; k < setting.energies; ++k) {
    for (const auto& [first, second] : {std::pair{0, 1}, {2, 40}, {3, 259}}) {
      set_factor(c, "seed", k, first, 0x1p20 + first);
      set_factor(c, "seed", k, second, -0x1p20 - first);
    }
    set_factor(c, "seed", k, kPixels - 1, 1);
  }
  return c;
}

/// `count` pixels of lazy tensors. Only those in the windows have seeds, so only they add to the
/// shared gradients.
Case far_case(const Setting& setting, int64_t count, const std::vector<Range>& windows) {
  Case c = setting.blank_case(count, [&](DType dtype, const Shape& shape) {
    return shape.back() == count
               ? Tensor::lazy(dtype, shape, 0.5)
               : Tensor::of(dtype, shape, std::vector<double>(count_of(shape), 0.75));
  });
  Tensor& seed = factor(c, "seed");
  seed = Tensor::lazy(seed.dtype(), seed.shape());
  Random random(count);
  for (const char* name : {"paths", "weights", "response", "seed"}) {
    Tensor& tensor = factor(c, name);
    for (int64_t first = 0; tensor.is_lazy() && first < tensor.count(); first += count) {
      for (const Range& window : windows) {
        for (int64_t pixel = window.begin; pixel < window.end; ++pixel)
          tensor.set(first + pixel, random.real(0.5, 2));
      }
    }
  }
  c.launch.windows = windows;
  // Each block strides a few hundred times at most, and the last pass stays short.
  c.launch.grid = 1 << 15;
  return c;
}

}  // namespace

void add_boundary_cases(Catalogue& catalogue, const Setting& setting) {
  const auto add = [&](const std::string& name, Case c) {
    catalogue.add_boundary(name, std::move(c));
  };
  add("depth-0", at_depths(setting, {0, -0.0}));
  add("tiny-depths", at_depths(setting, {0x1p-24, 0x1p-53, 0x1p-60, -0x1p-54, 0x1p-149}));
  add("depth-50", near_depth(setting, 50));
  // exp(-depth) is subnormal from 708.4 and 0 from 745.14. Each case keeps one ordinary pixel.
  add("last-normal-transmission", with_factors(at_depths(setting, {1, 700, 704}), 0x1p30, 0x1p30));
  add("subnormal-transmission", at_depths(setting, {1, 708.5, 720, 744}));
  // Large factors bring these terms back into range, but not the bits that were lost.
  add("lifted-from-735", with_factors(at_depths(setting, {200, 735}), 0x1p127, 0x1p127));
  add("lifted-from-745", with_factors(at_depths(setting, {200, 745}), 0x1p127, 0x1p127));
  add("zero-transmission", at_depths(setting, {1, 746, 1e4, FLT_MAX}));
  add("underflowing-product", with_factors(at_depths(setting, {1, 650}), 0x1p-149, 0x1p-40));
  // An f32 result is subnormal from a depth of 87.3, and 0 from 104.
  add("f32-underflow", at_depths(setting, {1, 86, 88, 100, 103, 105}));
  add("f32-overflow", with_factors(at_depths(setting, {0, 100}), FLT_MAX, 16));
  add("30-decades", thirty_decades(setting));
  add("cancelling-seeds", cancelling_seeds(setting));
  add("no-pixels", positive_case(setting, 0));
}

void add_far_case(Catalogue& catalogue, const char* name, const Case& c, Tier tier) {
  Property property = property_of_case(name, c);
  property.suite = "boundary";
  property.tier = tier;
  property.needs = {.buffers = true, .launch = true};
  catalogue.add(std::move(property));
}

void add_far_cases(Catalogue& catalogue) {
  constexpr int64_t k2To31 = int64_t{1} << 31;
  const auto last = [](int64_t count) { return std::vector<Range>{{count - 3, count}}; };
  // The last stride starts below 2^31 and ends beyond it.
  add_far_case(catalogue, "2^31-1-pixels", far_case({{}, 1, 1}, k2To31 - 1, last(k2To31 - 1)));
  // Few enough pixels for 32 bits, but not the elements or bytes of their rows.
  const int64_t long_row = k2To31 / 2 + 77;
  add_far_case(catalogue, "far-rows",
               far_case({{.bins = true, .pixel_weights = true, .pixel_response = true}, 1, 3},
                        long_row, last(long_row)));
  const int64_t beyond = 2 * k2To31 + 300;
  add_far_case(catalogue, "2^32+300-pixels",
               far_case({{.wide = true, .shared_grads_f64 = true}, 2, 1}, beyond,
                        {{0, 2}, {k2To31 - 1, k2To31 + 1}, {beyond - 2, beyond}}),
               Tier::full);
}

}  // namespace adjudge::properties::spectral
