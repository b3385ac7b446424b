// The generated cases of tile.matmul, and which configuration gets them in which tier.
#include <algorithm>
#include <cmath>

#include "properties/suites/laws.hpp"
#include "properties/suites/tile/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

using enum DType;

/// Case number n leaves out what the bits of n say, so four cases try every form.
void choose_form(Case& c, const ProductTypes& types, int64_t number) {
  if (number % 2 == 1) c.inputs.erase(number % 4 == 1 ? "alpha" : "beta");
  if (number % 4 != 2) return;
  // Only `c` can ask for an output of another type than the operands'.
  if (types.out != promoted(types.a, types.b)) return set_scalar(c, "beta", 0);
  c.inputs.erase("c");
  c.inputs.erase("beta");
}

void choose_launch(Case& c, Draw& draw) {
  c.launch.block = draw_block(draw);
  c.params.set("steps", draw.pick<int64_t>({1, 1, 2, 3, 5}));
}

Case typical(const ProductTypes& types, Draw& draw, Random& random) {
  const Extents extents{draw.integer(1, 3), draw.integer(1, 12), draw.integer(1, 12),
                        draw.integer(1, 12)};
  Case c = product_case(types, extents, draw.pick(kOrdinaryStyles), random);
  choose_form(c, types, draw.number());
  choose_launch(c, draw);
  return c;
}

/// Every input is present, for the laws.
Case small(const ProductTypes& types, Draw& draw, Random& random) {
  const Extents extents{draw.integer(2, 4), draw.integer(1, 5), draw.integer(1, 5),
                        draw.integer(1, 9)};
  Case c = product_case(types, extents, draw.pick({Style::uniform, Style::positive}), random);
  c.params.set("steps", draw.integer(1, 2));
  return c;
}

/// Sums of one or two terms, whose bounds are a few roundings wide.
Case short_sums(const ProductTypes& types, Draw& draw, Random& random) {
  const int64_t most = 1 + draw.number() % 2;
  const Extents extents{draw.number() % 4 < 2 ? 1 : 6, draw.integer(1, most), draw.integer(1, most),
                        most};
  return product_case(types, extents, Style::positive, random);
}

/// K in each octave from 64 to 2048 in turn.
Case long_sums(const ProductTypes& types, Draw& draw, Random& random) {
  const int64_t least = int64_t{64} << draw.number() % 5;
  const Extents extents{1, draw.integer(1, 2), 1, draw.integer(least + 1, 2 * least)};
  Case c = product_case(types, extents, draw.pick({Style::positive, Style::uniform}), random);
  choose_launch(c, draw);
  return c;
}

/// Each extent in turn passes two warps' patches. The others are around one: whole, or one off.
Extents around_patches(Draw& draw) {
  const auto extent = [&](int64_t turn) {
    if (draw.number() % 3 == turn) return draw.pick<int64_t>({33, 40, 48, 49, 64, 65});
    return draw.number() % 2 == 0 ? draw.pick<int64_t>({16, 24, 32})
                                  : draw.pick<int64_t>({9, 15, 17, 19});
  };
  return {1, extent(0), extent(1), extent(2)};
}

/// Whole patches at the launcher's own block size may have a kernel for each shape, which one case
/// would hardly test. `whole_patches` is for those.
void choose_general_launch(Case& c, Draw& draw) {
  choose_launch(c, draw);
  if (c.launch.block == 0 && c.input("b").count() % 256 == 0) c.launch.block = 128;
}

Case patches(const ProductTypes& types, Draw& draw, Random& random) {
  Case c =
      product_case(types, around_patches(draw), draw.pick({Style::uniform, Style::sparse}), random);
  choose_general_launch(c, draw);
  return c;
}

/// Inexact data in every register of a patch, in the product and in both of its adjoint's. Each sum
/// ends in part of a chunk. The later cases have a slice that starts in one, two rows of patches in
/// b's gradient, and alpha's gradient without a's.
Case full_patches(const ProductTypes& types, Draw& draw, Random& random) {
  constexpr std::array<Extents, 4> kExtents{
      {{1, 35, 19, 27}, {1, 27, 15, 13}, {1, 3, 19, 35}, {1, 27, 3, 15}}};
  const int64_t turn = draw.number() % 4;
  Case c = product_case(types, kExtents.at(turn), Style::uniform, random);
  c.params.set("steps", int64_t{turn == 1 ? 2 : 1});
  c.launch.block = std::array{100, 32, 33, 32}.at(turn);
  for (const char* name : {"a", "b", "c"})
    c.initial_grads[name] =
        make_tensor(random, c.input(name).dtype(), c.input(name).shape(), Style::uniform);
  if (turn == 3) c.wants = {"alpha"};
  return c;
}

