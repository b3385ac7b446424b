// Which properties each configuration of the spectral ops gets, and in which tier.
#include <fmt/format.h>

#include <algorithm>

#include "properties/suites/laws.hpp"
#include "properties/suites/pairwise.hpp"
#include "properties/suites/spectral/generators.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::spectral {
namespace {

constexpr Options kPlainNarrow{};
constexpr Options kPlainWide{.wide = true, .shared_grads_f64 = true};

VariantSuites<Setting> suites_of(Catalogue& catalogue, const Setting& setting,
                                 Tier tier = Tier::quick) {
  const Options& options = setting.options;
  return {catalogue,
          setting,
          {.op = std::string(options.op()), .variant = options.name(), .tier = tier}};
}

/// Each size is a new set of kernels, so one configuration keeps to one, and they differ. With
/// fewer than 16 energies, a sum could lose every fourth compensation and still pass.
Setting setting_of(const Options& options) {
  const int turn = (options.wide ? 1 : 0) + (options.pixel_weights ? 2 : 0) +
                   (options.pixel_response ? 3 : 0) + (options.bins ? 4 : 0);
  constexpr std::array<std::pair<int, int>, 5> kSizes{
      {{3, 17}, {2, 16}, {4, 16}, {2, 19}, {3, 16}}};
  const auto [materials, energies] = kSizes.at(turn % kSizes.size());
  return {options, materials, energies};
}

/// A status speaks for a whole case, so each product that a kernel watches needs a case of its own.
void add_underflow_sweeps(const VariantSuites<Setting>& suites, const char* wanted) {
  const Setting& setting = suites.options;
  const auto add = [&](const char* name, int64_t cases, auto make) {
    Property& sweep = suites.add("random", fmt::format("{}-{}", name, wanted), cases,
                                 [=](const Setting& s, Draw& draw, Random& random) {
                                   return make(s, draw, random, wanted);
                                 });
    sweep.forward = std::string_view(wanted) == "paths";
  };
  add("each-underflow", underflow_places(setting), each_underflow);
  add("barely-normal", setting.places() * (setting.materials + 2), barely_normal);
  if (setting.options.wide)
    add("barely-normal-layer", setting.places() * setting.materials, barely_normal_layer);
}

/// The suites that aim at one step of the arithmetic. Every kernel has its own copy of each.
void add_aimed_suites(const VariantSuites<Setting>& suites) {
  const Setting& setting = suites.options;
  const Options& options = setting.options;
  const auto add = [&](const char* name, int64_t cases, auto make) -> Property& {
    return suites.add("random", name, cases, make);
  };
  Property& prior = add("non-finite-prior", 2 * (setting.materials + 3), non_finite_prior);
  prior.forward = false;
  prior.needs.buffers = true;
  if (setting.energies == 0) return;
  if (options.pixel_weights || options.pixel_response) {
    Property& each = add("each-infinite-prior", 2 * setting.places(), each_infinite_prior);
    each.forward = false;
    each.needs.buffers = true;
  }
  // Three more cases are of the last pass, which the plain configurations share with the rest.
  const bool is_plain = options == kPlainNarrow || options == kPlainWide;
  add("long-rows", is_plain ? 6 : options.shared_grads_f64 ? 3 : 2, long_rows).forward = false;
  add("split-sums", 2, split_sums).forward = false;
  if (setting.energies < 64) add("cancelling", 4, cancelling);
  add("subnormal-results", setting.energies < 1000 ? 4 : 1, subnormal_results);
  if (setting.materials == 0) return;
  add("overflow", 12, overflow);
  if (options.bins) add("each-overflow", setting.places(), each_overflow);
  if (setting.energies >= 3) add("full-width", 2 * setting.places(), full_width);
  if (setting.energies >= 8) {
    add("long-spectrum", 4, long_spectrum);
    add("spaced-spectrum", 4, spaced_spectrum);
  }
  add("deep", 4, deep);
  add("exponents", 5, exponents);
  add("lone-exponent", 3 * std::ssize(kExtremeDepths), lone_exponent);
  add("hard-to-round", 4 * std::max<int64_t>(setting.places(), 4), hard_to_round);
  // An f64 result shows such errors without help.
  if (!options.wide || !options.shared_grads_f64) add("beside-opaque", 12, beside_opaque);
  if (options.wide) add("between-entries", setting.places(), between_entries);
  if (options.shared_grads_f64 && setting.energies < 64)
    add("shared-between-entries", 1, shared_between_entries).forward = false;
  add("in-range", 9, in_range);
  // Without an f64 result there is no flag to get right, only its absence.
  add("underflow", options.wide || options.shared_grads_f64 ? 64 : 8, underflow);
  if (setting.energies > 1000) return;
  if (options.wide) add_underflow_sweeps(suites, "paths");
  if (!options.shared_grads_f64) return;
  // The split sums are not specialised on the energies, and take two at a time.
  VariantSuites<Setting> pair = suites;
  pair.options.energies = 2;
  add_underflow_sweeps(pair, "coefficients");
  if (!options.pixel_weights) add_underflow_sweeps(pair, "weights");
  if (!options.pixel_response) add_underflow_sweeps(pair, "response");
}

void add_configuration(Catalogue& catalogue, const Options& options, Tier tier) {
  const VariantSuites suites = suites_of(catalogue, setting_of(options), tier);
  suites.add("random", "typical", 5, typical);
  suites.add("random", "scales", 10, scales);
  suites.add("random", "groups", 2, groups);
  suites.add("random", "non-finite", 5, non_finite);
  add_aimed_suites(suites);
  suites.add("exact", "integers", 2, integers);
  catalogue.add_laws(suites.cases_of(typical, 2), {32, 1, 48, 64, 100, 256});
  if (tier == Tier::quick) add_boundary_cases(catalogue, suites.options);
}

void add_size(Catalogue& catalogue, const Setting& setting, Tier tier) {
  suites_of(catalogue, setting, tier)
      .add("sizes", fmt::format("{}x{}", setting.materials, setting.energies), 2, typical);
}

Case all_positive(const Setting& setting, Draw& draw, Random& random) {
  const int64_t pixels = setting.energies > 8 ? 3 : draw.number() % 4 == 1 ? 600 : 7;
  return setting.styled_case(random, pixels, Style::positive);
}

/// More energies than a block has threads, so that staging goes round again.
Case narrow_block(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, draw.integer(1, 40), Style::positive);
  c.launch.block = 32;
  return c;
}

