// The cases of tile.sum, tile.min and tile.max.
#include <cmath>

#include "properties/suites/tile/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

struct Reduction {
  std::string op;
  DType dtype;

  Case with(Random& random, int64_t batches, int64_t n, Style style) const {
    // Integers from their whole range would only overflow a sum.
    if (op == kSum && is_integer(dtype) && n > 2) style = Style::small_integers;
    return {.op = op,
            .inputs = {{"a", make_tensor(random, dtype, {batches, n}, style)}},
            .seeds = TensorMap{{"out", make_tensor(random, dtype, {batches}, Style::positive)}}};
  }
};

Case typical_rows(const Reduction& reduction, Draw& draw, Random& random) {
  const int64_t n = draw.integer(1, draw.number() % 2 == 0 ? 3 : 300);
  Case c = reduction.with(random, draw.integer(2, 4), n, draw.pick(kOrdinaryStyles));
  c.launch.block = draw_block(draw);
  return c;
}

/// Live lanes around a warp, in a block with more. All numbers have one sign, so that the 0 of an
/// idle lane would win, and in the first row the last live lane holds the winner.
Case live_lanes(const Reduction& reduction, Draw& draw, Random& random) {
  constexpr std::array<int64_t, 8> kCounts{3, 33, 31, 65, 32, 97, 64, 257};
  const int64_t n = kCounts.at(draw.number() % kCounts.size());
  Case c = reduction.with(random, 3, n, Style::small_integers);
  Tensor& a = c.inputs.at("a");
  const double sign = reduction.op == kMax ? -1 : 1;
  for (int64_t at = 0; at < a.count(); ++at) a.set(at, sign * (at == n - 1 ? 1 : 10 + a.at(at)));
  c.launch = {.block = draw.pick({64, 100, 128, 256}), .grid = 2};
  return c;
}

/// Few values in a long row, so that they tie within a thread, a warp and a block.
Case ties(const Reduction& reduction, Draw& draw, Random& random) {
  Case c = reduction.with(random, 4, 200, Style::small_integers);
  c.launch.block = draw.number() % 2 == 0 ? 32 : 100;
  return c;
}

Case aligned_or_not_rows(const Reduction& reduction, Draw& draw, Random& random) {
  return misaligned(reduction.with(random, 4, 19, Style::uniform), draw.number());
}

/// Each thread takes several chunks of a row.
Case many_chunks_in_rows(const Reduction& reduction, Draw& /*draw*/, Random& random) {
  Case c = reduction.with(random, 4, 603, Style::uniform);
  c.launch.block = 34;
  return misaligned(c, 0);
}

Case extremes(const Reduction& reduction, Draw& draw, Random& random) {
  constexpr std::array kStyles{Style::non_finite, Style::extremes, Style::scaled};
  return reduction.with(random, 6, draw.integer(1, draw.number() < 3 ? 6 : 70),
                        kStyles.at(draw.number() % kStyles.size()));
}

Case far_rows(const Reduction& reduction, Draw& draw, Random& random) {
  return reduction.with(random, 2, draw.pick({40, 37}), Style::small_integers);
}

void add_boundary_rows(Catalogue& catalogue, const Reduction& reduction, Tier tier) {
  Random random(1);
  const auto add = [&](const char* name, int64_t batches, int64_t n,
                       const std::vector<double>& values) {
    Case c = reduction.with(random, batches, n, Style::positive);
    if (!values.empty()) c.inputs["a"] = Tensor::of(reduction.dtype, {batches, n}, values);
    c.launch.block = 64;
    if (is_integer(reduction.dtype)) c.seeds.reset();
    catalogue.add_boundary(name, c, tier);
  };
  add("idle-warp", 2, 3, {5, 3, 4, -5, -3, -4});
  add("ties", 2, 40, std::vector<double>(80, 2));
  add("no-elements", 2, 0, {});
  add("no-batch", 0, 3, {});
  add("long", 1, 5000, {});
  if (is_integer(reduction.dtype)) return;
  add("nan-in-each-place", 4, 3, {NAN, 1, 2, 1, NAN, 2, 2, 1, NAN, NAN, NAN, NAN});
  add("infinities", 3, 2, {INFINITY, INFINITY, -INFINITY, -INFINITY, INFINITY, -INFINITY});
}

void add_reduction(Catalogue& catalogue, const Reduction& reduction, Tier tier) {
  const Property common{.op = reduction.op,
                        .variant = std::string(name_of(reduction.dtype)),
                        .tier = tier,
                        .adjoint = !is_integer(reduction.dtype)};
  const VariantSuites<Reduction> suites{catalogue, reduction, common};
  add_boundary_rows(catalogue, reduction, tier);
  suites.add("random", "typical", 6, typical_rows);
  suites.add("random", "extremes", 6, extremes);
  suites.add("random", "alignments", kAlignments, aligned_or_not_rows);
  suites.add("random", "many-chunks", 1, many_chunks_in_rows);
  suites.add("exact", "ties", 2, ties);
  suites.add("exact", "live-lanes", 8, live_lanes);
  add_far(catalogue, suites.cases_of(far_rows), "a");
  catalogue.add_laws(suites.cases_of(typical_rows, 2), kBlocks);
}

std::vector<SharedAxis> shared_axis_rows(const Case& /*failing*/) {
  return {{.inputs = {{"a", 0}}, .outputs = {{"out", 0}}}, {.inputs = {{"a", 1}}}};
}

}  // namespace

void add_reductions(Catalogue& catalogue) {
  for (size_t op = 0; op < kReductions.size(); ++op) {
    // The quick tier has each op in f32 and in one 16-bit type, and each other type under one op.
    constexpr std::array<std::array<DType, 2>, 3> kAlsoQuick{
        {{DType::f16, DType::f64}, {DType::bf16, DType::i32}, {DType::f16, DType::i64}}};
    for (const DType dtype : kReductionTypes) {
      const bool quick =
          dtype == DType::f32 || dtype == kAlsoQuick[op][0] || dtype == kAlsoQuick[op][1];
      add_reduction(catalogue, {kReductions[op], dtype}, quick ? Tier::quick : Tier::full);
    }
    catalogue.shrinkers.emplace(kReductions[op], shared_axis_rows);
  }
}

}  // namespace adjudge::properties::tile
