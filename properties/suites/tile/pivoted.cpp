// The cases of the LU and Bunch-Kaufman factorisations.
#include <cmath>
#include <numeric>

#include "core/ops/tile/factors.hpp"
#include "properties/suites/tile/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// One op in one type.
struct Pivoting {
  std::string op;
  DType dtype;

  bool is_symmetric() const { return op == kLdlt; }

  Case with(Tensor a, Random& random) const {
    Tensor seed = make_tensor(random, dtype, a.shape(), Style::uniform);
    const int64_t n = a.extent(1);
    for (int64_t at = 0; is_symmetric() && at < a.count(); ++at) {
      if (at % n > at / n % n) a.set(at, random.pick<double>({NAN, INFINITY, -7, 1e30}));
    }
    return {.op = op, .inputs = {{"a", a}}, .seeds = TensorMap{{"factors", seed}}};
  }

  /// Noise, and one large entry in each row and column. The condition is small, and the pivots
  /// are all over the matrix: a symmetric one has them on its diagonal and in pairs.
  Tensor scattered(Random& random, int64_t batches, int64_t n) const {
    Tensor a = make_tensor(random, dtype, {batches, n, n}, Style::uniform);
    for (int64_t first = 0; first < a.count(); first += n * n) {
      std::vector<int64_t> order(n);
      std::iota(order.begin(), order.end(), 0);
      for (int64_t i = 0; i < n; ++i) std::swap(order[i], order[random.integer(0, i)]);
      for (int64_t i = 0; i < n; ++i) {
        const double large = random.sign() * random.real(1, 2) * static_cast<double>(n);
        const int64_t row = order[i];
        const int64_t column = !is_symmetric() ? i : order[i + 1 < n && random.one_in(2) ? ++i : i];
        a.set(first + row * n + column, large);
        if (is_symmetric()) a.set(first + column * n + row, large);
      }
    }
    return a;
  }
};

Case small_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const int64_t batches = draw.integer(2, 4);
  return p.with(p.scattered(random, batches, draw.integer(3, 6)), random);
}

Case typical_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  Case c = p.with(p.scattered(random, 2, draw.integer(1, 12)), random);
  c.launch.block = draw_block(draw);
  return c;
}

/// Nothing stands out, so every test of the pivoting goes both ways, often by a little.
Case dense_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const int64_t n = 2 + draw.number() % 4;
  return p.with(make_tensor(random, p.dtype, {24, n, n}, Style::uniform), random);
}

/// More rows than a warp has lanes: on one warp, and on a whole and a partial one.
Case tall_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  Case c = p.with(p.scattered(random, 1, draw.integer(35, 37)), random);
  c.launch.block = draw.number() % 2 == 0 ? 32 : 34;
  return c;
}

/// The sizes in a column differ only in their last bits, or in the last of their leading word.
Case nearly_tied(const Pivoting& p, Draw& draw, Random& random) {
  Tensor a = make_tensor(random, p.dtype, {8, 4, 4}, Style::uniform);
  const int steps = draw.number() % 2 == 0 || p.dtype == DType::f32 ? 0 : 30;
  const double step = std::ldexp(format_of(p.dtype).ulp(3), steps);
  for (int64_t at = 4; at < a.count(); at += at % 16 == 12 ? 8 : 4)
    a.set(at, random.sign() * (3 + step * static_cast<double>(random.integer(0, 7))));
  return p.with(a, random);
}

/// Conditions from u^-1/4 to 1/u in turn, with eigenvalues of either sign.
Case ill_conditioned_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const double power = -static_cast<double>(1 + draw.number() % 4) / 4;
  std::vector<double> eigenvalues =
      spectrum(draw.integer(2, 8), std::pow(format_of(p.dtype).unit_roundoff(), power));
  for (double& value : eigenvalues) value *= random.sign();
  return p.with(symmetric_matrices(random, p.dtype, 2, eigenvalues), random);
}