/// A size has kernels of its own, so one that the quick tier compiles gets the suites in brief.
void add_quick_size(Catalogue& catalogue, const Setting& setting) {
  Catalogue brief;
  const VariantSuites suites = suites_of(brief, setting);
  add_aimed_suites(suites);
  brief.add(laws_at_once(suites.cases_of(all_positive), 1));
  brief.properties.back().name = "laws";
  for (Property& property : brief.properties) {
    if (setting.energies > 1000) {
      if (property.name == "long-rows" || property.name == "split-sums" || property.name == "deep")
        continue;
      // The split sums would run a whole group for each energy.
      property.generate = [generate = property.generate](Draw& draw) {
        Case c = generate(draw);
        c.wants = {"paths"};
        return c;
      };
      // These go through a list, and nothing else tries the ends of this kernel's range.
      if (property.name != "lone-exponent" && property.name != "in-range")
        property.cases = std::min(property.cases, property.name == "underflow" ? 8 : 4);
    }
    property.suite = "sizes";
    property.name = fmt::format("{}x{}-{}", setting.materials, setting.energies, property.name);
    catalogue.add(std::move(property));
  }
}

/// Pixel counts around multiples of a group's lanes, and each number of groups that they allow.
void add_pixel_counts(const VariantSuites<Setting>& suites) {
  for (const int64_t pixels : {255, 256, 257, 511, 512, 513, 2049}) {
    const int64_t most_groups = (pixels + 255) / 256;
    const auto generate = [=](const Setting& setting, Draw& draw) {
      Random random(pixels);
      Case c = setting.styled_case(random, pixels, Style::positive);
      // First the launcher's own choice, which is two groups from 2049 pixels on.
      c.launch.grid = draw.number() == 0 ? 0 : most_groups + 1 - draw.number();
      return c;
    };
    const std::string name = fmt::format("{}-pixels", pixels);
    suites.add("boundary", name, std::min<int64_t>(most_groups, 3), generate).fixed = true;
  }
}