/// One of the three products in turn fills a patch with sums of a chunk and one term more, whose
/// bounds are tight. Rounding to 16 bits hides an error more often than not, so such results get
/// many matrices. The last case has one, or the bound of alpha's gradient would be wide.
Case thin_patches(const ProductTypes& types, Draw& draw, Random& random) {
  const int64_t depth = 1 + std::max<int64_t>(16 / size_of(types.accumulator()), 1);
  const auto batches = [](DType result) { return size_of(scalar_type(result)) == 2 ? 8 : 1; };
  const std::array<Extents, 4> extents{{{batches(types.out), 32, 16, depth},
                                        {batches(types.a), 32, depth, 16},
                                        {batches(types.b), depth, 16, 32},
                                        {1, 32, 1, 16}}};
  const int64_t turn = draw.number() % 4;
  Case c =
      product_case(types, extents.at(turn), turn == 3 ? Style::positive : Style::uniform, random);
  c.wants = {std::array{"c", "a", "b", "alpha"}.at(turn)};
  return c;
}

/// Slices of whole fragments and a shorter last one, in rows that can move as chunks.
Case slices(const ProductTypes& types, Draw& draw, Random& random) {
  const bool whole = draw.number() % 2 == 0;
  Case c = product_case(types, {1, 17, 17, whole ? 47 : 33}, Style::small_integers, random);
  c.params.set("steps", int64_t{whole ? 3 : 2});
  c.launch.schedule = draw.integer(1, 1 << 20);
  return misaligned(c, 0);
}

/// More chunks than threads, in rows whose length divides neither the block nor a warp.
Case many_chunks(const ProductTypes& types, Draw& /*draw*/, Random& random) {
  Case c = product_case(types, {1, 14, 27, 27}, Style::small_integers, random);
  c.launch.block = 34;
  return misaligned(c, 0);
}

/// Each extent in turn is 0.
Case empty(const ProductTypes& types, Draw& draw, Random& random) {
  const auto extent = [&](int64_t turn) { return draw.number() % 4 == turn ? 0 : 3; };
  return product_case(types, {extent(3), extent(0), extent(1), extent(2)}, Style::small_integers,
                      random);
}

Case aligned_or_not(const ProductTypes& types, Draw& draw, Random& random) {
  return misaligned(product_case(types, {2, 3, 9, 9}, Style::uniform, random), draw.number());
}

Case integers(const ProductTypes& types, Draw& draw, Random& random) {
  Case c = product_case(types, around_patches(draw), Style::small_integers, random);
  choose_form(c, types, draw.integer(0, 3));
  choose_general_launch(c, draw);
  return c;
}

/// Several matrices a block, in rows long enough for asynchronous copies, and in every layout.
Case layouts(const ProductTypes& types, Draw& draw, Random& random) {
  const auto extent = [&] { return draw.pick<int64_t>({8, 9, 11, 16}); };
  Case c = product_case(types, {2, draw.integer(2, 5), extent(), extent()}, Style::small_integers,
                        random);
  for (TensorMap* tensors : {&c.inputs, &*c.seeds}) {
    for (auto& [name, tensor] : *tensors) {
      if (tensor.rank() != 3) continue;
      const int64_t layout = draw.number() % 2 == 0 ? 0 : random.integer(0, 2);
      tensor = layout == 0   ? padded_view(tensor)
               : layout == 1 ? transposed_view(tensor)
                             : make_view(random, tensor);
    }
  }
  c.launch = {.block = draw.pick(kBlocks), .grid = 1};
  return c;
}

Case scales(const ProductTypes& types, Draw& draw, Random& random) {
  const Extents extents{draw.integer(1, 3), draw.integer(1, 4), draw.integer(1, 4),
                        draw.integer(1, 4)};
  Case c = product_case(types, extents, Style::uniform, random);
  for (TensorMap* tensors : {&c.inputs, &*c.seeds}) {
    for (auto& [name, tensor] : *tensors) {
      if (!draw.one_in(3)) continue;
      tensor = make_tensor(random, tensor.dtype(), tensor.shape(),
                           draw.pick({Style::scaled, Style::extremes}));
    }
  }
  return c;
}

