// Which properties each configuration of the spectral ops gets, and in which tier.
#include <fmt/format.h>

#include <algorithm>

#include "properties/suites/laws.hpp"
#include "properties/suites/pairwise.hpp"
#include "properties/suites/spectral/generators.hpp"

namespace adjudge::properties::spectral {
namespace {

constexpr Options kPlainNarrow{};
constexpr Options kPlainWide{.wide = true, .shared_grads_f64 = true};

Property property_of(const Options& options, const char* suite, const std::string& name, int cases,
                     Tier tier, Generator generate) {
  return {.op = std::string(options.op()),
          .variant = options.name(),
          .suite = suite,
          .name = name,
          .tier = tier,
          .cases = cases,
          .generate = std::move(generate)};
}

Property property_of(const Setting& setting, const char* suite, const std::string& name, int cases,
                     Tier tier, Case (*generator)(const Setting&, Draw&)) {
  return property_of(setting.options, suite, name, cases, tier,
                     [setting, generator](Draw& draw) { return generator(setting, draw); });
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

using Make = Case (*)(const Setting&, Draw&);

/// A status speaks for a whole case, so each product that a kernel watches needs a case of its own.
void add_underflow_sweeps(std::vector<Property>& suites, const Setting& setting, const char* wanted,
                          Tier tier) {
  const auto add = [&](const char* name, int64_t cases, auto make) {
    suites.push_back(property_of(setting.options, "random", fmt::format("{}-{}", name, wanted),
                                 static_cast<int>(cases), tier,
                                 [=](Draw& draw) { return make(setting, draw, wanted); }));
    suites.back().forward = std::string_view(wanted) == "paths";
  };
  add("each-underflow", underflow_places(setting), each_underflow);
  add("barely-normal", setting.places() * (setting.materials + 2), barely_normal);
  if (setting.options.wide)
    add("barely-normal-layer", setting.places() * setting.materials, barely_normal_layer);
}

/// The suites that aim at one step of the arithmetic. Every kernel has its own copy of each.
std::vector<Property> aimed_suites(const Setting& setting, Tier tier) {
  const Options& options = setting.options;
  std::vector<Property> suites;
  const auto add = [&](const char* name, int64_t cases, Make make) -> Property& {
    return suites.emplace_back(
        property_of(setting, "random", name, static_cast<int>(cases), tier, make));
  };
  Property& prior = add("non-finite-prior", 2 * (setting.materials + 3), non_finite_prior);
  prior.forward = false;
  prior.needs.buffers = true;
  if (setting.energies == 0) return suites;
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
  if (setting.materials == 0) return suites;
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
  if (setting.energies > 1000) return suites;
  if (options.wide) add_underflow_sweeps(suites, setting, "paths", tier);
  if (!options.shared_grads_f64) return suites;
  // The split sums are not specialised on the energies, and take two at a time.
  const Setting pair{options, setting.materials, 2};
  add_underflow_sweeps(suites, pair, "coefficients", tier);
  if (!options.pixel_weights) add_underflow_sweeps(suites, pair, "weights", tier);
  if (!options.pixel_response) add_underflow_sweeps(suites, pair, "response", tier);
  return suites;
}

void add_configuration(Catalogue& catalogue, const Options& options, Tier tier) {
  const Setting setting = setting_of(options);
  const auto random = [&](const char* name, int cases, Case (*generator)(const Setting&, Draw&)) {
    return property_of(setting, "random", name, cases, tier, generator);
  };
  catalogue.add(random("typical", 5, typical));
  catalogue.add(random("scales", 10, scales));
  catalogue.add(random("groups", 2, groups));
  catalogue.add(random("non-finite", 5, non_finite));
  for (Property& property : aimed_suites(setting, tier)) catalogue.add(std::move(property));
  catalogue.add(property_of(setting, "exact", "integers", 2, tier, integers));
  catalogue.add_laws(property_of(setting, "", "", 2, tier, typical), {32, 1, 48, 64, 100, 256});
  if (tier == Tier::quick) add_boundary_cases(catalogue, setting);
}

void add_size(Catalogue& catalogue, const Setting& setting, Tier tier) {
  catalogue.add(property_of(setting, "sizes",
                            fmt::format("{}x{}", setting.materials, setting.energies), 2, tier,
                            typical));
}

/// A size has kernels of its own, so one that the quick tier compiles gets the suites in brief.
void add_quick_size(Catalogue& catalogue, const Setting& setting) {
  const auto positive = [setting](Draw& draw) {
    Random random = draw.stream();
    const int64_t pixels = setting.energies > 8 ? 3 : draw.number() % 4 == 1 ? 600 : 7;
    return setting.styled_case(random, pixels, Style::positive);
  };
  std::vector<Property> suites = aimed_suites(setting, Tier::quick);
  suites.push_back(laws_at_once(property_of(setting.options, "", "", 0, Tier::quick, positive), 1));
  suites.back().name = "laws";
  for (Property& property : suites) {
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
void add_pixel_counts(Catalogue& catalogue, const Options& options) {
  for (const int64_t pixels : {255, 256, 257, 511, 512, 513, 2049}) {
    Property property = property_of(
        options, "boundary", fmt::format("{}-pixels", pixels),
        static_cast<int>(std::min<int64_t>((pixels + 255) / 256, 3)), Tier::quick,
        [options, pixels](Draw& draw) {
          Random random(pixels);
          Case c = setting_of(options).styled_case(random, pixels, Style::positive);
          // First the launcher's own choice, which is two groups from 2049 pixels on.
          c.launch.grid = draw.number() == 0 ? 0 : (pixels + 255) / 256 + 1 - draw.number();
          return c;
        });
    property.fixed = true;
    catalogue.add(std::move(property));
  }
}

void add_realistic(Catalogue& catalogue, const Options& options) {
  Property property =
      property_of(options, "realistic", "256x256", 1, Tier::full, [options](Draw& draw) {
        Random random = draw.stream();
        return realistic(options, int64_t{256} * 256, random);
      });
  property.fixed = true;
  catalogue.add(std::move(property));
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
    add_pixel_counts(catalogue, options);
    Property last_pass =
        property_of(setting_of(options), "random", "many-groups", 4, Tier::quick, many_groups);
    last_pass.forward = false;
    catalogue.add(std::move(last_pass));
    add_realistic(catalogue, options);
  }
  add_realistic(catalogue, {.bins = true, .pixel_response = true});
  add_size(catalogue, {kPlainNarrow, 1, 1}, Tier::quick);
  add_size(catalogue, {kPlainNarrow, 0, 2}, Tier::quick);
  add_size(catalogue, {kPlainNarrow, 3, 0}, Tier::quick);
  add_size(catalogue, {kPlainWide, 33, 2}, Tier::full);
  // More energies than a block has threads, so that staging goes round again.
  Property many_energies = property_of(kPlainWide, "sizes", "2x70", 1, Tier::quick, [](Draw& draw) {
    Random random = draw.stream();
    Case c = Setting{kPlainWide, 2, 70}.styled_case(random, draw.integer(1, 40), Style::positive);
    c.launch.block = 32;
    return c;
  });
  catalogue.add(std::move(many_energies));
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
