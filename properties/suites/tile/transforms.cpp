// The cases of the Fourier transforms.
#include <cmath>
#include <numbers>

#include "core/ops/tile/factors.hpp"
#include "properties/suites/tile/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// One op in one type.
struct Fourier {
  std::string op;
  DType dtype;

  Case with(const Tensor& a, const Tensor& seed) const {
    return {.op = op, .inputs = {{"a", a}}, .seeds = TensorMap{{"out", seed}}};
  }

  Case of(Random& random, int64_t batches, int64_t n, Style style = Style::uniform) const {
    const Tensor a = make_tensor(random, dtype, {batches, n}, style);
    return with(a, make_tensor(random, dtype, {batches, n}, style));
  }

  /// One number a row. Each result is then one twiddle factor, and the bound is at its tightest.
  Case impulses(Random& random, int64_t batches, int64_t n) const {
    Tensor a = Tensor::zeros(dtype, {batches, n});
    for (int64_t row = 0; row < batches; ++row) {
      const int64_t at = 2 * (row * n + (row == 0 ? n - 1 : random.integer(0, n - 1)));
      for (const int64_t part : {at, at + 1}) a.set(part, random.sign() * random.real(0.5, 1));
    }
    return with(a, a);
  }
};

Case small_transforms(const Fourier& f, Draw& draw, Random& random) {
  const int64_t batches = draw.integer(2, 4);
  return f.of(random, batches, draw.pick({8, 24, 64}));
}

Case typical_transforms(const Fourier& f, Draw& draw, Random& random) {
  Case c =
      f.of(random, 2, draw.number() % 2 == 0 ? 64 : 8, draw.pick({Style::uniform, Style::sparse}));
  c.launch.block = draw_block(draw);
  return c;
}

/// With each kind of stage by itself, and after the others.
Case any_length(const Fourier& f, Draw& draw, Random& random) {
  constexpr std::array kLengths{24, 7, 90, 2, 4, 37, 45, 160};
  return f.of(random, 1, kLengths.at(draw.number() % kLengths.size()));
}

/// On several warps, each of whose threads has several butterflies, and takes two rows in turn.
Case long_impulses(const Fourier& f, Draw& draw, Random& random) {
  Case c = f.impulses(random, 2, draw.number() % 2 == 0 ? 512 : 120);
  c.launch = {.block = draw.pick({48, 64}), .grid = 1};
  return c;
}

Case scaled_transforms(const Fourier& f, Draw& draw, Random& random) {
  constexpr std::array kStyles{Style::scaled, Style::extremes, Style::non_finite};
  return f.of(random, 4, 8, kStyles.at(draw.number() % kStyles.size()));
}

Case far_transforms(const Fourier& f, Draw& /*draw*/, Random& random) { return f.of(random, 2, 8); }

void add_boundary_transforms(Catalogue& catalogue, const Fourier& f) {
  Random random(1);
  catalogue.add_boundary("no-batch", f.of(random, 0, 8));
  catalogue.add_boundary("no-points", f.of(random, 2, 0));
  catalogue.add_boundary("one-point", f.of(random, 2, 1));
  catalogue.add_boundary("impulse", f.impulses(random, 1, 64));
  // All but one of its results cancel.
  std::vector<double> tone;
  for (int j = 0; j < 64; ++j) {
    const double angle = 2 * std::numbers::pi * (5 * j % 64) / 64;
    tone.insert(tone.end(), {std::cos(angle), std::sin(angle)});
  }
  const Tensor a = Tensor::of(f.dtype, {1, 64}, tone);
  catalogue.add_boundary("pure-tone", f.with(a, a));
  catalogue.add_boundary("4096-points", f.impulses(random, 1, 4096), Tier::full);
  catalogue.add_boundary("prime-length", f.impulses(random, 1, 257), Tier::full);
}

/// A shorter row is another transform, and may fail as well.
std::vector<SharedAxis> shared_axes_transforms(const Case& /*failing*/) {
  return {{.inputs = {{"a", 0}}, .outputs = {{"out", 0}}},
          {.inputs = {{"a", 1}}, .outputs = {{"out", 1}}}};
}

}  // namespace

void add_transforms(Catalogue& catalogue) {
  for (const char* op : kTransforms) {
    for (const DType dtype : {DType::cf32, DType::cf64}) {
      const VariantSuites<Fourier> suites{
          catalogue, {op, dtype}, {.op = op, .variant = std::string(name_of(dtype))}};
      add_boundary_transforms(catalogue, suites.options);
      suites.add("random", "typical", 2, typical_transforms);
      suites.add("random", "any-length", 8, any_length);
      suites.add("random", "impulses", 2, long_impulses);
      suites.add("random", "scales", 3, scaled_transforms);
      add_far(catalogue, suites.cases_of(far_transforms), "a");
      catalogue.add_laws(suites.cases_of(small_transforms), kBlocks);
    }
    catalogue.shrinkers.emplace(op, shared_axes_transforms);
  }
}

}  // namespace adjudge::properties::tile
