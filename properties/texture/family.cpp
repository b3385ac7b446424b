// Which properties each configuration of texture.sample gets, and in which tier.
#include <algorithm>
#include <cmath>

#include "properties/pairwise.hpp"
#include "properties/texture/generators.hpp"

namespace adjudge::properties::texture {
namespace {

using adjudge::texture::kSample;

/// All 6,048 of them.
std::vector<Options> configurations(bool hardware) {
  std::vector<Options> all;
  for (int dims = 1; dims <= 3; ++dims) {
    for (const DType dtype : adjudge::texture::kTexelTypes) {
      for (const int channels : {1, 2, 4}) {
        // From the low bit up: normalized, two bits of address mode an axis, and the filter.
        for (int bits = 0; bits < 4 << 2 * dims; ++bits) {
          Options options{dtype, channels,      bits >> (2 * dims + 1) != 0,
                          {},    bits % 2 == 1, hardware};
          for (int axis = 0; axis < dims; ++axis)
            options.address.push_back(static_cast<Address>((bits >> (1 + 2 * axis)) % 4));
          all.push_back(options);
        }
      }
    }
  }
  return all;
}

bool can_run(const Options& options) {
  const auto repeats = [](Address mode) {
    return mode == Address::wrap || mode == Address::mirror;
  };
  return !options.hardware || options.normalized || std::ranges::none_of(options.address, repeats);
}

/// The quick tier's configurations. Dimension and filter pick the code path, so they count as one
/// factor: each path then meets every dtype, channel count and address mode on every axis.
std::vector<bool> choose_quick(const std::vector<Options>& all) {
  std::vector<std::vector<int>> rows;
  std::vector<size_t> sources;
  for (size_t i = 0; i < all.size(); ++i) {
    const Options& options = all[i];
    if (!can_run(options)) continue;
    std::vector<int> row{2 * options.dims() + (options.linear ? 1 : 0),
                         static_cast<int>(options.dtype), options.channels,
                         options.normalized ? 1 : 0};
    for (int axis = 0; axis < 3; ++axis)
      row.push_back(static_cast<int>(options.address[std::min(axis, options.dims() - 1)]));
    rows.push_back(row);
    sources.push_back(i);
  }
  std::vector<bool> quick(all.size());
  for (const size_t row : cover_pairs(rows)) quick[sources[row]] = true;
  // The plainest linear configurations show errors best, so they always run.
  for (size_t i = 0; i < all.size(); ++i) {
    const Options& options = all[i];
    const bool one_mode =
        std::ranges::count(options.address, options.normalized ? Address::wrap : Address::border) ==
        options.dims();
    if (options.dtype == DType::f32 && options.channels == 1 && options.linear && one_mode)
      quick[i] = true;
  }
  return quick;
}

void add_configuration(Catalogue& catalogue, const Options& options, bool quick) {
  const std::string variant = options.name();
  const auto property = [&](const char* suite, const char* name, int cases,
                            Case (*generator)(const Options&, Draw&)) {
    return Property{
        .op = std::string(kSample),
        .variant = variant,
        .suite = suite,
        .name = name,
        .tier = quick ? Tier::quick : Tier::full,
        .cases = cases,
        .generate = [options, generator](Draw& draw) { return generator(options, draw); }};
  };
  catalogue.add(property("random", "typical", quick ? 6 : 2, typical));
  if (!quick) return;
  catalogue.add(property("random", "edges", 4, edges));
  catalogue.add(property("random", "spikes", 2, spikes));
  catalogue.add(property("random", "scales", 6, scales));
  catalogue.add(property("random", "crowded", 3, crowded));
  catalogue.add(property("random", "long-axis", options.dims(), long_axis));
  catalogue.add(property("random", "far", 4, far));
  catalogue.add(property("random", "non-finite", 3, non_finite));
  catalogue.add(property("exact", "dyadic", 4, dyadic));
  catalogue.add_laws(property("", "", 2, typical), {32, 1, 48, 64, 100, 256, 512});
  add_boundary_sweeps(catalogue, options);
}

/// Cutting texels off the start of an axis moves the samples with them.
std::vector<SharedAxis> shared_axes(const Case& failing) {
  const int dims = failing.input("texels").rank() - 1;
  std::vector<SharedAxis> axes{{.inputs = {{"coords", 0}}, .outputs = {{"out", 0}}}};
  for (const bool wrap_around : {false, true}) {
    for (int axis = 0; axis < dims; ++axis) {
      const auto follow = [=](Case& c, Range kept, int64_t extent) {
        const Options options = adjudge::texture::options_of(c);
        const int64_t size = kept.end - kept.begin;
        Tensor& coords = c.inputs.at("coords");
        for (int64_t i = axis; i < coords.count(); i += dims) {
          const double x = coords.at(i) * static_cast<double>(options.normalized ? extent : 1) -
                           static_cast<double>(kept.begin);
          // The second try keeps only the place within a texel, for samples that were periods away.
          coords.set(i, coordinate_of(options, wrap_around ? x - std::floor(x) : x, size));
        }
      };
      axes.push_back({.inputs = {{"texels", dims - 1 - axis}}, .adjust = follow});
    }
  }
  return axes;
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  add_boundary_cases(catalogue);
  for (const bool hardware : {false, true}) {
    const std::vector<Options> all = configurations(hardware);
    const std::vector<bool> quick = choose_quick(all);
    for (size_t i = 0; i < all.size(); ++i) add_configuration(catalogue, all[i], quick[i]);
  }
  catalogue.shrinkers.emplace(kSample, shared_axes);
}

}  // namespace adjudge::properties::texture