/// Rows and columns scaled by powers of two. Every other case goes to the ends of the range.
Case graded_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const int64_t n = draw.integer(2, 5);
  const int range = format_of(p.dtype).max_exponent / 2;
  const int64_t common = draw.number() % 2 * random.integer(-range - 4, range - 8);
  std::vector<int> exponents(n);
  for (int& exponent : exponents) exponent = static_cast<int>(common + random.integer(-8, 6));
  Tensor a = p.scattered(random, 3, n);
  for (int64_t at = 0; at < a.count(); ++at)
    a.set(at, std::ldexp(a.at(at), exponents[at / n % n] + exponents[at % n]));
  return p.with(a, random);
}

/// Every other matrix has one or two rows and columns of zeros. The others must not suffer.
Case singular_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const int64_t n = draw.integer(3, 6);
  Tensor a = p.scattered(random, 6, n);
  for (int64_t first = 0; first < a.count(); first += 2 * n * n) {
    for (const int64_t line : {random.integer(0, n - 1), random.integer(0, n - 1)}) {
      for (int64_t i = 0; i < n; ++i) {
        a.set(first + line * n + i, 0);
        a.set(first + i * n + line, 0);
      }
    }
  }
  Case c = p.with(a, random);
  c.launch.grid = 1;
  return c;
}

/// Ties, exact steps and exact cancellation.
Case tied_pivoted(const Pivoting& p, Draw& draw, Random& random) {
  const int64_t n = 2 + draw.number() % 3;
  Tensor a = Tensor::zeros(p.dtype, {8, n, n});
  for (int64_t at = 0; at < a.count(); ++at) a.set(at, random.pick({-2.0, -1.0, 0.0, 1.0, 2.0}));
  return p.with(a, random);
}

Case far_pivoted(const Pivoting& p, Draw& /*draw*/, Random& random) {
  return p.with(p.scattered(random, 2, 4), random);
}

void add_boundary_pivoted(Catalogue& catalogue, const Pivoting& p) {
  Random random(1);
  const auto add = [&](const char* name, int64_t n, const std::vector<double>& values) {
    catalogue.add_boundary(name, p.with(Tensor::of(p.dtype, {1, n, n}, values), random));
  };
  add("no-rows", 0, {});
  add("one-by-one", 1, {-3});
  add("zeros", 2, {0, 0, 0, 0});
  add("zero-diagonal", 2, {0, 2, 2, 0});
  add("last-pivot-exactly-zero", 2, {4, 2, 2, 1});
  add("tiny-corner", 3, {1e-12, 1, 3, 1, 1, 2, 3, 2, 0.5});
  add("saddle-point", 4, {0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 4, 1, 0, 1, 1, 3});
  add("nan", 3, {1, NAN, 3, NAN, 1, 2, 3, 2, 0.5});
  catalogue.add_boundary("no-batch", p.with(p.scattered(random, 0, 3), random));
  catalogue.add_boundary("64-rows", p.with(p.scattered(random, 1, 64), random), Tier::full);
}

std::vector<SharedAxis> shared_axes_pivoted(const Case& /*failing*/) {
  return {{.inputs = {{"a", 0}}, .outputs = {{"factors", 0}}},
          {.inputs = {{"a", 1}, {"a", 2}}, .outputs = {{"factors", 1}, {"factors", 2}}}};
}

}  // namespace

void add_pivoted(Catalogue& catalogue) {
  for (const char* op : kPivoted) {
    for (const DType dtype : kSolveTypes) {
      const VariantSuites<Pivoting> suites{
          catalogue, {op, dtype}, {.op = op, .variant = std::string(name_of(dtype))}};
      add_boundary_pivoted(catalogue, suites.options);
      suites.add("random", "typical", 3, typical_pivoted);
      suites.add("random", "dense", 4, dense_pivoted);
      suites.add("random", "tall", 2, tall_pivoted);
      suites.add("random", "nearly-tied", 2, nearly_tied);
      suites.add("random", "ill-conditioned", 4, ill_conditioned_pivoted);
      suites.add("random", "graded", 4, graded_pivoted);
      suites.add("random", "singular", 2, singular_pivoted);
      suites.add("exact", "ties", 3, tied_pivoted);
      add_far(catalogue, suites.cases_of(far_pivoted), "a");
      catalogue.add_laws(suites.cases_of(small_pivoted, 2), kBlocks);
    }
    catalogue.shrinkers.emplace(op, shared_axes_pivoted);
  }
}

}  // namespace adjudge::properties::tile
