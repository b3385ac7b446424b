// Which properties each configuration of texture.sample gets, and in which tier.
#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "properties/suites/laws.hpp"
#include "properties/suites/pairwise.hpp"
#include "properties/suites/texture/generators.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::texture {
namespace {

using adjudge::texture::kSample;
using adjudge::texture::repeats;

VariantSuites<Options> suites_of(Catalogue& catalogue, const Options& options,
                                 Tier tier = Tier::quick) {
  return {
      catalogue, options, {.op = std::string(kSample), .variant = options.name(), .tier = tier}};
}

/// Plain calls of `linear` have kernels of their own, and an aimed suite must reach both kinds.
void add_in_both_forms(const VariantSuites<Options>& suites, const char* name, int cases,
                       auto generate) {
  constexpr int kWarp = 32;
  suites.catalogue.add(in_general_form(suites.add("random", name, cases, generate), kWarp));
}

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
    // So do the kernels of the named cases, which those alone would hardly test.
    const bool flat = options.dims() == 2 && options.dtype == DType::f32 && options.channels == 1;
    const bool deep = options.dims() == 3 && options.dtype == DType::u8 && options.channels == 4;
    const bool line = options.dims() == 1 && options.dtype == DType::f32 && options.channels == 1;
    if ((line || flat || deep) && one_mode && !options.normalized && !options.hardware)
      quick[i] = true;
  }
  return quick;
}

/// The compiler gives each kernel its own copy of each address mode for each axis, and one
/// configuration runs a quarter of that. These four run it all.
void add_address_modes(Catalogue& catalogue, Options options) {
  for (int first = 0; first < 4; ++first) {
    for (int axis = 0; axis < options.dims(); ++axis)
      options.address[axis] = static_cast<Address>((first + axis) % 4);
    // Unnormalized positions are exact, but the texture unit cannot repeat them.
    options.normalized = false;
    options.normalized = !can_run(options);
    const VariantSuites suites = suites_of(catalogue, options);
    if (options.linear) {
      add_in_both_forms(suites, "every-cell", 1, every_cell);
      continue;
    }
    suites.add("random", "every-cell", 1, every_cell);
    suites.add("random", "past-int", 1, past_int);
    if (!options.normalized) continue;
    // Nothing is documented of the texture unit that far out, and the adjoint does not use it.
    suites.add("random", "past-int-normalized", options.dims(), past_int_normalized).forward =
        false;
  }
}

void add_configuration(Catalogue& catalogue, const Options& options, bool quick) {
  const VariantSuites suites = suites_of(catalogue, options, quick ? Tier::quick : Tier::full);
  suites.add("random", "typical", quick ? 5 : 2, typical);
  if (!quick) return;
  add_in_both_forms(suites, "edges", 4, edges);
  add_in_both_forms(suites, "spikes", 2, spikes);
  add_in_both_forms(suites, "neighbours", 2, neighbours);
  if (options.dtype == DType::i8 || options.dtype == DType::i16)
    add_in_both_forms(suites, "least-texels", 1, least_texels);
  suites.add("random", "scales", 4, scales);
  suites.add("random", "crowded", 3, crowded);
  add_in_both_forms(suites, "long-axis", options.dims(), long_axis);
  suites.add("random", "far", 4, far);
  add_in_both_forms(suites, "non-finite", 3, non_finite);
  suites.add("exact", "dyadic", 4, dyadic);
  if (options.linear) catalogue.add(laws_at_once(suites.cases_of(typical), 32));
  catalogue.add_laws(suites.cases_of(typical, 2), {32, 1, 48, 64, 100, 256, 512});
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
  add_mipmaps(catalogue);
  for (const bool hardware : {false, true}) {
    const std::vector<Options> all = configurations(hardware);
    const std::vector<bool> quick = choose_quick(all);
    std::set<std::tuple<int, DType, int, bool>> kernels;
    for (size_t i = 0; i < all.size(); ++i) {
      const Options& options = all[i];
      add_configuration(catalogue, options, quick[i]);
      // The texture unit decodes texels itself, so its kernels serve every dtype.
      const DType dtype = hardware ? DType::f32 : options.dtype;
      if (quick[i] &&
          kernels.emplace(options.dims(), dtype, options.channels, options.linear).second)
        add_address_modes(catalogue, options);
    }
  }
  catalogue.shrinkers.emplace(kSample, shared_axes);
  catalogue.in_depth.emplace(kSample, [](Catalogue& deeper, const std::string& variant) {
    for (const bool hardware : {false, true}) {
      for (const Options& options : configurations(hardware)) {
        if (options.name() != variant) continue;
        add_configuration(deeper, options, true);
        suites_of(deeper, options).add("random", "every-cell", 1, every_cell);
        suites_of(deeper, options).add("random", "past-int", 1, past_int);
      }
    }
  });
}

}  // namespace adjudge::properties::texture
