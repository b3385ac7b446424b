// The cases of texture.sample_lod.
#include <cmath>

#include "core/ops/op.hpp"
#include "core/ops/texture/mipmap.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/laws.hpp"
#include "properties/suites/texture/generators.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::texture {
namespace {

using adjudge::texture::kSampleLod;

/// From a case of texture.sample.
Case with_levels(Case c, bool blends, int64_t levels, const std::vector<double>& lod) {
  c.op = kSampleLod;
  c.params = {{"filter", c.params.text("filter")},
              {"address", c.params.words("address")},
              {"mip_filter", std::string(blends ? "linear" : "closest")},
              {"levels", levels}};
  c.inputs["lod"] = Tensor::of(DType::f32, {std::ssize(lod)}, lod);
  return c;
}

/// Four turns give each axis each address mode.
Options in_turn(Options options, int64_t turn) {
  for (Address& mode : options.address) mode = static_cast<Address>(turn++ % 4);
  return options;
}

/// Samples in and around a texture. One axis has four levels, and the others run out sooner.
Case on_four_levels(const Options& options, int64_t count, Random& random) {
  std::vector<int64_t> sizes(options.dims());
  for (int64_t& size : sizes) size = random.integer(2, 7);
  sizes[random.integer(0, options.dims() - 1)] = random.integer(8, 15);
  std::vector<double> coords(count * options.dims());
  for (double& x : coords) x = random.one_in(4) ? random.real(-1.5, 2.5) : random.real(0, 1);
  Case c = options.blank_case();
  c.inputs["texels"] =
      make_tensor(random, options.dtype, texels_shape(options, sizes), Style::uniform);
  c.inputs["coords"] = Tensor::of(DType::f32, {count, options.dims()}, coords);
  c.seeds = {{"out", make_tensor(random, DType::f32, {count, options.channels}, Style::uniform)}};
  return c;
}

Case typical_levels(const Options& options, Draw& draw, Random& random) {
  std::vector<double> lod(draw.integer(34, 40));
  for (double& x : lod) x = random.real(-0.5, 3.5);
  return with_levels(on_four_levels(in_turn(options, draw.number()), std::ssize(lod), random),
                     draw.number() % 4 != 3, draw.number() % 2 == 0 ? 0 : 3, lod);
}

/// Each whole and half level, with its neighbouring floats, and what lies beyond them all.
Case edges_of_levels(const Options& options, bool blends, int64_t levels) {
  std::vector<double> lod{-1, -1e30, 1e30, INFINITY, -INFINITY};
  for (int halves = 0; halves <= 7; ++halves) {
    for (const int steps : {-1, 0, 1})
      lod.push_back(halves == 0 ? steps * 0x1p-20 : nudge(DType::f32, halves / 2.0, steps));
  }
  Random random(1);
  return with_levels(on_four_levels(options, std::ssize(lod), random), blends, levels, lod);
}

/// These kernels have their own copy of each address mode's paths.
Case between_two_levels(const Case& plain) {
  return with_levels(plain, true, 2, std::vector(plain.input("coords").extent(0), 0.25));
}

void add_mipmapping(Catalogue& catalogue, const Options& options, Tier tier) {
  Case blended = edges_of_levels(options, true, 0);
  validate(blended);
  const VariantSuites<Options> suites{
      catalogue,
      options,
      {.op = blended.op, .variant = find_op(blended.op).variant_name(blended), .tier = tier}};
  catalogue.add_boundary("between-levels", blended, tier);
  catalogue.add_boundary("closest-level", edges_of_levels(options, false, 0), tier);
  catalogue.add_boundary("one-level", edges_of_levels(options, true, 1), tier);
  Random random(1);
  catalogue.add_boundary(
      "nan-level", with_levels(on_four_levels(options, 2, random), true, 0, {NAN, 0.5}), tier);
  suites.add("random", "typical", 4, typical_levels);
  suites.add("random", "every-cell", 4, [](const Options& o, Draw& draw) {
    return between_two_levels(every_cell(in_turn(o, draw.number()), draw));
  });
  if (!options.linear) {
    suites.add("random", "past-int", 4, [](const Options& o, Draw& draw, Random& random) {
      return between_two_levels(past_int_normalized(in_turn(o, draw.number()), draw, random));
    });
  }
  catalogue.add(laws_at_once(suites.cases_of(typical_levels), 8));
}

}  // namespace

void add_mipmaps(Catalogue& catalogue) {
  using enum Address;
  // The full tier adds the other filter of each.
  for (Options options : std::vector<Options>{{DType::f32, 1, true, {wrap}, true},
                                              {DType::f32, 4, true, {border, mirror}, true},
                                              {DType::u8, 2, false, {clamp, wrap}, true},
                                              {DType::f16, 1, true, {mirror, clamp, border}, true},
                                              {DType::f32, 1, true, {clamp, wrap}, true, true}}) {
    add_mipmapping(catalogue, options, Tier::quick);
    options.linear = !options.linear;
    add_mipmapping(catalogue, options, Tier::full);
  }
  catalogue.shrinkers.emplace(kSampleLod, [](const Case&) {
    return std::vector<SharedAxis>{
        {.inputs = {{"coords", 0}, {"lod", 0}}, .outputs = {{"out", 0}}}};
  });
}

}  // namespace adjudge::properties::texture