Case non_finite(const ProductTypes& types, Draw& draw, Random& random) {
  const Extents extents{2, draw.integer(2, 6), draw.integer(2, 6), draw.integer(1, 4)};
  Case c = product_case(types, extents, Style::uniform, random);
  const auto spoil = [&](Tensor& tensor) {
    tensor = make_tensor(random, tensor.dtype(), tensor.shape(), Style::non_finite);
    tensor.set(0, NAN);
  };
  spoil(c.inputs.at(draw.number() % 2 == 0 ? "c" : draw.pick({"a", "b"})));
  if (draw.number() % 4 != 2) spoil(c.seeds->at("out"));
  if (draw.number() % 4 == 0 || draw.one_in(3)) set_scalar(c, "beta", 0);
  return c;
}

/// Scalars at which an implementation may take a short cut, and in one part only.
Case special_scalars(const ProductTypes& types, Draw& draw, Random& random) {
  Case c = small(types, draw, random);
  constexpr std::array<std::array<double, 2>, 5> kSpecial{
      {{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {1, -1}}};
  const auto beta = kSpecial.at(draw.number() % kSpecial.size());
  const auto alpha = draw.pick(kSpecial);
  set_scalar(c, "alpha", alpha[0], alpha[1]);
  set_scalar(c, "beta", beta[0], beta[1]);
  return c;
}

Case far(const ProductTypes& types, Draw& draw, Random& random) {
  const int64_t n = draw.pick({8, 7});
  return product_case(types, {2, n, n, n}, Style::small_integers, random);
}

/// Contiguous matrices in whole patches, for which an implementation may have kernels of its own.
/// Each shape gets every form, a spoilt old output, and several matrices a block.
Case whole_patches(const ProductTypes& types, Draw& draw, Random& random) {
  constexpr std::array<Extents, 6> kExtents{{{3, 48, 32, 16},
                                             {2, 16, 48, 32},
                                             {2, 32, 16, 48},
                                             {1, 64, 64, 64},
                                             {2, 16, 16, 16},
                                             {1, 16, 64, 32}}};
  const int64_t turn = draw.number() % 5;
  Case c = product_case(types, kExtents.at(draw.number() / 5 % kExtents.size()),
                        turn % 2 == 0 ? Style::sparse : Style::uniform, random);
  choose_form(c, types, turn);
  if (turn == 4) {
    c.inputs["c"] = make_tensor(random, types.out, c.input("c").shape(), Style::non_finite);
    set_scalar(c, "beta", 0);
  }
  c.launch.grid = turn % 3;
  return c;
}

/// It shares its shape, and so its kernel, with the first cases of `whole_patches`.
Case far_patches(const ProductTypes& types, Draw& /*draw*/, Random& random) {
  return product_case(types, {2, 48, 32, 16}, Style::small_integers, random);
}

/// How much a configuration gets.
enum class Depth : uint8_t { full_tier, precision, generators, everything };

void add_configuration(Catalogue& catalogue, const ProductTypes& types, Depth depth) {
  const Tier tier = depth == Depth::full_tier ? Tier::full : Tier::quick;
  const VariantSuites<ProductTypes> suites{
      catalogue, types, {.op = kMatmul, .variant = types.name(), .tier = tier}};
  suites.add("random", "typical", 8, typical);
  suites.add("random", "short-sums", 4, short_sums);
  suites.add("random", "scales", 8, scales);
  if (depth == Depth::full_tier) return;
  suites.add("random", "thin-patches", 4, thin_patches);
  if (depth == Depth::precision) return;
  suites.add("exact", "empty", 4, empty);
  suites.add("exact", "slices", 2, slices);
  suites.add("exact", "many-chunks", 1, many_chunks);
  suites.add("random", "non-finite", 4, non_finite);
  suites.add("random", "special-scalars", 5, special_scalars);
  suites.add("random", "full-patches", 4, full_patches);
  suites.add("random", "alignments", kAlignments, aligned_or_not);
  suites.add("exact", "layouts", 2, layouts);
  suites.add("exact", "integers", depth == Depth::everything ? 6 : 1, integers);
  add_far(catalogue, suites.cases_of(far), "a");
  if (depth == Depth::generators) return catalogue.add(laws_at_once(suites.cases_of(small), 32));
  if (types.a == types.b && !is_complex(types.a) && !types.tf32) {
    Property& whole = suites.add("random", "whole-patches", 10, whole_patches);
    whole.adjoint = false;
    Property far_whole = whole;
    far_whole.generate = suites.cases_of(far_patches).generate;
    add_far(catalogue, far_whole, "a");
  }
  suites.add("random", "long-sums", 5, long_sums);
  suites.add("random", "patches", 2, patches);
  catalogue.add_laws(suites.cases_of(small, 2), kBlocks);
}

/// Each kernel runs in the quick tier, and each format is read and written at run time. A
/// kernel for mixed types shows its precision only in results as wide as its accumulator.
Depth depth_of(const ProductTypes& types) {
  const auto is_among = [name = types.name()](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (is_among({"f16", "bf16", "f32", "f32.tf32", "f64", "cf32", "f16xf32-f64"}))
    return Depth::everything;
  if (is_among({"cf16", "cf64", "f16xf16-f32", "bf16xbf16-f32", "f64xbf16-f16", "f32xf16-bf16",
                "cf32xcf16-cf32", "cf16xcf64-cf32"}))
    return Depth::generators;
  if (is_among({"f32xf32-f16", "f16xf32-f32", "f64xf64-bf16", "f64xf64-f32", "cf32xcf32-cf16",
                "cf64xcf64-cf32", "cf32xcf16-cf64"}))
    return Depth::precision;
  return Depth::full_tier;
}

std::vector<ProductTypes> configurations() {
  std::vector<ProductTypes> all{{.tf32 = true}};
  const auto add_mixes = [&](const auto& dtypes) {
    for (const DType a : dtypes) {
      for (const DType b : dtypes) {
        for (const DType out : dtypes) all.push_back({a, b, out});
      }
    }
  };
  add_mixes(kRealTypes);
  add_mixes(kComplexTypes);
  return all;
}

std::vector<SharedAxis> shared_axes(const Case& /*failing*/) {
  return {{.inputs = {{"a", 0}, {"b", 0}, {"c", 0}}, .outputs = {{"out", 0}}},
          {.inputs = {{"a", 1}, {"c", 1}}, .outputs = {{"out", 1}}},
          {.inputs = {{"b", 2}, {"c", 2}}, .outputs = {{"out", 2}}},
          {.inputs = {{"a", 2}, {"b", 1}}}};
}

}  // namespace

Case product_case(const ProductTypes& types, const Extents& extents, Style style, Random& random) {
  const auto [batches, m, n, k] = extents;
  Case c{.op = kMatmul, .variant = types.tf32 ? "tf32" : "precise"};
  c.inputs["a"] = make_tensor(random, types.a, {batches, m, k}, style);
  c.inputs["b"] = make_tensor(random, types.b, {batches, k, n}, style);
  c.inputs["c"] = make_tensor(random, types.out, {batches, m, n}, style);
  c.seeds = {{"out", make_tensor(random, types.out, {batches, m, n}, style)}};
  const auto part = [&] {
    return random.sign() *
           (style == Style::small_integers ? random.pick({0.5, 2.0, 3.0}) : random.real(0.25, 2));
  };
  for (const char* name : {"alpha", "beta"}) {
    const double re = part();
    set_scalar(c, name, re, part());
  }
  return c;
}

void set_scalar(Case& c, const std::string& name, double re, double im) {
  const DType dtype = product_types(c).scalar();
  c.inputs[name] =
      Tensor::of(dtype, {1}, is_complex(dtype) ? std::vector{re, im} : std::vector{re});
}

void add_matmul(Catalogue& catalogue) {
  for (const ProductTypes& types : configurations())
    add_configuration(catalogue, types, depth_of(types));
  catalogue.in_depth.emplace(kMatmul, [](Catalogue& deeper, const std::string& variant) {
    for (const ProductTypes& types : configurations()) {
      if (types.name() == variant) add_configuration(deeper, types, Depth::everything);
    }
  });
  catalogue.shrinkers.emplace(kMatmul, shared_axes);
}

}  // namespace adjudge::properties::tile
