// The cases of texture.sample_lod. Each level is sampled as by texture.sample, whose suites hold
// the corners of that, so these aim at the levels.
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

struct Mipmapping {
  Options options;
  bool blends;

  /// A sample for each level of detail, in and around the texture.
  Case with(const std::vector<int64_t>& sizes, int64_t levels, const std::vector<double>& lod,
            Random& random) const {
    const int64_t count = std::ssize(lod);
    std::vector<double> coords(count * options.dims());
    for (double& x : coords) x = random.one_in(4) ? random.real(-1.5, 2.5) : random.real(0, 1);
    const Case plain = options.blank_case();
    return {.op = std::string(kSampleLod),
            .variant = plain.variant,
            .params = {{"filter", plain.params.text("filter")},
                       {"address", plain.params.words("address")},
                       {"mip_filter", std::string(blends ? "linear" : "closest")},
                       {"levels", levels}},
            .inputs = {{"texels", make_tensor(random, options.dtype, texels_shape(options, sizes),
                                              Style::uniform)},
                       {"coords", Tensor::of(DType::f32, {count, options.dims()}, coords)},
                       {"lod", Tensor::of(DType::f32, {count}, lod)}},
            .seeds = TensorMap{{"out", make_tensor(random, DType::f32, {count, options.channels},
                                                   Style::uniform)}}};
  }

  /// One axis has four levels, and the others run out sooner. Some are odd.
  std::vector<int64_t> sizes(Random& random) const {
    std::vector<int64_t> all(options.dims());
    for (int64_t& size : all) size = random.integer(2, 7);
    all[random.integer(0, options.dims() - 1)] = random.integer(8, 15);
    return all;
  }
};

Case typical_levels(const Mipmapping& m, Draw& draw, Random& random) {
  std::vector<double> lod(draw.integer(34, 40));
  for (double& x : lod) x = random.real(-0.5, 3.5);
  return m.with(m.sizes(random), draw.number() % 2 == 0 ? 0 : 3, lod, random);
}

/// Each whole and half level, with its neighbouring floats, and what lies beyond them all.
Case edges_of_levels(const Mipmapping& m, Random& random, int64_t levels) {
  std::vector<double> lod{-1, -1e30, 1e30, INFINITY, -INFINITY, NAN};
  for (int halves = 0; halves <= 7; ++halves) {
    for (const int steps : {-1, 0, 1})
      lod.push_back(halves == 0 ? steps * 0x1p-20 : nudge(DType::f32, halves / 2.0, steps));
  }
  return m.with(m.sizes(random), levels, lod, random);
}

void add_mipmapping(Catalogue& catalogue, const Mipmapping& m, Tier tier) {
  Random random(1);
  Case edges = edges_of_levels(m, random, 0);
  validate(edges);
  const VariantSuites<Mipmapping> suites{
      catalogue,
      m,
      {.op = edges.op, .variant = find_op(edges.op).variant_name(edges), .tier = tier}};
  catalogue.add_boundary("edges-of-levels", edges, tier);
  catalogue.add_boundary("one-level", edges_of_levels(m, random, 1), tier);
  suites.add("random", "typical", 2, typical_levels);
  catalogue.add(laws_at_once(suites.cases_of(typical_levels), 8));
}

}  // namespace

void add_mipmaps(Catalogue& catalogue) {
  using enum Address;
  // The quick tier has each dimension, and each pair of filters. The full tier has each pair for
  // all.
  const std::vector<Mipmapping> featured{
      {{DType::f32, 1, true, {wrap}, true}, true},
      {{DType::f32, 4, true, {border, mirror}, true}, true},
      {{DType::u8, 2, false, {clamp, wrap}, true}, true},
      {{DType::f16, 1, true, {mirror, clamp, border}, true}, false},
      {{DType::i16, 1, false, {border}, true}, false},
      {{DType::f32, 1, true, {clamp, wrap}, true, true}, true}};
  for (const Mipmapping& m : featured) {
    for (const int other : {0, 1, 2, 3}) {
      Mipmapping variant = m;
      variant.options.linear ^= other % 2 == 1;
      variant.blends ^= other / 2 == 1;
      add_mipmapping(catalogue, variant, other == 0 ? Tier::quick : Tier::full);
    }
  }
  catalogue.shrinkers.emplace(kSampleLod, [](const Case&) {
    return std::vector<SharedAxis>{
        {.inputs = {{"coords", 0}, {"lod", 0}}, .outputs = {{"out", 0}}}};
  });
}

}  // namespace adjudge::properties::texture