void add_realistic(Catalogue& catalogue, const Options& options) {
  const auto generate = [](const Setting& setting, Draw& /*draw*/, Random& random) {
    return realistic(setting.options, int64_t{256} * 256, random);
  };
  suites_of(catalogue, {options}, Tier::full).add("realistic", "256x256", 1, generate).fixed = true;
}

std::vector<SharedAxis> shared_axes(const Case& c) {
  const Options options = adjudge::spectral::options_of(c);
  SharedAxis pixels{.inputs = {{"paths", 1}}, .outputs = {{"out", options.bins ? 1 : 0}}};
  if (options.pixel_weights) pixels.inputs.emplace_back("weights", 1);
  if (options.pixel_response) pixels.inputs.emplace_back("response", 1);
  SharedAxis energies{.inputs = {{"coefficients", 1}, {"weights", 0}, {"response", 0}}};
  if (options.bins) energies.outputs = {{"out", 0}};
  return {pixels, energies, {.inputs = {{"paths", 0}, {"coefficients", 0}}}};
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  std::vector<Options> all;
  std::vector<std::vector<int>> rows;
  for (int bits = 0; bits < 32; ++bits) {
    const auto bit = [bits](int i) { return (bits >> i) % 2; };
    all.push_back({bit(4) == 1, bit(3) == 1, bit(2) == 1, bit(1) == 1, bit(0) == 1});
    // The mode and the type of shared gradients decide which kernels watch their range, so they
    // count as one factor.
    rows.push_back({bit(4), 2 * bit(3) + bit(0), bit(2), bit(1)});
  }
  const std::vector<size_t> quick = cover_pairs(rows);
  for (size_t i = 0; i < all.size(); ++i) {
    const Options& options = all[i];
    const bool is_plain = options == kPlainNarrow || options == kPlainWide;
    add_configuration(catalogue, options,
                      is_plain || std::ranges::count(quick, i) > 0 ? Tier::quick : Tier::full);
    if (options.wide == options.shared_grads_f64 && !is_plain)
      add_size(catalogue, {options, i % 3 == 0 ? 8 : 1, i % 3 == 1 ? 1 : 33}, Tier::full);
  }

  for (const Options& options : {kPlainNarrow, kPlainWide}) {
    const VariantSuites suites = suites_of(catalogue, setting_of(options));
    add_pixel_counts(suites);
    suites.add("random", "many-groups", 4, many_groups).forward = false;
    add_realistic(catalogue, options);
  }
  add_realistic(catalogue, {.bins = true, .pixel_response = true});
  add_size(catalogue, {kPlainNarrow, 1, 1}, Tier::quick);
  add_size(catalogue, {kPlainNarrow, 0, 2}, Tier::quick);
  add_size(catalogue, {kPlainNarrow, 3, 0}, Tier::quick);
  add_size(catalogue, {kPlainWide, 33, 2}, Tier::full);
  suites_of(catalogue, {kPlainWide, 2, 70}).add("sizes", "2x70", 1, narrow_block);
  add_far_cases(catalogue);
  constexpr Options kPerPixel{.bins = true, .pixel_weights = true, .pixel_response = true};
  // The last has too many energies for shared memory.
  for (const Setting& setting : std::initializer_list<Setting>{{kPlainNarrow, 1, 1},
                                                               {kPlainNarrow, 0, 2},
                                                               {kPlainNarrow, 3, 0},
                                                               {kPerPixel, 1, 3},
                                                               {kPlainWide, 2, 70},
                                                               {kPlainWide, 1, 2001}})
    add_quick_size(catalogue, setting);
  add_validation(catalogue);
  catalogue.shrinkers.emplace(adjudge::spectral::kSignal, shared_axes);
  catalogue.shrinkers.emplace(adjudge::spectral::kBinCounts, shared_axes);
}

}  // namespace adjudge::properties::spectral
